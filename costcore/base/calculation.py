"""The steps of a calculation, as pages, memos and drills show them."""

from dataclasses import dataclass
from typing import Self

from costcore.base.origin import Origin


@dataclass(frozen=True)
class Step:
    """One line of a calculation. An input or assumption has a result and a source, and no formula."""

    name: str
    result: str
    formula: str = ""
    values: str = ""
    source: str = ""
    key: str = ""  # a stable id for programs, since `name` may be reworded
    origin: Origin | None = None

    @classmethod
    def of(cls, name: str, result: str, source: Origin | str, **parts: str) -> Self:
        """Return a step whose source is either text or an `Origin`. An origin is also kept in `origin`."""
        origin = source if isinstance(source, Origin) else None
        return cls(name, result, source=str(source), origin=origin, **parts)

    @property
    def equation(self) -> str:
        """The formula, the values put into it and the result, joined by equals signs."""
        return " = ".join(part for part in (self.formula, self.values, self.result) if part)

    def __str__(self) -> str:
        return f"{self.name}: {self.equation}" + (f" ({self.source})" if self.source else "")
