"""The parts of a page: title, answer, metrics, charts, tables and calculation. Text is shown literally."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from costcore import InputError
from costcore.base.calculation import Step
from costcore.catalog import prices
from flopsheet.files.delimited import Progress
from flopsheet.files.export import csv_of_columns, escape_markdown
from flopsheet.files.report import Report, markdown_table
from flopsheet.state import links
from flopsheet.state.examples import Examples
from flopsheet.state.saved_runs import with_history_from
from flopsheet.team.actors import NotAllowedError
from pages.ui import browser, http_auth, markup, session
from pages.ui.charts import Chart
from pages.ui.inputs import button, pills
from pages.ui.markup import Metric as Metric
from pages.ui.streamlit_internals import is_history_navigation

_HERE = Path(__file__).parent
_STYLE = "".join((_HERE / name).read_text(encoding="utf-8") for name in ("style.css", "controls.css"))
_LOGO = (_HERE / "logo.svg").read_text(encoding="utf-8")
# Our own file: Streamlit fetches a Material page icon from an outside host.
_ICON = (_HERE / "icon.svg").read_text(encoding="utf-8")


def configure_page() -> None:
    """Set the page's icon, width, logo and styles."""
    st.set_page_config(page_icon=_ICON, layout="wide", initial_sidebar_state=310)
    st.logo(_LOGO, size="large")
    st.html(f"<style>{_STYLE}</style>")


def switch_to(page: str) -> None:
    """Go to a page, by the name of its folder. In an action, use `request_page` instead."""
    st.switch_page(_HERE.resolve().parent / page / "page.py")


def request_page(page: str) -> None:
    """Ask to go to a page. This is for actions, which run before any page is drawn."""
    st.session_state["next_page"] = page


def open_next_page() -> None:
    """Switch to the page that an action asked for with `request_page`, if any."""
    if "next_page" in st.session_state:
        switch_to(st.session_state.pop("next_page"))


def title(question: str, **options: Any) -> None:
    """Show the page's title: the question that it answers."""
    st.title(question, anchor=False, **options)


def heading(text: str) -> None:
    """Show a section heading."""
    st.header(escape_markdown(text), anchor=False)


def answer(sentence: str, key: str = "answer") -> None:
    """Show the one-sentence answer. The prefix "Example data: " is drawn as a badge."""
    st.container(key=key).html(markup.answer(sentence))


def text(text: str) -> None:
    """Show a paragraph."""
    st.markdown(escape_markdown(text))


def caption(text: str) -> None:
    """Show small print."""
    st.caption(escape_markdown(text))


def error(message: str) -> None:
    """Show an error box."""
    st.error(escape_markdown(message), icon=":material/error:")


def warnings(messages: Iterable[str]) -> None:
    """Show these messages in one warning box, if there are any."""
    lines = "  \n".join(map(escape_markdown, messages))
    if lines:
        st.warning(lines, icon=":material/warning:")


@contextmanager
def show_errors_in_place() -> Iterator[None]:
    """Show an InputError from the block in place, and go on drawing the page."""
    try:
        yield
    except InputError as input_error:
        error(str(input_error))


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """Yield a function that shows a fraction as a progress bar, which is removed afterward."""
    slot = st.empty()

    def show(fraction: float) -> None:
        """Update the bar."""
        slot.progress(fraction, f"{label}: {fraction:.0%}")

    try:
        yield show
    finally:
        slot.empty()


def metrics(*metrics: Metric, key: str = "figures") -> None:
    """Show a row of headline metrics."""
    st.container(key=key).html(markup.metrics(metrics))


def download(label: str, content: Callable[[], str | bytes], file_name: str, **options: Any) -> None:
    """Draw a download button. A click builds the file in another thread, so access is checked again there."""
    credentials, price_book = http_auth.session_credentials(), prices.in_use()
    user = credentials.actor()

    def build() -> str | bytes:
        """Build the file with the visitor's prices, if they still have access."""
        if credentials.actor() != user:
            raise NotAllowedError("Your access has changed. Reload the page.")
        with prices.using(price_book):
            return content()

    options = {"icon": ":material/download:", "key": f"download.{file_name}", **options}
    st.download_button(label, build, file_name, on_click="ignore", **options)


def report_downloads(title: str, report: Callable[[], Report]) -> None:
    """Draw buttons that download a report as HTML and as Markdown."""
    name = title.lower().replace(" ", "-")
    download(f"{title}, printable", lambda: report().html(), f"{name}.html", mime="text/html")
    download(f"{title}, Markdown", lambda: report().markdown(), f"{name}.md", mime="text/markdown")


def csv_download(columns: Mapping[str, Iterable[object]], name: str, label: str = "Data as CSV") -> None:
    """Draw a link that downloads these columns as NAME.csv, with the byte-order mark that Excel needs."""
    download(
        label,
        lambda: csv_of_columns(columns).encode("utf-8-sig"),
        f"{name}.csv",
        type="tertiary",
        mime="text/csv",
    )


def plot(chart: Chart) -> None:
    """Draw a chart without its footer. Until the first paint it is a placeholder, since loading Plotly is slow."""
    if browser.is_before_first_paint():
        st.skeleton(chart.figure.layout.height)
        return
    config = {"displayModeBar": False, "scrollZoom": False}
    st.plotly_chart(chart.figure, key=f"chart.{chart.name}", config=config, alt=chart.summary)


