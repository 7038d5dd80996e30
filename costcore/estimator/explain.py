"""An estimate's working: each input with its source, and each formula with its values."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from costcore.base import display
from costcore.base.display import percent, plural, precise, usd_exact
from costcore.base.working import Step
from costcore.estimator import kernel
from costcore.estimator.job import Job, fp8_gain
from costcore.formulas import Numbers, interruptions, memory, scaling, speed

if TYPE_CHECKING:
    from costcore.estimator.result import Estimate

LEFT_OUT = (
    "6ND counts the products with the weights and nothing else. It leaves out attention over the context, "
    "communication between GPUs, restarts and downtime, which the likely bill adds. Neither figure holds "
    "hyperparameter search, abandoned runs, data preparation, storage, network fees or people's time."
)


def _n(value: Numbers | None) -> str:
    return "unknown" if value is None else precise(float(value))


def explain(result: "Estimate") -> list[Step]:
    job = result.job
    return [
        *_model(job),
        *_amount(job),
        *_hardware(result),
        *_speed(job),
        *_textbook(result),
        *_lines(result),
        *_likely(result),
        *_memory(result),
        *(result.energy.working if result.energy else ()),
    ]


def _model(job: Job) -> Iterator[Step]:
    run, shape = job.run, job.shape
    if shape is None:
        return
    size = f"{_n(shape.active)} parameters"
    if shape.active != shape.total:
        size = f"{_n(shape.active)} active of {_n(shape.total)} parameters"
    yield Step(
        "Model size, N",
        size,
        source=f"counted from the config of {run.model.name}" if run.model else "your figure",
    )
    if run.samples is None:
        yield Step(
            "Shape",
            f"{display.number(float(shape.layers))} layers, "
            f"{display.number(float(shape.hidden), 5 if run.model else 3)} wide",
            source="its config"
            if run.model
            else "assumed: N = 12 × layers × width², and width = 128 × layers",
        )


def _amount(job: Job) -> Iterator[Step]:
    run = job.run
    if run.samples:
        yield Step("Samples, D", f"{_n(job.items)} samples", source="your figure")
    if job.batch_tokens is None:
        return
    yield Step(
        "Sequence length", f"{_n(job.seq_len)} tokens", source="your figure" if run.seq_len else "assumed"
    )
    batch, tokens = f"{_n(job.batch_tokens)} tokens a step", f"{_n(job.items)} tokens"
    if run.batch_sequences:
        yield Step(
            "Batch", batch, "sequence length × sequences", f"{_n(job.seq_len)} × {_n(run.batch_sequences)}"
        )
    else:
        rule = "assumed: 0.5M × (D / 10B)^0.47, kept within 0.5M to 16M and within D"
        yield Step("Batch", batch, source="your figure" if run.batch_tokens else rule)
    if run.steps:
        yield Step("Tokens, D", tokens, "batch × steps", f"{_n(job.batch_tokens)} × {_n(run.steps)}")
    elif run.dataset_tokens:
        yield Step(
            "Tokens, D", tokens, "dataset × passes", f"{_n(run.dataset_tokens)} × {_n(run.passes or 1)}"
        )
    else:
        yield Step("Tokens, D", tokens, source="your figure")


def _hardware(result: "Estimate") -> Iterator[Step]:
    job, run = result.job, result.run
    basis = "your figure" if run.peak_tflops else "catalog: dense, 16-bit"
    if not job.card.sources_agree:
        basis += "; its sources disagree"
    yield Step("Peak", f"{_n(job.peak_flops_per_s)} FLOP/s per {job.card.name}", source=basis)
    yield Step("Precision", job.precision, source="your choice" if run.precision else "assumed")
    assumed = "assumed: one node, or the fewest nodes that fit"
    yield Step("GPU count", plural(result.gpus, "GPU"), source="your figure" if run.gpus else assumed)
    yield Step("Price", f"${_n(result.usd_per_gpu_hour)} per GPU-hour", source=result.price_basis)


def speed_basis(job: Job) -> str:
    """Where the speed came from, and the GPU count that it is pinned to."""
    run, family = job.run, job.card.family
    count = plural(float(job.pinned_gpus), "GPU")
    if run.stated_speed:
        return f"your figure, pinned to {count}"
    runs = f"published {family} runs" if family in job.fit.family_mfu else "published runs on other hardware"
    return f"fitted to {runs}; holds on {count if run.speedups else 'one node of ' + count}"


def _speed(job: Job) -> Iterator[Step]:
    run, basis = job.run, speed_basis(job)
    if job.mfu is None:
        return
    mfu, peak = percent(float(job.mfu)), _n(job.peak_flops_per_s)
    if run.sustained_tflops:
        yield Step("MFU", mfu, "sustained / peak", f"{_n(run.sustained_tflops * 1e12)} / {peak}", basis)
    elif run.gpu_hours:
        values = f"{_n(job.items)} × {_n(job.flops_per_item)} / ({_n(run.gpu_hours)} × 3,600 × {peak})"
        yield Step("MFU over the whole run", mfu, "D × FLOPs per token / (GPU time × peak)", values, basis)
    elif rate := run.tokens_per_second or run.samples_per_second:
        item = "sample" if run.samples else "token"
        values = f"{_n(rate)} × {_n(job.flops_per_item)} / {peak}"
        yield Step("MFU", mfu, f"{item}s per second × FLOPs per {item} / peak", values, basis)
    elif run.mfu:
        yield Step("MFU", mfu, source=basis)
    else:
        terms = {"dense MFU": percent(job.fit.dense_mfu(job.card.family))}
        if job.shape and job.shape.total != job.shape.active:
            terms["fitted expert routing"] = _n(
                speed.routing_speed(job.shape.idle_share, job.fit.sparse_speed)
            )
        if job.precision == "fp8":
            terms["fp8 gain"] = _n(fp8_gain(job.card, job.fit))
        if run.method == "qlora":
            terms["assumed QLoRA speed"] = _n(speed.QLORA_SPEED)
        product = (" × ".join(terms), " × ".join(terms.values())) if len(terms) > 1 else ("", "")
        yield Step("MFU", mfu, *product, source=basis)


def _textbook(result: "Estimate") -> Iterator[Step]:
    job, run, spend = result.job, result.run, result.textbook
    if result.flops is not None:
        total = f"{_n(result.flops)} FLOPs"
        if run.flops_per_sample or job.shape is None:
            yield Step(
                "Compute", total, "FLOPs per sample × D", f"{_n(run.flops_per_sample)} × {_n(job.items)}"
            )
        else:
            why = (
                "2N forward, 4N backward"
                if run.method == "full"
                else "frozen weights need no gradient, so 4N"
            )
            factor = _n(job.per_weight)
            yield Step(
                "Compute",
                total,
                f"{factor} × N × D",
                f"{factor} × {_n(job.shape.active)} × {_n(job.items)}",
                why,
            )
    hours = f"{_n(job.pinned_gpu_hours)} GPU-hours"
    name = "Time on one GPU" if run.speedups else "Textbook GPU time"
    if run.gpu_hours:
        yield Step(name, hours, source=speed_basis(job))
    elif rate := run.tokens_per_second or run.samples_per_second:
        yield Step(
            name, hours, "D / speed per GPU", f"{_n(job.items)} / {_n(rate)} / 3,600 s", speed_basis(job)
        )
    else:
        values = f"{_n(result.flops)} / ({_n(job.peak_flops_per_s)} × {_n(job.mfu)}) / 3,600 s"
        yield Step(name, hours, "compute / (peak × MFU)", values)
    if run.speedups:
        speedup = _n(scaling.table_speedup(job.gpus, run.speedups))
        values = f"{_n(job.pinned_gpu_hours)} × {result.gpus:,} / {speedup}"
        formula = "time on one GPU × GPUs / speed-up"
        yield Step(
            "Textbook GPU time", f"{_n(spend.gpu_hours)} GPU-hours", formula, values, "your speed-up table"
        )
    yield from _time_and_cost("Textbook", result, spend.gpu_hours)


def _time_and_cost(name: str, result: "Estimate", gpu_hours: float) -> Iterator[Step]:
    wall, price = gpu_hours / result.gpus, result.usd_per_gpu_hour
    in_days = f", or {_n(wall / 24)} days" if wall >= 48 else ""
    yield Step(
        f"{name} wall time",
        f"{_n(wall)} hours{in_days}",
        "GPU-hours / GPUs",
        f"{_n(gpu_hours)} / {result.gpus:,}",
    )
    yield Step(
        f"{name} cost", usd_exact(gpu_hours * price), "GPU-hours × price", f"{_n(gpu_hours)} × ${_n(price)}"
    )


def _lines(result: "Estimate") -> Iterator[Step]:
    hours = result.textbook.gpu_hours
    explainers = (_attention, _communication, _restarts, _downtime)
    for line, explainer in zip(result.lines, explainers, strict=True):
        own = getattr(result.run, f"{line.name}_overhead")
        parts = (
            explainer(result.job, hours)
            if own is None
            else ("", "", "your figure" if own else "switched off")
        )
        yield Step(line.name.capitalize(), f"{_n(line.factor)}×", *parts)
        hours += line.gpu_hours


def _attention(job: Job, _hours: float) -> tuple[str, str, str]:
    if job.run.speed_is_measured or job.run.samples or job.shape is None:
        return "", "", "already inside your figures"
    w, shape = _n(job.per_weight), job.shape
    return (
        f"({w} × weights in products + 12 × layers × width × sequence) / {w}N",
        f"({w} × {_n(shape.in_products)} + 12 × {_n(shape.attention_width)} × {_n(job.seq_len)}) "
        f"/ {_n(job.textbook_flops_per_item)}",
        "PaLM, arXiv 2204.02311; an embedding look-up is not a product",
    )


def _communication(job: Job, _hours: float) -> tuple[str, str, str]:
    if job.run.speedups:
        return "", "", "already inside your speed-up table"
    links = job.card.links
    basis = "model size unknown, so only the wait for the slowest GPU is counted"
    if job.shape and job.batch_tokens is not None:
        basis = (
            f"{display.count(float(job.batch_tokens / job.gpus))} tokens per GPU a step, nodes of "
            f"{job.card.node_size}, "
            f"{_n(links.node_bytes_per_s / 1e9)} GB/s inside a node and {_n(links.network_bytes_per_s / 1e9)} between"
        )
    if assumed := job.card.assumed_links:
        basis += f"; assumed: {display.listing(assumed)}"
    counts = (job.pinned_gpus, job.gpus)
    if job.mfu is not None and kernel.step_slowdown(job, job.gpus) < job.mfu * kernel.step_slowdown(
        job, job.pinned_gpus
    ):
        return "", "", "held at the GPU's peak: the pinned speed is too high for that many GPUs"
    return (
        " / ".join(f"efficiency on {_n(count)}" for count in counts),
        " / ".join(percent(1 / float(kernel.step_slowdown(job, count))) for count in counts),
        f"fitted to published scaling series; {basis}",
    )


def _restarts(job: Job, hours: float) -> tuple[str, str, str]:
    if job.run.gpu_hours and job.interrupt_every is None:
        return "", "", "already inside your GPU-hours"
    plan = kernel.checkpointing(job, hours / job.gpus)
    m, r, tau, d = (_n(x) for x in (plan.mean_between, plan.restart, plan.interval, plan.checkpoint))
    rate = f"one failure per {interruptions.GPU_HOURS_PER_FAILURE:,.0f} GPU-hours, as in Llama 3 405B"
    if job.interrupt_every is not None:
        rate += f", and a spot interruption every {display.duration(float(job.interrupt_every))}"
    times = (("checkpoint time d", job.run.checkpoint_takes), ("restart time R", job.run.restart_takes))
    assumed = [name for name, stated in times if stated is None]
    return (
        "M e^(R/M) (e^((τ + d)/M) − 1) / τ",
        f"{m} e^({r}/{m}) (e^(({tau} + {d})/{m}) − 1) / {tau}",
        f"Daly 2006, in hours; M from {rate}; τ is the work between checkpoints"
        + (f"; assumed: {display.listing(assumed)}" if assumed else ""),
    )


def _downtime(job: Job, _hours: float) -> tuple[str, str, str]:
    assumed = "assumed: evaluation, start-up, stalls and repeated steps"
    return "", "", "already inside your GPU-hours" if job.run.gpu_hours else assumed


def _likely(result: "Estimate") -> Iterator[Step]:
    hours = result.likely.gpu_hours
    factors = " × ".join(_n(line.factor) for line in result.lines)
    values = f"{_n(result.textbook.gpu_hours)} × {factors}"
    yield Step("Likely GPU time", f"{_n(hours)} GPU-hours", "textbook × the four lines above", values)
    yield from _time_and_cost("Likely", result, hours)
    basis = "the 10th and 90th percentile of the misses on published runs"
    if result.run.gpu_hours:
        basis = "your GPU-hours are taken as known, so only a change of GPU count adds doubt"
    elif result.run.speed_is_measured:
        basis = (
            "assumed for a measured speed: from no downtime to as much as PaLM had; wider away from "
            "the pinned count"
        )
    low, high = (display.number(end.gpu_hours / hours) for end in (result.low, result.high))
    yield Step("80% range", result.cost_range, f"likely cost × {low} to {high}", source=basis)


def _memory(result: "Estimate") -> Iterator[Step]:
    job = result.job
    if job.shape is None:
        return
    state = _n(sum(memory.STATE_BYTES[result.run.method]))
    basis = "a lower bound: full sharding, a micro-batch of 1, full recomputation"
    if result.run.method != "full":
        basis += f"; assumed: adapters are {percent(memory.ADAPTER_SHARE)} of the weights"
    activations = display.gib(result.memory_bytes["activations"])
    if not result.run.samples:
        s, h, layers, vocab = (
            _n(x) for x in (job.seq_len, job.shape.hidden, job.shape.layers, job.shape.vocab)
        )
        yield Step(
            "Activations",
            activations,
            "sequence × (width × (2 × layers + 34) + 2 × vocabulary) bytes",
            f"{s} × ({h} × (2 × {layers} + 34) + 2 × {vocab})",
            "Korthikanti et al., arXiv 2205.05198" + ("" if result.run.model else "; vocabulary assumed"),
        )
    yield Step(
        "Memory per GPU",
        f"{display.gib(sum(result.memory_bytes.values()))}, of the card's {display.gib(job.card.memory_bytes)}",
        "bytes per parameter × parameters / GPUs + activations",
        f"{state} × {_n(job.shape.total)} / {result.gpus:,} + {activations}",
        basis,
    )
