"""Each kind of run, worked by hand from docs/method.md. Only the fitted constants are shared."""

from math import hypot

import numpy as np
import pytest
from pytest import approx

from costcore import InputError, Scenario, estimate, estimate_grid
from costcore.catalog.fitted import fitted
from costcore.estimator.cautions import Caution
from costcore.estimator.steps import Key

FIT = fitted()
PEAK, BANDWIDTH, CARD = 989e12, 3350e9, 81_559 * 2**20
# Llama 2 7B: 32 layers of 4,096, an MLP of 11,008 and a vocabulary of 32,000.
N = 6_738_415_616
IN_PRODUCTS = N - 32_000 * 4096 - 65 * 4096
ADAPTERS = 16 * 32 * (4 * 2 * 4096 + 3 * (4096 + 11_008))
STEADY = {"downtime_overhead": 0, "restarts_overhead": 0}
TEXT = Scenario(
    workload="sft", model="llama-2-7b", examples=50_000, tokens_per_example=500, passes=2, gpus=1, **STEADY
)
SET = TEXT.edit(micro_batch=4, batch_sequences=32, recompute="off", method="lora", seq_len=1000)
ROLLOUT = {"steps": 100, "prompts_per_step": 64, "samples_per_prompt": 4, "prompt_tokens": 200}
GRPO = Scenario(workload="grpo", model="llama-2-7b", gpus=8, response_tokens=800, **ROLLOUT, **STEADY)


def forward(span):
    return 2 * IN_PRODUCTS + 4 * 32 * 4096 * span


def arithmetic(flops):
    starved = (PEAK / BANDWIDTH / 200) ** FIT.trainer.bandwidth_exponent
    return flops / PEAK * starved / FIT.trainer.utilisation


def seconds_per_token(run):
    return estimate(run).likely.gpu_hours * 3600 / run.total_tokens


@pytest.mark.parametrize(
    ("run", "tokens", "per_token"),
    [
        (TEXT, 50e6, 6 * N),
        (TEXT.edit(method="qlora"), 50e6, 4 * N),
        (TEXT.edit(workload="dpo"), 100e6, 8 * N),
        (TEXT.edit(workload="dpo", method="lora"), 100e6, 6 * N),
        (TEXT.edit(workload="distill", teacher="70B"), 50e6, 6 * N + 2 * 70e9),
        (GRPO, 25.6e6, 12 * N),
        (GRPO.edit(workload="ppo"), 25.6e6, 20 * N),
    ],
)
def test_tokens_and_flops(run, tokens, per_token):
    result = estimate(run)
    assert (run.total_tokens, result.flops) == approx((tokens, tokens * per_token))
    assert sum(phase.gpu_hours for phase in result.phases) == approx(result.likely.gpu_hours)


def test_the_workload_follows_from_the_method():
    run = Scenario(params=7e9, tokens=1e9)
    assert [run.edit(method=method).kind.id for method in ("full", "lora", "qlora")] == [
        "pretrain",
        "sft",
        "sft",
    ]


def test_an_unpacked_lora_fine_tune():
    # Frozen weights cost a forward and one backward product; attention is trained through in full.
    flops, fit = 4 * IN_PRODUCTS + 12 * 32 * 4096 * 500, FIT.trainer
    floor = 32 * fit.floor_s / (4 * 500)
    update = ADAPTERS * fit.update_bytes / BANDWIDTH / (32 * 500)
    assert seconds_per_token(SET) == approx(hypot(arithmetic(flops * 4**0.3), floor) + update)


def test_a_packed_fine_tune_that_recomputes():
    flops, fit = 4 * IN_PRODUCTS + 12 * 32 * 4096 * 500 + forward(500), FIT.trainer
    floor = 32 * 4 / 3 * fit.floor_s / (4 * 1000)
    update = ADAPTERS * fit.update_bytes / BANDWIDTH / (32 * 1000)
    assert seconds_per_token(SET.edit(packing="on", recompute="on")) == approx(
        hypot(arithmetic(flops), floor) + update
    )


