"""Runs whose speed or memory is easy to get wrong."""

import pytest
from pytest import approx

from costcore import Scenario, estimate
from costcore.estimator.cautions import Caution

TINY = Scenario(params=5e6, tokens=2e9, gpus=1, seq_len=128)
ON_A100S = Scenario(params=50e6, tokens=2e9, gpu="a100-sxm-80", gpus=8)
SFT = Scenario(workload="sft", model="llama-3.1-8b", tokens=1e9, gpus=1)


def test_a_tiny_model_on_one_gpu_has_a_low_utilization_that_agrees_with_its_hours():
    result = estimate(TINY)
    assert result.line("communication").factor == 1
    assert 6 * 5e6 * 2e9 / (result.likely.gpu_hours * 3600 * 989e12) < result.mfu < 0.15


def test_a_small_model_is_about_as_fast_on_both_a100s_and_slower_per_flop_than_a_large_one():
    on_80, on_40 = estimate(ON_A100S).mfu, estimate(ON_A100S.edit(gpu="a100-sxm-40")).mfu
    # Their bandwidths are 2,039 and 1,555 GB/s.
    assert 1 <= on_80 / on_40 < 2039 / 1555
    assert on_80 < estimate(ON_A100S.edit(params=3e9)).mfu


def test_a_tiny_models_mfu_on_small_cards_differs_by_no_more_than_their_flops_per_byte():
    l4, a10, a10g = (estimate(TINY.edit(gpu=gpu, price=1)).mfu for gpu in ("l4", "a10", "a10g"))
    assert l4 < a10 < a10g < min(0.4, l4 * (121 / 300) / (70 / 600))


def test_a_model_smaller_than_any_measured_has_a_warning_and_a_wider_range():
    small, large = estimate(ON_A100S), estimate(ON_A100S.edit(params=3e9))
    assert (Caution.OUTSIDE_DATA in small.cautions, Caution.OUTSIDE_DATA in large.cautions) == (True, False)
    assert small.high.cost_usd / small.low.cost_usd > 1.05 * large.high.cost_usd / large.low.cost_usd


def test_fine_tuning_and_pretraining_do_the_same_work_at_about_the_same_speed():
    run = ON_A100S.edit(model="llama-3.2-3b")
    assert estimate(run.edit(workload="sft")).mfu == approx(estimate(run).mfu, rel=0.15)


def test_the_larger_of_two_small_models_costs_more_on_far_too_many_gpus():
    small, large = (estimate(Scenario(params=params, tokens=1e11, gpus=4096)) for params in (1e8, 3e8))
    assert small.likely.cost_usd < large.likely.cost_usd


def test_more_gpus_cost_less_only_with_another_layout_on_screen():
    few, many = (estimate(SFT.edit(params=5e9, gpus=gpus)) for gpus in (8, 16))
    settings = [
        (each.step.layout.zero, each.step.layout.micro_batch, each.step.layout.recompute)
        for each in (few, many)
    ]
    assert many.likely.cost_usd >= few.likely.cost_usd or settings[0] != settings[1]


def test_a_tiny_model_gets_a_sequence_length_and_a_gpu_count_that_suit_it():
    result = estimate(Scenario(params=7e9, tokens=2e12, sized_for_hours=336).edit(params=5e6, tokens=2e9))
    assert (result.gpus, result.run.context <= 1024) == (1, True)
    assert result.line("attention").factor < 1.5


def test_a_full_fine_tune_of_16b_does_not_fit_one_4090():
    result = estimate(SFT.edit(params=16e9, gpu="rtx-4090"))
    # Weights, gradients and even an 8-bit optimizer take 6 bytes for each parameter.
    assert (result.fits, result.expected_memory_bytes > 6 * 16e9) == (False, True)
    assert result.sentence.endswith("It does not fit in memory.")


def test_the_headline_names_the_savings_that_a_run_depends_on_unless_they_were_stated():
    assert estimate(SFT).sentence.endswith("It fits only with gradient checkpointing and a 16-bit optimizer.")
    for run in (SFT.edit(recompute="on", optimizer="adamw-bf16"), SFT.edit(gpus=32)):
        assert (estimate(run).fits, estimate(run).memory_sentence) == (True, "")


def test_a_full_fine_tune_that_fits_under_zero_3_can_run_out_of_memory_under_zero_2():
    # Under ZeRO-2, each of 8 GPUs keeps 2 + 14 / 8 bytes for each of 24B parameters: 90 GB.
    run = SFT.edit(params=24e9, gpus=8)
    assert [estimate(run.edit(zero=zero)).fits for zero in (2, 3)] == [False, True]


def test_unsloths_qlora_of_qwen3_14b_fits_one_t4():
    settings = {"micro_batch": 2, "tokens_per_example": 200, "recompute": "on", "optimizer": "adamw-8bit"}
    result = estimate(SFT.edit(model="qwen3-14b", method="qlora", gpu="t4", **settings))
    assert result.fits
    assert result.expected_memory_bytes / 2**30 == approx(12.9, rel=0.15)


def test_a_long_context_leaves_fewer_sequences_than_gpus():
    result = estimate(ON_A100S.edit(params=3e9, tokens=2e10, seq_len=65_536, gpus=64))
    assert any("more GPUs (64) than sequences in a batch (10)" in warning for warning in result.warnings)


@pytest.mark.parametrize("gpus", [8, 256, 304])
def test_a_chosen_micro_batch_is_whole(gpus):
    assert estimate(Scenario(params=7e9, tokens=2e12, gpus=gpus)).step.layout.micro_batch % 1 == 0
