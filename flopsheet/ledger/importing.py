"""An import: first worked out in full, so that it can be shown, and then stored."""

import json
import random
import sqlite3
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import PurePath
from typing import Any

import pandas as pd

from costcore.base import display
from flopsheet.files.questions import Question
from flopsheet.ledger import allocations, archive, bulk, holds, matching, overlap, records, totals
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import GONE, STORED, UNASSIGNED, Batch, Nature, day_of
from flopsheet.ledger.overlap import Overlap
from flopsheet.ledger.verdicts import ADD, CHOICES, MERGE, REPLACE, decided

_INHERITED = ["project", "user", "name", "gpu", "account", "request"]
_SAID = ["start", "finish", "project", "user", "name", "outcome", "gpu", "gpu_ms", "cents", "pico", "request"]


@dataclass(frozen=True)
class ImportPlan:
    batch: Batch
    import_id: int
    source: str
    overlaps: list[tuple[Overlap, str]]
    rows: pd.DataFrame  # the file's records under their keys in the ledger, and whether each `is_contested`
    is_new: "pd.Series[bool]"
    is_later: "pd.Series[bool]"  # it takes the place of an earlier record
    gone: pd.DataFrame  # earlier records that this export no longer has

    @cached_property
    def sums(self) -> Future[list[tuple[Any, ...]]]:
        """The totals of the records that stand alone. They are worked out beside the storing."""
        is_contested = self.rows["is_contested"]
        return ThreadPoolExecutor(1).submit(
            totals.sums_of, self.rows[~is_contested] if is_contested.any() else self.rows, 1
        )

    @cached_property
    def changing(self) -> "pd.Series[int]":
        """The keys that need an election. A record that outranks none changes nothing."""
        rows = self.rows
        matters = rows["is_contested"] & (self.is_new | self.is_later | (rows["fixed"] != ""))
        return pd.concat([rows.loc[matters, ["key"]], self.gone])["key"]

    @property
    def further(self) -> pd.DataFrame:
        """What it stores besides the file's rows."""
        # An export's corrected entry is also the record that the correction is of.
        uncorrected = self.rows[self.rows["fixed"] != ""].assign(fixed="")
        # A charge that is gone already keeps its rank, so that the two marks are identical.
        rank = self.gone["progress"] + (self.gone["kind"] != GONE)
        marks = self.gone.assign(kind=GONE, progress=rank, gpu_ms=0, cents=0, pico=0)
        return pd.concat([uncorrected, marks], ignore_index=True)[list(STORED)]


def plan_import(connection: sqlite3.Connection, batch: Batch) -> ImportPlan:
    """Changes nothing. Raises a Question where it cannot tell what the file is."""
    blank = {
        "source": None,
        "account": "",
        "job": "",
        "line": 0,
        "fixed": "",
        "request": "",
        "seconds_left": 0,
    }
    frame = batch.frame.assign(**{name: value for name, value in blank.items() if name not in batch.frame})
    batch = replace(batch, frame=frame.reset_index(drop=True).assign(shape=batch.origin.shape))
    imports = pd.read_sql("SELECT * FROM imports ORDER BY id", connection, index_col="id")
    twins = _twins(connection, batch, imports)
    reply = batch.origin.replies.get("overlap")
    if reply == ADD and batch.origin.replies in [json.loads(each) for each in twins["replies"]]:
        reply = None  # The same command, given twice.
    overlaps = decided(_earlier_records(connection, batch, imports, twins.index.tolist()), batch, reply)

    (import_id,) = connection.execute(
        "SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = 'imports'"
    ).fetchone()
    joined = next((each.source for each, _ in overlaps), "")
    source = (
        batch.origin.replies.get("source") or joined or overlap.label_of(PurePath(batch.file).name, import_id)
    )
    rows = batch.frame.assign(is_contested=batch.frame["fixed"] != "")
    rows["source"] = rows["source"].fillna(source)
    is_new, is_later = pd.Series(True, index=rows.index), pd.Series(False, index=rows.index)
    for each, verdict in overlaps:
        wins = _wins(each, verdict)
        rows = _succeeding(rows, each, wins)
        is_new[wins.index], is_later[wins.index] = False, wins
    if reply != REPLACE:
        rows = _without_conflicting_corrections(connection, rows, is_new, reply)
    rows = _with_free_keys(
        connection, _in_project(rows, imports[imports["source"] == joined]), is_new, import_id
    )
    can_vanish = batch.origin.nature in (Nature.BILL, Nature.TABLE)
    gone = [each.missing for each, verdict in overlaps if verdict == REPLACE and can_vanish]
    return ImportPlan(
        batch, import_id, source, overlaps, rows, is_new, is_later, pd.concat(gone or [rows[:0]])
    )


