import numpy as np
from pytest import approx
from scipy import stats

from costcore import Scenario, estimate
from costcore.planning.scale_up import ScaleUp, forecast
from costcore.planning.sweep import Sweep, price_sweep
from costcore.planning.sweep_month import SweepMonth
from flopsheet.advice.scale_up import describe_evidence


def with_pilots(*pilots):
    return forecast(
        ScaleUp(scale=40).with_pilots([{"scale": scale, "cost_usd": cost} for scale, cost in pilots]), 5000
    )


def test_two_pilots_fit_k_without_an_interval():
    scaled = with_pilots((1, 100), (4, 800))
    assert (scaled.plan.k, scaled.plan.pilot_usd, scaled.fit.k_interval) == (1.5, 100, None)
    assert "10× the size of the largest pilot" in describe_evidence(scaled)
    assert with_pilots((2, 100), (2, 800)).fit is None


def test_three_pilots_give_students_interval():
    scales, costs = (1, 2, 4), (720, 1850, 4300)
    fit, line = (
        with_pilots(*zip(scales, costs, strict=True)).fit,
        stats.linregress(np.log(scales), np.log(costs)),
    )
    assert fit.k_interval == approx(stats.t.interval(0.8, 1, line.slope, line.stderr))


def test_a_fitted_exponent_stays_when_the_data_grows_too_and_an_assumed_one_gains_1():
    fitted = with_pilots((1, 100), (4, 800), (16, 6400)).plan.growing("Model and data")
    assert (fitted.k, fitted.fitted, forecast(fitted, 5000).cost_usd) == (1.5, True, approx(100 * 40**1.5))
    assert ScaleUp(k=1.2).growing("Model and data").k == 2.2


def test_several_sweeps_share_what_is_left():
    first = price_sweep(Sweep(runs=10, gpu_hours=10, price=2, failed_share="25%"))
    second = price_sweep(Sweep(runs=100), estimate(Scenario(gpu_hours=5, price=2)))
    month = SweepMonth((first, second), 1000, 100)
    assert (month.cost_usd, month.left_usd, month.affordable_trials(1)) == (1250, -350, 65)


def test_spending_exactly_the_budget_fits():
    assert SweepMonth((price_sweep(Sweep(runs=3, gpu_hours=0.1, price=1)),), 0.3).fits


def test_the_forecast_uses_the_unrounded_fit_and_lies_in_its_interval():
    pilots = [{"scale": scale, "cost_usd": cost} for scale, cost in ((1, 100), (2, 235), (4, 553))]
    scaled = forecast(ScaleUp(scale=100).with_pilots(pilots), 5000)
    line = stats.linregress(np.log([1, 2, 4]), np.log([100, 235, 553]))
    assert scaled.cost_usd == approx(np.exp(line.intercept) * 100**line.slope)
    assert scaled.cost_interval[0] < scaled.cost_usd < scaled.cost_interval[1]
