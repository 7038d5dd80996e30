"""The chart of a run's cost against its size."""

import math

import numpy as np

from costcore.base import display
from costcore.planning.cost_scaling import CostScaling
from pages.ui.charts import BLUE, PURPLE, Canvas, Chart, ChartAxis, Viewport, round_up, swatch

_X_TITLES = {
    "params": "Model size (parameters)",
    "gpu_hours": "GPU-hours",
    "run_time": "Measured time (hours)",
    "resolution": "Resolution (pixels on a side)",
}


def size_and_cost_axes(
    x_title: str, size: float, cost_usd: float, log: bool, is_quadratic: bool = False
) -> tuple[ChartAxis, ChartAxis]:
    """Return axes around a run. Their ends are round numbers, so that a small edit moves only the marker."""
    y_title = "Likely cost (USD)"
    # How far the axes reach, in multiples of the run's value: the top of a linear axis, and then each way on log axes.
    top, across, below, above = (9, 120, 500, 2000) if is_quadratic else (4, 40, 40, 100)
    if not log:
        return (
            ChartAxis(x_title, display.count, 0, round_up(3.5 * size)),
            ChartAxis(y_title, display.usd, 0, round_up(top * cost_usd)),
        )
    x, y = (10.0 ** round(math.log10(value)) for value in (size, cost_usd))
    return (
        ChartAxis(x_title, display.count, x / across, x * across, log),
        ChartAxis(y_title, display.usd, y / below, y * above, log),
    )


def cost_curves(scaling: CostScaling, log: bool, viewport: Viewport) -> Chart:
    """Return cost against size on fixed data and, for a model of known size, on data that grows with it."""
    size, cost_usd, noun = scaling.own_size, scaling.result.likely.cost_usd, scaling.data_name
    has_size = scaling.varies == "params"
    title = _X_TITLES.get(scaling.varies, noun.capitalize())
    x_axis, y_axis = size_and_cost_axes(title, size, cost_usd, log, has_size)
    if scaling.varies == "resolution" and log:
        x_axis = ChartAxis(title, display.count, min(32.0, size), max(2048.0, 2 * size), log)
    canvas = Canvas(x_axis, y_axis, viewport=viewport)
    curves = scaling.curves(np.union1d(canvas.x.samples(), [size]))
    canvas.band(curves[0].sizes, curves[0].low, curves[0].high, BLUE)
    canvas.mark(size, cost_usd, f"This run, {display.usd(cost_usd)}", "above left" if log else "above")
    sizes = np.concatenate([curve.sizes for curve in curves])
    data = {scaling.varies: sizes, "likely_cost_usd": np.concatenate([curve.likely for curve in curves])}
    chart_name, fixed_name = f"cost-by-{scaling.varies}", "Likely cost"
    if has_size:
        chart_name, fixed_name = "cost-by-size", f"Fixed {display.count(scaling.own_data)} {noun}"
        data[scaling.data_field] = scaling.own_data * np.append(
            np.ones_like(curves[0].sizes), curves[1].sizes / size
        )
    styles = (
        (fixed_name, BLUE, "solid", "below right"),
        (f"{noun.capitalize()} grow too", PURPLE, "dash", "above left"),
    )
    for curve, (name, color, dash, side) in zip(curves, styles, strict=False):
        canvas.curve(curve.sizes, curve.likely, color, name, dash=dash)
        label = swatch(color) + name
        if curve.doubled_usd:
            canvas.marker(2 * size, curve.doubled_usd, color, "circle-open", 9, "Doubled")
            label += f"<br><b>Doubling costs {display.times(curve.doubled_usd / cost_usd)}</b>"
        canvas.label_line(curve.sizes, curve.likely, label, side)
    doubled = "twice the resolution" if scaling.varies == "resolution" else "a run twice as large"
    summary = f"Likely cost on {scaling.result.hardware}, with its 80% range. Circles show {doubled}."
    if log:
        summary += " On log axes a power law is a straight line, whose slope is the exponent."
    return Chart(chart_name, summary, canvas, data)
