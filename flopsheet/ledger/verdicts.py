"""Decides whether a file is a newer export of a source, more rows of it, or a different source."""

import json

from flopsheet.files.questions import Question
from flopsheet.ledger.entries import GONE, UNASSIGNED, RecordType
from flopsheet.ledger.import_format_1 import is_edited_in_place, is_format_1
from flopsheet.ledger.matching import is_blank
from flopsheet.ledger.overlap import Overlap, day_numbers, is_named

REPLACE, MERGE, ADD = "replace", "merge", "add"
CHOICES = {
    REPLACE: "a newer export of that source: replace the earlier one for the days that it covers",
    MERGE: "more rows of that source: add only those that the ledger lacks",
    ADD: "a different source: keep both",
}
_ASK = "ask"
_MIN_AGREEMENT = 0.5  # the fraction of shared days on which two exports of one source are identical
_MIN_LOOKALIKES = 3  # fewer rows that match only by date and amount may be chance
_MIN_SHARED_AMOUNTS = 4  # two sources do not share this many different amounts by chance
_TOTAL_TOLERANCE = 0.01
_GROWTH_TOLERANCE = 0.005


def decide(overlaps: list[Overlap], reply: str | None) -> dict[Overlap, str]:
    """Return REPLACE or MERGE for each source that the file belongs to. `reply` is the user's `--overlap`.

    Raises:
        Question: It is unclear how the file relates to a source, or which of several it is from.
    """
    if reply == ADD:
        return {}
    ranked = sorted(overlaps, key=lambda overlap: -overlap.agreement)
    verdicts = {overlap: _verdict(overlap) for overlap in ranked}
    named = [overlap for overlap in ranked if overlap.is_named_source]
    certain = _drop_conflicts(
        named + [overlap for overlap in ranked if verdicts[overlap] in (REPLACE, MERGE)]
    )
    unclear = [
        overlap for overlap in ranked if verdicts[overlap] == _ASK and not _conflicts(overlap, certain)
    ]

    to_ask = [overlap for overlap in certain + unclear if verdicts[overlap] == _ASK]
    if to_ask and reply is None:
        choices = dict(CHOICES)
        if all(overlap.matches.empty for overlap in to_ask):
            del choices[MERGE]  # With no row in common, a merge would count everything twice.
        comparisons = " ".join(overlap.describe() for overlap in to_ask[:3])
        raise Question(f"{comparisons} What is {to_ask[0].batch.file}?", "overlap", choices)

    has_nothing_to_replace = reply == REPLACE and not certain and not unclear
    if has_nothing_to_replace:
        unclear = [overlap for overlap in ranked if len(overlap.missing)]
    if _drop_conflicts(unclear) != unclear or (has_nothing_to_replace and unclear):
        sources = {overlap.source: overlap.describe() for overlap in unclear}
        raise Question(f"Which source is {unclear[0].batch.file} from?", "source", sources)
    if reply == REPLACE:
        return {overlap.match_reworded(): REPLACE for overlap in certain + unclear}
    return {overlap: reply or verdicts[overlap] for overlap in certain + unclear}


def _conflicts(overlap: Overlap, others: list[Overlap]) -> bool:
    """Return whether another source may contain the same rows. The file can be from only one of them."""
    return any(overlap is other or overlap.claimed_rows & other.claimed_rows for other in others)


def _drop_conflicts(overlaps: list[Overlap]) -> list[Overlap]:
    """Return the overlaps that conflict with no earlier one."""
    accepted: list[Overlap] = []
    for overlap in overlaps:
        if not _conflicts(overlap, accepted):
            accepted.append(overlap)
    return accepted


def _ask_if(is_unclear: object, otherwise: str) -> str:
    return _ASK if is_unclear else otherwise


