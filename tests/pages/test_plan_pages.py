import json
from datetime import date, timedelta

import pytest

from costcore import Scenario
from costcore.base import display
from costcore.catalog import rows
from flopsheet.state import examples
from flopsheet.state.app_state import AppState
from flopsheet.state.example_runs import WHITEBOARD
from tests.pages.driver import Visitor

MORE = "More about the run"
VIEWS = [
    *(
        ("estimate", "estimate", tab)
        for tab in ("Cost by size", "Cost breakdown", "Memory", "MFU check", "Carbon", "Prices")
    ),
    ("best_model", "", ""),
    ("plan", "", ""),
    *(("gpus", "gpus", tab) for tab in ("More of this GPU", "Cheapest setup", "Layout")),
    *(("capacity", "capacity", tab) for tab in ("Spot or on-demand", "Reserved or owned")),
    ("sweep", "", ""),
    *(("accuracy", "accuracy", tab) for tab in ("Pretraining", "Layouts", "RL")),
]


@pytest.mark.parametrize(("page", "key", "tab"), VIEWS)
def test_every_view_opens_on_an_example_with_a_chart_and_its_calculation(page, key, tab):
    visitor = Visitor(page).tab(key, tab)
    assert visitor.app.title[0].value.endswith("?")
    assert len(visitor.figures) >= (3 if tab == "Layout" else 4)
    assert not visitor.errors
    assert 1 <= len(visitor.charts) <= (3 if tab == "Layouts" else 2)
    assert all(chart.layout.xaxis.title.text for chart in visitor.charts)
    assert "Show calculation" in [block.label for block in (*visitor.app.expander, *visitor.app.status)]


@pytest.mark.parametrize(
    ("page", "name", "shown"),
    [
        ("estimate", "1B on 1T, by hand", "$22,222.22"),
        ("estimate", "ResNet-50", "1.28M images for 90 epochs"),
        ("estimate", "CPU fit", "12 min on one CPU machine"),
        ("scale_up", "Double the model and its data", "$2,880"),
        ("scale_up", "Three example pilots", "80% interval"),
        ("gpus", "1, 8 and 32 GPUs, by hand", "$37.46"),
        ("gpus", "125M on 4,096", "mostly wasted"),
        ("capacity", "A rarely saved final run", "Spot does not pay"),
        ("sweep", "Trimmed to 24", "cost $720. After, 24 runs cost $288. That saves $432."),
        ("sweep", "Ten, on 10× the data", "14.4 months"),
    ],
)
def test_examples_load_in_one_click(page, name, shown):
    assert shown in Visitor(page).set(f"examples.{page}", name).text


def test_a_typed_size_is_never_snapped_and_carries_over_to_other_pages():
    visitor = Visitor().set("run.params", "6.74B").set("gpu", "a100-sxm-80")
    assert visitor.figures["FLOPs"] == "8.09 × 10²²"
    control = visitor.boxes["run.params"]
    assert (control["text"], control["steps"][int(control["position"])][1]) == ("6.74B", "6B")
    assert "A100" in visitor.go("gpus").text
    assert visitor.app_state.run.params == 6.74e9
    assert Visitor(app_state=visitor.app_state).figures == visitor.go("estimate").figures


@pytest.mark.parametrize(
    ("key", "typed", "words"),
    [
        ("run.tokens", "-1", "Tokens must be"),
        ("run.params", "lots", "like 7B"),
        ("run.mfu", "140", "100%"),
        ("run.price", "0", "Price must be"),
        ("run.tokens", "", "required"),
    ],
)
def test_bad_input_is_named_and_the_other_inputs_are_kept(key, typed, words):
    visitor = Visitor().set("run.gpus", "64")
    before = visitor.app_state
    (error,) = visitor.set(key, typed).errors
    assert words in error
    assert visitor.app_state == before
    assert not visitor.set(key, visitor.boxes[key]["text"]).errors


def test_a_damaged_link_is_reported_and_the_page_still_works():
    visitor = Visitor(token="1.broken")
    assert "damaged" in visitor.errors[0]
    assert visitor.set("run.gpus", "8").app_state.run.gpus == 8


def test_the_measured_gpu_count_is_shown_beside_a_typed_speed():
    visitor = Visitor().set("run.mfu", "50%").set("run.gpus", "4,096")
    assert "the run's 4,096 GPUs" in visitor.text
    visitor.set("run.measured_on", "256")
    assert (visitor.app_state.run.mfu, visitor.app_state.run.measured_on) == (0.5, 256)
    assert "for 256 GPUs" in visitor.text
    assert "Assumed: modeled for a typical pretraining run" in visitor.click("fitted").text


def test_input_modes():
    visitor = Visitor().set("way", "hours").set("run.gpu_hours", "100").set("run.price", "3")
    assert (visitor.figures["Likely cost"], visitor.figures["FLOPs"]) == ("$300", "unknown")
    visitor.set("way", "tokens").set("model", "llama-3.1-8b").expand(MORE).set("run.seq_len", "8192")
    assert "MFU of 33.7%" in visitor.set("run.tokens_per_second", "5,762").text
    assert len(visitor.set("model", "unsized").charts) == 1
    assert "115M samples" in visitor.set("way", "samples").text


