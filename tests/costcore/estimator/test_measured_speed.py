"""A measured speed keeps its conditions, and the step model rescales it when the run leaves them."""

import pytest
from pytest import approx

from costcore import Scenario, estimate

ROLLOUT = {"steps": 500, "prompts_per_step": 128, "samples_per_prompt": 8, "response_tokens": 800}
GRPO = Scenario(workload="grpo", model="qwen3-8b", gpus=8, **ROLLOUT).edit(seconds_per_step=180)
PILOT = Scenario(model="llama-3.1-8b", method="lora", tokens=1e9, seq_len=2048, recompute="off", gpus=8).edit(
    tokens_per_second=8000
)
PRETRAINING = Scenario(params=7e9, tokens=1e12, gpus=64).edit(tokens_per_second=6000)


def width(run):
    result = estimate(run)
    return result.high.cost_usd / result.low.cost_usd


def cost(run):
    return estimate(run).likely.cost_usd


def test_a_timed_step_stays_measured_on_its_gpu_count():
    one, eight, sixteen = (estimate(GRPO.edit(gpus=gpus)) for gpus in (1, 8, 16))
    assert {result.run.measured_on for result in (one, eight, sixteen)} == {8}
    assert eight.textbook.wall_hours == approx(500 * 180 / 3600)
    assert one.likely.wall_hours > 3 * eight.likely.wall_hours
    assert 0.5 < sixteen.likely.wall_hours / eight.likely.wall_hours < 0.9


def test_a_speed_measured_on_an_assumed_count_stays_on_it():
    run = Scenario(params=1e9, tokens=1e11, tokens_per_second=30_000)
    moved = estimate(run.edit(gpus=256))
    assert moved.origins["speed"].gpus == estimate(run).gpus == 8
    assert moved.line("communication").factor > 1.1


def test_four_times_the_prompts_cost_less_than_four_times_as_much():
    # The wait for the longest response does not grow.
    assert 2.5 < cost(GRPO.edit(prompts_per_step=512)) / cost(GRPO) < 4


@pytest.mark.parametrize(
    ("measured", "change", "is_slower"),
    [
        (PILOT, {"method": "qlora"}, True),
        (PILOT, {"seq_len": 8192}, True),
        (PILOT, {"recompute": "on"}, True),
        (PILOT, {"precision": "fp8"}, False),
        (PILOT, {"model": "llama-3.2-3b"}, False),
        (PILOT, {"gpu": "a100"}, True),
        (PRETRAINING, {"tp": 8}, True),
        (PRETRAINING, {"batch_sequences": 64}, True),
        (GRPO, {"response_tokens": 3000}, True),
        (GRPO, {"method": "lora"}, False),
        (GRPO, {"overlap": "on"}, False),
    ],
)
def test_a_change_rescales_the_speed_as_it_does_the_modeled_one_and_widens_the_range(
    measured, change, is_slower
):
    def slowdown(run):
        run = run.edit(restarts_overhead=0)
        return estimate(run.edit(**change)).likely.gpu_hours / estimate(run).likely.gpu_hours

    assert slowdown(measured) == approx(slowdown(measured.edit(**{measured.stated_speed: None})))
    assert (slowdown(measured) > 1) == is_slower
    changed = measured.edit(**change)
    assert changed.changed_since_measured == list(change)
    assert width(changed) > width(measured) == approx(1.35 / 0.9)
    assert cost(changed.edit(**{field: getattr(measured, field) for field in change})) == cost(measured)


def test_a_longer_run_or_another_price_is_no_change_of_conditions():
    longer = GRPO.edit(steps=1000, price=9)
    assert (longer.changed_since_measured, width(longer)) == ([], approx(width(GRPO)))


def test_correcting_the_conditions_or_typing_the_speed_again_makes_it_hold_for_the_run():
    changed = PILOT.edit(method="qlora")
    corrected = changed.edit(measured_with=changed.measured_with.edit(method="qlora"))
    for run in (corrected, changed.edit(tokens_per_second=8000)):
        assert estimate(run).textbook.gpu_hours == approx(1e9 / 8000 / 3600)


def test_a_speed_typed_over_the_example_belongs_to_the_next_model_only():
    typed = PRETRAINING.edit(tokens_per_second=18_000, speed_awaits_model=True)
    entered = typed.edit(model="llama-3.2-3b")
    assert estimate(entered).textbook.gpu_hours == approx(1e12 / 18_000 / 3600)
    assert entered.edit(params=1e9).measured_with.model_name == "Llama 3.2 3B"


def test_a_typed_mfu_stays_as_typed():
    run = PRETRAINING.edit(mfu=0.4).edit(gpu="b200", params=1e9, tp=2)
    assert (estimate(run).mfu, estimate(run).origins["speed"].kind) == (0.4, "typed")
