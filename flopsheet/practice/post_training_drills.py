"""Drills on the memory of a fine-tune and the cost of RL."""

from costcore import Estimate, Scenario, estimate
from costcore.base.calculation import Step
from costcore.base.display import count, percent, precise, usd
from costcore.estimator.steps import Key
from costcore.formulas import memory
from flopsheet.practice.answer_units import DOLLARS, FLOPS, GIGABYTES
from flopsheet.practice.questions import Drill, StableRandom
from flopsheet.practice.run_drills import (
    NOT_DIVIDED_BY_GPUS,
    PAID_WALL_HOURS,
    estimate_link,
    sharded_link,
    state_gb_per_gpu,
)


def adapter_state(rng: StableRandom) -> Drill:
    """Ask for the memory of a LoRA or QLoRA fine-tune."""
    method, bits = rng.pick(("LoRA", 16), ("QLoRA", 4))
    result = _random_fine_tune(rng, method=method.lower(), gpus=1)
    params, state_gb = result.run.params or 0, state_gb_per_gpu(result)
    text = (
        f"You fine-tune {count(params)} parameters with {method}. The frozen weights take {bits} bits each. "
        f"The adapters add {percent(memory.ADAPTER_SHARE)} more parameters, trained with mixed-precision Adam. "
        "How many GB is that, before activations?"
    )
    step = Step(
        "State",
        f"{precise(state_gb)} GB",
        "(frozen bytes + adapters' share × 16 bytes) × N",
        f"({bits / 8:g} + {memory.ADAPTER_SHARE} × 16) × {precise(params)}",
        "a frozen weight has no gradient and no optimizer state; for QLoRA, Estimate adds 16-bit embeddings",
    )
    mistakes = {
        "counted gradients and Adam for the frozen weights too": 16 * params / 1e9 / state_gb,
        "confused bits with bytes": 8,
    }
    return Drill("Fine-tuning", text, state_gb, GIGABYTES, [step], sharded_link(result.run), mistakes)


def dpo_state(rng: StableRandom) -> Drill:
    """Ask for each GPU's memory in DPO."""
    result = _random_fine_tune(rng, workload="dpo", gpus=rng.pick(16, 32, 64))
    params, state_gb = result.run.params or 0, state_gb_per_gpu(result)
    text = (
        f"You run DPO on all {count(params)} parameters with mixed-precision Adam, with a frozen half-precision "
        f"copy as the reference. Fully sharded over {result.gpus} GPUs, how many GB of state does each hold?"
    )
    formula = "(16 bytes to train + 2 for the reference) × N / GPUs"
    step = Step(
        "State per GPU", f"{precise(state_gb)} GB", formula, f"18 × {precise(params)} / {result.gpus}"
    )
    mistakes = {"trained the reference too": 32 / 18, NOT_DIVIDED_BY_GPUS: result.gpus}
    return Drill("Fine-tuning", text, state_gb, GIGABYTES, [step], sharded_link(result.run), mistakes)


def rl_flops(rng: StableRandom) -> Drill:
    """Ask for the FLOPs of a GRPO run."""
    run = _random_rl_run(rng).edit(seconds_per_step=None)
    result = estimate(run)
    text = (
        f"GRPO trains {count(run.params or 0)} parameters for {run.steps:,} steps. A step samples "
        f"{run.samples_per_prompt} responses to each of {run.prompts_per_step} prompts; a prompt has "
        f"{run.prompt_tokens:,.0f} tokens, and a response {run.response_tokens:,.0f}. Each token is generated, scored "
        "by the old policy and by the reference, and trained on. How many FLOPs is that?"
    )
    steps = result.steps(Key.BATCH, Key.TOKENS, Key.COMPUTE)
    mistakes = {
        "counted training alone, without the three forward passes before it": 1 / 2,
        "counted one response for each prompt": 1 / (run.samples_per_prompt or 1),
    }
    return Drill("RL", text, result.flops or 0, FLOPS, steps, estimate_link(run), mistakes)


def rl_cost(rng: StableRandom) -> Drill:
    """Ask for the cost of a GRPO run, given the time of a step."""
    run = _random_rl_run(rng)
    result = estimate(run)
    text = (
        f"A GRPO step takes {run.seconds_per_step:g} seconds on {run.gpus} GPUs, much of it waiting for the "
        f"longest response. What do {run.steps:,} steps cost, at {usd(result.usd_per_gpu_hour)} per GPU-hour?"
    )
    step = Step(
        "Cost",
        usd(result.textbook.cost_usd),
        "steps × seconds / 3,600 × GPUs × price",
        f"{run.steps:,} × {run.seconds_per_step:g} / 3,600 × {run.gpus} × {usd(result.usd_per_gpu_hour)}",
        "waiting GPUs are billed too, which is why FLOPs underestimate the cost of RL",
    )
    mistakes = {PAID_WALL_HOURS: 1 / result.gpus, "confused seconds with minutes": 60}
    return Drill("RL", text, result.textbook.cost_usd, DOLLARS, [step], estimate_link(run), mistakes)


def _random_fine_tune(rng: StableRandom, **fields: object) -> Estimate:
    params = rng.pick(1e9, 3e9, 4e9, 7e9, 8e9, 14e9, 27e9, 32e9, 70e9)
    run = Scenario.build(
        params=params, examples=50_000, tokens_per_example=500, optimizer="adamw", offload="off", **fields
    )
    return estimate(run)


def _random_rl_run(rng: StableRandom) -> Scenario:
    return Scenario.build(
        workload="grpo",
        params=rng.pick(1.5e9, 3e9, 7e9),
        steps=rng.pick(200, 500, 1000),
        prompts_per_step=rng.pick(64, 128, 256),
        samples_per_prompt=rng.pick(4, 8),
        prompt_tokens=rng.pick(200, 300),
        response_tokens=rng.pick(700, 1000, 1500),
        seconds_per_step=rng.pick(180, 240, 360),
        gpus=rng.pick(8, 16, 32),
        price=rng.pick(2, 2.5, 3),
    )
