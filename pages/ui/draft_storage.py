"""Unsaved form fields, which stay out of links but survive a reload. The browser tab stores them (js/drafts.js)."""

from datetime import date
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from pages.ui import session

Drafts = dict[str, dict[str, Any]]

_OWNER = "kept for"  # Browsers have stored this name.
# A date is wrapped as {"day": ...}, so that it does not come back as a string.
_STORED: TypeAdapter[Drafts] = TypeAdapter(
    dict[str, dict[str, str | list[str] | dict[Literal["day"], date] | None]]
)


def fields(name: str) -> dict[str, Any]:
    """Return a draft's fields, to change in place. Values may be strings, lists of strings, dates or None."""
    return _drafts().setdefault(name, {})


def set_owner(person: str) -> None:
    """Tie the drafts to the signed-in person, so that the next person in this tab does not get them."""
    _owner()["person"] = person


def serialize() -> str:
    """Return the drafts as JSON, or "" if there are none."""
    drafts = {
        name: {field: {"day": value} if isinstance(value, date) else value for field, value in draft.items()}
        for name, draft in _drafts().items()
        if draft
    }
    if not drafts:
        return ""
    return _STORED.dump_json({**drafts, _OWNER: _owner()}, warnings="error").decode()


def restore(text: str) -> None:
    """Restore the browser's drafts, unless they are damaged or someone else's. Newer edits are not overwritten."""
    try:
        drafts = _STORED.validate_json(text)
    except ValidationError:
        return
    if drafts.pop(_OWNER, {}) != _owner():
        return
    for name, draft in drafts.items():
        for field, value in draft.items():
            fields(name).setdefault(field, value["day"] if isinstance(value, dict) else value)


def _drafts() -> Drafts:
    return session.stored("drafts", {})


def _owner() -> dict[str, str]:
    return session.stored("draft_owner", {})
