"""What the team's own runs did to the estimate, and the way to turn that off."""

from dataclasses import replace

import streamlit as st

from costcore import Estimate
from costcore.estimator.learning import bearing_on
from costcore.estimator.records import PastRun
from flopsheet.calibration.history import can_teach, correction_sentence, with_closed
from pages.shared import run_history
from pages.ui import layout
from pages.ui.inputs import Form, button, toggle


def draw(result: Estimate) -> None:
    run = result.run
    if run.stated_speed or not can_teach(run):
        return
    held = bearing_on(run)
    is_behind = _unnamed(bearing_on(with_closed(run, run_history.closed_runs()))) - _unnamed(held)
    if not (held or is_behind):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if held:
            toggle(
                "Learn from the team's runs",
                "run.learn",
                run.learn != "off",
                lambda on: Form("run").set(learn=None if on else "off"),
                help="Each counts as far as it is like this run. Your link holds their figures, but not their names.",
            )
        layout.caption(
            correction_sentence(result) or ("" if held else "The team has finished runs like this.")
        )
        if is_behind and run.learn != "off":
            button(
                "Add the ledger's latest" if held else "Learn from them",
                "run.learn_more",
                run_history.learn,
                replaces="The estimate has learnt from the ledger's runs.",
                type="tertiary",
                icon=":material/update:",
            )


def _unnamed(runs: list[PastRun]) -> set[PastRun]:
    """Return the runs as a link holds them, so that they can be compared with a link's."""
    return {replace(run, name="") for run in runs}