@pytest.mark.parametrize("micro_batch", [1, 8])
def test_qlora_costs_a_fixed_time_for_each_micro_batch(micro_batch):
    lora = SET.edit(micro_batch=micro_batch)
    extra = seconds_per_token(lora.edit(method="qlora")) - seconds_per_token(lora)
    assert extra * micro_batch * 500 == approx(N * FIT.trainer.unpack_bytes / BANDWIDTH)


def test_offloading_costs_a_fixed_time_for_each_step():
    full = SET.edit(method="full")
    extra = seconds_per_token(full.edit(offload="on")) - seconds_per_token(full)
    assert extra * 32 * 500 == approx(N / 1e9 * FIT.trainer.offload_s)


def test_packing_short_examples_is_worth_what_was_measured():
    # torchtune and open-instruct report 3.4 and 8 times.
    short = SET.edit(tokens_per_example=200, seq_len=4096, micro_batch=2)
    assert 2 < seconds_per_token(short) / seconds_per_token(short.edit(packing="on")) < 9


def test_stated_recomputation_slows_pretraining_by_about_its_extra_forward_pass():
    run = Scenario(model="llama-2-7b", tokens=1e11, gpus=8)
    slower = estimate(run.edit(recompute="on")).likely.gpu_hours / estimate(run).likely.gpu_hours
    assert slower == approx(4 / 3, rel=0.02)


def test_phases_share_the_hours_by_their_flops():
    hours = {phase.name: phase.gpu_hours for phase in estimate(TEXT.edit(workload="dpo")).phases}
    assert hours["train"] / hours["score"] == approx(3)
    taught = estimate(TEXT.edit(workload="distill", teacher="llama-2-7b")).phases
    assert [phase.name for phase in taught] == ["teacher", "train"]
    assert taught[1].gpu_hours / taught[0].gpu_hours == approx(3)


def step_seconds(run):
    return estimate(run).likely.wall_hours * 3600 / run.steps


def test_a_longer_cap_adds_its_serial_time_on_any_number_of_gpus():
    each_token = 2 * N / (0.6 * BANDWIDTH) + 32 * FIT.rollout.layer_s
    for gpus in (8, 64):
        run = GRPO.edit(gpus=gpus, seq_len=4096, max_response_tokens=1000)
        assert step_seconds(run.edit(max_response_tokens=3000)) - step_seconds(run) == approx(
            2000 * each_token
        )


def test_more_gpus_barely_shorten_long_generation():
    # Qwen3-235B takes 395 s a step on 128 H100 and 312 s on 256.
    run = GRPO.edit(model="qwen3-235b-a22b", prompts_per_step=16, samples_per_prompt=32)
    run = run.edit(response_tokens=5700, max_response_tokens=8000)
    assert 1 < step_seconds(run.edit(gpus=128)) / step_seconds(run.edit(gpus=256)) < 1.4
    assert step_seconds(run.edit(gpus=128, overlap="on")) < step_seconds(run.edit(gpus=128))


def test_seconds_per_step_are_believed_and_narrow_the_range():
    result = estimate(GRPO.edit(seconds_per_step=90))
    assert (result.likely.wall_hours, result.likely.gpu_hours) == approx((2.5, 20))
    assert (result.low.gpu_hours, result.high.gpu_hours) == approx((18, 27))
    assert estimate(TEXT.edit(batch_sequences=100, seconds_per_step=3.6)).likely.wall_hours == approx(1)


@pytest.mark.parametrize("change", [{"response_tokens": 3000}, {"method": "lora"}, {"overlap": "on"}])
def test_a_change_to_the_work_keeps_a_measured_speed_and_says_so(change):
    measured = GRPO.edit(seconds_per_step=90)
    changed = Scenario.from_json(measured.edit(**change).to_json())
    assert estimate(changed).likely == estimate(measured).likely
    assert Caution.SPEED_OUTDATED in estimate(changed).cautions
    for settled in (
        measured.edit(steps=7),
        changed.edit(seconds_per_step=90),
        changed.edit(measured_with=None),
    ):
        assert Caution.SPEED_OUTDATED not in estimate(settled).cautions


