"""What a file means for each earlier source that it overlaps: a newer export, more rows, or another source."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from costcore.base import display
from costcore.base.errors import quoted
from flopsheet.budget import matching, money
from flopsheet.budget.calendar import Month
from flopsheet.budget.entries import GONE, SECONDS_PER_DAY, UNASSIGNED, Batch, Nature, day_of
from flopsheet.tables.questions import Question

REPLACE, MERGE, ADD = "replace", "merge", "add"
CHOICES = {
    REPLACE: "a newer export of that source: it replaces the earlier one for its days",
    MERGE: "more rows of that source: add only those that the ledger lacks",
    ADD: "another source: keep both",
}
_ASK = "ask"
# Equal amounts on one day may be chance, where nothing else says that two rows are one.
_FEWEST_LOOKALIKES = 3
_FEWEST_AMOUNTS = 4  # different ones, which two sources do not share by chance
_CLOSE_TOTALS = 0.01


def label_of(file: str, import_id: int) -> str:
    """The name of a source that the user gave none."""
    return f"{file} (import {import_id})"


def is_named(source: str) -> bool:
    return re.search(r" \(import \d+\)$", source) is None


@dataclass(frozen=True)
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
        return self.batch.frame.loc[self.partner.index]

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
    def _lost(self) -> pd.DataFrame:
        return self._on_shared_days(self.missing)

    @cached_property
    def shared_days(self) -> tuple[int, int]:
        first, last = self.old["start"].min(), self.old["start"].max()
        if self._by_month:
            first, last = Month.of(day_of(first)).seconds[0], Month.of(day_of(last)).seconds[1]
        return max(first, self._span[0]) // SECONDS_PER_DAY, min(last, self._span[1]) // SECONDS_PER_DAY

    def _on_shared_days(self, records: pd.DataFrame) -> pd.DataFrame:
        return records[_days(records).between(*self.shared_days) & (records["kind"] != GONE)]

    @cached_property
    def claimed(self) -> set[int]:
        """The file's rows that this source may already hold."""
        return set(self.partner.index if len(self.partner) else self._on_shared_days(self.batch.frame).index)

    @cached_property
    def likeness(self) -> float:
        """The share of the days in both on which the two say just the same."""
        days = set(_days(self._on_shared_days(self.old)))
        added = self.batch.frame.drop(self.partner.index)
        differing = pd.concat([_days(added), _days(self._lost), _days(self.ours[self.changed])])
        return len(days - set(differing)) / max(len(days), 1)

    @cached_property
    def verdict(self) -> str:
        """One of CHOICES, or _ASK."""
        nature = self.batch.origin.nature
        if nature is Nature.JOBS:
            is_renamed = (
                is_named(self.source) and self.batch.origin.replies.get("source", self.source) != self.source
            )
            return _ASK if is_renamed and (self.ours["account"] == "").any() else MERGE
        if nature is Nature.EXPORT:
            # Two people's ledgers may hold two accounts' bills under the same keys.
            return _ASK if self.changed.any() else MERGE
        if self.old["is_twin"].any():
            return MERGE if self._adds_nothing and not self._is_moved else _ASK
        if self._has_nothing_in_common and not self._has_its_name:
            return (
                _ASK if self._may_be_relabelled or (nature is Nature.BILL and self._may_be_regrouped) else ADD
            )
        if len(self.partner) < _FEWEST_LOOKALIKES and self._rests_on_lookalikes:
            return _ASK
        if nature is Nature.RUNS:
            return MERGE
        if self._is_moved and not self._is_declared:
            return _ASK if self.likeness >= 0.5 else ADD
        return self._as_a_bill() if nature is Nature.BILL else self._as_a_table()

    def _as_a_bill(self) -> str:
        if not self.changed.any() and self._lost.empty:
            return MERGE if self._days_further < 0 else REPLACE
        if self._days_further < 0 or self._may_be_filtered:
            return _ASK
        if self._is_declared:
            # The parts of one large bill have the account in common, and few lines.
            return REPLACE if self.likeness >= 0.5 or len(self.partner) >= len(self._lost) else _ASK
        # Two accounts may share a flat fee, so it must also look newer: by more days, or a last day that grew.
        ours, theirs = self.ours[self.changed], self.theirs[self.changed]
        grew = (ours["start"] == self.old["start"].max()) & (theirs["cents"] > ours["cents"])
        is_newer = self._days_further > 0 or (grew.all() and self._lost.empty)
        return REPLACE if self.likeness >= 0.5 and is_newer else _ASK

    def _as_a_table(self) -> str:
        """A row that has vanished may have been deleted, reworded, or never in this table."""
        if not self.changed.any() and (self._lost.empty or self._is_an_excerpt):
            return MERGE
        return REPLACE if self._lost.empty and self.likeness >= 0.5 else _ASK

    @property
    def _adds_nothing(self) -> bool:
        return len(self.partner) == len(self.batch.frame)

    @property
    def _is_an_excerpt(self) -> bool:
        """The source's own rows, up to some point."""
        return self._adds_nothing and bool(self._lost["start"].min() >= self.batch.frame["start"].max())

    @property
    def _has_its_name(self) -> bool:
        return self.batch.origin.replies.get("source") == self.source

    @property
    def _is_declared(self) -> bool:
        """By the user's name for the source, or by a bill's own account."""
        by_account = all((side["account"] != "").all() for side in (self.old, self.batch.frame))
        return self._has_its_name or (by_account and self.batch.origin.nature is Nature.BILL)

    @property
    def _is_moved(self) -> bool:
        """The user puts the file in a project that the source was not in."""
        project = self.batch.origin.replies.get("project")
        earlier = {name.casefold() for name in self.old["project"].unique()}
        is_first = earlier == {UNASSIGNED.casefold()} and not self.old["is_twin"].any()
        return project is not None and project.casefold() not in earlier and not is_first

    @property
    def _has_nothing_in_common(self) -> bool:
        """Under other columns, a day and a project alone do not make two amounts one charge."""
        ours = self.ours
        is_vague = (ours[["name", "user"]] == "").all(axis=1) & (ours["shape"] != self.batch.origin.shape)
        return bool((is_vague & self.changed & (ours["shape"] != "")).all())

    @property
    def _rests_on_lookalikes(self) -> bool:
        return bool(
            (self.ours[["line", "key"]] != self.theirs[["line", "key"]]).all(axis=None) and len(self.ours)
        )

    @property
    def _days_further(self) -> int:
        """Below zero, the file may be the older export. `old` reaches only to the end of the file's last month."""
        old = _days(self.old[self.old["kind"] != GONE]).to_numpy()
        return int(_days(self.batch.frame).max() - old.max(initial=0))

    @property
    def _may_be_filtered(self) -> bool:
        """A withdrawn charge is one thing. A project, or a service that ran for days, is another."""
        lost, new = self._lost, self.batch.frame
        is_gone = ~lost["name"].isin(new["name"].unique())
        projects = (
            set(lost["project"].unique()) - set(new["project"].unique()) - set(self.ours["project"].unique())
        )
        return bool(projects) or _days(lost[is_gone]).nunique() > 2

    @property
    def _may_be_relabelled(self) -> bool:
        """Under other names, it has the same amounts at the same times."""
        ours, theirs = (
            self._on_shared_days(side)[["start", "cents"]] for side in (self.old, self.batch.frame)
        )
        common = ours.merge(theirs.drop_duplicates())
        return common["cents"].nunique() >= _FEWEST_AMOUNTS and len(common) >= 0.9 * len(ours)

    @property
    def _may_be_regrouped(self) -> bool:
        """One bill, grouped in two ways or taken from two places, has no line in common with itself."""
        ours, theirs = (self._on_shared_days(side)["cents"].sum() for side in (self.old, self.batch.frame))
        if not ours or not theirs:
            return False
        is_laid_out_alike = (self.old["shape"] == self.batch.origin.shape).all()
        if self._is_declared:
            return not is_laid_out_alike
        is_same_format = (self.old["format"] == self.batch.format).any() and not self._is_moved
        return bool(is_same_format or abs(ours - theirs) <= _CLOSE_TOTALS * abs(ours))

    @property
    def sentence(self) -> str:
        if self.old["is_twin"].any():
            return f"This file was imported before with other answers, as {quoted(self.source)}."
        if self.batch.origin.nature is Nature.EXPORT:
            return f"The ledger has other amounts for {display.plural(self.changed.sum(), 'record')} of this export."
        ours, theirs = (money.total(self._on_shared_days(side)) for side in (self.old, self.batch.frame))
        first, last = (day_of(int(day) * SECONDS_PER_DAY) for day in self.shared_days)
        return (
            f"{f'On {first}' if first == last else f'From {first} to {last}'}, {quoted(self.source)} had "
            f"{display.usd_exact(float(ours))}, and this file has "
            f"{display.usd_exact(float(theirs))}."
        )