@contextmanager
def chart_footer(chart: Chart) -> Iterator[None]:
    """Open the row under a chart, which ends with a link to the chart's data."""
    with st.container(horizontal=True, vertical_alignment="center", key=f"under-{chart.name}"):
        yield
        csv_download(chart.data, chart.name)


def chart(chart: Chart, summary: str = "") -> None:
    """Draw a chart with a caption and a link to its data. The default caption is the chart's own summary."""
    plot(chart)
    with chart_footer(chart):
        caption(summary or chart.summary)


def table(rows: Sequence[Mapping[str, object]], **options: Any) -> None:
    """Draw a scrollable table. Cells are plain text, except that a column named Source holds links."""
    source = st.column_config.LinkColumn(display_text=r"https?://(?:github\.com/)?([^/]+(?:/[^/]+)?)")
    options.setdefault("column_config", {"Source": source})
    st.dataframe(pd.DataFrame(rows), hide_index=True, placeholder="", **options)


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Draw a short table whose cells wrap."""
    st.markdown(markdown_table(header, rows), width="stretch")


def expander(label: str, draw: Callable[[], object], key: str | None = None, **options: Any) -> None:
    """Draw an expander that calls `draw` only while it is open."""
    expander = st.expander(label, key=f"expander.{key or label}", on_change="rerun", **options)
    if expander.open:
        with expander, show_errors_in_place():
            draw()


def open_expander(label: str) -> None:
    """Make an expander open when it is next drawn."""
    st.session_state[f"expander.{label}"] = True


def tabs(
    key: str,
    views: Mapping[str, Callable[[], object]],
    renamed: Mapping[str, str] | None = None,
) -> None:
    """Draw tabs, and run only the open one. The address names that tab, unless it is the first.

    Args:
        key: Identifies the tabs.
        views: The function that draws each tab, by its name.
        renamed: The current names of tabs, by the old names that links may still have.
    """
    key, default = f"tab.{key}", next(iter(views))
    linked = st.query_params.get(links.VIEW_PARAMETER, "")
    if st.session_state.get(key) not in views or is_history_navigation():
        wanted = (renamed or {}).get(linked, linked)
        st.session_state[key] = wanted if wanted in views else default
    selected = st.session_state[key]
    if selected not in (default, linked):
        st.query_params[links.VIEW_PARAMETER] = selected
    elif selected == default and linked:
        del st.query_params[links.VIEW_PARAMETER]
    for tab, draw in zip(st.tabs(list(views), key=key, on_change="rerun"), views.values(), strict=True):
        if tab.open:
            # Below the tab's panel, not in it. A panel searches its content for a tab stop on every render,
            # which made updates 10% slower.
            with st.container(), show_errors_in_place():
                draw()


def steps(calculation: Iterable[Step], key: str, closing: str = "") -> None:
    """Show a calculation's steps, each with its formula, result and source, and then a closing paragraph."""
    items = []
    for step in calculation:
        formula = "".join(f"{escape_markdown(part)} = " for part in (step.formula, step.values) if part)
        source = f"  \n  :gray[{escape_markdown(step.source)}]" if step.source else ""
        items.append(
            f"- **{escape_markdown(step.name)}** {formula}**{escape_markdown(step.result)}**{source}"
        )
    st.container(key=f"working-{key}").markdown("\n".join([*items, "", escape_markdown(closing)]))


def show_calculation(calculation: Iterable[Step], closing: str = "", label: str = "Show calculation") -> None:
    """Show a calculation's steps in an expander."""
    with st.expander(label, icon=":material/function:"):
        steps(calculation, label, closing)


def examples(key: str, choices: Examples, label: str = "Examples") -> None:
    """Draw pills that each load an example. One stays selected until an input differs from it."""

    def changes_for(name: str) -> dict[str, Any]:
        """Return an example's changes, keeping the team's finished runs."""
        changes = dict(choices[name])
        if "run" in changes:
            changes["run"] = with_history_from(session.app_state().run, changes["run"])
        return changes

    def is_loaded(name: str) -> bool:
        """Return whether the state already has all of an example's values."""
        current = dict(session.app_state())
        return all(current.get(field, value) == value for field, value in changes_for(name).items())

    def load(name: str | None) -> None:
        """Load an example. Deselecting one does nothing."""
        if name:
            with session.undoable(f"Loaded the example '{name}'.", is_example=True):
                session.change(**changes_for(name))

    with st.container(key=f"examples-{key}"):
        selected = next(filter(is_loaded, choices), None)
        pills(label, f"examples.{key}", {name: name for name in choices}, selected, load)


def show_undo_offer(page: str) -> None:
    """Show the Undo bar. It stays on the page that first showed it; on other pages, Back undoes the change."""
    last_offer, last_page = session.stored("undo_shown", (session.undo_offer(), page))
    if last_offer is session.undo_offer() and last_page != page:
        session.dismiss_undo()
    offer = session.undo_offer()
    st.session_state["undo_shown"] = (offer, page)
    # The container is always drawn, so that later elements keep their positions.
    with st.container(key="undo", horizontal=True, vertical_alignment="center", width="content"):
        if offer:
            text(offer.message)
            button("Undo", "undo.replacement", offer.undo, icon=":material/undo:")
            button("Dismiss", "undo.keep", session.dismiss_undo, type="tertiary")
