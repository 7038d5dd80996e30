"""Image, audio and timed runs in the sidebar."""

import json

import pytest

from app import PAGES
from costcore import Scenario
from flopsheet.state.examples import DEFAULT_STATE
from tests.pages.driver import Visitor

HARDWARE = {"run.gpus", "run.mfu", "run.price", "run.samples_per_second"}


def run_boxes(visitor):
    return {key for key in visitor.boxes if key.startswith("run.")}


def test_a_model_shows_only_its_own_inputs():
    visitor = Visitor().set("model", "vit-b-16")
    assert run_boxes(visitor) == {"run.samples", "run.resolution", "run.passes", *HARDWARE}
    visitor.set("model", "whisper-base")
    assert run_boxes(visitor) == {"run.audio_hours", "run.clip_seconds", "run.passes", *HARDWARE}


def test_each_kind_of_model_keeps_its_data_and_shares_the_hardware():
    visitor = Visitor().set("kind", "sft").set("run.examples", "777").set("model", "resnet-50")
    visitor.set("run.samples", "50k").set("gpu", "l4").set("model", "qwen3-8b")
    assert "Qwen3 8B with SFT on 777 examples" in visitor.answer
    answer = Visitor(app_state=visitor.app_state).set("model", "convnext-t").answer
    assert "ConvNeXt-T on 50k images" in answer
    assert "L4" in answer


def test_a_dropped_config_switches_to_its_inputs():
    visitor = Visitor().upload("any_file", "config.json", json.dumps({"model_type": "whisper"}))
    assert "your whisper model on 1,000 hours of audio" in visitor.answer


def test_a_measured_speed_can_be_typed_and_cleared():
    visitor = Visitor().set("kind", "images")
    modeled = visitor.figures
    visitor.type({"run.samples": "3.6M", "run.passes": "1", "run.samples_per_second": "100"})
    assert visitor.figures["GPU-hours"] == "11"  # 10, and a tenth for downtime
    visitor.set("run.samples_per_second", "").set("run.samples", "1281167").set("run.passes", "90")
    assert visitor.figures == modeled


def test_a_timed_run_moves_to_a_cpu_machine_and_back():
    visitor = Visitor().set("run.params", "3B").set("run.price", "2")
    by_size = visitor.figures
    visitor.set("way", "time").set("run.run_time", "30min")
    assert (visitor.figures["GPU-hours"], visitor.figures["Likely cost"]) == ("0.5", "$1")
    assert visitor.set("gpu", "cpu").figures["Likely cost"] == "needs a price"
    visitor.set("run.price", "0.4").set("run.pilot_share", "10%")
    on_cpu = {"Likely cost": "$2", "Wall time": "5 hours", "Machine-hours": "5"}
    assert visitor.figures == on_cpu
    assert run_boxes(visitor) == {"run.run_time", "run.pilot_share", "run.exponent", "run.price"}
    assert visitor.set("way", "size").figures == by_size
    assert visitor.set("way", "time").figures == on_cpu


def test_a_pilot_takes_its_exponent_from_scale_up():
    visitor = Visitor().set("gpu", "cpu").set("run.pilot_share", "1%").go("scale_up")
    visitor.set("scale_up.k", "1.5").click("k_to_run").go("estimate")
    assert visitor.figures["Machine-hours"] == "200"


@pytest.mark.parametrize("model", ["resnet-50", "sdxl", "whisper-small"])
def test_the_gpus_page_works(model):
    visitor = Visitor("gpus").set("model", model)
    assert "The cheapest count that finishes" in visitor.answer
    assert not visitor.tab("gpus", "Cheapest setup").click("apply.1").errors
    visitor.tab("gpus", "Layout").click("layout.1").expand("Settings for your trainer")
    assert not visitor.errors
    assert "run.tp" not in visitor.boxes
    assert "Megatron" not in visitor.text


def test_a_timed_run_keeps_its_gpu_while_another_training_type_changes_it():
    visitor = Visitor().set("way", "time").set("run.run_time", "12h").set("gpu", "t4")
    on_t4 = visitor.figures
    assert visitor.set("kind", "images").set("gpu", "h100-sxm").set("kind", "pretrain").figures == on_t4


def test_choosing_a_language_model_does_not_land_on_a_timed_run():
    visitor = Visitor().set("gpu", "cpu").set("run.run_time", "7min").set("kind", "images")
    assert "Llama 3.1 8B on 2T tokens" in visitor.set("model", "llama-3.1-8b").answer
    assert visitor.set("way", "time").figures["Wall time"] == "7 min"


def test_the_gpus_page_asks_a_timed_run_for_its_speedups():
    visitor = Visitor("gpus").set("way", "time").set("run.run_time", "12h")
    assert "speedup table" in visitor.errors[0]
    assert "1 × H100 SXM takes 12 hours" in visitor.set("run.speedups", "4:3").answer


@pytest.mark.parametrize("page", [page for page, _, _ in PAGES])
@pytest.mark.parametrize(
    "fields",
    [
        {"gpu": "cpu", "price": 1},
        {"gpus": 4},
        {"speedups": "8:6", "gpus": 8},
        {"model": "resnet-50", "samples": 1e7, "measured_on": 1, "gpus": 8},
    ],
    ids=["cpu", "gpus", "speedups", "model"],
)
def test_no_page_fails_on_a_timed_run(page, fields):
    visitor = Visitor(page, DEFAULT_STATE.edit(run=Scenario.build(run_time=3, **fields)))
    assert all("CPU machine" in error or "speedup table" in error for error in visitor.errors)
