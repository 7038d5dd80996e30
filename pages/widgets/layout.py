"""The parts of a page: answer, figures, chart and working. Text passed here is shown literally."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import pandas as pd
import streamlit as st

from costcore import InputError
from costcore.base.working import Step
from flopsheet.tables.export import csv_of_columns, markdown_text
from flopsheet.tables.report import Report, markdown_table
from flopsheet.workspace import links
from flopsheet.workspace.examples import Examples
from pages.widgets import state
from pages.widgets.inputs import bound

_HERE = Path(__file__).parent
_STYLE = f"<style>{(_HERE / 'style.css').read_text(encoding='utf-8')}</style>"
_LOGO = (_HERE / "logo.svg").read_text(encoding="utf-8")
# Our own file: Streamlit fetches a Material page icon from an outside host.
_ICON = (_HERE / "icon.svg").read_text(encoding="utf-8")
# The browser draws all that it has received in one go, and a chart takes it several frames. This pause
# lets the figures through first; and a held key cancels the rerun before its chart is built.
_PAINT_SECONDS = 0.045
_FIGURE = re.compile(
    r"(\([^()]*\))|(−?\$\d(?:[\d,.]*\d)?[kMBT]?(?! ×)|\d[\d,.]*k? (?:min|hours?|days?|years?)\b)"
)


def frame() -> None:
    st.set_page_config(page_icon=_ICON, layout="wide", initial_sidebar_state=310)
    st.logo(_LOGO, size="large")
    st.html(_STYLE)


def switch_to(page: str) -> None:
    st.switch_page(_HERE.resolve().parent / f"{page}.py")


def title(question: str) -> None:
    st.title(question, anchor=False)


def heading(text: str) -> None:
    st.header(markdown_text(text), anchor=False)


def answer(sentence: str, key: str = "answer") -> None:
    """The page's answer, with its dollars and times in bold."""
    parts, start = [], 0
    for match in _FIGURE.finditer(sentence):
        if match[2]:
            parts += [_spaced(sentence[start : match.start()]), f"**{markdown_text(match[2])}**"]
            start = match.end()
    st.container(key=key).markdown("".join([*parts, _spaced(sentence[start:])]))


def _spaced(text: str) -> str:
    before = " " if text.startswith(" ") else ""
    after = " " if text.endswith(" ") else ""
    return f"{before}{markdown_text(text)}{after}"


def say(text: str) -> None:
    st.markdown(markdown_text(text))


def note(text: str) -> None:
    st.caption(markdown_text(text))


def problem(message: str) -> None:
    st.error(markdown_text(message), icon=":material/error:")


def warnings(messages: Iterable[str]) -> None:
    if text := "  \n".join(map(markdown_text, messages)):
        st.warning(text, icon=":material/warning:")


@contextmanager
def contained() -> Iterator[None]:
    """A refusal inside is shown in place, and the rest of the page is still drawn."""
    try:
        yield
    except InputError as error:
        problem(str(error))


class Figure(NamedTuple):
    label: str
    value: str
    detail: str = ""
    help: str = ""


def figures(*shown: Figure, key: str = "figures") -> None:
    """The page's headline figures. Any other key marks a row that is not worth pausing for."""
    with st.container(key=key, horizontal=True):
        for figure in shown:
            st.metric(
                markdown_text(figure.label),
                # A lone dollar sign cannot start LaTeX, and plain values are easier on screen readers and tests.
                figure.value
                if re.fullmatch(r"[+−]?\$?[\w ,.%×₂⁰-⁹¹²³]*", figure.value)
                else markdown_text(figure.value),
                delta=markdown_text(figure.detail) or None,
                delta_color="off",
                delta_arrow="off",
                help=markdown_text(figure.help) or None,
                border=True,
            )
    if key == "figures":
        time.sleep(_PAINT_SECONDS)


def download(label: str, content: Callable[[], str | bytes], file_name: str, **options: Any) -> None:
    """The file is built only on a click."""
    options = {"icon": ":material/download:", "key": f"download.{file_name}", **options}
    st.download_button(label, content, file_name, on_click="ignore", **options)


def report_downloads(what: str, report: Callable[[], Report]) -> None:
    name = what.lower().replace(" ", "-")
    download(f"{what}, printable", lambda: report().html(), f"{name}.html", mime="text/html")
    download(f"{what}, Markdown", lambda: report().markdown(), f"{name}.md", mime="text/markdown")


