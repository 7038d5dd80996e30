"""Track: when will this run finish, and what will it have cost?"""

import streamlit as st

from pages.track import log, outcome, terms
from pages.ui import layout

layout.title("When will this run finish, and at what cost?")
report = None
with st.container(), layout.contained():
    report = terms.report()
    outcome.headline(report)
left, right = st.columns([1, 2], gap="medium")
with left:
    log.draw()
    terms.draw(report)
if report:
    with right:
        outcome.details(report)
    layout.show_calculation(report.working)
