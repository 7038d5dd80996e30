from itertools import permutations

import pytest
from pytest import approx

from costcore import InputError, Scenario, estimate
from costcore.estimator.workloads import TEXT_WORKLOADS
from flopsheet.state.app_state import AppState
from flopsheet.state.example_runs import default_run
from flopsheet.state.input_modes import (
    available_data_fields,
    available_modes,
    convert_data_field,
    convert_mode,
    data_field,
    input_mode,
    with_mode_speed,
)

RUN = Scenario(params=7e9, tokens=2e12, gpus=256)


def test_switching_mode_keeps_the_cost():
    for mode in ("tokens", "steps", "hours"):
        other = convert_mode(RUN, mode, {})
        assert input_mode(other) == mode
        assert estimate(other).likely.cost_usd == approx(estimate(RUN).likely.cost_usd, rel=0.005)
    assert convert_mode(convert_mode(RUN, "samples", {}), "size", {}) == RUN


@pytest.mark.parametrize("kind", TEXT_WORKLOADS.values(), ids=TEXT_WORKLOADS)
def test_the_data_comes_back_from_any_two_other_modes(kind):
    default = default_run(kind).edit(gpus=256)
    start = convert_data_field(default, "steps", float(default.data.batch))
    for detour in permutations(available_modes(kind)[1:], 2):
        app_state = AppState(run=start)
        for mode in (*detour, "size"):
            app_state = app_state.with_converted_run(convert_mode(app_state.run, mode, app_state.set_aside))
            assert (input_mode(app_state.run), app_state.run.kind) == (mode, kind)
            if mode != "size":
                app_state = app_state.with_speed(500)
        assert app_state.run == start


def test_timed_steps_with_no_batch_can_lose_their_time():
    run = Scenario(workload="sft", params=1e9, steps=1000, tokens_per_example=500, seconds_per_step=2)
    for other in (
        convert_mode(run, "size", {}),
        convert_mode(run, "tokens", {}),
        with_mode_speed(run, None, {}),
    ):
        assert (other.steps, other.total_tokens, other.batch_is_assumed) == (1000, run.total_tokens, True)


def given_as(run, amount):
    return convert_data_field(run, amount, float(run.data.batch))


@pytest.mark.parametrize("kind", TEXT_WORKLOADS.values(), ids=TEXT_WORKLOADS)
def test_the_tokens_stay_however_they_are_given(kind):
    for first, second in permutations(available_data_fields(kind), 2):
        run = given_as(given_as(default_run(kind), first), second)
        assert data_field(run) == second
        assert run.total_tokens == approx(default_run(kind).total_tokens, rel=0.002)


def test_pairs_as_steps_count_both_sequences():
    pairs = Scenario(workload="dpo", params=1e9, examples=6400, tokens_per_example=500, batch_sequences=128)
    assert given_as(pairs, "steps").steps == 100


def test_timed_steps_do_not_become_tokens_on_an_assumed_batch():
    run = given_as(default_run(TEXT_WORKLOADS["sft"]), "steps").edit(seconds_per_step=3)
    with pytest.raises(InputError, match="Seconds per step needs"):
        given_as(run, "tokens")
