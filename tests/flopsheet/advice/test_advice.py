import numpy as np
import pytest
from pytest import approx

from costcore import Scenario, estimate
from costcore.formulas.growth import LOSS_LAWS
from flopsheet.advice.bends import Bends
from flopsheet.advice.differences import differences
from flopsheet.advice.mfu_check import check_mfu
from flopsheet.advice.optimal import best_model
from flopsheet.advice.ownership import Ownership, choose_ownership
from flopsheet.advice.sizes import neighbours

RUN = Scenario(params=7e9, tokens=2e11, gpus=64)


@pytest.mark.parametrize("law", LOSS_LAWS)
def test_the_best_model_spends_the_budget_and_beats_its_neighbours(law):
    best = best_model(RUN, 50_000, law)
    assert best.priced.likely.cost_usd == approx(50_000, rel=1e-5)
    params, tokens, losses = best.same_compute()
    assert 6 * params * tokens == approx(best.flops)
    assert best.loss == approx(losses.min())


def test_the_mfu_check():
    verdicts = [check_mfu(estimate(RUN.edit(mfu=mfu))).verdict for mfu in (0.15, 0.4, 0.55, 0.85)]
    assert verdicts == ["starved", "typical", "good", "implausible"]
    check = check_mfu(estimate(RUN.edit(mfu=0.15)))
    assert check.saving_usd == approx(check.result.likely.cost_usd * (1 - 0.15 / check.typical))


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
    assert choice.idle_usd(choice.reserved) == approx(0.875 * 64 * 730 * 2)
    assert choice.idle_co2e_kg == approx(0.875 * 64 * 730 * 0.2 * 0.5)


def test_differences_list_what_changed():
    changed = {
        row.name: row
        for row in differences(estimate(RUN.edit(price=2)), estimate(RUN.edit(price=3, method="lora")))
    }
    assert (changed["Price"].change, changed["Method"].after) == ("+50%", "lora")
    assert "GPU count" not in changed


@pytest.mark.parametrize("speed", [{}, {"mfu": 0.3}, {"tokens_per_second": 7000}, {"sustained_tflops": 300}])
def test_the_charts_band_is_the_headlines_range_at_the_run_itself(speed):
    result = estimate(RUN.edit(**speed))
    around = neighbours(result)
    here = around.own_row, np.argmin(abs(around.x - around.own_x))
    assert (around.grid.low.cost_usd[here], around.grid.high.cost_usd[here]) == approx(
        (result.low.cost_usd, result.high.cost_usd)
    )


def test_with_nothing_added_doubling_the_model_doubles_the_bill_and_its_tokens_double_it_again():
    lines = ("attention", "communication", "restarts", "downtime")
    result = estimate(RUN.edit(mfu=0.4, price=2, **{f"{line}_overhead": 0 for line in lines}))
    by_hand = 6 * 7e9 * 2e11 / (0.4 * 989e12) / 3600 * 2
    assert Bends(result).doubled_usd == approx((2 * by_hand, 4 * by_hand))
    fixed, growing = Bends(result).curves(np.array([0, 7e8, 7e10]))
    assert list(fixed.likely) == approx([by_hand / 10, by_hand * 10])
    assert list(growing.likely) == approx([by_hand / 100, by_hand * 100])
