"""Estimates worked again by hand, from docs/method.md and the makers' figures. Only the fitted constants are shared."""

from math import exp, hypot, log, log2

import pytest
from pytest import approx

from costcore import InputError, Scenario, estimate, estimate_grid
from costcore.catalog.fitted import fitted
from costcore.estimator.cautions import Caution
from costcore.estimator.moving import with_conditions
from costcore.estimator.pricing import on_terms

FIT = fitted().pretraining.step
RANGE = fitted().coverage["pretraining"]
H100_PEAK = 989e12
LLAMA_2_7B = 6_738_415_616
RUN = Scenario(model="llama-2-7b", tokens=2e12, gpus=256, batch_tokens=4e6, price=2)
DDP = RUN.edit(zero=0, micro_batch=1, recompute="off")
# Its input embedding and its norms take part in no product.
PER_TOKEN = 6 * (LLAMA_2_7B - 32_000 * 4096 - 65 * 4096) + 12 * 32 * 4096 * 4096


def ddp_gpu_seconds_per_token(gpus):
    """A step of DDP is its micro-batches, an all-reduce that overlaps with the last one, waiting, and the update."""
    width = (LLAMA_2_7B - 2 * 32_000 * 4096 - 65 * 4096) / (12 * 4096)
    per_token = width * FIT.activation_traffic + 32_000 * FIT.logit_traffic
    traffic = (4096 * per_token + LLAMA_2_7B * FIT.weight_traffic) / 3350e9
    busy = 4096 * PER_TOKEN / (0.9 * 794.5e12) + traffic
    micro_batch = (busy**4 + (32 * FIT.floor_s) ** 4) ** 0.25
    computing = max(4e6 / 4096 / gpus, 1) * micro_batch

    ring = 7 / 8 / (FIT.link_share * 450e9) + (1 - 8 / gpus) / (50e9 * (1 + 7 * FIT.nic_pooling))
    contention = log2(min(gpus / 8, 32)) * FIT.congestion / 50e9
    exposed = hypot(2 * 2 * LLAMA_2_7B * (ring + contention), micro_batch) - micro_batch
    waiting = log2(gpus) * (FIT.latency_s + FIT.stragglers * computing)
    return (computing + exposed + waiting + LLAMA_2_7B * FIT.update_traffic / 3350e9) * gpus / 4e6


def daly(interval, checkpoint, restart, mean):
    return mean * exp(restart / mean) * (exp((interval + checkpoint) / mean) - 1) / interval


def test_a_whole_bill():
    result = estimate(DDP.edit(checkpoint_every=2))
    mfu = PER_TOKEN / ddp_gpu_seconds_per_token(256) / H100_PEAK
    assert result.mfu == approx(mfu)
    textbook = 6 * LLAMA_2_7B * 2e12 / (H100_PEAK * mfu) / 3600
    factors = {
        "attention": PER_TOKEN / (6 * LLAMA_2_7B),
        "communication": 1,  # It is in the MFU.
        "restarts": daly(2, 0.5 / 60, 5 / 60, 50_700 / 256),
        "downtime": 1.1,
    }
    assert {line.name: line.factor for line in result.lines} == approx(factors)
    hours = textbook
    for line in result.lines:
        added = hours * (factors[line.name] - 1)
        assert (line.gpu_hours, line.cost_usd, line.share) == approx((added, 2 * added, added / hours))
        hours += added
    for spend, factor in ((result.likely, 1), (result.low, RANGE.low), (result.high, RANGE.high)):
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


def test_the_range_widens_outside_the_data():
    def upper_end(run):
        result = estimate(run)
        return log(result.high.cost_usd / result.likely.cost_usd)

    assert upper_end(RUN.edit(cp=2)) == approx(hypot(log(RANGE.high), 0.25))
    assert upper_end(RUN.edit(model="mixtral-8x7b", ep=8)) == approx(hypot(log(RANGE.high), 0.25))
    # The largest published run is PaLM's, of 540.35B.
    assert upper_end(RUN.edit(gpu="mi300x")) == approx(hypot(log(RANGE.high), 0.25))
    assert upper_end(DDP.edit(params=540.35e9 * exp(2))) == approx(
        hypot(log(RANGE.high), 0.4 * 2**0.5), rel=1e-3
    )


