from itertools import permutations

import pytest

from costcore import Scenario, estimate
from costcore.estimator.workloads import WORKLOADS
from flopsheet.state import links
from flopsheet.state.app_state import AppState, another_run
from flopsheet.state.examples import ESTIMATE, OPENING
from flopsheet.state.kinds import switched
from flopsheet.state.left_runs import has_example_data
from flopsheet.state.request_sources import other_runs
from flopsheet.state.ways_in import restated, set_aside_after

LATER_KINDS = [id_ for id_, kind in WORKLOADS.items() if not kind.is_pretraining]


def edited(app_state, **changes):
    return app_state.edit(run=app_state.run.edit(**changes))


@pytest.mark.parametrize("kind", LATER_KINDS)
def test_a_kind_opens_on_one_node_and_on_more_for_a_model_that_needs_them(kind):
    small = estimate(switched(OPENING, kind).run)
    large = estimate(switched(edited(OPENING, model="llama-3.1-405b"), kind).run)
    assert (small.run.kind.id, small.gpus, small.fits, large.fits) == (kind, 8, True, True)
    assert large.gpus > 8


def test_pretraining_is_stored_as_no_workload():
    assert switched(OPENING.edit(**ESTIMATE["8B SFT"]), "pretrain").run.workload is None


@pytest.mark.parametrize(("first", "second"), list(permutations(WORKLOADS, 2)))
def test_switching_back_loses_nothing_and_borrows_no_speed(first, second):
    own = {"tokens_per_second": 900, "measured_on": 4, "gpus": 24, "micro_batch": 2, "price": 2}
    before = edited(switched(OPENING, first), **own)
    away = links.from_token(links.to_token(switched(before, second)))
    assert (away.run.stated_speed, away.run.micro_batch, away.run.price) == (None, None, 2)
    assert switched(away, first).run == before.run


def test_the_model_the_gpu_and_the_price_are_shared_in_any_order():
    moves = [
        lambda app_state: switched(app_state, "dpo"),
        lambda app_state: edited(app_state, model="qwen3-4b"),
        lambda app_state: edited(app_state, gpu="a100"),
        lambda app_state: edited(app_state, price=1.5),
    ]
    runs = []
    for order in permutations(moves):
        app_state = OPENING
        for move in order:
            app_state = move(app_state)
        runs.append((app_state.run, switched(app_state, "pretrain").run))
    assert all(each == runs[0] for each in runs)
    assert runs[0][1] == OPENING.run.edit(model="qwen3-4b", gpu="a100", price=1.5)


def test_a_speed_that_comes_back_to_another_model_is_known_to_be_carried():
    away = switched(edited(OPENING, tokens_per_second=7000), "sft")
    assert switched(edited(away, params=1e9), "pretrain").run.speed_is_carried


def test_a_run_whose_speed_is_impossible_on_the_new_gpu_comes_back_on_its_own():
    before = edited(OPENING, sustained_tflops=400)
    assert switched(edited(switched(before, "sft"), gpu="t4"), "pretrain").run == before.run


def test_known_hours_lend_the_model_that_they_set_aside_and_take_none():
    sized = OPENING.run.edit(params=3e9)
    app_state = AppState(run=Scenario(gpu_hours=100), set_aside=set_aside_after(sized, "hours", {}))
    away = switched(app_state, "grpo")
    assert (away.run.params, away.set_aside) == (3e9, {})
    back = switched(away, "pretrain")
    assert back.run == app_state.run
    assert restated(back.run, "size", OPENING.run, back.set_aside).params == 3e9


MY_SFT = edited(switched(OPENING, "sft"), model="qwen3-4b", examples=1234, gpu="a100", price=1.5)


def reloaded(app_state):
    return links.from_token(links.to_token(app_state))


@pytest.mark.parametrize("names", [*permutations(ESTIMATE, 1), *permutations(ESTIMATE, 2)], ids=" then ".join)
def test_examples_leave_the_visitors_run_whole(names):
    app_state = MY_SFT
    for name in names:
        app_state = reloaded(app_state.edit(**ESTIMATE[name]))
    assert switched(switched(app_state, "ppo"), "sft").run == MY_SFT.run


def test_a_loaded_run_keeps_the_one_that_it_replaced_and_neither_borrows_from_the_other():
    loaded = Scenario.build(model="llama-2-7b", tokens=1e9, gpu="h100", price=9)
    back = switched(MY_SFT.edit(**another_run(loaded)), "sft")
    assert back.run == MY_SFT.run
    assert switched(back, "pretrain").run == loaded


def test_the_visitors_runs_share_a_model_again_after_an_example():
    app_state = edited(switched(MY_SFT, "dpo"), examples=77, model="qwen3-8b").edit(**ESTIMATE["7B GRPO"])
    sft = switched(app_state, "sft")
    assert sft.run == MY_SFT.run.edit(model="qwen3-8b")
    dpo = switched(edited(sft, price=4), "dpo").run
    assert (dpo.examples, dpo.price, dpo.gpu) == (77, 4, MY_SFT.run.gpu)


def test_an_edited_example_is_the_visitors_run():
    mine = edited(MY_SFT.edit(**ESTIMATE["8B SFT"]), examples=55)
    assert switched(switched(mine, "dpo"), "sft").run == mine.run


def test_what_was_typed_for_another_way_in_comes_back_with_the_run():
    hours = AppState(run=Scenario(gpu_hours=100), set_aside={"size": OPENING.run.edit(params=3e9)})
    away = hours.edit(**ESTIMATE["8B DPO"])
    assert (away.set_aside, switched(away, "pretrain").set_aside) == ({}, hours.set_aside)


def test_example_data_is_known_on_any_model_and_is_not_offered_for_a_request():
    assert has_example_data(switched(MY_SFT, "grpo").run)
    assert not has_example_data(MY_SFT.run)
    assert other_runs(switched(OPENING.edit(**ESTIMATE["7B GRPO"]), "sft")) == {}
