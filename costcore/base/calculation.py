"""The steps of a calculation, as pages, memos and drills show them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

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


class Calculation:
    """Collects steps during a calculation. A step is formatted only when it is read."""

    def __init__(self, steps: Iterable[Step] = (), kept: bool = True) -> None:
        # Grids pass kept=False, because their steps would keep every intermediate array alive.
        self.kept = kept
        self._notes: list[Step | Callable[[], Step]] = list(steps)

    def note(self, step: Callable[[], Step]) -> None:
        """Record a function that returns a step."""
        if self.kept:
            self._notes.append(step)

    def extend(self, steps: Iterable[Step]) -> None:
        """Record steps that are already formatted."""
        if self.kept:
            self._notes.extend(steps)

    @property
    def steps(self) -> list[Step]:
        """All recorded steps, in order."""
        return [note if isinstance(note, Step) else note() for note in self._notes]

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the formatted steps, because closures cannot be pickled."""
        return Calculation, (self.steps, self.kept)
