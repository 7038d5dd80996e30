"""Each training type shows its own inputs, and keeps them."""

import json

import pytest

from costcore import Scenario
from flopsheet.state import examples
from flopsheet.state.app_state import AppState
from flopsheet.state.examples import DEFAULT_STATE
from tests.pages.driver import Visitor
from tests.pages.test_origins import LLAMA_70B

MORE = "More about the run"
ROLLOUT = [
    "Prompts per step",
    "Samples per prompt",
    "Response tokens",
    "Max response tokens",
    "Prompt tokens",
]


def on(kind):
    return Visitor(app_state=DEFAULT_STATE.with_workload(kind))


def labels(visitor):
    return [box["label"] for box in visitor.elements("flop-control", visitor.app.sidebar)]


@pytest.mark.parametrize(
    ("kind", "own", "speed"),
    [
        ("pretrain", ["Tokens"], "MFU (utilization)"),
        ("sft", ["Examples", "Tokens per example", "Epochs"], "MFU (utilization)"),
        ("dpo", ["Pairs", "Tokens per example", "Epochs"], "MFU (utilization)"),
        ("distill", ["Teacher's size", "Examples", "Tokens per example", "Epochs"], "MFU (utilization)"),
        ("grpo", ["Steps", *ROLLOUT], "Seconds per step"),
        ("ppo", ["Steps", *ROLLOUT], "Seconds per step"),
    ],
)
def test_the_training_type_comes_first_and_then_only_its_inputs(kind, own, speed):
    visitor = Visitor().set("kind", kind)
    assert visitor.app.sidebar.selectbox[0].label == "Training type"
    assert labels(visitor) == ["Parameters", *own, "GPU count", speed, "Price per GPU-hour"]
    assert "Also set" not in visitor.text


def test_a_switch_says_that_its_data_is_an_example_and_can_be_undone():
    visitor = Visitor().set("run.tokens", "3T")
    before = visitor.app_state
    assert "DPO, on example data. Your pretraining run is saved." in visitor.set("kind", "dpo").text
    assert visitor.click("undo.replacement").app_state == before


def test_typing_that_arrives_with_a_switch_stays_with_the_training_type_that_was_left():
    visitor = on("sft")
    visitor.choose("kind", "grpo")
    reloaded = Visitor(app_state=visitor.type({"run.examples": "1234"}).app_state)
    assert reloaded.set("kind", "sft").boxes["run.examples"]["text"] == "1,234"
    assert "SFT, as you left it" in reloaded.text


def test_a_lora_run_with_no_workload_is_sft_and_stays_so_in_full():
    visitor = Visitor(app_state=DEFAULT_STATE.edit(**examples.ESTIMATE["70B with LoRA"]))
    assert (visitor.widget("kind").value[0], visitor.boxes["run.tokens"]["text"]) == ("sft", "500M")
    visitor.set("run.lora_rank", "64").set("run.method", "full")
    assert (visitor.errors, visitor.app_state.run.kind.id) == ([], "sft")
    assert "run.lora_rank" not in visitor.boxes


def test_a_response_above_its_cap_waits_in_its_box_for_a_higher_cap():
    visitor = on("grpo").set("run.max_response_tokens", "2000")
    before = visitor.app_state
    assert visitor.set("run.response_tokens", "3000").errors == [
        "Response tokens cannot exceed Max response tokens."
    ]
    assert (visitor.app_state, visitor.boxes["run.response_tokens"]["refused"]) == (before, "3000")
    other_order = on("grpo").set("run.max_response_tokens", "8000").set("run.response_tokens", "3000")
    assert visitor.set("run.max_response_tokens", "8000").app_state == other_order.app_state
    assert not visitor.errors


def test_the_time_of_an_rl_step_is_typed_in_place():
    visitor = on("grpo").set("run.seconds_per_step", "72")
    # 500 steps × 72 s.
    assert "Textbook: 10 hours" in visitor.text
    assert visitor.widget("way").value[0] == "steps"
    assert visitor.set("kind", "ppo").app_state.run.stated_speed is None
    assert visitor.set("kind", "grpo").set("way", "size").answer == on("grpo").answer


@pytest.mark.parametrize("order", [1, -1])
def test_the_time_of_a_fine_tunes_step_and_its_batch_in_either_order(order):
    visitor = on("sft").set("way", "steps").expand(MORE)
    for key, text in [("run.batch_sequences", "100"), ("run.seconds_per_step", "9")][::order]:
        visitor.set(key, text)
    # 100k examples × 2 epochs / 100 a step × 9 s.
    assert "Textbook: 5 hours" in visitor.text
    assert not visitor.errors


@pytest.mark.parametrize(
    ("fields", "key", "typed", "tokens"),
    [
        ({"workload": "dpo", "tokens": 1e8}, "run.tokens", "3M", 3e6),
        ({"workload": "grpo", "tokens": 1e9}, "run.tokens", "3B", 3e9),
        ({"workload": "sft", "steps": 10, "batch_tokens": 1000}, "run.steps", "20", 20_000),
        ({"workload": "sft", "dataset_tokens": 1e6}, "run.passes", "3", 3e6),
        ({"examples": 1e6, "tokens_per_example": 100}, "run.examples", "2M", 2e8),
        ({"steps": 10, "batch_tokens": 1000, "seconds_per_step": 5}, "run.steps", "20", 20_000),
    ],
)
def test_a_run_from_a_link_is_edited_in_the_fields_that_it_has(fields, key, typed, tokens):
    visitor = Visitor(app_state=AppState(run=Scenario(params=1e9, **fields))).expand(MORE)
    assert "steps" in visitor.boxes[key]
    assert (visitor.set(key, typed).errors, visitor.app_state.run.total_tokens) == ([], tokens)


@pytest.mark.parametrize(
    ("field", "value"),
    [("packing", "on"), ("recompute", "on"), ("optimizer", "adamw-8bit"), ("offload", "on")],
)
def test_a_setting_is_assumed_until_it_is_stated_and_can_be_again(field, value):
    visitor = on("sft").expand(MORE)
    before = visitor.app_state
    assert visitor.widget(f"run.{field}").value[1].endswith(", assumed")
    assert f"Also set: {field.capitalize()} {value}." in visitor.set(f"run.{field}", value).text
    assert visitor.set(f"run.{field}", None).app_state == before


def test_a_teacher_is_a_preset_or_a_size():
    visitor = on("distill").set("run.teacher", "13B")
    assert visitor.app_state.run.teacher == 13e9
    assert visitor.set("teacher", "llama-3-70b").app_state.run.teacher.name == "Llama 3 70B"
    assert visitor.set("teacher", "by size").boxes["run.teacher"]["text"] == "70.6B"


def test_an_approximate_count_says_so_beside_the_model():
    config = json.dumps({**LLAMA_70B, "model_type": "mystery"})
    visitor = Visitor(app_state=Visitor().upload("any_file", "config.json", config).app_state)
    assert visitor.widget("model").value[1] == "your mystery model (approximate)"
    assert "B is approximate" in visitor.text
