"""Plans an import in full, so that it can be previewed, and then stores it."""

import json
import random
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import PurePath

import pandas as pd

from costcore.base import display
from flopsheet.files.questions import Question
from flopsheet.ledger import allocations, archive, import_format_1, matching, records, verdicts
from flopsheet.ledger.entries import GONE, STORED, UNASSIGNED, Batch, RecordType
from flopsheet.ledger.overlap import REVISABLE, Overlap, find_overlaps, is_named, whole_months
from flopsheet.ledger.verdicts import ADD, MERGE, REPLACE

# A newer export that lacks one of these columns keeps the earlier value.
_INHERITED = ["project", "user", "name", "gpu", "account", "request"]
# A newer export updates a record if one of these differs.
_COMPARED = [
    "start",
    "finish",
    "project",
    "user",
    "name",
    "outcome",
    "gpu",
    "gpu_ms",
    "cents",
    "pico",
    "request",
]


@dataclass(frozen=True)
class ImportPlan:
    """Everything that an import will do."""

    batch: Batch
    import_id: int
    source: str
    overlaps: list[Overlap]  # with the sources that the file belongs to
    rows: pd.DataFrame  # the file's records with their keys in the ledger, plus `is_new` and `is_update`
    removed: pd.DataFrame  # earlier records that this export no longer has
    new_records: pd.DataFrame  # the rows to insert into `entries`
    before: pd.DataFrame  # the current records that the import replaces
    after: pd.DataFrame  # the records that become current


def plan_import(connection: sqlite3.Connection, batch: Batch) -> ImportPlan:
    """Return what importing the batch would do, without changing anything.

    Raises:
        Question: It is unclear how the file relates to earlier imports.
    """
    origin = batch.origin
    batch = replace(
        batch, frame=batch.frame.reset_index(drop=True).assign(columns_digest=origin.columns_digest)
    )
    query = "SELECT id, source, format, shape AS columns_digest, digest, replies, exported_at FROM imports ORDER BY id"
    imports = pd.read_sql(query, connection, index_col="id")
    same_file = import_format_1.find_same_file(connection, batch)
    if origin.digest:
        same_file += imports.index[imports["digest"] == origin.digest].tolist()
    reply = origin.replies.get("overlap")
    if reply == ADD and origin.replies in map(json.loads, imports["replies"][same_file]):
        reply = None  # Running the same command twice must not add the file twice.
    stored = _load_candidates(connection, batch, imports, same_file)
    decisions = verdicts.decide(find_overlaps(stored, batch), reply)

    import_id = _next_id(connection, "imports")
    earlier_source = next((overlap.source for overlap in decisions), "")
    source = (
        origin.replies.get("source") or earlier_source or f"{PurePath(batch.file).name} (import {import_id})"
    )
    rows = batch.frame.fillna({"source": source}).assign(is_new=True, is_update=False)
    withdrawn = [rows[:0]]
    for overlap, verdict in decisions.items():
        matched = _as_new_versions(overlap, rows.loc[overlap.matches.index], _find_updates(overlap, verdict))
        rows = pd.concat([rows.drop(matched.index), matched]).sort_index()
        if verdict == REPLACE and origin.record_type in REVISABLE:
            withdrawn.append(overlap.missing)

    # A source stays in the project that it was last put in, for rows that name none.
    for replies in imports["replies"][imports["source"] == earlier_source][::-1]:
        project = json.loads(replies).get("project")
        if project:
            rows["project"] = rows["project"].replace(UNASSIGNED, project)
            break
    if origin.record_type is RecordType.EXPORT and reply != REPLACE:
        is_conflicting = rows["key"].isin(_conflicting_corrections(connection, rows, reply))
        rows["fixed"] = rows["fixed"].mask(is_conflicting, "")
    # A new row whose key is taken gets another one. It depends only on the import, so a preview agrees.
    salt = random.Random(import_id).getrandbits(63)
    rows["key"] = rows["key"].mask(_is_key_taken(connection, rows), rows["key"] ^ salt)

    removed = pd.concat(withdrawn)
    new_records = _records_to_store(rows, removed).assign(import_id=import_id)
    new_records["id"] = new_records.index + _next_id(connection, "entries")
    may_become_current = rows["is_new"] | rows["is_update"] | (rows["fixed"] != "")
    changed_keys = rows["key"][may_become_current].tolist() + removed["key"].tolist()
    versions = records.load(connection, records.HAS_KEY, records.as_json(changed_keys))
    before = records.choose_current(versions)
    after = records.choose_current(pd.concat([versions, new_records[new_records["key"].isin(changed_keys)]]))
    return ImportPlan(batch, import_id, source, list(decisions), rows, removed, new_records, before, after)


