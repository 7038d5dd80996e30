"""Layouts, the conditions of a measurement, and the plans that a search leaves out, on the command line."""

import json
import tomllib

import pytest
from pytest import approx

RUN = "--model llama-3.1-8b --tokens 100B --gpus 64 --seq-len 4096 --batch-sequences 512 --price 2"
LAYOUT_KEYS = {"dp", "tp", "pp", "cp", "ep", "zero", "micro_batch", "accumulation"}
STATED = "--tp 2 --pp 2 --cp 1 --zero 1 --micro-batch 1 --recompute on"
# 3.6B tokens at 5,000 a second are 200 GPU-hours.
TIMED = "estimate --json --params 1B --tokens 3.6B --gpus 8 --price 2 --tokens-per-second 5000"


def flags_for(layout):
    options = ("tp", "pp", "cp", "zero", "micro_batch", "recompute")
    return [f"--{option.replace('_', '-')}={layout[option]}" for option in options]


def settings_for(flopsheet, options):
    settings = flopsheet("layouts --json --settings", RUN, options).json["settings"]
    return [trainer["text"] for trainer in settings]


def test_layouts_are_launchable_and_listed_fastest_first(flopsheet):
    outcome = flopsheet("layouts --json", RUN)
    layouts = outcome.json["layouts"]
    assert (outcome.status, len(layouts) > 10) == (0, True)
    for layout in layouts:
        assert {type(layout[key]) for key in LAYOUT_KEYS} == {int}
        assert layout["dp"] * layout["tp"] * layout["pp"] * layout["cp"] == 64
        assert layout["dp"] * layout["micro_batch"] * layout["accumulation"] == 512
        assert (32 % layout["tp"], layout["pp"] <= 32, layout["ep"]) == (0, True, 1)
        assert layout["expected_memory_bytes"] < 80 * 2**30
        assert layout["cost_usd"] == approx(layout["wall_hours"] * 64 * 2)
    hours = [layout["wall_hours"] for layout in layouts]
    assert hours == sorted(hours)


@pytest.mark.parametrize("speed", ["", "--mfu 35%", "--tokens-per-second 6000"])
@pytest.mark.parametrize("place", [0, 5])
def test_estimate_gives_a_listed_layout_the_same_memory_and_without_a_speed_the_same_cost(
    flopsheet, speed, place
):
    listed = flopsheet("layouts --json", RUN, speed).json["layouts"][place]
    stated = flopsheet("estimate --json", RUN, speed, flags_for(listed)).json
    assert stated["layout"] == {key: listed[key] for key in LAYOUT_KEYS}
    assert stated["expected_memory_bytes"] == approx(listed["expected_memory_bytes"])
    if not speed:
        assert stated["likely"]["cost_usd"] == approx(listed["cost_usd"], rel=0.005)


def test_layouts_keep_what_was_stated(flopsheet):
    layouts = flopsheet("layouts --json --tp 4 --zero 1", RUN).json["layouts"]
    assert {layout["tp"] for layout in layouts} == {4}
    assert {layout["zero"] for layout in layouts if layout["dp"] > 1} == {1}


def test_a_layout_that_does_not_fit_is_priced_but_not_listed(flopsheet):
    # Under DDP each GPU holds 8B × 16 bytes, which is 128 GB.
    ddp = "--tp 1 --pp 1 --zero 0 --optimizer adamw"
    priced = flopsheet("estimate --json", RUN, ddp).json
    assert (priced["fits"], priced["layout"]["zero"]) == (False, 0)
    assert priced["expected_memory_bytes"] > 128e9
    assert priced["likely"]["cost_usd"] > 0
    listed = flopsheet("layouts --json", RUN, ddp)
    assert (listed.status, listed.json["layouts"]) == (1, [])
    assert "No layout on 64 × H100 SXM" in flopsheet("layouts", RUN, ddp).out


def test_estimate_gives_its_layout_in_whole_numbers(flopsheet):
    # 512 sequences over 16 data-parallel ranks.
    expected = {"dp": 16, "tp": 2, "pp": 2, "cp": 1, "ep": 1, "zero": 1, "micro_batch": 1, "accumulation": 32}
    assert flopsheet("estimate --json", RUN, STATED).json["layout"] == expected
    chosen = flopsheet("estimate --json --params 7B --tokens 2T --gpus 256").json["layout"]
    assert (chosen.keys(), set(map(type, chosen.values()))) == (LAYOUT_KEYS, {int})


@pytest.mark.parametrize("command", ["estimate", "layouts"])
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--tp 5", ("(tp) 5", "32 attention heads", "nearest valid tp is 4")),
        ("--pp 64", ("(pp) 64", "32 layers", "nearest valid pp is 32")),
        ("--pp 7", ("(pp) 7", "gpus 64", "nearest valid pp is 8")),
        ("--tp 8 --pp 16", ("(pp) 16", "gpus 64 / tp 8", "nearest valid pp is 8")),
        ("--ep 2", ("(ep) 2", "dense")),
        ("--zero 4", ("ZeRO stage",)),
        ("--tp 0", ("Tensor parallel",)),
    ],
)
def test_an_impossible_layout_is_refused(flopsheet, command, options, words):
    flopsheet(command, RUN, options).refused(*words)


