from itertools import permutations

import pytest

from costcore import Scenario, estimate
from costcore.estimator.workloads import TEXT_WORKLOADS, WORKLOADS
from flopsheet.state import links
from flopsheet.state.app_state import AppState, open_run_changes
from flopsheet.state.examples import DEFAULT_STATE, ESTIMATE
from flopsheet.state.input_modes import convert_mode
from flopsheet.state.saved_runs import examples_with_same_data

POST_TRAINING = [id_ for id_, kind in TEXT_WORKLOADS.items() if not kind.is_pretraining]


def edited(app_state, **changes):
    return app_state.edit(run=app_state.run.edit(**changes))


@pytest.mark.parametrize("kind", POST_TRAINING)
def test_a_training_type_opens_on_enough_nodes_for_its_state(kind):
    small = estimate(DEFAULT_STATE.with_workload(kind).run)
    large = estimate(edited(DEFAULT_STATE, model="llama-3.1-405b").with_workload(kind).run)
    # The state may take half of a node, or 340 GB. Training 7B takes 112; a 70B teacher adds 140, and a critic 112.
    assert (small.run.kind.id, small.gpus, small.fits, large.fits) == (kind, 8, True, True)
    assert large.gpus > 8


def test_pretraining_is_stored_as_no_workload():
    assert DEFAULT_STATE.edit(**ESTIMATE["8B SFT"]).with_workload("pretrain").run.workload is None


@pytest.mark.parametrize(("first", "second"), list(permutations(WORKLOADS, 2)))
def test_switching_back_loses_nothing_and_borrows_no_speed(first, second):
    speed = "samples_per_second" if WORKLOADS[first].is_image_or_audio else "tokens_per_second"
    own = {speed: 90, "measured_on": 4, "gpus": 24, "micro_batch": 2, "price": 2}
    before = edited(DEFAULT_STATE.with_workload(first), **own)
    away = links.from_token(links.to_token(before.with_workload(second)))
    assert (away.run.stated_speed, away.run.micro_batch, away.run.price) == (None, None, 2)
    assert away.with_workload(first).run == before.run


def test_the_model_the_gpu_and_the_price_are_shared_in_any_order():
    moves = [
        lambda app_state: app_state.with_workload("dpo"),
        lambda app_state: edited(app_state, model="qwen3-4b"),
        lambda app_state: edited(app_state, gpu="a100"),
        lambda app_state: edited(app_state, price=1.5),
    ]
    runs = []
    for order in permutations(moves):
        app_state = DEFAULT_STATE
        for move in order:
            app_state = move(app_state)
        runs.append((app_state.run, app_state.with_workload("pretrain").run))
    assert all(pair == runs[0] for pair in runs)
    assert runs[0][1] == DEFAULT_STATE.run.edit(model="qwen3-4b", gpu="a100", price=1.5)


def test_a_restored_speed_keeps_the_model_that_it_was_measured_with():
    away = edited(edited(DEFAULT_STATE, params=8e9), tokens_per_second=7000).with_workload("sft")
    run = edited(away, params=1e9).with_workload("pretrain").run
    assert (run.params, run.measured_with.params, run.changed_since_measured) == (1e9, 8e9, ["params"])


def test_a_run_whose_speed_is_impossible_on_the_new_gpu_comes_back_on_its_own():
    before = edited(DEFAULT_STATE, sustained_tflops=400)
    assert edited(before.with_workload("sft"), gpu="t4").with_workload("pretrain").run == before.run


def test_a_run_in_known_hours_shares_its_saved_model_and_takes_no_other():
    sized = DEFAULT_STATE.run.edit(params=3e9)
    app_state = AppState(run=Scenario(gpu_hours=100), set_aside={"size": sized})
    away = app_state.with_workload("grpo")
    assert (away.run.params, away.set_aside) == (3e9, {})
    back = away.with_workload("pretrain")
    assert back.run == app_state.run
    assert convert_mode(back.run, "size", back.set_aside).params == 3e9


MY_SFT = edited(DEFAULT_STATE.with_workload("sft"), model="qwen3-4b", examples=1234, gpu="a100", price=1.5)


def reloaded(app_state):
    return links.from_token(links.to_token(app_state))


@pytest.mark.parametrize("names", [*permutations(ESTIMATE, 1), *permutations(ESTIMATE, 2)], ids=" then ".join)
def test_examples_do_not_change_the_visitors_run(names):
    app_state = MY_SFT
    for name in names:
        app_state = reloaded(app_state.edit(**ESTIMATE[name]))
    assert app_state.with_workload("ppo").with_workload("sft").run == MY_SFT.run


def test_a_loaded_run_keeps_the_one_that_it_replaced_and_neither_borrows_from_the_other():
    loaded = Scenario.build(model="llama-2-7b", tokens=1e9, gpu="h100", price=9)
    back = MY_SFT.edit(**open_run_changes(loaded)).with_workload("sft")
    assert back.run == MY_SFT.run
    assert back.with_workload("pretrain").run == loaded


def test_the_visitors_runs_share_a_model_again_after_an_example():
    app_state = edited(MY_SFT.with_workload("dpo"), examples=77, model="qwen3-8b").edit(**ESTIMATE["7B GRPO"])
    sft = app_state.with_workload("sft")
    assert sft.run == MY_SFT.run.edit(model="qwen3-8b")
    dpo = edited(sft, price=4).with_workload("dpo").run
    assert (dpo.examples, dpo.price, dpo.gpu) == (77, 4, MY_SFT.run.gpu)


def test_an_edited_example_is_the_visitors_run():
    mine = edited(MY_SFT.edit(**ESTIMATE["8B SFT"]), examples=55)
    assert mine.with_workload("dpo").with_workload("sft").run == mine.run


def test_what_was_typed_for_another_input_mode_comes_back_with_the_run():
    hours = AppState(run=Scenario(gpu_hours=100), set_aside={"size": DEFAULT_STATE.run.edit(params=3e9)})
    away = hours.edit(**ESTIMATE["8B DPO"])
    assert (away.set_aside, away.with_workload("pretrain").set_aside) == ({}, hours.set_aside)


def test_example_data_is_known_on_any_model():
    assert any(examples_with_same_data(MY_SFT.with_workload("grpo").run))
    assert not any(examples_with_same_data(MY_SFT.run))


def test_a_speed_typed_over_the_example_does_not_keep_the_examples_gpu_count():
    timed = edited(DEFAULT_STATE, tokens_per_second=9000)
    assert edited(timed, gpus=8).run.measured_on == 8
    smaller = edited(timed, params=3e9)
    assert smaller.run.measured_on == estimate(smaller.run).gpus != timed.run.measured_on
    assert edited(smaller, gpus=8).run.measured_on == smaller.run.measured_on