def _days(records: pd.DataFrame) -> "pd.Series[int]":
    return records["start"] // SECONDS_PER_DAY


def _is_monthly(records: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Rows of one 1st may also be a day's export, which the `other` follows day by day or from the 2nd."""
    days, others = ({day_of(start) for start in side["start"].unique()} for side in (records, other))
    return all(day.day == 1 for day in days) and (len(days) > 1 or (len(others) > 1 and min(others).day > 2))


def decided(old: pd.DataFrame, batch: Batch, reply: str | None) -> list[tuple[Overlap, str]]:
    """Each source that the file belongs to, with REPLACE or MERGE. Raises a Question where that is unclear."""
    if reply == ADD:
        return []
    found = sorted(_overlaps(old, batch), key=lambda each: -each.likeness)
    named = [each for each in found if each.source == batch.origin.replies.get("source")]
    sure = _without_rivals([*named, *(each for each in found if each.verdict in (REPLACE, MERGE))])
    doubtful = [each for each in found if each.verdict == _ASK and not _has_rival(each, sure)]
    if asked := [each for each in (*sure, *doubtful) if each.verdict == _ASK and reply is None]:
        sentences = " ".join(each.sentence for each in asked[:3])
        # With no row in common, a merge would count all of it twice.
        can_merge = any(len(each.partner) for each in asked)
        choices = {name: meaning for name, meaning in CHOICES.items() if can_merge or name != MERGE}
        raise Question(f"{sentences} What is {batch.file}?", "overlap", choices)
    is_unplaced = reply == REPLACE and not sure and not doubtful
    if is_unplaced:
        doubtful = [each for each in found if len(each.missing)]
    if len(_without_rivals(doubtful)) < len(doubtful) or (is_unplaced and doubtful):
        raise Question(
            f"Which source is {batch.file} from?", "source", {each.source: each.sentence for each in doubtful}
        )
    return [
        (_reworded(each) if reply == REPLACE else each, reply or each.verdict) for each in (*sure, *doubtful)
    ]


def _reworded(each: Overlap) -> Overlap:
    """Once the user has said that it is the same source, a row keeps its corrections under other words."""
    if each.batch.origin.nature not in (Nature.BILL, Nature.TABLE):
        return each
    more = matching.partners(each.missing, each.batch.frame.drop(each.partner.index), matching.REWORDED_RULES)
    return replace(each, partner=pd.concat([each.partner, more]))


def _overlaps(old: pd.DataFrame, batch: Batch) -> list[Overlap]:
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
    is_other_kind = old["line"] != 0 if is_jobs else old["job"] != ""
    return old[~is_apart & ~is_other_kind]


def _near(new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    return new[new["start"].between(old["start"].min(), old["start"].max())]


def _has_rival(overlap: Overlap, others: list[Overlap]) -> bool:
    """Two sources that both may hold a row were told apart before, so the file is from one of them."""
    return any(overlap is other or overlap.claimed & other.claimed for other in others)


def _without_rivals(overlaps: list[Overlap]) -> list[Overlap]:
    kept: list[Overlap] = []
    for each in overlaps:
        kept += [] if _has_rival(each, kept) else [each]
    return kept
