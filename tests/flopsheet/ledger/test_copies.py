"""Backups and automatic copies are complete or absent, are private, and miss no write."""

import os
import resource
import shutil
import sqlite3
import stat
import subprocess
import sys
import tracemalloc
from contextlib import closing
from pathlib import Path

import pytest

from flopsheet.ledger.backup import back_up, backup_bytes, restore
from flopsheet.ledger.entries import Entry
from flopsheet.ledger.ledger import Ledger
from tests.flopsheet.ledger.ledgers import job, load, sacct, spent
from tests.samples import ROOT

RENT = Entry(project="llm", day="2026-03-05", cost_usd=100, name="rent")
RELEASED = ROOT / "tests/stored/v2/ledger.db"


@pytest.fixture
def db(tmp_path):
    return tmp_path / "ledger.db"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def names(folder):
    return sorted(file.name for file in folder.iterdir())


def run_with_full_disk(*words):
    """Run a command that cannot write a file of more than 20 kB."""
    return subprocess.run(
        [sys.executable, "-B", "-m", "flopsheet", *map(str, words)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        capture_output=True,
        text=True,
        check=False,
    )


def test_entries_added_during_restores_are_each_in_the_ledger_or_a_copy(db, tmp_path):
    load(ledger := Ledger(db), sacct(*(job(number, 1) for number in range(2000))))
    backup = backup_bytes(ledger)
    code = """
import sys
from flopsheet.cli import main
for number in range(12):
    assert main(["ledger", "add", "--project", f"{sys.argv[1]}{number}", "--cost", "1"]) == 0
"""
    writers = [subprocess.Popen([sys.executable, "-c", code, name], stdout=subprocess.PIPE) for name in "ab"]
    writers[0].stdout.readline()
    projects = set()
    while any(writer.poll() is None for writer in writers):
        previous = restore(ledger, backup, "backup")
        projects.update(Ledger(previous).projects())
        previous.unlink()
    assert [(writer.communicate(), writer.returncode)[1] for writer in writers] == [0, 0]
    assert {*projects, *ledger.projects()} == {
        "llm",
        *(f"{name}{number}" for name in "ab" for number in range(12)),
    }


def test_a_full_disk_leaves_no_copy_and_does_not_block_the_retry(flopsheet, db, tmp_path):
    shutil.copy(RELEASED, db)
    assert ".bak cannot be written" in run_with_full_disk("ledger", "show").stderr
    assert (names(tmp_path), db.read_bytes()) == (["ledger.db"], RELEASED.read_bytes())
    flopsheet("ledger show")
    before = names(tmp_path), db.read_bytes()
    for words in (("backup", tmp_path / "backup.db"), ("restore", RELEASED)):
        done = run_with_full_disk("ledger", *words)
        assert (done.returncode, done.stderr.endswith("Nothing was changed.\n")) == (2, True)
        assert (names(tmp_path), db.read_bytes()) == before
    assert flopsheet("ledger backup", tmp_path / "backup.db").status == 0


def test_a_backup_and_a_restore_do_not_load_the_file(db, tmp_path):
    with (ledger := Ledger(db)).writing() as connection:
        connection.executemany("INSERT INTO price_lists (document) VALUES (?)", [("x" * 50_000,)] * 200)
    tracemalloc.start()
    back_up(ledger, tmp_path / "backup.db")
    with (tmp_path / "backup.db").open("rb") as file:
        restore(copy := Ledger(tmp_path / "copy.db"), file, "backup.db")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < db.stat().st_size / 5
    with copy.reading() as connection:
        assert connection.execute("SELECT count(*) FROM price_lists").fetchone() == (200,)


def test_copies_are_private_and_a_restore_keeps_the_ledgers_mode(flopsheet, db, tmp_path):
    shutil.copy(RELEASED, db)
    db.chmod(0o660)
    flopsheet("ledger backup", tmp_path / "backup.db")
    flopsheet("ledger restore", tmp_path / "backup.db")
    assert [mode(file) for file in tmp_path.iterdir() if file != db] == [0o600] * 3
    db.write_bytes(b"damaged" * 500)
    flopsheet("ledger restore", tmp_path / "backup.db")
    assert mode(db) == 0o660


@pytest.mark.skipif(sys.platform != "linux", reason="The data folder is set through XDG_DATA_HOME.")
@pytest.mark.parametrize(("before", "after"), [(None, 0o600), (0o644, 0o600), (0o664, 0o664)])
def test_the_ledger_in_the_data_folder_is_private_unless_it_was_shared(tmp_path, monkeypatch, before, after):
    monkeypatch.delenv("FLOPSHEET_DB")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    db = tmp_path / "flopsheet/ledger.db"
    if before:
        db.parent.mkdir(0o755)
        Path(shutil.copy(RELEASED, db)).chmod(before)
    Ledger.at(None).add(RENT)
    assert (mode(db), mode(db.parent) == 0o700) == (after, after == 0o600)


def test_a_second_migration_keeps_the_first_ones_copy(db, tmp_path):
    for _ in range(2):
        shutil.copy(RELEASED, db)
        with closing(sqlite3.connect(db)) as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
        Ledger(db).projects()
    assert names(tmp_path) == ["ledger.db", f"ledger.db.v{version}-2.bak", f"ledger.db.v{version}.bak"]


def test_a_restore_into_a_new_ledger_sets_nothing_aside(db, tmp_path):
    (ledger := Ledger()).add(RENT)
    assert restore(Ledger(db), backup_bytes(ledger), "backup") is None
    assert (spent(Ledger(db)), names(tmp_path)) == ({"llm": 100}, ["ledger.db"])


def test_a_new_named_ledger_is_closed_to_users_outside_its_group(flopsheet, tmp_path):
    umask = os.umask(0o022)
    try:
        flopsheet("ledger add --project llm --cost 1 --db", tmp_path / "team.db")
    finally:
        os.umask(umask)
    assert (tmp_path / "team.db").stat().st_mode & 0o777 == 0o640
