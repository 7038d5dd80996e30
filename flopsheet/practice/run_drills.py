"""Drills on one pretraining run. The estimator gives each answer and its calculation."""

import math

from costcore import Estimate, Scenario, estimate
from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.display import count, percent, precise, usd
from costcore.estimator.steps import Key
from costcore.formulas import flops, memory
from costcore.planning.search import Search
from flopsheet.practice.answer_units import (
    DAYS,
    DOLLARS,
    FLOPS,
    GIGABYTES,
    GPU_HOURS,
    KILOGRAMS,
    PERCENT,
    count_unit,
)
from flopsheet.practice.questions import Drill, PageLink, StableRandom

# Common mistakes. Each completes the sentence "It looks as if you ...".
_FORWARD_ONLY = "used 2N, which is the forward pass alone; training takes 6N"
_USED_PEAK = "used the peak, but a GPU sustains only MFU × peak"
_USED_SPARSE_PEAK = "used the peak with sparsity, which is twice the dense peak"
PAID_WALL_HOURS = "paid for wall-clock hours, but every GPU's hours are billed"
NOT_DIVIDED_BY_GPUS = "did not divide by the GPU count"
# At this sequence length, attention adds under 1%.
_SHORT_SEQ_LEN = 64


def random_run(rng: StableRandom) -> Estimate:
    """Return the estimate of a random pretraining run."""
    run = Scenario(
        params=rng.pick(0.5e9, 1e9, 2e9, 3e9, 7e9, 13e9, 30e9, 70e9),
        tokens=rng.pick(5e10, 1e11, 3e11, 5e11, 1e12, 2e12),
        gpu=rng.pick("a100", "h100"),
        gpus=rng.pick(32, 64, 128, 256, 512),
        # These keep the factors of the common mistakes apart: a third, a half, and the MFU itself.
        mfu=rng.pick(0.25, 0.4),
        price=rng.pick(1.5, 2, 2.5, 3, 4),
    )
    return estimate(run)


def estimate_link(run: Scenario, view: str | None = None) -> PageLink:
    """Return a link to the Estimate page, whose headline is then the drill's answer."""
    return PageLink("Estimate", {"run": _without_overheads(run)}, view)


def state_gb_per_gpu(result: Estimate) -> float:
    """Return the weights, gradients and Adam's state on each GPU in GB, fully sharded."""
    assert result.step
    work = result.step.work
    weights = (memory.FROZEN_BYTES[result.run.method] * work.params) + work.frozen_model_bytes
    return float(weights + memory.ADAM_BYTES * work.trained_params) / result.gpus / 1e9


def sharded_link(run: Scenario) -> PageLink:
    """Return a link to the run's memory with Adam's state fully sharded."""
    return estimate_link(run.edit(zero=3, optimizer="adamw"), "Memory")


def describe_speed(result: Estimate) -> str:
    """Return the GPU type, its peak and the MFU, for a question's text."""
    return f"{_describe_gpu(result)} at an MFU of {percent(result.mfu or 0)}"


def _describe_gpu(result: Estimate) -> str:
    return f"{result.resolved.card.family}s (dense peak {result.resolved.card.peak_tflops:g} TFLOP/s)"


def _without_overheads(run: Scenario) -> Scenario:
    return run.edit(attention_overhead=0, communication_overhead=0, restarts_overhead=0, downtime_overhead=0)


def training_flops(result: Estimate) -> Drill:
    """Ask for a run's FLOPs."""
    text = f"How many FLOPs does it take to train {result.subject}?"
    steps, page = result.steps(Key.COMPUTE), estimate_link(result.run)
    return Drill("FLOPs", text, result.flops or 0, FLOPS, steps, page, {_FORWARD_ONLY: 1 / 3})


def gpu_hours(result: Estimate) -> Drill:
    """Ask for a run's GPU-hours."""
    text = f"You train {result.subject}, on {describe_speed(result)}. By 6ND, how many GPU-hours is that?"
    steps, page = result.steps(Key.COMPUTE, Key.TEXTBOOK_TIME), estimate_link(result.run)
    mistakes = {_FORWARD_ONLY: 1 / 3, _USED_PEAK: result.mfu or 0, _USED_SPARSE_PEAK: 1 / 2}
    return Drill("Time and cost", text, result.textbook.gpu_hours, GPU_HOURS, steps, page, mistakes)


