"""The steps from the textbook GPU-hours to the likely cost and its range."""

from collections.abc import Iterator

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.origin import TYPED, Origin, assumed
from costcore.estimator.bill import Bill
from costcore.estimator.overheads import own_overhead
from costcore.estimator.phases import phases_of
from costcore.estimator.resolved import ResolvedRun
from costcore.estimator.steps import Key, n
from costcore.estimator.uncertainty import EXPONENT_DOUBT
from costcore.formulas import Numbers, interruptions

_IN_HOURS = "already included in the hours that you gave"


def cost_steps(bill: Bill) -> Iterator[Step]:
    """Yield each overhead, the times and costs before and after them, and the range."""
    resolved, textbook, likely = (
        bill.resolved,
        bill.throughput.textbook_gpu_hours,
        float(bill.likely_gpu_hours),
    )
    for key, explain in _OVERHEADS.items():
        own, factor = own_overhead(resolved, key.id), f"{n(bill.factors[key.id])}×"
        if own is None:
            yield key.step(factor, *explain(bill))
        else:
            yield key.step(factor, source=TYPED if own else "turned off")
    values = " × ".join(map(n, (textbook, *bill.factors.values())))
    yield Key.LIKELY_TIME.step(
        f"{n(likely)} GPU-hours", "textbook GPU time × the four overheads above", values
    )
    yield from _spend(resolved, textbook, Key.TEXTBOOK_WALL, Key.TEXTBOOK_COST)
    yield from _spend(resolved, likely, Key.LIKELY_WALL, Key.LIKELY_COST)

    phases = phases_of(bill)
    if len(phases) > 1:
        yield Key.PHASES.step(
            f"{n(likely)} GPU-hours",
            " + ".join(phase.name for phase in phases),
            " + ".join(n(phase.gpu_hours) for phase in phases),
            ", ".join(f"{phase.name} {display.percent(phase.gpu_hours / likely)}" for phase in phases),
        )
    ends = [float(end) for end in bill.range_factors]
    yield Key.RANGE.step(
        " to ".join(display.usd(likely * end * float(resolved.required_price())) for end in ends),
        f"likely cost × {' to '.join(map(display.number, ends))}",
        source=_range_basis(bill),
    )


def _spend(resolved: ResolvedRun, gpu_hours: Numbers, wall: Key, cost: Key) -> Iterator[Step]:
    hours, price = gpu_hours / resolved.gpus, resolved.required_price()
    days = f", or {n(hours / 24)} days" if hours >= 48 else ""
    formula, values = "GPU-hours / GPUs", f"{n(gpu_hours)} / {n(resolved.gpus)}"
    if resolved.card.is_cpu:
        formula, values = "the full job's time × restarts", ""
    yield wall.step(f"{n(hours)} hours{days}", formula, values)
    yield cost.step(
        display.usd_exact(float(gpu_hours * price)),
        f"{resolved.card.billed_unit}s × price",
        f"{n(gpu_hours)} × ${n(price)}",
    )


def _range_basis(bill: Bill) -> Origin | str:
    run = bill.resolved.run
    if run.pilot_share:
        return assumed(f"the exponent is uncertain by about {EXPONENT_DOUBT:g} either way")
    if run.hours_are_known:
        return "your hours are taken as known, so only a change of hardware adds uncertainty"
    if run.speed_is_measured:
        return assumed(
            "around a measured speed, from no downtime to as much as PaLM had; wider if the run has changed"
        )
    own = ", and narrower for your team's own runs" if bill.throughput.learned_share else ""
    return f"from the errors on held-out published {run.kind.evidence} runs; wider for runs unlike them{own}"


# Each of these returns an overhead's formula, its values and its source.
Explanation = tuple[str, str, Origin | str]


def _attention(bill: Bill) -> Explanation:
    resolved, shape, span = bill.resolved, bill.resolved.shape, bill.resolved.data.span
    if resolved.run.kind.is_image_or_audio:
        return "", "", "already included in the FLOPs of a sample"
    if resolved.run.speed_is_measured or resolved.run.samples or shape is None:
        return "", "", "already included in your figures"
    per_weight, per_value = (f"{count:g}" for count in resolved.pass_flops())
    attended = f"{n(shape.attention_width)} × {n(span)}"
    source = "PaLM, arXiv 2204.02311; an embedding look-up is not a product"
    if shape.window:
        attended = f"({attended} + {n(shape.window_width)} × {n(min(shape.window, float(span)))})"
        source += "; a sliding layer sees only its window"
    formula = f"{per_weight} × weights in products + {per_value} × layers × width × sequence"
    values, textbook = f"{per_weight} × {n(shape.in_products)} + {per_value} × {attended}", f"{per_weight}N"
    if resolved.teacher:
        formula, textbook = f"{formula} + the teacher's", f"({textbook} + 2 × teacher)"
        values += f" + {n(resolved.teacher.forward_flops(span))}"
    return f"({formula}) / {textbook}", f"({values}) / {n(resolved.textbook_flops_per_item or 0)}", source


def _communication(bill: Bill) -> Explanation:
    resolved, step, gpus, pinned = bill.resolved, bill.step, bill.resolved.gpus, bill.resolved.pinned_gpus
    if resolved.run.speedups:
        return "", "", "already included in your speedup table"
    if gpus == pinned:
        return "", "", "already included in the speed, which is for this GPU count"
    formula = f"modeled GPU time on {n(gpus)} / on {n(pinned)}"
    if step is None:
        return formula, "", "the model's size is unknown, so only the wait for the slowest GPU is counted"
    seconds = step.gpu_seconds_per_item * 1e6
    values = f"{n(seconds)} µs / {n(seconds / bill.throughput.scaling)} µs"
    return formula, values, "by the step model, with a layout for each count; it cannot beat the GPU's peak"


def _restarts(bill: Bill) -> Explanation:
    plan, run = bill.checkpointing, bill.resolved.run
    if plan is None:
        return "", "", _IN_HOURS
    m, r, tau, d = map(n, (plan.mean_between, plan.restart, plan.interval, plan.checkpoint))
    rate = f"one failure per {interruptions.GPU_HOURS_PER_FAILURE:,.0f} GPU-hours, as in Llama 3 405B"
    if run.terms == "spot":
        rate += ", and the spot interruptions"
    source = f"Daly 2006, in hours; M from {rate}; τ is the work between checkpoints"
    times = {"checkpoint time d": run.checkpoint_takes, "restart time R": run.restart_takes}
    unstated = [name for name, stated in times.items() if stated is None]
    if unstated:
        source += f"; assumed: {display.listing(unstated)}"
    return "M e^(R/M) (e^((τ + d)/M) − 1) / τ", f"{m} e^({r}/{m}) (e^(({tau} + {d})/{m}) − 1) / {tau}", source


def _downtime(bill: Bill) -> Explanation:
    if bill.resolved.run.hours_are_known:
        return "", "", _IN_HOURS
    return "", "", assumed("evaluation, start-up, stalls and repeated steps")


_OVERHEADS = {
    Key.ATTENTION: _attention,
    Key.COMMUNICATION: _communication,
    Key.RESTARTS: _restarts,
    Key.DOWNTIME: _downtime,
}
