"""The Layout tab on GPUs."""

import json
import re

import pytest
from pytest import approx

from costcore import Scenario
from flopsheet.state.app_state import AppState
from tests.pages.driver import Visitor, plain

RUN = Scenario(params=8e9, tokens=1e11, gpus=64, seq_len=4096, batch_sequences=512, price=2)


def opened(run=RUN):
    return Visitor("gpus", AppState(run=run)).tab("gpus", "Layout")


def listed(visitor):
    """Return the name, wall time, cost and peak of each layout in the list."""
    rows = (
        re.fullmatch(r"(.*)  \n(.*) · (.*) · peak (.*)", plain(row.value)) for row in visitor.app.markdown
    )
    return [row.groups() for row in rows if row]


@pytest.mark.parametrize("speed", [{}, {"mfu": 0.35}, {"tokens_per_second": 6000}], ids=str)
def test_applying_a_layout_gives_the_figures_in_its_row(speed):
    visitor = opened(RUN.edit(**speed))
    before, rows = visitor.app_state.run, listed(visitor)
    place = max(place for place in range(5) if not visitor.widget(f"layout.{place}").disabled)
    name, _, cost, peak = rows[place]
    assert f"the layout is {name}." in visitor.click(f"layout.{place}").answer
    assert (visitor.figures["Likely cost"], visitor.figures["Peak memory"]) == (cost, peak)
    assert visitor.widget(f"layout.{place}").label == "In use"
    assert listed(visitor) == rows
    assert visitor.click("undo.replacement").app_state.run == before


def test_a_stated_layout_is_handed_back():
    visitor = opened()
    chosen = visitor.answer
    assert "automatic_layout" not in visitor.buttons
    assert "4 data × 8 tensor × 2 pipeline parallel" in visitor.type({"run.tp": "8", "run.pp": "2"}).answer
    assert visitor.click("automatic_layout").app_state.run == RUN
    assert visitor.answer == chosen


def test_an_impossible_degree_is_named_and_not_kept():
    visitor = opened().set("run.tp", "7")
    (error,) = visitor.errors
    assert ("gpus 64" in error, "nearest valid tp is 8" in error) == (True, True)
    assert visitor.app_state.run == RUN


def test_a_layout_that_overflows_is_drawn_by_part_and_one_click_replaces_it():
    visitor = opened(RUN.edit(tp=1, pp=1, zero=0, optimizer="adamw"))
    assert "does not fit" in visitor.answer
    (chart,) = visitor.charts
    sizes = dict(zip(chart.layout.yaxis.ticktext, chart.data[0].x, strict=True))
    # Under DDP each GPU holds 2 + 2 + 12 bytes for each of 8B parameters.
    state_gb = [sizes[part] * 2**30 / 1e9 for part in ("Weights", "Gradients", "Optimizer")]
    assert state_gb == approx([16, 16, 96], rel=1e-3)
    assert "does not fit" not in visitor.click("layout.0").answer


def test_the_parts_of_a_step_add_up_and_one_gpu_waits_for_no_other():
    def shares(run):
        parts = re.findall(r"<li[^>]*>([\w ]+) <strong>([\d.]+)%", opened(run).markup)
        return {name: float(share) for name, share in parts}

    split, alone = shares(RUN.edit(tp=2, pp=4)), shares(RUN.edit(params=1e9, gpus=1))
    assert (sum(split.values()), sum(alone.values())) == approx((100, 100), abs=0.5)
    assert min(split["Communication"], split["Pipeline idle"]) > 0
    assert (alone.get("Communication", 0), alone.get("Pipeline idle", 0)) == (0, 0)


def test_the_trainers_settings_follow_the_layout():
    visitor = opened(RUN.edit(tp=1, pp=1, cp=1, zero=2, micro_batch=2)).expand("Settings for your trainer")
    _, _, deepspeed = (code.value for code in visitor.app.code)
    # 512 sequences are 4 micro-batches of 2 on each of 64 GPUs.
    assert json.loads(deepspeed)["gradient_accumulation_steps"] == 4
    torchtitan, megatron = (code.value for code in visitor.set("run.tp", "4").app.code)
    assert "tensor_parallel_degree = 4" in torchtitan
    assert "--tensor-model-parallel-size 4" in megatron
    assert "cannot split the model" in visitor.text


def test_a_run_without_a_model_is_told_what_a_layout_needs():
    (error,) = opened(Scenario(gpu_hours=100)).errors
    assert "model's size" in error
