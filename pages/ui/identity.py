"""Who the visitor is, and the sign-in page of a team's server. Streamlit does the signing in."""

import sys

import streamlit as st

from costcore import InputError
from flopsheet.team import exposure, sign_ins
from flopsheet.team.actors import A_VISITOR, NAME, Actor, unverified
from flopsheet.team.config import SECRET_HEADER, served_team
from pages.ui import draft_storage, http_auth, layout, script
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
    found = http_auth.session_credentials().actor()
    if exposure.uses_token() and found != A_VISITOR and _is_shared():
        # Anyone may have been given the token, so they are not recorded as the server's user.
        return unverified(st.session_state.get(_NAME, ""))
    return found


def admit() -> bool:
    """Return whether the visitor may see the pages. If not, draw the sign-in page."""
    # A run that outlasts its connection keeps its credentials, so that a write still reaches the right ledger.
    credentials = connection_credentials()
    if credentials.headers or http_auth.SESSION_KEY not in st.session_state:
        st.session_state[http_auth.SESSION_KEY] = credentials
    team = None
    try:
        team = served_team()
        actor().must_be_a_member()
    except InputError as refusal:
        layout.title("Sign in to Flopsheet")
        if team is None:
            print(f"flopsheet: {refusal}", file=sys.stderr)
            layout.error("This server's team file cannot be used, so nobody is let in. Its log says why.")
        elif actor().name:
            layout.error(f"{refusal} Ask a lead to add you.")
        elif team.header:
            layout.error(
                f"The proxy did not say who you are, with {team.header} and the right {SECRET_HEADER}. "
                "Use your team's address."
            )
        if team and team.auth:
            _sign_in_buttons()
        return False
    if team:
        _reset_if_user_changed(actor().name)
    elif exposure.uses_token() and actor() == A_VISITOR:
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
    script.keep_address()
    if actor().name:
        st.button("Sign out", on_click=_sign_out)
    else:
        layout.text("This server holds a team's requests and spend. You will come back to this address.")
        st.button("Sign in", on_click=st.login, type="primary", icon=":material/login:")


def _sign_out() -> None:
    sign_ins.end(st.user.to_dict())
    st.logout()


def footer() -> None:
    if team := served_team():
        who = actor()
        led = "every project" if who.leads_all else ", ".join(sorted(who.projects))
        with st.container(horizontal=True, vertical_alignment="center"):
            layout.caption(f"Signed in as {who}, {f'a lead of {led}' if led else 'a member'}.")
            if team.auth:
                st.button("Sign out", on_click=_sign_out, type="tertiary")
    elif exposure.is_demo() and _is_shared():
        layout.caption("This is a demo. Each visitor's ledger is private, and ends with their tab.")


def name_box() -> None:
    """Beside a step that is recorded, on a shared server with no sign-in."""
    if not actor().is_verified:

        def keep(text: str) -> None:
            st.session_state[_NAME] = NAME.read(text)

        box(
            NAME.label, "identity.name", actor().name, keep, help=NAME.help, placeholder="Optional", width=185
        )
