"""Generated sbatch scripts, as Flopsheet reads them and as Slurm does."""

import random
import re
from functools import partial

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


def draw_gpu_options(rng):
    """Return one of the ways to request GPUs, within what the cluster has."""
    nodes, gpus = rng.randint(1, 4), rng.randint(1, 2)
    count = rng.choice([f"{gpus}", f"a100:{gpus}", f"a100:{gpus},h100:1", "h100"])
    gres = ",".join(f"gpu:{entry}" for entry in count.split(","))
    per_node = rng.choice([{"gres": gres}, {"gres": "gpu"}, {"gpus-per-node": count}])
    return rng.choice(
        [
            per_node,
            per_node | {"nodes": nodes},
            per_node | {"nodes": f"1-{nodes}"},
            per_node | {"nodes": nodes, "ntasks": rng.randint(1, 6)},
            per_node | {"ntasks": 2 * nodes - 1, "ntasks-per-node": 2},
            per_node | {"nodelist": rng.choice(["gpu[01-03]", "gpu01,gpu[03,04]", "gpu02,gpu[01-02]"])},
            {"gpus": count},
            {"gpus": nodes + gpus, "nodes": nodes},
            {"gpus": nodes * gpus, "gpus-per-node": gpus},
            {"gpus-per-task": gpus, "ntasks": nodes + 1},
            {"gpus-per-task": gpus, "nodes": nodes},
            {"gpus-per-task": gpus, "nodes": nodes, "ntasks-per-node": 3},
            {"gpus-per-task": 1, "ntasks": nodes * gpus, "gpus-per-node": gpus},
            {"ntasks-per-gpu": gpus, "ntasks": nodes * gpus},
        ]
    )


def generate_script(seed):
    rng = random.Random(seed)

    def directive(name, value):
        flag = rng.choice(SPELLINGS.get(name, [f"--{name}"]))
        glue = rng.choice([" ", "\t", "=" if flag.startswith("--") else ""])
        quote = rng.choice(["", "", "'", '"'])
        return f"#SBATCH{rng.choice([' ', '  ', ''])}{flag}{glue}{quote}{value}{quote}{rng.choice(['', ' # -N9'])}"

    def indices():
        first = rng.randint(0, 30)
        return rng.choice([f"{first}", f"{first}-{first + 9}", f"{first}-{first + 20}:{rng.randint(1, 7)}"])

    options = draw_gpu_options(rng) | {
        "time": rng.choice(["90", "30:00", "1:30", "2:00:01", "1-12", "2-0:30"])
    }
    heterogeneous = rng.random() < 0.1
    if not heterogeneous and rng.random() < 0.7:
        options["array"] = ",".join(indices() for _ in range(rng.randint(1, 3))) + rng.choice(["", "%3"])
    lines = [directive(*option) for option in options.items()] + rng.sample(HARMLESS, 3)
    rng.shuffle(lines)
    overridden = [directive(name, 3) for name in ("time", "array", "nodes") if name in options]
    second = ["#SBATCH hetjob", directive("gpus", 3)] if heterogeneous else []
    return "\n".join(["#!/bin/bash", *overridden, *lines, *second, BODY, "#SBATCH --array=0-99", ""])


def parse_minutes(limit):
    days, hours, rest = re.fullmatch(r"(?:(\d+)-)?(\d+):(\d+):00", limit).groups("0")
    return (int(days) * 24 + int(hours)) * 60 + int(rest)


@pytest.fixture(scope="module")
def slurm_results(slurm, tmp_path_factory):
    """For each seed, the array's size and the controller's records of one task.

    A held job shows only the least that it could get, so one task of each job runs. It prints the array's size.
    """
    folder = tmp_path_factory.mktemp("sbatch")
    scripts = [generate_script(seed) for seed in range(SCRIPTS)]
    jobs = [slurm.submit(text, "--hold", f"--output={folder}/{seed}") for seed, text in enumerate(scripts)]
    tasks = []
    for job in jobs:
        index = re.match(r"\d+", slurm.show(job)[0].get("ArrayTaskId", ""))
        tasks.append(f"{job}_{index[0]}" if index else job)

    # A range of nodes gets its maximum only if that many are free. Four such jobs always fit in an idle cluster.
    ranged = [seed for seed, text in enumerate(scripts) if re.search(r"(-N|--nodes)\W*1-", text)]
    batches = [ranged[first : first + 4] for first in range(0, len(ranged), 4)]
    batches.append([seed for seed in range(SCRIPTS) if seed not in ranged])
    results = {}
    for batch in batches:
        for seed in batch:
            slurm.run("scontrol", "release", tasks[seed])
        for seed in batch:
            records = slurm.wait_until(partial(get_completed_records, slurm, tasks[seed]), scripts[seed])
            results[seed] = int((folder / str(seed)).read_text()), records
    slurm.attempt("scancel", *jobs)
    return results


def get_completed_records(slurm, task):
    records = slurm.show(task)
    return records if all(record["JobState"] == "COMPLETED" for record in records) else None


@pytest.mark.parametrize("seed", range(SCRIPTS))
def test_tasks_gpus_and_time_are_slurms(seed, slurm_results):
    tasks, parts = slurm_results[seed]
    job = sbatch.read_directives(generate_script(seed))
    assert (job.grid_size, job.gpus_per_run, job.time_limit_hours * 60) == (
        tasks,
        sum(int(re.search(r"gres/gpu=(\d+)", part["TRES"])[1]) for part in parts),
        pytest.approx(parse_minutes(parts[0]["TimeLimit"])),
    ), generate_script(seed)


@pytest.mark.parametrize(
    "directive",
    ["--gpu=1", "--node=2", "-a 1-2, 3", "-J it's", "--array=9-1", "--array=1-9:0", "-t 2h", "nodes=2", "-a"],
)
def test_what_slurm_rejects_is_rejected(directive, slurm):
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
