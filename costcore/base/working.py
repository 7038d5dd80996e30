"""A result keeps its working: the steps that pages, memos and drills print."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """One line of a calculation. An input or assumption has a result and a source, and no formula."""

    name: str
    result: str
    formula: str = ""
    values: str = ""
    source: str = ""

    @property
    def equation(self) -> str:
        return " = ".join(part for part in (self.formula, self.values, self.result) if part)

    def __str__(self) -> str:
        return f"{self.name}: {self.equation}" + (f" ({self.source})" if self.source else "")
