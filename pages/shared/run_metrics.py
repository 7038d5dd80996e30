"""The headline metrics of one run."""

from costcore import Estimate
from costcore.base import display
from flopsheet.advice.unpriced import UnpricedEstimate
from pages.ui.markup import Metric


def metrics_without_price(run: UnpricedEstimate) -> list[Metric]:
    """Return the metrics of a run whose cost is unknown."""
    return [
        Metric("Likely cost", "needs a price", "Enter one in the sidebar"),
        *time_and_compute_metrics(run.result),
    ]


def time_and_compute_metrics(result: Estimate) -> list[Metric]:
    """Return the run's wall time, GPU-hours and FLOPs, or a CPU machine's hours."""
    likely, textbook = result.likely, result.textbook
    if result.run.card.is_cpu:
        return [
            Metric("Wall time", display.duration(likely.wall_hours), "Of the full job"),
            Metric(
                "Machine-hours",
                display.count(result.billed_hours),
                "No GPU-hours",
                "What you are billed for.",
            ),
        ]
    if result.mfu is not None:
        flops_detail = f"At an MFU of {result.mfu_text}"
    elif result.flops is None:
        flops_detail = "Needs the model's size"
    else:
        flops_detail = "With an assumed step size"
    formula = "Floating-point operations: 6 × active parameters × tokens, or 4 × with frozen weights"
    if result.run.kind.is_image_or_audio:
        formula = "Floating-point operations: samples × about 3 forward passes, or 2 with frozen weights"
    if result.run.kind.why:
        formula += f"; and {result.run.kind.why}"
    return [
        Metric(
            "Wall time",
            display.duration(likely.wall_hours),
            f"Textbook: {display.duration(textbook.wall_hours)}",
            "Elapsed time from start to finish.",
        ),
        Metric(
            "GPU-hours",
            display.count(likely.gpu_hours),
            f"Textbook: {display.count(textbook.gpu_hours)}",
            "GPUs × wall hours: what you are billed for.",
        ),
        Metric(
            "FLOPs",
            "unknown" if result.flops is None else display.scientific(result.flops),
            flops_detail,
            f"{formula}.",
        ),
    ]
