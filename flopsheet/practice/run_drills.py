"""Drills on one run. The estimator gives each answer and its working."""

import math
from dataclasses import replace

from costcore import Estimate, Scenario, estimate
from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.display import count, percent, precise, usd
from costcore.estimator.steps import Key
from costcore.formulas import flops, memory
from costcore.planning.search import Search
from flopsheet.practice.questions import (
    DAYS,
    DOLLARS,
    FLOPS,
    GIGABYTES,
    GPU_HOURS,
    KILOGRAMS,
    PERCENT,
    Dice,
    Drill,
    PageExample,
    counted,
)

FORWARD_ONLY = "used 2N, the forward pass alone, where training takes 6N"
PEAK = "used the peak, where the GPU sustains only MFU × peak"
SPARSE = "used the peak with sparsity, which is twice the dense one"
TOTAL = "counted total parameters, where only the active ones do work"
WALL = "gave GPU-hours for wall hours, and did not divide by the GPU count"
BILLED_WALL = "paid for wall hours, where every GPU's hours are billed"
MEMORY_VIEW = "Memory"
_NO_ATTENTION = 64  # a sequence so short that attention adds under 1%


def some_run(dice: Dice) -> Estimate:
    # These MFUs keep the usual slips (a third, a half, the MFU itself) apart.
    return estimate(
        Scenario(
            params=dice.pick(0.5e9, 1e9, 2e9, 3e9, 7e9, 13e9, 30e9, 70e9),
            tokens=dice.pick(5e10, 1e11, 3e11, 5e11, 1e12, 2e12),
            gpu=dice.pick("a100", "h100"),
            gpus=dice.pick(32, 64, 128, 256, 512),
            mfu=dice.pick(0.25, 0.4),
            price=dice.pick(1.5, 2, 2.5, 3, 4),
        )
    )


def steps_of(result: Estimate, *keys: Key | str) -> list[Step]:
    return result.steps(*map(Key, keys))


def by_hand(run: Scenario) -> Scenario:
    """With the lines that a whiteboard leaves out turned off, so that the page's headline is the drill's answer."""
    return run.edit(attention_overhead=0, communication_overhead=0, restarts_overhead=0, downtime_overhead=0)


def on_estimate(run: Scenario, view: str | None = None) -> PageExample:
    return PageExample("Estimate", {"run": by_hand(run)}, view)


def state_gb(result: Estimate) -> float:
    """On each GPU."""
    return sum(size for part, size in result.memory_bytes.items() if part != "activations") / 1e9


def _card(result: Estimate) -> str:
    return f"{result.job.card.family}s (dense peak {result.job.card.peak_tflops:g} TFLOP/s)"


def speed_of(result: Estimate) -> str:
    return f"{_card(result)} at an MFU of {percent(result.mfu or 0)}"


def _time_slips(result: Estimate) -> dict[str, float]:
    return {FORWARD_ONLY: 1 / 3, PEAK: result.mfu or 0, SPARSE: 1 / 2}


def compute(result: Estimate) -> Drill:
    text = f"How many FLOPs does it take to train {result.subject}?"
    return Drill(
        "FLOPs",
        text,
        result.flops or 0,
        FLOPS,
        steps_of(result, Key.COMPUTE),
        {FORWARD_ONLY: 1 / 3},
        on_estimate(result.run),
    )


def gpu_time(result: Estimate) -> Drill:
    text = f"You train {result.subject}, on {speed_of(result)}. How many GPU-hours is that, by 6ND?"
    steps = steps_of(result, Key.COMPUTE, Key.TEXTBOOK_TIME)
    return Drill(
        "Time and cost",
        text,
        result.textbook.gpu_hours,
        GPU_HOURS,
        steps,
        _time_slips(result),
        on_estimate(result.run),
    )


def wall_time(result: Estimate) -> Drill:
    text = f"You train {result.subject}, on {result.gpus} {speed_of(result)}. How many days does it take, by 6ND?"
    steps = steps_of(result, Key.COMPUTE, Key.TEXTBOOK_TIME, Key.TEXTBOOK_WALL)
    return Drill(
        "Time and cost",
        text,
        result.textbook.wall_hours,
        DAYS,
        steps,
        {**_time_slips(result), WALL: result.gpus},
        on_estimate(result.run),
    )


