import numpy as np
import pytest
from pytest import approx

from costcore import InputError, Scenario, estimate, estimate_grid
from costcore.catalog import rows
from costcore.catalog.offers import Offer, listed_prices
from costcore.catalog.prices import catalog_price
from costcore.estimator.moving import on_gpus
from costcore.formulas import flops

RUN = Scenario(params=7e9, tokens=2e12, gpus=256)


@pytest.mark.parametrize(("rate", "mfu"), [(5762, 0.337), (6667, 0.390)])
def test_torchtitans_mfu(rate, mfu):
    run = Scenario(model="llama-3.1-8b", tokens=1e9, seq_len=8192, tokens_per_second=rate)
    assert estimate(run).mfu == approx(mfu, abs=0.0005)


def test_palms_mfu_without_attention():
    assert flops.mfu(238_300 / 6144, 6 * 540.35e9, 275e12) == approx(0.457, abs=0.0005)


@pytest.mark.parametrize(
    ("chips", "days", "watts", "pue", "grams", "mwh", "tonnes"),
    [
        (512, 20, 310, 1.12, 545, 85.7, 46.7),
        (1024, 30, 289, 1.09, 415, 232, 96.4),
        (10_000, 14.8, 330, 1.10, 429, 1287, 552.1),
    ],
)
def test_pattersons_table(chips, days, watts, pue, grams, mwh, tonnes):
    result = estimate(Scenario(gpu_hours=chips * days * 24, gpus=chips, watts=watts, pue=pue, grid=grams))
    assert (result.energy_kwh, result.co2e_kg) == approx((1000 * mwh, 1000 * tonnes), rel=0.01)


def test_a_region_brings_its_intensity_and_pue():
    energy = estimate(RUN.edit(grid="EU-NORTH-1")).energy
    assert (energy.grid.grams_per_kwh, energy.pue, energy.watts) == (24.71, 1.1, 700)


def test_llama_3_70b_on_eight_h100():
    full = estimate(Scenario(model="llama-3-70b", tokens=1e9, gpus=8))
    state = sum(full.expected_memory[part] for part in ("weights", "gradients", "optimizer"))
    assert state / 2**30 == approx(131, abs=0.5)
    assert not full.fits
    assert estimate(full.run.edit(method="lora")).fits
    assert estimate(full.run.edit(gpus=full.min_gpus)).fits
    assert not estimate(full.run.edit(gpus=full.min_gpus - 8)).fits
    assert estimate(full.run.edit(gpus=None)).fits


@pytest.mark.parametrize(("gpus", "gib"), [(8, 82.4), (128, 67.0)])
def test_torchtitans_peak_memory(gpus, gib):
    run = Scenario(
        model="llama-3.1-8b", tokens=1e11, seq_len=8192, micro_batch=2, recompute="selective", zero=3
    )
    result = estimate(run.edit(gpus=gpus, batch_sequences=2 * gpus))
    assert result.expected_memory_bytes / 2**30 == approx(gib, rel=0.15)


def test_no_count_fits_when_activations_fill_the_card():
    result = estimate(Scenario(model="llama-3-70b", tokens=1e9, seq_len=1e6, tp=1, cp=1))
    assert (result.fits, result.min_gpus) == (False, None)


def test_the_lines_add_up_and_each_can_be_replaced():
    result = estimate(RUN)
    assert result.textbook.cost_usd + sum(line.cost_usd for line in result.lines) == approx(
        result.likely.cost_usd
    )
    off = {f"{line.name}_overhead": 0 for line in result.lines}
    bare = estimate(RUN.edit(**off))
    assert bare.likely == bare.textbook
    # The modeled speed includes communication, so a figure of one's own first takes that out.
    communication = result.step.time.communication / result.step.time.total
    assert bare.textbook.gpu_hours == approx((1 - communication) * result.textbook.gpu_hours)
    assert estimate(RUN.edit(**{**off, "downtime_overhead": "25%"})).likely.gpu_hours == approx(
        1.25 * bare.textbook.gpu_hours
    )


def test_nothing_is_counted_twice():
    measured = estimate(RUN.edit(tokens_per_second=9000))
    assert measured.textbook.gpu_hours == approx(2e12 / 9000 / 3600)
    assert (measured.line("attention").factor, measured.line("communication").factor) == (1, 1)
    assert estimate(RUN.edit(speedups="8:7.5,512:400")).line("communication").factor == 1
    known = estimate(Scenario(gpu_hours=100, price=3))
    assert known.textbook.cost_usd == known.likely.cost_usd == 300


def test_a_speed_is_pinned_to_the_count_that_it_was_stated_with():
    assert Scenario(params=7e9, tokens=2e12, gpus=256, mfu=0.4).edit(gpus=4096).measured_on == 256
    assert RUN.edit(mfu=0.4, measured_on=8).edit(mfu=0.35).measured_on == 8
    assert RUN.edit(mfu=0.4, measured_on=8).edit(mfu=None) == RUN


def test_a_speed_stated_alone_holds_on_the_runs_count_and_charts_keep_that_pin():
    run = RUN.edit(mfu=0.4)
    assert estimate(run.edit(gpus=4096)).line("communication").factor == 1
    moved = estimate(on_gpus(run, 4096))
    assert moved.line("communication").factor > 1.1
    assert estimate_grid(run, gpus=4096).likely.cost_usd == approx(moved.likely.cost_usd)


def test_only_a_speed_in_tokens_narrows_the_range():
    def width(**speed):
        result = estimate(RUN.edit(**speed))
        return result.high.cost_usd / result.low.cost_usd

    assert width(mfu=0.4) == approx(width())
    assert 1 < width(tokens_per_second=9000) < 0.7 * width()
    assert width(tokens_per_second=9000, measured_on=1) > width(tokens_per_second=9000)