def wall_time(result: Estimate) -> Drill:
    """Ask for a run's duration in days."""
    base = gpu_hours(result)
    return base._replace(
        text=f"You train {result.subject}, on {result.gpus} {describe_speed(result)}. "
        "By 6ND, how many days does it take?",
        answer=result.textbook.wall_hours,
        unit=DAYS,
        steps=[*base.steps, *result.steps(Key.TEXTBOOK_WALL)],
        mistakes={**base.mistakes, NOT_DIVIDED_BY_GPUS: result.gpus},
    )


def training_cost(result: Estimate) -> Drill:
    """Ask for a run's cost."""
    base = gpu_hours(result)
    return base._replace(
        text=f"You train {result.subject}, on {result.gpus} {describe_speed(result)}, at "
        f"{usd(result.usd_per_gpu_hour)} per GPU-hour. By 6ND, what does it cost?",
        answer=result.textbook.cost_usd,
        unit=DOLLARS,
        steps=[*base.steps, *result.steps(Key.TEXTBOOK_COST)],
        mistakes={**base.mistakes, PAID_WALL_HOURS: 1 / result.gpus},
    )


def gpus_for_deadline(result: Estimate, days: float) -> Drill:
    """Ask how many GPUs meet a deadline. The deadline is shortened if it would need fewer than about 16."""
    hours = result.textbook.gpu_hours
    days = min(days, display.rounded(hours / 24 / 16, 1))
    gpus = hours / (24 * days)
    text = f"A run takes {display.gpu_hours(hours)}. With perfect scaling, how many GPUs finish it in {days:g} days?"
    step = Step(
        "GPUs",
        precise(gpus),
        "GPU-hours / wall-clock hours",
        f"{precise(hours)} / ({days:g} × 24)",
        "round up, and allow for imperfect scaling",
    )
    run = _without_overheads(result.run.edit(gpus=math.ceil(gpus)))
    page = PageLink("GPUs", {"run": run, "search": Search(deadline=24 * days), "textbook_curve": True})
    return Drill(
        "Time and cost",
        text,
        gpus,
        count_unit("GPUs"),
        [step],
        page,
        {"divided by days instead of hours": 24},
    )


def moe_flops(rng: StableRandom) -> Drill:
    """Ask for the FLOPs of a mixture of experts."""
    active, sparsity = rng.pick(2e9, 3e9, 12e9, 20e9), rng.pick(4, 6, 16)
    run = random_run(rng).run.edit(params=active * sparsity, active_params=active)
    return training_flops(estimate(run))._replace(
        text=f"A mixture of experts has {count(active * sparsity)} parameters, and {count(active)} are active "
        f"for each token. How many FLOPs does training it on {count(run.tokens or 0)} tokens take?",
        mistakes={"counted total parameters instead of active ones": sparsity, _FORWARD_ONLY: 1 / 3},
    )


def lora_flops(rng: StableRandom) -> Drill:
    """Ask for the FLOPs of a LoRA fine-tune."""
    full = estimate(random_run(rng).run.edit(tokens=rng.pick(1e8, 5e8, 2e9)))
    return training_flops(estimate(full.run.edit(method="lora")))._replace(
        text=f"You fine-tune {full.subject} with LoRA, so the weights are frozen. About how many FLOPs is that?",
        mistakes={"used 6N, but frozen weights need no gradient": 1.5, "counted the forward pass alone": 0.5},
    )


def tokens_from_steps(rng: StableRandom) -> Drill:
    """Ask for a run's tokens, given its steps and batch."""
    length, batch = rng.pick(1024, 2048, 4096), rng.pick(64, 256, 512)
    run = Scenario(params=1e9, seq_len=length, batch_sequences=batch, steps=rng.pick(10_000, 50_000, 200_000))
    text = f"A run has {run.steps:,} steps, each of {batch} sequences of {length:,} tokens. How many tokens in all?"
    steps, mistakes = (
        estimate(run).steps(Key.BATCH, Key.TOKENS),
        {"counted sequences, not tokens": 1 / length},
    )
    return Drill(
        "FLOPs", text, run.total_tokens or 0, count_unit("tokens"), steps, estimate_link(run), mistakes
    )


