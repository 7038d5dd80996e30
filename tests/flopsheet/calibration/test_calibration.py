import json
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from costcore import estimate
from costcore.catalog.fitted import FITTED_FILE, fitted
from flopsheet.calibration import post_training_scores, scores
from flopsheet.calibration.evidence import published_runs
from flopsheet.calibration.measured import fine_tunes, rl_steps
from flopsheet.calibration.post_training_scores import fit_all, stored_scores
from flopsheet.calibration.ranges import interval_from
from flopsheet.calibration.runs import predicted_gpu_hours


@pytest.fixture(scope="module")
def left_out():
    return scores.predict_left_out()


def leaves(tree):
    if isinstance(tree, dict):
        return [leaf for name, part in tree.items() for leaf in (name, *leaves(part))]
    return tree if isinstance(tree, list) else [tree]


def test_the_stored_constants_and_predictions_are_what_the_script_gives(left_out):
    fresh, stored = json.loads(fit_all().to_json()), json.loads(FITTED_FILE.read_text())
    for ours, theirs in zip(leaves(fresh), leaves(stored), strict=True):
        assert ours == (theirs if isinstance(theirs, str) else approx(theirs, rel=1e-3))
    assert [each.name for each in scores.stored_predictions()] == [each.name for each in left_out]
    assert [each.predicted for each in scores.stored_predictions()] == approx(
        [each.predicted for each in left_out], rel=1e-3
    )


def test_pretraining_accuracy(left_out):
    scored = scores.score(left_out)
    assert scored.runs == 86
    worded = replace(scored, median_bias=-0.008, a100_bias=0.02).bias_sentence
    assert worded.startswith("The median bias is −0.8%: +2% on A100s")
    assert scored.median_error < min(0.28, scored.baseline_median_error)
    assert max(map(abs, (scored.median_bias, scored.a100_bias, scored.hopper_bias))) < 0.10
    assert 0.78 <= scored.coverage <= 0.9
    assert fitted().high_factor / fitted().low_factor <= 3
    assert scored.scaling_median_error <= 0.05
    assert scored.scaling_worst_error <= 0.12


def test_post_training_accuracy():
    tuning, memory, rl = (stored_scores()[kind].ordinary for kind in ("fine-tuning", "memory", "rl"))
    assert tuning.median_error < 0.25
    assert 0.78 <= tuning.coverage <= 0.9
    assert memory.median_error < 0.20
    assert rl.median_factor < 1.6
    assert rl.coverage >= 0.8


def test_no_run_that_really_ran_is_said_not_to_fit():
    assert [row.setup for row in (*fine_tunes(), *rl_steps()) if not row.job(fitted()).fits] == []


def test_a_prediction_never_sees_its_own_organisations_hours(left_out, monkeypatch):
    runs = published_runs()
    doubled = tuple(replace(run, gpu_hours=2 * run.gpu_hours) if run.org == "Meta" else run for run in runs)
    monkeypatch.setattr(scores, "published_runs", lambda: doubled)
    for run, before, after in zip(runs, left_out, scores.predict_left_out(), strict=False):
        assert ((before.predicted, before.high) == (after.predicted, after.high)) == (run.org == "Meta")


@pytest.mark.parametrize("org", ["Meta", "Microsoft"])
def test_a_stored_post_training_prediction_is_current_and_blind_to_its_own_source(org, monkeypatch):
    stored = stored_scores()
    for table in (fine_tunes, rl_steps):
        spoiled = [replace(row, seconds=1.0, peak_bytes=1.0) if row.org == org else row for row in table()]
        monkeypatch.setattr(post_training_scores, table.__name__, lambda rows=spoiled: rows)
    fit = fit_all(without=org)
    own = [
        (each.measure, row, ours) for each in stored.values() for row, ours in each.pairs if row.org == org
    ]
    assert len(own) > 15
    for measure, row, ours in own:
        expected = (ours.reported, ours.predicted, ours.low, ours.high)
        assert measure.figures(row, row.job(fit)) == approx(expected, rel=1e-3)


def test_the_interval_is_students():
    # Misses of ±0.5 from four sources: 1.638 × 0.5 × √1.25, with t from a printed table.
    low, high = interval_from(np.array([0.5, -0.5, 0.5, -0.5]), 4)
    assert (np.log(low), np.log(high)) == approx((-0.9157, 0.9157), abs=1e-3)


def test_calibration_scores_the_products_own_estimate():
    run = next(run for run in published_runs() if run.name == "Llama 2 70B")
    assert predicted_gpu_hours(run, fitted()) == approx(estimate(run.scenario).likely.gpu_hours)
    # NeMo-RL reports 92.8 s for this step of 64 × 32 sequences of 1,146 tokens, on 16 GPUs.
    row, ours = stored_scores()["rl"].pairs[0]
    assert ours.reported == approx(92.8)
    one_step = estimate(row.scenario.edit(tokens=64 * 32 * 1146))
    _, predicted, *_ = stored_scores()["rl"].measure.figures(row, row.job(fitted()))
    assert predicted == approx(3600 * one_step.likely.wall_hours)