def bill(result: Estimate) -> Drill:
    text = (
        f"You train {result.subject}, on {result.gpus} {speed_of(result)}, at "
        f"{usd(result.usd_per_gpu_hour)} a GPU-hour. What does it cost, by 6ND?"
    )
    slips = {
        **_time_slips(result),
        BILLED_WALL: 1 / result.gpus,
    }
    return Drill(
        "Time and cost",
        text,
        result.textbook.cost_usd,
        DOLLARS,
        steps_of(result, Key.COMPUTE, Key.TEXTBOOK_TIME, Key.TEXTBOOK_COST),
        slips,
        on_estimate(result.run),
    )


def gpus_for_deadline(result: Estimate, days: float) -> Drill:
    hours = result.textbook.gpu_hours
    days = min(days, display.rounded(hours / 24 / 16, 1))
    gpus = hours / (24 * days)
    step = Step(
        "GPUs",
        precise(gpus),
        "GPU-hours / wall hours",
        f"{precise(hours)} / ({days:g} × 24)",
        "round up, and allow for imperfect scaling",
    )
    text = f"A run takes {display.gpu_hours(hours)}. With perfect scaling, how many GPUs finish it in {days:g} days?"
    slips = {"divided by days, where hours are needed": 24.0}
    enough = by_hand(result.run.edit(gpus=math.ceil(gpus)))
    page = PageExample("GPUs", {"run": enough, "search": Search(deadline=24 * days), "textbook_curve": True})
    return Drill("Time and cost", text, gpus, counted("GPUs"), [step], slips, page)


def experts(dice: Dice) -> Drill:
    active, sparsity = dice.pick(2e9, 3e9, 12e9, 20e9), dice.pick(4, 6, 16)
    result = estimate(some_run(dice).run.edit(params=active * sparsity, active_params=active))
    text = (
        f"A mixture of experts has {count(active * sparsity)} parameters, and {count(active)} are active "
        "for each token. "
        f"How many FLOPs does training it on {count(result.run.tokens or 0)} tokens take?"
    )
    return Drill(
        "FLOPs",
        text,
        result.flops or 0,
        FLOPS,
        steps_of(result, Key.COMPUTE),
        {TOTAL: sparsity, FORWARD_ONLY: 1 / 3},
        on_estimate(result.run),
    )


def lora(dice: Dice) -> Drill:
    full = estimate(some_run(dice).run.edit(tokens=dice.pick(1e8, 5e8, 2e9)))
    result = estimate(full.run.edit(method="lora"))
    slips = {
        "charged frozen weights 6N, though they need no gradient": 1.5,
        "counted the forward pass alone": 0.5,
    }
    text = f"You fine-tune {full.subject} with LoRA, so the weights are frozen. About how many FLOPs is that?"
    return Drill(
        "FLOPs", text, result.flops or 0, FLOPS, steps_of(result, Key.COMPUTE), slips, on_estimate(result.run)
    )


def tokens_from_steps(dice: Dice) -> Drill:
    length, batch, steps = (
        dice.pick(1024, 2048, 4096),
        dice.pick(64, 256, 512),
        dice.pick(10_000, 50_000, 200_000),
    )
    result = estimate(Scenario(params=1e9, seq_len=length, batch_sequences=batch, steps=steps))
    text = f"Training takes {steps:,} steps, each of {batch} sequences of {length:,} tokens. How many tokens is that?"
    return Drill(
        "FLOPs",
        text,
        result.run.total_tokens or 0,
        counted("tokens"),
        steps_of(result, Key.BATCH, Key.TOKENS),
        {"counted sequences, not tokens": 1 / length},
        on_estimate(result.run),
    )


