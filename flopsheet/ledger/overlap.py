"""Compares a file with each source already in the ledger. `verdicts.py` decides what the comparison means."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from costcore.base import display
from costcore.base.errors import quoted
from flopsheet.ledger import matching, money
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import GONE, SECONDS_PER_DAY, Batch, RecordType, seconds_to_day
from flopsheet.ledger.import_format_1 import is_edited_in_place

# The kinds of file whose newer export can withdraw a row. A job or run that an export lacks has still cost money.
REVISABLE = (RecordType.BILL, RecordType.TABLE)
_CLEARLY_SHORTER = 0.9  # a tracker may trim a run's time a little when it ends


def is_named(source: str) -> bool:
    """Return whether the user named this source. Otherwise it is called something like `bill.csv (import 3)`."""
    return re.search(r" \(import \d+\)$", source) is None


@dataclass(frozen=True, eq=False)
class Overlap:
    """A file compared with one source in the ledger.

    Attributes:
        batch: The file.
        source: The source's name.
        stored: The source's records, with the `format`, `columns_digest`, `digest`, `replies` and `exported_at` of
            their imports. `is_same_file` marks those that an earlier import of this very file contains.
        matches: The index in `stored` for each of the file's records that has a match.
    """

    batch: Batch
    source: str
    stored: pd.DataFrame
    matches: "pd.Series[int]"

    @property
    def record_type(self) -> RecordType:
        """Return the kind of rows that the file has."""
        return self.batch.origin.record_type

    @property
    def replies(self) -> dict[str, str]:
        """Return the user's answers for the file."""
        return self.batch.origin.replies

    @cached_property
    def old(self) -> pd.DataFrame:
        """Return the ledger's record of each matched pair, indexed like `new`."""
        return self.stored.loc[self.matches].set_axis(self.matches.index)

    @cached_property
    def new(self) -> pd.DataFrame:
        """Return the file's record of each matched pair."""
        new = self.batch.frame.loc[self.matches.index]
        if self.record_type is RecordType.RUNS:
            # A run that ended can be resumed, so the clearly longer record is the later one, whatever its state.
            before, after = (side["finish"] - side["start"] for side in (self.old, new))
            progress = new["progress"].mask(after < _CLEARLY_SHORTER * before, self.old["progress"])
            new["progress"] = progress.mask(before < _CLEARLY_SHORTER * after, self.old["progress"] + 1)
        return new

    @cached_property
    def added(self) -> pd.DataFrame:
        """Return the file's records that the source lacks."""
        return self.batch.frame.drop(self.matches.index)

    @cached_property
    def unmatched(self) -> pd.DataFrame:
        """Return the source's records in the file's months that the file lacks."""
        return self.stored.drop(self.matches.to_numpy())

    @cached_property
    def missing(self) -> pd.DataFrame:
        """Return the source's records that the file lacks although it covers their time."""
        return self.unmatched[self.unmatched["start"].between(*self._period) | self.unmatched["is_same_file"]]

    @cached_property
    def dropped(self) -> pd.DataFrame:
        """Return the missing records that still count, and are on days that both sides cover."""
        return self._on_shared_days(self.missing)

    @cached_property
    def sides(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the source's records and the file's, on the days that both cover."""
        return self._on_shared_days(self.stored), self._on_shared_days(self.batch.frame)

    @cached_property
    def is_changed(self) -> "pd.Series[bool]":
        """Mark the pairs whose amounts differ, although neither was still running or edited by hand."""
        old, new = self.old, self.new
        differs = (old["cents"] != new["cents"]) | (old["gpu_ms"] != new["gpu_ms"])
        is_running = matching.Pairs(old, new).either_running()
        return differs & ~is_running & ~is_edited_in_place(old, new) & (new["fixed"] == "")

    @cached_property
    def extra_seconds(self) -> int:
        """Return how much later the file's last record is than the source's last one in the same months."""
        starts = self.stored["start"][self.stored["kind"] != GONE].to_numpy()
        return int(self.batch.frame["start"].max() - starts.max(initial=0))

    @cached_property
    def claimed_rows(self) -> set[int]:
        """Return the index of each of the file's records that this source may already contain."""
        return set(self.matches.index) or set(self.sides[1].index)

    @cached_property
    def agreement(self) -> float:
        """Return the fraction of the source's shared days on which the file is identical."""
        days = set(day_numbers(self.sides[0]))
        differences = (self.added, self.dropped, self.old[self.is_changed])
        return len(days.difference(*map(day_numbers, differences))) / max(len(days), 1)

    @property
    def is_reimport(self) -> bool:
        """Return whether this very file was imported into the source before."""
        return bool(self.stored["is_same_file"].any())

    @property
    def is_named_source(self) -> bool:
        """Return whether the user said that the file is from this source."""
        return self.replies.get("source") == self.source

    def match_reworded(self) -> "Overlap":
        """Return the overlap with rows also matched by date and amount alone, so that they keep their edits."""
        if self.record_type not in REVISABLE:
            return self
        reworded = matching.pair_records(self.missing, self.added, matching.REWORDED_RULES)
        return replace(self, matches=pd.concat([self.matches, reworded]))

    def describe(self) -> str:
        """Return a sentence that compares the two sides, for a question."""
        if self.is_reimport:
            return f"This file was imported before with different answers, as {quoted(self.source)}."
        if self.record_type is RecordType.EXPORT:
            count = display.plural(self.is_changed.sum(), "record")
            return f"The ledger has different amounts for {count} in this export."
        old_usd, new_usd = (display.usd_exact(float(money.total(side))) for side in self.sides)
        first, last = (seconds_to_day(int(day) * SECONDS_PER_DAY) for day in self._shared_days)
        days = f"On {first}" if first == last else f"From {first} to {last}"
        return f"{days}, {quoted(self.source)} had {old_usd}, and this file has {new_usd}."

    @cached_property
    def _is_by_month(self) -> bool:
        """Return whether one of two bills has a single row for a charge's whole month."""
        stored, incoming = self.stored, self.batch.frame
        return self.record_type is RecordType.BILL and (
            "date" in self.replies or _is_monthly(stored, incoming) or _is_monthly(incoming, stored)
        )

    @cached_property
    def _period(self) -> tuple[int, int]:
        """Return the first and the last second that the file covers."""
        first, end = self.batch.period
        if self._is_by_month:
            return whole_months(first, end - 1)
        if self.record_type is RecordType.TABLE and first == self.stored["start"].min():
            # It starts where the source does, so it may be the whole table with its last rows deleted.
            return first, max(end - 1, self.stored["start"].max())
        return first, end - 1

    @cached_property
    def _shared_days(self) -> tuple[int, int]:
        first, last = self.stored["start"].min(), self.stored["start"].max()
        if self._is_by_month:
            first, last = whole_months(first, last)
        return max(first, self._period[0]) // SECONDS_PER_DAY, min(last, self._period[1]) // SECONDS_PER_DAY

    def _on_shared_days(self, records: pd.DataFrame) -> pd.DataFrame:
        return records[day_numbers(records).between(*self._shared_days) & (records["kind"] != GONE)]


def day_numbers(records: pd.DataFrame) -> "pd.Series[int]":
    """Return the day on which each record starts, counted from 1970."""
    return records["start"] // SECONDS_PER_DAY


def whole_months(first: int, last: int) -> tuple[int, int]:
    """Widen a period, in seconds since 1970, to the start of its first month and the end of its last."""
    return Month.of(seconds_to_day(first)).seconds[0], Month.of(seconds_to_day(last)).seconds[1]


def _is_monthly(records: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Return whether all rows are on the 1st. One such day may instead be a daily export that `other` continues."""
    days, other_days = (
        {seconds_to_day(start) for start in side["start"].unique()} for side in (records, other)
    )
    is_not_continued = len(other_days) > 1 and min(other_days).day > 2
    return all(day.day == 1 for day in days) and (len(days) > 1 or is_not_continued)


def find_overlaps(stored: pd.DataFrame, batch: Batch) -> list[Overlap]:
    """Compare the file with each source in `stored` that it may belong to."""
    incoming, record_type = batch.frame, batch.origin.record_type
    if record_type is RecordType.EXPORT:
        return [Overlap(batch, "", stored, matching.pair_records(stored, incoming, matching.EXPORT_RULES))]
    stored = _possible_matches(stored, batch)
    if record_type is RecordType.JOBS:
        matches = matching.pair_records(stored, incoming, matching.JOB_RULES)
        commonest_source = stored["source"].loc[matches].mode().head(1)
        return [Overlap(batch, source, stored, matches) for source in commonest_source]
    rules = matching.RUN_RULES if record_type is RecordType.RUNS else matching.LINE_RULES
    overlaps = []
    for source, records in stored.groupby("source"):
        in_range = incoming[incoming["start"].between(records["start"].min(), records["start"].max())]
        overlaps.append(Overlap(batch, str(source), records, matching.pair_records(records, in_range, rules)))
    return overlaps


def _possible_matches(stored: pd.DataFrame, batch: Batch) -> pd.DataFrame:
    """Return the records without manual entries, and without those known to come from elsewhere."""
    sources = stored["source"]
    if stored["is_same_file"].any():
        return stored[sources.isin(sources[stored["is_same_file"]].unique())]
    name = batch.origin.replies.get("source")
    is_other_kind = stored["job"] != ""
    if batch.origin.record_type is RecordType.JOBS:
        # Jobs with the same columns as a table are that table, read with different column choices.
        is_other_kind = (stored["line"] != 0) & (stored["columns_digest"] != batch.origin.columns_digest)
        if not (sources == name).any():
            name = None  # A new name may just be for a later export of the same cluster.
    other_sources = [source for source in sources.unique() if name and source != name and is_named(source)]
    # Where both sides state an account, that decides.
    accounts = set(batch.frame["account"].unique())
    has_account = (stored["account"] != "") & ("" not in accounts)
    is_elsewhere = sources.isin(["", *other_sources]).mask(has_account, ~stored["account"].isin(accounts))
    return stored[~is_elsewhere & ~is_other_kind]
