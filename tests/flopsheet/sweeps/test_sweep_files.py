import pytest

from costcore import InputError
from flopsheet.sweeps import read_sweeps
from flopsheet.tables.durations import time_limit_minutes
from tests.samples import EXAMPLES, expected

PRICED = "--price 1 --budget 1e9 --json"


def one(text):
    (found,) = read_sweeps(text, "sweep")
    return found


def grid(parameter):
    return one(f"method: grid\nparameters:\n  x: {parameter}\n").grid_size


def sbatch(*directives):
    return one("#!/bin/bash\n" + "".join(f"#SBATCH {each}\n" for each in directives))


@pytest.mark.parametrize("row", expected("sweeps"))
def test_samples(row, flopsheet):
    outcome = flopsheet("sweep", row["path"], PRICED, "" if row["gpus_per_run"] else "--gpu-hours 1")
    if not row["runs"].isdigit():
        outcome.refused("--runs")
        outcome = flopsheet("sweep", row["path"], PRICED, "--gpu-hours 1 --runs 7")
    result = outcome.json
    assert result["runs"] == int(row["runs"] if row["runs"].isdigit() else 7)
    assert result["search_space_size"] == (
        int(row["search_space_size"]) if row["search_space_size"].isdigit() else None
    )
    if row["gpus_per_run"]:
        assert (
            result["gpu_hours"]
            == int(row["runs"]) * int(row["gpus_per_run"]) * int(row["time_limit_min"]) / 60
        )
        assert result["max_parallel"] == (int(row["max_parallel"]) if row["max_parallel"] else None)


def test_the_examples(flopsheet):
    assert (
        flopsheet("sweep", EXAMPLES / "sweep.yaml", PRICED, "--gpu-hours 4 --axis seed=2").json["runs"] == 40
    )
    assert "ceiling" in flopsheet("sweep", EXAMPLES / "array.sbatch", "--price 2 --budget 576").out
    assert flopsheet("sweep", EXAMPLES / "array.sbatch", "--price 2 --budget 575").status == 1


@pytest.mark.parametrize(
    ("parameter", "points"),
    [
        ("{values: [1e-2, 1e-1, 1.0]}", 3),
        ("{values: [1e-2, 0.01]}", 1),
        ("{value: [1, 2]}", 1),
        ('{values: [1, 1.0, "1", true]}', 3),
        ("{values: [[1], [1.0], {a: 1, b: 2}, {b: 2, a: 1}]}", 3),
        ("{min: 10, max: 20}", 11),
        ("{distribution: q_uniform, min: 0, max: 10, q: 2}", 5),
        ("{distribution: q_uniform, min: 10, max: 50, q: 16}", 3),
        ("{distribution: q_uniform, min: 0.1, max: 0.4, q: 0.1}", 4),
        ("{parameters: {a: {values: [1, 2]}, b: {values: [1, 2, 3]}}}", 6),
        ("{min: 1, max: 1000000000000}", 10**12),
    ],
)
def test_wandb_points(parameter, points):
    assert grid(parameter) == points


@pytest.mark.parametrize(
    "parameter",
    [
        "{min: 0.1, max: 0.5}",
        "{min: 3, max: 3}",
        "{values: []}",
        "{values: 3}",
        "{value: 1, values: [1]}",
        "[1, 2]",
        "{values: [1, 2], probabilities: [0.5, 0.5]}",
    ],
)
def test_what_a_wandb_grid_cannot_list(parameter):
    with pytest.raises(InputError, match="Parameter 'x'"):
        grid(parameter)


def test_a_bayesian_search_is_not_its_grid():
    text = "method: bayes\nparameters: {a: {values: [1, 2, 3]}, b: {values: [1, 2]}, c: {values: [1, 2]}}\n"
    with pytest.raises(InputError, match="unbounded"):
        one(text).as_sweep()
    assert one(text + "run_cap: 50").as_sweep().kept_runs == 50
    assert one(text.replace("bayes", "grid") + "run_cap: 50").as_sweep().kept_runs == 12


