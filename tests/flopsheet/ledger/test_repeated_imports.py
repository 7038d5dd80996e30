"""Repeated and cumulative imports store each record once, and can still be undone in any order."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flopsheet.ledger import archive
from flopsheet.ledger.entries import STORED
from flopsheet.ledger.export import export_lines
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.repeats import Repeats, import_mask
from tests.flopsheet.ledger.ledgers import batch, focus, job, load, sacct, spent, total
from tests.samples import ROOT

FINISHED = 4  # hours. A job with fewer is still running.


def stored(ledger):
    """Return the number of records in `entries`, and in the archive."""
    with ledger.reading() as connection:
        return connection.execute("SELECT count(*) FROM entries").fetchone()[0], len(
            list(archive.archived(connection))
        )


def export_of(hours):
    return sacct(*(job(n, h, "COMPLETED" if h == FINISHED else "RUNNING", day=n) for n, h in hours.items()))


def by_day(ledger):
    return {entry.entry.day.day: entry.entry.cost_usd for entry in ledger.entries(None)}


def steps_of(files):
    """A step imports a file, or undoes the nth remaining import, or moves the nth entry to another project."""
    return st.lists(
        st.one_of(files, files, st.tuples(st.sampled_from(["undo", "undo", "move"]), st.integers(0, 9))),
        min_size=4,
        max_size=8,
    )


def walk(steps, order, importing, expected):
    """Take the steps, undo what is left in the given order, and compare with the model after each."""
    ledger, files, moved = Ledger(), {}, set()
    for step in [*steps, *(("undo", place) for place in order)]:
        if isinstance(step, dict):
            files[importing(ledger, step).import_id] = step
        elif step[0] == "undo" and files:
            del files[ledger.undo_import(list(files)[step[1] % len(files)]).id]
        elif step[0] == "move" and (entries := ledger.entries(None)):
            chosen = entries[step[1] % len(entries)]
            ledger.update(chosen.id, chosen.entry.edit(project="moved"))
            moved.add(chosen.entry.day.day)
        model = expected(list(files.values()))
        assert by_day(ledger) == model
        assert spent(ledger).get("moved", 0) == sum(usd for day, usd in model.items() if day in moved)
    with ledger.reading() as connection:
        left = "SELECT 1 FROM repeats UNION SELECT 1 FROM archive UNION SELECT 1 FROM entries WHERE import_id"
        assert connection.execute(left).fetchall() == []


ORDERS = st.lists(st.integers(0, 9), min_size=8, max_size=8)


@settings(max_examples=12)
@given(steps_of(st.dictionaries(st.integers(1, 3), st.integers(2, FINISHED), min_size=1)), ORDERS)
def test_a_job_counts_at_its_furthest_in_the_imports_that_remain(steps, order):
    def furthest(files):
        return {n: max(file.get(n, 0) for file in files) for file in files for n in file}

    walk(steps, order, lambda ledger, hours: ledger.import_batch(batch(export_of(hours))), furthest)


@settings(max_examples=12)
@given(
    steps_of(st.fixed_dictionaries({1: st.just(5), 4: st.integers(1, 2)}, optional={2: st.integers(1, 3)})),
    ORDERS,
)
def test_a_bill_counts_as_the_latest_import_that_remains(steps, order):
    def replace(ledger, days):
        text = focus(*((day, "a", usd) for day, usd in sorted(days.items())))
        return ledger.import_batch(batch(text, overlap="replace", source="cloud"))

    walk(steps, order, replace, lambda files: files[-1] if files else {})


def test_the_same_file_nightly_does_not_grow_the_file(tmp_path):
    ledger, sizes = Ledger(tmp_path / "ledger.db"), []
    read = batch(sacct(*(job(number, 1) for number in range(1500))))
    for _ in range(5):
        ledger.import_batch(read)
        sizes.append(ledger.database.path.stat().st_size)
    assert (max(sizes), total(ledger)) == (sizes[0], 1500)


def test_older_exports_withdrawn_charges_and_corrections_are_stored_once_too():
    ledger, colleague = Ledger(), Ledger()
    load(colleague, "date,project,cost\n2026-02-01,a,7\n")
    colleague.update(1, colleague.entry(1).entry.edit(cost_usd=8))
    load(ledger, export_of({1: FINISHED}))
    load(ledger, focus((1, "a", 5), (2, "b", 1), (3, "a", 5)))
    counts = []
    for _ in range(3):
        load(ledger, export_of({1: 2}))
        load(ledger, focus((1, "a", 5), (3, "a", 5)), overlap="replace")
        load(ledger, "".join(export_lines(colleague)))
        counts.append(stored(ledger))
    # The job, three charges, and the colleague's entry and its correction; the running job and the withdrawn charge.
    assert (counts, total(ledger)) == ([(6, 2)] * 3, 4 + 10 + 8)
    for import_id in (5, 8):
        ledger.undo_import(import_id)
        assert spent(ledger)["a"] == 8


def test_undo_says_which_import_still_contains_the_records(flopsheet, tmp_path):
    (file := tmp_path / "sacct.txt").write_text(export_of({1: FINISHED, 2: FINISHED}))
    for _ in range(3):
        flopsheet("ledger import", file, "--price 1")
    assert re.search(r"2 of its records.*import 2", flopsheet("ledger undo 1").out)
    undone = flopsheet("ledger undo 3 --json").json
    assert (undone["still_counted"], undone["held_by"]) == (2, [2])
    assert "of its records" not in flopsheet("ledger undo").out
    assert flopsheet("ledger show --json").json["cost_usd"] == 0


def test_naming_a_source_renames_its_superseded_records():
    ledger = Ledger()
    load(ledger, focus((1, "a", 5), (2, "a", 1)))
    load(ledger, focus((1, "a", 5), (2, "a", 5), (3, "a", 1)))
    load(ledger, focus((1, "a", 5), (2, "a", 5), (3, "a", 5), (4, "a", 1)), source="cloud")
    for _ in range(2):
        ledger.undo_import()
    assert [(record["source"], record["cents"]) for record in ledger.all_records()] == [
        ("cloud", 500),
        ("cloud", 100),
    ]


def test_a_ledger_that_the_release_bloated_shrinks_as_it_is_migrated(tmp_path):
    db, columns = shutil.copy(ROOT / "tests/stored/v2/requests.db", tmp_path / "ledger.db"), ", ".join(STORED)
    before = spent(Ledger(shutil.copy(db, tmp_path / "untouched.db")))
    load(
        nightly := Ledger(tmp_path / "nightly.db"),
        sacct(*(job(n, 1) for n in range(1000))),
        project="nightly",
    )
    with closing(sqlite3.connect(db)) as old, old:
        old.execute("ATTACH ? AS nightly", (str(nightly.database.path),))
        for import_id in range(101, 111):
            old.execute(
                "INSERT INTO imports (id, file, format, imported_at, added, updated) VALUES (?, 'f', '', '', 0, 0)",
                (import_id,),
            )
            old.execute(
                f"INSERT INTO entries (import_id, is_current, {columns}) SELECT ?, ?, {columns} FROM nightly.entries",
                (import_id, import_id == 101),
            )
        old.execute("INSERT INTO totals SELECT * FROM nightly.totals")
    bloated, ledger = db.stat().st_size, Ledger(db)
    assert spent(ledger) == {**before, "nightly": 1000}
    assert db.stat().st_size < bloated / 4
    for import_id in (105, 101, 110, 102, 103, 109, 108, 104, 106):
        assert ledger.undo_import(import_id).still_counted == 1000
    ledger.undo_import(107)
    assert spent(ledger) == before


@pytest.mark.parametrize("ids", [[1, 2, 3], [5, 16_383, 16_384, 10**12]])
def test_repeats_are_found_again_across_blocks(ids):
    with Ledger().writing() as connection:
        repeats = Repeats(connection)
        for record_id in ids:
            repeats.add(record_id, import_mask([2, 700]))
        repeats.save()
        repeats = Repeats(connection)
        repeats.add(99_999, repeats.pop(ids[0]))
        repeats.save()
        assert repeats.find(import_mask([700])) == {*ids[1:], 99_999}
        assert repeats.find(import_mask([3])) == set()


def test_the_archive_keeps_every_column():
    with Ledger().reading() as connection:
        columns = {name for (name,) in connection.execute("SELECT name FROM pragma_table_info('entries')")}
    assert set(archive.Record._fields) == columns