def test_a_measured_step_is_carried_to_more_gpus_with_its_serial_part():
    measured = GRPO.edit(seconds_per_step=90, measured_on=8)
    assert 45 < step_seconds(measured.edit(gpus=16)) < 90


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"workload": "pretrain", "teacher": "70B"}, ("teacher", "pretrain")),
        ({"workload": "pretrain", "method": "lora"}, ("lora", "pretrain")),
        ({"workload": "sft", "samples_per_prompt": 8}, ("samples_per_prompt", "sft")),
        ({"workload": "distill"}, ("teacher", "distill")),
        ({"lora_rank": 8}, ("lora_rank", "full")),
        ({"tokens_per_example": 900, "seq_len": 512}, ("tokens_per_example", "seq_len")),
        ({"workload": "grpo", "tokens_per_example": 900}, ("tokens_per_example", "grpo")),
        (
            {"workload": "grpo", "response_tokens": 900, "max_response_tokens": 512},
            ("(response_tokens)", "(max_response_tokens)"),
        ),
    ],
)
def test_a_senseless_combination_names_both_inputs(changes, named):
    with pytest.raises(InputError) as refusal:
        Scenario.build(params=7e9, tokens=1e9, **changes)
    assert all(name in str(refusal.value) for name in named)


def test_a_timed_step_cannot_outlive_the_assumed_batch_that_it_was_timed_on():
    timed = TEXT.edit(steps=10, batch_sequences=8, batch_is_assumed=True, seconds_per_step=9)
    with pytest.raises(InputError, match="Seconds per step needs"):
        timed.edit(tokens=1e8)


def test_a_grid_refuses_one_senseless_element():
    with pytest.raises(InputError, match="max_response_tokens"):
        estimate_grid(GRPO.edit(max_response_tokens=1000), response_tokens=[500, 1001])


def test_the_expected_peak_of_a_full_fine_tune():
    run = SET.edit(method="full", gpus=8, packing="on")
    tokens, fit = 4 * 1000, FIT.peak
    assert estimate(run).expected_memory == approx(
        {
            "weights": 2 * N / 8,
            "gradients": 2 * N / 8,
            "optimiser": 12 * N / 8,
            "workspace": 4096 * fit.per_width,
            "activations": tokens * 4096 * (32 * fit.per_layer + 34),
            "logits": tokens * 32_000 * fit.per_logit,
        }
    )
    lean = estimate(run.edit(recompute="on", optimizer="adamw-8bit")).expected_memory
    assert (lean["activations"], lean["optimiser"]) == approx((tokens * 4096 * (2 * 32 + 34), 2 * N / 8))
    assert not {"gradients", "optimiser"} & estimate(run.edit(offload="on")).expected_memory.keys()


@pytest.mark.parametrize(
    ("run", "extra"),
    [
        (TEXT.edit(workload="dpo", gpus=8), {"reference": 2 * N / 8}),
        (TEXT.edit(workload="dpo", gpus=8, method="lora"), {}),
        (TEXT.edit(workload="distill", gpus=8, teacher=70e9), {"teacher": 140e9 / 8}),
        (
            GRPO.edit(workload="ppo", gpus=64),
            {
                "reference": 2 * N / 64,
                "critic": 16 * N / 64,
                "generation cache": 256_000 * 4 * 32 * 4096 / 64,
            },
        ),
    ],
)
def test_the_other_models_and_the_cache_take_memory_where_they_exist(run, extra):
    parts = estimate(run.edit(micro_batch=1)).expected_memory
    others = ("reference", "critic", "teacher", "generation cache")
    assert {part: parts[part] for part in others if part in parts} == approx(extra)


