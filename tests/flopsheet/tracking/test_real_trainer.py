"""One run of the real Hugging Face Trainer, killed and resumed. Its own timings are the expected values."""

import json
import os
from statistics import median

import pytest
from pytest import approx

from benchmarks import trainer

pytestmark = pytest.mark.slow

STEPS, KILLED_AT, COPIED_AT, TOKENS_PER_STEP = 100, 40, 70, 8 * 64
# The default output, and the output at log level INFO, which has the banner.
OUTPUTS = ("train.log", "info.log")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if not trainer.is_installed():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(trainer.NOT_INSTALLED)
    folder = tmp_path_factory.mktemp("run")
    options = ("--steps", STEPS, "--pad-to", 0.25, "--info-log", folder / "info.log")

    def read_outputs():
        return {name: (folder / name).read_bytes() for name in OUTPUTS}

    with trainer.run_trainer(folder, *options) as process:
        trainer.wait_for_checkpoint(folder, KILLED_AT, process)
        during = read_outputs()
    killed = read_outputs()
    with trainer.run_trainer(folder, *options, "--resume") as process:
        trainer.wait_for_checkpoint(folder, COPIED_AT, process)
        resumed = read_outputs()
        assert process.wait() == 0
    for name in OUTPUTS:
        (folder / f"during-{name}").write_bytes(during[name])
        (folder / f"resumed-{name}").write_bytes(resumed[name])
        (folder / f"second-launch-{name}").write_bytes(resumed[name][len(killed[name]) :])
    return folder


def read_history(path):
    return json.loads(path.read_text())["log_history"]


def trainer_step_seconds(folder):
    """Return the time of a step with no save or evaluation, and the mean time of a step with them."""
    history = read_history(folder / "trainer_state.json")
    clock = {entry["step"]: entry["train_runtime"] for entry in history if "loss" in entry}
    alone = median((clock[step] - clock[step - 5]) / 5 for step in range(10, STEPS + 1, 10))
    return alone, 1 / trainer.read_summary(folder)["train_steps_per_second"]


def test_only_the_info_log_has_the_banner(folder):
    assert [b"Total optimization steps" in (folder / name).read_bytes() for name in OUTPUTS] == [False, True]


@pytest.mark.parametrize(
    ("file", "step"),
    [
        *((f"during-{name}", KILLED_AT) for name in OUTPUTS),
        *((f"resumed-{name}", COPIED_AT) for name in OUTPUTS),
        *((f"second-launch-{name}", COPIED_AT) for name in OUTPUTS),
        *((name, STEPS) for name in OUTPUTS),
        (f"checkpoint-{KILLED_AT}/trainer_state.json", KILLED_AT),
        (f"checkpoint-{COPIED_AT}/trainer_state.json", COPIED_AT),
        ("trainer_state.json", STEPS),
    ],
)
def test_its_output_and_its_state_give_its_own_speed(flopsheet, folder, file, step):
    output = flopsheet("track --json --gpus 1", folder / file).json
    is_state = file.endswith(".json")
    assert output["format"] == ("hf-trainer-state" if is_state else "hf-trainer-stdout")
    assert (output["last_step"], output["total_steps"]) == (approx(step, abs=0 if is_state else 3), STEPS)
    # Just after a resume, the only usable time is the bar's clock, which has whole seconds.
    tolerance = 0.15 if "second" in file else 0.05
    alone, mean = trainer_step_seconds(folder)
    assert (1 - tolerance) * alone < output["seconds_per_step"] < (1 + tolerance) * mean
    if is_state:
        assert output["tokens_per_second"] * output["seconds_per_step"] == approx(TOKENS_PER_STEP)


@pytest.mark.parametrize("file", [*OUTPUTS, "trainer_state.json"])
def test_the_whole_run_is_both_launches(flopsheet, folder, file):
    first_launch = read_history(folder / f"checkpoint-{KILLED_AT}" / "trainer_state.json")[-1]
    seconds = first_launch["train_runtime"] + trainer.read_summary(folder)["train_runtime"]
    output = flopsheet("track --json --gpus 1", folder / file).json
    assert (output["remaining_hours"], 3600 * output["likely"]["wall_hours"]) == (0, approx(seconds, rel=0.1))
