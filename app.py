"""Flopsheet's navigation, and the steps that run around every page."""

from collections import defaultdict
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from pages.frames import route
from pages.shared import run_history, team_prices
from pages.sidebar import sidebar
from pages.ui import address_bar, events, http_auth, identity, layout, session

# Each page's folder, its title, and its menu, if any.
PAGES = (
    ("estimate", "Estimate", ""),
    ("scale_up", "Scale up", ""),
    ("gpus", "GPUs", ""),
    ("sweep", "Sweep", ""),
    ("plan", "Plan", ""),
    ("best_model", "Best model", ""),
    ("review", "Review", "Team"),
    ("track", "Track", "Team"),
    ("budget", "Budget", "Team"),
    ("capacity", "Capacity", "More"),
    ("compare", "Compare", "More"),
    ("queue", "Queue", "More"),
    ("practice", "Practice", "More"),
    ("accuracy", "Accuracy", "More"),
)


def main() -> None:
    """Apply the visitor's input, and draw the page that the address names."""
    layout.configure_page()
    # Absolute paths, and an `st.App` entry point: otherwise a cold deep link finds `pages/` and skips this file.
    root, menus = Path(__file__).resolve().parent / "pages", defaultdict(list)
    for name, title, menu in PAGES:
        path = name.replace("_", "-")
        menus[menu].append(
            st.Page(root / name / "page.py", title=title, url_path=path, default=name == "estimate")
        )
    page = st.navigation(menus, position="top")
    st.set_page_config(page_title=f"{page.title} · Flopsheet")
    if not identity.admit():
        return
    team_prices.activate()
    # A link already holds the finished runs that it was made with.
    address_bar.load(on_new_visit=run_history.apply_ledger_runs)
    events.apply_pending()
    layout.open_next_page()
    address_bar.save()
    sidebar.show(sidebar.Part(0))
    with st.container(), layout.show_errors_in_place():
        page.run()
    identity.show_footer()
    # Drawn last, so that the answer is the first thing to reach the browser.
    sidebar.draw()
    layout.show_undo_offer(page.url_path)
    events.acknowledge(page.url_path)
    session.show_notification()


app = st.App(
    main,
    routes=route.FrameServer(http_auth.actor_of).routes(),
    middleware=[Middleware(http_auth.AccessMiddleware)],
    lifespan=http_auth.lifespan,
)
