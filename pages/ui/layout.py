"""The parts of a page: answer, figures, chart and working. Text passed here is shown literally."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import pandas as pd
import streamlit as st

from costcore import InputError
from costcore.base.calculation import Step
from costcore.catalog import prices
from flopsheet.files.export import csv_of_columns, markdown_text
from flopsheet.files.report import Report, markdown_table
from flopsheet.state import links
from flopsheet.state.app_state import AppState, with_own_history
from flopsheet.state.examples import Examples
from flopsheet.team.actors import NotAllowedError
from pages.ui import address, http_auth, markup, screen, session
from pages.ui.inputs import button, pills
from pages.ui.markup import Figure as Figure

_HERE = Path(__file__).parent
_STYLE = "".join((_HERE / name).read_text(encoding="utf-8") for name in ("style.css", "controls.css"))
_LOGO = (_HERE / "logo.svg").read_text(encoding="utf-8")
# Our own file: Streamlit fetches a Material page icon from an outside host.
_ICON = (_HERE / "icon.svg").read_text(encoding="utf-8")


def frame() -> None:
    st.set_page_config(page_icon=_ICON, layout="wide", initial_sidebar_state=310)
    st.logo(_LOGO, size="large")
    st.html(f"<style>{_STYLE}</style>")


def switch_to(page: str) -> None:
    st.switch_page(_HERE.resolve().parent / page / "page.py")


def turn_to(page: str) -> None:
    """From an action, which runs before any page is drawn. `follow_turn` then goes there."""
    st.session_state["turn to"] = page


def follow_turn() -> None:
    if page := st.session_state.pop("turn to", None):
        switch_to(page)


def title(question: str) -> None:
    st.title(question, anchor=False)


def heading(text: str) -> None:
    st.header(markdown_text(text), anchor=False)


def answer(sentence: str, key: str = "answer") -> None:
    st.container(key=key).html(markup.answer(sentence))


def text(text: str) -> None:
    st.markdown(markdown_text(text))


def caption(text: str) -> None:
    st.caption(markdown_text(text))


def error(message: str) -> None:
    st.error(markdown_text(message), icon=":material/error:")


def warnings(messages: Iterable[str]) -> None:
    if text := "  \n".join(map(markdown_text, messages)):
        st.warning(text, icon=":material/warning:")


@contextmanager
def contained() -> Iterator[None]:
    """A refusal inside is shown in place, and the rest of the page is still drawn."""
    try:
        yield
    except InputError as refusal:
        error(str(refusal))


def figures(*shown: Figure, key: str = "figures") -> None:
    st.container(key=key).html(markup.figures(shown))


def download(label: str, content: Callable[[], str | bytes], file_name: str, **options: Any) -> None:
    """Draw a download button. A click builds the file in another thread, so access is checked again there."""
    credentials, book = http_auth.session_credentials(), prices.in_use()
    offered_to = credentials.actor()

    def build() -> str | bytes:
        if credentials.actor() != offered_to:
            raise NotAllowedError("Your access has changed since this page was drawn. Reload it.")
        with prices.using(book):
            return content()

    options = {"icon": ":material/download:", "key": f"download.{file_name}", **options}
    st.download_button(label, build, file_name, on_click="ignore", **options)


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


def plot(drawn: Drawing) -> None:
    if screen.awaits_first_paint():
        st.skeleton(drawn.figure.layout.height)
        return
    config = {"displayModeBar": False, "scrollZoom": False}
    st.plotly_chart(drawn.figure, key=f"chart.{drawn.name}", config=config, alt=drawn.summary)


@contextmanager
def under(drawn: Drawing) -> Iterator[None]:
    """The row under a chart, which ends with its data."""
    with st.container(horizontal=True, vertical_alignment="center", key=f"under-{drawn.name}"):
        yield
        csv_download(drawn.data, drawn.name)


def chart(drawn: Drawing, summary: str = "") -> None:
    plot(drawn)
    with under(drawn):
        caption(summary or drawn.summary)


def table(rows: Sequence[Mapping[str, object]], **options: Any) -> None:
    """Cells here are literal, and links are made only from a column named Source."""
    links = {
        "Source": st.column_config.LinkColumn(display_text=r"https?://(?:github\.com/)?([^/]+(?:/[^/]+)?)")
    }
    st.dataframe(pd.DataFrame(rows), hide_index=True, placeholder="", **{"column_config": links, **options})


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """A short table whose cells wrap."""
    st.markdown(markdown_table(header, rows), width="stretch")


def expander(label: str, draw: Callable[[], object], key: str | None = None, **options: Any) -> None:
    """An expander whose content costs nothing until it is opened."""
    expander = st.expander(label, key=f"fold.{key or label}", on_change="rerun", **options)
    if expander.open:
        with expander, contained():
            draw()


def tabs(
    key: str,
    views: Mapping[str, Callable[[], object]],
    in_link: bool = True,
    opens_on: str | None = None,
    renamed: Mapping[str, str] | None = None,
) -> None:
    """Only the open tab is computed. The address names it, unless it is the one that the page `opens_on`."""
    key, linked = f"tab.{key}", st.query_params.get(links.VIEW_PARAMETER)
    wanted, opens_on = (renamed or {}).get(linked or "", linked), opens_on or next(iter(views))
    if key not in st.session_state or (in_link and address.went_back()):
        st.session_state[key] = wanted if wanted in views else opens_on
    shown = st.session_state[key] if in_link and st.session_state[key] != opens_on else None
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


def show_calculation(shown: Iterable[Step], closing: str = "", label: str = "Show calculation") -> None:
    with st.expander(label, icon=":material/function:"):
        steps(shown, label, closing)


def examples(
    key: str, choices: Examples, also: Callable[[], object] = lambda: None, label: str = "Examples"
) -> None:
    """One click loads an example; it stays lit until an input moves away from it."""
    app_state = session.app_state()

    def holds(changes: dict[str, Any]) -> bool:
        return all(
            getattr(app_state, field) == (tuple(value) if isinstance(value, list) else value)
            for field, value in with_own_history(changes, app_state).items()
            if field in AppState.model_fields
        )

    def load(name: str | None) -> None:
        if name:
            with session.undoable(f"Loaded the example '{name}'.", is_example=True):
                session.change(**with_own_history(choices[name], session.app_state()))
                also()

    lit = next((name for name, changes in choices.items() if holds(changes)), None)
    with st.container(key=f"examples-{key}"):
        pills(label, f"examples.{key}", {name: name for name in choices}, lit, load)


def undo_offer(page: str) -> None:
    """It stays on the page that first showed it. After that, Back undoes it."""
    offered, shown_on = st.session_state.get("undo shown", (None, page))
    if offered is session.replacement() and shown_on != page:
        session.accept_replacement()
    st.session_state["undo shown"] = (session.replacement(), page)
    # Always there, so that what follows it keeps its place.
    with st.container(key="undo", horizontal=True, vertical_alignment="center", width="content"):
        if last := session.replacement():
            text(last.message)
            button("Undo", "undo.replacement", last.undo, icon=":material/undo:")
            button("Keep it", "undo.keep", session.accept_replacement, type="tertiary")
