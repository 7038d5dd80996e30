"""Parse dates as people and programs write them. A time with a zone becomes UTC; one without stays as written."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from itertools import product

import pandas as pd
import pyarrow as pa

from flopsheet.files.questions import RejectCells

_BLANKS = ("", "-", "none", "unknown", "null", "n/a", "nat")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_LANGUAGES = ["de", "fr", "es", "pt", "it", "nl", "sv", "da", "no", "fi", "pl", "cs", "tr", "ru", "uk"]
_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?"
_YEAR_LAST = r"^(?P<first>\d{1,2})[/-](?P<second>\d{1,2})[/-](?:\d{4}|\d\d)\b"
_DAY_AND_TIME = (
    r"(?i)^(?P<day>.*?)(?:(?:,? +(?:at )?|T)(?P<hour>\d{1,2})(?P<minutes>:\d\d(?::\d\d(?:\.\d+)?)?)"
    r" ?(?P<am_pm>[ap]m)? ?(?P<zone>[a-z]{1,5})? ?(?P<offset>[+-]\d\d?(?::?\d\d)?)?)?$"
)
# The zone names for each UTC offset. Names with several meanings, such as CST and IST, are asked about.
_ZONE_NAMES = {
    "-08:00": "PST",
    "-07:00": "PDT MST",
    "-06:00": "MDT",
    "-05:00": "EST CDT",
    "-04:00": "EDT",
    "+00:00": "Z UTC GMT WET",
    "+01:00": "WEST BST CET MEZ",
    "+02:00": "CEST MESZ EET",
    "+03:00": "EEST MSK",
    "+08:00": "SGT HKT",
    "+09:00": "JST KST",
    "+10:00": "AEST",
    "+11:00": "AEDT",
}
_ZONE_OFFSETS = {zone: offset for offset, zones in _ZONE_NAMES.items() for zone in zones.split()}


def detect_date_order(cells: "pd.Series[str]") -> str | None:
    """Return "day-first" or "month-first", if a part above 12 shows which one the column uses."""
    parts = cells[cells.str.match(_YEAR_LAST)].drop_duplicates().str.extract(_YEAR_LAST).astype(int)
    day_first, month_first = (parts > 12).sum()
    if day_first == month_first:
        return None
    return "day-first" if day_first > month_first else "month-first"


def parse_dates(
    cells: "pd.Series[str]",
    reject: RejectCells,
    default_order: Callable[[], str | None],
    utc_offset: str | None,
) -> "pd.Series[pd.Timestamp]":
    """Return the cells as timestamps in whole seconds, with NaT for blanks.

    `default_order` is called only if the cells do not show whether the day or the month comes first.
    `utc_offset` applies to zone names that are unknown or ambiguous.
    """
    # Cloud bills mark every time as UTC. Without that mark, Arrow can parse them.
    cells = cells.str.replace(r"(:\d\d)(\.0+)?(Z| UTC)$", r"\1", regex=True)
    is_blank = cells.str.lower().isin(_BLANKS)
    text = cells.mask(is_blank)
    try:
        # Nearly every large file is plain ISO 8601, which Arrow reads many times faster than pandas.
        parsed = pa.array(text).cast(pa.timestamp("s"))
        times = pd.Series(parsed.to_numpy(zero_copy_only=False), index=cells.index)
    except ValueError:
        needs_rewrite = ~is_blank & ~cells.str.fullmatch(_ISO)
        if needs_rewrite.any():
            text[needs_rewrite] = _to_iso(cells[needs_rewrite], reject, default_order, utc_offset or "")
        times = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce").dt.tz_localize(None)
    is_valid = is_blank | times.between("1970-01-01", "2200-12-31")
    reject(~is_valid, "is not a date. Write it like 2026-04-03")
    return times.astype("datetime64[s]")


def _to_iso(
    cells: "pd.Series[str]", reject: RejectCells, default_order: Callable[[], str | None], utc_offset: str
) -> "pd.Series[str]":
    """Rewrite dates, with or without a time, as ISO 8601 text."""
    cells = cells.str.normalize("NFKC").str.slice(0, 80)
    # JavaScript adds the zone's name in parentheses, and Unix's `date` puts the year last.
    cells = cells.str.replace(r"(GMT[+-]\d{4}) \(.*", r"\1", regex=True)
    cells = cells.str.replace(r"^(.*\d)( \d\d:\d\d.*)( \d{4})$", r"\1\3\2", regex=True)
    parts = cells.str.extract(_DAY_AND_TIME).fillna("")

    order = detect_date_order(parts["day"])
    numeric = parts["day"].str.extract(_YEAR_LAST).dropna().astype(int)
    is_ambiguous = numeric["first"] != numeric["second"]
    if order is None and is_ambiguous.any():
        order = default_order()
        if order is None:
            reject(
                is_ambiguous,
                "could be day first or month first, and nothing in the file says which",
                "date_order",
            )
    iso_days = {day: _day_to_iso(day, order) for day in parts["day"].unique()}
    days = parts["day"].map(iso_days | _short_months_to_iso(iso_days)).astype("str")

    has_time = parts["hour"] != ""
    hour, am_pm = parts["hour"].where(has_time, "0").astype(int), parts["am_pm"].str.lower()
    hour = hour.mask(am_pm == "am", hour % 12).mask(am_pm == "pm", hour % 12 + 12)
    times = hour.astype("str").str.zfill(2) + parts["minutes"] + _utc_offsets(parts, reject, utc_offset)
    return days.mask(has_time, days + "T" + times)


def _utc_offsets(parts: pd.DataFrame, reject: RejectCells, answer: str) -> "pd.Series[str]":
    """Return each time's UTC offset: the written one, its zone's, or the user's. It is blank without a zone."""
    has_unresolved_zone = (parts["offset"] == "") & (parts["zone"] != "")
    offsets = parts["offset"].mask(has_unresolved_zone, parts["zone"].str.upper().map(_ZONE_OFFSETS))
    if not re.fullmatch(r"[+-]?\d\d?(:\d\d)?", answer):
        reject(offsets.isna(), "has an unknown or ambiguous time zone", "utc_offset")
    return offsets.fillna(re.sub(r"^(?=\d)", "+", answer))


