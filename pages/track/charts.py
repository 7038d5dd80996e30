"""Spend so far and the forecast, against the estimate and the approval."""

from costcore.base import display
from costcore.base.example_data import INVENTED
from flopsheet.tracking.forecast import RunForecast
from pages.ui.charts.axes import ChartAxis
from pages.ui.charts.base import BLUE, GREY, Canvas, Chart, faint


def spend_and_forecast(forecast: RunForecast) -> Chart:
    timing, cost = forecast.timing, forecast.cost
    log, plan = timing.progress.log, timing.progress.plan
    beside, now, end = forecast.beside[0], log.steps_done, log.steps_done + timing.steps_left
    spent = forecast.usd(timing.so_far)
    seen = [
        (step, forecast.usd(timing.hours_at(seconds, untimed))) for step, seconds, untimed in log.curve[:-1]
    ]
    steps, usd = zip((0, 0.0), *seen, (now, spent), strict=True)
    room = plan.approval.usd - beside if plan.approval else None
    x = ChartAxis("Step", lambda step: display.count(round(step)), 0, 1.01 * max(*steps, end, 1))
    y = ChartAxis.around(
        "Cost (USD)", display.usd, [cost.high, room or 0, plan.estimate_usd or 0], zero=True, pad=0.1
    )
    canvas = Canvas(x, y, 340)
    canvas.line(steps, usd, BLUE, "Spent", fill="tozeroy", fillcolor=faint(BLUE))
    if timing.steps_left:
        canvas.band([now, end], [spent, cost.low], [spent, cost.high], BLUE)
        canvas.line([now, end], [spent, cost.likely], BLUE, "Forecast", "dot")
        canvas.label(1, cost.likely, f"Forecast<br>{display.usd(cost.likely)}", "right", 2, xref="paper")
    canvas.mark(
        now,
        spent,
        f"Spent {display.usd(spent)}",
        f"{'below right' if now < 0.7 * end else 'below left'}" if spent > 0.12 * y.high else "above right",
    )
    # The two lines are often one, so the higher is labelled above and the lower below.
    is_estimate_higher = room is not None and (plan.estimate_usd or 0) > room + 0.01 * y.high
    if room is not None:
        words = (
            f"Left of the approval {display.usd(room)}" if beside else f"Approved {display.usd_exact(room)}"
        )
        canvas.horizontal(room, words, side=f"{'below' if is_estimate_higher else 'above'} right")
    if plan.estimate_usd:
        side = "above" if is_estimate_higher or room is None or plan.estimate_usd < 0.1 * y.high else "below"
        canvas.horizontal(
            plan.estimate_usd, f"Estimate {display.usd(plan.estimate_usd)}", GREY, f"{side} right"
        )
    data = {
        "step": [*steps, end],
        "cost_usd": [*usd, cost.likely],
        "low_usd": [*usd, cost.low],
        "high_usd": [*usd, cost.high],
        "is_forecast": [*(False for _ in steps), True],
    }
    summary = "The run's spend so far, then its forecast with the 80% range."
    return Chart("track", summary, canvas.figure(right_margin=64), data).marked(
        INVENTED if log.is_invented else ""
    )
