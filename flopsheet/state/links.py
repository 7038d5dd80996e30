"""Store an AppState in a link. The token is the format version, a dot, and compressed JSON in URL-safe base64."""

import base64
import json
import re
import zlib
from urllib.parse import parse_qs, urlencode, urlsplit

from pydantic_core import to_json

from costcore.base.documents import FORMAT_VERSION, check_version
from costcore.base.errors import InputError
from costcore.estimator.pricing import with_price
from flopsheet.state import format_1, format_2, link_size
from flopsheet.state.app_state import AppState

# The query parameters: the token, the open tab, and the id of a submitted request.
PARAMETER = "s"
VIEW_PARAMETER = "view"
REQUEST_PARAMETER = "request"
MAX_TOKEN_CHARS = 30_000
_MAX_JSON_BYTES = 1_000_000
_DAMAGED = "This link is damaged or incomplete. Copy the whole address and try again."


def to_token(app_state: AppState) -> str:
    """Return the token for the whole state, however long."""
    return _compress(_to_json(app_state))


def to_limited_token(app_state: AppState) -> tuple[str, list[str]]:
    """Return a token within the size limits, and labels for what had to be left out of it."""
    left_out: list[str] = []
    token = _token_if_it_fits(app_state)
    if token:
        return token, left_out
    for label, smaller in link_size.shrink(app_state):
        if smaller != app_state and label not in left_out:
            left_out.append(label)
        app_state, token = smaller, _token_if_it_fits(smaller)
        if token:
            break
    return token or to_token(app_state), left_out


def to_address(page: str, app_state: AppState, view: str | None = None) -> str:
    """Return the address of a page with this state and tab, relative to the dashboard's root."""
    query = {PARAMETER: to_token(app_state)}
    if view:
        query[VIEW_PARAMETER] = view
    return f"{page}?{urlencode(query)}"


def from_token(token: str) -> AppState:
    """Return the state in a token, migrated to the current format, or raise an InputError."""
    if len(token) > MAX_TOKEN_CHARS:
        raise InputError(f"This link is longer than the limit of {MAX_TOKEN_CHARS:,} characters.")
    match = re.fullmatch(r"([0-9]{1,5})\.(.*)", token.strip(), re.DOTALL)
    if not match:
        raise InputError(_DAMAGED)
    version = check_version(int(match[1]), "link")
    decompressor = zlib.decompressobj()
    try:
        fields = json.loads(
            decompressor.decompress(base64.urlsafe_b64decode(match[2] + "=="), _MAX_JSON_BYTES)
        )
    except (ValueError, zlib.error, RecursionError):
        fields = None
    # zlib verifies its checksum only at the end of the stream.
    if not (decompressor.eof and isinstance(fields, dict)):
        raise InputError(_DAMAGED)
    if version <= 2:
        fields = format_2.upgraded(fields, version)
    try:
        return format_1.migrate(fields) if version == 1 else AppState.build(**fields)
    except InputError as error:
        raise InputError(f"This link cannot be opened. In {error.field or 'it'}: {error}") from None


def from_link(address: str) -> AppState:
    """Return the state in a whole address. Only its text is read; nothing is fetched."""
    try:
        token = parse_qs(urlsplit(address.strip()).query)[PARAMETER][-1]
    except (ValueError, KeyError):
        raise InputError(f"This is not a Flopsheet link: it has no ?{PARAMETER}= part.") from None
    return from_token(token)


def is_link(text: str) -> bool:
    """Return whether the text is a dashboard link, as opposed to a file name."""
    return f"?{PARAMETER}=" in text or f"&{PARAMETER}=" in text


def request_id_in(address: str) -> str | None:
    """Return the id of the submitted request that an address opens, if any."""
    match = re.search(rf"[?&]{REQUEST_PARAMETER}=(\w+)", address)
    return match[1] if match else None


def _token_if_it_fits(app_state: AppState) -> str | None:
    if link_size.has_huge_study(app_state):
        return None
    content = _to_json(app_state)
    token = _compress(content)
    if len(content) > _MAX_JSON_BYTES or len(token) > MAX_TOKEN_CHARS:
        return None
    return token


def _to_json(app_state: AppState) -> bytes:
    """Return the state as JSON, with today's prices written into each run that has prices of its own."""
    saved_runs = tuple(
        saved.edit(run=with_price(saved.run)) if saved.standalone else saved
        for saved in app_state.other_kinds
    )
    pinned = app_state.pinned and with_price(app_state.pinned)
    priced = {"run": with_price(app_state.run), "pinned": pinned, "other_kinds": saved_runs}
    fields = app_state.model_copy(update=priced).model_dump(mode="json", exclude_defaults=True)
    return to_json(fields)


def _compress(content: bytes) -> str:
    return f"{FORMAT_VERSION}.{base64.urlsafe_b64encode(zlib.compress(content, 9)).decode().rstrip('=')}"
