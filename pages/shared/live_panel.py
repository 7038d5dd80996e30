"""Draw a live view, marked up so that frames can replace its parts while a slider is dragged."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Generic, TypeVar

import streamlit as st

from flopsheet.advice.unpriced import UnpricedEstimate, has_price
from flopsheet.state import links
from flopsheet.state.app_state import AppState
from pages.shared.run_metrics import metrics_without_price
from pages.sidebar import sidebar
from pages.ui import browser, layout, markup, session
from pages.ui.charts import Chart
from pages.ui.live_view import LiveView, default_viewport, make_stamp, view_name

T = TypeVar("T")


class LivePanel(Generic[T]):
    """A live view of the visitor's state, whose parts the page draws where it wants them."""

    def __init__(
        self,
        build: Callable[[AppState], LiveView[T]],
        app_state: AppState | None = None,
        uses_plan: bool = False,
    ) -> None:
        """Build the view. Pass an `app_state` to fill in values from the ledger, which frames cannot look up."""
        app_state, is_phone = app_state or session.app_state(), browser.is_phone()
        name, token = view_name(build), links.to_token(app_state.for_live_views(uses_plan))
        self._view = session.cached("live_view", (name, app_state), lambda: build(app_state))
        self.result = self._view.result
        self.viewport = default_viewport(is_phone)
        self._stamp = make_stamp(name, token, is_phone)
        # What the browser sends back to ask for frames.
        self._frame_request = {"view": name, "app_state": token, "phone": str(is_phone).lower()}

    @cached_property
    def built_chart(self) -> Chart:
        """The view's chart, with the stamp that its frames carry."""
        return replace(self._view.chart(self.viewport), stamp=self._stamp)

    def headline(self) -> None:
        """Draw the answer, the metrics and the note, and on a phone the main sliders."""
        html = self._view.html_by_slot()
        with st.container(key="answer"):
            self._slot("answer", html["answer"], **self._frame_request)
        self._slot("figures", html["figures"])
        sidebar.draw_phone_sliders()
        if "note" in html:
            self._slot("note", html["note"])

    def extra(self, name: str) -> None:
        """Draw one of the view's extra parts."""
        self._slot(name, self._view.extras[name])

    def chart(self, beside: Callable[[], object] = lambda: None) -> None:
        """Draw the chart. `beside` draws its settings, next to the caption."""
        chart = self.built_chart
        layout.plot(chart)
        with layout.chart_footer(chart):
            self._slot(chart.name, markup.note(chart.summary))
            beside()

    def _slot(self, name: str, html: str, **data: str) -> None:
        st.html(markup.slot(name, html, stamp=self._stamp, **data))


def show_time_if_unpriced() -> bool:
    """If the run has no price, show its time in place of a view that needs one, and return True."""
    run = session.app_state().run
    if has_price(run):
        return False
    unpriced = UnpricedEstimate.of(run)
    layout.answer(unpriced.sentence)
    layout.metrics(*metrics_without_price(unpriced))
    sidebar.draw_phone_sliders()
    layout.show_calculation(unpriced.calculation)
    return True
