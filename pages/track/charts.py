"""The chart of spend so far and the forecast, against the estimate and the approval."""

from costcore.base import display
from costcore.base.example_data import EXAMPLE_PREFIX
from flopsheet.tracking.forecast import Forecast
from pages.ui.charts import BLUE, GRAY, Canvas, Chart, ChartAxis, faint


def build_spend_chart(forecast: Forecast) -> Chart:
    """Chart cost against steps. The forecast must be complete."""
    log, plan = forecast.progress.log, forecast.progress.plan
    now, end = log.steps_done, log.steps_done + forecast.steps_left
    spent, likely = forecast.so_far.cost_usd, forecast.likely.cost_usd
    low, high = forecast.low.cost_usd, forecast.high.cost_usd
    logged = [
        (step, forecast.spend_at(seconds, untimed).cost_usd) for step, seconds, untimed in log.curve[:-1]
    ]
    steps, costs = zip((0, 0.0), *logged, (now, spent), strict=True)
    available = plan.approval.usd - forecast.other_usd if plan.approval and plan.approval.usd else 0

    canvas = Canvas(
        ChartAxis("Step", lambda step: display.count(round(step)), 0, 1.01 * max(*steps, end, 1)),
        ChartAxis.around(
            "Cost (USD)", display.usd, [high, available, plan.estimate_usd or 0], zero=True, pad=0.1
        ),
        340,
    )
    canvas.line(steps, costs, BLUE, "Spent", fill="tozeroy", fillcolor=faint(BLUE))
    if forecast.steps_left:
        canvas.band([now, end], [spent, low], [spent, high], BLUE)
        canvas.line([now, end], [spent, likely], BLUE, "Forecast", "dot")
        canvas.label_ends([(likely, f"Forecast<br>{display.usd(likely)}")])
    canvas.mark(now, spent, f"Spent {display.usd(spent)}", "below right")
    if forecast.other_usd:
        canvas.horizontal(available, f"Approval left for this run {display.usd(available)}")
    elif plan.approval and plan.approval.usd:
        canvas.horizontal(available, f"Approved {display.usd_exact(available)}")
    if plan.estimate_usd:
        canvas.horizontal(plan.estimate_usd, f"Estimate {display.usd(plan.estimate_usd)}", GRAY)

    data = {
        "step": [*steps, end],
        "cost_usd": [*costs, likely],
        "low_usd": [*costs, low],
        "high_usd": [*costs, high],
        "is_forecast": [False] * len(steps) + [True],
    }
    chart = Chart("track", "The run's spend so far, then its forecast with the 80% range.", canvas, data)
    if log.is_invented:
        return chart.with_example_label(EXAMPLE_PREFIX)
    return chart
