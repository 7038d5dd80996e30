"""An assumed value is never shown as the user's own, and nothing that they typed is lost."""

import json
import re

import pytest

from costcore import Scenario
from costcore.catalog.accelerators import accelerators
from costcore.catalog.models import preset_rows
from flopsheet.state.app_state import AppState
from tests.pages.driver import Visitor
from tests.test_stored_formats import text_of

MORE = "More about the run"
LLAMA_70B = {
    "model_type": "llama",
    "hidden_size": 8192,
    "num_hidden_layers": 80,
    "num_attention_heads": 64,
    "num_key_value_heads": 8,
    "intermediate_size": 28_672,
    "vocab_size": 128_256,
}


def box(visitor, key):
    return visitor.boxes[key]["text"]


def range_factors(visitor):
    return tuple(map(float, re.search(r"likely cost × ([\d.]+) to ([\d.]+)", visitor.text).groups()))


def is_wider_than_a_measurement(visitor):
    low, high = range_factors(visitor)
    return low < 0.8 and high > 1.45


def test_each_origin_is_shown_beside_its_value():
    visitor = Visitor()
    mfu = box(visitor, "run.mfu")
    assert "Price: $3.87 per GPU-hour (catalog, over 90 days old);" in visitor.text
    assert re.search(
        rf"Layout: [^;]*, micro-batch \d+[^;.]* \(assumed\); MFU: {mfu} \(assumed\)", visitor.text
    )
    assert (
        "Catalog: median of 15 on-demand offers, 2026-08-20 to 2026-08-22; over 90 days old." in visitor.text
    )
    # A typed price is the user's, even if it equals the catalog's.
    visitor.set("run.price", "3.8723").set("run.gpus", "256")
    visitor.set("way", "tokens").set("run.tokens_per_second", "7000")
    assert "Price: $3.87 per GPU-hour (typed)" in visitor.text
    assert "Measured on 256 × H100 SXM, with 7B parameters" in Visitor(app_state=visitor.app_state).text


@pytest.mark.parametrize("way", ["tokens", "steps", "hours"])
def test_choosing_an_input_mode_asks_for_its_speed_and_changes_nothing(way):
    visitor = Visitor()
    opening = visitor.answer
    visitor.set("way", way)
    for tab in (visitor, Visitor(app_state=visitor.app_state)):
        assert tab.answer == opening
        assert "Not given yet" in tab.text
        assert tab.app_state.run.stated_speed is None
        assert tab.widget("way").value[0] == way


def test_a_placeholder_for_samples_is_called_one_and_keeps_the_wide_range():
    visitor = Visitor().set("way", "samples")
    assert "assumed: a placeholder" in visitor.text
    assert is_wider_than_a_measurement(visitor)
    assert "× 0.9 to 1.35" in visitor.set("run.samples_per_second", "1500").text


@pytest.mark.slow
def test_no_gpu_or_preset_is_rejected_for_a_speed_that_nobody_typed():
    visitor = Visitor().set("way", "tokens").set("run.price", "2")
    for gpu in accelerators():
        assert (visitor.set("gpu", gpu).errors, visitor.app_state.run.gpu) == ([], gpu)
    visitor.set("gpu", "t4")
    for id_, row in preset_rows().items():
        assert (visitor.set("model", id_).errors, visitor.app_state.run.model.name) == ([], row["name"])


def test_the_next_speed_is_priced_on_the_gpu_and_config_that_were_chosen():
    visitor = Visitor().set("way", "tokens").set("gpu", "a100-sxm-80").set("run.gpus", "256")
    visitor.upload("any_file", "config.json", json.dumps(LLAMA_70B))
    assert (visitor.errors, visitor.app_state.run.model.params_total) == ([], 70_553_706_496)
    visitor.set("run.tokens_per_second", "300")
    assert "Measured on 256 × A100 SXM 80GB, with your llama model." in visitor.text
    assert "2e12 / 300 / 3,600 s = 1,851,852 GPU-hours" in visitor.text


def test_a_speed_may_be_typed_for_a_model_of_unknown_size():
    visitor = Visitor().set("run.mfu", "40").set("way", "tokens").set("model", "unsized")
    assert "placeholder" in visitor.text
    assert visitor.set("run.tokens_per_second", "2M").figures["FLOPs"] == "unknown"
    assert not visitor.errors


