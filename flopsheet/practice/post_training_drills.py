"""Drills on the memory of a fine-tune, and on the cost of RL."""

from costcore import Estimate, Scenario, estimate
from costcore.base.calculation import Step
from costcore.base.display import count, percent, precise, usd
from costcore.estimator.steps import Key
from costcore.formulas import memory
from flopsheet.practice.questions import DOLLARS, FLOPS, GIGABYTES, Dice, Drill
from flopsheet.practice.run_drills import BILLED_WALL, MEMORY_VIEW, on_estimate, state_gb, steps_of

_FROZEN = {"lora": ("LoRA", 16), "qlora": ("QLoRA", 4)}


def _some_fine_tune(dice: Dice, **settings: object) -> Estimate:
    params = dice.pick(1e9, 3e9, 4e9, 7e9, 8e9, 14e9, 27e9, 32e9, 70e9)
    data = {"examples": 50_000, "tokens_per_example": 500}
    return estimate(Scenario.build(params=params, **data, optimizer="adamw", offload="off", **settings))


def adapter_state(dice: Dice) -> Drill:
    method = dice.pick(*_FROZEN)
    result = _some_fine_tune(dice, method=method, gpus=1)
    (name, bits), params, answer = _FROZEN[method], result.run.params or 0, state_gb(result)
    text = (
        f"You fine-tune {count(params)} parameters with {name}. The frozen weights take {bits} bits each, and "
        f"adapters of {percent(memory.ADAPTER_SHARE)} of them train with mixed-precision Adam. How many GB is "
        "that, before activations?"
    )
    step = Step(
        "State",
        f"{precise(answer)} GB",
        "(frozen bytes + adapters' share × 16 bytes) × N",
        f"({bits / 8:g} + {memory.ADAPTER_SHARE} × 16) × {precise(params)}",
        "a frozen weight has no gradient and no optimiser state",
    )
    slips = {
        "gave the frozen weights gradients and Adam too": 16 * params / 1e9 / answer,
        "took bits for bytes": 8,
    }
    return Drill("Fine-tuning", text, answer, GIGABYTES, [step], slips, on_estimate(result.run, MEMORY_VIEW))


def preference_state(dice: Dice) -> Drill:
    result = _some_fine_tune(dice, workload="dpo", gpus=dice.pick(16, 32, 64))
    params, answer = result.run.params or 0, state_gb(result)
    text = (
        f"You run DPO on all {count(params)} parameters with mixed-precision Adam, beside a frozen half-precision "
        f"copy as the reference. Fully sharded over {result.gpus} GPUs, how many GB of state does each hold?"
    )
    step = Step(
        "State per GPU",
        f"{precise(answer)} GB",
        "(16 bytes to train + 2 for the reference) × N / GPUs",
        f"18 × {precise(params)} / {result.gpus}",
    )
    slips = {"trained the reference too": 32 / 18, "did not divide by the GPU count": result.gpus}
    return Drill("Fine-tuning", text, answer, GIGABYTES, [step], slips, on_estimate(result.run, MEMORY_VIEW))


def _some_rl(dice: Dice) -> Estimate:
    return estimate(
        Scenario.build(
            workload="grpo",
            params=dice.pick(1.5e9, 3e9, 7e9),
            steps=dice.pick(200, 500, 1000),
            prompts_per_step=dice.pick(64, 128, 256),
            samples_per_prompt=dice.pick(4, 8),
            prompt_tokens=dice.pick(200, 300),
            response_tokens=dice.pick(700, 1000, 1500),
            seconds_per_step=dice.pick(180, 240, 360),
            gpus=dice.pick(8, 16, 32),
            price=dice.pick(2, 2.5, 3),
        )
    )


def rl_compute(dice: Dice) -> Drill:
    result = _some_rl(dice)
    run = result.run
    text = (
        f"GRPO trains {count(run.params or 0)} parameters for {run.steps:,} steps. A step samples "
        f"{run.samples_per_prompt} responses to each of {run.prompts_per_step} prompts; a prompt has "
        f"{run.prompt_tokens:,.0f} tokens, and a response {run.response_tokens:,.0f}. Each token is generated, scored "
        "by the old policy and by the reference, and trained on. How many FLOPs is that?"
    )
    slips = {
        "counted training alone, and not the three forward passes before it": 1 / 2,
        "counted one response for each prompt": 1 / (run.samples_per_prompt or 1),
    }
    steps = steps_of(result, Key.BATCH, Key.TOKENS, Key.COMPUTE)
    return Drill(
        "RL", text, result.flops or 0, FLOPS, steps, slips, on_estimate(run.edit(seconds_per_step=None))
    )


def rl_bill(dice: Dice) -> Drill:
    result = _some_rl(dice)
    run, answer = result.run, result.textbook.cost_usd
    text = (
        f"A GRPO step takes {run.seconds_per_step:g} seconds on {result.gpus} GPUs, much of it waiting for the "
        f"longest response. What do {run.steps:,} steps cost, at {usd(result.usd_per_gpu_hour)} a GPU-hour?"
    )
    step = Step(
        "Cost",
        usd(answer),
        "steps × seconds / 3,600 × GPUs × price",
        f"{run.steps:,} × {run.seconds_per_step:g} / 3,600 × {result.gpus} × {usd(result.usd_per_gpu_hour)}",
        "GPUs that wait are billed too, which is why FLOPs underprice RL",
    )
    slips = {BILLED_WALL: 1 / result.gpus, "took seconds for minutes": 60}
    return Drill("RL", text, answer, DOLLARS, [step], slips, on_estimate(run))