def _verdict(overlap: Overlap) -> str:
    """Return one of CHOICES, or _ASK."""
    if overlap.record_type is RecordType.JOBS:
        is_renamed = "source" in overlap.replies and is_named(overlap.source) and not overlap.is_named_source
        return _ask_if(is_renamed and (overlap.old["account"] == "").any(), MERGE)
    if overlap.record_type is RecordType.EXPORT:
        # Two people's ledgers may hold two accounts' bills under the same keys.
        return _ask_if(overlap.is_changed.any(), MERGE)
    if overlap.is_reimport:
        verdict = REPLACE if _only_the_reader_changed(overlap) else MERGE
        return _ask_if(len(overlap.added) or _is_in_new_project(overlap), verdict)
    if _has_nothing_in_common(overlap) and not overlap.is_named_source:
        # Format 1 misread some files, and then neither their keys nor their amounts match.
        may_be_misread = is_format_1(overlap.sides[0]).any()
        return _ask_if(may_be_misread or _may_be_renamed(overlap) or _may_be_regrouped(overlap), ADD)
    if _has_only_lookalikes(overlap):
        return _ASK
    if overlap.record_type is RecordType.RUNS:
        return MERGE
    if _is_in_new_project(overlap) and not _is_identified(overlap):
        return _ask_if(overlap.agreement >= _MIN_AGREEMENT, ADD)
    if overlap.record_type is RecordType.BILL:
        return _bill_verdict(overlap)
    return _table_verdict(overlap)


def _bill_verdict(overlap: Overlap) -> str:
    is_exported_later = _is_exported_later(overlap)
    if not overlap.is_changed.any() and overlap.dropped.empty:
        if overlap.extra_seconds < 0 or is_exported_later is False:
            # A charge that only the older export has may have been withdrawn since.
            return _ask_if(overlap.sides[1].index.isin(overlap.added.index).any(), MERGE)
        return _ask_if(overlap.added.empty and _tags_change_projects(overlap), REPLACE)
    is_newer = _looks_newer(overlap) if is_exported_later is None else is_exported_later
    # The parts of one large bill share an account and few lines. Two accounts may share a flat fee.
    is_same_bill = overlap.agreement >= _MIN_AGREEMENT or (
        _is_identified(overlap) and len(overlap.matches) >= len(overlap.dropped)
    )
    return _ask_if(_may_be_filtered(overlap) or not is_newer or not is_same_bill, REPLACE)


def _table_verdict(overlap: Overlap) -> str:
    """Judge a plain table, in which a missing row may have been deleted, reworded or never included."""
    is_excerpt = (
        overlap.added.empty and (overlap.dropped["start"] >= overlap.batch.frame["start"].max()).all()
    )
    if not overlap.is_changed.any() and (overlap.dropped.empty or is_excerpt):
        return MERGE
    old, new = (
        side.loc[overlap.is_changed, ["cents", "gpu_ms"]].abs() for side in (overlap.old, overlap.new)
    )
    has_only_grown = (new >= old).all(axis=None) and not (overlap.old["kind"] == GONE).any()
    is_newer = overlap.extra_seconds > 0 or (overlap.extra_seconds == 0 and has_only_grown)
    return _ask_if(not is_newer or len(overlap.dropped) or overlap.agreement < _MIN_AGREEMENT, REPLACE)


def _only_the_reader_changed(overlap: Overlap) -> bool:
    """Return whether a bill's records all came from this very file, with the same answers."""
    old = overlap.old
    is_same = (old["digest"] == overlap.batch.origin.digest) & (old["replies"] == json.dumps(overlap.replies))
    return overlap.record_type is RecordType.BILL and overlap.missing.empty and bool(is_same.all())


def _is_exported_later(overlap: Overlap) -> bool | None:
    """Return whether the file's export time is after the source's, or None if those do not tell."""
    old, new = overlap.stored["exported_at"].max(), overlap.batch.origin.exported_at
    if not old or not new or old == new:
        return None
    return bool(new > old)


def _looks_newer(overlap: Overlap) -> bool:
    """Return whether a bill with no export time is evidently newer than the source.

    It is if it ends later, has more charges, has grown most on its last day, or discounts every day equally.
    Of two exports that differ, at most one passes this test against the other.
    """
    old, new = (side["cents"].abs().groupby(day_numbers(side)).sum() for side in overlap.sides)
    growth = (new.reindex(old.index, fill_value=0) / old - 1).dropna()
    if overlap.extra_seconds != 0:
        # An old export may end with a fee that is dated ahead. Then it lacks the source's last day.
        return overlap.extra_seconds > 0 and not (growth.tail(1) == -1).any()
    if growth.empty or len(overlap.dropped) or (overlap.old["kind"] == GONE).any():
        return False
    last, earlier = growth.iloc[-1], growth.iloc[:-1]
    has_grown = last > 0 and (last > earlier + _GROWTH_TOLERANCE).all()
    is_discounted = last < 0 and not earlier.empty and growth.max() - growth.min() <= _GROWTH_TOLERANCE
    return bool(len(overlap.added) or has_grown or is_discounted)


