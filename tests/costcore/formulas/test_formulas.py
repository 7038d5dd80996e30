"""Each formula against a published figure, a case worked by hand, or a second way to compute it."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize

from costcore.formulas import flops, interruptions, memory, scaling, speed
from costcore.formulas.growth import LOSS_LAWS
from costcore.formulas.transformer import Block, TransformerConfig, around_layers, stack

LINKS = scaling.Interconnect(gpus_per_node=8, node_bytes_per_s=400e9, network_bytes_per_s=50e9)


def test_the_typical_shape_is_llama_2_7bs():
    assert flops.typical_shape(12 * 32 * 4096**2) == approx((32, 4096))


@pytest.mark.parametrize(
    ("tokens", "batch"), [(1e5, 1e5), (1e9, 5e5), (1e10, 5e5), (1e11, 1_475_605), (1e14, 16e6)]
)
def test_the_typical_batch(tokens, batch):
    assert flops.typical_batch_tokens(tokens) == approx(batch)


def test_recomputing_frozen_weights_makes_4n_into_6n():
    assert flops.hfu(0.4, per_weight=4) == approx(0.6)


def test_llama_3_8bs_activations_by_korthikantis_table():
    sbh = 8192 * 1 * 4096
    saved_inputs, live_layer, logits = 32 * 2 * sbh, 34 * sbh, 2 * 8192 * 128_256
    assert memory.activation_bytes(32, 4096, 128_256, 8192) == saved_inputs + live_layer + logits


@pytest.mark.parametrize(
    ("activations", "gpus"), [(0, 2), (30, 2), (31, 3), (79.5, 200), (80, np.inf), (99, np.inf)]
)
def test_the_fewest_gpus_for_100_bytes_of_state_on_cards_of_80(activations, gpus):
    assert memory.fewest_gpus(100.0, activations, 80.0) == gpus


@pytest.mark.parametrize(
    ("gpus", "seconds"), [(1, 0), (2, 0.005), (8, 0.00875), (16, 0.00875 + 0.005), (32, 0.00875 + 0.0075)]
)
def test_a_ring_sends_twice_the_gradients_less_its_own_share(gpus, seconds):
    # 2 GB of gradients. Both inside a node and over its eight ports, 400 GB/s.
    assert scaling.gradient_exchange_seconds(1e9, gpus, LINKS) == approx(seconds)


def test_a_step_on_16_gpus_by_hand():
    fit = scaling.ScalingConstants(per_doubling=0.01, exposed_share=0.5, latency_s=0.002)
    computing = 8 / 16
    waiting = 4 * 0.01 * computing + 0.5 * 0.01375 + 4 * 0.002
    assert scaling.step_slowdown(16, 1e9, 8, LINKS, fit) == approx((computing + waiting) / computing)
    assert scaling.step_slowdown(1, 1e9, 8, LINKS, fit) == 1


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


def test_routing_slows_a_model_by_its_idle_share():
    assert speed.routing_speed(np.array([0, 0.5, 1]), 0.64) == approx([1, 0.8, 0.64])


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