def test_only_stated_settings_make_a_fine_tune_not_fit():
    # 7B takes 108 GB with AdamW and 40 GB with its 8-bit form; the card has 86.
    assert estimate(TEXT).fits
    assert estimate(TEXT).steps(Key.OPTIMISER)[0].origin.kind == "assumed"
    assert not estimate(TEXT.edit(optimizer="adamw")).fits
    assert estimate(TEXT.edit(optimizer="adamw", offload="on")).fits
    assert not estimate(SET.edit(micro_batch=64, packing="on", seq_len=4096)).fits


def test_a_full_fine_tune_may_count_on_the_host_but_is_warned():
    # This ran, with ZeRO-3's offloading.
    run = Scenario(
        workload="sft", params=14.77e9, tokens=1e9, seq_len=1024, micro_batch=20, gpu="rtx-4090", gpus=1
    )
    assert estimate(run).fits
    assert Caution.TIGHT_MEMORY in estimate(run).cautions
    assert not estimate(run.edit(offload="off")).fits
    large = run.edit(params=70e9, micro_batch=1)
    assert estimate(large).min_gpus >= estimate(large.edit(method="lora")).min_gpus >= 6


def test_the_assumed_settings_hold_an_8b_lora_on_a_24_gb_card():
    assert estimate(TEXT.edit(model="llama-3.1-8b", method="lora", gpu="rtx-4090")).warnings == []


def test_offloading_never_lowers_the_bill():
    run = GRPO.edit(model="llama-3.1-8b")
    assert estimate(run.edit(offload="on")).likely.cost_usd > estimate(run).likely.cost_usd


def test_an_unstated_count_grows_with_the_model():
    grid = estimate_grid(GRPO.edit(gpu="rtx-4090", gpus=None), params=np.geomspace(1e9, 1e12, 100))
    assert np.all(np.diff(grid.resolved.gpus) >= 0)


def test_a_peak_over_the_card_is_a_warning_though_the_bound_fits():
    tight = estimate(SET.edit(packing="on", micro_batch=16))
    assert tight.fits
    assert tight.expected_memory_bytes > CARD
    assert Caution.TIGHT_MEMORY in tight.cautions
    assert Caution.TIGHT_MEMORY not in estimate(SET).cautions


def test_an_unstated_count_holds_the_expected_peak():
    for run in (TEXT, GRPO, GRPO.edit(workload="ppo")):
        large = estimate(run.edit(model="llama-3.1-70b", gpus=None))
        assert large.expected_memory_bytes <= CARD * 1.001
        assert large.gpus <= 32


@pytest.mark.parametrize(
    ("run", "varied"),
    [
        (TEXT, {"examples": [1e3, 1e6], "tokens_per_example": [90, 9000], "micro_batch": [1, 16]}),
        (
            TEXT.edit(workload="dpo", method="qlora"),
            {"passes": [1, 3], "lora_rank": [8, 256], "gpus": [1, 64]},
        ),
        (TEXT.edit(workload="distill", teacher=70e9), {"teacher": [1e9, 4e11], "params": [1e8, 3e10]}),
        (GRPO, {"steps": [1, 900], "response_tokens": [50, 9000], "samples_per_prompt": [1, 64]}),
        (GRPO.edit(workload="ppo", overlap="on"), {"gpus": [1, 512], "prompts_per_step": [8, 4096]}),
        (GRPO.edit(seconds_per_step=90, measured_on=8), {"gpus": [4, 64], "params": [1e9, 3e10]}),
    ],
)
def test_a_grid_equals_its_runs(run, varied):
    grid = estimate_grid(run, **varied)
    for row in range(2):
        one = estimate(run.edit(**{field: values[row] for field, values in varied.items()}))
        assert np.array([grid.likely.cost_usd, grid.high.wall_hours, grid.expected_memory_bytes, grid.fits])[
            :, row
        ] == approx([one.likely.cost_usd, one.high.wall_hours, one.expected_memory_bytes, float(one.fits)])