@pytest.mark.parametrize(
    ("value", "runs"),
    [
        *(
            (text, 3)
            for text in (
                "1,2,3",
                "1, 2 ,3",
                "choice(a,b,c)",
                "sort(3,1,2)",
                "shuffle(range(3))",
                "tag(log, choice(1,2,3))",
            )
        ),
        *(
            (text, 1)
            for text in (
                "[1,2]",
                "{a:1,b:2}",
                "'1,2'",
                r"x\,y",
                "choice([1,2])",
                "1:5",
                "${f:a,b}",
                "sort([2,1])",
            )
        ),
        ("1,1", 2),
        ("[1,2],[3,4]", 2),
        ("range(5)", 5),
        ("range(start=1,stop=10,step=3)", 3),
        ("range(5,0,-2)", 3),
        ("range(0,1,0.1)", 10),
        ("range(0,0.3,0.1)", 3),
        ("range(0.1,0.4,0.1)", 4),
        ("range(1000000000)", 10**9),
        ("glob(*)", None),
    ],
)
def test_hydra_values(value, runs):
    assert one(f"hydra:\n  sweeper:\n    params:\n      x: |-\n        {value}\n").grid_size == runs


def test_a_yaml_list_is_one_hydra_run():
    assert one("hydra: {sweeper: {params: {a: [1, 2, 3], b: '1,2'}}}").grid_size == 2


def test_a_script_adds_up_its_multiruns_and_is_never_run(flopsheet, tmp_path):
    script = tmp_path / "launch.sh"
    script.write_text(
        f"touch {tmp_path}/ran\nSEEDS=1,2,3\n# python old.py -m x=1,2\n"
        "CUDA_VISIBLE_DEVICES=0,1 python a.py -m seed=$SEEDS \\\n  lr=1,2 +lr=1,2 && python -m b "
        "--multirun y=1,2 y=1,2,3\n"
        "python -m module z=1,2\n"
    )
    assert flopsheet("sweep", script, PRICED, "--gpu-hours 1").json["runs"] == 12 + 3
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "script",
    [
        "for s in 1 2; do\n python a.py -m x=1,2\ndone",
        "python a.py -m x=$XS",
        "python a.py -m x=$(seq -s, 5)",
    ],
)
def test_what_a_shell_would_decide_is_asked_for(script):
    with pytest.raises(InputError, match="Give the number of runs"):
        one(script).as_sweep()


def test_optuna_on_the_command_line():
    assert one("python a.py -m hydra/sweeper=optuna hydra.sweeper.n_trials=33 'x=interval(0,1)'").runs == 33


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        ("90", 90),
        ("30:00", 30),
        ("1:30", 2),
        ("48:00:00", 2880),
        ("2-12", 3600),
        ("3-00:00", 4320),
        ("1-12:30", 2190),
        ("0", None),
        ("UNLIMITED", None),
    ],
)
def test_time_limits(text, minutes):
    assert time_limit_minutes(text) == minutes


@pytest.mark.parametrize(
    ("directives", "gpus"),
    [
        (["--nodes=2 --gpus-per-node=1"], 2),
        (["-N2", "--gres=gpu"], 2),
        (["--gres=gpu:a100,tmp:100G"], 1),
        (["--gres=gpu:a100:2,gpu:v100:1", "--nodes=2-4"], 12),
        (["-G 6", "-N 3"], 6),
        (["--ntasks=8", "--gpus-per-task=2"], 16),
        (["--gres=tmp:4"], None),
        (["--gres=gpu:1", "--exclusive"], None),
    ],
)
def test_sbatch_gpus(directives, gpus):
    assert sbatch(*directives).gpus_per_run == gpus


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 30))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("method: grid\n" + BOMB, "aliases are expanded"),
        ("method: grid\nparameters: &loop {x: {parameters: *loop}}", "aliases are expanded"),
        ("method: grid\nx: " + "[" * 100 + "]" * 100, "levels deep"),
        ("method: grid\nx: !!python/object/apply:os.getcwd []", "line 2"),
        ("method: grid\nparameters:\n\tx: 1", "line 3"),
        ("#" * 1_000_001, "limit of 1 MB"),
        ("hello", "not a sweep"),
        ("python a.py -m x=1,", "empty value"),
        ("python a.py -m 'x=interval(0,1)'", "Optuna"),
        ("python a.py -m 'x=range(5,0)'", "0 runs"),
        ("python a.py -m hydra/sweeper=nevergrad x=1,2", "rules of its own"),
        ("python a.py -m x='1,2", "never closed"),
        ("#SBATCH --array=9-1", "--array"),
        ("#SBATCH --array=0-$N", "not expanded"),
        ("#SBATCH --time=2h", "not a Slurm time"),
        ("set -e\n#SBATCH --array=1-4", "after the first command"),
    ],
    ids=range(16),
)
def test_refusals_name_the_cause(text, words):
    with pytest.raises(InputError, match=words):
        read_sweeps(text, "sweep")
