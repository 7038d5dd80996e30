"""Controls for the open sweep and for the list of sweeps. `form` edits the open sweep."""

from functools import partial

import streamlit as st

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.planning.sweep import Axis, PricedSweep, Sweep
from costcore.planning.sweep_month import SweepMonth
from pages.shared.sweep_file import UNCHECKED
from pages.ui import layout, session
from pages.ui.editor import Rows, check_column, quantity_column, table_editor, text_column
from pages.ui.inputs import Form, box, button, widget_row

_AXES_SHOWN = 4


def show_multipliers(sweep: Sweep) -> None:
    """List the sweep's cost multipliers, since their inputs are in a collapsed section."""
    multipliers = []
    if sweep.per_trial:
        multipliers.append(
            " × ".join(f"{axis.kept:,} {axis.name}" for axis in sweep.per_trial) + " for each trial"
        )
    if sweep.first_fold:
        multipliers.append(f"folds that grow from {display.percent(sweep.first_fold)} of the data")
    if sweep.data_multiplier != 1:
        multipliers.append(f"{display.precise(sweep.data_multiplier)}× the data")
    if sweep.failed_share:
        multipliers.append(f"{display.percent(sweep.failed_share)} more for failed runs")
    if sweep.repeats > 1:
        multipliers.append(f"{sweep.repeats:,} sweeps like it")
    if multipliers:
        layout.caption(f"The cost of {sweep.name} includes {display.listing(multipliers)}.")


def show_sliders(form: Form, priced: PricedSweep) -> None:
    """Draw the sliders for the number of runs and for the hours of one run."""
    sweep, sweeps = priced.sweep, session.app_state().sweeps
    if len(sweeps) > 1:
        names = {index: f"{index + 1}. {other.name}" for index, other in enumerate(sweeps)}
        Form().select("open_sweep", "Sweep to edit", names)
    if sweep.runs:
        hint = "" if sweep.needs_runs else " Clear it to run the whole grid."
        noun = "Trials" if sweep.per_trial else "Runs"
        form.slider("runs", label=noun, help=f"How many {noun.lower()} it launches.{hint}")
    else:
        indexes = range(len(sweep.axes))
        _show_axis_sliders(form, indexes[:_AXES_SHOWN])
        if len(indexes) > _AXES_SHOWN:
            layout.expander("The other axes", partial(_show_axis_sliders, form, indexes[_AXES_SHOWN:]))
    hours = sweep.own_hours or display.rounded(priced.base_hours)
    form.slider("machine_hours" if priced.on_cpu else "gpu_hours", hours, assumed=not sweep.own_hours)
    if sweep.own_hours is None:
        layout.caption(f"Each run is the one in the sidebar, unless you enter its {priced.billed_unit}s.")
    form.slider("parallel", sweep.parallel or 1, assumed=not sweep.parallel)
    if st.session_state.get(UNCHECKED) == (sweep.name, sweep.own_hours):
        layout.warnings(
            [
                "The file does not give the cost of one run. "
                "Check the hours and the price, which are from the previous sweep."
            ]
        )


def _show_axis_sliders(form: Form, indexes: range) -> None:
    for index in indexes:
        path = (*form.path, "axes", index)
        axis = session.part(*path)
        label = f"{axis.name}: values"
        if axis.kept < axis.count:
            label += f", of {axis.count:,}"
        Form(*path).slider("count", axis.kept, label=label, help=None)


def show_repeats(form: Form, sweep: Sweep) -> None:
    """Draw the boxes for the number of trials, and for the folds and seeds of each."""

    def set_count(name: str, text: str) -> None:
        """Set how often each trial is repeated for one reason. An empty box removes that repeat."""
        current = session.part(*form.path)
        repeats = {axis.name: axis.count for axis in current.per_trial} | {name: text}
        per_trial = [Axis.build(name=name, count=count) for name, count in repeats.items() if count]
        has_folds = current.edit(per_trial=per_trial, first_fold=None).folds
        form.set(per_trial=per_trial, first_fold=current.first_fold if has_folds else None)

    counts = {"folds": "", "seeds": ""} | {axis.name: f"{axis.count:,}" for axis in sweep.per_trial}
    with widget_row():
        if not sweep.runs:
            form.text("runs", label="Trials", placeholder="The whole grid", width=150)
        for name, text in counts.items():
            label, key = f"{name.capitalize()} per trial", form.key(f"per_trial.{name}")
            box(label, key, text, partial(set_count, name), placeholder="1", width=150)
        if sweep.folds:
            form.text("first_fold", placeholder="All the same size", width=170)


