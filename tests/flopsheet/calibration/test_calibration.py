import json
from dataclasses import replace

import pytest
from pytest import approx

from costcore import estimate
from costcore.catalog.fitted import FITTED_FILE, fitted
from flopsheet.calibration import scores
from flopsheet.calibration.evidence import benchmarks, published_runs
from flopsheet.calibration.runs import fit_constants, predicted_gpu_hours


@pytest.fixture(scope="module")
def left_out():
    return scores.predict_left_out()


def test_the_stored_constants_and_predictions_are_what_the_script_gives(left_out):
    fresh, stored = (
        json.loads(fit_constants(published_runs(), benchmarks()).to_json()),
        json.loads(FITTED_FILE.read_text()),
    )
    for name, value in stored.items():
        assert fresh[name] == approx(value, rel=1e-3)
    assert [each.name for each in scores.stored_predictions()] == [each.name for each in left_out]
    assert [each.predicted for each in scores.stored_predictions()] == approx(
        [each.predicted for each in left_out], rel=1e-3
    )


def test_accuracy_targets(left_out):
    scored = scores.score(left_out)
    assert scored.baseline_median_error == approx(0.275, abs=0.0005)
    assert scored.median_error < scored.baseline_median_error
    assert abs(scored.median_bias) < 0.05
    assert 0.75 <= scored.coverage <= 0.9
    assert scored.widest_range <= 2.7
    assert scored.scaling_median_error <= 0.05
    assert scored.scaling_worst_error <= 0.12


def test_a_prediction_never_sees_its_own_organisations_hours(left_out, monkeypatch):
    runs = published_runs()
    doubled = tuple(replace(run, gpu_hours=2 * run.gpu_hours) if run.org == "Meta" else run for run in runs)
    monkeypatch.setattr(scores, "published_runs", lambda: doubled)
    for run, before, after in zip(runs, left_out, scores.predict_left_out(), strict=False):
        assert ((before.predicted, before.high) == (after.predicted, after.high)) == (run.org == "Meta")


def test_calibration_scores_the_products_own_estimate():
    run = next(run for run in published_runs() if run.name == "Llama 2 70B")
    assert predicted_gpu_hours(run, fitted()) == approx(estimate(run.scenario).likely.gpu_hours)
