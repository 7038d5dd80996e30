"""Shows how the team's finished runs correct the estimate, with a switch to turn that off."""

from dataclasses import replace

import streamlit as st

from costcore import Estimate
from costcore.estimator.learning import bearing_on
from costcore.estimator.records import PastRun
from flopsheet.calibration.history import can_correct_estimates, correction_sentence, with_ledger_runs
from pages.shared import run_history
from pages.ui import layout
from pages.ui.inputs import Form, button, toggle


def show_learning_controls(result: Estimate) -> None:
    """Show the correction from the team's runs, and offer any newer ones in the ledger."""
    run = result.run
    if run.stated_speed or not can_correct_estimates(run):
        return
    in_use = bearing_on(run)
    available = bearing_on(with_ledger_runs(run, run_history.closed_runs()))
    newer = _without_names(available) - _without_names(in_use)
    if not (in_use or newer):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if in_use:
            toggle(
                "Learn from the team's runs",
                "run.learn",
                run.learn != "off",
                lambda on: Form("run").set(learn=None if on else "off"),
                help="Runs that are more like this one count more. Your link includes their numbers, not their names.",
            )
            layout.caption(correction_sentence(result))
        else:
            layout.caption("The team has finished runs like this.")
        if newer and run.learn != "off":
            button(
                "Add the ledger's latest" if in_use else "Learn from them",
                "run.learn_more",
                run_history.apply_ledger_runs,
                undo_message="The estimate now uses the ledger's runs.",
                type="tertiary",
                icon=":material/update:",
            )


def _without_names(runs: list[PastRun]) -> set[PastRun]:
    """Return the runs as a link stores them."""
    return {replace(run, name="") for run in runs}
