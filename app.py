"""Flopsheet's navigation, and what surrounds every page."""

from collections import defaultdict
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from pages.frames import route
from pages.shared import run_history, team_prices
from pages.sidebar import sidebar
from pages.ui import actions, address, http_auth, identity, layout, session

# Each page's file, its name, and the menu that it is in, if any.
PAGES = (
    ("estimate", "Estimate", ""),
    ("scale_up", "Scale up", ""),
    ("gpus", "GPUs", ""),
    ("sweep", "Sweep", ""),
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
    layout.frame()
    # Absolute paths, and an `st.App` entry point: otherwise a cold deep link finds `pages/` and skips this file.
    folder, menus = Path(__file__).resolve().parent / "pages", defaultdict(list)
    for file, title, menu in PAGES:
        path = file.replace("_", "-")
        menus[menu].append(
            st.Page(folder / file / "page.py", title=title, url_path=path, default=file == "estimate")
        )
    page = st.navigation(menus, position="top")
    st.set_page_config(page_title=f"{page.title} · Flopsheet")
    if not identity.admit():
        return
    team_prices.activate()
    address.open_link(without_one=run_history.learn)  # A link keeps the figure that it was made with.
    actions.take()
    layout.follow_turn()
    address.write_link()
    sidebar.reset()
    with st.container(), layout.contained():
        page.run()
    identity.footer()
    # Drawn last, so that the answer is the first thing to reach the browser.
    sidebar.draw()
    layout.undo_offer(page.url_path)
    actions.confirm(page.url_path)
    session.show_notifications()


app = st.App(
    main,
    routes=route.routes(http_auth.actor_of),
    middleware=[Middleware(http_auth.AccessMiddleware)],
    lifespan=http_auth.lifespan,
)
