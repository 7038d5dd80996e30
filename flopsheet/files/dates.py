"""Dates as people and programs spell them. A time with a zone becomes UTC; one without stays as written."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from itertools import chain

import pandas as pd
import pyarrow as pa

from flopsheet.files.conventions import Unreadable

_BLANKS = ("", "-", "none", "unknown", "null", "n/a", "nat")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TWO_THEN_YEAR = r"^(?P<first>\d{1,2})[/-](?P<second>\d{1,2})[/-](?:\d{4}|\d\d)\b"
_DAY_AND_TIME = (
    r"(?i)^(?P<day>.*?)(?:(?:,? +(?:at )?|T)(?P<hour>\d{1,2})(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?)"
    r" ?(?P<half>[ap]m)? ?(?P<named>[a-z]{1,5})? ?(?P<zone>[+-]\d\d?(?::?\d\d)?)?)?$"
)
# Hours from UTC. CST, IST and others that name several zones are asked about.
_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2}
_ZONES |= {"EET": 2, "EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}
_ZONES |= {"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_LANGUAGES = ("de", "fr", "es", "pt", "it", "nl", "sv", "da", "no", "fi", "pl", "cs", "tr", "ru", "uk")
_SPREADSHEET_DAY_ZERO = date(1899, 12, 30)
_PLAUSIBLE = (pd.Timestamp("1970-01-01"), pd.Timestamp("2200-12-31"))


def order_of(cells: "pd.Series[str]") -> str | None:
    """Day first or month first, if some date in the column has a part above 12."""
    candidates = cells[cells.str.match(_TWO_THEN_YEAR)].drop_duplicates()
    parts = candidates.str.extract(_TWO_THEN_YEAR).astype(int)
    day_first, month_first = (int((parts[part] > 12).sum()) for part in ("first", "second"))
    return "day-first" if day_first > month_first else "month-first" if month_first > day_first else None


def parse(
    cells: "pd.Series[str]", files_order: Callable[[], str | None], utc_offset: str | None = None
) -> "pd.Series[pd.Timestamp]":
    # Clouds mark every time as UTC. Without the mark, a large bill takes the fast path below.
    cells = cells.str.replace(r"(:\d\d)(\.0+)?(Z| UTC)$", r"\1", regex=True)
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
        text[other] = _as_iso(cells[other].str.normalize("NFKC"), files_order, utc_offset)
    return _checked(
        pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce").dt.tz_localize(None), blank
    )


def _checked(moments: "pd.Series[pd.Timestamp]", blank: "pd.Series[bool]") -> "pd.Series[pd.Timestamp]":
    if (bad := ~blank & ~moments.between(*_PLAUSIBLE)).any():
        raise Unreadable(bad, "is not a date. Write it like 2026-04-03")
    return moments.astype("datetime64[s]")


def _as_iso(
    cells: "pd.Series[str]", files_order: Callable[[], str | None], utc_offset: str | None
) -> "pd.Series[str]":
    # JavaScript spells out the zone in brackets, and Unix's `date` puts the year last.
    cells = cells.str.slice(0, 80).str.replace(r"(GMT[+-]\d{4}) \(.*", r"\1", regex=True)
    cells = cells.str.replace(r"^(.*\d)( \d\d:\d\d.*)( \d{4})$", r"\1\3\2", regex=True)
    parts = cells.str.extract(_DAY_AND_TIME).fillna("")
    days = parts["day"]
    order = order_of(days)
    if order is None:
        numeric = days.str.extract(_TWO_THEN_YEAR).dropna().astype(int)
        unsettled = numeric["first"] != numeric["second"]
        if unsettled.any() and (order := files_order()) is None:
            reason = "could be day first or month first, and nothing in the file says which"
            raise Unreadable(unsettled, reason, "date_order")
    spelled = {day: _day_as_iso(day, order) for day in days.unique()}
    iso = days.map(spelled | _months_with_short_years(spelled)).astype("str")
    timed = parts["hour"] != ""
    hour, half = parts["hour"].mask(~timed, "0").astype(int), parts["half"].str.lower()
    hour = hour.mask(half == "am", hour % 12).mask(half == "pm", hour % 12 + 12)
    return iso.mask(
        timed, iso + "T" + hour.astype("str").str.zfill(2) + parts["rest"] + _offsets(parts, utc_offset)
    )


def _offsets(parts: pd.DataFrame, told: str | None) -> "pd.Series[str]":
    names = parts["named"].str.upper().mask(parts["zone"] != "", "")
    known = {name: f"{hours:+03}:00" for name, hours in _ZONES.items()}
    offsets = names.map({"": "", **known}).astype("str")
    if offsets.isna().any() and not re.fullmatch(r"[+-]?\d\d?(:\d\d)?", told or ""):
        raise Unreadable(
            offsets.isna(), "names a time zone that is unknown, or is one of several", "utc_offset"
        )
    return offsets.fillna(re.sub(r"^(?=\d)", "+", told or "")) + parts["zone"]


def _months_with_short_years(days: Iterable[str]) -> dict[str, str]:
    """A spreadsheet writes March 2026 as Mar-26. Mar-03, or Mar-25 beside Mar-26, is a day with no year."""
    found = [re.fullmatch(r"([^\W\d]{3,})\.?[- /]'?(1[5-9]|[23]\d)", day) for day in days]
    months = {each[0]: (_month(each[1].lower()), each[2]) for each in found if each}
    if len({year for _, year in months.values()}) > len({month for month, _ in months.values()}):
        return {}
    return {day: f"20{year}-{month:02}-01" for day, (month, year) in months.items()}


def _month(word: str) -> int:
    """0 for a word that is not a month."""
    short = _MONTHS.index(word[:3]) + 1 if word[:3] in _MONTHS else 0
    return short if short and len(word) == 3 else _month_names().get(word, short)


@cache
def _month_names() -> dict[str, int]:
    from babel.dates import get_month_names

    meanings = defaultdict(set)
    for language in _LANGUAGES:
        for number, name in chain(
            get_month_names("wide", "format", language).items(),
            get_month_names("wide", "stand-alone", language).items(),
            get_month_names("abbreviated", "format", language).items(),
        ):
            meanings[name.lower().rstrip(".")].add(number)
    return {"mrz": 3} | {name: numbers.pop() for name, numbers in meanings.items() if len(numbers) == 1}


def _day_as_iso(text: str, order: str | None) -> str:
    """ISO text for the pandas parser to check; "?" where there is no date."""
    if re.fullmatch(r"\d{5}([.,]\d+)?", text, re.ASCII):
        seconds = round(float(text.replace(",", ".")) * 86_400)
        return (pd.Timestamp(_SPREADSHEET_DAY_ZERO) + timedelta(seconds=seconds)).isoformat()
    if re.fullmatch(r"\d{10}(\d{3})?(\.\d+)?", text, re.ASCII):
        return pd.Timestamp(int(text[:10]), unit="s").isoformat()
    if compact := re.fullmatch(r"(\d{4})(\d\d)(\d\d)?", text, re.ASCII):
        return "-".join(compact.groups("01"))
    figures = re.findall(r"\d+", text, re.ASCII)
    named = list(filter(None, map(_month, re.findall(r"[^\W\d]{3,}", text.lower()))))
    if len(figures) == 2:
        # A weekday can look like a month, as in `mar. 3 févr. 2026`.
        named = named[-1:]
    if named and len(figures) == 1 and len(figures[0]) == 4:
        figures.append("1")
    if named and len(figures) == 2:
        year, day = figures if len(figures[0]) == 4 else reversed(figures)
        month = str(named[0])
    elif re.fullmatch(r"\d{4}[-/.] ?\d{1,2}([-/.] ?\d{1,2}\.?)?|\d{4}年\d{1,2}月\d{1,2}日", text, re.ASCII):
        year, month, day = [*figures, "1"][:3]
    elif re.fullmatch(r"\d{1,2}[-/.]20\d\d", text, re.ASCII):
        day, month, year = "1", *figures
    elif re.fullmatch(r"\d{1,2}[-/.] ?\d{1,2}[-/.] ?(\d{4}|\d\d)", text, re.ASCII):
        day, month, year = figures
        # Dotted dates are day first wherever they are used.
        if order == "month-first" and "." not in text:
            day, month = month, day
    else:
        return "?"
    return f"{'20' + year if len(year) == 2 else year}-{month:0>2}-{day:0>2}"
