"""The Layout tab: how the run is split over its GPUs, and what would be faster."""

from functools import partial

import streamlit as st

from costcore import Estimate, estimate
from costcore.base.display import duration, gib, usd
from costcore.estimator.conditions import LAYOUT_FIELDS
from costcore.estimator.explain.speed import step_time_steps
from costcore.estimator.moving import with_conditions
from costcore.estimator.steps import Key
from costcore.planning.layout_search import LayoutOption, fastest_layouts
from flopsheet.advice.launch_settings import describe_settings, launch_settings
from flopsheet.advice.layouts import describe_layouts
from flopsheet.files.export import escape_markdown
from pages.gpus import live
from pages.shared.live_panel import LivePanel, show_time_if_unpriced
from pages.sidebar import sidebar
from pages.sidebar.details import draw_layout_boxes
from pages.ui import layout, session
from pages.ui.inputs import button, widget_row

_LAYOUTS_SHOWN = 5
_AUTOMATIC = dict.fromkeys(LAYOUT_FIELDS)


def show_layout() -> None:
    """Draw the tab."""
    sidebar.show()
    if show_time_if_unpriced():
        return
    panel = LivePanel(live.layout_view)
    result = panel.result
    assert result.step
    panel.headline()
    layout.warnings(result.warnings)
    panel.extra(live.STEP_TIME_SLOT)
    panel.chart()
    with widget_row():
        draw_layout_boxes(result.step, width=130)
    if result.run.states_layout:
        button(
            "Choose the layout for me",
            "automatic_layout",
            partial(session.change, "run", **_AUTOMATIC),
            undo_message="The layout is chosen for you again.",
            icon=":material/undo:",
        )
    _show_fastest(result)
    layout.expander("Settings for your trainer", lambda: _show_settings(result), icon=":material/terminal:")
    steps = [
        *result.steps(Key.BATCH, Key.LAYOUT, Key.STATE, Key.EXPECTED_MEMORY),
        *step_time_steps(result.step),
    ]
    layout.show_calculation(steps)


def _show_fastest(result: Estimate) -> None:
    layout.heading("The fastest layouts that fit")
    unconstrained = estimate(with_conditions(result.run).edit(**_AUTOMATIC, gpus=result.gpus))
    options = fastest_layouts(unconstrained, _LAYOUTS_SHOWN)
    if not options:
        layout.text(describe_layouts(unconstrained, options))
    for index, option in enumerate(options):
        _show_option(option, f"layout.{index}", result)


def _show_option(option: LayoutOption, key: str, result: Estimate) -> None:
    is_in_use = result.step is not None and result.step.layout == option.layout
    figures = (
        f"{duration(option.wall_hours)} · {usd(option.cost_usd)} · peak {gib(option.expected_memory_bytes)}"
    )
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        button(
            "In use" if is_in_use else "Apply",
            key,
            lambda: session.change(run=option.applied_to(session.app_state().run)),
            undo_message=f"The layout is now {option.name}.",
            disabled=is_in_use,
            width=80,
        )
        st.markdown(f"**{escape_markdown(option.name)}**  \n{escape_markdown(figures)}", width="stretch")


def _show_settings(result: Estimate) -> None:
    assert result.step
    layout.caption(describe_settings(result.step))
    for trainer, text, note in launch_settings(result.step):
        st.markdown(f"**{trainer}**")
        if text:
            st.code(text, None, wrap_lines=True)
        if note:
            layout.caption(note)
