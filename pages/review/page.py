"""Review: which requests should be approved?"""

import streamlit as st

from flopsheet.state import links
from pages.review import inbox, sent
from pages.shared import open_request
from pages.ui import address_bar, layout, session

request_id = open_request.request_id()
# Up to format 2, a link to this page opened the draft that it held. That draft is now a plan.
is_old_link = address_bar.has_just_opened("1", "2") and st.query_params.get(links.VIEW_PARAMETER) != "Inbox"
if request_id:
    sent.show_request(request_id)
elif is_old_link and session.app_state().request:
    open_request.go_to_plan_review()
    layout.open_next_page()
else:
    layout.title("Which requests should be approved?")
    inbox.show_inbox()
