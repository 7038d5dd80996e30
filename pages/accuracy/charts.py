"""Left-out predictions against what was reported."""

from collections.abc import Sequence

from costcore import Estimate
from costcore.base import display
from flopsheet.calibration.evidence import PublishedRun
from flopsheet.calibration.post_training_scores import Scored
from flopsheet.calibration.scores import Prediction
from flopsheet.requests.bills import RequestBill
from pages.ui.charts.axes import ChartAxis, Spec
from pages.ui.charts.base import BLUE, GREY, LEGEND_ABOVE, ORANGE, RED, Canvas, Chart, faint, hover, literal


def predicted_against_reported(
    pairs: Sequence[tuple[PublishedRun, Prediction]], own: Estimate | None
) -> Chart:
    """The ratio is drawn, not the hours: over seven decades, every miss would hide on the diagonal."""
    reported = [run.gpu_hours for run, _ in pairs]
    canvas = Canvas(
        ChartAxis.around(
            "Reported GPU-hours (log scale)",
            display.count,
            [*reported, *([own.likely.gpu_hours] if own else [])],
            log=True,
            pad=0.03,
        ),
        ChartAxis("Predicted / reported", display.times, 0.15, 4.8, True, (0.25, 0.5, 1, 2, 4)),
        380,
    )

    def whiskers(ranges: Sequence[tuple[float, float, float]], colour: str) -> Spec:
        up, down = [high - mid for _, mid, high in ranges], [mid - low for low, mid, _ in ranges]
        return {
            "error_y": {
                "array": up,
                "arrayminus": down,
                "color": faint(colour, 0.4),
                "thickness": 1.25,
                "width": 0,
            }
        }

    canvas.horizontal(1, "", GREY)
    names = [run.name for run, _ in pairs]
    canvas.points(
        reported,
        [1 + run.baseline_error for run, _ in pairs],
        GREY,
        "6ND at 40%",
        "line-ew",
        7,
        **hover([f"{name}, by 6ND at 40%" for name in names]),
    )
    for covered, name, colour, symbol in ((True, "In range", BLUE, "circle"), (False, "Missed", RED, "x")):
        group = [(run, ours) for run, ours in pairs if ours.covered == covered]
        ranges = [
            (ours.low / run.gpu_hours, 1 + ours.error, ours.high / run.gpu_hours) for run, ours in group
        ]
        texts = [
            f"{run.name} ({run.org})<br>Reported {display.gpu_hours(run.gpu_hours)}<br>Predicted "
            f"{display.gpu_hours(ours.predicted)}"
            for run, ours in group
        ]
        canvas.points(
            [run.gpu_hours for run, _ in group],
            [mid for _, mid, _ in ranges],
            colour,
            name,
            symbol,
            6,
            **whiskers(ranges, colour),
            **hover(texts),
        )
    if own:
        hours = own.likely.gpu_hours
        canvas.vertical(hours, f"<b>Your run, {display.gpu_hours(hours)}</b>", ORANGE)
    data: dict[str, list[object]] = {"run": list(names), "reported_gpu_hours": list(reported)}
    data |= {
        f"{field}_gpu_hours": [getattr(ours, field) for _, ours in pairs]
        for field in ("predicted", "low", "high")
    }
    data |= {field: [getattr(run, field) for run, _ in pairs] for field in ("baseline_gpu_hours", "source")}
    summary = (
        "Each point is a published run, with its 80% range. A range that crosses the line held the "
        "reported hours."
    )
    return Chart("accuracy", summary, canvas.figure(**LEGEND_ABOVE), data)


def misses(scores: Scored) -> Chart:
    """The same picture for fine-tunes, their memory or RL steps. They are too many to carry their ranges."""
    unit, ordinary, has_range = scores.measure.unit, scores.ordinary.pairs, scores.coverage is not None
    reported = [ours.reported for _, ours in scores.pairs]
    canvas = Canvas(
        ChartAxis.around(f"Measured {unit} (log scale)", display.count, reported, log=True, pad=0.03),
        ChartAxis.around(
            "Predicted / measured", display.times, [1 + ours.error for _, ours in scores.pairs], log=True
        ),
        380,
    )
    canvas.horizontal(1, "", GREY)
    missed = [pair for pair in ordinary if has_range and not pair[1].covered]
    groups = (
        ("Flagged", GREY, "diamond-open", [pair for pair in scores.pairs if pair not in ordinary]),
        (
            "In range" if has_range else "Runs",
            BLUE,
            "circle",
            [pair for pair in ordinary if pair not in missed],
        ),
        ("Missed", RED, "x", missed),
    )
    for name, colour, symbol, group in groups:
        if group:
            texts = [
                f"{row.name}, {row.setup} ({row.org})<br>Measured {display.number(ours.reported)} {unit}"
                f"<br>Predicted {display.number(ours.predicted)}"
                for row, ours in group
            ]
            x, y = [ours.reported for _, ours in group], [1 + ours.error for _, ours in group]
            canvas.points(x, y, colour, name, symbol, 6, **hover(texts))
    data: dict[str, list[object]] = {
        field: [getattr(row, field) for row, _ in scores.pairs]
        for field in ("name", "setup", "flag", "source")
    }
    for field in ("reported", "predicted", *(("low", "high") if has_range else ())):
        data[f"{field} {unit}"] = [getattr(ours, field) for _, ours in scores.pairs]
    summary = "Each point is a published measurement. Below the line, the estimate was too low."
    return Chart(
        f"misses-{scores.measure.name.lower().replace(' ', '-')}",
        summary,
        canvas.figure(**LEGEND_ABOVE),
        data,
    )


def estimates_against_bills(bills: Sequence[RequestBill]) -> Chart:
    ratios = [1 + each.error for each in bills]
    canvas = Canvas(
        ChartAxis.around(
            "The bill (USD, log scale)", display.usd, [each.spent_usd for each in bills], log=True, pad=0.1
        ),
        ChartAxis.around("Estimate / bill", display.times, [0.5, *ratios, 2], log=True),
    )
    canvas.horizontal(1, "", GREY)
    whole = [each for each in bills if each.is_whole]
    groups = (
        ("In range", BLUE, "circle", [each for each in whole if each.is_covered]),
        ("Missed", RED, "x", [each for each in whole if not each.is_covered]),
        ("Not known to have finished", GREY, "diamond-open", [each for each in bills if not each.is_whole]),
    )
    for name, colour, symbol, group in groups:
        if group:
            texts = [
                f"{literal(each.purpose)}<br>Estimated {display.usd(each.likely_usd)}"
                f"<br>Billed {display.usd_exact(each.spent_usd)}"
                for each in group
            ]
            x, y = [each.spent_usd for each in group], [1 + each.error for each in group]
            canvas.points(x, y, colour, name, symbol, **hover(texts))
    fields = ("request", "purpose", "likely_usd", "low_usd", "high_usd", "spent_usd", "is_whole")
    data = {field: [getattr(each, field) for each in bills] for field in fields}
    summary = "Each point is a closed request, as it was sent. Below the line, the estimate was too low."
    return Chart("bills", summary, canvas.figure(**LEGEND_ABOVE), data)
