"""Where a value came from. It travels with the value, and is never guessed from it."""

from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum
from typing import Annotated

from costcore.base.inputs import Text


class Source(StrEnum):
    TYPED = "typed"
    MEASURED = "measured"
    CATALOG = "catalog"
    ASSUMED = "assumed"


_WORDING = {
    Source.TYPED: ("your figure", "{}"),
    Source.MEASURED: ("measured", "measured {}"),
    Source.CATALOG: ("catalog", "catalog: {}"),
    Source.ASSUMED: ("assumed", "assumed: {}"),
}
_TEXT = Text("An origin", "", 400)
FRESH_FOR_DAYS = 90
OLD = f"over {FRESH_FOR_DAYS} days old"


def is_old(day: str | None) -> bool:
    """Of a day like 2026-08-22. What has no date is undated, not old."""
    return "0" <= (day or "") < (date.today() - timedelta(FRESH_FOR_DAYS)).isoformat()


@dataclass(frozen=True)
class Origin:
    """`note` is for people. The other fields are for programs, and are None where they do not apply."""

    kind: Source
    note: Annotated[str, _TEXT] = ""
    date: Annotated[str | None, _TEXT] = None  # of a catalog row; None if it is undated
    gpu: Annotated[str | None, _TEXT] = None  # the GPU that it was measured on, or looked up for
    gpus: int | None = None
    model: Annotated[str | None, _TEXT] = None

    @property
    def is_undated(self) -> bool:
        return self.kind is Source.CATALOG and self.date is None

    @property
    def is_old(self) -> bool:
        return self.kind is Source.CATALOG and is_old(self.date)

    @property
    def brief(self) -> str:
        return f"{self.kind}, {OLD}" if self.is_old else self.kind

    @property
    def sentence(self) -> str:
        words = str(self)
        return f"{words[0].upper()}{words[1:]}."

    def __str__(self) -> str:
        bare, with_note = _WORDING[self.kind]
        words = with_note.format(self.note) if self.note else bare
        return f"{words}; {OLD}" if self.is_old else words


TYPED = Origin(Source.TYPED)


def assumed(why: str = "") -> Origin:
    return Origin(Source.ASSUMED, why)
