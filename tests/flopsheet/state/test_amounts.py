from itertools import permutations

import pytest
from pytest import approx

from costcore import InputError, Scenario
from costcore.estimator.workloads import WORKLOADS
from flopsheet.state.amounts import amount_of, amounts_for, with_tokens_as
from flopsheet.state.example_runs import opening_run


def given_as(run, amount):
    return with_tokens_as(run, amount, float(run.data.batch))


@pytest.mark.parametrize("kind", WORKLOADS.values(), ids=WORKLOADS)
def test_the_tokens_stay_however_they_are_given(kind):
    for first, second in permutations(amounts_for(kind), 2):
        run = given_as(given_as(opening_run(kind), first), second)
        assert amount_of(run) == second
        assert run.total_tokens == approx(opening_run(kind).total_tokens, rel=0.002)


def test_pairs_as_steps_count_both_sequences():
    pairs = Scenario(workload="dpo", params=1e9, examples=6400, tokens_per_example=500, batch_sequences=128)
    assert given_as(pairs, "steps").steps == 100


def test_timed_steps_do_not_become_tokens_on_an_assumed_batch():
    run = given_as(opening_run(WORKLOADS["sft"]), "steps").edit(seconds_per_step=3)
    with pytest.raises(InputError, match="Seconds per step needs"):
        given_as(run, "tokens")
