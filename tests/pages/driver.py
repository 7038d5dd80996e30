"""AppTest, as a visitor would use the dashboard."""

import html
import itertools
import json
import re
from functools import partial
from unittest.mock import patch

import plotly.graph_objects as go
import streamlit as st
from streamlit.testing.v1 import AppTest

from flopsheet.state import links
from flopsheet.team import tokens
from pages.ui import identity
from pages.ui.http_auth import Credentials
from tests.samples import ROOT


def plain(markdown):
    return re.sub(r"`([^`]*)`|\\(.)|\*\*", r"\1\2", markdown)


_CHOOSERS = ("selectbox", "multiselect", "radio", "pills", "segmented_control")
_NUMBERS = itertools.count(1)


def words(markup):
    """Return the text of some HTML, with a line break at each block."""
    markup = re.sub(r'<span class="badge">(.*?)<span>(.*?)</span></span>', r"\1\2", markup)
    return html.unescape(re.sub(r"<[^>]*>", "\n", re.sub(r"</?strong>", "", markup)))


class Visitor:
    def __init__(self, page="estimate", app_state=None, token=None, credentials=None, **session):
        """By default, someone who has opened the address with the access token."""
        self.credentials = credentials or Credentials({}, {tokens.COOKIE: tokens.access_token()}, {})
        self.app = AppTest.from_string("import app; app.main()", default_timeout=60)
        if app_state or token:
            self.app.query_params["s"] = token or links.to_token(app_state)
        self.shown, self.options = session, {}
        self.run()
        if page != "estimate":
            self.go(page)

    def run(self):
        for key, value in self.shown.items():
            self.app.session_state[key] = value
        with (
            patch.multiple(st, **{name: partial(self._noting, getattr(st, name)) for name in _CHOOSERS}),
            patch.object(identity, "connection_credentials", lambda: self.credentials),
        ):
            self.app.run()
        assert not self.app.exception, self.app.exception[0].stack_trace
        return self

    def _noting(self, draw, label, choices, *args, **settings):
        """AppTest knows only the labels of options, so the real ones are noted as the pages pass them."""
        self.options[settings.get("key") or args[2]] = list(choices)
        return draw(label, choices, *args, **settings)

    def go(self, page):
        self.app.switch_page(str(ROOT / "pages" / page / "page.py"))
        return self.run()

    def tab(self, key, name):
        self.shown[f"tab.{key}"] = name
        return self.run()

    def unfold(self, label):
        self.shown[f"fold.{label}"] = True
        return self.run()

    def set(self, key, value):
        if key in self.boxes:
            return self.type({key: value})
        self.choose(key, value)
        return self.run()

    def choose(self, key, value):
        widget = self.widget(key)
        pairs = [option for option in self.options.get(widget.key, ()) if isinstance(option, tuple)]
        widget.set_value(next(pair for pair in pairs if pair[0] == value) if pairs else value)

    def widget(self, key):
        """A widget's key ends with its edition."""
        (found,) = [
            each for each in self.app._tree if (getattr(each, "key", "") or "").partition("@")[0] == key
        ]
        return found

    def type(self, texts):
        """Sends what the browser's controls would: AppTest runs no JavaScript."""
        edits = [{"number": next(_NUMBERS), "key": key, "text": text} for key, text in texts.items()]
        self.app.session_state["edits"] = {
            "sent": {"visit": self.elements("flop-receipt")[0]["visit"], "edits": edits}
        }
        return self.run()

    def elements(self, tag, block=None):
        data = [json.loads(each.proto.json) for each in (block or self.app).get("bidi_component")]
        return [each for each in data if each.get("tag") == tag]

    @property
    def boxes(self):
        return {each["key"]: each for each in self.elements("flop-control")}

    def click(self, key):
        self.widget(key).click()
        return self.run()

    @property
    def buttons(self):
        return [button.key.partition("@")[0] for button in self.app.button]

    def upload(self, key, name, content):
        (key,) = [
            each.key for each in self.app.get("file_uploader") if re.fullmatch(rf"{key}(\.\d+)?", each.key)
        ]
        return self.set(
            key, (name, content if isinstance(content, bytes) else content.encode(), "text/plain")
        )

    @property
    def app_state(self):
        """What the address bar would reopen."""
        token = self.app.query_params["s"]
        return links.from_token(token if isinstance(token, str) else token[0])

    @property
    def figures(self):
        found = re.findall(r'data-figure="([^"]*)">([^<]*)', self.markup)
        return {html.unescape(label): html.unescape(value) for label, value in found}

    @property
    def answer(self):
        return words(re.search(r'<p class="answer">(.*?)</p>', self.markup)[1])

    @property
    def markup(self):
        return "".join(each.proto.body for each in self.app.main.get("html"))

    @property
    def errors(self):
        return [plain(error.value) for error in self.app.error]

    @property
    def text(self):
        parts = (self.app.markdown, self.app.caption, self.app.warning, self.app.info, self.app.success)
        return "\n".join([words(self.markup), *(plain(element.value) for part in parts for element in part)])

    @property
    def charts(self):
        """Validated here, since the pages skip Plotly's validation."""
        specs = [json.loads(chart.proto.spec) for chart in self.app.get("plotly_chart")]
        return [
            go.Figure({"data": spec["data"], "layout": {**spec["layout"], "template": None}})
            for spec in specs
        ]