def _next_id(connection: sqlite3.Connection, table: str) -> int:
    query = "SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = ?"
    return int(connection.execute(query, (table,)).fetchone()[0])


def _records_to_store(rows: pd.DataFrame, removed: pd.DataFrame) -> pd.DataFrame:
    """Return the file's rows, and a marker for each record that it removes."""
    # A corrected entry in an export also stands for the record that it corrects.
    originals = rows[rows["fixed"] != ""].assign(fixed="")
    # A charge that was already removed keeps its rank, so that the two markers are identical.
    rank = removed["progress"] + (removed["kind"] != GONE)
    markers = removed.assign(kind=GONE, progress=rank, gpu_ms=0, cents=0, pico=0)
    return pd.concat([rows, originals, markers], ignore_index=True)[list(STORED)]


def _load_candidates(
    connection: sqlite3.Connection, batch: Batch, imports: pd.DataFrame, same_file: list[int]
) -> pd.DataFrame:
    """Return the records that the file may repeat, by their time, their key, or an earlier import of it."""
    origin, starts = batch.origin, batch.frame["start"]
    first, last = int(min(starts, default=0)), int(max(starts, default=0))
    if origin.record_type is RecordType.JOBS:
        other_layouts = set(imports["columns_digest"][imports["format"] == batch.format]) - {
            "",
            origin.columns_digest,
        }
        # An export with other columns may date a job by its submit time, or not at all.
        margin = 2**61 if other_layouts else matching.WIDEST_ZONE_GAP
        first, last = first - margin, last + margin
    else:
        first, last = whole_months(min(first, batch.period[0]), last)
    same_file_keys = [record.key for record in records.imported_by(connection, same_file)]
    keys = list(same_file_keys)
    if origin.record_type in (RecordType.JOBS, RecordType.EXPORT):
        keys += batch.frame["key"].tolist()
    where = f"start BETWEEN ? AND ? OR {records.HAS_KEY}"
    stored = records.load_latest(connection, where, first, last, records.as_json(keys))
    details = imports.reindex(stored["import_id"], fill_value="").astype("str").set_axis(stored.index)
    return stored.join(details.drop(columns="source")).assign(is_same_file=stored["key"].isin(same_file_keys))


def _find_updates(overlap: Overlap, verdict: str) -> "pd.Series[bool]":
    """Mark the matched pairs in which the file's record replaces the ledger's."""
    old, new = overlap.old, overlap.new
    if verdict == REPLACE:
        differs = (old[_COMPARED] != _inherit_blanks(new, old)[_COMPARED]).any(axis=1)
        if "overlap" not in overlap.replies:
            differs &= ~import_format_1.is_edited_in_place(old, new)
        return differs & ((new["outcome"] != "running") | (new["progress"] >= old["progress"]))
    is_further = new["progress"] > old["progress"]
    is_alike = (old["gpu_ms"] == new["gpu_ms"]) & (old["outcome"] == new["outcome"])
    if overlap.record_type in REVISABLE:
        is_further &= old["outcome"] == "running"
        is_alike &= old["cents"] == new["cents"]
    # An earlier export may have had no column for tags.
    gains_tag = is_alike & (old["request"] == "") & (new["request"] != "")
    return is_further | gains_tag


