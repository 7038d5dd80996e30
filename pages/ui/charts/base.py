"""What every chart shares: one palette that reads on both themes, marks and direct labels."""

import html
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from costcore.base.example_data import marked_columns
from pages.ui.charts.axes import ChartAxis, Spec, categories

BLUE, ORANGE, TEAL, PURPLE, RED, GREY = "#3587CC", "#D9731A", "#1A9A85", "#9370D8", "#DB4F5C", "#858C97"
SERIES = (BLUE, ORANGE, TEAL, PURPLE, "#B08A12", "#CF5FA0")
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")

Columns = Mapping[str, Iterable[object]]


@dataclass(frozen=True)
class Chart:
    name: str
    summary: str  # for screen readers, and the caption unless the page gives one
    figure: go.Figure
    data: Columns

    def marked(self, mark: str) -> "Chart":
        """With what `invented_mark` says of its data, in its caption and in each row of its CSV."""
        return replace(self, summary=mark + self.summary, data=marked_columns(self.data, mark))


def faint(colour: str, opacity: float = 0.16) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def literal(text: str, longest: int = 40) -> str:
    """Plotly reads tags in labels, and template fields in hover text."""
    return html.escape(shortened(text, longest), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def floats(values: ArrayLike) -> list[float]:
    listed: list[float] = np.asarray(values, dtype=float).tolist()
    return listed


class Canvas:
    """Collects marks and labels as plain dictionaries, which Plotly takes fastest."""

    def __init__(self, x: ChartAxis | Spec, y: ChartAxis | Spec, height: int = 330) -> None:
        self.x, self.y, self.height = x, y, height
        self.traces: list[Spec] = []
        self.labels: list[Spec] = []
        self.shapes: list[Spec] = []

    def _hover(self, xs: list[float], ys: list[float], name: str) -> Spec:
        if not (isinstance(self.x, ChartAxis) and isinstance(self.y, ChartAxis)):
            return {"hoverinfo": "skip"}
        lead = f"{name}<br>" if name else ""
        return hover([f"{lead}{self.x.show(x)}: {self.y.show(y)}" for x, y in zip(xs, ys, strict=True)])

    def line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colour: str,
        name: str = "",
        dash: str = "solid",
        width: float = 2.5,
        **extra: Any,
    ) -> None:
        xs, ys = floats(x), floats(y)
        style = {"color": colour, "width": width, "dash": dash, "shape": extra.pop("shape", "linear")}
        hovering = {} if "hoverinfo" in extra else self._hover(xs, ys, name)
        self.traces.append(
            {
                "type": "scatter",
                "x": xs,
                "y": ys,
                "mode": "lines",
                "name": name,
                "line": style,
                **hovering,
                **extra,
            }
        )

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, **extra: Any) -> None:
        xs = floats(x)
        outline = {"x": xs + xs[::-1], "y": floats(low) + floats(high)[::-1], "line": {"width": 0}}
        self.traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "fill": "toself",
                "fillcolor": faint(colour),
                "hoverinfo": "skip",
                **outline,
                **extra,
            }
        )

    def points(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colour: str,
        name: str = "",
        symbol: str = "circle",
        size: int = 9,
        **extra: Any,
    ) -> None:
        xs, ys = floats(x), floats(y)
        marker = {"color": colour, "symbol": symbol, "size": size, "line": {"color": colour, "width": 1.5}}
        hovering = {} if "hoverinfo" in extra else self._hover(xs, ys, name)
        self.traces.append(
            {
                "type": "scatter",
                "x": xs,
                "y": ys,
                "mode": "markers",
                "name": name,
                "marker": marker,
                **hovering,
                **extra,
            }
        )

    def label(self, x: Any, y: Any, text: str, side: str = "above", gap: int = 8, **extra: Any) -> None:
        """Text beside a point: above, below, left, right, or a pair such as "above left"."""
        across = -1 if "left" in side else int("right" in side)
        up = -1 if "below" in side else int("above" in side)
        self.labels.append(
            {
                "x": self.x._scaled(x) if isinstance(self.x, ChartAxis) and "xref" not in extra else x,
                "y": self.y._scaled(y) if isinstance(self.y, ChartAxis) and "yref" not in extra else y,
                "text": text,
                "showarrow": False,
                "xanchor": ("right", "center", "left")[across + 1],
                "yanchor": ("top", "middle", "bottom")[up + 1],
                "align": ("right", "center", "left")[across + 1],
                "xshift": across * gap,
                "yshift": up * gap,
                "font": {"size": 13},
                **extra,
            }
        )

    def share_across(self, x: float) -> float:
        return self.x.share(x) if isinstance(self.x, ChartAxis) else 0.0

    def inward(self, x: float) -> str:
        """The side of x that has more room for a label."""
        return "left" if self.share_across(x) > 0.5 else "right"

    def mark(self, x: float, y: float, text: str, side: str | None = None) -> None:
        """The user's current choice."""
        self.points([x], [y], ORANGE, symbol="diamond", size=12, showlegend=False)
        self.label(x, y, f"<b>{text}</b>", side or f"above {self.inward(x)}")

    def vertical(
        self, x: float, text: str, colour: str = RED, height: float = 1, side: str | None = None
    ) -> None:
        line = {"color": colour, "width": 1.5, "dash": "dash"}
        self.shapes.append(
            {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": line}
        )
        self.label(
            x, height, text, f"{'below' if height else 'above'} {side or self.inward(x)}", 3, yref="paper"
        )

    def horizontal(self, y: float, text: str, colour: str = RED, side: str = "above right") -> None:
        line = {"color": colour, "width": 1.5, "dash": "dash"}
        self.shapes.append(
            {"type": "line", "y0": y, "y1": y, "x0": 0, "x1": 1, "xref": "paper", "line": line}
        )
        self.label(int("left" in side), y, text, side, 3, xref="paper")

    def figure(self, right_margin: int = 12, **layout: Any) -> go.Figure:
        y = self.y.spec(6) if isinstance(self.y, ChartAxis) else {"fixedrange": True, **self.y}
        # Plotly draws a chart again each time that it has to widen a margin, so these start wide enough.
        left = 43 + 7 * max(map(len, y["ticktext"]), default=0) if isinstance(self.y, ChartAxis) else 8
        spec = {
            "height": self.height,
            "margin": {"l": left, "r": right_margin, "t": 42 if "legend" in layout else 12, "b": 60},
            "xaxis": self.x.spec(5) if isinstance(self.x, ChartAxis) else {"fixedrange": True, **self.x},
            "yaxis": y,
            "annotations": self.labels,
            "shapes": self.shapes,
            "showlegend": False,
            "dragmode": False,
            **layout,
        }
        # The tests validate every chart; doing so on each rerun would cost more than building it.
        return go.Figure({"data": self.traces, "layout": spec}, _validate=False)


def hover(texts: Sequence[str]) -> Spec:
    return {"hovertext": list(texts), "hoverinfo": "text"}


LEGEND_ABOVE: Spec = {
    "showlegend": True,
    "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.0, "x": 0, "traceorder": "normal"},
}


def ranked_bars(
    name: str, summary: str, x: ChartAxis, rows: Sequence[tuple[str, float, str]], unit: str
) -> Chart:
    """Horizontal bars of (label, value, colour), each with its value written beside it."""
    labels, values, colours = map(list, zip(*rows, strict=True))
    canvas = Canvas(
        x, categories([literal(label, 28) for label in labels], top_down=True), 80 + 24 * len(rows)
    )
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": list(range(len(rows))),
        "marker": {"color": colours},
    }
    texts = [x.show(value) for _, value, _ in rows]
    canvas.traces.append(
        {**bars, "text": texts, "textposition": "outside", "cliponaxis": False, "hoverinfo": "skip"}
    )
    return Chart(name, summary, canvas.figure(), {"name": labels, unit: values})
