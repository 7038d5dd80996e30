"""Example data says that it is invented, wherever it shows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from costcore.base import display

# A row of an example is "partly" invented once some of its figures have been typed over.
Invented = bool | Literal["partly"]
INVENTED = "Invented example: "


def is_an_example(flags: Iterable[Invented]) -> bool:
    """Nothing of it is the user's."""
    return all(flag is True for flag in flags)


def invented_mark(names: Sequence[str], flags: Sequence[Invented]) -> str:
    """What stands before anything said of these things. `flags` says which of them are invented."""
    if not any(flags):
        return ""
    if is_an_example(flags):
        return INVENTED
    invented = [name for name, flag in zip(names, flags, strict=True) if flag]
    return f"Partly invented ({display.listing(invented, 4)}): "


def marked_columns(columns: Mapping[str, Iterable[object]], mark: str) -> Mapping[str, Iterable[object]]:
    """For a CSV, which may be passed on without its page."""
    if not mark:
        return columns
    listed = {name: list(values) for name, values in columns.items()}
    return {**listed, "data": [mark.rstrip(": ")] * max(map(len, listed.values()), default=0)}
