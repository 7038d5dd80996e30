"""Review: should I approve this request?"""

from pages.views.review import ranking, request_editor, verdict
from pages.widgets import layout

layout.title("Should I approve this request?")
# The tab stays out of the link: whoever receives a request should land on its findings.
layout.tabs(
    "review",
    {
        "Findings": verdict.findings,
        "Write or open a request": request_editor.draw,
        "Rank several": ranking.draw,
    },
    in_link=False,
)
