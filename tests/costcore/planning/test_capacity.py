import random

import numpy as np
import pytest
from pytest import approx

from costcore import Scenario, estimate
from costcore.formulas import interruptions
from costcore.planning.capacity import Capacity, choose_capacity
from flopsheet.advice.capacity import describe_choice
from flopsheet.state import examples
from tests.interrupted_jobs import simulate

JOB = Capacity(work=100, gpus=8, price=2.5, spot_price=1, checkpoint_takes=0.05, restart_takes=0.25)
RUN = Scenario(params=7e9, tokens=2e12, gpus=256)


@pytest.mark.parametrize(("every", "segments", "length"), [(2, 50, 2.05), (25, 4, 25.05), ("never", 1, 100)])
def test_daly_agrees_with_a_seeded_simulation(every, segments, length):
    rng = random.Random(7)
    times = np.array([simulate(segments, length, 0.25, 24, rng) for _ in range(8000)])
    spot = choose_capacity(JOB.edit(checkpoint_every=every)).spot
    assert spot.wall_hours == approx(times.mean(), abs=4 * times.std() / len(times) ** 0.5)
    variance = interruptions.wall_variance(100, spot.interval, spot.checkpoint, 0.25, 24)
    assert variance**0.5 == approx(times.std(), rel=0.05)
    for share in (0.25, 0.5, 0.9):
        assert spot.chance_done_by(np.quantile(times, share)) == approx(share, abs=0.03)
        assert spot.chance_done_by(spot.done_by(share)) == approx(share)


def test_the_best_interval_is_the_bottom_of_the_curve():
    choice = choose_capacity(JOB)
    assert choice.best_spot.cost_usd <= choice.cost_by_interval()[1].min() * (1 + 1e-6)
    assert interruptions.best_interval(50.0, 24.0) == 24


def test_spot_costs_what_on_demand_does_at_the_break_even_rate():
    break_even = choose_capacity(JOB).break_even_interrupt_hours
    assert choose_capacity(JOB.edit(interrupt_every=break_even)).cost_ratio == approx(1)
    assert choose_capacity(JOB.edit(spot_price=2.5)).break_even_interrupt_hours is None


def test_a_job_that_never_finishes_has_finite_results():
    choice = choose_capacity(JOB.edit(work=1e6, interrupt_every="1min", checkpoint_every="never"))
    assert np.isfinite(choice.spot.cost_usd)
    assert not choice.spot.finishes
    assert "never finish" in describe_choice(choice)


def test_hardware_failures_grow_with_the_cluster():
    small, large = (
        choose_capacity(JOB.edit(gpus=gpus, hardware_failures=True)).on_demand for gpus in (8, 16_384)
    )
    assert 100 < small.wall_hours < large.wall_hours
    assert large.mean_between == approx(54 * 24 / 419, rel=0.001)


def test_a_runs_outcomes_agree_with_its_estimate():
    choice = choose_capacity(Capacity(), estimate(RUN))
    assert choice.on_demand.cost_usd == approx(estimate(RUN).likely.cost_usd)
    assert choice.spot.cost_usd == approx(
        estimate(RUN.edit(interrupt_every=168 / 32, price=choice.spot_quote.usd_per_gpu_hour)).likely.cost_usd
    )


def test_the_presets_show_both_lessons():
    ratios = {
        name: choose_capacity(example["capacity"], estimate(RUN)).cost_ratio
        for name, example in examples.CAPACITY.items()
    }
    assert ratios["One of a sweep's small runs"] < 0.5
    assert ratios["A rarely saved final run"] > 1


def test_a_job_shorter_than_the_best_interval_needs_no_checkpoint():
    job = Capacity(work=1, gpus=8, price=2.5, spot_price=1, checkpoint_takes="3min", interrupt_every=24)
    assert not choose_capacity(job).best_spot.checkpoint
    assert choose_capacity(job.edit(work=100)).best_spot.checkpoint


@pytest.mark.parametrize(
    "run",
    [RUN, RUN.edit(checkpoint_every=2), RUN.edit(restarts_overhead=0.2), Scenario(gpu_hours=800, gpus=8)],
)
def test_a_runs_cost_curve_and_break_even_rate_agree_with_its_estimate(run):
    choice = choose_capacity(Capacity(), estimate(run))
    on_spot = run.edit(spot=True)
    assert choice.on_demand.cost_usd == approx(estimate(run).likely.cost_usd)
    assert choice.spot.cost_usd == approx(estimate(on_spot).likely.cost_usd)
    intervals, costs = choice.cost_by_interval()
    assert costs[40] == approx(estimate(on_spot.edit(checkpoint_every=intervals[40])).likely.cost_usd)
    assert costs[-1] == approx(estimate(on_spot.edit(checkpoint_every="never")).likely.cost_usd)
    if run.restarts_overhead is None:
        at_break_even = estimate(on_spot.edit(interrupt_every=choice.break_even_interrupt_hours))
        assert at_break_even.likely.cost_usd == approx(choice.on_demand.cost_usd)
