"""Who the visitor is, and the door of a team's server. Streamlit does the signing in."""

import json
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import streamlit as st
from starlette.requests import Request
from streamlit.web.server.starlette import starlette_websocket

from costcore import InputError
from flopsheet.tables.export import markdown_text
from flopsheet.team import exposure
from flopsheet.team.actors import A_VISITOR, NAME, Actor, owner, unverified
from flopsheet.team.config import IDENTITY, served_team
from pages.widgets import layout, script
from pages.widgets.inputs import box

_NAME = "identity.name.typed"


def _reach() -> str:
    return exposure.reach(st.get_option("server.address"), st.get_option("server.allowedHosts"))


def actor() -> Actor:
    if team := served_team():
        return team.actor(st.user.to_dict())
    if exposure.is_demo():
        return A_VISITOR
    return unverified(st.session_state.get(_NAME, "")) if _reach() else owner()


def actor_of(request: Request) -> Actor:
    """For a route of our own, which Streamlit neither checks nor gives a user."""
    if (team := served_team()) is None:
        return owner()
    if team.header:
        return team.actor({IDENTITY: request.headers.get(team.header)})
    # Streamlit's own reading of its cookie. It is undocumented, and a browser test pins it.
    sockets: Any = starlette_websocket
    cookie = sockets._get_signed_cookie_with_chunks(request.cookies, sockets.USER_COOKIE_NAME)
    return team.actor(json.loads(cookie) if cookie else {})


def admit() -> bool:
    """Draws the door in place of any page, for whoever is not a member."""
    team = None
    try:
        team = served_team()
        actor().must_be_a_member()
    except InputError as refusal:
        layout.title("Sign in to Flopsheet")
        if team is None:
            print(f"flopsheet: {refusal}", file=sys.stderr)
            layout.problem("This server's team file cannot be used, so nobody is let in. Its log says why.")
        elif actor().name:
            layout.problem(f"{refusal} Ask a lead to add you.")
        elif team.header:
            layout.problem(f"The proxy did not say who you are, in {team.header}. Use your team's address.")
        if team and team.auth:
            _door()
        return False
    if team is None and not exposure.is_demo() and (how := _reach()):
        st.warning(markdown_text(exposure.without_sign_in(how)), icon=":material/lock_open:")
    return True


def _door() -> None:
    script.keep_address()
    if actor().name:
        st.button("Sign out", on_click=st.logout)
    else:
        layout.say("This server holds a team's requests and spend. You will come back to this address.")
        st.button("Sign in", on_click=st.login, type="primary", icon=":material/login:")


def footer() -> None:
    if team := served_team():
        who = actor()
        led = "every project" if who.leads_all else ", ".join(sorted(who.projects))
        with st.container(horizontal=True, vertical_alignment="center"):
            layout.note(f"Signed in as {who}, {f'a lead of {led}' if led else 'a member'}.")
            if team.auth:
                st.button("Sign out", on_click=st.logout, type="tertiary")
    elif exposure.is_demo() and (how := _reach()):
        layout.note(exposure.without_sign_in(how))


def name_box() -> None:
    """Beside a step that is recorded, on a shared server with no sign-in."""
    if not actor().is_verified:

        def keep(text: str) -> None:
            st.session_state[_NAME] = NAME.read(text)

        box(
            NAME.label, "identity.name", actor().name, keep, help=NAME.help, placeholder="Optional", width=185
        )


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    """Under `streamlit run`, this gives the warning that our launcher would."""
    if (how := _reach()) and not (os.environ.get("FLOPSHEET_TEAM") or os.environ.get("FLOPSHEET_LAUNCHED")):
        print(f"Warning: {exposure.without_sign_in(how)}", file=sys.stderr, flush=True)
    yield