def mfu_from_throughput(rng: StableRandom) -> Drill:
    """Ask for the MFU, given tokens per second."""
    result = random_run(rng)
    peak, flops_per_token = (
        result.resolved.peak_flops_per_s,
        float(flops.training_flops(result.run.params or 0, 1)),
    )
    throughput = display.rounded(rng.pick(0.12, 0.2, 0.35, 0.45) * peak / flops_per_token, 2)
    mfu = float(flops.mfu(throughput, flops_per_token, peak))
    text = (
        f"A model of {count(result.run.params or 0)} parameters trains at {throughput:,.0f} tokens per "
        f"second per GPU on {_describe_gpu(result)}. What is the MFU, leaving attention out?"
    )
    values = f"{precise(throughput)} × {precise(flops_per_token)} / {precise(peak)}"
    step = Step("MFU", percent(mfu), "tokens per second × 6N / peak", values)
    page = estimate_link(result.run.edit(tokens_per_second=throughput, seq_len=_SHORT_SEQ_LEN), "MFU check")
    mistakes = {
        _FORWARD_ONLY: 1 / 3,
        _USED_SPARSE_PEAK: 1 / 2,
        "counted recomputation (8N), which gives HFU": 4 / 3,
    }
    return Drill("Utilisation", text, mfu, PERCENT, [step], page, mistakes)


def mfu_savings(rng: StableRandom) -> Drill:
    """Ask how much a higher MFU saves."""
    old_mfu, new_mfu = rng.pick(0.1, 0.15, 0.2), rng.pick(0.4, 0.45, 0.5)
    slow = _without_overheads(random_run(rng).run.edit(mfu=old_mfu))
    old_usd = estimate(slow).textbook.cost_usd
    saved_usd = old_usd * (1 - old_mfu / new_mfu)
    text = (
        f"At an MFU of {percent(old_mfu)}, a run would cost {usd(old_usd)}. A faster data loader raises it "
        f"to {percent(new_mfu)}. How much does that save?"
    )
    values = f"{display.usd_exact(old_usd)} × (1 − {old_mfu} / {new_mfu})"
    step = Step("Savings", display.usd_exact(saved_usd), "cost × (1 − old MFU / new MFU)", values)
    page = PageLink("Estimate", {"run": slow.edit(mfu=new_mfu), "pinned": slow})
    mistakes = {"gave the new cost instead of the savings": old_usd / saved_usd - 1}
    return Drill("Utilisation", text, saved_usd, DOLLARS, [step], page, mistakes)


def training_state(result: Estimate) -> Drill:
    """Ask for the memory of the weights, gradients and optimizer."""
    params, bytes_per_param = result.run.params or 0, memory.ADAM_BYTES
    state_gb = params * bytes_per_param / 1e9
    text = (
        f"How many GB do the weights, gradients and optimizer of {count(params)} parameters take, with "
        "mixed-precision Adam?"
    )
    step = Step(
        "State",
        f"{precise(state_gb)} GB",
        "(2 + 2 + 12) bytes × N",
        f"{bytes_per_param:g} × {precise(params)}",
        "weights, gradients, and Adam's 32-bit copy and two moments",
    )
    page = estimate_link(result.run.edit(gpus=1), "Memory")
    mistakes = {"counted the 16-bit weights alone": 1 / 8, "left out the optimizer": 1 / 4}
    return Drill("Memory", text, state_gb, GIGABYTES, [step], page, mistakes)


def sharded_state(rng: StableRandom) -> Drill:
    """Ask for each GPU's share of that memory."""
    result = random_run(rng)
    base, share_gb = training_state(result), state_gb_per_gpu(result)
    step = Step(
        "Per GPU", f"{precise(share_gb)} GB", "state / GPUs", f"{precise(base.answer)} / {result.gpus}"
    )
    return base._replace(
        text=f"You train {count(result.run.params or 0)} parameters with mixed-precision Adam, fully "
        f"sharded over {result.gpus} GPUs. How many GB of state does each hold?",
        answer=share_gb,
        steps=[*base.steps, step],
        page=sharded_link(result.run),
        mistakes={**base.mistakes, NOT_DIVIDED_BY_GPUS: result.gpus},
    )


def emissions(rng: StableRandom) -> Drill:
    """Ask for a run's emissions."""
    hours, watts, pue = rng.pick(500, 2000, 10_000), rng.pick(400, 700), rng.pick(1.3, 1.5)
    run = Scenario(gpu_hours=hours, watts=watts, pue=pue, grid=rng.pick(50, 200, 400))
    text = (
        f"A run takes {hours:,} GPU-hours at {watts} W, in a data center with a PUE of {pue} on a grid "
        f"of {run.grid:g} g CO₂e per kWh. How many kg does it emit?"
    )
    result, page = estimate(run), estimate_link(run, "Carbon")
    steps = result.steps(Key.DEVICE_ENERGY, Key.FACILITY_ENERGY, Key.EMISSIONS)
    return Drill("Capacity", text, result.co2e_kg or 0, KILOGRAMS, steps, page, {"left out the PUE": 1 / pue})
