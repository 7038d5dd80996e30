"""A pilot's cost scaled up, and the compute-optimal model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from costcore.base import display
from costcore.formulas import Array, growth
from costcore.planning.scale_up import Forecast
from flopsheet.advice.optimal import BestModel
from pages.ui.charts.axes import ChartAxis, round_up
from pages.ui.charts.base import BLUE, GREY, ORANGE
from pages.ui.charts.live import AT_REST, MARGIN, LiveCanvas, LiveChart, Viewport, samples, swatch

# Past the top or bottom of the plot, a drag moves the exponent one step in this many pixels.
_PIXELS_A_STEP_OUTSIDE = 2
# Of the plot's height. A rule nearer than this would strike a label through.
_LABEL_SHARE, _READ_OUT_SHARE = 0.09, 0.3


def power_law(ahead: Forecast, viewport: Viewport = AT_REST) -> LiveChart:
    plan, (cost, guess, gap) = ahead.plan, ahead.amounts_shown
    canvas = LiveCanvas(*_power_law_axes(ahead), viewport, 340)
    x, y = canvas.x, canvas.y
    scales = samples(x, up_to=plan.scale)
    curve, straight = (np.asarray(growth.scaled_cost(plan.pilot_usd, scales, k)) for k in (plan.k, 1.0))
    canvas.band(scales, straight, curve, ORANGE)
    canvas.line(scales, straight, GREY, "Straight line", "dot", 2)
    canvas.curve(scales, curve, BLUE, width=3.5)
    interval = ahead.cost_interval or ()
    whisker = {"symbol": "line-ew-open", "size": 12}
    canvas.line(
        [plan.scale] * len(interval),
        interval,
        GREY,
        "80% interval",
        width=1.5,
        mode="lines+markers",
        marker=whisker,
    )
    pilots = [(pilot.scale, pilot.cost_usd) for pilot in plan.pilots] or [(1, plan.pilot_usd)]
    canvas.points([at for at, _ in pilots], [paid for _, paid in pilots], GREY, "Pilot", "circle-open")
    canvas.marker(plan.scale, ahead.cost_usd)

    # A rising curve never enters the top left corner.
    side = "below" if gap.startswith("−") else "above"
    read_out = f"<b>k = {plan.k:.2f}: {cost}</b><br>{gap.lstrip('−')} {side} the straight line"
    doubling = f"<br>Doubling costs {display.times(ahead.doubling)}"
    canvas.label(x.low, y.high, read_out + doubling, "below right", 6)
    # The read-out has the top left corner, so a budget that high is named at the right.
    corner = "above left" if y.share(ahead.budget_usd) > 1 - _READ_OUT_SHARE else "above right"
    canvas.horizontal(ahead.budget_usd, f"Monthly budget, {display.usd(ahead.budget_usd)}", side=corner)
    # Under a rising line, the text's far end is the one that would touch it.
    level = straight[-1] if side == "below" else straight[-1 - round(5600 / canvas.width_px)]
    if side == "above" and 0 < y.share(level) - y.share(ahead.budget_usd) < _LABEL_SHARE:
        level = ahead.budget_usd
    line_name = f"{swatch(GREY, '•••')}Straight line: {guess}"
    canvas.label(scales[-1], level, line_name, "above left" if side == "below" else "below left", 6)
    return LiveChart(
        "scale-up",
        f"Drag the handle, or focus it and use the arrow keys. {ahead.evidence}",
        canvas,
        ahead.curve(),
    )


def _power_law_axes(ahead: Forecast) -> tuple[ChartAxis, ChartAxis]:
    """With room to drag upwards, and to the right."""
    plan, log = ahead.plan, ahead.plan.axes == "Log"
    scales, paid = [pilot.scale for pilot in plan.pilots], [pilot.cost_usd for pilot in plan.pilots]
    main = max(ahead.cost_usd, ahead.straight_usd)
    extras = [
        each for each in (ahead.budget_usd, *paid, *(ahead.cost_interval or ())) if log or each < 4 * main
    ]
    top = round_up(max([main * (max(plan.scale**0.6, 3) if log else 1.6), *(1.4 * each for each in extras)]))
    bottom = min(plan.pilot_usd, ahead.budget_usd, *paid) / 2 if log else 0
    widest = max([plan.scale, *scales]) * (1.6 if log else 1.15)
    return (
        ChartAxis("Scale (multiples of the pilot)", display.times, min([1, *scales]), widest, log),
        ChartAxis("Cost (USD)", display.usd, bottom, top, log),
    )


def handle_places(ahead: Forecast, canvas: LiveCanvas, exponents: Sequence[float]) -> dict[str, Any]:
    """Where the end of the curve stands on the chart, in pixels from its top: now, and for each exponent."""
    plan, highest = ahead.plan, MARGIN["t"]
    costs = np.asarray(growth.scaled_cost(plan.pilot_usd, plan.scale, np.array(exponents)))
    shares = np.array([canvas.y.share(cost) for cost in costs])
    steps_outside: Array = np.cumsum(shares > 1) - np.cumsum(shares[::-1] < 0)[::-1]
    tops = highest + canvas.plot_height * (1 - np.clip(shares, 0, 1)) - _PIXELS_A_STEP_OUTSIDE * steps_outside
    margins = MARGIN["l"] + MARGIN["r"]
    return {
        "left": f"calc({MARGIN['l']}px + (100% - {margins}px) * {canvas.x.share(plan.scale):.5f})",
        "top": float(np.interp(plan.k, exponents, tops)),
        "tops": np.round(tops, 4).tolist(),
        "highest": highest,
        "lowest": highest + canvas.plot_height,
    }


def loss_by_size(best: BestModel, viewport: Viewport = AT_REST) -> LiveChart:
    params, tokens, loss = best.same_compute()
    canvas = LiveCanvas(
        ChartAxis.around("Model size (parameters)", display.count, params, log=True, pad=0.02),
        ChartAxis.around("Predicted loss (nats per token)", display.number, loss, pad=0.5),
        viewport,
    )
    texts = (
        f"{display.count(n)} parameters on {display.count(d)} tokens: {value:.3f}"
        for n, d, value in zip(params, tokens, loss, strict=True)
    )
    canvas.curve(params, loss, BLUE, **canvas.hovering(texts))
    text = f"{display.count(best.params)} on {display.count(best.tokens)} tokens"
    canvas.mark(best.params, best.loss, text, "below")
    canvas.label(params[0], loss[0], "Too small<br>to learn it all", "above right", 2, optional=True)
    canvas.label(params[-1], loss[-1], "Too few<br>tokens", "above left", 2, optional=True)
    summary = f"Predicted loss of models that all take the same compute. {best.caveat}"
    return LiveChart("best-model", summary, canvas, {"params": params, "tokens": tokens, "loss": loss})
