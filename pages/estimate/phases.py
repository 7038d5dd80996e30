"""Where the hours go, for a run with several phases."""

import streamlit as st

from costcore import Estimate
from flopsheet.advice.breakdown import phase_shares
from pages.estimate.phase_bar import PHASES, phase_data
from pages.shared.live_panel import LivePanel
from pages.ui import layout


def draw(stage: LivePanel[Estimate]) -> None:
    if phases := phase_shares(stage.found):
        with st.container(key=PHASES):
            stage.extra(PHASES)
            layout.csv_download(phase_data(phases), PHASES, "Phases as CSV")
