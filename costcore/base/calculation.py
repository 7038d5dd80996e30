"""A result keeps its working: the steps that pages, memos and drills print."""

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
    key: str = ""  # for programs: the name is wording, and may change
    origin: Origin | None = None

    @classmethod
    def of(cls, name: str, result: str, source: Origin | str, **parts: str) -> Self:
        """A step whose source may be an origin, which it then keeps beside the words."""
        origin = source if isinstance(source, Origin) else None
        return cls(name, result, source=str(source), origin=origin, **parts)

    @property
    def equation(self) -> str:
        return " = ".join(part for part in (self.formula, self.values, self.result) if part)

    def __str__(self) -> str:
        return f"{self.name}: {self.equation}" + (f" ({self.source})" if self.source else "")


class Calculation:
    """The steps that a calculation notes as it goes. Each is put into words only when it is read."""

    def __init__(self, steps: Iterable[Step] = (), kept: bool = True) -> None:
        # A grid keeps none: its steps would hold on to every intermediate array.
        self.kept = kept
        self._notes: list[Step | Callable[[], Step]] = list(steps)

    def note(self, step: Callable[[], Step]) -> None:
        if self.kept:
            self._notes.append(step)

    def extend(self, steps: Iterable[Step]) -> None:
        if self.kept:
            self._notes.extend(steps)

    @property
    def steps(self) -> list[Step]:
        return [note if isinstance(note, Step) else note() for note in self._notes]

    def __reduce__(self) -> tuple[Any, ...]:
        """A closure cannot be pickled, and a result must be able to leave its process."""
        return Calculation, (self.steps, self.kept)
