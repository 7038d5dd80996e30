"""The score by topic."""

from costcore.base import display
from pages.charts.axes import ChartAxis
from pages.charts.base import BLUE, Chart, ranked_bars


def score_bars(score: dict[str, tuple[int, int]]) -> Chart:
    rows = [
        (f"{topic}, {right} of {tried}", right / max(tried, 1), BLUE)
        for topic, (right, tried) in score.items()
    ]
    x = ChartAxis("Share of answers that were right", display.percent, 0, 1.15, ticks=(0, 0.5, 1))
    return ranked_bars("score", "First answers to lessons, drills and interviews.", x, rows, "share_right")
