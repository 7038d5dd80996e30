"""What a file has in common with each earlier source, and what it lacks. `verdicts.py` judges that."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from costcore.base import display
from costcore.base.errors import quoted
from flopsheet.ledger import matching, money
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import GONE, SECONDS_PER_DAY, Batch, Nature, day_of

_CLEARLY_SHORTER = 0.9  # a tracker may trim a run's time a little when it ends


def label_of(file: str, import_id: int) -> str:
    """The name of a source that the user gave none."""
    return f"{file} (import {import_id})"


def is_named(source: str) -> bool:
    return re.search(r" \(import \d+\)$", source) is None


@dataclass(frozen=True, eq=False)
class Overlap:
    """`old` holds one source's records. Each knows its import's `format`, `shape`, and whether it `is_twin`:
    whether this very file brought it before."""

    batch: Batch
    source: str
    old: pd.DataFrame
    partner: "pd.Series[int]"

    @cached_property
    def ours(self) -> pd.DataFrame:
        """The old record of each pair, under the new one's label."""
        return self.old.loc[self.partner].set_axis(self.partner.index)

    @cached_property
    def theirs(self) -> pd.DataFrame:
        """The new record of each pair."""
        theirs = self.batch.frame.loc[self.partner.index]
        if self.batch.origin.nature is not Nature.RUNS:
            return theirs
        # A run that ended can be resumed. So the clearly longer record is the later one, whatever its state.
        before, after = (side["finish"] - side["start"] for side in (self.ours, theirs))
        progress = theirs["progress"].mask(after < _CLEARLY_SHORTER * before, self.ours["progress"])
        return theirs.assign(
            progress=progress.mask(before < _CLEARLY_SHORTER * after, self.ours["progress"] + 1)
        )

    @cached_property
    def seconds_further(self) -> int:
        """The seconds from the last stored record in the file's months to the file's last record."""
        starts = self.old["start"][self.old["kind"] != GONE].to_numpy()
        return int(self.batch.frame["start"].max() - starts.max(initial=0))

    @cached_property
    def edited_in_place(self) -> "pd.Series[bool]":
        """In format 1 the key and the rank held the amounts, so what differs besides was edited by hand."""
        ours, theirs = self.ours, self.theirs
        return (ours["line"] == 0) & (ours[["key", "progress"]] == theirs[["key", "progress"]]).all(axis=1)

    @cached_property
    def changed(self) -> "pd.Series[bool]":
        """Pairs whose amounts differ, though neither was still running, nor corrected by hand."""
        ours, theirs = self.ours, self.theirs
        differs = (ours[["cents", "gpu_ms"]] != theirs[["cents", "gpu_ms"]]).any(axis=1)
        has_ended = (ours["outcome"] != "running") & (theirs["outcome"] != "running")
        return differs & has_ended & ~self.edited_in_place & (theirs["fixed"] == "")

    @cached_property
    def _by_month(self) -> bool:
        """One of two bills has a single row for a charge's whole month."""
        origin, new = self.batch.origin, self.batch.frame
        return origin.nature is Nature.BILL and (
            "date" in origin.replies or _is_monthly(self.old, new) or _is_monthly(new, self.old)
        )

    @cached_property
    def _span(self) -> tuple[int, int]:
        """The first and the last second that the file speaks for."""
        first, end = self.batch.period
        if self._by_month:
            return Month.of(day_of(first)).seconds[0], Month.of(day_of(end - 1)).seconds[1]
        if self.batch.origin.nature is Nature.TABLE and first == self.old["start"].min():
            # It starts as the source does, so it may be the whole table without its last rows.
            return first, max(end - 1, self.old["start"].max())
        return first, end - 1

    @cached_property
    def missing(self) -> pd.DataFrame:
        """The source's records that the file lacks, though it speaks for their time."""
        unpaired = self.old.drop(self.partner.to_numpy())
        return unpaired[unpaired["start"].between(*self._span) | unpaired["is_twin"]]

    @property
    def beside(self) -> pd.DataFrame:
        """The source's records in the file's months that the file lacks."""
        unpaired = self.old.drop(self.partner.to_numpy())
        return unpaired[unpaired["kind"] != GONE]

    @cached_property
    def lost(self) -> pd.DataFrame:
        return self._on_shared_days(self.missing)

    @cached_property
    def _shared_days(self) -> tuple[int, int]:
        first, last = self.old["start"].min(), self.old["start"].max()
        if self._by_month:
            first, last = Month.of(day_of(first)).seconds[0], Month.of(day_of(last)).seconds[1]
        return max(first, self._span[0]) // SECONDS_PER_DAY, min(last, self._span[1]) // SECONDS_PER_DAY

    def _on_shared_days(self, records: pd.DataFrame) -> pd.DataFrame:
        return records[days_of(records).between(*self._shared_days) & (records["kind"] != GONE)]

    @cached_property
    def sides(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The source's records and the file's, on the days that both speak for."""
        return self._on_shared_days(self.old), self._on_shared_days(self.batch.frame)

    @cached_property
    def claimed(self) -> set[int]:
        """The file's rows that this source may already hold."""
        return set(self.partner.index if len(self.partner) else self.sides[1].index)

    @cached_property
    def likeness(self) -> float:
        """The share of the days in both on which the two say just the same."""
        days = set(days_of(self.sides[0]))
        added = self.batch.frame.drop(self.partner.index)
        differing = pd.concat([days_of(added), days_of(self.lost), days_of(self.ours[self.changed])])
        return len(days - set(differing)) / max(len(days), 1)

    @property
    def adds_nothing(self) -> bool:
        return len(self.partner) == len(self.batch.frame)

    @property
    def has_its_name(self) -> bool:
        return self.batch.origin.replies.get("source") == self.source

    def reworded(self) -> "Overlap":
        """Once the user has said that it is the same source, a row keeps its corrections under other words."""
        if self.batch.origin.nature not in (Nature.BILL, Nature.TABLE):
            return self
        added = self.batch.frame.drop(self.partner.index)
        more = matching.partners(self.missing, added, matching.REWORDED_RULES)
        return replace(self, partner=pd.concat([self.partner, more]))

    @property
    def sentence(self) -> str:
        if self.old["is_twin"].any():
            return f"This file was imported before with other answers, as {quoted(self.source)}."
        if self.batch.origin.nature is Nature.EXPORT:
            return f"The ledger has other amounts for {display.plural(self.changed.sum(), 'record')} of this export."
        ours, theirs = map(money.total, self.sides)
        first, last = (day_of(int(day) * SECONDS_PER_DAY) for day in self._shared_days)
        return (
            f"{f'On {first}' if first == last else f'From {first} to {last}'}, {quoted(self.source)} had "
            f"{display.usd_exact(float(ours))}, and this file has "
            f"{display.usd_exact(float(theirs))}."
        )


def days_of(records: pd.DataFrame) -> "pd.Series[int]":
    return records["start"] // SECONDS_PER_DAY


def _is_monthly(records: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Rows of one 1st may also be a day's export, which the `other` follows day by day or from the 2nd."""
    days, others = ({day_of(start) for start in side["start"].unique()} for side in (records, other))
    return all(day.day == 1 for day in days) and (len(days) > 1 or (len(others) > 1 and min(others).day > 2))


def overlaps_of(old: pd.DataFrame, batch: Batch) -> list[Overlap]:
    new, nature = batch.frame, batch.origin.nature
    if nature is Nature.EXPORT:
        return [Overlap(batch, "", old, matching.partners(old, new, matching.EXPORT_RULES))]
    old = _candidates(old, batch)
    if old.empty:
        return []
    if nature is Nature.JOBS:
        partner = matching.partners(old, new, matching.JOB_RULES)
        sources = old["source"].loc[partner].mode()
        return [Overlap(batch, source, old, partner) for source in sources[:1]]
    rules = matching.RUN_RULES if nature is Nature.RUNS else matching.LINE_RULES
    return [
        Overlap(batch, str(source), rows, matching.partners(rows, _near(new, rows), rules))
        for source, rows in old.groupby("source")
    ]


def _candidates(old: pd.DataFrame, batch: Batch) -> pd.DataFrame:
    """Without what is typed, or is known to be from elsewhere."""
    is_jobs, accounts = batch.origin.nature is Nature.JOBS, set(batch.frame["account"].unique())
    name = batch.origin.replies.get("source")
    if is_jobs and not (old["source"] == name).any():
        name = None  # A new name may only be that of a later export.
    if old["is_twin"].any():
        return old[old["source"].isin(old["source"][old["is_twin"]].unique())]
    elsewhere = [
        each for each in old["source"].unique() if not each or (name and each != name and is_named(each))
    ]
    has_account = (old["account"] != "") & ("" not in accounts)
    is_apart = old["source"].isin(elsewhere).mask(has_account, ~old["account"].isin(accounts))
    # Jobs with the same columns as a table are that table, read with other corrections.
    is_table = (old["line"] != 0) & (old["shape"] != batch.origin.shape)
    is_other_kind = is_table if is_jobs else old["job"] != ""
    return old[~is_apart & ~is_other_kind]


def _near(new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    return new[new["start"].between(old["start"].min(), old["start"].max())]
