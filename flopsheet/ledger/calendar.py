"""Calendar months."""

import calendar
import re
from datetime import date
from typing import NamedTuple

from costcore.base.errors import InputError, quoted
from flopsheet.ledger.entries import SECONDS_PER_DAY, seconds_of


class Month(NamedTuple):
    year: int
    number: int

    @classmethod
    def of(cls, day: date) -> "Month":
        return cls(day.year, day.month)

    @classmethod
    def parse(cls, text: str) -> "Month":
        match = re.fullmatch(r"([12]\d{3})-(0?[1-9]|1[0-2])", text.strip(), re.ASCII)
        if match is None:
            raise InputError(f"A month is written like 2026-04, not {quoted(text)}.", "month")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.year}-{self.number:02}"

    @property
    def name(self) -> str:
        return f"{self.day(1):%B %Y}"

    @property
    def days(self) -> int:
        return calendar.monthrange(self.year, self.number)[1]

    @property
    def next(self) -> "Month":
        return Month(self.year + self.number // 12, self.number % 12 + 1)

    def until(self, last: "Month") -> list["Month"]:
        """With both ends."""
        counted = range(self.year * 12 + self.number - 1, last.year * 12 + last.number)
        return [Month(each // 12, each % 12 + 1) for each in counted]

    def days_gone(self, today: date) -> int:
        """Today is one of them."""
        return min(max((today - self.day(1)).days + 1, 0), self.days)

    def day(self, number: int) -> date:
        return date(self.year, self.number, number)

    @property
    def seconds(self) -> tuple[int, int]:
        """Its first and last second."""
        first = seconds_of(self.day(1))
        return first, first + self.days * SECONDS_PER_DAY - 1
