"""What a file means for each earlier source that it overlaps: a newer export, more rows, or another source."""

import re
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from costcore.base import display
from costcore.base.errors import quoted
from flopsheet.budget import matching, money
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
_CLOSE_TOTALS = 0.01


def label_of(file: str, import_id: int) -> str:
    """The name of a source that the user gave none."""
    return f"{file} #{import_id}"


def is_named(source: str) -> bool:
    return re.search(r" #\d+$", source) is None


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
    def changed(self) -> "pd.Series[bool]":
        """Pairs whose amounts differ, though neither was still running."""
        ours, theirs = self.ours, self.theirs
        differs = (ours[["cents", "gpu_ms"]] != theirs[["cents", "gpu_ms"]]).any(axis=1)
        # In format 1 these two held the amounts, and what differs besides was edited by hand.
        was_edited = (
            (ours["line"] == 0) & (ours["key"] == theirs["key"]) & (ours["progress"] == theirs["progress"])
        )
        return differs & ~was_edited & (ours["outcome"] != "running") & (theirs["outcome"] != "running")

    @cached_property
    def missing(self) -> pd.DataFrame:
        """The source's records in the file's period that the file lacks."""
        first, end = self.batch.period
        unpaired = self.old.drop(self.partner.to_numpy())
        return unpaired[unpaired["start"].between(first, end - 1) | unpaired["is_twin"]]

    @cached_property
    def shared_days(self) -> tuple[int, int]:
        old, (first, end) = _days(self.old), self.batch.period
        return max(old.min(), first // SECONDS_PER_DAY), min(old.max(), (end - 1) // SECONDS_PER_DAY)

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
        differing = pd.concat(
            [_days(added), _days(self._on_shared_days(self.missing)), _days(self.ours[self.changed])]
        )
        return len(days - set(differing)) / max(len(days), 1)

    @cached_property
    def verdict(self) -> str:
        """One of CHOICES, or _ASK."""
        nature, told = self.batch.origin.nature, self.batch.origin.replies
        if nature in (Nature.JOBS, Nature.EXPORT):
            return MERGE
        if self.old["is_twin"].any():
            is_unchanged = len(self.partner) == len(self.batch.frame) and not self._is_moved
            return MERGE if is_unchanged else _ASK
        if self._has_nothing_in_common and told.get("source") != self.source:
            return _ASK if nature is Nature.BILL and self._may_be_regrouped else ADD
        if nature is Nature.RUNS:
            return MERGE
        if self._is_moved and not self._is_declared:
            return _ASK if self.likeness >= 0.5 else ADD
        if len(self.partner) < _FEWEST_LOOKALIKES and self._rests_on_lookalikes:
            return _ASK
        return self._as_a_bill() if nature is Nature.BILL else self._as_a_table()

    def _as_a_bill(self) -> str:
        lost = self._on_shared_days(self.missing)
        if not self.changed.any() and lost.empty:
            return REPLACE if self._is_declared and not self._ends_earlier else MERGE
        # The parts of one large bill have the account in common, and few lines.
        is_sure = self.likeness >= 0.5 or (self._is_declared and len(self.partner) >= len(lost))
        return REPLACE if is_sure and not self._ends_earlier else _ASK

    def _as_a_table(self) -> str:
        """An export may start or end within a day. Rows that vanish in between need a word from the user."""
        lost = self._on_shared_days(self.missing)
        if not _days(lost).isin(self.shared_days).all():
            return _ASK
        if not self.changed.any():
            return MERGE
        return REPLACE if lost.empty and (self._is_declared or self.likeness >= 0.5) else _ASK

    @property
    def _is_declared(self) -> bool:
        """By the user's name for the source, or by a bill's own account."""
        by_account = all((side["account"] != "").all() for side in (self.old, self.batch.frame))
        origin = self.batch.origin
        return origin.replies.get("source") == self.source or (by_account and origin.nature is Nature.BILL)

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
    def _ends_earlier(self) -> bool:
        """Within its last month. It may then be the older export."""
        old, new = self.old["start"][self.old["kind"] != GONE], self.batch.frame["start"]
        return bool(old.max() > new.max())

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
        ours, theirs = (money.total(self._on_shared_days(side)) for side in (self.old, self.batch.frame))
        first, last = (day_of(int(day) * SECONDS_PER_DAY) for day in self.shared_days)
        return (
            f"{f'On {first}' if first == last else f'From {first} to {last}'} the ledger has "
            f"{display.usd_exact(float(ours))} from {quoted(self.source)}, and this file has "
            f"{display.usd_exact(float(theirs))}."
        )


def _days(records: pd.DataFrame) -> "pd.Series[int]":
    return records["start"] // SECONDS_PER_DAY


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
    return [(each, reply or each.verdict) for each in (*sure, *doubtful)]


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
    return [
        Overlap(batch, str(source), rows, matching.partners(rows, _near(new, rows), matching.LINE_RULES))
        for source, rows in old.groupby("source")
    ]


def _candidates(old: pd.DataFrame, batch: Batch) -> pd.DataFrame:
    """Without what is typed, or is known to be from elsewhere."""
    name, accounts = batch.origin.replies.get("source"), set(batch.frame["account"].unique())
    if old["is_twin"].any():
        return old[old["source"].isin(old["source"][old["is_twin"]].unique())]
    elsewhere = [
        each for each in old["source"].unique() if not each or (name and each != name and is_named(each))
    ]
    has_account = (old["account"] != "") & ("" not in accounts)
    is_apart = old["source"].isin(elsewhere).mask(has_account, ~old["account"].isin(accounts))
    is_other_kind = old["line"] != 0 if batch.origin.nature is Nature.JOBS else old["job"] != ""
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