def _inherit_blanks(new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    return new.assign(
        **{name: new[name].mask(matching.is_blank(new[name]), old[name]) for name in _INHERITED}
    )


def _as_new_versions(overlap: Overlap, rows: pd.DataFrame, is_update: "pd.Series[bool]") -> pd.DataFrame:
    """Give matched rows the ledger's keys, and ranks that stay correct when any import is undone."""
    old = overlap.old
    new = _inherit_blanks(rows, old)
    if "project" not in overlap.replies:
        # A job stays in its request's project when a later export has lost its tag.
        keeps_project = (rows["request"] == "") & (old["request"] != "")
        if "overlap" not in overlap.replies and overlap.record_type is not RecordType.EXPORT:
            keeps_project |= import_format_1.is_format_1(old)  # It may have been moved by hand.
        new["project"] = new["project"].mask(keeps_project, old["project"])
    amounts = ["cents", "gpu_ms", "outcome"]
    is_same = (old[amounts] == new[amounts]).all(axis=1)
    rank = new["progress"].clip(upper=old["progress"]).mask(is_same, old["progress"])
    rank = rank.mask(is_update, new["progress"].clip(lower=old["progress"] + 1))
    return new.assign(key=old["key"], progress=rank, is_new=False, is_update=is_update)


def _conflicting_corrections(
    connection: sqlite3.Connection, rows: pd.DataFrame, reply: str | None
) -> list[int]:
    """Return the keys that another export corrected differently. Either may be older, so ask unless answered."""
    corrected = rows[(rows["fixed"] != "") & ~rows["is_new"]].set_index("key")
    where = f"{records.HAS_KEY} AND is_current AND fixed != '' AND import_id IS NOT NULL"
    keys = [
        old.key
        for old in archive.select(connection, where, records.as_json(corrected.index))
        if any(
            getattr(old, name) != corrected[name][old.key] for name in _COMPARED if name in old.fixed.split()
        )
    ]
    if keys and reply is None:
        raise Question(
            f"Another export corrected {display.plural(len(keys), 'record')} in this one differently. "
            "What is this file?",
            "overlap",
            {choice: verdicts.CHOICES[choice] for choice in (REPLACE, MERGE)},
        )
    return keys


def _is_key_taken(connection: sqlite3.Connection, rows: pd.DataFrame) -> "pd.Series[bool]":
    """Mark the new rows whose key belongs to another job or charge.

    A correction of the same line, left over from an undone import, does not count: it applies to the row again.
    """
    lines = rows[["key", "line"]][rows["is_new"]].drop_duplicates("key", keep="last").set_index("key")["line"]
    owners = archive.select(connection, records.HAS_KEY, records.as_json(lines.index))
    taken = [owner.key for owner in owners if not owner.fixed or owner.line not in (0, lines[owner.key])]
    return rows["is_new"] & rows["key"].isin(taken)


def save(
    connection: sqlite3.Connection, plan: ImportPlan, now: datetime, progress: Callable[[float], None] | None
) -> None:
    """Write a planned import to the ledger."""
    batch, origin = plan.batch, plan.batch.origin
    row = {
        "id": plan.import_id,
        "file": batch.file,
        "format": batch.format,
        "imported_at": f"{now:%Y-%m-%d %H:%M}",
        "added": int(plan.rows["is_new"].sum()),
        "updated": int(plan.rows["is_update"].sum()),
        "source": plan.source,
        **vars(origin),
        "replies": json.dumps(origin.replies),
    }
    connection.execute(
        """INSERT INTO imports VALUES (:id, :file, :format, :imported_at, :added, :updated, :source,
        :digest, :columns_digest, :header_digest, :replies, :exported_at)""",
        row,
    )
    records.clear_current(connection, plan.before["key"].tolist())
    records.insert(connection, plan.new_records, progress)
    records.set_current(connection, plan.after)
    # Naming a source also renames its earlier, unnamed imports.
    for overlap in plan.overlaps:
        if overlap.source and is_named(plan.source) and not is_named(overlap.source):
            with archive.unpacked(connection):
                for table in ("imports", "entries"):
                    connection.execute(
                        f"UPDATE {table} SET source = ? WHERE source = ?", (plan.source, overlap.source)
                    )
    allocations.put_ceilings(connection, batch.ceilings, plan.import_id)
    for lump_sum in batch.lump_sums:
        allocations.put_lump_sum(connection, lump_sum, plan.import_id)
    archive.compact(connection)
