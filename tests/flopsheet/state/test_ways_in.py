from itertools import permutations

import pytest
from pytest import approx

from costcore import Scenario, estimate
from costcore.estimator.workloads import WORKLOADS
from flopsheet.state.amounts import with_tokens_as
from flopsheet.state.example_runs import opening_run
from flopsheet.state.ways_in import restated, set_aside_after, way_of, ways_for, with_asked_speed

RUN = Scenario(params=7e9, tokens=2e12, gpus=256)


def test_restating_a_run_keeps_its_cost():
    for way in ("tokens", "steps", "hours"):
        other = restated(RUN, way, RUN)
        assert way_of(other) == way
        assert estimate(other).likely.cost_usd == approx(estimate(RUN).likely.cost_usd, rel=0.005)
    assert restated(restated(RUN, "samples", RUN), "size", RUN) == RUN


@pytest.mark.parametrize("kind", WORKLOADS.values(), ids=WORKLOADS)
def test_a_kinds_data_comes_back_from_any_two_other_ways(kind):
    opening = opening_run(kind)
    start = with_tokens_as(opening, "steps", float(opening.data.batch))
    for detour in permutations(ways_for(kind)[1:], 2):
        run, set_aside = start, {}
        for way in (*detour, "size"):
            run, set_aside = restated(run, way, opening, set_aside), set_aside_after(run, way, set_aside)
            assert (way_of(run), run.kind) == (way, kind)
            run = run if way == "size" else with_asked_speed(run, 500, opening, set_aside)
        assert run == start


def test_timed_steps_with_no_batch_can_lose_their_time():
    run = Scenario(workload="sft", params=1e9, steps=1000, tokens_per_example=500, seconds_per_step=2)
    for other in (
        restated(run, "size", RUN),
        restated(run, "tokens", RUN),
        with_asked_speed(run, None, RUN, {}),
    ):
        assert (other.steps, other.total_tokens, other.batch_is_assumed) == (1000, run.total_tokens, True)
