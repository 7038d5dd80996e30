"""Editing the open sweep, and the list of sweeps."""

import streamlit as st

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.planning.sweep import Sweep, SweepMonth
from pages.ui import layout, session
from pages.ui.editor import Rows, check_column, quantity_column, table_editor, text_column
from pages.ui.inputs import Form, button

# The name and hours of a sweep that was read from a file, until its hours are changed.
UNCHECKED = "sweep.unchecked"
_AXES_IN_VIEW = 4


def open_form() -> Form:
    return Form("sweeps", session.app_state().open_sweep)


def say_factors() -> None:
    """Show a note for each cost multiplier, since its input is in a collapsed section."""
    for sweep in session.app_state().sweeps:
        if sweep.factors:
            layout.caption(f"The cost of {sweep.name} includes {display.listing(sweep.factors)}.")


def draw(month: SweepMonth) -> None:
    app_state, form = session.app_state(), open_form()
    priced = month.sweeps[app_state.open_sweep]
    sweep = priced.sweep
    if len(app_state.sweeps) > 1:
        names = {place: f"{place + 1}. {sweep.name}" for place, sweep in enumerate(app_state.sweeps)}
        Form().select("open_sweep", "Sweep to edit", names)
    if sweep.runs:
        whole_grid = "" if sweep.needs_runs else " Empty it to run the whole grid."
        form.control("runs", help=f"How many runs it launches.{whole_grid}")
    else:
        places = range(len(sweep.axes))
        _axis_sliders(places[:_AXES_IN_VIEW])
        if others := places[_AXES_IN_VIEW:]:
            layout.expander("The other axes", lambda: _axis_sliders(others))
    form.control(
        "gpu_hours", sweep.gpu_hours or display.rounded(priced.base_gpu_hours), assumed=not sweep.gpu_hours
    )
    if sweep.gpu_hours is None:
        layout.caption("A run is the one in the sidebar, until you give its hours.")
    if st.session_state.get(UNCHECKED) == (sweep.name, sweep.gpu_hours):
        layout.warnings(
            [
                "The file cannot say what one run takes. These hours and this price are from before: check them."
            ]
        )


def _axis_sliders(places: range) -> None:
    for place in places:
        form = Form(*open_form().path, "axes", place)
        axis = session.part(*form.path)
        trimmed = f", of {axis.count:,}" if axis.kept < axis.count else ""
        form.control("count", axis.kept, label=f"{axis.name}: values{trimmed}", help=None)


def price(month: SweepMonth) -> None:
    form, priced = open_form(), month.sweeps[session.app_state().open_sweep]
    sweep = priced.sweep
    shown = sweep.price or display.cents(priced.usd_per_gpu_hour)
    help_ = "Empty it to use the run's price, from Estimate."
    label = "Price per GPU-hour" if sweep.price else "The sweep's own price"
    form.text("price", shown, label=label, help=help_, assumed=not sweep.price, width=170)
    if sweep.gpu_hours is None:
        form.text("data_multiplier", help="Against the run's data, such as 2%.", width=150)
    if sweep.gpu_hours or sweep.price:
        button(
            "Take a run's cost from Estimate",
            "from_estimate",
            lambda: _from_estimate(form),
            replaces="A run's hours and price are now Estimate's.",
            type="tertiary",
            icon=":material/input:",
        )


def axes_table() -> None:
    form = open_form()

    def read() -> Rows:
        return [dict(axis) for axis in session.part(*form.path).axes]

    def write(rows: Rows) -> None:
        named = [{**row, "name": row["name"] or f"axis {place}"} for place, row in enumerate(rows, start=1)]
        existing = {axis["name"] for axis in read()}
        for row in named:
            if row["count"] is None and row["name"] in existing:
                raise InputError(
                    f"How many values does {quoted(row['name'])} take? To drop it, delete its row."
                )
        form.set(axes=[{**row, "locked": bool(row["locked"])} for row in named if row["count"] is not None])

    columns = {
        "name": text_column("Axis"),
        "count": quantity_column("Values", "whole", width=70),
        "keep": quantity_column("Trim to", "whole", width=70, help="Keep fewer values, and see the saving."),
        "locked": check_column("Lock", width=55, help="Suggested cuts leave a locked axis alone."),
    }
    table_editor(form.key("axes"), read, write, columns, alt="The sweep's axes")


def _from_estimate(form: Form) -> None:
    session.result()  # Refuses here, beside the button, if the run has no price.
    form.set(gpu_hours=None, price=None)


def add(sweep: Sweep) -> None:
    sweeps = session.app_state().sweeps
    session.change(sweeps=[*sweeps, sweep], open_sweep=len(sweeps))


def details(month: SweepMonth) -> None:
    app_state, form = session.app_state(), open_form()
    sweep = app_state.sweeps[app_state.open_sweep]
    form.texts(
        "name",
        *(() if sweep.gpu_hours is None else ("data_multiplier",)),
        "failed_share",
        "repeats",
        **({} if sweep.runs else {"runs": "The whole grid"}),
    )
    with st.container(horizontal=True):
        button(
            "Add a sweep",
            "add_sweep",
            lambda: add(sweep.edit(name=f"Sweep {len(app_state.sweeps) + 1}", source=None)),
            icon=":material/add:",
        )
        others = [each for place, each in enumerate(app_state.sweeps) if place != app_state.open_sweep]
        button(
            "Remove this sweep",
            "remove_sweep",
            lambda: session.change(sweeps=others),
            replaces=f"Removed {sweep.name}.",
            icon=":material/delete:",
            disabled=not others,
        )
    if others:
        rows = [
            (each.sweep.name, f"{each.runs:,}", display.count(each.gpu_hours), display.usd(each.cost_usd))
            for each in month.sweeps
        ]
        layout.text_table(("Sweep", "Runs", "GPU-hours", "Cost"), rows)
