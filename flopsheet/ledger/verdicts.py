"""What a file is to each source that it overlaps: a newer export, more rows, or another source."""

import json

import pandas as pd

from flopsheet.files.questions import Question
from flopsheet.ledger.entries import GONE, UNASSIGNED, Batch, Nature
from flopsheet.ledger.matching import unsaid
from flopsheet.ledger.overlap import Overlap, days_of, is_named, overlaps_of

REPLACE, MERGE, ADD = "replace", "merge", "add"
CHOICES = {
    REPLACE: "a newer export of that source: it replaces the earlier one for its days",
    MERGE: "more rows of that source: add only those that the ledger lacks",
    ADD: "another source: keep both",
}
_ASK = "ask"
_ALIKE = 0.5  # the share of days on which one source's exports agree
# Equal amounts on one day may be chance, where nothing else says that two rows are one.
_FEWEST_LOOKALIKES = 3
_FEWEST_AMOUNTS = 4  # different ones, which two sources do not share by chance
_CLOSE_TOTALS = 0.01
_SAME_RATE = 0.005  # two days whose changes differ by less than this share have changed alike


def decided(old: pd.DataFrame, batch: Batch, reply: str | None) -> list[tuple[Overlap, str]]:
    """Each source that the file belongs to, with REPLACE or MERGE. Raises a Question where that is unclear."""
    if reply == ADD:
        return []
    found = {
        each: _verdict(each) for each in sorted(overlaps_of(old, batch), key=lambda each: -each.likeness)
    }
    named = [each for each in found if each.has_its_name]
    sure = _without_rivals([*named, *(each for each in found if found[each] in (REPLACE, MERGE))])
    doubtful = [each for each in found if found[each] == _ASK and not _has_rival(each, sure)]
    if asked := [each for each in (*sure, *doubtful) if found[each] == _ASK and reply is None]:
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
        (each.reworded() if reply == REPLACE else each, reply or found[each]) for each in (*sure, *doubtful)
    ]


def _has_rival(overlap: Overlap, others: list[Overlap]) -> bool:
    """Two sources that both may hold a row were told apart before, so the file is from one of them."""
    return any(overlap is other or overlap.claimed & other.claimed for other in others)


def _without_rivals(overlaps: list[Overlap]) -> list[Overlap]:
    kept: list[Overlap] = []
    for each in overlaps:
        kept += [] if _has_rival(each, kept) else [each]
    return kept


def _verdict(each: Overlap) -> str:
    """One of CHOICES, or _ASK."""
    origin = each.batch.origin
    if origin.nature is Nature.JOBS:
        is_renamed = "source" in origin.replies and is_named(each.source) and not each.has_its_name
        return _ASK if is_renamed and (each.ours["account"] == "").any() else MERGE
    if origin.nature is Nature.EXPORT:
        # Two people's ledgers may hold two accounts' bills under the same keys.
        return _ASK if each.changed.any() else MERGE
    if each.old["is_twin"].any():
        if not each.adds_nothing or _is_moved(each):
            return _ASK
        return REPLACE if _is_read_again(each) else MERGE
    if _has_nothing_in_common(each) and not each.has_its_name:
        return _ASK if _may_be_relabelled(each) or _may_be_regrouped(each) else ADD
    if _rests_on_lookalikes(each):
        return _ASK
    if origin.nature is Nature.RUNS:
        return MERGE
    if _is_moved(each) and not _is_declared(each):
        return _ASK if each.likeness >= _ALIKE else ADD
    return _as_a_bill(each) if origin.nature is Nature.BILL else _as_a_table(each)


def _is_read_again(each: Overlap) -> bool:
    """Return whether the bill's records came from this very file and answers, so that only the reader differs."""
    origin = each.batch.origin
    is_own = (each.ours["digest"] == origin.digest) & (each.ours["replies"] == json.dumps(origin.replies))
    return origin.nature is Nature.BILL and each.missing.empty and bool(is_own.all())


def _as_a_bill(each: Overlap) -> str:
    if not each.changed.any() and each.lost.empty:
        if each.seconds_further < 0 or _was_exported_later(each) is False:
            # What an older export has besides, on the same days, may have been withdrawn since.
            return MERGE if each.sides[1].index.isin(each.partner.index).all() else _ASK
        return _ASK if each.adds_nothing and _changes_projects(each) else REPLACE
    if _may_be_filtered(each) or not _is_newer_bill(each):
        return _ASK
    # The parts of one large bill have the account in common, and few lines. Two accounts may share a flat fee.
    is_same_bill = each.likeness >= _ALIKE or (_is_declared(each) and len(each.partner) >= len(each.lost))
    return REPLACE if is_same_bill else _ASK


def _was_exported_later(each: Overlap) -> bool | None:
    """Return whether the file's export time is after the source's, or None if those do not tell."""
    ours, theirs = each.old["exported_at"].max(), each.batch.origin.exported_at
    if not ours or not theirs or ours == theirs:
        return None
    return bool(theirs > ours)


