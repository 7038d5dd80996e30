"""Each kind of run, worked by hand from docs/method.md. Only the fitted constants are shared."""

import numpy as np
import pytest
from pytest import approx

from costcore import InputError, Scenario, estimate, estimate_grid
from costcore.catalog.fitted import fitted
from costcore.estimator.cautions import Caution

FIT = fitted()
TRAINER = FIT.fine_tuning.step
BANDWIDTH, CARD = 3350e9, 81_559 * 2**20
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
    # The best matrix product measured on an H100, of which a model's own reach 90%.
    return flops / (0.9 * 794.5e12)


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


@pytest.mark.parametrize(
    ("changes", "real", "computed", "passes"),
    [({}, 4 * 500, 4 * 500 * 4**0.3, 1), ({"packing": "on", "recompute": "on"}, 4 * 1000, 4 * 1000, 4 / 3)],
)
def test_a_lora_fine_tune_with_padding_and_with_recomputation(changes, real, computed, passes):
    # Frozen weights cost a forward and one backward product; attention is trained through in full.
    flops = 4 * IN_PRODUCTS + 12 * 32 * 4096 * 500 + 3 * (passes - 1) * forward(500)
    width = (IN_PRODUCTS - 32_000 * 4096) / (12 * 4096)
    per_token = passes * width * TRAINER.activation_traffic + 32_000 * TRAINER.logit_traffic
    traffic = (computed * per_token + passes * N * TRAINER.weight_traffic) / BANDWIDTH
    busy, floor = computed * arithmetic(flops) + traffic, passes * 32 * TRAINER.floor_s
    update = ADAPTERS * TRAINER.update_traffic / BANDWIDTH
    # A step is eight micro-batches and one update.
    step = 8 * (busy**4 + floor**4) ** 0.25 + update
    assert seconds_per_token(SET.edit(zero=0, **changes)) == approx(step / (8 * real))


@pytest.mark.parametrize("micro_batch", [1, 8])
def test_qlora_unpacks_its_weights_for_each_micro_batch(micro_batch):
    run = SET.edit(micro_batch=micro_batch, zero=0)
    lora, qlora = (estimate(run.edit(method=method)).step.time for method in ("lora", "qlora"))
    extra = qlora.memory_traffic - lora.memory_traffic
    assert extra == approx(32 / micro_batch * N * TRAINER.unpack_traffic / BANDWIDTH)


def test_offloading_costs_a_fixed_time_for_each_step():
    full = SET.edit(method="full", zero=0)
    extra = seconds_per_token(full.edit(offload="on")) - seconds_per_token(full)
    assert extra * 32 * 500 == approx(N / 1e9 * TRAINER.offload_s)


def test_packing_short_examples_is_worth_what_was_measured():
    # torchtune and open-instruct report 3.4 and 8 times.
    short = SET.edit(tokens_per_example=200, seq_len=4096, micro_batch=2)
    assert 2 < seconds_per_token(short) / seconds_per_token(short.edit(packing="on")) < 9


def test_recomputation_slows_pretraining_by_about_its_extra_forward_pass():
    run = Scenario(model="llama-2-7b", tokens=1e11, gpus=8, zero=1, micro_batch=1)
    off, selective, on = (seconds_per_token(run.edit(recompute=mode)) for mode in ("off", "selective", "on"))
    assert off < selective < on == approx(4 / 3 * off, rel=0.03)


def test_phases_share_the_hours_by_their_flops():
    hours = {phase.name: phase.gpu_hours for phase in estimate(TEXT.edit(workload="dpo")).phases}
    assert hours["train"] / hours["score"] == approx(3)
    taught = estimate(TEXT.edit(workload="distill", teacher="llama-2-7b")).phases
    assert [phase.name for phase in taught] == ["teacher", "train"]
    assert taught[1].gpu_hours / taught[0].gpu_hours == approx(3)


def step_seconds(run):
    return estimate(run).likely.wall_hours * 3600 / run.steps


def test_a_longer_cap_adds_its_serial_time_on_any_number_of_gpus():
    each_token = 2 * N / (0.6 * BANDWIDTH) + 32 * FIT.rollout.decode_s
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


def test_a_measured_step_is_carried_to_more_gpus_with_its_serial_part():
    measured = GRPO.edit(seconds_per_step=90, measured_on=8)
    assert 45 < step_seconds(measured.edit(gpus=16)) < 90


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"workload": "pretrain", "teacher": "70B"}, ("teacher", "pretrain")),
        ({"workload": "sft", "ppo_epochs": 4}, ("ppo_epochs", "sft")),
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
    run = SET.edit(method="full", gpus=8, packing="on", zero=2)
    tokens, fit = 4 * 1000, FIT.fine_tuning.memory
    per_layer = fit.activation_bytes * (IN_PRODUCTS - 32_000 * 4096) / (12 * 4096 * 32)
    assert estimate(run).expected_memory == approx(
        {
            "weights": 2 * N,
            "gradients": 2 * N / 8,
            "optimizer": 12 * N / 8,
            "frozen models": 0,
            "activations": tokens * 32 * per_layer,
            "logits": tokens * 32_000 * fit.logit_bytes,
            "workspace": 1e9 * fit.workspace_gb + 4096e6 * fit.slack_mb + fit.buffer_share * 2 * N / 8,
        }
    )
    lean = estimate(run.edit(recompute="on", optimizer="adamw-8bit")).expected_memory
    assert (lean["activations"], lean["optimizer"]) == approx(
        (tokens * (32 * 2 * 4096 + per_layer), 2 * N / 8)
    )
    offloaded = estimate(run.edit(offload="on")).expected_memory
    assert offloaded["gradients"] == offloaded["optimizer"] == 0


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (TEXT.edit(workload="dpo", gpus=8), {"frozen models": 2 * N / 8}),
        (TEXT.edit(workload="dpo", gpus=8, method="lora"), {"frozen models": 0}),
        (TEXT.edit(workload="distill", gpus=8, teacher=70e9), {"frozen models": 140e9 / 8}),
        (
            GRPO.edit(workload="ppo", gpus=64),
            {
                "frozen models": 2 * N / 64,
                "optimizer": 2 * 12 * N / 64,  # of the policy and the critic
                "generation cache": 256_000 * 4 * 32 * 4096 / 64,
            },
        ),
    ],
)
def test_the_other_models_and_the_cache_take_memory_where_they_exist(run, expected):
    parts = estimate(run.edit(micro_batch=1, zero=3)).expected_memory
    assert {part: parts[part] for part in expected} == approx(expected)


