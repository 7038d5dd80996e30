"""A Sheet as one versioned token for an address bar: its format, a dot, and compressed JSON in URL-safe base64."""

import base64
import json
import re
import zlib
from urllib.parse import parse_qs, urlencode, urlsplit

from pydantic_core import to_json

from costcore.base.documents import FORMAT_VERSION, check_version
from costcore.base.errors import InputError
from costcore.estimator.pricing import with_price
from flopsheet.state import bulky_parts, format_1
from flopsheet.state.app_state import AppState

PARAMETER = "s"
VIEW_PARAMETER = "view"
REQUEST_PARAMETER = "request"  # the id of a request that was sent
MAX_TOKEN_CHARS = 30_000
_MAX_JSON_BYTES = 1_000_000
_DAMAGED = "This link is damaged or was cut short. Ask for it again, and copy the whole address."


def to_token(app_state: AppState) -> str:
    return _packed(_as_json(app_state))


def fitting_token(app_state: AppState) -> tuple[str, list[str]]:
    """Return a token that `from_token` will take, and the names of what had to be left out of it."""
    left_out: list[str] = []
    reductions = bulky_parts.reductions(app_state)
    while not (token := _token_if_it_fits(app_state)):
        if not (reduction := next(reductions, None)):
            return to_token(app_state), left_out
        name, reduce = reduction
        if (smaller := reduce(app_state)) != app_state:
            app_state, left_out = smaller, list(dict.fromkeys([*left_out, name]))
    return token, left_out


def _token_if_it_fits(app_state: AppState) -> str | None:
    if bulky_parts.has_huge_study(app_state) or len(text := _as_json(app_state)) > _MAX_JSON_BYTES:
        return None
    token = _packed(text)
    return token if len(token) <= MAX_TOKEN_CHARS else None


def _as_json(app_state: AppState) -> bytes:
    fields = _with_prices(app_state).model_dump(mode="json", exclude_defaults=True)
    if "budget" in fields:
        fields["model_budget"] = (
            app_state.model_budget
        )  # or `from_token` would take the monthly budget for it
    return to_json(fields)


def _packed(text: bytes) -> str:
    return f"{FORMAT_VERSION}.{base64.urlsafe_b64encode(zlib.compress(text, 9)).decode().rstrip('=')}"


def _with_prices(app_state: AppState) -> AppState:
    """Return the sheet with today's prices written into each run that does not take them from another."""
    others = (
        left.edit(run=with_price(left.run)) if left.standalone else left for left in app_state.other_kinds
    )
    pinned = app_state.pinned and with_price(app_state.pinned)
    return app_state.model_copy(
        update={"run": with_price(app_state.run), "pinned": pinned, "other_kinds": tuple(others)}
    )


def to_address(page: str, app_state: AppState, view: str | None = None) -> str:
    """A page's address, from the dashboard's root."""
    return f"{page}?{urlencode({PARAMETER: to_token(app_state), **({VIEW_PARAMETER: view} if view else {})})}"


def from_token(token: str) -> AppState:
    version, dot, body = token.strip().partition(".")
    if len(token) > MAX_TOKEN_CHARS:
        raise InputError(f"This link is longer than the limit of {MAX_TOKEN_CHARS:,} characters.")
    if not (dot and version.isascii() and version.isdigit() and len(version) < 6):
        raise InputError(_DAMAGED)
    is_format_1 = check_version(int(version), "link") == 1
    try:
        unpacker = zlib.decompressobj()
        text = unpacker.decompress(base64.urlsafe_b64decode(body + "=="), _MAX_JSON_BYTES)
        # zlib's checksum is only verified at the end of the stream.
        fields = json.loads(text) if unpacker.eof else None
    except (ValueError, zlib.error, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise InputError(_DAMAGED)
    if "budget" in fields:
        # Earlier links have one budget, which was both the month's and the model's.
        fields.setdefault("model_budget", fields["budget"])
    try:
        return format_1.sheet_from(fields) if is_format_1 else AppState.build(**fields)
    except InputError as error:
        raise InputError(f"This link cannot be opened. In {error.field or 'it'}: {error}") from None


def is_link(text: str) -> bool:
    return f"?{PARAMETER}=" in text or f"&{PARAMETER}=" in text


def request_id_in(address: str) -> str | None:
    found = re.search(rf"[?&]{REQUEST_PARAMETER}=(\w+)", address)
    return found[1] if found else None


def from_link(address: str) -> AppState:
    """From a whole address. Only its text is read; nothing is fetched."""
    try:
        tokens = parse_qs(urlsplit(address.strip()).query).get(PARAMETER)
    except ValueError:
        tokens = None
    if not tokens:
        raise InputError(f"This is not a Flopsheet link: it has no ?{PARAMETER}= part.")
    return from_token(tokens[-1])
