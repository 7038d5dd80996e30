"""Charts of predictions against measurements, and of estimates against bills.

They show ratios: over seven orders of magnitude, every error would be hidden on the diagonal.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from costcore import Estimate
from costcore.base import display
from flopsheet.calibration.scores import Score, score_baseline
from flopsheet.requests.bills import RequestBill
from pages.ui.charts import BLUE, GRAY, ORANGE, RED, Canvas, Chart, ChartAxis, faint, literal

# The color and symbol of each legend entry.
_STYLES = {
    "6ND at 40%": (GRAY, "line-ew"),
    "Flagged": (GRAY, "diamond-open"),
    "Runs": (BLUE, "circle"),
    "In range": (BLUE, "circle"),
    "Out of range": (RED, "x"),
    "Not known to have finished": (GRAY, "diamond-open"),
}
_RANGE_GROUPS = {True: "In range", False: "Out of range"}


class _Point(NamedTuple):
    group: str  # its legend entry
    actual: float
    ratio: float  # predicted over actual
    hover_text: str
    # The lengths of its whiskers.
    below: float = 0.0
    above: float = 0.0


def _plot_ratios(
    points: Sequence[_Point], x_title: str, format_x: Callable[[float], str], y_title: str, *other_x: float
) -> Canvas:
    x_values = [*other_x, *(point.actual for point in points)]
    y_values = [point.ratio + offset for point in points for offset in (-point.below, point.above)]
    canvas = Canvas(
        ChartAxis.around(x_title, format_x, x_values, log=True, pad=0.05),
        ChartAxis.around(y_title, display.times, [0.5, 2, *y_values], log=True),
        380,
        legend=True,
    )
    canvas.horizontal(1, "", GRAY)
    for name, (color, symbol) in _STYLES.items():
        group = [point for point in points if point.group == name]
        if group:
            _, actual, ratios, texts, below, above = zip(*group, strict=True)
            whiskers = {
                "array": above,
                "arrayminus": below,
                "color": faint(color, 0.4),
                "thickness": 1.25,
                "width": 0,
            }
            canvas.points(actual, ratios, color, name, symbol, 7, error_y=whiskers, hover=texts)
    return canvas


def build_score_chart(score: Score, own_estimate: Estimate | None = None) -> Chart:
    """Chart one metric's predictions. Pretraining also shows each range, the 6ND baseline and the user's run."""
    metric, points = score.metric, []
    for run, prediction in zip(score.runs, score.predictions, strict=True):
        group = _RANGE_GROUPS[prediction.is_in_range]
        if not metric.has_range:
            group = "Runs"
        elif run.flag:
            group = "Flagged"
        text = (
            f"{run.name} ({run.org})<br>{run.setup}<br>Reported {display.number(prediction.reported)} {metric.unit}"
            f"<br>Predicted {display.number(prediction.predicted)}"
        )
        point = _Point(group, prediction.reported, prediction.ratio, text)
        if run.gpu_hours:
            low, high = prediction.low / prediction.reported, prediction.high / prediction.reported
            point = point._replace(below=point.ratio - low, above=high - point.ratio)
        points.append(point)

    data: dict[str, list[Any]] = {
        field: [getattr(run, field) for run in score.runs] for field in ("name", "setup", "flag", "source")
    }
    for field in ("reported", "predicted", "low", "high"):
        data[f"{field} {metric.unit}"] = [getattr(prediction, field) for prediction in score.predictions]
    summary = "Each point is a published run. Below the line, the estimate was too low."
    if score.runs[0].gpu_hours:
        summary += " Whiskers are 80% ranges."
        baseline = score_baseline().predictions
        points += [
            _Point("6ND at 40%", run.reported, run.ratio, f"{run.name}: 6ND at 40%") for run in baseline
        ]
        data["baseline GPU-hours"] = [run.predicted for run in baseline]

    own_hours = [own_estimate.likely.gpu_hours] if own_estimate else []
    x_title = f"Reported {metric.unit} (log scale)"
    canvas = _plot_ratios(points, x_title, display.count, "Predicted / reported", *own_hours)
    for hours in own_hours:
        canvas.vertical(hours, f"<b>Your run, {display.gpu_hours(hours)}</b>", ORANGE)
    name = f"accuracy-{metric.name.lower().replace(' ', '-')}"
    return Chart(name, summary, canvas, data)


def build_bills_chart(bills: Sequence[RequestBill]) -> Chart:
    """Chart each closed request's estimate against its bill."""
    points = [
        _Point(
            _RANGE_GROUPS[bill.is_covered] if bill.is_finished else "Not known to have finished",
            bill.spent_usd,
            1 + bill.error,
            f"{literal(bill.purpose)}<br>Estimated {display.usd(bill.likely_usd)}"
            f"<br>Billed {display.usd_exact(bill.spent_usd)}",
        )
        for bill in bills
    ]
    canvas = _plot_ratios(points, "Bill (USD, log scale)", display.usd, "Estimate / bill")
    fields = ("request", "purpose", "likely_usd", "low_usd", "high_usd", "spent_usd", "is_finished")
    data = {field: [getattr(bill, field) for bill in bills] for field in fields}
    summary = "Each point is a closed request, as it was submitted. Below the line, the estimate was too low."
    return Chart("bills", summary, canvas, data)
