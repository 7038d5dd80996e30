"""Puts a scene on the page, marked so that a held slider's frames can take its place."""

from collections.abc import Callable
from functools import cached_property
from typing import Generic, TypeVar

import streamlit as st

from flopsheet.advice.unpriced import Unpriced, has_price
from flopsheet.state import links
from flopsheet.state.app_state import AppState
from pages.shared.run_figures import figures_without_price
from pages.sidebar import sidebar
from pages.ui import layout, markup, screen, session
from pages.ui.charts.live import LiveChart
from pages.ui.live_view import LiveView, for_live_views, stamp_of, viewport_for

T = TypeVar("T")


class LivePanel(Generic[T]):
    def __init__(self, build: Callable[[AppState], LiveView[T]], app_state: AppState | None = None) -> None:
        """Another `app_state` is the visitor's with figures from the ledger put in, which frames cannot look up."""
        app_state, phone = app_state or session.app_state(), screen.is_phone()
        view, token = build.__name__, links.to_token(for_live_views(app_state))
        self.scene = session.cached("scene", (view, app_state), lambda: build(app_state))
        self.viewport = viewport_for(phone)
        self.stamp = stamp_of(view, token, phone)
        self.source = {"view": view, "app_state": token, "phone": str(phone).lower()}

    @property
    def found(self) -> T:
        return self.scene.found

    @cached_property
    def drawn(self) -> LiveChart:
        return self.scene.chart(self.viewport)

    def headline(self) -> None:
        parts = self.scene.headline()
        st.container(key="answer").html(
            markup.slot("answer", parts["answer"], stamp=self.stamp, **self.source)
        )
        st.html(markup.slot("figures", parts["figures"], stamp=self.stamp))
        sidebar.sliders_on_phone()
        if "note" in parts:
            st.html(markup.slot("note", parts["note"], stamp=self.stamp))

    def extra(self, name: str) -> None:
        st.html(markup.slot(name, self.scene.extras[name], stamp=self.stamp))

    def chart(self, beside: Callable[[], object] = lambda: None) -> None:
        """`beside` draws the chart's own settings, next to its caption."""
        drawn = self.drawn
        layout.plot(drawn.stamped(self.stamp))
        with layout.under(drawn):
            st.html(markup.slot(drawn.name, markup.note(drawn.summary), stamp=self.stamp))
            beside()


def time_without_price() -> bool:
    """Shows the run's time in place of a view that needs its price. False if it has one."""
    if has_price(session.app_state().run):
        return False
    run = Unpriced.of(session.app_state().run)
    layout.answer(run.sentence)
    layout.figures(*figures_without_price(run))
    sidebar.sliders_on_phone()
    layout.show_calculation(run.working)
    return True
