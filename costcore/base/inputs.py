"""How an input is declared, once: its label, unit, bounds and help. Widgets and flags read these."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from costcore.base import units
from costcore.base.errors import InputError, quoted


@dataclass(frozen=True)
class Input:
    """Used as `Annotated` metadata on a document's field."""

    label: str
    help: str

    def read(self, value: Any) -> Any:
        """The checked value of what was typed, or an InputError that names this input."""
        return value

    def show(self, value: Any) -> str:
        return str(value)

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(
            lambda value: None if value is None else self.read(value), handler(source)
        )


@dataclass(frozen=True)
class Quantity(Input):
    kind: units.Kind
    low: float
    high: float

    def read(self, value: Any) -> float:
        if isinstance(value, str):
            try:
                amount = units.parse(value, self.kind)
            except InputError as error:
                raise InputError(f"{self.label}: {error}") from None
        elif isinstance(value, Real) and not isinstance(value, bool):
            amount = float(value) if abs(value) < 1e300 else math.inf  # type: ignore[operator]
        else:
            amount = math.nan
        if not self.low <= amount <= self.high or (self.kind == "whole" and amount % 1):
            raise self.refusal(value, amount)
        return int(amount) if self.kind == "whole" else amount + 0.0

    def refusal(self, value: Any, amount: float) -> InputError:
        whole = "a whole number " if self.kind == "whole" else ""
        bare = self.kind == "fraction" and 1 < amount <= 100 and "%" not in str(value)
        return InputError(
            f"{self.label} must be {whole}between {self.show(self.low)} and {self.show(self.high)}, "
            f"not {quoted(value)}." + (f" For a percentage, write {amount:g}%." if bare else "")
        )

    def show(self, value: float) -> str:
        return units.typed(value, self.kind)


class SmallShare(Quantity):
    """A fraction that is often under 1%, so that a bare 0.5 in its box cannot be taken for a half."""


@dataclass(frozen=True)
class Choice(Input):
    options: tuple[str, ...]

    def read(self, value: Any) -> str:
        for option in self.options:
            if str(value).strip().lower() == option.lower():
                return option
        raise InputError(f"{self.label} must be one of {', '.join(self.options)}, not {quoted(value)}.")


@dataclass(frozen=True)
class Switch(Choice):
    options: tuple[str, ...] = ("on", "off")

    def read(self, value: Any) -> str:
        return super().read({"true": "on", "false": "off"}.get(str(value).strip().lower(), value))


@dataclass(frozen=True)
class Text(Input):
    longest: int = 120
    required: bool = False

    def read(self, value: Any) -> str:
        if not isinstance(value, str):
            raise InputError(f"{self.label} must be text, not {quoted(value)}.")
        # Lone surrogates can arrive in JSON and in arguments, and cannot be written out again.
        text = " ".join(value.replace("\0", "").encode(errors="replace").decode().split())
        if len(text) > self.longest:
            raise InputError(f"{self.label} is limited to {self.longest:,} characters; it has {len(text):,}.")
        if self.required and not text:
            raise InputError(f"{self.label} cannot be empty.")
        return text
