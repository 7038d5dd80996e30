import shlex

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from omegaconf import OmegaConf

from costcore import InputError
from flopsheet.files.durations import parse_time_limit_minutes
from flopsheet.files.questions import Question
from flopsheet.sweeps import read_sweeps
from tests.flopsheet.sweeps.reference_counts import hydra_runs
from tests.samples import EXAMPLES, expected

PRICED = "--price 1 --budget 1e9 --json"


def read_one(text):
    (sweep,) = read_sweeps(text, "sweep")
    return sweep


def grid(parameter):
    return read_one(f"method: grid\nparameters:\n  x: {parameter}\n").grid_size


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
        read_one(text).as_sweep()
    assert read_one(text + "run_cap: 50").as_sweep().kept_runs == 50
    assert read_one(text.replace("bayes", "grid") + "run_cap: 50").as_sweep().kept_runs == 12


ELEMENTS = st.sampled_from(
    ["1", "1", "a b", "1e-3", "[1,2]", "{a:1,b:2}", "'1,2'", r"x\,y", "1:5", "null", "int(1.5)", "[]"]
)
LISTS = st.lists(ELEMENTS, min_size=1, max_size=4).map(", ".join)
TENTHS = st.integers(1, 12).map(lambda tenths: tenths / 10)
SWEEPS = st.one_of(
    LISTS.filter(lambda text: "null" not in text).map("choice({})".format),  # Hydra rejects choice(null).
    st.builds("range({},{},{})".format, st.integers(-3, 3), st.integers(4, 9), st.integers(1, 4)),
    st.builds("range({},{},{})".format, st.integers(4, 9), st.integers(-3, 3), st.integers(-4, -1)),
    st.builds(
        lambda start, span, step: f"range({start},{start + span:.1f},step={step})", TENTHS, TENTHS, TENTHS
    ),
)
VALUES = LISTS | SWEEPS | SWEEPS.map("shuffle({})".format) | SWEEPS.map("tag(log, {})".format)
KEYS = st.sampled_from(["a", "+a", "b.c", "db@x"])


@given(st.lists(st.tuples(KEYS, VALUES), min_size=1, max_size=3))
def test_hydra_counts_are_hydra_cores(pairs):
    overrides = [f"{key}={value}" for key, value in pairs]
    config = yaml.safe_dump({"hydra": {"sweeper": {"params": dict(pairs)}}})
    command = shlex.join(["python", "t.py", "-m", *overrides])
    assert read_one(config).grid_size == read_one(command).grid_size == hydra_runs(overrides)


def test_a_long_range_is_not_stepped_through():
    assert read_one("python t.py -m 'x=range(1000000000)'").grid_size == 10**9


def test_interpolation_is_resolved_as_omegaconf_does():
    text = "hydra: {sweeper: {params: {a: '${x.y}', b: '${z},9', c: '${list}'}}}\nx: {y: '${z}'}\nz: 1,2\nlist: [1, 2]"
    params = OmegaConf.create(text).hydra.sweeper.params
    assert read_one(text).grid_size == hydra_runs([f"{key}={value}" for key, value in params.items()]) == 6


GRID = "method: grid\nparameters: {x: {values: [1, 2]}}\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{GRID}---\n{GRID}", "second YAML document starts on line 4"),
        (GRID + GRID, "Line 3 sets 'method' again"),
        (GRID + "command: [python, '${program}', -m, 'seed=1,2']", "multirun"),
        ("hydra: {sweeper: {params: {x: glob(*)}}}", "how many values 'x'"),
        ("hydra: {sweeper: {params: {x: '${elsewhere}'}}}", "elsewhere"),
        ("hydra: {sweeper: {params: {x: '${oc.env:HOME}'}}}", "oc.env"),
        ("hydra: {sweeper: {params: {x: '${a}'}}}\na: ${a}${a}", "form a loop"),
        ("hydra: {sweeper: {params: '${grid}'}}", "not in the file"),
        ("hydra: {sweeper: {params: {model: {lr: '1,2'}, s: '1,2'}}}", "nested mapping"),
        ("defaults: [base_search]\nhydra: {sweeper: {params: {x: '1,2'}}}", "'base_search'"),
        ("defaults: [base, {override hydra/sweeper: optuna}]", "'base'"),
        ("defaults: [{hydra/sweeper/sampler: grid}]\nhydra: {sweeper: {n_trials: 9}}", "may end before"),
        ("hydra: {sweeper: {n_trials: '${n}'}}", "settings use"),
        (GRID + "command: [python, t.py, hydra.mode=MULTIRUN, '${args_no_hyphens}']", "multirun"),
        (GRID + "count: 1", "only run_cap"),
        (GRID + "seed: {values: [1, 2]}", "not directly under"),
        ("method: grid\nparameters: {x: {values: [1], y: {values: [1, 2]}}}", "not directly under"),
        ("hydra: {sweeper: {direction: minimize, params: {x: '1,2'}}}", "'direction'"),
        ("defaults: [{override hydra/sweeper: my_optuna}]", "rules of its own"),
        ("python t.py -m x=" + "1," * 6000 + "1", "limit"),
        ("python t.py -m x=1,2\n" + "for i in {1..99}; do " * 5 + ":" + "; done" * 5, "too long to follow"),
        ("X=1,2\n" + "X=$X$X$X\n" * 40 + "python t.py -m x=$X", "too long to follow"),
        ("#SBATCH --array=0-$N", "--array"),
        ("python t.py -m 'x=choice(null)'", "grammar"),
    ],
    ids=range(24),
)
def test_what_cannot_be_counted_is_asked_and_can_be_answered(text, words):
    with pytest.raises(Question, match=words) as asked:
        read_one(text).as_sweep(gpu_hours=1)
    assert read_one(text).as_sweep(gpu_hours=1, **{asked.value.field: 7}).kept_runs == 7