def _twins(connection: sqlite3.Connection, batch: Batch, imports: pd.DataFrame) -> pd.DataFrame:
    """The imports of this very file. Format 1 kept no digest, so there its name, rows and total decide."""
    is_alike = (imports["digest"] == "") & (imports["added"] == len(batch.frame))
    old = [
        import_id
        for import_id in imports.index[is_alike].tolist()
        if PurePath(imports["file"][import_id]).name == PurePath(batch.file).name
        and records.brought_by(connection, [import_id]).query("fixed == ''")["cents"].sum()
        == batch.frame["cents"].sum()
    ]
    is_same = (imports["digest"] == batch.origin.digest) & (imports["digest"] != "")
    return imports[is_same | imports.index.isin(old)]


def _earlier_records(
    connection: sqlite3.Connection, batch: Batch, imports: pd.DataFrame, twins: list[int]
) -> pd.DataFrame:
    """Those that the file may hold again: by their time, by their key, or as this very file brought them."""
    starts, origin = batch.frame["start"] if len(batch.frame) else pd.Series([0]), batch.origin
    first, last = (
        Month.of(day_of(int(starts.min()))).seconds[0],
        Month.of(day_of(int(starts.max()))).seconds[1],
    )
    if origin.nature is Nature.JOBS:
        shapes = set(imports["shape"][imports["format"] == batch.format]) - {"", origin.shape}
        # An export with other columns may date a job by when it was submitted, or not at all.
        reach = 2**61 if shapes else matching.WIDEST_ZONE_GAP
        first, last = int(starts.min()) - reach, int(starts.max()) + reach
    is_empty = connection.execute("SELECT 1 FROM entries LIMIT 1").fetchone() is None
    twin_keys = records.brought_by(connection, twins)["key"].tolist()
    by_key = origin.nature in (Nature.JOBS, Nature.EXPORT) and not is_empty
    records.hold(connection, [*twin_keys, *(batch.frame["key"].tolist() if by_key else ())])
    old = records.load_leading(
        connection, "start BETWEEN ? AND ? OR key IN held", min(first, batch.period[0]), last
    )
    known = {
        name: old["import_id"].map(imports[name]).fillna("")
        for name in ("format", "shape", "digest", "replies", "exported_at")
    }
    return old.assign(**known, is_twin=old["key"].isin(twin_keys))


def _wins(each: Overlap, verdict: str) -> "pd.Series[bool]":
    """Which of the paired records count from now on."""
    ours, theirs = each.ours, each.theirs
    is_further = theirs["progress"] > ours["progress"]
    if verdict == REPLACE:
        differs = (ours[_SAID] != _inheriting(theirs, ours)[_SAID]).any(axis=1)
        if "overlap" not in each.batch.origin.replies:
            differs &= ~each.edited_in_place
        return differs & ((theirs["outcome"] != "running") | (theirs["progress"] >= ours["progress"]))
    is_ranked = each.batch.origin.nature not in (Nature.BILL, Nature.TABLE)
    # An earlier export may have had no column for tags.
    alike = ["gpu_ms", "outcome", *([] if is_ranked else ["cents"])]
    gains_a_tag = (
        (ours["request"] == "") & (theirs["request"] != "") & (ours[alike] == theirs[alike]).all(axis=1)
    )
    return gains_a_tag | is_further & (is_ranked | (ours["outcome"] == "running"))


