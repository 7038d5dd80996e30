"""Flopsheet's navigation and the run controls that its pages share."""

from pathlib import Path

import streamlit as st

from pages.widgets import layout, sidebar, state

# Each page's file, its name, and whether it uses the run.
PAGES = (
    ("estimate", "Estimate", True),
    ("scale_up", "Scale up", True),
    ("gpus", "GPUs", True),
    ("capacity", "Capacity", True),
    ("sweep", "Sweep", True),
    ("budget", "Budget", False),
    ("review", "Review", False),
    ("compare", "Compare", False),
    ("queue", "Queue", True),
    ("practice", "Practice", False),
    ("accuracy", "Accuracy", True),
)


def main() -> None:
    layout.frame()
    # Absolute paths, and an `st.App` entry point: otherwise a cold deep link finds `pages/` and skips this file.
    folder = Path(__file__).resolve().parent / "pages"
    pages = [
        st.Page(
            folder / f"{file}.py", title=title, url_path=file.replace("_", "-"), default=file == "estimate"
        )
        for file, title, _ in PAGES
    ]
    page = st.navigation(pages, position="top")
    st.set_page_config(page_title=f"{page.title} · Flopsheet")
    state.open_link()
    state.show_problem(state.LINK)
    with layout.contained():
        page.run()
    # Drawn last, so that the answer is the first thing to reach the browser.
    if any(uses_run for _, title, uses_run in PAGES if title == page.title):
        with st.sidebar:
            sidebar.run_controls()
    state.show_news()
    state.write_link()


app = st.App(main)