def utilisation(dice: Dice) -> Drill:
    result = some_run(dice)
    peak, per_token = result.job.peak_flops_per_s, float(flops.training_flops(result.run.params or 0, 1))
    rate = display.rounded(dice.pick(0.12, 0.2, 0.35, 0.45) * peak / per_token, 2)
    mfu = float(flops.mfu(rate, per_token, peak))
    step = Step(
        "MFU",
        percent(mfu),
        "tokens per second × 6N / peak",
        f"{precise(rate)} × {precise(per_token)} / {precise(peak)}",
    )
    text = (
        f"A model of {count(result.run.params or 0)} parameters trains at {rate:,.0f} tokens per "
        f"second per GPU on {_card(result)}. What is the MFU, leaving attention out?"
    )
    return Drill(
        "Utilisation",
        text,
        mfu,
        PERCENT,
        [step],
        {FORWARD_ONLY: 1 / 3, SPARSE: 1 / 2, "counted recomputation (8N), which gives HFU": 4 / 3},
        on_estimate(result.run.edit(tokens_per_second=rate, seq_len=_NO_ATTENTION), "MFU check"),
    )


def starved(dice: Dice) -> Drill:
    slow, fast = dice.pick(0.1, 0.15, 0.2), dice.pick(0.4, 0.45, 0.5)
    run = some_run(dice).run
    before, after = (estimate(run.edit(mfu=mfu)).textbook.cost_usd for mfu in (slow, fast))
    step = Step(
        "Saving",
        display.usd_exact(before - after),
        "cost × (1 − old MFU / new MFU)",
        f"{display.usd_exact(before)} × (1 − {slow} / {fast})",
    )
    text = (
        f"At an MFU of {percent(slow)}, a run would cost {usd(before)}. A faster data loader lifts it "
        f"to {percent(fast)}. How much does that save?"
    )
    return Drill(
        "Utilisation",
        text,
        before - after,
        DOLLARS,
        [step],
        {"gave the new cost, not the saving": after / (before - after)},
        PageExample("Estimate", {"run": by_hand(run.edit(mfu=fast)), "pinned": by_hand(run.edit(mfu=slow))}),
    )


def training_state(result: Estimate) -> Drill:
    params, per_weight = result.run.params or 0, float(sum(memory.STATE_BYTES["full"]))
    step = Step(
        "State",
        f"{precise(params * per_weight / 1e9)} GB",
        "(2 + 2 + 12) bytes × N",
        f"{per_weight:g} × {precise(params)}",
        "weights, gradients, and Adam's 32-bit copy and two moments",
    )
    text = (
        f"How many GB do the weights, gradients and optimiser of {count(params)} parameters take, with "
        "mixed-precision Adam?"
    )
    return Drill(
        "Memory",
        text,
        params * per_weight / 1e9,
        GIGABYTES,
        [step],
        {"counted the 16-bit weights alone": 1 / 8, "left out the optimiser": 1 / 4},
        on_estimate(result.run.edit(gpus=1), MEMORY_VIEW),
    )


def sharded_state(dice: Dice) -> Drill:
    result = some_run(dice)
    whole = training_state(result)
    share = state_gb(result)
    step = Step("Per GPU", f"{precise(share)} GB", "state / GPUs", f"{precise(whole.answer)} / {result.gpus}")
    text = (
        f"You train {count(result.run.params or 0)} parameters with mixed-precision Adam, fully "
        f"sharded over {result.gpus} GPUs. How many GB of state does each hold?"
    )
    return replace(
        whole,
        text=text,
        answer=share,
        steps=[*whole.steps, step],
        slips={**whole.slips, "did not divide by the GPU count": result.gpus},
        page=on_estimate(result.run, MEMORY_VIEW),
    )


def emissions(dice: Dice) -> Drill:
    hours, watts, pue, grams = (
        dice.pick(500, 2000, 10_000),
        dice.pick(400, 700),
        dice.pick(1.3, 1.5),
        dice.pick(50, 200, 400),
    )
    result = estimate(Scenario(gpu_hours=hours, watts=watts, pue=pue, grid=grams))
    text = (
        f"A run takes {hours:,} GPU-hours at {watts} W, in a data centre with a PUE of {pue} on a grid "
        f"of {grams} g CO₂e per kWh. How many kg does it emit?"
    )
    return Drill(
        "Capacity",
        text,
        result.co2e_kg or 0,
        KILOGRAMS,
        steps_of(result, Key.DEVICE_ENERGY, Key.FACILITY_ENERGY, Key.EMISSIONS),
        {"left out the PUE": 1 / pue},
        on_estimate(result.run, "Carbon"),
    )
