"""A measured speed keeps its conditions, and is rescaled when the run leaves them."""

import json
import re

import pytest
from pytest import approx

from costcore import Scenario, estimate
from flopsheet.state.app_state import AppState
from tests.pages.driver import Visitor
from tests.pages.test_origins import LLAMA_70B, MORE

CONDITIONS = "Measured with"
# 3.6B tokens at 5,000 a second are 200 GPU-hours.
PILOT = Scenario(
    workload="sft", method="lora", params=3e9, tokens=3.6e9, gpus=8, price=2, tokens_per_second=5000
)
GRPO = Scenario(workload="grpo", params=1.5e9, steps=500, prompts_per_step=128, price=2)


def hours(visitor):
    return estimate(visitor.app_state.run).textbook.gpu_hours


def range_width(visitor):
    low, high = re.search(r"likely cost × ([\d.]+) to ([\d.]+)", visitor.text).groups()
    return float(high) / float(low)


@pytest.mark.parametrize(
    ("field", "value", "is_slower"),
    [
        ("method", "qlora", True),
        ("seq_len", "32768", True),
        ("recompute", "on", True),
        ("precision", "fp8", False),
    ],
)
def test_a_change_after_a_pilot_is_rescaled_until_the_pilot_is_said_to_share_it(field, value, is_slower):
    visitor = Visitor(app_state=AppState(run=PILOT)).expand(MORE).expand(CONDITIONS)
    assert (hours(visitor), range_width(visitor)) == approx((200, 1.5))
    visitor.set(f"run.{field}", value)
    assert "Rescaled, with a wider range" in visitor.text
    assert hours(visitor) > 201 if is_slower else hours(visitor) < 199
    assert range_width(visitor) > 1.5
    visitor.set(f"run.measured_with.{field}", value)
    assert (hours(visitor), range_width(visitor)) == approx((200, 1.5))
    assert "Rescaled" not in visitor.text


def test_editing_the_conditions_leaves_the_run_alone_and_lasts_through_a_reload():
    visitor = Visitor(app_state=AppState(run=PILOT)).expand(CONDITIONS)
    visitor = Visitor(app_state=visitor.set("run.measured_with.gpu", "a100-sxm-80").app_state)
    assert visitor.app_state.run.edit(measured_with=None) == PILOT
    assert "Measured on 8 × A100 SXM 80GB" in visitor.text
    # The H100 has 3.2 times the A100's peak, and 1.6 times its memory bandwidth.
    assert 1.2 < 200 / hours(visitor) < 3.2


@pytest.mark.parametrize(
    ("field", "typed", "words"),
    [("seq_len", "-1", "Sequence length"), ("pp", "500", "layers"), ("params", "405B", "implies an MFU")],
)
def test_an_impossible_condition_is_named_and_not_kept(field, typed, words):
    visitor = Visitor(app_state=AppState(run=PILOT)).expand(CONDITIONS)
    (error,) = visitor.set(f"run.measured_with.{field}", typed).errors
    assert words in error
    assert visitor.app_state.run == PILOT


@pytest.mark.parametrize("gpus", [None, 8], ids=["assumed", "typed"])
def test_a_step_time_stays_measured_on_its_count(gpus):
    visitor = Visitor(app_state=AppState(run=GRPO.edit(params=7e9, gpus=gpus))).set(
        "run.seconds_per_step", "300"
    )
    count, before = visitor.app_state.run.measured_on, estimate(visitor.app_state.run).likely
    assert count == gpus or gpus is None
    after = estimate(visitor.set("run.gpus", str(2 * count)).app_state.run).likely
    assert f"Measured on {count} × H100 SXM" in visitor.text
    assert 0.45 < after.wall_hours / before.wall_hours < 0.95


def test_four_times_the_prompts_cost_up_to_four_times_as_much():
    visitor = Visitor(app_state=AppState(run=GRPO.edit(gpus=8, seconds_per_step=180)))
    # 500 steps of 3 minutes on 8 GPUs.
    assert hours(visitor) == approx(200)
    assert 2 < hours(visitor.set("run.prompts_per_step", "512")) / 200 <= 4
    assert range_width(visitor) > 1.5


@pytest.mark.parametrize("enter", ["size", "preset", "config"])
def test_a_speed_typed_over_the_untouched_example_belongs_to_the_next_model(enter):
    visitor = Visitor().set("way", "tokens").set("run.tokens_per_second", "1000").expand(MORE)
    assert "It will belong to the next model" in visitor.text
    if enter == "config":
        visitor.upload("any_file", "config.json", json.dumps(LLAMA_70B))
    else:
        visitor.set(*{"size": ("run.params", "70B"), "preset": ("model", "llama-3-70b")}[enter])
    assert hours(visitor) == approx(2e12 / 1000 / 3600)
    assert "Rescaled" not in visitor.text
    assert hours(visitor.set("run.params", "35B")) < 0.8 * 2e12 / 1000 / 3600
    assert "for a change in: model" in visitor.text


def test_a_speed_too_high_for_the_example_waits_for_its_model():
    # On 7B parameters, 100,000 tokens a second would be 4.2 times the H100's peak.
    visitor = Visitor().set("way", "tokens").set("run.tokens_per_second", "100,000")
    assert (visitor.errors, visitor.figures["FLOPs"]) == ([], "unknown")
    visitor.upload("any_file", "config.json", '{"model_type": "gpt2", "n_embd": 768, "n_layer": 12}')
    assert (visitor.errors, hours(visitor)) == ([], approx(2e12 / 100_000 / 3600))


def test_a_speed_typed_for_the_users_own_model_stays_with_it():
    visitor = Visitor().set("run.params", "8B").set("way", "tokens").set("run.tokens_per_second", "7000")
    assert "next model" not in visitor.text
    assert visitor.set("run.params", "16B").app_state.run.measured_with.params == 8e9


def test_a_rejected_condition_is_dropped_with_its_speed():
    visitor = Visitor(app_state=AppState(run=PILOT)).expand(CONDITIONS)
    assert visitor.set("run.measured_with.pp", "500").errors
    assert not visitor.set("run.tokens_per_second", "").errors


def test_a_measured_speed_outlasts_the_models_size():
    run = Scenario(params=7e9, tokens=36e9, gpus=1, tokens_per_second=10_000).edit(params=None)
    assert estimate(run).textbook.gpu_hours == approx(1000)
