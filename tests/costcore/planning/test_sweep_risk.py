"""A sweep's range, its chance of exceeding a budget, its duration and its payoff."""

from datetime import date

import numpy as np
import pytest
from pytest import approx

from costcore import Scenario, estimate
from costcore.planning.odds import Range
from costcore.planning.sweep import Sweep, price_sweep, total_range
from costcore.planning.sweep_month import SweepMonth

RUN = Scenario(params=5e7, tokens=1e9, gpus=1, price=2)
QUANT = "sweep --json --runs 40 --per-trial folds=12 --per-trial seeds=3"


def test_a_sweeps_range_is_its_runs_times_the_count(flopsheet):
    run = estimate(RUN)
    result = flopsheet(QUANT, "--params 50M --tokens 1B --gpus 1 --price 2 --budget 5000").json
    assert result["runs"] == 1440
    for end in ("low", "high"):
        spend = getattr(run, end)
        assert result[end] == approx({"gpu_hours": 1440 * spend.gpu_hours, "cost_usd": 1440 * spend.cost_usd})
    assert result["wall_hours"] == approx(1440 * run.likely.wall_hours)


@pytest.mark.parametrize(("limit", "chance"), [(1800, 0.9), (3980, 0.5), (9000, 0.1), (0, 1), (np.inf, 0)])
def test_an_80_percent_range_has_a_tenth_beyond_each_end(limit, chance):
    assert Range(1800, 3980, 9000).chance_above(limit) == approx(chance)


def test_the_chance_over_budget_matches_a_simulation_with_one_shared_error():
    """$1,000 is known, and $4,000 is estimated within a factor of two."""
    errors = 2 ** (np.random.default_rng(0).standard_normal(200_000) / 1.2815516)
    total = Range(3000, 5000, 9000, known=1000)
    for limit in (2500, 4000, 6000, 12_000):
        assert total.chance_above(limit) == approx(np.mean(1000 + 4000 * errors > limit), abs=0.005)


def test_errors_add_on_one_gpu_type_and_in_quadrature_across_types():
    on_h100, on_a100 = (price_sweep(Sweep(runs=10), estimate(RUN.edit(gpu=gpu))) for gpu in ("h100", "a100"))
    first, second = (
        10 * (sweep.run.high.cost_usd - sweep.run.likely.cost_usd) for sweep in (on_h100, on_a100)
    )
    same, mixed = total_range([on_h100, on_h100], "cost_usd"), total_range([on_h100, on_a100], "cost_usd")
    assert same.high - same.likely == approx(2 * first)
    assert mixed.high - mixed.likely == approx((first**2 + second**2) ** 0.5)


@pytest.mark.parametrize(("budget", "chance"), [(720, 0), (719, 1)])
def test_hours_that_are_given_have_no_range(flopsheet, budget, chance):
    result = flopsheet(f"sweep --json --runs 60 --gpu-hours 4 --price 3 --budget {budget}").json
    assert (result["low"], result["over_budget_probability"]) == (result["high"], chance)


@pytest.mark.parametrize(
    ("options", "wall_hours"),
    [
        ("", 240),
        ("--parallel 8", 32),
        ("--parallel 1000", 4),
        ("--parallel 10 --gpus 4", 6),
        ("--repeats 2", 480),
    ],
)
def test_runs_go_in_waves(flopsheet, options, wall_hours):
    result = flopsheet("sweep --json --runs 60 --gpu-hours 4 --price 3 --budget 5000", options).json
    assert result["wall_hours"] == wall_hours


def test_an_sbatch_script_gives_its_gpus_and_its_limit_on_tasks(flopsheet, tmp_path):
    script = tmp_path / "array.sbatch"
    script.write_text(
        "#!/bin/bash\n#SBATCH --array=1-12%4\n#SBATCH --gpus=2\n#SBATCH --time=5:00:00\npython train.py\n"
    )
    assert flopsheet("sweep --json --price 2 --budget 1000", script).json["wall_hours"] == 15


def test_spending_is_spread_over_the_real_months():
    """90 days at $48 a day, from 22 January of a year that is not a leap year."""
    month = SweepMonth((price_sweep(Sweep(runs=90, gpu_hours=24, price=2)),), first_day=date(2027, 1, 22))
    assert month.usd_by_month == approx([10 * 48, 28 * 48, 31 * 48, 21 * 48])
    assert month.timeline.last_day == date(2027, 4, 21)
    assert month.timeline.day_past(month.costs_usd, 11 * 48 - 1) == date(2027, 2, 1)
    assert month.timeline.day_past(month.costs_usd, 90 * 48) is None


def test_work_that_outlasts_the_calendar_keeps_its_total(flopsheet):
    result = flopsheet("sweep --json --runs 1e15 --gpu-hours 1000 --price 1 --budget 5").json
    assert result["finish_date"] is None
    assert sum(month["cost_usd"] for month in result["months"]) == approx(1e18)


def test_per_trial_repeats_multiply_a_grid_and_cuts_count_trials(flopsheet):
    result = flopsheet(
        "sweep --axis lr=5 --axis depth=4 --per-trial seeds=3 --gpu-hours 1 --price 1 --budget 30"
    )
    assert result.out.startswith("60 runs cost $60")
    assert "The budget covers 10 trials." in result.out


def test_walk_forward_folds_grow_to_the_runs_size(flopsheet):
    """The folds take 1, 2, 3 and 4 hours, or with an exponent of two 0.25, 1, 2.25 and 4."""
    command = "sweep --json --per-trial folds=4 --first-fold 25% --run-time 4h --price 1"
    assert flopsheet(command).json["gpu_hours"] == approx(10)
    assert flopsheet(command, "--exponent 2").json["gpu_hours"] == approx(7.5)
    assert flopsheet(command, "--parallel 4").json["wall_hours"] == approx(4)
    flopsheet("sweep --runs 4 --first-fold 25% --run-time 4h --price 1").refused("--first-fold", "folds")


def test_the_payoff_breaks_even_at_cost_over_gain(flopsheet):
    command = (
        "sweep --runs 250 --gpu-hours 10 --price 2 --budget 5000 --payoff-usd 10k --payoff-probability 20%"
    )
    assert flopsheet(command, "--json").json["break_even_probability"] == 0.5
    assert "the expected payoff is $2,000, which is $3,000 less than the cost" in flopsheet(command).out
