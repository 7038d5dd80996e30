"""A frame is a scene at one step of a slider, as the browser shows it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from costcore import InputError
from costcore.base.errors import quoted
from costcore.catalog import prices
from flopsheet.state import links, sliders
from flopsheet.state.app_state import AppState
from pages.capacity import live as capacity
from pages.estimate import live as estimate
from pages.gpus import live as gpus
from pages.gpus import live_plans
from pages.scale_up import live as scale_up
from pages.sweep import live as sweep
from pages.ui import markup
from pages.ui.charts.live import Viewport
from pages.ui.live_view import LiveView, for_live_views, stamp_of, viewport_for

Build = Callable[[AppState], LiveView[Any]]
Frame = dict[str, Any]

_BUILDERS: tuple[Build, ...] = (
    estimate.cost,
    *(scale_up.from_a_pilot, scale_up.doubling, scale_up.budget_buys),
    *(gpus.more_gpus, live_plans.cheapest, capacity.spot, capacity.owning, sweep.sweeps),
)
VIEWS = {build.__name__: build for build in _BUILDERS}


@dataclass(frozen=True)
class Start:
    """The page as it stood when the slider was taken hold of."""

    build: Build
    app_state: AppState
    stamp: str
    viewport: Viewport

    def frames(self, key: str, first: int, count: int) -> Iterator[Frame | None]:
        slider = sliders.slider(self.app_state, key)
        return (self._frame(slider, step) for step in slider.steps[first : first + count])

    def _frame(self, slider: sliders.Slider, step: float) -> Frame | None:
        """None where the page would refuse the value. It says why on release."""
        try:
            scene = self.build(slider.moved(self.app_state, slider.declared.show(step)))
            chart = scene.chart(self.viewport)
        except InputError:
            return None
        return {
            "stamp": self.stamp,
            "html": scene.headline() | {chart.name: markup.note(chart.summary)},
            "charts": {chart.name: chart.canvas.all_traces()},
        }


def start(view: str, token: str, phone: bool) -> Start:
    return _start(view, token, phone, prices.edition())


@lru_cache(maxsize=64)
def _start(view: str, token: str, phone: bool, _prices: int) -> Start:
    if view not in VIEWS:
        raise InputError(f"There is no view {quoted(view)}.")
    app_state, viewport = for_live_views(links.from_token(token)), viewport_for(phone)
    held = replace(viewport, before=VIEWS[view](app_state).chart(viewport).canvas)
    return Start(VIEWS[view], app_state, stamp_of(view, token, phone), held)