def test_a_sliding_layer_attends_to_its_window_alone():
    # Mistral 7B's window is 4,096.
    run = RUN.edit(model="mistral-7b")
    at_window, beyond = (estimate(run.edit(seq_len=length)).line("attention") for length in (4096, 32_768))
    assert beyond.factor == at_window.factor > estimate(run.edit(seq_len=2048)).line("attention").factor


# Rank 16 beside each of a layer's seven matrices.
ADAPTERS = 16 * 32 * (4 * 2 * 4096 + 3 * (4096 + 11_008))


@pytest.mark.parametrize(
    ("method", "frozen_bytes", "trained"),
    [
        ("full", 0, LLAMA_2_7B),
        ("lora", 2 * LLAMA_2_7B, ADAPTERS),
        # The embedding and the head stay in 16 bits.
        ("qlora", 0.5 * LLAMA_2_7B + 1.5 * 2 * 32_000 * 4096, ADAPTERS),
    ],
)
def test_the_state_on_each_of_four_gpus(method, frozen_bytes, trained):
    parts = estimate(RUN.edit(method=method, gpus=4, zero=3, optimizer="adamw")).expected_memory
    assert [4 * parts[name] for name in ("weights", "gradients", "optimizer")] == approx(
        [frozen_bytes + 2 * trained, 2 * trained, 12 * trained]
    )


def test_65b_fits_one_48_gb_card_in_4_bits_and_not_in_16():
    run = Scenario(params=65e9, tokens=1e8, seq_len=512, gpu="l40s", gpus=1)
    assert [estimate(run.edit(method=method)).fits for method in ("qlora", "lora")] == [True, False]


def test_a_measured_range_widens_with_each_doubling_and_with_the_change_in_communication():
    result = estimate(DDP.edit(tokens_per_second=9000, measured_on=8, gpus=64))
    slowdown = ddp_gpu_seconds_per_token(64) / ddp_gpu_seconds_per_token(8)
    assert result.line("communication").factor == approx(slowdown)
    doubt = hypot(0.5 * log(slowdown), 0.03 * 3)
    assert result.low.cost_usd / result.likely.cost_usd == approx(exp(-hypot(log(0.9), doubt)))
    assert result.high.cost_usd / result.likely.cost_usd == approx(exp(hypot(log(1.35), doubt)))


def test_a_speed_carried_to_twice_the_size_about_halves_and_gains_doubt():
    measured = Scenario(params=1e9, samples=3.6e9, samples_per_second=1000, gpus=1)
    carried = estimate(measured.edit(params=2e9))
    slowdown = carried.textbook.gpu_hours / 1000
    assert 1.25 < slowdown <= 2
    assert carried.high.cost_usd / carried.likely.cost_usd == approx(
        exp(hypot(log(1.35), 0.15, 0.2 * log(slowdown)))
    )


def test_no_end_of_the_range_and_no_smaller_count_beats_the_peak():
    fast = estimate(RUN.edit(mfu=0.95, gpus=8))
    assert fast.low.gpu_hours == approx(6 * LLAMA_2_7B * 2e12 / H100_PEAK / 3600)
    # The H100's best measured matrix product runs at 794.5 TFLOP/s.
    fewer = estimate(RUN.edit(mfu=0.7, measured_on=16_384, gpus=8))
    assert fewer.line("communication").factor == approx(0.7 * H100_PEAK / 794.5e12)


def test_known_hours_give_the_whole_runs_mfu():
    # Llama 2 7B's published A100-hours.
    result = estimate(RUN.edit(gpu="a100", gpu_hours=184_320))
    assert result.mfu == approx(2e12 * PER_TOKEN / (184_320 * 3600 * 312e12))
    assert result.low == result.likely == result.high


