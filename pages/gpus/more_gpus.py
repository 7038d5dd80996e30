"""Time against dollars as the run's GPU count grows."""

import streamlit as st

from costcore.base import display
from costcore.estimator.cautions import Caution
from costcore.estimator.moving import on_gpus
from costcore.planning.tradeoff import Point, Tradeoff
from flopsheet.advice.generation import waiting_of
from flopsheet.state import examples
from pages.gpus.charts import day_price
from pages.gpus.live import more_gpus
from pages.shared import live_panel
from pages.sidebar import sidebar
from pages.ui import layout, session
from pages.ui.inputs import Form, button

RUN = Form("run")


def draw() -> None:
    layout.examples("gpus", examples.GPUS)
    sidebar.show()
    if live_panel.time_without_price():
        return
    app_state, shown = session.app_state(), live_panel.LivePanel(more_gpus)
    trade, result = shown.found, shown.found.result
    shown.headline()
    waiting = waiting_of(result)
    # The headline's note already says what RL's GPUs wait for.
    said = [Caution.MOSTLY_WASTED] if waiting else []
    layout.warnings(text for caution, text in result.cautions.items() if caution not in said)
    shown.chart()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        Form("search").text("deadline", width=150)
        RUN.text("speedups", placeholder="Optional: 8:7.5, 32:28", width=240)
        if app_state.run.speedups:
            Form().toggle(
                "textbook_curve", "Textbook figures", help="Leave out attention, restarts and downtime."
            )
        if trade.on_time and (count := trade.on_time.gpus) != result.gpus:
            button(
                f"Use {display.plural(count, 'GPU')}",
                "use_count",
                lambda: session.change(run=on_gpus(session.app_state().run, count)),
                replaces=f"Your run is now on {display.plural(count, 'GPU')}.",
                icon=":material/check:",
            )
    layout.expander("Every count, and the price of each day saved", lambda: _table(trade))
    layout.show_calculation([*(waiting.working if waiting else ()), *trade.working])


def _table(trade: Tradeoff) -> None:
    points = sorted({*trade.curve, *filter(None, [trade.on_time])}, key=lambda point: point.gpus)
    rows = [
        (
            _name(point, trade),
            display.duration(point.wall_hours),
            display.usd(point.cost_usd),
            display.percent(point.efficiency),
            day_price(point.usd_per_day_saved(slower)) if slower else "",
        )
        for slower, point in zip([None, *points], points, strict=False)
    ]
    layout.text_table(("GPUs", "Wall time", "Cost", "Efficiency", "A day saved costs"), rows)


def _name(point: Point, trade: Tradeoff) -> str:
    marks = {
        "now": point == trade.current,
        "recommended": point == trade.on_time,
        "extrapolated": point.extrapolated,
    }
    remarks = ", ".join(mark for mark, holds in marks.items() if holds)
    return f"{point.gpus:,} ({remarks})" if remarks else f"{point.gpus:,}"
