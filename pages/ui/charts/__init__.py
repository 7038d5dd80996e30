"""Chart building blocks: results in, Plotly figures out. Nothing here uses Streamlit."""

from pages.ui.charts.axes import ChartAxis, duration_axis, round_up, row_axis
from pages.ui.charts.canvas import DEFAULT_VIEWPORT, Canvas, Flag, Viewport
from pages.ui.charts.chart import Chart, Columns, ranked_bars
from pages.ui.charts.style import (
    BLUE,
    DASHES,
    GRAY,
    ORANGE,
    PURPLE,
    RED,
    SERIES,
    TEAL,
    faint,
    literal,
    swatch,
)

__all__ = [
    "BLUE",
    "DASHES",
    "DEFAULT_VIEWPORT",
    "GRAY",
    "ORANGE",
    "PURPLE",
    "RED",
    "SERIES",
    "TEAL",
    "Canvas",
    "Chart",
    "ChartAxis",
    "Columns",
    "Flag",
    "Viewport",
    "duration_axis",
    "faint",
    "literal",
    "ranked_bars",
    "round_up",
    "row_axis",
    "swatch",
]