def test_known_hours_apply_to_any_typed_gpu_count():
    visitor = Visitor().set("way", "hours").set("run.gpu_hours", "1000").set("run.gpus", "8")
    figures = visitor.set("run.price", "2").figures
    assert (figures["GPU-hours"], figures["Likely cost"]) == ("1,000", "$2,000")


def test_downtime_is_not_counted_twice_in_known_hours():
    visitor = Visitor().tab("estimate", "Cost breakdown").set("run.downtime_overhead", "30%")
    hours = visitor.figures["GPU-hours"]
    assert visitor.set("way", "hours").figures["GPU-hours"] == hours
    assert visitor.set("run.gpu_hours", "1000").set("run.price", "2").figures["Likely cost"] == "$2,000"
    assert "Your own figure for downtime is not added" in visitor.text


@pytest.mark.parametrize("order", [("run.mfu", "run.gpus"), ("run.gpus", "run.mfu")])
def test_an_mfu_and_a_count_in_either_order(order, flopsheet):
    visitor = Visitor().set("run.params", "1B").set("run.tokens", "1T").set("run.price", "2")
    visitor.set("gpu", "a100-sxm-80")
    for key in order:
        visitor.set(key, {"run.mfu": "40", "run.gpus": "8"}[key])
    assert visitor.figures["Likely cost"] == "$38.6k"
    assert (
        "$38.6k" in flopsheet("estimate --params 1B --tokens 1T --gpu a100 --price 2 --mfu 40% --gpus 8").out
    )


def test_a_measured_speed_is_rescaled_for_another_gpu_until_it_is_claimed_for_it():
    visitor = Visitor().set("run.params", "8B").set("run.gpus", "256")
    measured = visitor.set("way", "tokens").set("run.tokens_per_second", "7000").figures["Wall time"]
    assert visitor.set("gpu", "b200").figures["Wall time"] != measured
    assert "Measured on 256 × H100 SXM, with 8B parameters" in visitor.text
    rescaled = re.search(r"Speed on this run: ([\d,.]+) tokens per second per GPU \(assumed\)", visitor.text)[
        1
    ]
    # The B200 has 2.3 times the H100's peak, and 2.4 times its memory bandwidth.
    assert 1 < float(rescaled.replace(",", "")) / 7000 < 2.5
    assert is_wider_than_a_measurement(visitor)
    assert visitor.click("measured_here").figures["Wall time"] == measured
    assert "× 0.9 to 1.35" in visitor.text


def test_a_mixture_of_experts_stays_one_when_its_size_is_typed():
    visitor = Visitor().set("model", "qwen3-30b-a3b").set("run.params", "30B")
    # 3.35B of its 30.5B parameters are active.
    assert visitor.figures["FLOPs"] == "3.95 × 10²²"
    assert box(visitor, "run.active_share") == "11%"
    assert visitor.set("run.active_share", "").figures["FLOPs"] == "3.6 × 10²³"


def test_every_input_mode_keeps_what_was_typed_in_it_even_across_a_reload():
    visitor = Visitor().set("run.params", "3B").set("run.mfu", "33")
    visitor.set("way", "tokens").set("run.tokens_per_second", "7000").set("run.measured_on", "8")
    visitor.set("way", "hours").set("run.gpu_hours", "1000")
    visitor.set("way", "samples").set("run.samples", "2M").set("run.samples_per_second", "99")
    visitor = Visitor(app_state=visitor.app_state).set("way", "size")
    assert (box(visitor, "run.params"), box(visitor, "run.mfu")) == ("3B", "33%")
    visitor.set("way", "tokens")
    assert (box(visitor, "run.tokens_per_second"), box(visitor, "run.measured_on")) == ("7,000", "8")
    assert box(visitor.set("way", "hours"), "run.gpu_hours") == "1,000"
    visitor.set("way", "samples")
    assert (box(visitor, "run.samples"), box(visitor, "run.samples_per_second")) == ("2M", "99")


@pytest.mark.parametrize(("way", "key"), [("tokens", "run.tokens_per_second"), ("hours", "run.gpu_hours")])
def test_emptying_a_speed_asks_for_it_again(way, key):
    visitor = Visitor().set("way", way).set(key, "5000").set(key, "")
    assert (visitor.errors, visitor.widget("way").value[0]) == ([], way)
    assert visitor.answer == Visitor().answer


