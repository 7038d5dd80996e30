"""Manual edits, allocations and entries survive imports, exports, backups and restores."""

import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from costcore import InputError
from flopsheet.ledger.backup import backup_bytes, restore
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import Conflict, Entry
from flopsheet.ledger.export import export_lines
from flopsheet.ledger.ledger import Ledger
from tests.flopsheet.ledger.ledgers import (
    add_matched_plan,
    balance,
    ceilings,
    explorer,
    focus,
    job,
    load,
    sacct,
    spent,
    total,
)
from tests.samples import ROOT

RENT = Entry(project="llm", day="2026-03-05", cost_usd=100, name="rent")
EARLY, LATE = sacct(job(1, 4), job(2, 1, "RUNNING", day=3)), sacct(job(1, 4), job(2, 6, day=3))


def snapshot(ledger):
    return list(ledger.all_records()), ledger.all_ceilings(), ledger.totals("day")


def edited_ledger(path=None):
    """Return a ledger in which job 1 is deleted, and job 2 was moved while it ran."""
    ledger = Ledger(path)
    load(ledger, EARLY)
    running, done = ledger.entries(None)
    ledger.delete(done.id)
    ledger.update(running.id, running.entry.edit(project="vision"))
    return ledger


def full_ledger(path=None):
    ledger = edited_ledger(path)
    ledger.set_ceiling("llm", 2000)
    ledger.set_ceiling("llm", None, Month(2026, 5))
    ledger.set_ceiling("=idle", 12.5, Month(2026, 4))
    ledger.add(RENT)
    add_matched_plan(ledger, RENT.edit(name="final"), 120)
    load(ledger, focus((1, "a", 5)))
    return ledger


def test_two_people_change_one_entry():
    ledger = Ledger()
    entry_id = ledger.add(RENT)
    ledger.update(entry_id, RENT.edit(cost_usd=950), RENT)
    ledger.update(entry_id, RENT.edit(user="ben"), RENT)
    with pytest.raises(Conflict, match=r"Cost to '\$950'"):
        ledger.update(entry_id, RENT.edit(cost_usd=200, name="lost"), RENT)
    assert ledger.entry(entry_id).entry == RENT.edit(cost_usd=950, user="ben")
    assert total(ledger) == 950


def test_corrections_survive_the_next_export_and_its_undoing():
    ledger = edited_ledger()
    lines = dict(load(ledger, LATE).reconciliation.lines)
    assert spent(ledger) == {"vision": 6}
    assert lines["Stays deleted"] == "$4 in 1 record"
    ledger.undo_import()
    assert spent(ledger) == {"vision": 1}
    ledger.undo_import()
    assert (spent(ledger), ledger.deleted()) == ({}, [])
    load(ledger, LATE, price=2)
    assert spent(ledger) == {"vision": 12}
    ledger.undelete(ledger.deleted()[0].id)
    assert spent(ledger) == {"vision": 12, "llm": 8}


def test_a_corrected_charge_survives_a_re_rated_bill():
    ledger = Ledger()
    load(ledger, focus((1, "a", 10), (2, "a", 10)))
    second, first = ledger.entries(None)
    ledger.update(first.id, first.entry.edit(cost_usd=1))
    ledger.update(second.id, second.entry.edit(project="moved", day="2026-04-01"))
    load(ledger, focus((1, "a", 9), (2, "a", 9), (3, "a", 9)))
    assert spent(ledger) == {"lab": 10, "moved": 9}


def test_an_edit_reaches_a_job_that_was_updated_since_it_was_opened():
    ledger = Ledger()
    load(ledger, EARLY)
    opened = ledger.entries(None)[0]
    load(ledger, LATE)
    ledger.update(opened.id, opened.entry.edit(project="vision"), opened.entry)
    assert spent(ledger) == {"llm": 4, "vision": 6}


def test_a_deleted_entry_can_be_put_back(flopsheet):
    flopsheet("ledger add --project a --cost 7")
    flopsheet("ledger undelete 1").refused("no deleted entry")
    assert "undelete 1" in flopsheet("ledger delete 1").out
    flopsheet("ledger undelete 1")
    assert flopsheet("ledger show --json").json["cost_usd"] == 7


@pytest.mark.parametrize(
    ("eve", "morning"),
    [("2026-11-30T23:59:59", "2026-12-01T00:00:00"), ("2026-12-31T23:59:59", "2027-01-01T00:00:00")],
)
def test_the_turn_of_a_month_leaves_the_old_one_as_it_was(eve, morning):
    now = [datetime.fromisoformat(eve)]
    ledger = Ledger(clock=lambda: now[0])
    old = Month.of(ledger.today())
    ledger.set_ceiling("llm", 2000, ledger.ceiling_starts("llm"))
    load(ledger, f"date,end,project,cost\n{eve[:10]}T21:00:00,{morning[:10]}T01:00:00,llm,400\n")
    assert balance(ledger).free == 1700

    now[0] = datetime.fromisoformat(morning)
    for usd in (None, 150):
        ledger.set_ceiling("llm", usd, ledger.ceiling_starts("llm"))
    assert balance(ledger).free == 50
    assert ceilings(ledger, old) == {"llm": 2000}
    assert str(ledger.latest_month()) == morning[:7]
    assert ledger.imports()[0].imported_at == f"{eve[:10]} 23:59"


def test_an_earlier_months_ceiling_leaves_the_later_ones(flopsheet):
    flopsheet("ledger budget llm 100 --month 2026-06")
    printed = flopsheet("ledger budget llm 50 --month 2026-03").out
    assert re.search(r"\$50 .*March 2026.*\$100 .*June 2026", printed)
    for month, usd in (("2026-05", 50), ("2026-06", 100)):
        assert flopsheet("ledger show --json --month", month).json["ceilings"]["llm"]["ceiling_usd"] == usd


