"""Calendar months."""

import calendar
import re
from datetime import date
from typing import NamedTuple

from costcore.base.errors import InputError, quoted
from flopsheet.ledger.entries import SECONDS_PER_DAY, day_to_seconds


class Month(NamedTuple):
    """A calendar month. Months sort in time order."""

    year: int
    number: int

    @classmethod
    def of(cls, day: date) -> "Month":
        """Return the month that contains a day."""
        return cls(day.year, day.month)

    @classmethod
    def parse(cls, text: str) -> "Month":
        """Read a month that is written like 2026-04."""
        match = re.fullmatch(r"([12]\d{3})-(0?[1-9]|1[0-2])", text.strip(), re.ASCII)
        if match is None:
            raise InputError(f"A month is written like 2026-04, not {quoted(text)}.", "month")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.year}-{self.number:02}"

    @property
    def name(self) -> str:
        """The name, such as "April 2026"."""
        return f"{self.day(1):%B %Y}"

    @property
    def days(self) -> int:
        """The number of days."""
        return calendar.monthrange(self.year, self.number)[1]

    @property
    def next(self) -> "Month":
        """The following month."""
        return Month(self.year + self.number // 12, self.number % 12 + 1)

    def until(self, last: "Month") -> list["Month"]:
        """Return the months from this one to `last`, inclusive."""
        indexes = range(self.year * 12 + self.number - 1, last.year * 12 + last.number)
        return [Month(index // 12, index % 12 + 1) for index in indexes]

    def day(self, number: int) -> date:
        """Return the date of a day of this month."""
        return date(self.year, self.number, number)

    @property
    def last_day(self) -> date:
        """The date of its last day."""
        return self.day(self.days)

    @property
    def seconds(self) -> tuple[int, int]:
        """The first and last second, counted from 1970."""
        first = day_to_seconds(self.day(1))
        return first, first + self.days * SECONDS_PER_DAY - 1