def test_a_typed_price_outlives_a_change_of_gpu_and_a_plan_says_when_it_drops_it():
    visitor = Visitor("gpus").set("run.price", "9").set("gpu", "a100-sxm-80")
    assert "Your price. Empty the box to use the catalog's $1.87 for the A100 SXM 80GB." in visitor.text
    assert "If you apply it: Your on-demand price of $9" in visitor.tab("gpus", "Cheapest setup").text
    visitor.click("apply.0")
    assert "on-demand price of $9 for the A100 SXM 80GB is dropped" in visitor.text


def test_a_typed_price_stays_with_its_terms():
    visitor = Visitor("capacity").set("run.price", "3").set("capacity.spot_price", "1")
    assert re.search(r"Spot costs \$1/GPU-hour .* against \$3,", visitor.text)
    visitor.go("estimate").tab("estimate", "Cost breakdown").expand("Checkpoints and interruptions")
    assert box(visitor.set("run.interrupt_every", "12h"), "run.price") == "$1"
    assert box(visitor.click("on_demand"), "run.price") == "$3"


def test_applying_a_spot_plan_leaves_the_next_search_and_capacity_in_step():
    def searching():
        app_state = AppState(
            run=Scenario(model="llama-2-7b", tokens=2e12, gpus=256), search={"capacity": "spot"}
        )
        return Visitor("gpus", app_state).tab("gpus", "Cheapest setup")

    applied = searching()
    planned = applied.figures["Likely cost"]
    assert re.search("Your run is now on .* on spot", applied.click("apply.0").text)
    assert f"expect {planned} and" in applied.go("capacity").text
    applied.go("gpus").set("search.deadline", "3d")
    assert applied.figures == searching().set("search.deadline", "3d").figures
    assert applied.answer == searching().set("search.deadline", "3d").answer


def test_the_opening_run_has_one_spot_price_and_one_chance_of_being_late():
    visitor = Visitor()
    on_time = int(re.search(r"The chance of finishing in 14 days is (\d+)%", visitor.text)[1])
    assert f"the chance of finishing in 14 days is {on_time}%" in visitor.go("gpus").text
    assert "$1.09/GPU-hour (catalog" in visitor.tab("gpus", "Cheapest setup").expand("The other setups").text
    assert "Spot pays:" in visitor.go("capacity").text
    assert "Spot costs $1.09/GPU-hour (catalog" in visitor.text
    assert f"On demand: {100 - on_time}%" in visitor.text


def test_a_job_typed_by_hand_is_the_job_on_both_tabs():
    visitor = Visitor("capacity").set("examples.capacity", "100 hours, by hand")
    assert "For 8 × H100 SXM at $2.50/GPU-hour" in visitor.tab("capacity", "Reserved or owned").text


def test_typing_over_a_fit_removes_its_interval():
    visitor = Visitor("scale_up").set("examples.scale_up", "Three example pilots")
    assert "puts the cost between" in visitor.text
    assert "puts the cost between" not in visitor.set("scale_up.pilot_usd", "3000").text
    assert "puts the cost between" in visitor.expand("Choose k, or fit it to your pilots").click("refit").text


def test_a_fitted_exponent_stays_when_the_data_grows_too():
    visitor = Visitor("scale_up").set("examples.scale_up", "Three example pilots")
    fitted = visitor.figures["Scaled cost"]
    visitor.expand("Choose k, or fit it to your pilots").set("scale_up.grows", "Model and data")
    assert (visitor.app_state.scale_up.grows, visitor.figures["Scaled cost"]) == ("Model and data", fitted)
    assert "puts the cost between" in visitor.text


def test_no_count_is_recommended_for_a_run_that_never_fits():
    # Under DDP, every GPU holds all 810 GB of weights.
    visitor = Visitor("gpus", AppState(run=Scenario(model="llama-3.1-405b", tokens=1e11, zero=0, tp=1, pp=1)))
    assert visitor.figures["Cheapest on time"] == "none"
    assert "none is recommended" in visitor.text
    assert "use_count" not in visitor.buttons


def test_the_table_names_two_uploaded_models_and_marks_the_one_that_does_not_fit():
    visitor = Visitor().set("run.gpus", "8").expand(MORE)
    visitor.upload("any_file", "config.json", json.dumps({**LLAMA_70B, "num_hidden_layers": 4})).click("pin")
    visitor.upload("any_file", "config.json", json.dumps(LLAMA_70B))
    assert (
        "| Model | your llama model: 5.52B, 4 layers, 8,192 wide | your llama model: 70.6B, 80 layers"
        in visitor.text
    )
    assert "| Memory | fits | does not fit |" in visitor.text


