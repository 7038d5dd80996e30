"""How cost curves bend."""

import math

import numpy as np

from costcore.base import display
from flopsheet.advice.bends import Bends, CostCurve
from pages.ui.charts.axes import ChartAxis, round_up
from pages.ui.charts.base import BLUE, PURPLE
from pages.ui.charts.live import AT_REST, LiveCanvas, LiveChart, Viewport, samples, swatch

_X_TITLES = {"params": "Model size (parameters)", "gpu_hours": "GPU-hours"}


def cost_curves(bends: Bends, log: bool, viewport: Viewport = AT_REST) -> LiveChart:
    size, cost = bends.own_size, bends.result.likely.cost_usd
    noun = bends.data_name
    canvas = LiveCanvas(*_axes(bends, log), viewport)
    fixed, *others = curves = bends.curves(np.union1d(samples(canvas.x), [size]))
    canvas.band(fixed.sizes, fixed.low, fixed.high, BLUE)
    canvas.curve(fixed.sizes, fixed.likely, BLUE, f"Fixed {noun}" if others else "")
    for growing in others:
        canvas.curve(
            growing.sizes, growing.likely, PURPLE, f"{noun.capitalize()} grow with the model", dash="dash"
        )
    doubled = [curve.doubled_usd for curve in curves if curve.doubled_usd]
    canvas.points([2 * size] * len(doubled), doubled, BLUE, "Doubled", "circle-open", 9)

    canvas.mark(size, cost, f"This run, {display.usd(cost)}", "above left" if log else "above")
    for growing in others:
        _label(canvas, bends, growing, f"{swatch(PURPLE)}{noun.capitalize()} grow too", "above left")
    _label(
        canvas,
        bends,
        fixed,
        swatch(BLUE) + (f"Fixed {display.count(bends.own_data)} {noun}" if others else "Likely cost"),
        "below left",
    )

    data = {bends.varies: fixed.sizes, "likely_cost_usd": fixed.likely}
    for growing in others:
        data = {
            "params": np.concatenate([fixed.sizes, growing.sizes]),
            "likely_cost_usd": np.concatenate([fixed.likely, growing.likely]),
            bends.data_field: bends.own_data * np.append(np.ones_like(fixed.sizes), growing.sizes / size),
        }
    name = "cost-by-size" if others else f"cost-by-{bends.varies}"
    shape = "On log axes a power law is straight, and its slope is the power." if log else ""
    summary = (
        f"Likely cost on {bends.result.hardware}, with its 80% range. Rings mark twice this run. {shape}"
    )
    return LiveChart(name, summary.strip(), canvas, data)


def _axes(bends: Bends, log: bool) -> tuple[ChartAxis, ChartAxis]:
    """Their ends are round, so that a small edit moves the marker and not the axes."""
    size, cost = bends.own_size, bends.result.likely.cost_usd
    x, y = _X_TITLES.get(bends.varies, bends.data_name.capitalize()), "Likely cost (USD)"
    if not log:
        top = round_up((9 if bends.varies == "params" else 4) * cost)
        return ChartAxis(x, display.count, 0, round_up(3.5 * size)), ChartAxis(y, display.usd, 0, top)
    middle_x, middle_y = (10.0 ** round(math.log10(value)) for value in (size, cost))
    return (
        ChartAxis(x, display.count, middle_x / 120, middle_x * 120, True),
        ChartAxis(y, display.usd, middle_y / 500, middle_y * 2000, True),
    )


def _label(canvas: LiveCanvas, bends: Bends, curve: CostCurve, name: str, side: str) -> None:
    """As near the end of the part that shows as there is room, and clear of the line's slope."""
    shown = np.flatnonzero(
        (curve.sizes <= canvas.x.high)
        & (canvas.y.low <= curve.likely)
        & (curve.likely <= canvas.y.value_at(0.84))
    )
    if not shown.size:
        return
    # Under a rising line, the text's far end is the one that would touch it.
    span = 0 if "above" in side else round(5000 / canvas.width_px)
    places = [(curve.sizes[end], curve.likely[max(end - span, shown[0])]) for end in shown[::-4]]
    doubling = (
        f"<br><b>Doubling costs {bends.times_the_run(curve.doubled_usd)}</b>" if curve.doubled_usd else ""
    )
    text = name + doubling
    x, y = next((place for place in places if canvas.has_room(*place, text, side, 5)), places[0])
    canvas.label(x, y, text, side, 5)
