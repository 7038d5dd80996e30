"""What a user should know before trusting an estimate."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from costcore.base import display
from costcore.estimator import kernel

if TYPE_CHECKING:
    from costcore.estimator.result import Estimate

# Below this share of useful GPU time, GPUs count as mostly wasted.
MOSTLY_WASTED = 0.5


def warnings_for(result: "Estimate") -> list[str]:
    return [*_about_the_run(result), *_about_the_data(result)]


def memory_problem(result: "Estimate") -> str | None:
    if result.fits is not False:
        return None
    card = result.job.card
    remedy = "Its activations alone fill the card: shorten the sequence, or choose a larger GPU."
    if result.min_gpus:
        remedy = f"The fewest GPUs that would hold it is {result.min_gpus:,}."
    return (
        f"This run does not fit in memory: it needs at least {display.gib(sum(result.memory_bytes.values()))} "
        f"per GPU, and the {card.name} has {display.gib(card.memory_bytes)}. {remedy}"
    )


def _about_the_run(result: "Estimate") -> Iterator[str]:
    job, run = result.job, result.run
    if problem := memory_problem(result):
        yield problem
    if job.batch_tokens is not None and result.gpus > (
        sequences := max(float(job.batch_tokens / job.seq_len), 1)
    ):
        yield (
            f"There are more GPUs ({result.gpus:,}) than sequences in a batch ({int(sequences):,}): "
            "the model or each sequence must be split across GPUs, or some will sit idle."
        )
    if not run.speedups and (efficiency := 1 / float(kernel.step_slowdown(job, job.gpus))) < MOSTLY_WASTED:
        yield (
            f"On {result.gpus:,} GPUs each one is mostly wasted: it computes for {display.percent(efficiency)} "
            "of a step and waits for the rest. No measured series goes this far, so take the figure as rough."
        )
    if run.restarts_overhead is None and (restarts := result.line("restarts").factor) > 1 / MOSTLY_WASTED:
        yield f"Interruptions make this run {display.times(restarts)} as long. It may never finish in practice."
    if run.speedups and result.gpus > run.speedups[-1][0]:
        yield f"Your speed-up table ends at {run.speedups[-1][0]:,} GPUs; beyond that it is extrapolated."
    ceiling = job.card.best_matmul_tflops
    if ceiling and result.mfu and job.precision != "fp8" and result.mfu * job.card.peak_tflops > ceiling:
        yield (
            f"An MFU of {display.percent(result.mfu)} beats the best matrix product measured on this GPU "
            f"({display.percent(ceiling / job.card.peak_tflops)} of its peak). Check the speed."
        )
    if run.model and run.model.max_seq_len and run.context > run.model.max_seq_len:
        yield f"The sequence ({run.context:,}) is longer than the model's limit ({run.model.max_seq_len:,})."
    if run.samples and job.shape and not run.flops_per_sample:
        yield (
            "FLOPs are taken as 6 × parameters per sample. That holds for dense networks on tables, but not "
            "for convolutions or vision transformers: give FLOPs per sample for those."
        )


def _about_the_data(result: "Estimate") -> Iterator[str]:
    job, run = result.job, result.run
    if run.model and run.model.note:
        yield run.model.note
    if result.price_basis.endswith("undated"):
        yield f"The catalog's only offers for the {job.card.name} are undated. Check the price."
    if run.speed_is_measured:
        return
    outside = []
    if job.card.family not in job.fit.family_mfu:
        kind = "consumer cards" if job.card.kind == "consumer" else job.card.vendor == "AMD" and "AMD GPUs"
        outside.append(kind or f"the {job.card.name}")
    if run.method != "full":
        outside.append("fine-tuning")
    if run.samples:
        outside.append("models that are not language models")
    if outside:
        yield (
            f"This case lies outside the data: no published run behind the range covers "
            f"{display.listing(outside, last='or')}. Expect a larger error, and measure a speed if you can."
        )
