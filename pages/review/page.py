"""Review: which requests should be approved?"""

import streamlit as st

from pages.review import draft as request_editor
from pages.review import inbox, sent
from pages.shared import open_request
from pages.ui import layout, session

if request_id := open_request.request_id():
    sent.draw(request_id)
else:
    layout.title("Which requests should be approved?")
    # A link that holds a draft was sent for that draft. Whoever comes by the menu gets the inbox.
    draft = session.app_state().request
    if draft and draft != session.arrived_with().request:
        st.session_state.setdefault("tab.review", "Inbox")
    layout.tabs(
        "review",
        {"Inbox": inbox.draw, "Draft": request_editor.draw},
        opens_on="Draft" if draft else "Inbox",
        renamed={"Write or open a request": "Draft"},
    )
