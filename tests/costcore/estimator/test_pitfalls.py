"""Mistakes that other calculators shipped. Unit slips are in test_units.py."""

import numpy as np
import pytest
from pytest import approx

from costcore import InputError, Scenario, estimate, estimate_grid
from costcore.catalog.models import from_config, preset

SMALL = {"model_type": "llama", "hidden_size": 2048, "num_hidden_layers": 16, "vocab_size": 128_256}


def test_gated_mlp_and_grouped_query_attention():
    assert preset("llama-3-70b").params_total == 70_553_706_496


def test_a_tied_embedding_is_stored_once_and_still_multiplied():
    assert preset("llama-3.2-1b").params_total == 1_235_814_400
    with_head, one_word = (
        from_config({**SMALL, "tie_word_embeddings": True, "vocab_size": size}, "m") for size in (128_256, 1)
    )
    assert 6 * (with_head.params_in_products - one_word.params_in_products) == approx(1.576e9, rel=1e-3)


def test_an_embedding_look_up_is_not_a_product():
    tied, untied = (from_config({**SMALL, "tie_word_embeddings": flag}, "m") for flag in (True, False))
    assert untied.params_total - tied.params_total == 128_256 * 2048
    assert untied.params_in_products == tied.params_in_products


def test_head_size_comes_from_the_config():
    # Half of its 24 layers slide.
    model = preset("gpt-oss-20b")
    assert (model.attention_width, model.window_width) == (12 * 64 * 64, 12 * 64 * 64)


def test_only_chosen_experts_are_active():
    result = estimate(Scenario(model="mixtral-8x7b", tokens=1e12))
    assert (result.run.model.params_active, result.run.model.params_total) == (12_879_925_248, 46_702_792_704)
    assert result.flops == approx(6 * 12_879_925_248 * 1e12)


@pytest.mark.parametrize("precision", ["bf16", "fp8"])
def test_mfu_is_against_the_dense_16_bit_peak(precision):
    run = Scenario(params=7e9, tokens=1e12, gpu="h200", sustained_tflops=420, precision=precision)
    assert estimate(run).mfu == approx(0.425, abs=0.0005)


@pytest.mark.parametrize("speed", [{"tokens_per_second": 400_000}, {"sustained_tflops": 8 * 400}])
def test_a_cluster_rate_given_per_gpu_is_refused_with_the_likely_cause(speed):
    with pytest.raises(InputError, match=r"MFU of .* whole cluster's rate"):
        estimate(Scenario(params=7e9, tokens=1e12, gpus=64, **speed))


@pytest.mark.parametrize("method", ["lora", "qlora"])
def test_frozen_weights_cost_4n(method):
    assert estimate(Scenario(params=7e9, tokens=1e9, method=method)).flops == 4 * 7e9 * 1e9


def test_a_model_that_does_not_fit_says_so_and_is_still_priced():
    result = estimate(Scenario(model="llama-2-7b", tokens=1e9, gpu="a100", gpus=1))
    assert (result.fits, result.min_gpus) == (False, 2)
    assert "does not fit" in result.warnings[0]
    assert result.likely.gpu_hours > 0


def test_negative_tokens_are_an_input_error():
    with pytest.raises(InputError, match="Tokens must be between"):
        Scenario.build(params=7e9, tokens=-1)


def test_a_gpu_with_no_price_asks_for_one():
    with pytest.raises(InputError, match="no price for the H800"):
        estimate(Scenario(params=7e9, tokens=1e12, gpu="h800"))


def test_pue_is_applied_once_and_both_figures_are_labelled():
    energy = estimate(Scenario(gpu_hours=10 / 3600, gpus=1, watts=55, pue=1.5)).energy
    assert (energy.device_kwh, energy.facility_kwh) == approx((0.000153, 0.000229), abs=5e-7)


@pytest.mark.parametrize("speed", [{}, {"mfu": 0.4}, {"tokens_per_second": 9000}])
def test_cost_rises_with_the_gpu_count(speed):
    run = Scenario(params=7e9, tokens=2e12, gpus=8, batch_tokens=4e6, **speed)
    costs = estimate_grid(run, gpus=2 ** np.arange(3, 15)).likely.cost_usd
    assert np.all(np.diff(costs) > 0)
    assert costs[-1] > 2 * costs[0]


def test_integer_arrays_do_not_overflow():
    grid = estimate_grid(
        Scenario(params=1e9, tokens=1e9), params=np.array([10**9]), tokens=np.array([10**12])
    )
    assert grid.flops[0] == 6e21
