"""The Estimate page's views of one run."""

from functools import partial

import streamlit as st

from costcore import Estimate, InputError
from costcore.base import display
from costcore.catalog.grids import grids
from costcore.estimator.energy import on_other_grids
from costcore.planning.price_edits import with_interruptions
from flopsheet.advice.breakdown import bill_notes
from flopsheet.advice.hosted import is_sold_by_token
from flopsheet.advice.mfu_check import check_mfu
from pages.estimate import charts, hosted, memory, prices
from pages.estimate.live import cost
from pages.shared.live_panel import LivePanel
from pages.ui import layout, session
from pages.ui.inputs import Form, select, toggle
from pages.ui.layout import Figure

RUN = Form("run")
_OWN_GRID = "own"


def draw(result: Estimate, stage: LivePanel[Estimate] | None = None) -> None:
    shown = stage or LivePanel(cost)
    layout.tabs(
        "estimate",
        {
            "Cost by size": lambda: shown.chart(
                beside=lambda: Form().choice("cost_axes", label_visibility="collapsed")
            ),
            "Cost breakdown": lambda: _bill(result),
            "Memory": lambda: memory.draw(result),
            "MFU check": lambda: _mfu_check(result),
            "Carbon": lambda: _carbon(result),
            "Prices": lambda: _prices(result),
        },
        renamed={"Cost per token": "Prices", "Textbook to bill": "Cost breakdown"},
    )


def _prices(result: Estimate) -> None:
    if is_sold_by_token(result.run):
        hosted.draw(result)
    prices.draw(result)


def _bill(result: Estimate) -> None:
    if notes := bill_notes(result):
        layout.caption(" ".join(notes))
    layout.chart(charts.waterfall(result))
    with st.container(horizontal=True):
        for line in result.lines:
            field = f"{line.name}_overhead"
            own = getattr(result.run, field)
            with st.container(width=185, gap="xsmall"):
                toggle(line.name.capitalize(), f"{field}.on", own != 0, partial(_switch_line, field))
                modelled = f"{display.signed(display.percent(line.share))}, or type yours"
                RUN.text(
                    field,
                    label=f"Your figure for {line.name}",
                    placeholder=modelled,
                    hide_label=True,
                )
    layout.expander("Checkpoints and interruptions", lambda: _interruptions(result))


def _interruptions(result: Estimate) -> None:
    every = result.job.interrupt_every
    with st.container(horizontal=True):
        RUN.text("checkpoint_every", placeholder="The best interval", width=185)
        RUN.text("checkpoint_takes", placeholder="Assumed", width=185)
        RUN.text("restart_takes", placeholder="Assumed", width=185)
        RUN.text(
            "interrupt_every",
            apply=lambda typed: session.change(run=with_interruptions(session.app_state().run, typed)),
            placeholder="Never: on-demand" if every is None else f"{display.duration(float(every))}, assumed",
            blank=every is None,
            width=185,
        )


def _switch_line(field: str, on: bool) -> None:
    RUN.set(**{field: None if on else 0})


def _mfu_check(result: Estimate) -> None:
    run = result.run
    if not run.speed_is_measured:
        layout.caption("To check a real job, set 'Start from' in the sidebar to the speed that you measured.")
    check = check_mfu(result)
    layout.text(check.sentence)
    layout.figures(
        Figure(
            "MFU",
            display.percent(check.mfu),
            f"Usual: {display.percent(check.typical)}",
            run.declared("mfu").help,
        ),
        Figure(
            "HFU",
            display.percent(check.hfu),
            "If layers are recomputed",
            "Hardware FLOPs utilisation also counts recomputed work, which trains nothing.",
        ),
        Figure("A fix would save", display.usd(check.saving_usd), "At the usual MFU"),
        key="figures-mfu",
    )
    layout.chart(charts.mfu_scale(check))
    layout.text_table(("If it is low, look at", "How"), check.causes)
    layout.show_calculation(check.working, label="Show the MFU check's working")


def _carbon(result: Estimate) -> None:
    run, energy = result.run, result.energy
    names = {id_: grid.label for id_, grid in grids().items()} | {_OWN_GRID: "Your own intensity…"}

    def choose(choice: str) -> None:
        RUN.set(grid=grids()[str(run.grid)].grams_per_kwh if choice == _OWN_GRID else choice)

    with st.container(horizontal=True):
        select(
            "Region", "region", names, run.grid if isinstance(run.grid, str) else _OWN_GRID, choose, width=300
        )
        if not isinstance(run.grid, str):
            RUN.text("grid", label="gCO₂e per kWh", width=150)
        RUN.text("watts", placeholder=f"{energy.watts:g}, rated" if energy else "Needed", width=150)
        RUN.text("pue", placeholder=display.number(energy.pue) if energy else None, width=150)
    if energy is None:
        raise InputError("Give your GPU's watts to see its energy.")
    layout.figures(
        Figure(
            "Device energy", display.energy(energy.device_kwh), f"{display.number(energy.watts)} W per GPU"
        ),
        Figure(
            "Facility energy",
            display.energy(energy.facility_kwh),
            f"At a PUE of {display.number(energy.pue)}",
        ),
        Figure(
            "Emissions",
            display.carbon(energy.co2e_kg),
            f"At {display.number(energy.grid.grams_per_kwh)} g per kWh",
        ),
        key="figures-carbon",
    )
    layout.chart(charts.carbon_by_grid(on_other_grids(energy), energy.grid))
