import pytest
from pytest import approx

from costcore import Scenario, estimate
from costcore.estimator.moving import on_gpus
from costcore.planning.generation import generation_wait, resize_sweeps
from costcore.planning.sweep import Sweep, price_sweep
from costcore.planning.sweep_month import SweepMonth
from flopsheet.advice.generation import describe_wait
from tests.workloads import GRPO, RUNS

STEADY = GRPO.edit(restarts_overhead=0)


@pytest.mark.parametrize("changes", [{}, {"overlap": "on"}, {"seconds_per_step": 300}, {"workload": "ppo"}])
def test_the_floor_is_what_ever_more_gpus_approach(changes):
    run = STEADY.edit(**changes)
    floor = generation_wait(estimate(run)).floor_hours
    walls = [estimate(on_gpus(run, gpus)).likely.wall_hours for gpus in (8, 64, 4096)]
    assert floor < min(walls) < 1.05 * floor
    assert generation_wait(estimate(on_gpus(run, 8))).floor_hours == approx(floor, rel=0.02)


def test_the_leaner_count_is_the_fewest_within_a_third_of_the_floor():
    wait = generation_wait(estimate(STEADY.edit(prompts_per_step=512, gpus=1024)))
    leaner = wait.leaner
    fewer = estimate(leaner.run.edit(gpus=leaner.gpus - 8))
    assert leaner.likely.wall_hours <= wait.floor_hours * 4 / 3 < fewer.likely.wall_hours
    again = generation_wait(leaner)
    assert (again.leaner, again.alternative.gpus) == (None, 2 * leaner.gpus)


def test_there_is_no_generation_note_with_own_speedups_or_for_other_workloads():
    for run in (GRPO.edit(speedups=((64, 60),)), RUNS["dpo"], Scenario(params=7e9, tokens=1e12)):
        result = estimate(run)
        assert describe_wait(result, generation_wait(result)) == ""


def test_without_a_size_the_wait_is_said_to_be_left_out():
    result = estimate(Scenario(workload="grpo", steps=100, seconds_per_step=60))
    assert "that wait is left out" in describe_wait(result, generation_wait(result))


def test_only_the_sweeps_that_take_the_runs_hours_are_resized():
    result = estimate(GRPO.edit(price=2))
    own, borrowed = (price_sweep(Sweep(runs=10, gpu_hours=hours), result) for hours in (5, None))
    assert resize_sweeps(SweepMonth((own,), 1000), result) is None
    other = resize_sweeps(SweepMonth((own, borrowed), 1000), result)
    assert other.month.cost_usd == approx(
        100 + 10 * estimate(result.run.edit(gpus=other.wait.alternative.gpus)).likely.cost_usd
    )


def test_the_commands_report_the_generation_wait(flopsheet, tmp_path):
    file = tmp_path / "run.json"
    file.write_text(GRPO.to_json())
    sweep = flopsheet("sweep --json --runs 3 --budget 1M --scenario", file).json
    assert sweep["cost_usd"] == approx(3 * estimate(GRPO).likely.cost_usd)
    for notes in (sweep["notes"], flopsheet("cheapest --json --deadline 14d --scenario", file).json["notes"]):
        assert "which more GPUs do not shorten" in notes[0]
