"""A finished chart: its drawing, caption and data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import plotly.graph_objects as go

from costcore.base.example_data import with_example_column
from pages.ui.charts.axes import ChartAxis, row_axis
from pages.ui.charts.canvas import Canvas
from pages.ui.charts.style import literal

Columns = Mapping[str, Iterable[object]]


@dataclass(frozen=True)
class Chart:
    """A canvas with its name, caption and the columns of its CSV download."""

    name: str
    summary: str  # for screen readers, and the caption unless the page gives one
    canvas: Canvas
    data: Columns
    stamp: str = ""  # tells the browser which slider frames belong to this chart

    @cached_property
    def figure(self) -> go.Figure:
        """The Plotly figure."""
        layout = self.canvas.layout() | {"meta": {"name": self.name, "stamp": self.stamp}}
        # The tests validate every chart. Validating on each rerun would cost more than building it.
        return go.Figure({"data": self.canvas.all_traces(), "layout": layout}, _validate=False)

    def with_example_label(self, mark: str) -> "Chart":
        """Return the chart with an example-data label in its caption and in each row of its CSV."""
        return replace(self, summary=mark + self.summary, data=with_example_column(self.data, mark))


def ranked_bars(
    name: str, summary: str, x: ChartAxis, rows: Sequence[tuple[str, float, str]], column: str
) -> Chart:
    """Return horizontal bars from (label, value, color) rows. `column` names the values in the CSV."""
    labels, values, colors = map(list, zip(*rows, strict=True))
    canvas = Canvas(x, row_axis([literal(label, 28) for label in labels]), 80 + 24 * len(rows))
    canvas.bars(values, colors, map(x.show, values))
    return Chart(name, summary, canvas, {"name": labels, column: values})