def test_small_models_waste_large_clusters_and_large_ones_do_not():
    def efficiency(params, tokens, gpus):
        few, many = estimate_grid(Scenario(params=params, tokens=tokens), gpus=gpus).likely.gpu_hours
        return few / many

    assert efficiency(125e6, 3e11, [8, 4096]) < 0.2
    assert efficiency(125e6, 2e12, [8, 4096]) < 0.5
    assert efficiency(405e9, 15.6e12, [1024, 16_384]) > 0.6


def test_llama_3_405b_was_about_90_percent_productive():
    restarts = estimate(Scenario(model="llama-3.1-405b", tokens=15.6e12, gpus=16_384)).line("restarts")
    assert 1 / restarts.factor == approx(0.9, abs=0.01)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"gpu": "rtx-3090"}, "cover the GeForce RTX 3090"),
        ({"gpu": "mi300x"}, "MI300X"),
        ({"workload": "distill", "teacher": "70B"}, "cover distillation"),
        ({"gpus": 8192}, "more GPUs (8,192) than sequences"),
        ({"speedups": "8:7"}, "extrapolated"),
        ({"mfu": 0.95}, "best matrix product"),
        ({"gpu": "a10g"}, "undated"),
    ],
)
def test_warnings(changes, words):
    assert estimate(RUN).warnings == []
    assert any(words in warning for warning in estimate(RUN.edit(**changes)).warnings)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"params": 0}, "Parameters must be between"),
        ({"params": float("nan")}, "Parameters must be between"),
        ({"params": 10**400}, "Parameters must be between"),
        ({"params": True}, "Parameters must be between"),
        ({"mfu": 40}, "write 40%"),
        ({"mfu": "140%"}, "between 0.1% and 100%"),
        ({"gpus": 2.5}, "whole number"),
        ({"price": 0}, "Price must be between"),
        ({"gpu": "h9000"}, "h100-sxm"),
        ({"gpu": "a100", "precision": "fp8"}, "bf16 or fp16"),
        ({"gpu": "v100-sxm-16", "precision": "bf16"}, "must be fp16"),
        ({"active_params": 8e9}, "cannot exceed"),
        ({"mfu": 0.4, "tokens_per_second": 100}, "not both"),
        ({"mfu": 0.4, "speedups": "8:7", "measured_on": 8}, "not both"),
        ({"speedups": "8:75"}, "speedup on 8 GPUs"),
        ({"speedups": "8"}, "like 8:7.5"),
        ({"grid": "atlantis"}, "gCO2e"),
        ({"tokens": None}, "Tokens are required"),
        ({"colour": "red"}, "'colour' is not a known field"),
        ({"version": 4}, "upgrade"),
    ],
)
def test_bad_input_names_the_field_and_what_is_allowed(fields, words):
    with pytest.raises(InputError) as refusal:
        Scenario.build(**{"params": 7e9, "tokens": 1e12, **fields})
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    "varied",
    [
        {"params": [1e9, -1]},
        {"gpus": [1, 1.5, 2]},
        {"tokens": [np.nan]},
        {"gpu": [1]},
        {"tokens": []},
        {"params": [1e9] * 2, "gpus": [1] * 3},
    ],
)
def test_a_grid_checks_every_element(varied):
    with pytest.raises(InputError):
        estimate_grid(RUN, **varied)


def test_precision_defaults_and_gains():
    assert estimate(RUN.edit(gpu="v100-sxm-16")).resolved.precision == "fp16"
    h800 = RUN.edit(gpu="h800", price=2, gpus=8)
    assert estimate(h800.edit(precision="fp8")).mfu > 1.2 * estimate(h800).mfu
    assert estimate(RUN.edit(gpu="tpu-v6e", precision="fp8")).mfu == estimate(RUN.edit(gpu="tpu-v6e")).mfu


def test_a_gpu_of_the_users_own():
    result = estimate(RUN.edit(gpu="Lab card", peak_tflops=100, memory_gb=48, price=0.5, mfu=0.5))
    assert result.textbook.cost_usd == approx(6 * 7e9 * 2e12 / 50e12 / 3600 * 0.5)
    assert result.energy_kwh is None


def test_samples_need_no_model_and_give_an_mfu_with_flops():
    run = Scenario(samples=3.6e6, samples_per_second=1000, gpu="a100", price=2)
    assert (estimate(run).textbook.cost_usd, estimate(run).mfu, estimate(run).fits) == (2, None, None)
    assert estimate(run.edit(flops_per_sample=31.2e9)).mfu == approx(0.1)


def test_the_default_price_rule():
    offers = [
        Offer("a", "x", 1, as_of="2026-01-01"),
        Offer("b", "x", 2, as_of="2026-01-01"),
        Offer("undated", "x", 50),
        Offer("card only", "x", 60, as_of="2026-01-01", card_only=True),
        Offer("spot only", "x", None, 0.1, as_of="2026-01-01"),
        Offer("undated", "y", 7),
    ]
    assert listed_prices(offers, "x")["on_demand"].usd_per_gpu_hour == 1.5
    assert listed_prices(offers, "y")["on_demand"].basis.endswith("undated")
    assert not listed_prices(offers, "z")
    assert catalog_price("a10g").usd_per_gpu_hour == 1.418


def test_every_catalog_row_has_a_source():
    assert "accelerators" in [table["table"] for table in rows("tables")]
    for table in rows("tables"):
        assert table["source"], table
        # The layouts all have one source, which their table names.
        assert table["table"] == "layouts" or all(row["source"] for row in rows(table["table"])), table
