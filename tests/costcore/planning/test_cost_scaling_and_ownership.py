import numpy as np
import pytest
from pytest import approx

from costcore import Scenario, estimate
from costcore.planning.cost_scaling import CostScaling
from costcore.planning.ownership import Ownership, choose_ownership
from flopsheet.state.app_state import AppState
from pages.scale_up import live
from tests.workloads import GRPO, RUNS

RUN = Scenario(params=7e9, tokens=2e11, gpus=64)


def test_reserved_and_owned_capacity():
    inputs = Ownership(
        share_used=0.125,
        discount=0.2,
        reserved_price=2,
        purchase_usd=35_040,
        life_years=4,
        usd_per_kwh=0.1,
        idle_power=0.2,
    )
    choice = choose_ownership(inputs, RUN.edit(watts=1000, pue=1, grid=500), 64, 5)
    # Owned: $1 an hour of capital and 2 cents of idle power all day, and 8 cents more while working.
    assert [choice.rate(tariff) for tariff in choice.tariffs] == approx([4, 16, 1.02 / 0.125 + 0.08])
    assert choice.reserved.break_even(choice.on_demand) == 0.5
    assert choice.owned.break_even(choice.on_demand) == approx(1.02 / 3.92)
    assert choice.idle_gpu_hours * choice.reserved.always == approx(0.875 * 64 * 730 * 2)
    assert choice.idle_co2e_kg == approx(0.875 * 64 * 730 * 0.2 * 0.5)


def test_without_overheads_cost_is_linear_in_the_model_and_in_its_tokens():
    lines = ("attention", "communication", "restarts", "downtime")
    result = estimate(RUN.edit(mfu=0.4, price=2, **{f"{line}_overhead": 0 for line in lines}))
    by_hand = 6 * 7e9 * 2e11 / (0.4 * 989e12) / 3600 * 2
    assert CostScaling(result).doubled_usd == approx((2 * by_hand, 4 * by_hand))
    fixed, growing = CostScaling(result).curves(np.array([0, 7e8, 7e10]))
    assert list(fixed.likely) == approx([by_hand / 10, by_hand * 10])
    assert list(growing.likely) == approx([by_hand / 100, by_hand * 100])


@pytest.mark.parametrize(
    ("name", "field", "noun"),
    [
        ("sft", "examples", "examples"),
        ("dpo", "examples", "pairs"),
        ("distill", "tokens", "tokens"),
        ("grpo", "steps", "steps"),
        ("timed grpo", "steps", "steps"),
        ("timed sft", "steps", "steps"),
    ],
)
def test_doubling_names_the_data_in_the_unit_that_was_entered(name, field, noun):
    run = RUNS[name]
    bends = CostScaling(estimate(run))
    fixed, growing = bends.doubled_usd
    assert (bends.data_field, growing) == (field, approx(2 * fixed, rel=0.03))
    assert f"if the {noun} double too" in live.doubling_view(AppState(run=run)).answer
    assert not any("6ND" in step.source for step in live.doubling_steps(bends)[:2])


def test_a_short_runs_curve_is_smooth():
    bends = CostScaling(estimate(GRPO.edit(steps=3)))
    fixed, growing = bends.curves(bends.own_size * np.array([0.5, 1.1]))
    assert list(growing.likely / fixed.likely) == approx([0.5, 1.1])


def test_a_timed_run_of_unknown_size_is_scaled_by_its_steps():
    bends = CostScaling(estimate(Scenario(workload="grpo", steps=100, seconds_per_step=60, gpus=8)))
    (curve,) = bends.curves(np.array([50.0]))
    assert (bends.varies, curve.doubled_usd) == ("steps", approx(4 * curve.likely[0]))
