"""The parts of a page that update while a slider is dragged: its answer, metrics and main chart."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from costcore.catalog import prices
from pages.ui import markup
from pages.ui.charts import Chart, Viewport
from pages.ui.charts.canvas import LAPTOP_PX, PHONE_PX

T = TypeVar("T")

ChartBuilder = Callable[[Viewport], Chart]


@dataclass(frozen=True)
class LiveView(Generic[T]):
    """What a page shows for one app state."""

    result: T  # the computed result, which the rest of the page also uses
    answer: str
    metrics: Sequence[markup.Metric]
    chart: ChartBuilder
    note: str = ""
    extras: Mapping[str, str] = field(default_factory=dict)  # more HTML, by slot, for the page to place

    def html_by_slot(self) -> dict[str, str]:
        """Return everything except the chart, as HTML."""
        html = {"answer": markup.answer(self.answer), "figures": markup.metrics(self.metrics), **self.extras}
        if self.note:
            html["note"] = markup.note(self.note)
        return html


def view_name(build: Callable[..., object]) -> str:
    """Return the name by which the browser asks for a view's frames, such as "spot" for `spot_view`."""
    return build.__name__.removesuffix("_view")


def default_viewport(is_phone: bool) -> Viewport:
    """Return the viewport for a chart that is not being dragged."""
    return Viewport(PHONE_PX if is_phone else LAPTOP_PX)


def make_stamp(view: str, token: str, is_phone: bool) -> str:
    """Return a hash of what a view was built from. The browser shows a frame only where the stamps match."""
    return hashlib.blake2b(
        f"{view} {token} {is_phone} {prices.edition()}".encode(), digest_size=8
    ).hexdigest()
