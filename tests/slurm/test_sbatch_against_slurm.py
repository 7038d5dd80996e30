"""Generated scripts, as we read them and as Slurm does."""

import random
import re

import pytest

from costcore import InputError
from flopsheet.sweeps import sbatch
from flopsheet.sweeps.slurm_programs import PROGRAMS

SCRIPTS = 60
BODY = "echo ${SLURM_ARRAY_TASK_COUNT:-1}"
SPELLINGS = {
    "array": ["-a", "--array", "--arr"],
    "nodes": ["-N", "--nodes"],
    "ntasks": ["-n", "--ntasks"],
    "ntasks-per-node": ["--ntasks-per-node", "--tasks-per-node", "--ntasks-per-n"],
    "gpus": ["-G", "--gpus"],
    "gpus-per-node": ["--gpus-per-node", "--gpus-per-n"],
    "gpus-per-task": ["--gpus-per-task", "--gpus-per-t"],
    "nodelist": ["-w", "--nodelist", "--nodel"],
    "time": ["-t", "--time"],
}
HARMLESS = [
    "#SBATCH --comment --array=0-99",
    "#SBATCH --comment 'a # b' --requeue",
    '#SBATCH -J "-N 4"',
    "#SBATCH -J lr#1 --gpus=7",
    r"#SBATCH -J 'it\'s' -Qv",
    "#SBATCH --mail-type NONE \\",
    "#SBATCH --exclusive=user",
    "  #SBATCH --array=0-99",
    "\t#SBATCH --nodes=4",
    "##SBATCH --gpus=7",
    "# SBATCH --time=1",
    "#sbatch --gpus=7",
    "",
]


def gpu_options(draw):
    """One of the ways to ask for GPUs, within what the cluster has."""
    nodes, each = draw.randint(1, 4), draw.randint(1, 2)
    count = draw.choice([f"{each}", f"a100:{each}", f"a100:{each},h100:1", "h100"])
    gres = ",".join(f"gpu:{entry}" for entry in count.split(","))
    per_node = draw.choice([{"gres": gres}, {"gres": "gpu"}, {"gpus-per-node": count}])
    return draw.choice(
        [
            per_node,
            per_node | {"nodes": nodes},
            per_node | {"nodes": f"1-{nodes}"},
            per_node | {"nodes": nodes, "ntasks": draw.randint(1, 6)},
            per_node | {"ntasks": 2 * nodes - 1, "ntasks-per-node": 2},
            per_node | {"nodelist": draw.choice(["gpu[01-03]", "gpu01,gpu[03,04]", "gpu02,gpu[01-02]"])},
            {"gpus": count},
            {"gpus": nodes + each, "nodes": nodes},
            {"gpus": nodes * each, "gpus-per-node": each},
            {"gpus-per-task": each, "ntasks": nodes + 1},
            {"gpus-per-task": each, "nodes": nodes},
            {"gpus-per-task": each, "nodes": nodes, "ntasks-per-node": 3},
            {"gpus-per-task": 1, "ntasks": nodes * each, "gpus-per-node": each},
            {"ntasks-per-gpu": each, "ntasks": nodes * each},
        ]
    )


def script(seed):
    draw = random.Random(seed)

    def directive(name, value):
        flag = draw.choice(SPELLINGS.get(name, [f"--{name}"]))
        glue = draw.choice([" ", "\t", "=" if flag.startswith("--") else ""])
        quote = draw.choice(["", "", "'", '"'])
        return f"#SBATCH{draw.choice([' ', '  ', ''])}{flag}{glue}{quote}{value}{quote}{draw.choice(['', ' # -N9'])}"

    def indices():
        first = draw.randint(0, 30)
        return draw.choice([f"{first}", f"{first}-{first + 9}", f"{first}-{first + 20}:{draw.randint(1, 7)}"])

    options = gpu_options(draw) | {"time": draw.choice(["90", "30:00", "1:30", "2:00:01", "1-12", "2-0:30"])}
    heterogeneous = draw.random() < 0.1
    if not heterogeneous and draw.random() < 0.7:
        options["array"] = ",".join(indices() for _ in range(draw.randint(1, 3))) + draw.choice(["", "%3"])
    lines = [directive(*option) for option in options.items()] + draw.sample(HARMLESS, 3)
    draw.shuffle(lines)
    overridden = [directive(name, 3) for name in ("time", "array", "nodes") if name in options]
    second = ["#SBATCH hetjob", directive("gpus", 3)] if heterogeneous else []
    return "\n".join(["#!/bin/bash", *overridden, *lines, *second, BODY, "#SBATCH --array=0-99", ""])


def minutes(limit):
    days, hours, rest = re.fullmatch(r"(?:(\d+)-)?(\d+):(\d+):00", limit).groups("0")
    return (int(days) * 24 + int(hours)) * 60 + int(rest)


def verdict(slurm, text, output):
    """Runs one task, since a held job shows only the least that it could get. The task says how many there are."""
    job = slurm.submit(text, "--hold", f"--output={output}")
    index = re.match(r"\d+", slurm.show(job)[0].get("ArrayTaskId", ""))
    task = f"{job}_{index[0]}" if index else job
    slurm.run("scontrol", "release", task)
    slurm.wait_until(lambda: slurm.show(task)[0]["JobState"] == "COMPLETED", text)
    parts = slurm.show(task)
    slurm.attempt("scancel", job)
    return int(output.read_text()), parts


@pytest.mark.parametrize("seed", range(SCRIPTS))
def test_tasks_gpus_and_time_are_slurms(seed, slurm, tmp_path):
    tasks, parts = verdict(slurm, script(seed), tmp_path / "tasks")
    found = sbatch.read_directives(script(seed))
    assert (found.grid_size, found.gpus_per_run, found.time_limit_hours * 60) == (
        tasks,
        sum(int(re.search(r"gres/gpu=(\d+)", part["TRES"])[1]) for part in parts),
        pytest.approx(minutes(parts[0]["TimeLimit"])),
    ), script(seed)


@pytest.mark.parametrize(
    "directive",
    ["--gpu=1", "--node=2", "-a 1-2, 3", "-J it's", "--array=9-1", "--array=1-9:0", "-t 2h", "nodes=2", "-a"],
)
def test_what_slurm_refuses_is_refused(directive, slurm):
    text = f"#!/bin/bash\n#SBATCH {directive}\ntrue\n"
    assert slurm.attempt("sbatch", "--hold", stdin=text).returncode
    with pytest.raises(InputError, match=r"(?i)line 2"):
        sbatch.read_directives(text)


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_every_option_is_known_with_its_value(slurm, program):
    """An option that needs a value takes the word after it, so Slurm does not call that word an option."""
    text = slurm.run(program.name, "--help")
    names = set(re.findall(r"--([a-z][a-z-]+)", text)) - {"help", "usage", "version"}
    complaints = {name: slurm.attempt(program.name, f"--{name}", "--zz1", "--zz2").stderr for name in names}
    real = {
        name: "unrecognized option '--zz1'" not in complaint
        for name, complaint in complaints.items()
        if f"'--{name}'" not in complaint
    }
    assert len(real) > 70
    assert {name: program.needs_value.get(name) for name in real} == real
    assert set(re.findall(r"-(\w), --([\w-]+)", text)) <= set(program.short_options.items())
