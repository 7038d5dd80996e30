"""Labels for example data, which must be marked wherever it is shown."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from costcore.base import display

# Whether a row is example data. It is "partly" once the user has edited some of its figures.
ExampleFlag = bool | Literal["partly"]
EXAMPLE_PREFIX = "Example data: "


def is_all_example_data(flags: Iterable[ExampleFlag]) -> bool:
    """Return whether every row is unedited example data."""
    return all(flag is True for flag in flags)


def example_prefix(names: Sequence[str], flags: Sequence[ExampleFlag]) -> str:
    """Return the prefix for a sentence about these rows, or "" if none of them is example data."""
    if not any(flags):
        return ""
    if is_all_example_data(flags):
        return EXAMPLE_PREFIX
    invented = [name for name, flag in zip(names, flags, strict=True) if flag]
    return f"Partly example data ({display.listing(invented, 4)}): "


def with_example_column(columns: Mapping[str, Iterable[object]], mark: str) -> Mapping[str, Iterable[object]]:
    """Return the columns with one more that holds the example label, since a CSV is read without its page."""
    if not mark:
        return columns
    listed = {name: list(values) for name, values in columns.items()}
    return {**listed, "data": [mark.rstrip(": ")] * max(map(len, listed.values()), default=0)}
