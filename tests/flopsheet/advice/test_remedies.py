"""The runs here overflow by their counted state alone, so no fitted constant decides a case."""

import pytest
from pytest import approx

from costcore import Scenario, estimate
from flopsheet.advice.remedies import find_remedies, needs_remedy, remedy_notes

# 8B × 16 bytes is 128 GB, on a GPU of 80. With the 8-bit optimizer it is 48, and with LoRA about 17.
SFT = Scenario(
    workload="sft",
    params=8e9,
    examples=50_000,
    tokens_per_example=500,
    seq_len=512,
    micro_batch=1,
    optimizer="adamw",
    gpus=1,
    price=2,
)
# 70B × 16 bytes over 8 GPUs is 140 GB each.
PRETRAIN = Scenario(params=70e9, tokens=1e12, gpus=8, price=2)
# 70B × 0.5 bytes is 35 GB, on a GPU of 24.
HUGE = SFT.edit(params=70e9, gpu="rtx-4090")
LONG = SFT.edit(method="lora", tokens_per_example=4000, seq_len=4096, micro_batch=64, recompute="off")
RUNS = [
    *(SFT, PRETRAIN, HUGE, LONG),
    SFT.edit(tokens_per_second=5000),
    SFT.edit(mfu=0.3, speedups="8:7"),
    SFT.edit(workload="dpo", recompute="off", micro_batch=32),
    SFT.edit(workload="distill", teacher=70e9),
    LONG.edit(method="full", gpus=None),
    Scenario(workload="grpo", params=32e9, steps=100, gpus=2),
    Scenario(workload="ppo", params=32e9, steps=100, gpus=2, seconds_per_step=900),
    Scenario(workload="sft", params=70e9, steps=100, gpus=1, seconds_per_step=90),
    Scenario(params=70e9, samples=1e6, gpus=1),
]


def offered(run):
    return {remedy.id: remedy for remedy in find_remedies(estimate(run))}


def cost_change(remedy):
    return remedy.as_dict()["cost_change"]


def test_a_run_that_fits_needs_nothing():
    assert offered(SFT.edit(params=1e9)) == {}


def test_each_single_change_that_is_enough_is_offered():
    assert offered(SFT).keys() == {
        "optimizer=adamw-8bit",
        "method=lora",
        "method=qlora",
        "offload=on",
        "gpus=2",
    }


@pytest.mark.parametrize("run", RUNS)
def test_remedies_fit_are_reproducible_and_are_sorted_by_cost(run):
    remedies = find_remedies(estimate(run))
    assert remedies
    for remedy in remedies:
        after = estimate(run.edit(**remedy.inputs))
        assert after.fits
        assert not needs_remedy(after)
        assert (after.likely, after.expected_memory) == (remedy.after.likely, remedy.after.expected_memory)
    costs = [remedy.cost_usd for remedy in remedies]
    assert costs == sorted(costs)


@pytest.mark.parametrize("run", RUNS)
def test_no_combination_has_an_unnecessary_change(run):
    for remedy in find_remedies(estimate(run)):
        for omitted in remedy.changes:
            rest = {field: value for field, value in remedy.changes.items() if field != omitted}
            assert needs_remedy(estimate(run.edit(**{"gpus": estimate(run).gpus, **rest})))


def test_changes_are_combined_where_none_is_enough():
    # The state needs one change, and the activations of 64 long sequences another.
    remedies = offered(LONG.edit(method="full")).values()
    assert all(len(remedy.changes) > 1 for remedy in remedies)
    assert {remedy.changes_training for remedy in remedies} == {True, False}


def test_a_setting_is_added_to_more_gpus_where_it_saves_many():
    remedies = offered(HUGE).values()
    (alone,) = [remedy for remedy in remedies if remedy.inputs.keys() == {"gpus"}]
    assert any("LoRA, on " in remedy.name for remedy in remedies)
    assert alone.after.gpus >= 48  # 1,120 GB
    assert any(remedy.changes_training and remedy.after.gpus <= 16 for remedy in remedies)


def test_pretraining_is_offered_no_adapters():
    remedies = offered(PRETRAIN)
    assert "optimizer=adamw-8bit" in remedies
    assert not any("method" in remedy.inputs for remedy in remedies.values())
    assert remedy_notes(list(remedies.values())) == []


def test_adapters_are_marked_as_changing_what_is_trained():
    remedies = offered(SFT)
    assert "changes what is trained" in remedies["method=lora"].caveat
    assert "changes what is trained" not in remedies["offload=on"].caveat
    assert "different model" in remedy_notes(list(remedies.values()))[0]


def test_a_saving_that_the_peak_already_assumes_is_not_offered():
    remedies = offered(HUGE.edit(optimizer=None)).values()
    assert not any({"optimizer", "recompute"} & remedy.inputs.keys() for remedy in remedies)


def test_a_measured_speed_is_kept_and_the_effect_on_it_is_modeled():
    modeled, measured = offered(SFT)["offload=on"], offered(SFT.edit(tokens_per_second=5000))["offload=on"]
    assert measured.after.run.tokens_per_second == 5000
    assert cost_change(measured) == approx(cost_change(modeled))
    assert cost_change(measured) != 0
    assert measured.effects[1].startswith("about $")
    assert "Measure it again" in remedy_notes([measured])[0]


def test_a_typed_mfu_does_not_count_loras_saving_twice():
    typed, modeled = offered(SFT.edit(mfu=0.3))["method=lora"], offered(SFT)["method=lora"]
    assert cost_change(typed) == approx(cost_change(modeled))


def test_more_gpus_keep_the_count_at_which_a_speed_was_measured():
    more = offered(SFT.edit(tokens_per_second=5000))["gpus=2"]
    assert more.inputs == {"gpus": 2, "measured_on": 1}
    assert cost_change(more) == approx(cost_change(offered(SFT)["gpus=2"]))
    assert not more.rescales_speed


def test_known_hours_are_rescaled_for_new_settings():
    lora = offered(Scenario(workload="sft", params=8e9, optimizer="adamw", gpu_hours=100, gpus=1))[
        "method=lora"
    ]
    assert lora.effects[1].startswith("about $")
    assert lora.after.likely.gpu_hours < 100


def test_a_stated_zero_stage_that_overflows_is_offered_full_sharding():
    # Under ZeRO-2 each GPU holds all 64 GB of weights, and 28 GB more. Fully sharded, it holds 32 GB.
    assert "zero=3" in offered(SFT.edit(params=32e9, gpus=16, zero=2, tp=1, pp=1))


def test_a_sequence_that_fills_the_gpu_needs_more_gpus_to_share_it():
    (remedy,) = offered(Scenario(params=7e9, tokens=1e12, seq_len=1_000_000, gpus=8)).values()
    assert remedy.adds_gpus
    assert remedy.after.step.layout.cp > 1


def test_nothing_helps_a_sequence_that_no_layout_can_split():
    result = estimate(Scenario(params=7e9, tokens=1e12, seq_len=100_000_000))
    assert needs_remedy(result)
    assert find_remedies(result) == []
    assert "Shorten the sequence" in remedy_notes([])[0]