@pytest.mark.parametrize("command", ["python, -m, pkg.train", "'${interpreter}', '${program}', -m, resnet"])
def test_another_programs_m_is_no_multirun(command):
    assert read_one(GRID + f"command: ['${{env}}', {command}, '${{args}}']").as_sweep().kept_runs == 2


def test_a_time_or_a_folder_is_one_value():
    assert (
        read_one(
            "hydra: {sweeper: {params: {a: '1,2', b: 'x${now:%H}', c: '${hydra:runtime.cwd}'}}}"
        ).grid_size
        == 2
    )


def test_optunas_trial_count_does_not_depend_on_its_values():
    assert (
        read_one("hydra: {sweeper: {n_trials: 40, params: {a: '${elsewhere}'}}}").as_sweep().kept_runs == 40
    )


def test_too_many_axes_get_a_plain_message(flopsheet):
    message = "The sweep has 65 axes, and the limit is 64."
    flopsheet("sweep", *(f"--axis a{n}=2" for n in range(65)), PRICED, "--gpu-hours 1").refused(message)
    with pytest.raises(InputError, match=message):
        read_one("python t.py -m " + " ".join(f"a{n}=1,2" for n in range(65))).as_sweep()


ALIASES = "".join(f", a{n}: *a" for n in range(900))


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("#!/bin/sh\n#BSUB" + " -J" * 300_000, "too long"),
        ("for ((i=0; i<1; i+=0)); do python t.py; done", "too long to follow"),
        (
            "hydra: {sweeper: {params: {a: &a '" + "${b}" * 2400 + "'" + ALIASES + "}}}",
            "limit of 100",
        ),
    ],
    ids=range(3),
)
def test_a_hostile_file_is_stopped_by_a_limit(text, limit):
    with pytest.raises(InputError, match=limit):
        read_one(text).as_sweep()


def test_nesting_through_aliases_is_an_input_error():
    levels = "".join(f"a{n}: &a{n} {'[' * 35}*a{n - 1}{']' * 35}\n" for n in range(1, 60))
    with pytest.raises(InputError, match="nested too deeply"):
        read_one(f"method: grid\na0: &a0 1\n{levels}parameters: {{x: {{values: *a59}}}}")


def test_a_yaml_list_is_one_hydra_run():
    assert read_one("hydra: {sweeper: {params: {a: [1, 2, 3], b: '1,2'}}}").grid_size == 2


def test_trials_mean_optuna_though_another_file_names_it():
    assert (
        read_one(
            "defaults: [base]\nn: 9\nhydra: {sweeper: {n_trials: '${n}', params: {x: 'choice(1,2)'}}}"
        ).runs
        == 9
    )


def test_optuna_on_the_command_line():
    assert (
        read_one("python a.py -m hydra/sweeper=optuna hydra.sweeper.n_trials=33 'x=interval(0,1)'").runs == 33
    )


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
    assert parse_time_limit_minutes(text) == minutes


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
        ("hello, python", "not a sweep"),
        ("hydra: {sweeper: {params: {x: 'range(5,0)'}}}", "0 runs"),
        ("method: grid\nx: " + "1:" * 5000 + "1", "limit"),
        ("#SBATCH --array=9-1", "--array"),
        ("#SBATCH --time=2h", "not a Slurm time"),
        ("set -e\n#SBATCH --array=1-4", "after the first command"),
    ],
    ids=range(12),
)
def test_errors_name_the_cause(text, words):
    with pytest.raises(InputError, match=words):
        read_sweeps(text, "sweep")
