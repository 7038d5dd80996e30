"""Input declarations: a label, help text, unit and bounds. Widgets and flags are generated from these."""

import math
from dataclasses import dataclass
from datetime import date
from numbers import Real
from typing import Any

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from costcore.base import units
from costcore.base.errors import InputError, quoted


@dataclass(frozen=True)
class Input:
    """The declaration of one input, used as `Annotated` metadata on a model's field."""

    label: str
    help: str

    def read(self, value: Any) -> Any:
        """Return the validated value, or raise an InputError that names this input."""
        return value

    def show(self, value: Any) -> str:
        """Return the value as text that `read` accepts."""
        return str(value)

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(
            lambda value: None if value is None else self.read(value), handler(source)
        )


@dataclass(frozen=True)
class Quantity(Input):
    """A number between `low` and `high`, which may be typed with a unit or a suffix."""

    kind: units.Kind
    low: float
    high: float

    def read(self, value: Any) -> float:
        """Return a number, or typed text such as "7B", as a number within the bounds."""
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
        if self.kind == "whole":
            return int(amount)
        return amount + 0.0  # turns -0.0 into 0.0

    def refusal(self, value: Any, amount: float) -> InputError:
        """Return the error for a value that is out of bounds. `amount` is the value as it was parsed."""
        whole = "a whole number " if self.kind == "whole" else ""
        bounds = f"between {self.show(self.low)} and {self.show(self.high)}"
        message = f"{self.label} must be {whole}{bounds}, not {quoted(value)}."
        if self.kind == "fraction" and 1 < amount <= 100 and "%" not in str(value):
            message += f" For a percentage, write {amount:g}%."
        return InputError(message)

    def show(self, value: float) -> str:
        """Return the number as short text that `read` turns back into the same number."""
        return units.typed(value, self.kind)


class SmallShare(Quantity):
    """A fraction that is often under 1%, so a typed 0.5 must not be read as 50%."""


@dataclass(frozen=True)
class Choice(Input):
    """One of a fixed list of options."""

    options: tuple[str, ...]

    def read(self, value: Any) -> str:
        """Return the option that matches the value, ignoring letter case."""
        for option in self.options:
            if str(value).strip().lower() == option.lower():
                return option
        raise InputError(f"{self.label} must be one of {', '.join(self.options)}, not {quoted(value)}.")


@dataclass(frozen=True)
class Switch(Choice):
    """A choice of "on" or "off"."""

    options: tuple[str, ...] = ("on", "off")

    def read(self, value: Any) -> str:
        """Return "on" or "off". True and false are accepted too."""
        return super().read({"true": "on", "false": "off"}.get(str(value).strip().lower(), value))


@dataclass(frozen=True)
class Text(Input):
    """One line of text, of at most `longest` characters."""

    longest: int = 120
    required: bool = False

    def read(self, value: Any) -> str:
        """Return the text on one line, with runs of whitespace collapsed."""
        if not isinstance(value, str):
            raise InputError(f"{self.label} must be text, not {quoted(value)}.")
        # Lone surrogates can arrive in JSON and in arguments, and cannot be written out again.
        text = " ".join(value.replace("\0", "").encode(errors="replace").decode().split())
        if len(text) > self.longest:
            raise InputError(f"{self.label} is limited to {self.longest:,} characters; it has {len(text):,}.")
        if self.required and not text:
            raise InputError(f"{self.label} cannot be empty.")
        return text


class Day(Input):
    """An input that is a date in ISO format."""

    def read(self, value: Any) -> date:
        """Return the date, which must lie between 1970 and 2200."""
        try:
            day = value if isinstance(value, date) else date.fromisoformat(str(value).strip())
        except ValueError:
            day = date.min
        if not 1970 <= day.year <= 2200:
            raise InputError(f"{self.label} must be a date like 2026-04-03, not {quoted(value)}.")
        return day
