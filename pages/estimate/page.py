"""Estimate: what will this run cost?"""

from typing import Any

import streamlit as st

from costcore.estimator.steps import LEFT_OUT
from costcore.planning import odds
from flopsheet.advice.planning import chance_step
from flopsheet.advice.remedies import needs_remedy
from flopsheet.state import examples
from pages.estimate import config_form, file_box
from pages.estimate.learning import show_learning_controls
from pages.estimate.live import PHASES_SLOT, cost
from pages.estimate.memory import WAYS_TO_FIT, show_remedies
from pages.estimate.scenarios import show_pinned_run, show_run_actions
from pages.estimate.tabs import show_tabs
from pages.shared import add_to_plan, live_panel, team_prices
from pages.sidebar import sidebar
from pages.ui import layout, session
from pages.ui.inputs import widget_row

with widget_row(key="title-and-file-box", vertical_alignment="center"):
    layout.title("What will this run cost?", width="content")
    file_box.draw()
add_to_plan.show_open_stage("estimate")
draft = config_form.open_draft()
if draft is None:
    layout.examples("estimate", examples.ESTIMATE)
    sidebar.show()
if draft:
    config_form.draw_form(draft)
elif live_panel.show_time_if_unpriced():
    show_pinned_run(None)
    show_run_actions(None)
else:
    panel = live_panel.LivePanel(cost)
    result, deadline = panel.result, session.app_state().search.deadline
    panel.headline()
    if len(result.phases) > 1:
        with st.container(key=PHASES_SLOT):
            panel.extra(PHASES_SLOT)
            hours = [phase.gpu_hours for phase in result.phases]
            data: dict[str, list[Any]] = {
                "phase": [phase.name for phase in result.phases],
                "gpu_hours": hours,
                "share": [each / sum(hours) for each in hours],
            }
            layout.csv_download(data, PHASES_SLOT, "Phases as CSV")
    layout.warnings([*result.warnings, *(result.run.config.notes if result.run.config else ())])
    config_form.show_record(result.run)
    show_learning_controls(result)
    team_prices.show_price_change(result)
    if needs_remedy(result):
        layout.expander(WAYS_TO_FIT, lambda: show_remedies(result, "warning"), icon=":material/build:")
    show_pinned_run(result)
    show_tabs(result, panel)
    show_run_actions(result)
    on_time = chance_step(result.likely.wall_hours, deadline, odds.chance_on_time(result, deadline))
    layout.show_calculation([*result.working, on_time], LEFT_OUT)
