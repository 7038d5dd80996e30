"""A real Hugging Face Trainer is killed and resumed. Its own figures are the expected ones."""

import json
import os
import shutil
from statistics import median

import pytest
from pytest import approx

from benchmarks import trainer

pytestmark = pytest.mark.slow

STEPS, KILLED_AT, TOKENS_IN_A_STEP = 100, 40, 8 * 64


@pytest.fixture(scope="module", params=[(), ("--banner",)], ids=["as by default", "with its banner"])
def run(request, tmp_path_factory):
    if not trainer.is_there():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(trainer.ABSENT)
    folder, options = tmp_path_factory.mktemp("run"), ("--steps", STEPS, "--pad-to", 0.25, *request.param)
    with trainer.training(folder, *options) as process:
        trainer.checkpoint(folder, KILLED_AT, process)
        shutil.copy(folder / "train.log", folder / "during.log")
    first_launch = (folder / "train.log").stat().st_size
    with trainer.training(folder, *options, "--resume") as process:
        trainer.checkpoint(folder, 70, process)
        shutil.copy(folder / "train.log", folder / "resumed.log")
        assert process.wait() == 0
    (folder / "second launch.log").write_bytes((folder / "resumed.log").read_bytes()[first_launch:])
    return folder


def own_seconds(run):
    """A step alone, between two lines with no save or evaluation; and the mean step, with them."""
    history = json.loads((run / "trainer_state.json").read_text())["log_history"]
    clock = {each["step"]: each["train_runtime"] for each in history if "loss" in each}
    alone = median((clock[step] - clock[step - 5]) / 5 for step in range(10, STEPS + 1, 10))
    return alone, 1 / trainer.summary(run)["train_steps_per_second"]


@pytest.mark.parametrize(
    ("file", "step"),
    [
        ("during.log", KILLED_AT),
        ("resumed.log", 70),
        ("second launch.log", 70),
        ("train.log", STEPS),
        (f"checkpoint-{KILLED_AT}/trainer_state.json", KILLED_AT),
        ("checkpoint-70/trainer_state.json", 70),
        ("trainer_state.json", STEPS),
    ],
)
def test_its_output_and_its_state_give_its_own_speed(flopsheet, run, file, step):
    output = flopsheet("track --json --gpus 1", run / file).json
    is_state = file.endswith(".json")
    assert output["format"] == ("hf-trainer-state" if is_state else "hf-trainer-stdout")
    assert (output["last_step"], output["total_steps"]) == (approx(step, abs=0 if is_state else 3), STEPS)
    # A bar's clock has whole seconds, and it is all there is to go by just after a resume.
    slack, (alone, mean) = 0.15 if "second" in file else 0.05, own_seconds(run)
    assert (1 - slack) * alone < output["seconds_per_step"] < (1 + slack) * mean
    if is_state:
        assert output["tokens_per_second"] * output["seconds_per_step"] == approx(TOKENS_IN_A_STEP)


def test_the_whole_run_is_both_launches(flopsheet, run):
    first = json.loads((run / f"checkpoint-{KILLED_AT}" / "trainer_state.json").read_text())["log_history"][
        -1
    ]
    seconds = first["train_runtime"] + trainer.summary(run)["train_runtime"]
    for file in ("train.log", "trainer_state.json"):
        output = flopsheet("track --json --gpus 1", run / file).json
        assert (output["remaining_hours"], 3600 * output["likely"]["wall_hours"]) == (
            0,
            approx(seconds, rel=0.1),
        )
