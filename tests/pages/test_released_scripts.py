"""Someone's own Streamlit script, written against the released widgets."""

import pytest
from streamlit.testing.v1 import AppTest

from tests.samples import ROOT


def own_script():
    import streamlit as st
    from pages.widgets.exponent import exponent_plot

    from flopsheet.planning.scale_up import forecast
    from flopsheet.planning.sweep import SweepMonth, price_sweep
    from pages.charts.estimate import cost_by_size
    from pages.charts.sweep import month_cells
    from pages.widgets import layout, sidebar, state
    from pages.widgets.editor import number_column, table_editor
    from pages.widgets.inputs import Form, bound, button, log_steps

    state.open_link()
    sidebar.run_controls()
    Form().text("spent", label_visibility="collapsed")
    Form().log_slider("budget", log_steps(100, 1e4), disabled=False)
    st.toggle("Textbook", **bound("own", state.sheet().textbook_curve, Form().setter("textbook_curve")))
    button("Pin", "own.pin", lambda: state.change(pinned=state.sheet().run))
    table_editor("own.table", lambda: [{"n": 1}], print, {"n": number_column("N", min_value=1, format="%d")})
    month = SweepMonth((price_sweep(state.sheet().sweeps[0]),), 5000)
    layout.chart(month_cells(month, 0))
    layout.chart(cost_by_size(state.result(), None))
    exponent_plot(forecast(state.sheet().scale_up, 5000), print)
    state.write_link()


def test_the_widgets_still_edit_the_sheet_outside_the_dashboard():
    app = AppTest.from_function(own_script, default_timeout=60).run()
    assert not app.exception
    app.text_input(key="run.gpus").set_value("8").run()
    app.text_input(key="spent").set_value("$40").run()
    app.select_slider(key="budget.slider").set_value(1500.0).run()
    app.toggle(key="own").set_value(True).run()
    sheet = app.button(key="own.pin").click().run().session_state["sheet"]
    assert (sheet.pinned.gpus, sheet.spent, sheet.budget, sheet.textbook_curve) == (8, 40, 1500, True)
    assert len(app.get("plotly_chart")) == 3


@pytest.mark.parametrize("page", ["estimate", "scale_up", "sweep"])
def test_a_page_still_runs_by_itself(page):
    app = AppTest.from_file(ROOT / "pages" / f"{page}.py", default_timeout=60).run()
    assert not app.exception
    assert app.get("plotly_chart")


def planning_script():
    import streamlit as st
    from pages.views.planning import plan_button
    from pages.views.request_editor import REQUEST
    from pages.views.verdict import current, headline, left_by_project, open_request

    from pages.widgets.books import month_so_far

    headline()
    plan_button([("a", 1, 10), ("a", 1, 5)])
    found = (current().budget_usd, left_by_project(open_request()), REQUEST.model.budget)
    st.text(f"{found} {month_so_far().overall.planned_usd}")


def test_the_released_helpers_for_plans_still_work():
    app = AppTest.from_function(planning_script, default_timeout=60).run().button(key="plan").click().run()
    assert app.text[0].value == "(4000.0, {}, 4000.0) 15.0"
