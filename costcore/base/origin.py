"""Where a value came from: typed, read from a file, measured, from the catalog or assumed."""

from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum
from typing import Annotated

from costcore.base.inputs import Text


class Source(StrEnum):
    """The kinds of origin."""

    TYPED = "typed"
    FILE = "file"
    MEASURED = "measured"
    CATALOG = "catalog"
    ASSUMED = "assumed"


_WORDING = {
    Source.TYPED: ("your figure", "{}"),
    Source.FILE: ("from a file", "from {}"),
    Source.MEASURED: ("measured", "measured {}"),
    Source.CATALOG: ("catalog", "catalog: {}"),
    Source.ASSUMED: ("assumed", "assumed: {}"),
}
_TEXT = Text("An origin", "", 400)
FRESH_FOR_DAYS = 90
OLD = f"over {FRESH_FOR_DAYS} days old"


def is_old(day: str | None) -> bool:
    """Return whether an ISO date is more than `FRESH_FOR_DAYS` ago. A missing date is not old."""
    return "0" <= (day or "") < (date.today() - timedelta(FRESH_FOR_DAYS)).isoformat()


@dataclass(frozen=True)
class Origin:
    """Where one value came from. `note` is shown to people, and the other fields are None where they do not apply."""

    kind: Source
    note: Annotated[str, _TEXT] = ""
    date: Annotated[str | None, _TEXT] = None  # of a catalog row; None if it is undated
    gpu: Annotated[str | None, _TEXT] = None  # the GPU that it was measured on, or looked up for
    gpus: int | None = None
    model: Annotated[str | None, _TEXT] = None

    @property
    def is_undated(self) -> bool:
        """Whether the value comes from a catalog row that has no date."""
        return self.kind is Source.CATALOG and self.date is None

    @property
    def is_old(self) -> bool:
        """Whether the value comes from a catalog row that is out of date."""
        return self.kind is Source.CATALOG and is_old(self.date)

    @property
    def brief(self) -> str:
        """The kind of origin as a short label, with a warning if it is out of date."""
        if self.is_old:
            return f"{self.kind}, {OLD}"
        return self.kind

    @property
    def sentence(self) -> str:
        """The origin and its note as a full sentence."""
        words = str(self)
        return f"{words[0].upper()}{words[1:]}."

    def __str__(self) -> str:
        text, with_note = _WORDING[self.kind]
        if self.note:
            text = with_note.format(self.note)
        if self.is_old:
            text += f"; {OLD}"
        return text


TYPED = Origin(Source.TYPED)


def assumed(why: str = "") -> Origin:
    """Return the origin of an assumed value, with the reason for the assumption."""
    return Origin(Source.ASSUMED, why)
