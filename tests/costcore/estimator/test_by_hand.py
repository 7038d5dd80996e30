"""Estimates worked again by hand, from docs/method.md and the makers' figures. Only the fitted constants are shared."""

from math import exp, hypot, log, log2

import pytest
from pytest import approx

from costcore import InputError, Scenario, estimate, estimate_grid
from costcore.catalog.fitted import fitted
from costcore.estimator import overheads
from costcore.estimator.cautions import Caution
from costcore.estimator.moving import portable
from costcore.estimator.pricing import on_terms
from costcore.estimator.resolved import resolve
from costcore.estimator.steps import Key

FIT = fitted()
H100_PEAK = 989e12
LLAMA_2_7B = 6_738_415_616
RUN = Scenario(model="llama-2-7b", tokens=2e12, gpus=256, batch_tokens=4e6, price=2)
# Its input embedding and its norms take part in no product.
PER_TOKEN = 6 * (LLAMA_2_7B - 32_000 * 4096 - 65 * 4096) + 12 * 32 * 4096 * 4096


def h100_mfu(active):
    exponent, by_size = FIT.bandwidth
    return FIT.pooled_mfu * (H100_PEAK / 3350e9 / 200) ** -(exponent + by_size * log(active / 7e9))


def step_over_compute(gpus):
    exchange = 4 * LLAMA_2_7B * (7 / 8 / 450e9 + (1 - 8 / gpus) / (8 * 50e9))
    computing = 4e6 * PER_TOKEN / H100_PEAK / gpus
    per_doubling, exposed, latency = FIT.scaling
    return 1 + per_doubling * log2(gpus) + (exposed * exchange + latency * log2(gpus)) / computing


def daly(interval, checkpoint, restart, mean):
    return mean * exp(restart / mean) * (exp((interval + checkpoint) / mean) - 1) / interval


def test_a_whole_bill():
    result = estimate(RUN.edit(checkpoint_every=2))
    textbook = 6 * LLAMA_2_7B * 2e12 / (H100_PEAK * h100_mfu(LLAMA_2_7B)) / 3600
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
        ({"params": 1e9}, h100_mfu(1e9) / h100_mfu(LLAMA_2_7B)),
        ({"precision": "fp8"}, FIT.fp8_gain),
        ({"params": 4 * LLAMA_2_7B, "active_params": LLAMA_2_7B}, FIT.sparse_speed**0.75),
    ],
)
def test_what_changes_the_assumed_speed(changes, share):
    assert estimate(RUN.edit(**changes)).mfu == approx(share * h100_mfu(LLAMA_2_7B))


def test_the_range_widens_outside_the_data():
    def upper_end(run):
        result = estimate(run)
        return log(result.high.cost_usd / result.likely.cost_usd)

    # The largest published run is PaLM's, of 540.35B.
    assert upper_end(RUN.edit(gpu="mi300x")) == approx(hypot(log(FIT.high_factor), 0.25))
    assert upper_end(RUN.edit(params=540.35e9 * exp(2))) == approx(hypot(log(FIT.high_factor), 0.4))


def test_a_sliding_layer_attends_to_its_window_alone():
    # Mistral 7B's window is 4,096.
    run = RUN.edit(model="mistral-7b")
    at_window, beyond = (estimate(run.edit(seq_len=length)).line("attention") for length in (4096, 32_768))
    assert beyond.factor == at_window.factor > estimate(run.edit(seq_len=2048)).line("attention").factor


# Rank 16 beside each of a layer's seven matrices.
ADAPTED = 16 * 32 * (4 * 2 * 4096 + 3 * (4096 + 11_008)) / LLAMA_2_7B


