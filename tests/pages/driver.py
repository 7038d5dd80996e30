"""Drive the dashboard through AppTest, as a visitor would."""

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
    """Return Markdown as the text that it shows."""
    return re.sub(r"`([^`]*)`|\\(.)|\*\*", r"\1\2", markdown)


_CHOICE_WIDGETS = ("selectbox", "multiselect", "radio", "pills", "segmented_control")
_EDIT_NUMBERS = itertools.count(1)


def words(markup):
    """Return the text of some HTML, with a line break at every tag."""
    markup = re.sub(r'<span class="badge">(.*?)<span>(.*?)</span></span>', r"\1\2", markup)
    return html.unescape(re.sub(r"<[^>]*>", "\n", re.sub(r"</?strong>", "", markup)))


class Visitor:
    """One browser tab. Methods that act rerun the app and return the visitor, so calls can be chained."""

    def __init__(self, page="estimate", app_state=None, token=None, credentials=None, **session):
        """Open a page. The default credentials have the access token. Other keywords go into the session state."""
        self.credentials = credentials or Credentials({}, {tokens.COOKIE: tokens.access_token()}, {})
        self.app = AppTest.from_string("import app; app.main()", default_timeout=60)
        if app_state or token:
            self.app.query_params["s"] = token or links.to_token(app_state)
        self.shown, self.options = session, {}
        self.run()
        if page != "estimate":
            self.go(page)

    def run(self):
        """Rerun the app, and fail on any exception."""
        for key, value in self.shown.items():
            self.app.session_state[key] = value
        with (
            patch.multiple(
                st, **{name: partial(self._record_options, getattr(st, name)) for name in _CHOICE_WIDGETS}
            ),
            patch.object(identity, "connection_credentials", lambda: self.credentials),
        ):
            self.app.run()
        assert not self.app.exception, self.app.exception[0].stack_trace
        return self

    def _record_options(self, draw, label, choices, *args, **settings):
        """Record a widget's real options, since AppTest knows only their labels."""
        self.options[settings.get("key") or args[2]] = list(choices)
        return draw(label, choices, *args, **settings)

    def go(self, page):
        """Go to a page, by the name of its folder."""
        self.app.switch_page(str(ROOT / "pages" / page / "page.py"))
        return self.run()

    def tab(self, key, name):
        """Open a tab."""
        self.shown[f"tab.{key}"] = name
        return self.run()

    def expand(self, label):
        """Open an expander, by its key or label."""
        self.shown[f"expander.{label}"] = True
        return self.run()

    def set(self, key, value):
        """Type in a box, or choose a value in any other widget."""
        if key in self.boxes:
            return self.type({key: value})
        self.choose(key, value)
        return self.run()

    def choose(self, key, value):
        """Choose a value without rerunning."""
        widget = self.widget(key)
        pairs = [option for option in self.options.get(widget.key, ()) if isinstance(option, tuple)]
        widget.set_value(next(pair for pair in pairs if pair[0] == value) if pairs else value)

    def widget(self, key):
        """Return a Streamlit widget by its key, ignoring the suffix that `inputs.binding` adds."""
        (widget,) = [
            node for node in self.app._tree if (getattr(node, "key", "") or "").partition("@")[0] == key
        ]
        return widget

    def type(self, texts):
        """Send typed text by box key, as the browser would. AppTest runs no JavaScript."""
        edits = [{"number": next(_EDIT_NUMBERS), "key": key, "text": text} for key, text in texts.items()]
        self.app.session_state["edits"] = {
            "sent": {"visit": self.elements("flop-receipt")[0]["visit"], "edits": edits}
        }
        return self.run()

    def elements(self, tag, block=None):
        """Return the data of our custom elements with this tag."""
        data = [json.loads(element.proto.json) for element in (block or self.app).get("bidi_component")]
        return [element for element in data if element.get("tag") == tag]

    @property
    def boxes(self):
        """The data of each box, by key."""
        return {element["key"]: element for element in self.elements("flop-control")}

    def click(self, key):
        """Click a button."""
        self.widget(key).click()
        return self.run()

    @property
    def buttons(self):
        """The keys of the buttons."""
        return [button.key.partition("@")[0] for button in self.app.button]

    def upload(self, key, name, content):
        """Upload a file."""
        (key,) = [
            element.key
            for element in self.app.get("file_uploader")
            if re.fullmatch(rf"{key}(\.\d+)?", element.key)
        ]
        file = (name, content if isinstance(content, bytes) else content.encode(), "text/plain")
        return self.set(key, [file] if key.startswith("any_file") else file)

    @property
    def app_state(self):
        """The state that the address would reopen."""
        token = self.app.query_params["s"]
        return links.from_token(token if isinstance(token, str) else token[0])

    @property
    def figures(self):
        """The headline metrics, by label."""
        metrics = re.findall(r'data-figure="([^"]*)">([^<]*)', self.markup)
        return {html.unescape(label): html.unescape(value) for label, value in metrics}

    @property
    def answer(self):
        """The page's one-sentence answer."""
        return words(re.search(r'<p class="answer">(.*?)</p>', self.markup)[1])

    @property
    def markup(self):
        """The HTML on the page."""
        return "".join(element.proto.body for element in self.app.main.get("html"))

    @property
    def errors(self):
        """The error messages."""
        return [plain(error.value) for error in self.app.error]

    @property
    def text(self):
        """All text except errors and widgets."""
        parts = (self.app.markdown, self.app.caption, self.app.warning, self.app.info, self.app.success)
        return "\n".join([words(self.markup), *(plain(element.value) for part in parts for element in part)])

    @property
    def charts(self):
        """The Plotly figures, validated here since the pages skip Plotly's validation."""
        specs = [json.loads(chart.proto.spec) for chart in self.app.get("plotly_chart")]
        return [
            go.Figure({"data": spec["data"], "layout": {**spec["layout"], "template": None}})
            for spec in specs
        ]
