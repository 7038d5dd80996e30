"""Review: which requests should be approved?"""

import streamlit as st

from pages.review import draft, inbox, sent
from pages.shared import open_request
from pages.ui import layout, session

request_id = open_request.request_id()
if request_id:
    sent.show_request(request_id)
else:
    layout.title("Which requests should be approved?")
    # A link with a draft opens on that draft. Someone who comes by the menu gets the inbox.
    request = session.app_state().request
    if request and request != session.initial_state().request:
        st.session_state.setdefault("tab.review", "Inbox")
    layout.tabs(
        "review",
        {"Inbox": inbox.show_inbox, "Draft": draft.show_draft},
        opens_on="Draft" if request else "Inbox",
        renamed={"Write or open a request": "Draft"},
    )
