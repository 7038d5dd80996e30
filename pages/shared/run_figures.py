"""The headline figures of one run."""

from costcore import Estimate
from costcore.base import display
from flopsheet.advice.unpriced import Unpriced
from pages.ui.markup import Figure


def figures_without_price(run: Unpriced) -> list[Figure]:
    return [Figure("Likely cost", "needs a price", "Type one beside Price"), *time_and_work(run.at_a_dollar)]


def _utilisation(result: Estimate) -> str:
    if result.mfu is not None:
        return f"At an MFU of {display.percent(result.mfu)}"
    return "Needs the model's size" if result.flops is None else "On steps of an assumed size"


def time_and_work(result: Estimate) -> list[Figure]:
    likely, textbook = result.likely, result.textbook
    return [
        Figure(
            "Wall time",
            display.duration(likely.wall_hours),
            f"Textbook: {display.duration(textbook.wall_hours)}",
            "Time on the clock, from start to finish.",
        ),
        Figure(
            "GPU-hours",
            display.count(likely.gpu_hours),
            f"Textbook: {display.count(textbook.gpu_hours)}",
            "GPUs × wall hours: what you are billed for.",
        ),
        Figure(
            "FLOPs",
            "unknown" if result.flops is None else display.scientific(result.flops),
            _utilisation(result),
            "Floating-point operations: 6 × active parameters × tokens, or 4 × with frozen weights"
            + (f"; and {result.run.kind.why}." if result.run.kind.why else "."),
        ),
    ]