def _inheriting(theirs: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """An export that lacks a column leaves what an earlier one said."""
    return theirs.assign(
        **{name: theirs[name].mask(matching.unsaid(theirs[name]), ours[name]) for name in _INHERITED}
    )


def _succeeding(rows: pd.DataFrame, each: Overlap, wins: "pd.Series[bool]") -> pd.DataFrame:
    """Paired records take the key of the ledger's, and a rank that stays right when any import is undone."""
    ours = each.ours
    theirs = _inheriting(rows.loc[ours.index], ours)
    if (
        not each.batch.origin.replies.keys() & {"project", "overlap"}
        and each.batch.origin.nature is not Nature.EXPORT
    ):
        # Format 1 kept no trace of an entry's having been moved by hand.
        theirs["project"] = theirs["project"].mask((ours["line"] == 0) & (ours["job"] == ""), ours["project"])
    # A job stays with its request, and so in that request's project, when a later export has lost its tag.
    is_untagged = (rows.loc[ours.index, "request"] == "") & (ours["request"] != "")
    if "project" not in each.batch.origin.replies:
        theirs["project"] = theirs["project"].mask(is_untagged, ours["project"])
    is_same = (ours[["cents", "gpu_ms", "outcome"]] == theirs[["cents", "gpu_ms", "outcome"]]).all(axis=1)
    rank = theirs["progress"].clip(upper=ours["progress"]).mask(is_same, ours["progress"])
    rank = rank.mask(wins, theirs["progress"].clip(lower=ours["progress"] + 1))
    paired = theirs.assign(key=ours["key"], progress=rank, is_contested=True)
    return pd.concat([rows.drop(ours.index), paired]).sort_index()


def _without_conflicting_corrections(
    connection: sqlite3.Connection, rows: pd.DataFrame, is_new: "pd.Series[bool]", reply: str | None
) -> pd.DataFrame:
    """Return the rows without corrections that contradict another export's. Either may be older, so it asks first."""
    corrected = rows[(rows["fixed"] != "") & ~is_new]
    records.hold(connection, corrected["key"])
    current = records.load(connection, "key IN held AND is_current AND fixed != '' AND import_id IS NOT NULL")
    theirs = corrected.set_index("key").to_dict("index")
    rivals = [
        ours["key"]
        for ours in current.to_dict("records")
        if any(ours[name] != theirs[ours["key"]][name] for name in _SAID if name in ours["fixed"].split())
    ]
    if rivals and reply is None:
        raise Question(
            f"Another export corrected {display.plural(len(rivals), 'record')} of this one differently. "
            "What is this file?",
            "overlap",
            {choice: CHOICES[choice] for choice in (REPLACE, MERGE)},
        )
    return rows.assign(fixed=rows["fixed"].mask(rows["key"].isin(rivals), ""))


def _in_project(rows: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    """A source stays in the project that it was put in, where its next export names none."""
    projects = [project for each in earlier["replies"] if (project := json.loads(each).get("project"))]
    return rows.assign(project=rows["project"].replace(UNASSIGNED, projects[-1])) if projects else rows


def _with_free_keys(
    connection: sqlite3.Connection, rows: pd.DataFrame, is_new: "pd.Series[bool]", import_id: int
) -> pd.DataFrame:
    """A new record gets another key where its own is taken. A correction whose import was undone waits for it."""
    if connection.execute("SELECT 1 FROM entries LIMIT 1").fetchone() is None:
        return rows
    records.hold(connection, rows["key"][is_new])
    holders = records.load(connection, "key IN held").merge(rows[["key", "line"]][is_new], on="key")
    taken = holders["key"][
        (holders["fixed"] == "") | ((holders["line_x"] != holders["line_y"]) & (holders["line_x"] != 0))
    ]
    is_taken = is_new & rows["key"].isin(taken)
    salt = random.Random(import_id).getrandbits(63)
    return rows.assign(
        key=rows["key"].mask(is_taken, rows["key"] ^ salt),
        is_contested=rows["is_contested"] | (~is_taken & rows["key"].isin(holders["key"])),
    )


def carry_out(
    connection: sqlite3.Connection, plan: ImportPlan, now: datetime, progress: Callable[[float], None] | None
) -> None:
    batch, origin, rows, sums = plan.batch, plan.batch.origin, plan.rows, plan.sums
    connection.execute(
        "INSERT INTO imports VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(plan.import_id, batch.file, batch.format, f"{now:%Y-%m-%d %H:%M}"),
            *(int(plan.is_new.sum()), int(plan.is_later.sum()), plan.source),
            *(origin.digest, origin.shape, origin.look, json.dumps(origin.replies), origin.exported_at),
        ),
    )
    for each, _ in plan.overlaps:
        if each.source and overlap.is_named(plan.source) and not overlap.is_named(each.source):
            with archive.unpacked(connection):
                for table in ("imports", "entries"):
                    connection.execute(
                        f"UPDATE {table} SET source = ? WHERE source = ?", (plan.source, each.source)
                    )
    allocations.put_ceilings(connection, batch.ceilings, plan.import_id)
    for lump in batch.lump_sums:
        allocations.put_lump_sum(connection, lump, plan.import_id)
    holds.mark(connection, rows["request"].unique())
    with records.electing(connection, plan.changing):
        own = rows[list(STORED)].assign(
            import_id=plan.import_id, is_current=(~rows["is_contested"]).astype(int)
        )
        bulk.insert(connection, own, progress)
        bulk.insert(connection, plan.further.assign(import_id=plan.import_id, is_current=0), None)
        totals.add(connection, sums.result())
    records.hold(connection, pd.concat([rows.loc[rows["is_contested"], ["key"]], plan.gone])["key"])
    archive.compact(connection, "key IN held")
