"""Identify the visitor, and draw a team server's sign-in page. Streamlit does the signing in."""

import sys

import streamlit as st

from costcore import InputError
from flopsheet.team import exposure, sign_ins
from flopsheet.team.actors import EXAMPLE_VISITOR, NAME, Actor, unverified
from flopsheet.team.config import SECRET_HEADER, served_team
from pages.ui import browser, draft_storage, http_auth, layout
from pages.ui.http_auth import Credentials
from pages.ui.inputs import box

_NAME = "identity.name.typed"
_PERSON = "identity.person"


def connection_credentials() -> Credentials:
    """Return the credentials of this session's connection. They are empty while it is disconnected."""
    headers = {name.lower(): value for name, value in st.context.headers.items()}
    return Credentials(headers, st.context.cookies.to_dict(), st.user.to_dict())


def _is_shared() -> bool:
    return exposure.is_shared(st.get_option("server.address"), st.get_option("server.allowedHosts"))


def actor() -> Actor:
    """Return the current user."""
    user = http_auth.session_credentials().actor()
    if exposure.uses_token() and user != EXAMPLE_VISITOR and _is_shared():
        # Anyone may have been given the token, so they are not recorded as the server's user.
        return unverified(st.session_state.get(_NAME, ""))
    return user


def admit() -> bool:
    """Return whether the visitor may see the pages. If not, draw the sign-in page."""
    # A rerun that outlasts its connection keeps its credentials, so that a write still reaches the right ledger.
    credentials = connection_credentials()
    if credentials.headers or http_auth.SESSION_KEY not in st.session_state:
        st.session_state[http_auth.SESSION_KEY] = credentials
    team = None
    try:
        team = served_team()
        actor().require_member()
    except InputError as error:
        layout.title("Sign in to Flopsheet")
        if team is None:
            print(f"flopsheet: {error}", file=sys.stderr)
            layout.error("This server's team file cannot be used, so nobody is let in. See the server's log.")
        elif actor().name:
            layout.error(f"{error} Ask a lead to add you.")
        elif team.header:
            layout.error(
                f"The proxy did not identify you: it must send {team.header} and the right {SECRET_HEADER}. "
                "Use your team's address."
            )
        if team and team.auth:
            _sign_in_buttons()
        return False
    if team:
        _reset_if_user_changed(actor().name)
    elif exposure.uses_token() and actor() == EXAMPLE_VISITOR:
        st.caption(
            ":material/lock: This tab has an example ledger, which is not saved. "
            "To open the real one, use the address that Flopsheet printed when it last started."
        )
    return True


def _reset_if_user_changed(person: str) -> None:
    """Drop whatever another person left in this session or in this browser tab."""
    if st.session_state.setdefault(_PERSON, person) != person:
        st.session_state.clear()
        st.rerun()
    draft_storage.set_owner(person)


def _sign_in_buttons() -> None:
    browser.run_script("sign_in")
    if actor().name:
        st.button("Sign out", on_click=_sign_out)
    else:
        layout.text(
            "This server holds a team's requests and spending. After signing in, you return to this page."
        )
        st.button("Sign in", on_click=st.login, type="primary", icon=":material/login:")


def _sign_out() -> None:
    sign_ins.end(st.user.to_dict())
    st.logout()


def show_footer() -> None:
    """Say who is signed in, or that this server is a demo."""
    team = served_team()
    if team:
        user, role = actor(), "a member"
        if user.leads_all:
            role = "a lead of every project"
        elif user.projects:
            role = f"a lead of {', '.join(sorted(user.projects))}"
        with st.container(horizontal=True, vertical_alignment="center"):
            layout.caption(f"Signed in as {user}, {role}.")
            if team.auth:
                st.button("Sign out", on_click=_sign_out, type="tertiary")
    elif exposure.is_demo() and _is_shared():
        layout.caption(
            "This is a demo. Each visitor's ledger is private, and is deleted when their tab closes."
        )


def name_box() -> None:
    """Ask for the visitor's name, to record with an action, on a shared server without sign-in."""
    if not actor().is_verified:
        box(
            NAME.label,
            "identity.name",
            actor().name,
            _save_name,
            help=NAME.help,
            placeholder="Optional",
            width=185,
        )


def _save_name(text: str) -> None:
    st.session_state[_NAME] = NAME.read(text)