def _tags_change_projects(overlap: Overlap) -> bool:
    """Return whether the file's own tags would move charges from one project to another."""
    old, new = overlap.old, overlap.new
    is_moved = old["project"].str.casefold() != new["project"].str.casefold()
    for side in (old, new):
        is_moved &= ~is_blank(side["project"]) & (side["request"] == "")
    return "project" not in overlap.replies and bool((is_moved & ~is_edited_in_place(old, new)).any())


def _is_identified(overlap: Overlap) -> bool:
    """Return whether the user's name for the source, or a bill's account, says that the file belongs to it."""
    has_account = all((side["account"] != "").all() for side in (overlap.stored, overlap.batch.frame))
    return overlap.is_named_source or (has_account and overlap.record_type is RecordType.BILL)


def _is_in_new_project(overlap: Overlap) -> bool:
    """Return whether the user puts the file in a project that the source was not in."""
    project = overlap.replies.get("project")
    earlier = {name.casefold() for name in overlap.stored["project"].unique()}
    is_first_project = earlier == {UNASSIGNED.casefold()} and not overlap.is_reimport
    return project is not None and project.casefold() not in earlier and not is_first_project


def _has_nothing_in_common(overlap: Overlap) -> bool:
    """Return whether no match is convincing. Under a different header, a date and a project alone are not."""
    old = overlap.old
    is_nameless = (old["name"] == "") & (old["user"] == "")
    return bool(
        (
            is_nameless
            & overlap.is_changed
            & ~old["columns_digest"].isin(("", overlap.batch.origin.columns_digest))
        ).all()
    )


def _has_only_lookalikes(overlap: Overlap) -> bool:
    """Return whether there are only a few matches, and none of them is by key or line."""
    differs = overlap.old[["line", "key"]] != overlap.new[["line", "key"]]
    return 0 < len(differs) < _MIN_LOOKALIKES and bool(differs.all(axis=None))


def _may_be_filtered(overlap: Overlap) -> bool:
    """Return whether the file lacks a whole project, or a service that ran for days, and not just a charge."""
    dropped, incoming = overlap.dropped, overlap.batch.frame
    lacks_project = set(dropped["project"]).difference(incoming["project"], overlap.old["project"])
    return bool(lacks_project) or day_numbers(dropped[~dropped["name"].isin(incoming["name"])]).nunique() > 2


def _may_be_renamed(overlap: Overlap) -> bool:
    """Return whether the file has the same amounts at the same times, under different names."""
    old, new = (side[["start", "cents"]] for side in overlap.sides)
    common = old.merge(new.drop_duplicates())
    return common["cents"].nunique() >= _MIN_SHARED_AMOUNTS and len(common) >= 0.9 * len(old)


def _may_be_regrouped(overlap: Overlap) -> bool:
    """Return whether this may be the same bill, grouped differently or downloaded from another place."""
    old_cents, new_cents = (side["cents"].sum() for side in overlap.sides)
    if overlap.record_type is not RecordType.BILL or not old_cents or not new_cents:
        return False
    if _is_identified(overlap):
        # With the same header, names on only one side mean that the columns were given different roles.
        old_has_names, new_has_names = ((side["name"] != "").any() for side in overlap.sides)
        return bool(
            (overlap.stored["columns_digest"] != overlap.batch.origin.columns_digest).any()
            or old_has_names != new_has_names
        )
    if (overlap.stored["format"] == overlap.batch.format).any() and not _is_in_new_project(overlap):
        return True
    return bool(abs(old_cents - new_cents) <= _TOTAL_TOLERANCE * abs(old_cents))
