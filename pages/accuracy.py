"""Accuracy: how far off is the estimate?"""

from costcore import Estimate, InputError
from costcore.base import display
from flopsheet.calibration.evidence import published_runs
from flopsheet.calibration.scores import score, stored_predictions
from pages.charts.accuracy import predicted_against_reported
from pages.views.accuracy import tabs
from pages.widgets import layout, state
from pages.widgets.layout import Figure

predictions = stored_predictions()
scores = score(predictions)
pairs = list(zip(published_runs(), predictions, strict=False))

layout.title("How far off is the estimate?")
layout.answer(scores.sentence)
layout.figures(
    Figure(
        "Median error",
        display.percent(scores.median_error),
        f"6ND at 40%: {display.percent(scores.baseline_median_error)}",
    ),
    Figure(
        "Median bias",
        display.signed(f"{display.number(round(100 * scores.median_bias, 1))}%"),
        f"6ND at 40%: {display.percent(scores.baseline_median_bias)}",
        "Below zero, estimates tend to be too low.",
    ),
    Figure(
        "Inside the 80% range", display.percent(scores.coverage), f"Of {display.plural(scores.runs, 'run')}"
    ),
    Figure(
        "Scaling error",
        display.percent(scores.scaling_median_error),
        f"Worst: {display.percent(scores.scaling_worst_error)}",
        "The median miss in speed at other GPU counts, given the first point of a fixed-batch series.",
    ),
    key="figures-fixed",
)
try:
    own: Estimate | None = state.result()
except InputError:
    own = None
layout.tabs(
    "accuracy",
    {
        "Predicted against reported": lambda: layout.chart(predicted_against_reported(pairs, own)),
        "Every run": lambda: tabs.every_run(pairs),
        "Whole projects": tabs.whole_projects,
        "Data and dates": tabs.sources,
    },
)
layout.working(scores.working)
