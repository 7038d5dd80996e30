"""Each formula against a published figure, a case worked by hand, or a second way to compute it."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize

from costcore.formulas import flops, interruptions, scaling
from costcore.formulas.growth import LOSS_LAWS
from costcore.formulas.transformer import Block, TransformerConfig, around_layers, stack


def test_the_typical_shape_is_llama_2_7bs():
    assert flops.typical_shape(12 * 32 * 4096**2) == approx((32, 4096))


@pytest.mark.parametrize(
    ("tokens", "batch"), [(1e5, 1e5), (1e9, 5e5), (1e10, 5e5), (1e11, 1_475_605), (1e14, 16e6)]
)
def test_the_typical_batch(tokens, batch):
    assert flops.typical_batch_tokens(tokens) == approx(batch)


def test_recomputing_frozen_weights_makes_4n_into_6n():
    assert flops.hfu(0.4, per_weight=4) == approx(0.6)


@pytest.mark.parametrize(
    ("table", "gpus", "speedup"),
    [
        ([(4, 2.25)], 2, 1.5),
        ([(4, 4), (16, 9)], 8, 6),
        ([(4, 4), (16, 9)], 64, 20.25),
        ([(2, 1.5), (4, 3.6)], 8, 7.2),
        ([(4, 4), (16, 3)], 64, 3),
    ],
)
def test_a_speedup_table_is_joined_by_ratios_and_never_extended_past_linear_or_downhill(table, gpus, speedup):
    assert scaling.table_speedup(gpus, table) == approx(speedup)


def test_rates_of_interruption_add():
    assert interruptions.mean_hours_between(5070, reclaimed_every=40) == approx(1 / (1 / 10 + 1 / 40))


@pytest.mark.parametrize(("checkpoint", "within"), [(0.05, 1e-4), (2, 1e-3), (24, 0.02), (40, 0.05)])
def test_dalys_interval_is_near_the_minimum_found_by_search(checkpoint, within):
    searched = optimize.minimize_scalar(
        lambda interval: np.expm1((interval + checkpoint) / 24) / interval, bounds=(0.01, 100)
    )
    assert interruptions.best_interval(checkpoint, 24.0) == approx(searched.x, rel=within)


@pytest.mark.parametrize(("work", "applies"), [(3, (2, 0.1)), (2, (2, 0)), (1, (1, 0))])
def test_a_job_no_longer_than_its_interval_never_saves(work, applies):
    assert interruptions.schedule(work, 2, 0.1) == applies


def test_the_variance_of_a_job_that_starts_again_at_once():
    # Waiting for an unbroken stretch t among Poisson events of rate 1: e^2t − 1 − 2t e^t.
    assert interruptions.wall_variance(30, 10, 0, 0, 5) == approx(3 * 5**2 * (np.e**4 - 1 - 4 * np.e**2))
    assert 0 <= interruptions.wall_variance(1, 1, 0, 0, 1e4) < 1e-4


@pytest.mark.parametrize(
    ("law", "loss"),
    [
        ("Besiroglu et al. 2024", 1.8169 + 482.01 / 70e9**0.3478 + 2085.43 / 1.4e12**0.3659),
        ("Hoffmann et al. 2022", 1.6934 + 406.40 / 70e9**0.33917 + 410.72 / 1.4e12**0.28491),
    ],
)
def test_chinchillas_loss_and_the_best_size_found_by_search(law, loss):
    law = LOSS_LAWS[law]
    assert law.loss(70e9, 1.4e12) == approx(loss)
    searched = optimize.minimize_scalar(
        lambda power: law.loss(10**power, 1e23 / 6 / 10**power), bounds=(8, 13)
    )
    assert law.best_params(1e23) == approx(10**searched.x, rel=1e-3)


def test_gpt_3s_compute_is_the_papers():
    assert flops.training_flops(174.6e9, 300e9) == approx(3.14e23, rel=1e-3)


def count(config):
    return around_layers(config) + stack(config, range(config.layers))


def test_an_expert_model_counts_what_a_token_uses_and_what_it_multiplies():
    config = TransformerConfig(
        hidden=8, layers=2, heads=2, vocab=10, inner=16, experts=4, experts_per_token=2
    )
    attention, expert, router, head, norms = 4 * 8 * 8, 3 * 8 * 16, 8 * 4, 8 * 10, 5 * 8
    products = 2 * (attention + 2 * expert + router) + head
    active = products + 8 * 10 + norms
    assert count(config) == Block(active + 2 * 2 * expert, active, products)
    assert count(config).attention_width == 2 * 8


def test_attention_width_in_latent_and_encoder_decoder_models():
    base = {"hidden": 8, "layers": 3, "heads": 2, "vocab": 10}
    # Keys of 6 + 2 and values of 4 a head: the mean is 6.
    assert (
        count(TransformerConfig(**base, kv_rank=4, nope_dim=6, rope_dim=2, value_dim=4)).attention_width
        == 3 * 2 * 6
    )
    # Three encoder layers attend once, and one decoder layer twice.
    assert count(TransformerConfig(**base, cross_attention=True, decoder_layers=1)).attention_width == 5 * 8
