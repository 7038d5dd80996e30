"""Every use of Streamlit's private Python API. Browser tests cover each, so run them after an upgrade."""

import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from streamlit.runtime.scriptrunner import add_script_run_ctx, get_script_run_ctx

from costcore.catalog import prices


def is_history_navigation() -> bool:
    """Return whether the browser's Back or Forward button started this rerun."""
    return bool(getattr(get_script_run_ctx(), "is_history_navigation", False))


def session_worker() -> ThreadPoolExecutor:
    """Return an executor whose one thread has this visitor's session and prices.

    The next click can interrupt the script's own thread at any point. Work that must finish runs here.
    """
    context, price_book = get_script_run_ctx(), prices.in_use()

    def join_session() -> None:
        """Give the new thread the session and its prices."""
        add_script_run_ctx(None, context)
        prices.use(price_book)

    return ThreadPoolExecutor(1, initializer=join_session)


def read_sign_in_claims(cookies: Mapping[str, str]) -> dict[str, Any]:
    """Return the OpenID claims in Streamlit's signed cookie, or {} if it is missing or invalid."""
    # Imported here, so that a change in this module can break only servers that use sign-in.
    from streamlit.web.server.starlette import starlette_websocket

    reader: Any = starlette_websocket
    return dict(json.loads(reader._get_signed_cookie_with_chunks(cookies, reader.USER_COOKIE_NAME) or "{}"))