def test_a_link_in_format_1_keeps_its_own_rate_on_capacity_and_says_so():
    visitor = Visitor("capacity", token=text_of("links.txt").split()[1].partition("s=")[2])
    assert "interrupted every 24 hours (assumed" in visitor.text
    assert "interrupted every 5.25 hours (assumed" in visitor.click("capacity.reset").text


def test_capacitys_boxes_keep_their_values_when_the_job_is_typed_by_hand_and_back():
    edits = [("interrupt_every", "2h"), ("checkpoint_every", "4h"), ("spot_price", "1"), ("work", "100h")]
    answers = []
    for order in (edits[::-1], edits):
        visitor = Visitor("capacity").expand("The job, its checkpoints and hardware failures")
        for field, typed in order:
            visitor.set(f"capacity.{field}", typed)
        answers.append((visitor.figures, [box(visitor, f"capacity.{field}") for field, _ in edits]))
    assert answers[0] == answers[1]
    assert "interrupted every 2 hours (your figure)" in visitor.set("capacity.work", "").text
    assert "Set on this page only" not in visitor.text


def test_the_runs_gpus_keep_their_assumed_rate_without_hardware_failures():
    visitor = Visitor("capacity").expand("The job, its checkpoints and hardware failures")
    # 32 nodes, tab taken back once in 168 hours.
    assert "interrupted every 5.25 hours" in visitor.set("capacity.hardware_failures", False).text


@pytest.mark.parametrize("detour", [("hours", "size"), ("samples",)])
def test_the_model_that_was_left_last_comes_back(detour):
    visitor = Visitor().set("way", "tokens").set("run.params", "70B").set("run.tokens", "500B")
    for way in detour:
        if visitor.set("way", way).app_state.run.awaits == "gpu_hours":
            visitor.set("run.gpu_hours", "1000")
    visitor = Visitor(app_state=visitor.app_state).set("way", "tokens")
    assert (box(visitor, "run.params"), box(visitor, "run.tokens")) == ("70B", "500B")


def test_known_hours_do_not_inherit_the_gpu_count_of_an_earlier_speed():
    visitor = Visitor().set("run.mfu", "40").set("run.measured_on", "256").set("way", "hours")
    figures = visitor.set("run.gpu_hours", "1000").set("run.gpus", "8").set("run.price", "2").figures
    assert figures["Likely cost"] == "$2,000"
    assert box(visitor.set("way", "size"), "run.measured_on") == "256"


def test_leaving_spot_brings_back_the_on_demand_price_and_never_the_spot_one():
    def opened():
        return Visitor().tab("estimate", "Cost breakdown").expand("Checkpoints and interruptions")

    visitor = opened().set("run.price", "2").set("run.interrupt_every", "6h")
    assert box(visitor.click("on_demand"), "run.price") == "$2"
    visitor = opened().set("run.interrupt_every", "6h").set("run.price", "1")
    assert box(visitor.set("run.interrupt_every", ""), "run.price") == "$3.87"


def test_giving_tokens_as_steps_does_not_make_the_assumed_batch_the_users():
    def batch(visitor):
        return re.search(r"Batch: (.*?) tokens per step \((\w+)\)", visitor.text).groups()

    visitor = Visitor().expand(MORE).set("amount", "steps")
    assert batch(visitor)[1] == "assumed"
    assert batch(visitor.set("amount", "tokens").set("run.tokens", "10B")) == ("500k", "assumed")
    visitor.set("amount", "steps").set("run.batch_sequences", "100").set("amount", "tokens")
    assert batch(visitor) == ("409,600", "typed")


def test_a_speed_saved_for_one_run_is_not_applied_to_the_next():
    loaded = Scenario(params=1e9, tokens=1e11, tokens_per_second=50_000, gpus=8)
    visitor = Visitor().set("run.mfu", "10").set("way", "tokens")
    visitor.upload("any_file", "scenario.json", loaded.to_json())
    assert visitor.set("way", "size").app_state.run.stated_speed is None
    assert visitor.boxes["run.mfu"]["assumed"]
