"""The fitted constants, and their accuracy on held-out organizations."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from costcore import estimate
from costcore.catalog.fitted import FITTED_FILE, fitted
from flopsheet.calibration import post_training, pretraining
from flopsheet.calibration.cross_validation import predict, predict_pretraining
from flopsheet.calibration.post_training import fit_all, prediction_interval
from flopsheet.calibration.published_runs import fine_tunes, pretraining_runs, rl_steps
from flopsheet.calibration.scores import score_baseline, score_predictions, stored_scores
from tests.samples import ROOT


@pytest.fixture(scope="module")
def fresh_scores():
    return score_predictions(list(predict_pretraining()))


def leaves(tree):
    if isinstance(tree, dict):
        return [leaf for name, part in tree.items() for leaf in (name, *leaves(part))]
    return tree if isinstance(tree, list) else [tree]


def assert_close(fresh_values, stored_values):
    for fresh, stored in zip(fresh_values, stored_values, strict=True):
        assert fresh == (stored if isinstance(stored, str) else approx(stored, rel=1e-3))


def test_the_stored_constants_are_what_the_script_gives():
    fresh, stored = json.loads(fit_all().to_json()), json.loads(FITTED_FILE.read_text())
    assert_close(leaves(fresh), leaves(stored))


@pytest.mark.parametrize("kind", ["run", "scaling", "helped"])
def test_the_stored_predictions_are_what_the_script_gives(fresh_scores, kind):
    for fresh, stored in zip(fresh_scores[kind].predictions, stored_scores()[kind].predictions, strict=True):
        assert_close(fresh, stored)


def test_pretraining_accuracy(fresh_scores):
    score, scaling = fresh_scores["run"], fresh_scores["scaling"]
    assert len(score.predictions) == 86
    assert score.median_error < min(0.28, score_baseline().median_error)
    assert abs(score.median_bias) < 0.10
    assert abs(score.where(lambda run: run.gpu.generation == "A100").median_bias) < 0.10
    assert abs(score.where(lambda run: run.gpu.generation == "H100").median_bias) < 0.10
    assert 0.78 <= score.coverage <= 0.9
    assert fitted().high_factor / fitted().low_factor <= 3
    assert scaling.median_error <= 0.05
    assert scaling.worst_error <= 0.12


def test_post_training_accuracy():
    tuning, memory, rl = (stored_scores()[kind].ordinary for kind in ("fine-tuning", "memory", "rl"))
    assert tuning.median_error < 0.25
    assert 0.78 <= tuning.coverage <= 0.9
    assert memory.median_error < 0.20
    assert rl.median_factor < 1.6
    assert rl.coverage >= 0.8


@pytest.mark.parametrize("page", ["README.md", "docs/accuracy.md"])
def test_the_docs_state_the_measured_accuracy(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    scores = {kind: score.ordinary for kind, score in stored_scores().items()}
    stated = [score_baseline().median_error, scores["memory"].median_error]
    for kind in ("run", "fine-tuning", "helped"):
        stated += [scores[kind].median_error, scores[kind].coverage]
    if page == "docs/accuracy.md":
        stated.append(stored_scores()["scaling"].worst_error)
    assert [value for value in stated if f"{value:.1%}" not in text] == []
    assert f"{scores['rl'].median_factor:.2f}×" in text


def test_every_published_run_fits_in_memory():
    assert [run.setup for run in (*fine_tunes(), *rl_steps()) if not run.resolve(fitted()).fits] == []


def test_a_prediction_never_sees_its_own_organizations_hours(fresh_scores, monkeypatch):
    runs = pretraining_runs()
    doubled = [replace(run, gpu_hours=2 * run.gpu_hours) if run.org == "Meta" else run for run in runs]
    monkeypatch.setattr(pretraining, "pretraining_runs", lambda: doubled)
    for run, before, after in zip(runs, fresh_scores["run"].predictions, predict_pretraining(), strict=False):
        assert ((before.predicted, before.high) == (after.predicted, after.high)) == (run.org == "Meta")


@pytest.mark.parametrize("org", ["Meta", "Microsoft"])
def test_a_stored_post_training_prediction_is_current_and_never_sees_its_own_source(org, monkeypatch):
    for table in (fine_tunes, rl_steps):
        spoiled = [replace(run, seconds=1.0, peak_bytes=1.0) if run.org == org else run for run in table()]
        monkeypatch.setattr(post_training, table.__name__, lambda runs=spoiled: runs)
    fit = fit_all(without_org=org)
    scores = [
        stored_scores()[kind].where(lambda run: run.org == org) for kind in ("fine-tuning", "memory", "rl")
    ]
    assert sum(len(score.runs) for score in scores) > 15
    for score in scores:
        for run, stored in zip(score.runs, score.predictions, strict=True):
            assert_close(predict(stored.kind, run, fit), stored)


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
    one_step = estimate(run.scenario.edit(tokens=64 * 32 * 1146))
    assert predict("rl", run, fitted()).predicted == approx(3600 * one_step.likely.wall_hours)
