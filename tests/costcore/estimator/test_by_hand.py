"""Estimates worked again by hand, from docs/method.md and the makers' figures. Only the fitted constants are shared."""

from math import exp, hypot, log, log2

import pytest
from pytest import approx

from costcore import Scenario, estimate
from costcore.catalog.fitted import fitted

FIT = fitted()
H100_PEAK = 989e12
LLAMA_2_7B = 6_738_415_616
RUN = Scenario(model="llama-2-7b", tokens=2e12, gpus=256, batch_tokens=4e6, price=2)
# Its input embedding and its norms take part in no product.
PER_TOKEN = 6 * (LLAMA_2_7B - 32_000 * 4096 - 65 * 4096) + 12 * 32 * 4096 * 4096


def step_over_compute(gpus):
    exchange = 4 * LLAMA_2_7B * (7 / 8 / 450e9 + (1 - 8 / gpus) / (8 * 50e9))
    computing = 4e6 * PER_TOKEN / H100_PEAK / gpus
    per_doubling, exposed, latency = FIT.scaling
    return 1 + per_doubling * log2(gpus) + (exposed * exchange + latency * log2(gpus)) / computing


def daly(interval, checkpoint, restart, mean):
    return mean * exp(restart / mean) * (exp((interval + checkpoint) / mean) - 1) / interval


def test_a_whole_bill():
    result = estimate(RUN.edit(checkpoint_every=2))
    textbook = 6 * LLAMA_2_7B * 2e12 / (H100_PEAK * FIT.family_mfu["H100"]) / 3600
    factors = {
        "attention": PER_TOKEN / (6 * LLAMA_2_7B),
        "communication": step_over_compute(256) / step_over_compute(8),
        "restarts": daly(2, 0.5 / 60, 5 / 60, 50_700 / 256),
        "downtime": 1.1,
    }
    assert {line.name: line.factor for line in result.lines} == approx(factors)
    hours = textbook
    for line in result.lines:
        added = hours * (factors[line.name] - 1)
        assert (line.gpu_hours, line.cost_usd, line.share) == approx((added, 2 * added, added / hours))
        hours += added
    for spend, factor in ((result.likely, 1), (result.low, FIT.low_factor), (result.high, FIT.high_factor)):
        assert (spend.gpu_hours, spend.wall_hours, spend.cost_usd) == approx(
            (factor * hours, factor * hours / 256, factor * hours * 2)
        )


@pytest.mark.parametrize(
    ("times", "checkpoint", "restart"),
    [
        ({}, 3 / 60, 15 / 60),
        ({"checkpoint_takes": 0.2, "restart_takes": 0}, 0.2, 0),
        ({"restart_takes": 1}, 0.05, 1),
    ],
)
def test_restarts_on_spot(times, checkpoint, restart):
    result = estimate(RUN.edit(interrupt_every=10, checkpoint_every=2, **times))
    assert result.line("restarts").factor == approx(daly(2, checkpoint, restart, 1 / (1 / 10 + 256 / 50_700)))


def test_a_run_that_never_saves_is_one_interval_long():
    result = estimate(Scenario(gpu_hours=80, gpus=8, interrupt_every=20, checkpoint_every="never"))
    assert result.line("restarts").factor == approx(daly(10, 0, 0.25, 1 / (1 / 20 + 8 / 50_700)))


@pytest.mark.parametrize(
    ("changes", "share"),
    [
        ({"method": "lora"}, 1),
        ({"method": "qlora"}, 0.75),
        ({"precision": "fp8"}, FIT.fp8_gain),
        ({"params": 40e9, "active_params": 10e9}, FIT.sparse_speed**0.75),
    ],
)
def test_what_changes_the_assumed_speed(changes, share):
    assert estimate(RUN.edit(**changes)).mfu == approx(share * FIT.family_mfu["H100"])


@pytest.mark.parametrize(
    ("method", "frozen_bits", "trained"), [("full", 0, 1), ("lora", 16, 0.005), ("qlora", 4, 0.005)]
)
def test_memory_on_each_of_four_gpus(method, frozen_bits, trained):
    each = LLAMA_2_7B / 4
    assert estimate(RUN.edit(method=method, gpus=4)).memory_bytes == approx(
        {
            "weights": each * (frozen_bits / 8 + 2 * trained),
            "gradients": each * 2 * trained,
            "optimiser": each * 12 * trained,
            "activations": 4096 * 4096 * (2 * 32 + 34) + 2 * 4096 * 32_000,
        }
    )


def test_65b_fits_one_48_gb_card_in_4_bits_and_not_in_16():
    run = Scenario(params=65e9, tokens=1e8, seq_len=512, gpu="l40s", gpus=1)
    assert [estimate(run.edit(method=method)).fits for method in ("qlora", "lora")] == [True, False]


def test_a_measured_range_widens_by_half_of_the_change_in_communication():
    result = estimate(RUN.edit(tokens_per_second=9000, measured_on=8, gpus=1024))
    doubt = 0.5 * log(step_over_compute(1024) / step_over_compute(8))
    assert result.low.cost_usd / result.likely.cost_usd == approx(exp(-hypot(log(0.9), doubt)))
    assert result.high.cost_usd / result.likely.cost_usd == approx(exp(hypot(log(1.35), doubt)))


def test_a_speed_carried_to_twice_the_size_halves_and_gains_a_fifth_of_log_2_in_doubt():
    measured = Scenario(params=1e9, samples=3.6e9, samples_per_second=1000, gpus=1)
    carried = estimate(measured.edit(params=2e9))
    assert carried.textbook.gpu_hours == approx(2000)
    assert carried.high.cost_usd / carried.likely.cost_usd == approx(exp(hypot(log(1.35), 0.2 * log(2))))


def test_no_end_of_the_range_and_no_smaller_count_beats_the_peak():
    fast = estimate(RUN.edit(mfu=0.95, gpus=8))
    assert fast.low.gpu_hours == approx(6 * LLAMA_2_7B * 2e12 / H100_PEAK / 3600)
    fewer = estimate(RUN.edit(mfu=0.9, measured_on=16_384, gpus=8))
    assert fewer.line("communication").factor == approx(0.9)


def test_known_hours_give_the_whole_runs_mfu():
    # Llama 2 7B's published A100-hours.
    result = estimate(RUN.edit(gpu="a100", gpu_hours=184_320))
    assert result.mfu == approx(2e12 * PER_TOKEN / (184_320 * 3600 * 312e12))
    assert result.low == result.likely == result.high
