"""What Estimate says of a run's phases, memory and cost per token."""

import re

import pytest

from costcore import Scenario
from flopsheet.state.app_state import AppState
from pages.estimate.memory import WAYS_TO_FIT
from tests.flopsheet.advice.test_hosted import SFT
from tests.flopsheet.advice.test_remedies import SFT as TOO_BIG
from tests.pages.driver import Visitor

KINDS = {
    "sft": SFT,
    "dpo": SFT.edit(workload="dpo", tokens_per_second=5000),
    "distill": SFT.edit(workload="distill", teacher=7e9),
    "grpo": Scenario(workload="grpo", params=7e9, steps=100),
    "ppo": Scenario(workload="ppo", params=70e9, steps=100, gpus=8, method="lora"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_tab_draws_for_every_kind(kind):
    visitor = Visitor(app_state=AppState(run=KINDS[kind]))
    assert ("GPU-hours by phase" in visitor.text) == (kind != "sft")
    names = [tab.label for tab in visitor.app.tabs]
    for name in names:
        visitor.tab("estimate", name)
        by_token = name == "Prices" and kind in ("sft", "dpo")
        assert (len(visitor.charts), visitor.errors) == (1 + by_token, []), name


def test_a_run_with_no_model_size_is_charted_against_its_steps():
    run = Scenario(workload="grpo", steps=100, seconds_per_step=36, gpus=8, price=2)
    visitor = Visitor(app_state=AppState(run=run))
    assert (len(visitor.charts), visitor.errors) == (1, [])
    assert "a run twice as large" in visitor.text


def test_the_phases_of_dpo():
    # 4 GPU-hours: one forward pass, against training's three.
    shown = " ".join(Visitor(app_state=AppState(run=KINDS["dpo"])).text.split())
    assert "Score 25% 1 GPU-hour Train 75% 3 GPU-hours" in shown


def test_a_remedy_is_applied_from_the_warning_and_undone():
    visitor = Visitor(app_state=AppState(run=TOO_BIG)).expand(WAYS_TO_FIT)
    assert "does not fit" in visitor.text
    visitor.click("remedy.warning.optimizer=adamw-8bit")
    assert visitor.app_state.run == TOO_BIG.edit(optimizer="adamw-8bit")
    assert "does not fit" not in visitor.text
    assert not [button for button in visitor.buttons if button.startswith("remedy")]
    assert visitor.click("undo.replacement").app_state.run == TOO_BIG


def test_the_memory_tab_shows_the_parts_and_the_same_list():
    visitor = Visitor(app_state=AppState(run=TOO_BIG)).expand(WAYS_TO_FIT).tab("estimate", "Memory")
    (chart,) = visitor.charts
    sizes = dict(zip(chart.layout.yaxis.ticktext, chart.data[0].x, strict=True))
    assert sizes["Optimizer"] == pytest.approx(96e9 / 2**30)
    assert sizes.pop("Expected peak") == pytest.approx(sum(sizes.values()))
    assert visitor.click("remedy.memory.method=lora").app_state.run.method == "lora"


def test_a_remedy_keeps_a_measured_speed_and_says_so():
    visitor = Visitor(app_state=AppState(run=TOO_BIG.edit(tokens_per_second=5000))).expand(WAYS_TO_FIT)
    visitor.click("remedy.warning.offload=on")
    assert visitor.app_state.run.tokens_per_second == 5000
    assert "Rescaled, with a wider range, for a change in: Offload." in visitor.text


def test_the_headline_names_the_savings_that_a_fit_depends_on():
    # 8B × 16 bytes is 128 GB, and the H100 has 80.
    answer = Visitor(app_state=AppState(run=TOO_BIG.edit(optimizer=None))).answer
    assert re.search(r"It fits only with .*-bit optimizer", answer)
    assert "fits only" not in Visitor(app_state=AppState(run=TOO_BIG.edit(optimizer=None, params=1e9))).answer


def test_a_small_model_gets_a_count_that_suits_it_and_shows_its_sequence_length():
    visitor = Visitor().set("run.params", "5M").set("run.tokens", "2B")
    assert "on 1 × H100 SXM" in visitor.answer
    assert int(re.search(r"Sequence length: ([\d,]+)", visitor.text)[1].replace(",", "")) <= 1024


def test_one_gpu_has_no_communication_and_a_tiny_model_a_wider_range():
    def opened(params):
        run = Scenario(params=params, tokens=2e9, gpus=1, seq_len=128)
        text = Visitor(app_state=AppState(run=run)).text
        low, high = map(float, re.search(r"likely cost × ([\d.]+) to ([\d.]+)", text).groups())
        return text, high / low

    (text, tiny), (_, usual) = opened(5e6), opened(3e9)
    assert "Communication 1×" in text
    assert "The range is therefore wider" in text
    assert tiny > usual


def test_qlora_of_14b_fits_one_t4_as_unsloth_reports():
    settings = {"micro_batch": 2, "recompute": "on", "optimizer": "adamw-8bit", "tokens_per_example": 200}
    run = Scenario(model="qwen3-14b", method="qlora", examples=1000, gpu="t4", gpus=1, **settings)
    assert "does not fit" not in Visitor(app_state=AppState(run=run)).text


def test_a_hosted_price_is_typed_and_kept_in_the_link():
    visitor = Visitor(app_state=AppState(run=SFT)).tab("estimate", "Prices")
    assert visitor.boxes["hosted_price"]["text"] == ""
    assert "tokens cost $0.20" in visitor.text
    assert "both responses" in visitor.text
    visitor.set("hosted_price", "$0.50")
    assert "likely saves $10.80" in visitor.text
    assert visitor.app_state.hosted_price == 0.5
