"""The Estimate page's tabs."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from costcore import Estimate, InputError
from costcore.base import display
from costcore.catalog.grids import grids
from costcore.estimator.energy import on_other_grids
from costcore.planning.price_edits import with_interruptions
from flopsheet.advice.breakdown import breakdown_lines, breakdown_notes
from flopsheet.advice.hosted import is_sold_by_token
from flopsheet.advice.mfu_check import check_mfu
from pages.estimate import charts, prices
from pages.estimate.hosted import show_token_cost
from pages.estimate.memory import show_memory
from pages.shared.live_panel import LivePanel
from pages.ui import layout, session
from pages.ui.inputs import Form, select, toggle
from pages.ui.markup import Metric

_RUN_FORM = Form("run")
_CUSTOM_GRID = "own"


def show_tabs(result: Estimate, panel: LivePanel[Estimate]) -> None:
    """Show the tabs. Links with a tab's former name still open it."""
    tabs: dict[str, Callable[[], object]] = {
        "Cost by size": lambda: panel.chart(
            beside=lambda: Form().choice("cost_axes", label_visibility="collapsed")
        ),
        "Cost breakdown": lambda: _show_cost_breakdown(result),
        "Memory": lambda: show_memory(result),
        "MFU check": lambda: _show_mfu_check(result),
        "Carbon": lambda: _show_carbon(result),
        "Prices": lambda: _show_prices(result),
    }
    if result.run.card.is_cpu:
        del tabs["Memory"], tabs["MFU check"], tabs["Prices"]
    layout.tabs("estimate", tabs, renamed={"Cost per token": "Prices", "Textbook to bill": "Cost breakdown"})


def _show_prices(result: Estimate) -> None:
    if is_sold_by_token(result.run):
        show_token_cost(result)
    prices.draw(result)


def _show_cost_breakdown(result: Estimate) -> None:
    for note in breakdown_notes(result):
        layout.caption(note)
    layout.chart(charts.cost_breakdown_chart(result))
    with st.container(horizontal=True):
        for line in breakdown_lines(result):
            field = f"{line.name}_overhead"
            with st.container(width=185, gap="xsmall"):
                is_on = getattr(result.run, field) != 0
                toggle(line.name.capitalize(), f"{field}.on", is_on, partial(_toggle_overhead, field))
                modeled = f"{display.signed(display.percent(line.share))}, or enter yours"
                _RUN_FORM.text(
                    field, label=f"Your {line.name} overhead", placeholder=modeled, hide_label=True
                )
    layout.expander("Checkpoints and interruptions", lambda: _show_interruptions(result))


def _show_interruptions(result: Estimate) -> None:
    interval_hours, default = result.resolved.interrupt_every, "Never: on-demand"
    if interval_hours is not None:
        default = f"{display.duration(float(interval_hours))}, assumed"
    with st.container(horizontal=True):
        _RUN_FORM.text("checkpoint_every", placeholder="Optimal interval", width=185)
        _RUN_FORM.text("checkpoint_takes", placeholder="Assumed", width=185)
        _RUN_FORM.text("restart_takes", placeholder="Assumed", width=185)
        _RUN_FORM.text(
            "interrupt_every",
            apply=lambda typed: session.change(run=with_interruptions(session.app_state().run, typed)),
            placeholder=default,
            blank=interval_hours is None,
            width=185,
        )


def _toggle_overhead(field: str, on: bool) -> None:
    _RUN_FORM.set(**{field: None if on else 0})


def _show_mfu_check(result: Estimate) -> None:
    run = result.run
    if not run.speed_is_measured:
        layout.caption("To check a real job, set 'Start from' in the sidebar to the speed that you measured.")
    check = check_mfu(result)
    layout.text(check.sentence)
    layout.metrics(
        Metric(
            "MFU",
            display.percent(check.mfu),
            f"Typical: {display.percent(check.typical)}",
            run.declared("mfu").help,
        ),
        Metric(
            "HFU",
            display.percent(check.hfu),
            "If layers are recomputed",
            "Hardware FLOPs utilization, which also counts recomputed activations.",
        ),
        Metric("Potential saving", display.usd(check.saving_usd), "At the typical MFU"),
        key="figures-mfu",
    )
    layout.chart(charts.mfu_chart(check))
    layout.text_table(("Possible cause of a low MFU", "What to check"), check.causes)
    layout.show_calculation(check.calculation, label="Show MFU calculation")


def _show_carbon(result: Estimate) -> None:
    run, energy = result.run, result.energy
    names = {id_: grid.label for id_, grid in grids().items()} | {_CUSTOM_GRID: "Custom intensity…"}

    def set_grid(choice: str) -> None:
        """Select a grid. A custom intensity starts at the current grid's."""
        _RUN_FORM.set(grid=grids()[str(run.grid)].grams_per_kwh if choice == _CUSTOM_GRID else choice)

    with st.container(horizontal=True):
        select(
            "Region",
            "region",
            names,
            run.grid if isinstance(run.grid, str) else _CUSTOM_GRID,
            set_grid,
            width=300,
        )
        if not isinstance(run.grid, str):
            _RUN_FORM.text("grid", label="gCO₂e per kWh", width=150)
        _RUN_FORM.text("watts", placeholder=f"{energy.watts:g}, rated" if energy else "Needed", width=150)
        _RUN_FORM.text("pue", placeholder=display.number(energy.pue) if energy else None, width=150)
    if energy is None:
        raise InputError(f"Enter the power of the {run.card.name} in watts to see its energy use.")
    layout.metrics(
        Metric("Device energy", display.energy(energy.device_kwh), f"{display.number(energy.watts)} W each"),
        Metric(
            "Facility energy",
            display.energy(energy.facility_kwh),
            f"At a PUE of {display.number(energy.pue)}",
        ),
        Metric(
            "Emissions",
            display.carbon(energy.co2e_kg),
            f"At {display.number(energy.grid.grams_per_kwh)} g per kWh",
        ),
        key="figures-carbon",
    )
    layout.chart(charts.carbon_chart(on_other_grids(energy), energy.grid))
