"""The fitted constants, and their accuracy on held-out organizations and model sizes."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from costcore import estimate
from costcore.base import display
from costcore.catalog import rows
from costcore.catalog.fitted import FITTED_FILE, fitted
from costcore.estimator.step import model_step
from flopsheet.calibration import fitting, published_runs
from flopsheet.calibration.cross_validation import predict, predict_layouts, predict_pretraining
from flopsheet.calibration.fitting import fit_all, fit_images, prediction_interval
from flopsheet.calibration.published_runs import fine_tunes, layouts, pretraining_runs, rl_steps
from flopsheet.calibration.scores import score_baseline, score_predictions, stored_scores
from tests.samples import ROOT


@pytest.fixture(scope="module")
def fresh_scores():
    return score_predictions([*predict_pretraining(), *predict_layouts()])


def leaves(tree):
    if isinstance(tree, dict):
        return [leaf for name, part in tree.items() for leaf in (name, *leaves(part))]
    return tree if isinstance(tree, list) else [tree]


def assert_close(fresh_values, stored_values):
    for fresh, stored in zip(fresh_values, stored_values, strict=True):
        assert fresh == (stored if isinstance(stored, str) else approx(stored, rel=1e-3, abs=1e-9))


def test_the_stored_constants_are_what_the_script_gives():
    fresh, stored = json.loads(fit_images(fit_all()).to_json()), json.loads(FITTED_FILE.read_text())
    assert_close(leaves(fresh), leaves(stored))


@pytest.mark.parametrize(
    "kind", ["run", "scaling", "helped", "tuned", "layout memory", "layout speed", "first pick", "scale-out"]
)
def test_the_stored_predictions_are_what_the_script_gives(fresh_scores, kind):
    for fresh, stored in zip(fresh_scores[kind].predictions, stored_scores()[kind].predictions, strict=True):
        assert_close(fresh, stored)


def test_every_constant_has_a_meaning_and_is_within_its_bounds():
    fit, bounds = fitted(), {row["name"]: row for row in rows("constants")}
    values = [
        pair
        for part in (fit.tuned, *fit.pretraining, *fit.fine_tuning, fit.rollout, fit.images)
        for pair in part._asdict().items()
    ]
    assert {name for name, _ in values} == {
        name for name, row in bounds.items() if row["meaning"] and row["unit"]
    }
    for name, value in values:
        assert float(bounds[name]["low"]) <= value <= float(bounds[name]["high"]), name


def test_pretraining_accuracy():
    score, ends = stored_scores()["run"], fitted().coverage["pretraining"]
    assert len(score.predictions) == 86
    assert score.median_error < 0.28 < score_baseline().median_error
    assert abs(score.median_bias) < 0.10
    assert abs(score.where(lambda run: run.gpu.generation == "A100").median_bias) < 0.10
    assert abs(score.where(lambda run: run.gpu.generation == "H100").median_bias) < 0.10
    assert 0.78 <= score.coverage <= 0.9
    assert ends.high / ends.low <= 3


def test_strong_scaling_accuracy():
    assert stored_scores()["scaling"].median_error <= 0.05
    assert stored_scores()["scaling"].worst_error <= 0.12


def test_layout_accuracy():
    scores = stored_scores()
    assert scores["layout memory"].median_error <= 0.12
    assert scores["layout speed"].median_error <= 0.13
    assert scores["first pick"].median_error <= 0.03
    assert np.mean(scores["first pick"].ratios > 0) >= 0.9
    assert [each.reported for each in scores["scale-out"].predictions] == approx([1.69, 1.38], abs=0.005)
    assert scores["scale-out"].worst_error <= 0.10


def test_post_training_accuracy():
    tuning, memory, rl = (stored_scores()[kind].ordinary for kind in ("fine-tuning", "memory", "rl"))
    assert tuning.median_error < 0.25
    assert 0.78 <= tuning.coverage <= 0.9
    assert memory.median_error < 0.18
    assert rl.median_factor < 1.45
    assert rl.coverage >= 0.8


@pytest.mark.parametrize("page", ["README.md", "docs/accuracy.md"])
def test_the_docs_state_the_measured_accuracy(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    scores = {kind: score.ordinary for kind, score in stored_scores().items()}
    stated = [score_baseline().median_error, scores["memory"].median_error]
    for kind in ("run", "fine-tuning", "helped"):
        stated += [scores[kind].median_error, scores[kind].coverage]
    stated.append(scores["layout memory"].median_error)
    if page == "docs/accuracy.md":
        stated += [scores["layout speed"].median_error, stored_scores()["scaling"].worst_error]
    assert [
        value for value in stated if f"{value:.1%}" not in text and display.percent(value) not in text
    ] == []
    assert f"{scores['rl'].median_factor:.2f}×" in text


def fits(run):
    return bool(model_step(run.resolve(fitted())).fits)


@pytest.mark.parametrize("table", [fine_tunes, rl_steps])
def test_nine_in_ten_published_runs_are_said_to_fit(table):
    # Some trainers offload state or fuse the loss, and their rows do not say so.
    assert np.mean([fits(run) for run in table()]) >= 0.9


def test_most_layouts_that_failed_are_too_large_and_few_that_ran_are():
    assert np.mean([fits(run) for run in layouts()[::3] if run.seconds]) > 0.95
    assert np.mean([fits(run) for run in layouts()[::3] if not run.seconds]) < 0.2


@pytest.mark.parametrize(
    ("group", "kinds"),
    [
        ("Meta", ("run", "tuned", "fine-tuning", "memory")),
        ("Microsoft", ("rl",)),
        ("8B", ("layout memory",)),
    ],
)
def test_a_stored_prediction_is_current_and_never_sees_its_own_group(group, kinds, monkeypatch):
    scores = [stored_scores()[kind].where(lambda run: run.group == group) for kind in kinds]
    for table in ("pretraining_runs", "benchmarks", "layouts", "fine_tunes", "rl_steps"):
        spoiled = [
            replace(run, gpu_hours=1.0, seconds=1.0, peak_bytes=1.0) if run.group == group else run
            for run in getattr(published_runs, table)()
        ]
        monkeypatch.setattr(published_runs, table, lambda runs=spoiled: runs)
    monkeypatch.setattr(fitting, "_fit_steps", fitting._fit_steps.__wrapped__)
    fit = fit_all(without=group)
    for score in scores:
        assert len(score.runs) > 10
        for run, stored in zip(score.runs, score.predictions, strict=True):
            assert_close(predict(stored.kind, run, fit), stored)


def test_image_accuracy():
    timm, others = stored_scores()["timm"], stored_scores()["images"]
    assert (len(timm.predictions), len(others.predictions)) == (677, 18)
    assert timm.median_error < 0.25
    assert others.median_factor < 1.5
    assert others.coverage >= 0.8


@pytest.mark.parametrize(("kind", "group"), [("timm", "resnet"), ("images", "LAION")])
def test_a_stored_image_speed_is_current_and_never_sees_its_own_group(kind, group, monkeypatch):
    score = stored_scores()[kind].where(lambda run: run.group == group)
    spoiled = [
        replace(run, seconds=1.0) if run.group == group else run for run in published_runs.image_speeds()
    ]
    monkeypatch.setattr(published_runs, "image_speeds", lambda: spoiled)
    fit = fit_images(fit_all(), without=group)
    assert len(score.runs) >= 8
    for run, stored in zip(score.runs, score.predictions, strict=True):
        assert_close(predict(kind, run, fit), stored)


def test_the_interval_is_students():
    # Errors of ±0.5 from four sources: 1.638 × 0.5 × √1.25, with t from a printed table.
    low, high = prediction_interval(np.array([0.5, -0.5, 0.5, -0.5]), 4)
    assert (np.log(low), np.log(high)) == approx((-0.9157, 0.9157), abs=1e-3)


def test_calibration_scores_the_products_own_estimate():
    run = next(run for run in pretraining_runs() if run.name == "Llama 2 70B")
    assert predict("run", run, fitted()).predicted == approx(estimate(run.scenario).likely.gpu_hours)
    # NeMo-RL reports 92.8 s for this step of 64 × 32 sequences of 1,146 tokens, on 16 GPUs.
    assert stored_scores()["rl"].predictions[0].reported == approx(92.8)
    run = rl_steps()[0]
    one_step = estimate(run.scenario.edit(tokens=64 * 32 * 1146, restarts_overhead=0, downtime_overhead=0))
    assert predict("rl", run, fitted()).predicted == approx(3600 * one_step.likely.wall_hours)
