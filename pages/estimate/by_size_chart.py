"""The chart of a fine-tuning or RL run's cost against model size."""

import numpy as np

from costcore import Estimate
from costcore.base import display
from flopsheet.advice.by_size import costs_by_size
from flopsheet.advice.remedies import METHOD_NAMES
from pages.shared.cost_curves import size_and_cost_axes
from pages.ui.charts import BLUE, GRAY, PURPLE, Canvas, Chart, Columns, Viewport, swatch

_TOO_LARGE = "Needs more GPUs"


def cost_by_size_chart(result: Estimate, log: bool, viewport: Viewport) -> Chart:
    """Plot the cost with the run's method and, where it applies, with LoRA or full training."""
    assert result.resolved.shape
    size, cost = float(result.resolved.shape.total), result.likely.cost_usd
    canvas = Canvas(*size_and_cost_axes("Model size (parameters)", size, cost, log), viewport=viewport)
    own, *_ = methods = costs_by_size(result, np.append(canvas.x.samples(), 2 * size))

    canvas.band(own.sizes, own.low, own.high, BLUE)
    canvas.mark(size, cost, f"This run, {display.usd(cost)}", "above left" if log else "above")
    for doubled in own.likely[own.sizes == 2 * size].tolist():
        canvas.marker(2 * size, doubled, BLUE, "circle-open", 9, "Doubled")
        canvas.label(2 * size, doubled, f"Doubling costs {display.times(doubled / cost)}", "below right", 12)
    for costs, color, dash in zip(methods, (BLUE, PURPLE), ("solid", "dash"), strict=False):
        x, y, name = costs.sizes[costs.fits], costs.likely[costs.fits], METHOD_NAMES[costs.method]
        canvas.curve(x, y, color, name, dash=dash)
        # Full training is the upper line.
        canvas.label_line(
            x, y, swatch(color) + name, "above left" if costs.method == "full" else "below right"
        )
    if len(methods) == 1:
        canvas.curve([], [], PURPLE)  # Every frame of a slider drag needs the same traces.
    # The dotted part starts at the last size that fits, so that the line has no gap.
    dotted = ~own.fits | np.append(~own.fits[1:], False)
    canvas.line(own.sizes[dotted], own.likely[dotted], GRAY, _TOO_LARGE, dash="dot")
    canvas.label_line(own.sizes[~own.fits], own.likely[~own.fits], swatch(GRAY) + _TOO_LARGE, "above left")

    hardware = result.hardware
    if not result.run.gpus:
        hardware = f"enough {result.resolved.card.name} nodes for each size"
    summary = (
        f"Likely cost on {hardware}, with its 80% range. "
        "The circle shows a model twice as large, on the same data."
    )
    data: Columns = {
        "method": [costs.method for costs in methods for _ in costs.sizes],
        "params": np.concatenate([costs.sizes for costs in methods]),
        "likely_cost_usd": np.concatenate([costs.likely for costs in methods]),
        "fits": np.concatenate([costs.fits for costs in methods]),
    }
    return Chart("cost-by-size", summary, canvas, data)
