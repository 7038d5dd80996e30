"""Sentences about a run's parallel layouts."""

from collections.abc import Sequence

from costcore.base import display
from costcore.estimator import Estimate
from costcore.planning.layout_search import LayoutOption


def describe_layouts(result: Estimate, options: Sequence[LayoutOption]) -> str:
    """Return the fastest layout with its time and cost, or what to try if there is none."""
    if not options:
        return (
            f"No layout on {result.hardware} fits in memory and gives every rank a sequence. "
            "Change the GPU count, the batch or any layout setting that you stated."
        )
    fastest = options[0]
    return (
        f"The fastest layout on {result.hardware} is {fastest.name}: "
        f"{display.duration(fastest.wall_hours)} and {display.usd(fastest.cost_usd)}."
    )
