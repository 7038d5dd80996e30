"""The part of the Review page that a draft and a sent request share."""

from collections.abc import Callable

import streamlit as st

from flopsheet.requests.reviews import Proposal, Review
from flopsheet.requests.sent_requests import SentRequest
from pages.review.charts import amounts_chart
from pages.shared.sending import show_findings
from pages.ui import layout


def show_review(
    review: Review,
    proposal: Proposal | None,
    show_proposal_button: Callable[[Proposal], None],
    sent: SentRequest | None = None,
    example_mark: str = "",
) -> st.delta_generator.DeltaGenerator:
    """Show the findings and the proposal beside the chart and the items. Return the left column, for more controls."""
    left, right = st.columns([6, 5], gap="medium")
    # One container, so that the controls below keep their place, and the focus, when the findings change.
    with left, st.container():
        if not (sent and sent.approved_usd):
            show_findings(review.findings)
            if not review.findings:
                st.success("The review found no problems.", icon=":material/check_circle:")
        if proposal:
            with st.container(border=True):
                layout.answer(proposal.sentence, key="proposal")
                show_proposal_button(proposal)
    with right:
        layout.chart(amounts_chart(review, proposal, sent).with_example_label(example_mark))
        items = review.estimate.asked_for
        if items.table:
            layout.text_table(items.table[0], items.table[1:])
        layout.caption(items.paragraphs[0])
    return left