def show_price(form: Form, priced: PricedSweep) -> None:
    """Draw the sweep's price, and a button that goes back to the run's estimate."""
    sweep = priced.sweep
    form.text(
        "price",
        sweep.price or display.cents(priced.usd_per_hour),
        label=f"Price per {priced.billed_unit}" if sweep.price else "The sweep's own price",
        help="Clear it to use the run's price from the Estimate page.",
        assumed=not sweep.price,
        width=170,
    )
    if sweep.gpu_hours:
        form.text("gpus", sweep.gpus or 1, assumed=not sweep.gpus, width=130)
    if sweep.own_hours is None:
        form.text("data_multiplier", help="Relative to the run's data, such as 2%.", width=150)
    if sweep.own_hours or sweep.price:
        button(
            "Use the run's cost from Estimate",
            "from_estimate",
            partial(_use_estimate, form),
            undo_message="The hours and price of a run now come from the Estimate page.",
            type="tertiary",
            icon=":material/input:",
        )


def ask_for_prices() -> None:
    """Draw a price box for each sweep that has none, for when the run's price cannot stand in."""
    for index, sweep in enumerate(session.app_state().sweeps):
        if sweep.price is None:
            Form("sweeps", index).text("price", label=f"Price for {sweep.name}", width=185)


def _use_estimate(form: Form) -> None:
    session.result()  # If the run has no price, this raises the error next to the button.
    form.set(gpu_hours=None, machine_hours=None, gpus=None, price=None)


def show_axes_table(form: Form) -> None:
    """Draw the table for naming, adding, trimming and locking axes."""
    columns = {
        "name": text_column("Axis"),
        "count": quantity_column("Values", "whole", width=70),
        "keep": quantity_column("Trim to", "whole", width=70, help="Keep fewer values, and see the saving."),
        "locked": check_column("Lock", width=55, help="Suggested cuts leave a locked axis alone."),
    }
    table_editor(
        form.key("axes"),
        partial(_read_axes, form),
        partial(_write_axes, form),
        columns,
        alt="The sweep's axes",
    )


def _read_axes(form: Form) -> Rows:
    return [dict(axis) for axis in session.part(*form.path).axes]


def _write_axes(form: Form, rows: Rows) -> None:
    axes, existing = [], {axis["name"] for axis in _read_axes(form)}
    for number, row in enumerate(rows, start=1):
        name = row["name"] or f"axis {number}"
        if row["count"] is not None:
            axes.append({**row, "name": name, "locked": bool(row["locked"])})
        elif name in existing:
            raise InputError(f"How many values does {quoted(name)} take? To drop it, delete its row.")
    form.set(axes=axes)


def _add_sweep(sweep: Sweep) -> None:
    sweeps = session.app_state().sweeps
    session.change(sweeps=[*sweeps, sweep], open_sweep=len(sweeps))


def show_details(form: Form, month: SweepMonth) -> None:
    """Draw the open sweep's other inputs, and the list of sweeps."""
    others = list(session.app_state().sweeps)
    sweep = others.pop(session.app_state().open_sweep)
    fields = ["name", "failed_share", "repeats"]
    if sweep.own_hours:
        fields.insert(1, "data_multiplier")
    form.texts(*fields)
    with st.container(horizontal=True):
        copy = sweep.edit(name=f"Sweep {len(month.sweeps) + 1}", source=None)
        button("Add a sweep", "add_sweep", partial(_add_sweep, copy), icon=":material/add:")
        button(
            "Remove this sweep",
            "remove_sweep",
            partial(session.change, sweeps=others),
            undo_message=f"Removed {sweep.name}.",
            icon=":material/delete:",
            disabled=not others,
        )
    if others:
        rows = [
            (
                priced.sweep.name,
                f"{priced.runs:,}",
                display.billed_hours(priced.gpu_hours, priced.machine_hours),
                display.usd(priced.cost_usd),
            )
            for priced in month.sweeps
        ]
        layout.text_table(("Sweep", "Runs", "Time", "Cost"), rows)
