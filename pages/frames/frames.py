"""Build frames. A frame is a live view at one step of a slider, as the HTML and traces that the browser shows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from costcore import InputError
from costcore.base.errors import quoted
from costcore.catalog import prices
from flopsheet.state import links, sliders
from flopsheet.state.app_state import AppState
from pages.best_model import live as best_model
from pages.capacity import live as capacity
from pages.estimate import live as estimate
from pages.gpus import live as gpus
from pages.plan import live as plan
from pages.scale_up import live as scale_up
from pages.sweep import live as sweep
from pages.ui import markup
from pages.ui.charts import Viewport
from pages.ui.live_view import LiveView, default_viewport, make_stamp, view_name

_BUILDERS: tuple[Callable[[AppState], LiveView[Any]], ...] = (
    estimate.cost,
    scale_up.pilot_view,
    scale_up.doubling_view,
    best_model.best_model_view,
    gpus.tradeoff_view,
    gpus.cheapest_view,
    gpus.layout_view,
    capacity.spot_view,
    capacity.ownership_view,
    sweep.sweep_view,
    plan.plan_view,
)
VIEWS = {view_name(build): build for build in _BUILDERS}


def build_frames(view: str, token: str, is_phone: bool, slider_key: str, steps: slice) -> Iterator[object]:
    """Yield a view's frame at each of these steps of a slider, or None where the value is invalid."""
    if view not in VIEWS:
        raise InputError(f"There is no view {quoted(view)}.")
    app_state, viewport = _drag_start(view, token, is_phone, prices.edition())
    slider, stamp = sliders.slider(app_state, slider_key), make_stamp(view, token, is_phone)
    for step in slider.steps[steps]:
        try:
            live_view = VIEWS[view](slider.apply(app_state, slider.declared.show(step)))
            chart = live_view.chart(viewport)
        except InputError:
            yield None  # The page shows the error on release.
            continue
        html = live_view.html_by_slot() | {chart.name: markup.note(chart.summary)}
        yield {"stamp": stamp, "html": html, "charts": {chart.name: chart.canvas.all_traces()}}


@lru_cache(maxsize=64)
def _drag_start(view: str, token: str, is_phone: bool, _price_edition: int) -> tuple[AppState, Viewport]:
    """Return the state at the start of a drag, and a viewport that keeps the axes of its chart."""
    app_state, viewport = (
        links.from_token(token).for_live_views(view == view_name(plan.plan_view)),
        default_viewport(is_phone),
    )
    return app_state, replace(viewport, before=VIEWS[view](app_state).chart(viewport).canvas)