def test_tokens_from_steps():
    visitor = Visitor().expand(MORE).set("amount", "steps")
    visitor.set("run.seq_len", "1000").set("run.batch_sequences", "4").set("run.steps", "10,000")
    assert visitor.boxes["run.tokens"]["text"] == "40M"


def test_a_gpu_with_no_price_asks_for_one():
    visitor = Visitor().set("gpu", "h800")
    assert "no price for this GPU" in visitor.answer
    assert "H800" in visitor.set("run.price", "2").text


def test_a_gpu_of_ones_own_keeps_its_name_as_text():
    name = "![x](http://127.0.0.1/x.png) $a$"
    visitor = Visitor().set("gpu", "own GPU").set("run.peak_tflops", "100").set("run.gpu", name)
    assert name in visitor.text
    assert visitor.app_state.run.peak_tflops == 100
    assert not any(
        "![x](" in element.value
        for element in (*visitor.app.markdown, *visitor.app.caption, *visitor.app.warning)
    )


def test_pinning():
    visitor = Visitor().set("run.price", "2").click("pin").set("run.price", "3")
    assert "| Price | $2/GPU-hour | $3/GPU-hour | +50% |" in visitor.text
    assert visitor.click("restore").app_state.run.price == 2
    assert visitor.click("unpin").app_state.pinned is None


def test_scenario_files_and_configs():
    visitor = Visitor().upload("any_file", "run.json", WHITEBOARD.to_json())
    assert visitor.app_state.run == WHITEBOARD
    assert "line 1" in visitor.upload("any_file", "run.json", "{oops").errors[0]
    assert visitor.app_state.run == WHITEBOARD
    config = {"model_type": "gpt2", "n_embd": 768, "n_layer": 12}
    assert (
        visitor.upload("any_file", "config.json", json.dumps(config)).app_state.run.model.params_total
        == 124_439_808
    )


def test_switching_every_overhead_off_gives_the_textbook_cost():
    visitor = Visitor(app_state=AppState(run=WHITEBOARD)).tab("estimate", "Cost breakdown")
    for line in ("attention", "communication", "restarts", "downtime"):
        visitor.set(f"{line}_overhead.on", False)
    assert visitor.figures["Likely cost"] == "$22.2k"


def test_the_exponent_slider():
    visitor = Visitor("scale_up").set("scale_up.k", "1.5")
    assert (visitor.figures["Scaled cost"], visitor.app_state.scale_up.k) == ("$22.8k", 1.5)


def test_applying_a_plan_makes_it_the_estimate():
    visitor = Visitor("gpus").tab("gpus", "Cheapest setup")
    planned = visitor.figures
    applied = visitor.click("apply.0").go("estimate").figures
    assert (applied["Likely cost"], applied["Wall time"]) == (planned["Likely cost"], planned["Wall time"])


def test_a_cut_brings_a_sweep_within_budget():
    visitor = Visitor("sweep").set("spent", "$4,700")
    assert visitor.figures["Over"] == "$420"
    # One run of 4 hours at a time spends $72 a day, so the $300 that is left lasts into the fifth day.
    assert f"<b>Passed on {display.day(date.today() + timedelta(4))}</b>" in visitor.charts[0].data[-1].text
    assert visitor.click("cut.0").figures["Cost"] == "$288"


def test_a_sweep_can_take_its_run_from_estimate():
    visitor = Visitor("sweep", AppState(run=Scenario(gpu_hours=10, price=2))).click("from_estimate")
    assert visitor.figures["Cost"] == "$1,200"
    assert (
        visitor.expand("More sweeps, more data and failed runs").click("add_sweep").figures["Cost"]
        == "$2,400"
    )


def test_accuracy_lists_every_run_and_every_table():
    visitor = Visitor("accuracy").expand("Every run")
    assert len(visitor.app.dataframe[0].value) == len(list(rows("published_runs")))
    assert len(visitor.tab("accuracy", "RL").expand("RL").app.dataframe[0].value) == len(rows("rl_steps"))
    assert "$1.6M" in visitor.tab("accuracy", "Data and dates").text
    assert "CC BY 4.0" in visitor.tab("accuracy", "Data and dates").text


def test_accuracy_shows_a_fine_tunes_speed_and_memory_together():
    assert len(Visitor("accuracy").tab("accuracy", "Fine-tuning").charts) == 2


def test_a_forecast_from_example_pilots_is_marked_as_example_data():
    name = next(name for name, example in examples.SCALE_UP.items() if example["scale_up"].pilots)
    assert Visitor("scale_up").set("examples.scale_up", name).answer.startswith("Example data: ")


def test_successive_halving_is_priced_for_the_open_sweep():
    # 60 runs to a ninth, 20 on to a third and 7 to the end, at $12 for a full run.
    assert "$189.33" in Visitor("sweep").expand("Stop poor runs early").text