def test_the_odds_take_a_run_that_never_saves_as_its_wall_time_before_restarts():
    result = estimate(DDP.edit(tokens=1e11, checkpoint_every="never"))
    assert result.bill.checkpointing.interval == approx(1e11 * ddp_gpu_seconds_per_token(256) / 3600 / 256)


def test_a_sample_costs_six_flops_a_weight_and_a_dataset_is_one_pass():
    tabular = estimate(Scenario(params=1e9, samples=1e9, samples_per_second=50_000))
    assert tabular.mfu == approx(50_000 * 6e9 / H100_PEAK)
    assert estimate(Scenario(params=1e9, dataset_tokens=1e10)).flops == 6e19


def test_eight_times_the_size_is_twice_as_deep_and_twice_as_wide():
    shape = estimate_grid(RUN, size_factor=8).bill.resolved.shape
    assert (shape.total, shape.active, shape.layers, shape.hidden) == (
        8 * LLAMA_2_7B,
        8 * LLAMA_2_7B,
        64,
        8192,
    )
    assert 6 * shape.in_products + 12 * shape.attention_width * 4096 == approx(
        8 * PER_TOKEN - 12 * 64 * 8192 * 4096
    )


def test_a_speed_measured_with_a_preset_holds_for_its_size_and_one_with_experts_improves_without_them():
    from_preset = DDP.edit(tokens_per_second=7000).edit(params=LLAMA_2_7B)
    assert estimate(from_preset).textbook.gpu_hours == approx(2e12 / 7000 / 3600, rel=0.1)
    from_experts = RUN.edit(params=56e9, active_params=7e9, tokens_per_second=3000).edit(params=7e9)
    assert estimate(from_experts).textbook.gpu_hours < 2e12 / 3000 / 3600


def test_a_size_typed_over_mixtral_keeps_its_active_share():
    run = Scenario(model="mixtral-8x7b", tokens=1e12)
    assert estimate(run.edit(params=1e11)).flops == approx(6 * 1e11 * 12.88 / 46.7 * 1e12, rel=1e-3)
    assert estimate(run.edit(params=1e11, active_params=None)).flops == approx(6e23)


@pytest.mark.parametrize("speed", [{"mfu": 0.4}, {"sustained_tflops": 494.5}, {"gpu_hours": 1e5}])
def test_a_speed_tied_to_its_conditions_keeps_its_pin_and_its_bill(speed):
    run = RUN.edit(**speed, measured_on=64)
    tied = with_conditions(run)
    assert (tied.measured_with.gpu, tied.measured_on) == ("h100-sxm", 64)
    assert estimate(tied).likely == estimate(run).likely


def test_an_emptied_pin_follows_the_count_again():
    run = RUN.edit(mfu=0.4, measured_on=8).edit(measured_on=None).edit(gpus=1024)
    assert estimate(run).line("communication").factor == 1


@pytest.mark.parametrize(
    ("caution", "without", "raised"),
    [
        (Caution.MORE_GPUS_THAN_SEQUENCES, {"batch_tokens": 256 * 4096}, {"batch_tokens": 255 * 4096}),
        (Caution.IDLE_RANKS, {"batch_sequences": 256, "zero": 3}, {"batch_sequences": 255, "zero": 3}),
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


@pytest.mark.parametrize("gpus", [16, 128, 512, 960])
def test_gpus_are_mostly_wasted_once_they_wait_for_half_of_a_step(gpus):
    wasted = Caution.MOSTLY_WASTED in estimate(DDP.edit(gpus=gpus)).cautions
    update = LLAMA_2_7B * FIT.update_traffic / 3350e9 * gpus / 4e6
    assert wasted == (ddp_gpu_seconds_per_token(gpus) > 2 * (ddp_gpu_seconds_per_token(8) + update))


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
    assert estimate(Scenario(gpu_hours=100)).gpus == 8


def test_a_typed_spot_price_stands_in_where_the_catalog_has_no_on_demand_offer():
    result = estimate(on_terms(RUN.edit(gpu="mi355x", spot=True, price=3), "on_demand"))
    assert (result.usd_per_gpu_hour, result.origins["price"].kind) == (3, "assumed")
