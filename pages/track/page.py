"""Track: when will this run finish, and what will it cost?"""

import streamlit as st

from flopsheet.tracking.report import TrackReport
from pages.track import inputs, outcome
from pages.ui import layout

layout.title("When will this run finish, and at what cost?")
report = None
with st.container(), layout.show_errors_in_place():
    report = TrackReport(inputs.current_progress())
    outcome.show_headline(report)
left, right = st.columns([1, 2], gap="medium")
with left:
    inputs.show_inputs(report.progress if report else None)
if report:
    with right:
        outcome.show_details(report)
    layout.show_calculation(report.inputs + report.forecast.calculation)