@pytest.mark.parametrize(
    ("method", "frozen_bits", "trained", "logits"),
    [("full", 0, 1, 32_000), ("lora", 16, ADAPTED, 0), ("qlora", 4, ADAPTED, 0)],
)
def test_memory_on_each_of_four_gpus(method, frozen_bits, trained, logits):
    each = LLAMA_2_7B / 4
    assert estimate(RUN.edit(method=method, gpus=4, optimizer="adamw")).memory_bytes == approx(
        {
            "weights": each * (frozen_bits / 8 + 2 * trained),
            "gradients": each * 2 * trained,
            "optimiser": each * 12 * trained,
            "activations": 4096 * 4096 * (2 * 32 + 34) + 2 * 4096 * logits,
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


def test_the_odds_take_a_run_that_never_saves_as_its_wall_time_before_restarts():
    job = resolve(RUN.edit(tokens=1e11, checkpoint_every="never"))
    hours = 1e11 * PER_TOKEN / (H100_PEAK * h100_mfu(LLAMA_2_7B)) / 3600
    wall = hours * step_over_compute(256) / step_over_compute(8) / 256
    assert overheads.restart_plan(job, overheads.bill(job)).interval == approx(wall)


def test_a_sample_costs_six_flops_a_weight_and_a_dataset_is_one_pass():
    tabular = estimate(Scenario(params=1e9, samples=1e9, samples_per_second=50_000))
    assert tabular.mfu == approx(50_000 * 6e9 / H100_PEAK)
    assert estimate(Scenario(params=1e9, dataset_tokens=1e10)).flops == 6e19


def test_eight_times_the_size_is_twice_as_deep_and_twice_as_wide():
    shape = estimate_grid(RUN, size_factor=8).resolved.shape
    assert (shape.total, shape.active, shape.layers, shape.hidden) == (
        8 * LLAMA_2_7B,
        8 * LLAMA_2_7B,
        64,
        8192,
    )
    assert 6 * shape.in_products + 12 * shape.attention_width * 4096 == approx(
        8 * PER_TOKEN - 12 * 64 * 8192 * 4096
    )


def test_a_speed_measured_with_a_preset_or_with_experts_is_carried_by_their_flops():
    # From size alone 6.44B is 32 layers of 4,096, and eight times that is 64 of 8,192.
    small = 12 * 32 * 4096**2
    per_token = 6 * small + 12 * 32 * 4096 * 4096
    from_preset = RUN.edit(tokens_per_second=7000).edit(params=small)
    assert estimate(from_preset).textbook.gpu_hours == approx(2e12 / (7000 * PER_TOKEN / per_token) / 3600)
    from_experts = RUN.edit(params=8 * small, active_params=small, tokens_per_second=7000).edit(params=small)
    assert estimate(from_experts).textbook.gpu_hours == approx(2e12 / 7000 / 3600)


def test_a_size_typed_over_mixtral_keeps_its_active_share():
    run = Scenario(model="mixtral-8x7b", tokens=1e12)
    assert estimate(run.edit(params=1e11)).flops == approx(6 * 1e11 * 12.88 / 46.7 * 1e12, rel=1e-3)
    assert estimate(run.edit(params=1e11, active_params=None)).flops == approx(6e23)


@pytest.mark.parametrize(
    ("speed", "mfu"),
    [({"sustained_tflops": 494.5}, 0.5), ({"gpu_hours": 1e5}, 2e12 * PER_TOKEN / (1e5 * 3600 * H100_PEAK))],
)
def test_a_speed_restated_as_an_mfu_keeps_its_pin_and_its_bill(speed, mfu):
    run = RUN.edit(**speed, measured_on=64)
    moved = portable(run)
    assert (moved.mfu, moved.measured_on) == (approx(mfu), 64)
    assert estimate(moved).likely.gpu_hours == approx(estimate(run).likely.gpu_hours)


def test_an_emptied_pin_follows_the_count_again():
    run = RUN.edit(mfu=0.4, measured_on=8).edit(measured_on=None).edit(gpus=1024)
    assert estimate(run).line("communication").factor == 1


@pytest.mark.parametrize(
    ("caution", "without", "raised"),
    [
        (Caution.MORE_GPUS_THAN_SEQUENCES, {"batch_tokens": 256 * 4096}, {"batch_tokens": 255 * 4096}),
        (Caution.PAST_SPEEDUP_TABLE, {"speedups": "256:200"}, {"speedups": "255:200"}),
        (Caution.SEQUENCE_TOO_LONG, {"seq_len": 4096}, {"seq_len": 4097}),
        # Daly's formula gives 1.8× and 2.7×.
        (Caution.MAY_NEVER_FINISH, {"interrupt_every": 1}, {"interrupt_every": 0.5}),
        (Caution.OUTSIDE_DATA, {"gpu": "b200", "tokens_per_second": 7000}, {"gpu": "b200"}),
    ],
)
def test_where_each_warning_starts(caution, without, raised):
    assert caution not in estimate(RUN.edit(**without)).cautions
    assert caution in estimate(RUN.edit(**raised)).cautions


@pytest.mark.parametrize("gpus", [256, 2048, 4096, 16_384])
def test_gpus_are_mostly_wasted_once_a_step_is_twice_its_compute(gpus):
    wasted = Caution.MOSTLY_WASTED in estimate(RUN.edit(gpus=gpus)).cautions
    assert wasted == (step_over_compute(gpus) > 2)


def test_the_working_gives_the_network_that_it_used():
    (step,) = estimate(RUN).steps(Key.COMMUNICATION)
    assert step.source.endswith(
        "15.6k tokens per GPU per step, nodes of 8, 450 GB/s inside a node and 50 between"
    )


def test_a_speed_of_the_peak_is_taken_and_a_hair_more_is_refused():
    assert estimate(RUN.edit(sustained_tflops=989)).mfu == 1
    with pytest.raises(InputError, match="100% is the limit") as refusal:
        estimate(RUN.edit(sustained_tflops=990))
    assert refusal.value.field == "sustained_tflops"


def test_a_speed_in_fp8_may_pass_the_16_bit_peak_but_not_its_own():
    fast = RUN.edit(precision="fp8", sustained_tflops=1200)
    assert estimate(fast).mfu == approx(1200 / 989)
    assert estimate(fast).line("communication").factor == 1
    with pytest.raises(InputError, match="200% is the limit"):
        estimate(fast.edit(sustained_tflops=2000))


def test_the_count_is_one_node_where_memory_cannot_choose_it():
    too_long = Scenario(model="llama-3.1-405b", tokens=1e11, seq_len=131_072)
    assert estimate(Scenario(gpu_hours=100)).gpus == estimate(too_long).gpus == 8


def test_a_typed_spot_price_stands_in_where_the_catalog_has_no_on_demand_offer():
    result = estimate(on_terms(RUN.edit(gpu="mi355x", spot=True, price=3), "on_demand"))
    assert (result.usd_per_gpu_hour, result.origins["price"].kind) == (3, "assumed")