def test_an_export_brings_everything_to_a_new_ledger():
    ledger, copy = full_ledger(), Ledger()
    text = "".join(export_lines(ledger))
    load(copy, text)
    assert snapshot(copy) == snapshot(ledger)
    load(ledger, text)
    assert snapshot(copy) == snapshot(ledger)
    load(copy, sacct(job(2, 6, day=3), without=["Cluster"]))
    load(copy, focus((1, "a", 7)))
    assert spent(copy) == {"llm": 100, "vision": 6, "lab": 7}
    for _ in range(3):
        copy.undo_import()
    assert snapshot(copy) == ([], [], [])


def test_a_later_export_brings_its_edits_and_a_ledger_of_ceilings_exports_too():
    ledger, copy = Ledger(), Ledger()
    ledger.set_ceiling("llm", 500)
    load(copy, "".join(export_lines(ledger)))
    assert ceilings(copy, Month(2026, 3)) == {"llm": 500}
    entry_id = ledger.add(RENT)
    for usd in (100, 200, 300):
        ledger.update(entry_id, RENT.edit(cost_usd=usd))
        load(copy, "".join(export_lines(ledger)), overlap="replace")
        assert total(copy) == usd


def test_a_backup_restores_the_whole_ledger_and_keeps_what_it_replaces(flopsheet, tmp_path):
    db, file = tmp_path / "ledger.db", tmp_path / "backup.db"
    before = snapshot(full_ledger(db))
    flopsheet("ledger backup", file)
    flopsheet("ledger backup", file).refused("already exists")
    flopsheet("ledger add --project later --cost 1")
    previous = flopsheet("ledger restore", file, "--json").json["kept"]
    assert snapshot(Ledger(db)) == before
    assert "later" in Ledger(Path(previous)).projects()
    load(Ledger(db), LATE)
    assert spent(Ledger(db)) == {"llm": 100, "vision": 6, "lab": 5}

    db.write_bytes(b"damaged" * 500)
    previous = flopsheet("ledger restore", file, "--json").json["kept"]
    assert (snapshot(Ledger(db)), Path(previous).read_bytes()) == (before, b"damaged" * 500)


def test_a_ledger_of_format_1_is_a_backup_too():
    ledger = Ledger()
    restore(ledger, (ROOT / "tests/stored/v1/ledger.db").read_bytes(), "old.db")
    with closing(sqlite3.connect(f"file:{ROOT}/tests/stored/v1/ledger.db?immutable=1", uri=True)) as old:
        assert (
            len(list(ledger.all_records()))
            == old.execute("SELECT sum(is_current) FROM entries").fetchone()[0]
        )


@pytest.mark.parametrize(
    "corrupt", [lambda _: b"", lambda content: content[:9000], lambda _: b"date,cost\n" * 99]
)
def test_an_incomplete_backup_changes_nothing(corrupt):
    ledger = full_ledger()
    before = snapshot(ledger)
    with pytest.raises(InputError, match=r"^backup\.db .*Nothing was changed"):
        restore(ledger, corrupt(backup_bytes(ledger)), "backup.db")
    assert snapshot(ledger) == before


def test_a_ledger_rebuilt_from_an_sql_dump_opens(tmp_path):
    before = snapshot(full_ledger(tmp_path / "ledger.db"))
    with (
        closing(sqlite3.connect(tmp_path / "ledger.db")) as old,
        closing(sqlite3.connect(tmp_path / "new.db")) as new,
    ):
        new.executescript("\n".join(old.iterdump()))
    rebuilt = Ledger(tmp_path / "new.db")
    assert snapshot(rebuilt) == before
    load(rebuilt, LATE)
    assert spent(rebuilt)["vision"] == 6


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="This system has no /dev/full.")
def test_exporting_to_a_full_disk_exits_2_with_one_line(tmp_path):
    full_ledger(tmp_path / "ledger.db")
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "flopsheet", "ledger", "export", "--db", tmp_path / "ledger.db"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "No space left" in done.stderr


def test_a_new_ledger_leaves_no_backup_beside_it(tmp_path):
    load(Ledger(tmp_path / "ledger.db"), LATE)
    assert [file.name for file in tmp_path.iterdir()] == ["ledger.db"]


def test_a_reworded_row_keeps_its_correction():
    ledger, table = Ledger(), "date,project,name,cost\n2026-03-01,a,one,1\n2026-03-02,a,two,2\n"
    load(ledger, table)
    ledger.update(2, ledger.entry(2).entry.edit(project="b"))
    load(ledger, table.replace("two", "second"), overlap="replace")
    assert (spent(ledger), ledger.entry(2).entry.name) == ({"a": 1, "b": 2}, "second")


def test_a_job_whose_edits_are_withdrawn_follows_its_exports_again(flopsheet):
    ledger = Ledger.at(None)
    load(ledger, sacct(job(1, 2, "RUNNING")))
    flopsheet("ledger edit 1 --cost 50")
    flopsheet("ledger revert 1")
    load(ledger, sacct(job(1, 9)))
    assert total(ledger) == 9


def test_a_colleagues_export_with_other_amounts_is_asked_about():
    ours, theirs = Ledger(), Ledger()
    load(ours, explorer(900))
    load(theirs, explorer(300))
    with pytest.raises(InputError, match="different amounts for 1 record"):
        load(ours, "".join(export_lines(theirs)))
    load(ours, "".join(export_lines(theirs)), overlap="add")
    assert total(ours) == 1200