def test_layouts_need_a_model(flopsheet):
    flopsheet("layouts --gpu-hours 100").refused("model's size")


def test_settings_for_a_split_model(flopsheet):
    torchtitan, megatron, deepspeed = settings_for(flopsheet, STATED)
    config = tomllib.loads(torchtitan)
    degrees = [config["parallelism"][f"{name}_degree"] for name in ("tensor_parallel", "pipeline_parallel")]
    assert (degrees, config["parallelism"]["data_parallel_shard_degree"]) == ([2, 2], 16)
    assert config["training"] == {"seq_len": 4096, "local_batch_size": 32, "global_batch_size": 512}
    assert config["activation_checkpoint"] == {"mode": "full"}
    for flags in (
        "--tensor-model-parallel-size 2 --sequence-parallel",
        "--pipeline-model-parallel-size 2",
        "--micro-batch-size 1 --global-batch-size 512",
        "--use-distributed-optimizer",
        "--recompute-granularity full",
    ):
        assert flags in megatron
    assert deepspeed == ""


def test_settings_for_data_parallelism_alone(flopsheet):
    options = "--tp 1 --pp 1 --cp 1 --zero 3 --micro-batch 2"
    _, megatron, deepspeed = settings_for(flopsheet, options)
    assert "--sequence-parallel" not in megatron
    assert json.loads(deepspeed) == {
        "train_micro_batch_size_per_gpu": 2,
        "gradient_accumulation_steps": 4,
        "bf16": {"enabled": True},
        "zero_optimization": {"stage": 3},
    }
    assert "--num_processes 64" in flopsheet("layouts --settings", RUN, options).out
    assert "torchtitan" not in flopsheet("layouts", RUN, options).out


@pytest.mark.parametrize(
    ("condition", "lowest", "highest"),
    [
        # The H100 has 3.2 times the A100's peak, and 1.6 times its memory bandwidth.
        ("gpu=a100", 200 / 3.2, 200 / 1.2),
        ("params=500M", 200 * 1.2, 200 * 2.2),
        ("model=llama-3.1-8b", 200 / 9, 200 / 3),
        ("seq-len=32768", 200 / 6, 200 / 1.2),
    ],
)
def test_a_speed_measured_with_something_else_is_rescaled_with_a_wider_range(
    flopsheet, condition, lowest, highest
):
    as_is, rescaled = flopsheet(TIMED).json, flopsheet(TIMED, "--measured-with", condition).json
    assert as_is["textbook"]["gpu_hours"] == approx(200)
    assert lowest < rescaled["textbook"]["gpu_hours"] < highest
    assert rescaled["high"]["cost_usd"] / rescaled["low"]["cost_usd"] > 1.01 * 1.35 / 0.9


def test_a_condition_that_the_run_shares_changes_nothing(flopsheet):
    as_is, same = flopsheet(TIMED).json, flopsheet(TIMED, "--measured-with gpu=h100").json
    assert (same["likely"], same["high"]) == (as_is["likely"], as_is["high"])


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("estimate --params 1B --tokens 1B --measured-with gpu=a100", "needs a speed"),
        (f"{TIMED} --measured-with color=red", "seq-len"),
        (f"{TIMED} --measured-with gpu", "gpu=a100"),
        (f"{TIMED} --measured-with gpu=abacus", "abacus"),
        (f"{TIMED} --measured-with seq-len=-1", "Sequence length"),
    ],
)
def test_a_bad_condition_is_refused(flopsheet, command, words):
    flopsheet(command).refused("--measured-with", words)


def test_cheapest_lists_every_cheaper_plan_with_its_reason(flopsheet, tmp_path):
    prices = tmp_path / "prices.csv"
    prices.write_text("gpu,on_demand_usd,spot_usd\nh100,3,1\nrtx-4090,0.01,\n")
    command = ("cheapest --params 1B --tokens 1T --deadline 21d --prices", prices)
    answer = flopsheet(*command, "--json").json
    best, (consumer, spot) = answer["recommended"], answer["left_out"]
    assert (best["gpu"], best["capacity"], best["on_time_probability"] >= 0.8) == (
        "h100-sxm",
        "on_demand",
        True,
    )
    assert (consumer["gpu"], "one machine" in consumer["reason"]) == ("rtx-4090", True)
    assert (spot["capacity"], "spot capacity may not last" in spot["reason"]) == ("spot", True)
    assert consumer["cost_usd"] < spot["cost_usd"] < best["cost_usd"]
    assert flopsheet(*command).out.count("would cost") == 2
    assert flopsheet(*command, "--json --gpu h100 --capacity spot").json["left_out"] == []


@pytest.mark.parametrize("degrees", ["--tp 1048576 --cp 4096", "--tp 999983"])
def test_degrees_that_need_more_gpus_than_the_limit_are_refused(flopsheet, degrees):
    flopsheet("estimate --params 7B --tokens 1T", degrees).refused("--tp", "1,048,576 GPUs")
