"""Dates as people and programs spell them. A time with a zone becomes UTC; one without stays as written."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta

import pandas as pd
import pyarrow as pa

from flopsheet.tables.conventions import Unreadable

_BLANKS = ("", "-", "none", "unknown", "null", "n/a", "nat")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TWO_THEN_YEAR = r"^(?P<first>\d{1,2})[/-](?P<second>\d{1,2})[/-](?:\d{4}|\d\d)\b"
_DAY_AND_TIME = (
    r"(?i)^(?P<day>.*?)(?:(?:,? +(?:at )?|T)(?P<hour>\d{1,2})(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?)"
    r" ?(?P<half>[ap]m)? ?(?:Z|UTC|GMT)?(?P<zone>[+-]\d\d:?\d\d)?)?$"
)
_SPREADSHEET_DAY_ZERO = date(1899, 12, 30)
_PLAUSIBLE = (pd.Timestamp("1970-01-01"), pd.Timestamp("2200-12-31"))


def order_of(cells: "pd.Series[str]") -> str | None:
    """Day first or month first, if some date in the column has a part above 12."""
    candidates = cells[cells.str.match(_TWO_THEN_YEAR)].drop_duplicates()
    parts = candidates.str.extract(_TWO_THEN_YEAR).astype(int)
    day_first, month_first = (int((parts[part] > 12).sum()) for part in ("first", "second"))
    return "day-first" if day_first > month_first else "month-first" if month_first > day_first else None


def parse(cells: "pd.Series[str]", files_order: Callable[[], str | None]) -> "pd.Series[pd.Timestamp]":
    blank = cells.str.len() < 8
    blank[blank] = cells[blank].str.lower().isin(_BLANKS)
    text = cells.mask(blank)
    with suppress(ValueError):
        # Nearly every large file is plain ISO, which Arrow reads many times faster.
        return _checked(
            pd.Series(
                pa.array(text).cast(pa.timestamp("s")).to_numpy(zero_copy_only=False), index=cells.index
            ),
            blank,
        )
    other = ~blank & ~cells.str.fullmatch(
        r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?"
    )
    if other.any():
        text[other] = _as_iso(cells[other].str.normalize("NFKC"), files_order)
    return _checked(
        pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce").dt.tz_localize(None), blank
    )


def _checked(moments: "pd.Series[pd.Timestamp]", blank: "pd.Series[bool]") -> "pd.Series[pd.Timestamp]":
    if (bad := ~blank & ~moments.between(*_PLAUSIBLE)).any():
        raise Unreadable(bad, "is not a date. Write it like 2026-04-03")
    return moments.astype("datetime64[s]")


def _as_iso(cells: "pd.Series[str]", files_order: Callable[[], str | None]) -> "pd.Series[str]":
    parts = cells.str.slice(0, 80).str.extract(_DAY_AND_TIME).fillna("")
    days = parts["day"]
    order = order_of(days)
    if order is None:
        numeric = days.str.extract(_TWO_THEN_YEAR).dropna().astype(int)
        unsettled = numeric["first"] != numeric["second"]
        if unsettled.any() and (order := files_order()) is None:
            reason = (
                "could be day first or month first, and nothing in the file says which. "
                "Choose the date order: day-first or month-first; or write dates like 2026-04-03"
            )
            raise Unreadable(unsettled, reason, "date_order")
    iso = days.map({day: _day_as_iso(day, order) for day in days.unique()}).astype("str")
    timed = parts["hour"] != ""
    hour, half = parts["hour"].mask(~timed, "0").astype(int), parts["half"].str.lower()
    hour = hour.mask(half == "am", hour % 12).mask(half == "pm", hour % 12 + 12)
    return iso.mask(timed, iso + "T" + hour.astype("str").str.zfill(2) + parts["rest"] + parts["zone"])


def _day_as_iso(text: str, order: str | None) -> str:
    """ISO text for the pandas parser to check; "?" where there is no date."""
    if re.fullmatch(r"\d{5}([.,]\d+)?", text, re.ASCII):
        seconds = round(float(text.replace(",", ".")) * 86_400)
        return (pd.Timestamp(_SPREADSHEET_DAY_ZERO) + timedelta(seconds=seconds)).isoformat()
    if re.fullmatch(r"\d{10}(\d{3})?(\.\d+)?", text, re.ASCII):
        return pd.Timestamp(int(text[:10]), unit="s").isoformat()
    if compact := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text, re.ASCII):
        return "-".join(compact.groups())
    figures = re.findall(r"\d+", text, re.ASCII)
    named = [
        _MONTHS.index(word[:3]) + 1 for word in re.findall(r"[a-z]{3,}", text.lower()) if word[:3] in _MONTHS
    ]
    if named and len(figures) == 1 and len(figures[0]) == 4:
        figures.append("1")
    if named and len(figures) == 2:
        year, day = figures if len(figures[0]) == 4 else reversed(figures)
        month = str(named[0])
    elif re.fullmatch(r"\d{4}[-/.] ?\d{1,2}([-/.] ?\d{1,2}\.?)?|\d{4}年\d{1,2}月\d{1,2}日", text, re.ASCII):
        year, month, day = [*figures, "1"][:3]
    elif re.fullmatch(r"\d{1,2}[-/.] ?\d{1,2}[-/.] ?(\d{4}|\d\d)", text, re.ASCII):
        day, month, year = figures
        # Dotted dates are day first wherever they are used.
        if order == "month-first" and "." not in text:
            day, month = month, day
    else:
        return "?"
    return f"{'20' + year if len(year) == 2 else year}-{month:0>2}-{day:0>2}"
