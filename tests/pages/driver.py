"""AppTest, as a visitor would use the dashboard."""

import json
import re

import plotly.graph_objects as go
from streamlit.testing.v1 import AppTest

from flopsheet.workspace import links
from tests.samples import ROOT


def plain(markdown):
    return re.sub(r"\\(.)|\*\*|\u2060", r"\1", markdown)


class Visitor:
    def __init__(self, page="estimate", sheet=None, token=None, **session):
        self.app = AppTest.from_string("import app; app.main()", default_timeout=60)
        if sheet or token:
            self.app.query_params["s"] = token or links.to_token(sheet)
        self.shown = session
        self.run()
        if page != "estimate":
            self.go(page)

    def run(self):
        for key, value in self.shown.items():
            self.app.session_state[key] = value
        self.app.run()
        assert not self.app.exception, self.app.exception[0].stack_trace
        return self

    def go(self, page):
        self.app.switch_page(str(ROOT / "pages" / f"{page}.py"))
        return self.run()

    def tab(self, key, name):
        self.shown[f"tab.{key}"] = name
        return self.run()

    def unfold(self, label):
        self.shown[f"fold.{label}"] = True
        return self.run()

    def set(self, key, value):
        self.app.get_by_key(key).set_value(value)
        return self.run()

    def click(self, key):
        self.app.button(key=key).click()
        return self.run()

    def upload(self, key, name, content):
        (key,) = [
            each.key for each in self.app.get("file_uploader") if re.fullmatch(rf"{key}(\.\d+)?", each.key)
        ]
        return self.set(
            key, (name, content if isinstance(content, bytes) else content.encode(), "text/plain")
        )

    @property
    def sheet(self):
        """What the address bar would reopen."""
        token = self.app.query_params["s"]
        return links.from_token(token if isinstance(token, str) else token[0])

    @property
    def figures(self):
        return {plain(metric.label): plain(metric.value) for metric in self.app.metric}

    @property
    def errors(self):
        return [plain(error.value) for error in self.app.error]

    @property
    def text(self):
        parts = (self.app.markdown, self.app.caption, self.app.warning, self.app.info, self.app.success)
        return "\n".join(plain(element.value) for part in parts for element in part)

    @property
    def charts(self):
        """Validated here, since the pages skip Plotly's validation."""
        specs = [json.loads(chart.proto.spec) for chart in self.app.get("plotly_chart")]
        return [
            go.Figure({"data": spec["data"], "layout": {**spec["layout"], "template": None}})
            for spec in specs
        ]
