"""HTTP-level access: the token's cookie, signing out, and identifying a connection's user."""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, NamedTuple
from urllib.parse import quote

import streamlit as st
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from flopsheet.team import exposure, sign_ins, startup, tokens
from flopsheet.team.actors import EXAMPLE_VISITOR, Actor, owner
from flopsheet.team.config import served_team
from pages.ui.streamlit_internals import read_sign_in_claims

SESSION_KEY = "credentials"
_COOKIE_SECONDS = 30 * 24 * 3600


class Credentials(NamedTuple):
    """What a browser presented when it connected."""

    headers: Mapping[str, str]  # by lowercase name
    cookies: Mapping[str, str]
    claims: Mapping[str, Any]  # of an OpenID sign-in

    def actor(self) -> Actor:
        """Return the current user. Without the token, that is EXAMPLE_VISITOR, who gets only an example ledger."""
        team = served_team()
        if team and team.header:
            return team.proxied_actor(self.headers)
        if team:
            return team.signed_in_actor(self.claims)
        if exposure.uses_token() and self._has_token():
            return owner()
        return EXAMPLE_VISITOR

    def _has_token(self) -> bool:
        values = (value for name, value in self.cookies.items() if name.startswith(tokens.COOKIE))
        return any(tokens.matches(value, tokens.access_token()) for value in values)


def session_credentials() -> Credentials:
    """Return the credentials that `identity.admit` stored for this session."""
    credentials: Credentials = st.session_state[SESSION_KEY]
    return credentials


def actor_of(request: Request) -> Actor:
    """Return the user behind a request to one of our own routes, which Streamlit does not authenticate."""
    team, claims = served_team(), {}
    if team and not team.header:
        claims = read_sign_in_claims(request.cookies)
    actor = Credentials(request.headers, request.cookies, claims).actor()
    if actor.is_member and exposure.is_demo():
        return EXAMPLE_VISITOR
    return actor


class AccessMiddleware:
    """Middleware that moves a token from the address into a cookie, and records each sign-out."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Handle one connection."""
        app = self.app
        if scope["type"] == "http":
            request = Request(scope)
            if scope["path"].endswith("/auth/logout"):
                sign_ins.end(read_sign_in_claims(request.cookies))
            elif tokens.PARAMETER in request.query_params:
                app = _exchange_token(request)
        await app(scope, receive, send)


def _exchange_token(request: Request) -> Response:
    """Return a redirect to the same address without the token, which sets the cookie if the token is right."""
    # Relative, so that it works behind a proxy and can never lead to another host.
    target = f"./{quote(request.scope['path'].rpartition('/')[2])}"
    query = request.url.remove_query_params(tokens.PARAMETER).query
    if query:
        target += f"?{query}"
    response = RedirectResponse(target, 303, {"Cache-Control": "no-store"})
    if tokens.redeem(request.query_params[tokens.PARAMETER]):
        # A browser shares cookies between ports, so two servers on one host need two names.
        response.set_cookie(
            f"{tokens.COOKIE}-{request.url.port or 'default'}",
            tokens.access_token(),
            max_age=_COOKIE_SECONDS,
            path=_base_path() or "/",
            secure=request.url.is_secure,
            httponly=True,
            samesite="lax",
        )
    return response


def _base_path() -> str:
    path: str = st.get_option("server.baseUrlPath").strip("/")
    return path and f"/{path}"


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    """Run the launcher's startup checks and print the address, if started with `streamlit run`."""
    if not os.environ.get("FLOPSHEET_LAUNCHED"):
        host = st.get_option("server.address") or "0.0.0.0"
        startup.announce(host, st.get_option("server.port"), _base_path())
    yield