def _short_months_to_iso(days: Iterable[str]) -> dict[str, str]:
    """Return the ISO date for each month that is written like `Mar-26`, as spreadsheets write March 2026.

    `Mar-03`, or `Mar-25` beside `Mar-26`, is a day without a year, and is left out.
    """
    matches = (re.fullmatch(r"([^\W\d]{3,})\.?[- /]'?(1[5-9]|[23]\d)", day) for day in days)
    months = {match[0]: (_month_number(match[1].lower()), match[2]) for match in matches if match}
    if len({year for _, year in months.values()}) > len({month for month, _ in months.values()}):
        return {}
    return {day: f"20{year}-{month:02}-01" for day, (month, year) in months.items()}


def _month_number(word: str) -> int:
    """Return 1 to 12 for a month's name in lowercase, and 0 for any other word."""
    if word in _MONTHS:
        return _MONTHS.index(word) + 1
    # `marraskuu` is November in Finnish, so whole names are looked up before English prefixes.
    if word in _foreign_months():
        return _foreign_months()[word]
    return _month_number(word[:3]) if len(word) > 3 and word[:3] in _MONTHS else 0


@cache
def _foreign_months() -> dict[str, int]:
    """Return the number of each month name that means the same in all supported languages."""
    from babel.dates import get_month_names

    numbers_by_name = defaultdict(set, mrz={3})
    for width, context, language in product(("wide", "abbreviated"), ("format", "stand-alone"), _LANGUAGES):
        for number, name in get_month_names(width, context, language).items():  # type: ignore[arg-type]
            numbers_by_name[name.lower().rstrip(".")].add(number)
    return {name: numbers.pop() for name, numbers in numbers_by_name.items() if len(numbers) == 1}


def _day_to_iso(text: str, order: str | None) -> str:
    """Return one date as ISO 8601 text, which pandas then validates, or "?" if it is not a date."""
    if re.fullmatch(r"[0-9]{5}([.,][0-9]+)?", text):  # a spreadsheet's serial number
        seconds = round(float(text.replace(",", ".")) * 86_400)
        return (pd.Timestamp("1899-12-30") + pd.to_timedelta(seconds, unit="s")).isoformat()
    if re.fullmatch(r"[0-9]{10}([0-9]{3})?(\.[0-9]+)?", text):  # Unix time, in seconds or milliseconds
        return pd.Timestamp(int(text[:10]), unit="s").isoformat()
    compact = re.fullmatch(r"(\d{4})(\d\d)(\d\d)?", text, re.ASCII)
    if compact:
        return "-".join(compact.groups("01"))
    numbers = re.findall("[0-9]+", text)
    months = list(filter(None, map(_month_number, re.findall(r"[^\W\d]{3,}", text.lower()))))
    if months and len(numbers) == 1 and len(numbers[0]) == 4:
        year, month, day = numbers[0], str(months[0]), "1"
    elif months and len(numbers) == 2:
        # The last name is the month, since a weekday can look like one: `mar. 3 févr. 2026`.
        (day, year), month = numbers, str(months[-1])
        if len(day) == 4:
            day, year = year, day
    elif re.fullmatch(r"\d{4}[-/.] ?\d{1,2}([-/.] ?\d{1,2}\.?)?|\d{4}年\d{1,2}月\d{1,2}日", text, re.ASCII):
        year, month, day = [*numbers, "1"][:3]
    elif re.fullmatch(r"\d{1,2}[-/.]20\d\d", text, re.ASCII):
        day, month, year = "1", *numbers
    elif re.fullmatch(r"\d{1,2}[-/.] ?\d{1,2}[-/.] ?(\d{4}|\d\d)", text, re.ASCII):
        day, month, year = numbers
        # Countries that write dates with dots put the day first.
        if order == "month-first" and "." not in text:
            day, month = month, day
    else:
        return "?"
    if len(year) == 2:
        year = f"20{year}"
    return f"{year}-{month:0>2}-{day:0>2}"
