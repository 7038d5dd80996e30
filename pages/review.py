"""Review: should I approve this request?"""

from pages.views import ranking, request_editor, verdict
from pages.widgets import layout

layout.title("Should I approve this request?")
verdict.headline()
layout.tabs(
    "review",
    {
        "Findings": verdict.findings,
        "Write or open a request": request_editor.draw,
        "Rank several": ranking.draw,
    },
    in_link=False,
)
layout.working(verdict.current().costing.working)
