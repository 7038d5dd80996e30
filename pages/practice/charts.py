"""The score by topic."""

from costcore.base import display
from flopsheet.practice.score import Score
from pages.ui.charts.axes import ChartAxis
from pages.ui.charts.base import BLUE, Chart, ranked_bars


def score_bars(score: dict[str, tuple[int, int]]) -> Chart:
    shares = Score(score).shares_right
    rows = [
        (f"{topic}, {right} of {tried}", shares.get(topic, 0.0), BLUE)
        for topic, (right, tried) in score.items()
    ]
    x = ChartAxis("Share of answers that were right", display.percent, 0, 1.15, ticks=(0, 0.5, 1))
    return ranked_bars("score", "First answers to lessons, drills and interviews.", x, rows, "share_right")
