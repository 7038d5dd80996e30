"""Bars that the real tqdm draws. The expected values follow from the loops in draw_bars.py."""

import os
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from benchmarks import trainer

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if not trainer.is_installed():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(trainer.NOT_INSTALLED)
    folder = tmp_path_factory.mktemp("bars")
    subprocess.run([trainer.PYTHON, "-P", Path(__file__).with_name("draw_bars.py"), folder], check=True)
    return folder


@pytest.fixture
def track(flopsheet, folder):
    return lambda name, flags="": flopsheet(
        f"track --json --gpus 1 --price 2 {flags}", folder / f"{name}.log"
    )


@pytest.mark.parametrize(
    ("name", "step", "total", "seconds", "run_seconds"),
    [
        ("trainer_in_evaluation", 300, 1000, 6, 6500),
        ("trainer_then_prediction", 200, 200, 6, 1300),
        ("trainer_with_two_stages", 50, 900, 4, 3600),
        ("epochs_in_titles", 480, 1000, 3, 3100),
        ("epochs_in_lines", 480, 1000, 3, 3100),
        ("first_epoch_in_a_line", 80, 1000, 3, 3000),
        ("epochs_in_an_outer_bar", 480, 1000, 3, 3000),
        ("first_epoch_in_an_outer_bar", 80, 1000, 3, 3000),
        ("titles_set_late", 480, 1000, 3, 3000),
        ("one_bar_for_all_epochs", 480, 1000, 3, 3000),
        ("one_bar_with_epoch_lines", 480, 1000, 3, 3000),
        ("diffusion_with_samples", 480, 1000, 3, 3000),
        ("inner_updates", 6, 200, 240, 48_000),
        ("inner_updates_under_an_untitled_bar", 6, 200, 240, 48_000),
    ],
)
def test_the_training_bar_is_found(track, name, step, total, seconds, run_seconds):
    output = track(name).json
    assert (output["last_step"], output["total_steps"], output["restarts"]) == (step, total, 0)
    assert output["seconds_per_step"] == approx(seconds, rel=0.02)
    assert 3600 * output["likely"]["wall_hours"] == approx(run_seconds, rel=0.03)
    assert output["earlier_stages"] == (name == "trainer_with_two_stages")


@pytest.mark.parametrize("name", ["unnumbered_epochs", "epochs_without_a_count", "untitled_epochs"])
def test_an_unknown_number_of_epochs_is_asked_for(track, name):
    output = track(name, "--budget 1000").json
    assert (output["last_step"], output["steps_per_epoch"], output["needs"]) == (480, 200, ["total_steps"])
    assert (output["likely"], output["is_over"]) == (None, None)
    assert 3600 * track(name, "--epochs 5").json["likely"]["wall_hours"] == approx(3050, rel=0.02)


def test_the_first_inner_update_is_not_the_run(track):
    output = track("first_inner_update").json
    assert (output["last_step"], output["total_steps"], output["likely"]) == (0, 200, None)


@pytest.mark.parametrize(
    "name",
    [
        "first_inner_update_under_an_untitled_bar",
        "two_untitled_loops",
        "two_loops_with_losses",
        "only_preparation",
        "only_a_long_untitled_job",
    ],
)
def test_what_the_log_does_not_settle_is_a_question(track, name):
    track(name).refused("which progress bar", "--bar untitled:")
