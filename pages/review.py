"""Review: which requests should be approved?"""

from pages.views.review import inbox, request_editor, sent, verdict
from pages.widgets import layout, opened, state

if request_id := opened.request_id():
    sent.draw(request_id)
else:
    layout.title("Which requests should be approved?")
    layout.tabs(
        "review",
        {"Inbox": inbox.draw, "Draft": verdict.findings, "Write or open a request": request_editor.draw},
        # A link that holds a draft was sent for that draft.
        opens_on="Draft" if state.arrived_with().request else "Inbox",
    )
