"""The chart of a run's peak memory by part."""

import numpy as np

from costcore import Estimate
from costcore.base import display
from costcore.base.display import GIB
from flopsheet.advice.breakdown import memory_parts
from pages.ui.charts import BLUE, RED, Canvas, Chart, ChartAxis, Viewport, faint, row_axis
from pages.ui.charts.canvas import DEFAULT_VIEWPORT


def memory_chart(result: Estimate, viewport: Viewport = DEFAULT_VIEWPORT) -> Chart:
    """Plot a waterfall of the parts of the expected peak, and then the peak, against the GPU's capacity."""
    parts, capacity = memory_parts(result), result.resolved.card.memory_bytes
    peak = result.expected_memory_bytes or 0.0
    names = [*map(str.capitalize, parts), "Expected peak"]
    sizes = [size / GIB for size in (*map(result.expected_memory.__getitem__, parts), peak)]
    x_axis = ChartAxis.around(
        "Memory per GPU (GiB)", display.count, [capacity / GIB, *sizes], zero=True, pad=0.35
    )
    canvas = Canvas(x_axis, row_axis(names, headroom=1), 100 + 26 * len(names), viewport=viewport)
    canvas.bars(
        sizes,
        [*[faint(BLUE, 0.55)] * len(parts), BLUE if result.fits else RED],
        [*parts.values(), f"<b>{display.gib(peak)}</b>"],
        base=[0, *np.cumsum(sizes[:-2]), 0],
        width=0.65,
    )
    canvas.vertical(capacity / GIB, f"Capacity: {display.gib(capacity)}")
    return Chart(
        "memory", "The peak is that of the fullest GPU.", canvas, {"part": names, "gib_per_gpu": sizes}
    )