def csv_download(columns: Mapping[str, Iterable[object]], name: str, label: str = "Data as CSV") -> None:
    def content() -> bytes:
        # The byte-order mark makes Excel read UTF-8.
        return csv_of_columns(columns).encode("utf-8-sig")

    download(label, content, f"{name}.csv", type="tertiary", mime="text/csv")


class Drawing(Protocol):
    """What the builders in `pages.charts` return."""

    @property
    def name(self) -> str: ...
    @property
    def summary(self) -> str: ...
    @property
    def figure(self) -> Any: ...
    @property
    def data(self) -> Mapping[str, Iterable[object]]: ...


def chart(drawn: Drawing, caption: str = "") -> None:
    config = {"displayModeBar": False, "scrollZoom": False}
    st.plotly_chart(drawn.figure, key=f"chart.{drawn.name}", config=config, alt=drawn.summary)
    with st.container(horizontal=True, vertical_alignment="center", key=f"under-{drawn.name}"):
        note(caption or drawn.summary)
        csv_download(drawn.data, drawn.name)


def table(rows: Sequence[Mapping[str, object]], **options: Any) -> None:
    """Cells here are literal, and links are made only from a column named Source."""
    links = {
        "Source": st.column_config.LinkColumn(display_text=r"https?://(?:github\.com/)?([^/]+(?:/[^/]+)?)")
    }
    st.dataframe(pd.DataFrame(rows), hide_index=True, placeholder="", **{"column_config": links, **options})


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """A short table whose cells wrap."""
    st.markdown(markdown_table(header, rows), width="stretch")


def fold(label: str, draw: Callable[[], object], key: str | None = None, **options: Any) -> None:
    """An expander whose content costs nothing until it is opened."""
    expander = st.expander(label, key=f"fold.{key or label}", on_change="rerun", **options)
    if expander.open:
        with expander, contained():
            draw()


def tabs(key: str, views: Mapping[str, Callable[[], object]], in_link: bool = True) -> None:
    """Only the open tab is computed. The address names it, unless it is the first."""
    key, linked = f"tab.{key}", st.query_params.get(links.VIEW_PARAMETER)
    if key not in st.session_state and linked in views:
        st.session_state[key] = linked
    shown = st.session_state.get(key) if in_link else None
    shown = None if shown == next(iter(views)) else shown
    if shown and shown != linked:
        st.query_params[links.VIEW_PARAMETER] = shown
    elif linked and not shown:
        del st.query_params[links.VIEW_PARAMETER]
    for tab, draw in zip(st.tabs(list(views), key=key, on_change="rerun"), views.values(), strict=True):
        if tab.open:
            # Below the panel, not in it: a panel searches its content for a tab stop at every render,
            # which made updates a tenth slower.
            with st.container(), contained():
                draw()


def steps(shown: Iterable[Step], key: str, closing: str = "") -> None:
    items = []
    for step in shown:
        lead = "".join(f"{markdown_text(part)} = " for part in (step.formula, step.values) if part)
        source = f"  \n  :gray[{markdown_text(step.source)}]" if step.source else ""
        items.append(f"- **{markdown_text(step.name)}** {lead}**{markdown_text(step.result)}**{source}")
    st.container(key=f"working-{key}").markdown("\n".join([*items, "", markdown_text(closing)]))


def working(shown: Iterable[Step], closing: str = "", label: str = "Show the working") -> None:
    with st.expander(label, icon=":material/function:"):
        steps(shown, label, closing)


def examples(key: str, choices: Examples, also: Callable[[], object] = lambda: None) -> None:
    """One click loads an example; it stays lit until an input moves away from it."""
    sheet = state.sheet()

    def holds(changes: dict[str, Any]) -> bool:
        return all(
            getattr(sheet, field) == (tuple(value) if isinstance(value, list) else value)
            for field, value in changes.items()
        )

    def load(name: str | None) -> None:
        if name:
            state.change(**choices[name])
            also()

    lit = next((name for name, changes in choices.items() if holds(changes)), None)
    with st.container(key=f"examples-{key}", width="content"):
        st.pills(
            "Examples",
            list(choices),
            format_func=partial(re.sub, r"\$", r"\\$"),
            **bound(f"examples.{key}", lit, load),
        )
