"""The field's standard back-of-envelope cases, worked by hand without rounding."""

import pytest
from pytest import approx

from costcore import Scenario, estimate
from costcore.catalog import rows
from costcore.formulas import flops
from costcore.planning.capacity import Capacity, choose_capacity
from costcore.planning.scale_up import ScaleUp, forecast
from costcore.planning.sweep import Axis, Sweep, price_sweep
from costcore.planning.sweep_month import SweepMonth
from costcore.planning.tradeoff import tradeoff
from flopsheet.requests.reviews import review
from tests.flopsheet.requests.stores import request_of

ONE_RUN = {"params": 1e9, "tokens": 1e12, "gpu": "a100", "price": 2}
TABLE = "8:7.5,32:28"


@pytest.mark.parametrize(
    ("gpus", "speedups", "wall_hours", "days", "gpu_hours", "cost"),
    [
        (1, None, 11_111.11, 462.96, 11_111.11, 22_222.22),
        (8, None, 1_388.89, 57.87, 11_111.11, 22_222.22),
        (32, None, 347.22, 14.47, 11_111.11, 22_222.22),
        (8, TABLE, 1_481.48, 61.73, 11_851.85, 23_703.70),
        (32, TABLE, 396.83, 16.53, 12_698.41, 25_396.83),
    ],
)
def test_1b_on_1t(gpus, speedups, wall_hours, days, gpu_hours, cost):
    result = estimate(Scenario(**ONE_RUN, sustained_tflops=150, gpus=gpus, speedups=speedups))
    spend = result.textbook
    assert result.flops == 6e21
    assert (spend.wall_hours, spend.wall_hours / 24, spend.gpu_hours, spend.cost_usd) == approx(
        (wall_hours, days, gpu_hours, cost), abs=0.005
    )


def test_forward_and_backward_flops_per_token():
    assert flops.training_flops(1e9, 1) == 2e9 + 4e9


def test_the_price_of_a_day_saved():
    result = estimate(Scenario(**ONE_RUN, sustained_tflops=150, gpus=8, speedups=TABLE))
    trade = tradeoff(result, 336, textbook=True)
    assert [(point.gpus, point.extrapolated) for point in trade.curve] == [
        (1, False),
        (8, False),
        (32, False),
        (64, True),
    ]
    assert trade.day_prices[1:3] == approx([3.69, 37.46], abs=0.005)


@pytest.mark.parametrize(("mfu", "cost"), [(0.5, 21_367.52), (0.15, 71_225), (0.45, 23_742), (0.55, 19_425)])
def test_cost_by_mfu(mfu, cost):
    spend = estimate(Scenario(**ONE_RUN, mfu=mfu)).textbook
    assert spend.cost_usd == approx(cost, abs=0.5)
    assert mfu != 0.5 or spend.gpu_hours == approx(10_683.76, abs=0.005)


@pytest.mark.parametrize(
    ("amount", "tokens"),
    [
        ({"seq_len": 1000, "batch_sequences": 4, "steps": 10_000}, 40e6),
        ({"seq_len": 2000, "batch_sequences": 4, "steps": 10_000}, 80e6),
        ({"dataset_tokens": 2e9, "passes": 3}, 6e9),
    ],
)
def test_ways_to_give_tokens(amount, tokens):
    assert estimate(Scenario(params=1e9, **amount)).flops == 6e9 * tokens


def sweep_month(keep=(5, 4, 3), **settings):
    axes = [Axis(name=name, count=count) for name, count in (("lr", 5), ("reg", 4), ("seed", 3))]
    return SweepMonth(
        (price_sweep(Sweep(axes=axes, gpu_hours=4, price=3, **settings).trimmed_to(keep)),), 5000
    )


def test_a_sweep_and_its_trim():
    full, cut = sweep_month(), sweep_month((3, 4, 2))
    assert full.cost_usd / full.runs == 12
    assert (full.runs, full.cost_usd, full.budget_share) == (60, 720, 0.144)
    assert (cut.runs, cut.cost_usd, cut.budget_share) == (24, 288, 0.0576)
    assert cut.sweeps[0].untrimmed.cost_usd - cut.cost_usd == 432


def test_sweeps_add_up():
    assert sweep_month(repeats=6).fits
    assert (sweep_month(repeats=7).fits, sweep_month(repeats=7).cost_usd) == (False, 5040)
    ten = sweep_month(repeats=10, data_multiplier=10)
    assert (ten.cost_usd, ten.budget_share) == (72_000, 14.4)


@pytest.mark.parametrize(("k", "cost"), [(1, 7200), (1.2, 11_411), (1.5, 22_768)])
def test_scaling_up(k, cost):
    ahead = forecast(ScaleUp(pilot_usd=720, scale=10, k=k), 5000)
    assert (ahead.cost_usd, ahead.gap_usd) == approx((cost, cost - 7200), abs=0.5)


def test_sharirs_reference_costs():
    costs = [
        tuple(float(row[name]) for name in ("params", "run_usd", "project_usd"))
        for row in rows("reference_costs")
    ]
    assert costs == [(110e6, 2.5e3, 50e3), (340e6, 10e3, 200e3), (1.5e9, 80e3, 1.6e6), (11e9, 1.3e6, 10e6)]


@pytest.mark.parametrize(
    ("every", "ratio", "within"), [("never", 6.2, 0.05), ("25h", 0.71, 0.005), (None, 0.43, 0.005)]
)
def test_spot(every, ratio, within):
    job = Capacity(
        work=100,
        gpus=1,
        price=1,
        spot_price=0.4,
        interrupt_every=24,
        checkpoint_takes="3min",
        restart_takes="15min",
        checkpoint_every=every,
    )
    choice = choose_capacity(job)
    assert choice.cost_ratio == approx(ratio, abs=within)
    assert choice.best_checkpoint_hours == approx(1.52, abs=0.005)


@pytest.mark.parametrize(
    ("cost", "chance", "value", "pays", "even"),
    [(50, 0.1, 20_000, True, 0.0025), (5000, 0.2, 10_000, False, 0.5)],
)
def test_payoff(cost, chance, value, pays, even):
    found = review(
        request_of(runs=[Scenario(gpu_hours=cost, price=1)], payoff_usd=value, payoff_probability=chance)
    )
    assert ("poor_payoff" not in [finding.code for finding in found.findings]) == pays
    assert found.priced.break_even_probability == even


def test_64_gpus_where_only_8_help():
    found = review(request_of(runs=[Scenario(**ONE_RUN, mfu=0.4, gpus=64, speedups="8:8,64:8")]))
    assert "87.5% of the GPU time is wasted. Ask for 8" in found.findings[0].message


def test_mfu_leaves_recomputation_out():
    assert flops.hfu(0.4) == approx(0.533, abs=0.0005)