def test_a_fine_tune_counts_on_a_smaller_optimizer_unless_one_is_stated():
    # 7B takes 108 GB with AdamW and 54 GB with its 16-bit form; the card has 86.
    assert estimate(TEXT).fits
    assert "a 16-bit optimizer" in estimate(TEXT).needed_savings
    assert not estimate(TEXT.edit(optimizer="adamw")).fits
    assert estimate(TEXT.edit(optimizer="adamw", offload="on")).fits
    assert not estimate(SET.edit(micro_batch=64, packing="on", seq_len=4096)).fits


def test_adapters_never_need_more_gpus_than_a_full_fine_tune():
    run = Scenario(workload="sft", params=70e9, tokens=1e9, seq_len=1024, gpu="rtx-4090", gpus=1)
    full, lora, qlora = (estimate(run.edit(method=method)).min_gpus for method in ("full", "lora", "qlora"))
    # 140 GB of 16-bit weights alone fill six cards of 24 GB.
    assert full > lora >= 6
    assert lora >= qlora >= 2


def test_the_assumed_settings_hold_an_8b_lora_on_a_24_gb_card():
    assert estimate(TEXT.edit(model="llama-3.1-8b", method="lora", gpu="rtx-4090")).warnings == []


def test_offloading_never_lowers_the_bill():
    run = GRPO.edit(model="llama-3.1-8b")
    assert estimate(run.edit(offload="on")).likely.cost_usd > estimate(run).likely.cost_usd


def test_an_unstated_count_grows_with_the_model():
    grid = estimate_grid(GRPO.edit(gpu="rtx-4090", gpus=None), params=np.geomspace(1e9, 1e12, 100))
    assert np.all(np.diff(grid.bill.resolved.gpus) >= 0)


def test_a_run_fits_if_its_peak_does_and_is_warned_near_the_limit():
    seen = set()
    for micro_batch in range(4, 20):
        result = estimate(SET.edit(packing="on", seq_len=800, micro_batch=micro_batch))
        share = result.expected_memory_bytes / CARD
        assert result.fits == (share <= 1) == (Caution.DOES_NOT_FIT not in result.cautions)
        assert (Caution.TIGHT_MEMORY in result.cautions) == (0.95 < share <= 1)
        seen.add(result.fits)
    assert seen == {True, False}


def test_an_unstated_count_holds_the_expected_peak():
    for run in (TEXT, GRPO, GRPO.edit(workload="ppo")):
        large = estimate(run.edit(model="llama-3.1-70b", gpus=None))
        assert large.expected_memory_bytes <= CARD * 1.001
        assert large.gpus <= 128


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


def test_rl_by_epochs_costs_what_the_same_steps_cost():
    by_epochs = GRPO.edit(examples=3200, passes=2)  # 3,200 prompts × 2 epochs / 64 a step = 100 steps
    assert by_epochs.total_tokens == 3200 * 2 * 4 * (200 + 800)
    assert estimate(by_epochs).likely.gpu_hours == approx(estimate(GRPO).likely.gpu_hours)
    assert "on 3,200 prompts for 2 epochs" in estimate(by_epochs).sentence


def test_each_ppo_epoch_repeats_the_training_and_nothing_else():
    once, four_times = (estimate(GRPO.edit(workload="ppo", ppo_epochs=epochs)) for epochs in (1, 4))
    tokens = 100 * 64 * 4 * 1000
    assert once.flops == approx((4 * 2 + 2 * 6) * N * tokens)
    assert four_times.flops == approx((4 * 2 + 4 * 2 * 6) * N * tokens)
    assert four_times.phases[0].gpu_hours == approx(once.phases[0].gpu_hours, rel=0.01)
    assert four_times.expected_memory["optimizer"] == once.expected_memory["optimizer"]


def test_continued_pretraining_with_lora_skips_the_weights_gradients():
    result = estimate(Scenario(workload="pretrain", method="lora", model="llama-2-7b", tokens=1e9, gpus=1))
    assert result.flops == approx(4 * N * 1e9)
    assert result.fits
    assert result.subject == "Llama 2 7B with LoRA on 1B tokens"
    assert "pretraining with adapters" in result.cautions[Caution.OUTSIDE_DATA]


def test_a_length_from_characters_widens_the_range_until_one_is_typed():
    known, estimated = estimate(SET), estimate(SET.edit(length_is_estimated=True))
    assert estimated.likely == known.likely
    assert estimated.low.cost_usd < known.low.cost_usd < known.high.cost_usd < estimated.high.cost_usd
    assert Caution.LENGTH_ESTIMATED in estimated.cautions
    assert estimate(estimated.run.edit(tokens_per_example=500)).high == known.high