def _is_newer_bill(each: Overlap) -> bool:
    """Return whether the file shows that it was exported after the source's records.

    With no export time, it does if it goes on for longer, has more charges, has grown most on its last day, or
    discounts every day alike. Of two exports that differ, at most one passes this test against the other.
    """
    if (is_later := _was_exported_later(each)) is not None:
        return is_later
    ours, theirs = (side["cents"].abs().groupby(days_of(side)).sum() for side in each.sides)
    growth = (theirs.reindex(ours.index, fill_value=0) / ours - 1).dropna()
    if each.seconds_further != 0:
        # An old export may end on a fee that is dated ahead. Then it lacks the source's last day.
        return each.seconds_further > 0 and not (growth.tail(1) == -1).any()
    if growth.empty or len(each.lost) or (each.ours["kind"] == GONE).any():
        return False
    last, earlier = growth.iloc[-1], growth.iloc[:-1]
    has_grown = last > 0 and (last > earlier + _SAME_RATE).all()
    is_discounted = last < 0 and not earlier.empty and growth.max() - growth.min() <= _SAME_RATE
    return bool(not each.adds_nothing or has_grown or is_discounted)


def _changes_projects(each: Overlap) -> bool:
    """Return whether the file's own tags would move charges from one project to another."""
    ours, theirs = (side["project"].str.casefold() for side in (each.ours, each.theirs))
    is_stated = ~unsaid(each.ours["project"]) & ~unsaid(each.theirs["project"])
    is_moved = (ours != theirs) & is_stated & (each.ours["request"] == "") & (each.theirs["request"] == "")
    return "project" not in each.batch.origin.replies and bool((is_moved & ~each.edited_in_place).any())


def _as_a_table(each: Overlap) -> str:
    """A row that has vanished may have been deleted, reworded, or never in this table."""
    is_an_excerpt = each.adds_nothing and (each.lost["start"] >= each.batch.frame["start"].max()).all()
    if not each.changed.any() and (each.lost.empty or is_an_excerpt):
        return MERGE
    ours, theirs = (side.loc[each.changed, ["cents", "gpu_ms"]].abs() for side in (each.ours, each.theirs))
    has_only_grown = (theirs >= ours).all(axis=None) and not (each.ours["kind"] == GONE).any()
    is_newer = each.seconds_further > 0 or (each.seconds_further == 0 and has_only_grown)
    return REPLACE if is_newer and each.lost.empty and each.likeness >= _ALIKE else _ASK


def _is_declared(each: Overlap) -> bool:
    """By the user's name for the source, or by a bill's own account."""
    by_account = all((side["account"] != "").all() for side in (each.old, each.batch.frame))
    return each.has_its_name or (by_account and each.batch.origin.nature is Nature.BILL)


def _is_moved(each: Overlap) -> bool:
    """The user puts the file in a project that the source was not in."""
    project = each.batch.origin.replies.get("project")
    earlier = {name.casefold() for name in each.old["project"].unique()}
    is_first = earlier == {UNASSIGNED.casefold()} and not each.old["is_twin"].any()
    return project is not None and project.casefold() not in earlier and not is_first


def _has_nothing_in_common(each: Overlap) -> bool:
    """Under other columns, a day and a project alone do not make two amounts one charge."""
    is_vague = (each.ours[["name", "user"]] == "").all(axis=1)
    return bool((is_vague & each.changed & ~each.ours["shape"].isin(("", each.batch.origin.shape))).all())


def _rests_on_lookalikes(each: Overlap) -> bool:
    differ = each.ours[["line", "key"]] != each.theirs[["line", "key"]]
    return 0 < len(differ) < _FEWEST_LOOKALIKES and bool(differ.all(axis=None))


def _may_be_filtered(each: Overlap) -> bool:
    """A withdrawn charge is one thing. A project, or a service that ran for days, is another."""
    lost, new = each.lost, each.batch.frame
    is_of_a_kept_project = lost["project"].isin([*new["project"].unique(), *each.ours["project"].unique()])
    return not is_of_a_kept_project.all() or days_of(lost[~lost["name"].isin(new["name"])]).nunique() > 2


def _may_be_relabelled(each: Overlap) -> bool:
    """Under other names, it has the same amounts at the same times."""
    ours, theirs = (side[["start", "cents"]] for side in each.sides)
    common = ours.merge(theirs.drop_duplicates())
    return common["cents"].nunique() >= _FEWEST_AMOUNTS and len(common) >= 0.9 * len(ours)


def _may_be_regrouped(each: Overlap) -> bool:
    """One bill, grouped in two ways or taken from two places, has no line in common with itself."""
    ours, theirs = (side["cents"].sum() for side in each.sides)
    if each.batch.origin.nature is not Nature.BILL or not ours or not theirs:
        return False
    if _is_declared(each):
        # With the same columns, names on one side only mean that the columns were given other roles.
        ours_named, theirs_named = ((side["name"] != "").any() for side in each.sides)
        return bool((each.old["shape"] != each.batch.origin.shape).any() or ours_named != theirs_named)
    is_same_format = (each.old["format"] == each.batch.format).any() and not _is_moved(each)
    return bool(is_same_format or abs(ours - theirs) <= _CLOSE_TOTALS * abs(ours))
