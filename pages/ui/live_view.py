"""A view's sentence, figures and main chart."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from costcore.catalog import prices
from flopsheet.state.app_state import AppState
from pages.ui import markup
from pages.ui.charts.live import LAPTOP_PX, PHONE_PX, LiveChart, Viewport
from pages.ui.markup import Figure

T = TypeVar("T")

Draw = Callable[[Viewport], LiveChart]


@dataclass(frozen=True)
class LiveView(Generic[T]):
    found: T  # the result behind it, for the rest of the view
    answer: str
    figures: Sequence[Figure]
    chart: Draw
    note: str = ""
    extras: Mapping[str, str] = field(default_factory=dict)  # more HTML by slot, which the view places

    def headline(self) -> dict[str, str]:
        """As HTML, by slot."""
        parts = {"answer": markup.answer(self.answer), "figures": markup.figures(self.figures), **self.extras}
        return parts | ({"note": markup.note(self.note)} if self.note else {})


def for_live_views(app_state: AppState) -> AppState:
    """Without the parts that no scene uses, which can be large."""
    unused = {
        "study": None,
        "request": None,
        "revises": None,
        "other_requests": (),
        "pinned": None,
        "track": None,
        "project": None,
    }
    return app_state.model_copy(update={**unused, "other_kinds": ()})


def viewport_for(phone: bool) -> Viewport:
    return Viewport(PHONE_PX if phone else LAPTOP_PX)


def stamp_of(view: str, token: str, phone: bool) -> str:
    """Frames are shown only on parts of the page that bear the same stamp."""
    return hashlib.blake2b(f"{view} {token} {phone} {prices.edition()}".encode(), digest_size=8).hexdigest()
