"""The chart of a pilot's cost, scaled up."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costcore.base.display import times, usd
from costcore.base.sums import usd_split
from costcore.formulas import Array, growth
from costcore.planning.scale_up import Forecast, ScaleUp
from flopsheet.advice.scale_up import describe_evidence
from pages.ui.charts import BLUE, GRAY, ORANGE, Canvas, Chart, ChartAxis, Viewport, round_up, swatch

# Above or below the plot, dragging this many pixels changes the exponent by one step.
_PX_PER_STEP_OUTSIDE = 2


def _cost(plan: ScaleUp, scale: ArrayLike, k: ArrayLike) -> Array:
    return np.asarray(growth.scaled_cost(plan.pilot_usd, np.asarray(scale), np.asarray(k)))


def power_law_chart(forecast: Forecast, viewport: Viewport) -> Chart:
    """Return cost against scale, with the straight-line guess, the pilots and the budget."""
    plan = forecast.plan
    canvas = Canvas(*_power_law_axes(forecast), 340, viewport)
    scales = canvas.x.samples(up_to=plan.scale)
    curve, straight = _cost(plan, scales, plan.k), _cost(plan, scales, 1)
    canvas.band(scales, straight, curve, ORANGE)
    canvas.line(scales, straight, GRAY, "Straight line", "dot", 2)
    canvas.curve(scales, curve, BLUE, width=3.5)
    interval = forecast.cost_interval or ()
    canvas.whisker([plan.scale] * len(interval), interval, GRAY, "line-ew-open", name="80% interval")
    for scale, cost_usd in [(pilot.scale, pilot.cost_usd) for pilot in plan.pilots] or [(1, plan.pilot_usd)]:
        canvas.marker(scale, cost_usd, GRAY, "circle-open", 9, "Pilot")
    canvas.marker(plan.scale, forecast.cost_usd)

    cost, guess, gap = usd_split(forecast.cost_usd, forecast.straight_usd)
    direction, guess_side = "above", "below right"
    if plan.k < 1:
        direction, guess_side = "below", "above left"
    readout = (
        f"<b>k = {plan.k:.2f}: {cost}</b><br>{gap.lstrip('−')} {direction} the straight line"
        f"<br>Doubling costs {times(2**plan.k)}"
    )
    # A rising curve never enters the top left corner. A budget line near the top is labeled on the right.
    canvas.label(canvas.x.low, canvas.y.high, readout, "below right", 6)
    budget_side = "above left" if canvas.y.share(forecast.budget_usd) > 0.7 else "above right"
    canvas.horizontal(forecast.budget_usd, f"Monthly budget, {usd(forecast.budget_usd)}", side=budget_side)
    canvas.label_line(scales, straight, f"{swatch(GRAY, '•••')}Straight line: {guess}", guess_side)
    scales = np.linspace(1, plan.scale, 46)
    data = {
        "scale": scales,
        "cost_usd": _cost(plan, scales, plan.k),
        "straight_line_usd": _cost(plan, scales, 1),
    }
    summary = f"Drag the handle, or focus it and use the arrow keys. {describe_evidence(forecast)}"
    return Chart("scale-up", summary, canvas, data)


def _power_law_axes(forecast: Forecast) -> tuple[ChartAxis, ChartAxis]:
    """Return axes with room to drag up and to the right."""
    plan, log = forecast.plan, forecast.plan.axes == "Log"
    scales = [1, plan.scale, *(pilot.scale for pilot in plan.pilots)]
    costs = [forecast.budget_usd, *(pilot.cost_usd for pilot in plan.pilots)]
    end_usd = max(forecast.cost_usd, forecast.straight_usd)
    right, bottom, top = 1.15 * max(scales), 0.0, 1.6 * end_usd
    if log:
        right, bottom, top = (
            1.6 * max(scales),
            min(plan.pilot_usd, *costs) / 2,
            max(plan.scale**0.6, 3) * end_usd,
        )
    for cost_usd in (*costs, *(forecast.cost_interval or ())):
        if log or cost_usd < 4 * end_usd:
            top = max(top, 1.4 * cost_usd)
    return (
        ChartAxis("Scale (multiples of the pilot)", times, min(scales), right, log),
        ChartAxis("Cost (USD)", usd, bottom, round_up(top), log),
    )


def handle_positions(plan: ScaleUp, canvas: Canvas, exponents: Sequence[float]) -> dict[str, Any]:
    """Return where the end of the curve is, in pixels from the chart's top: now, and for each exponent."""
    margin, height = canvas.layout()["margin"], canvas.plot_height_px
    shares = np.array([canvas.y.share(cost) for cost in _cost(plan, plan.scale, exponents)])
    steps_outside: Array = np.cumsum(shares > 1) - np.cumsum(shares[::-1] < 0)[::-1]
    tops = margin["t"] + height * (1 - np.clip(shares, 0, 1)) - _PX_PER_STEP_OUTSIDE * steps_outside
    return {
        "left": f"calc({margin['l']}px + (100% - {margin['l'] + margin['r']}px) * {canvas.x.share(plan.scale):.5f})",
        "top": float(np.interp(plan.k, exponents, tops)),
        "tops": np.round(tops, 4).tolist(),
        "highest": margin["t"],
        "lowest": margin["t"] + height,
    }
