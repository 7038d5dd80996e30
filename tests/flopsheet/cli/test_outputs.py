"""No output option overwrites a database, or a file that its command reads."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.samples import EXAMPLES

RUN = "estimate --params 1B --tokens 1B"


@pytest.fixture
def folder(flopsheet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flopsheet("ledger add --project a --cost 1")
    flopsheet("ledger backup backup.json")
    (tmp_path / "link.md").symlink_to("ledger.db")
    (tmp_path / "hard.csv").hardlink_to("ledger.db")
    (tmp_path / "ledger.db.before-restore-1.bak").write_text("damaged")
    with closing(sqlite3.connect("other.sqlite")) as other:
        other.execute("CREATE TABLE notes (text)")
    shutil.copy(EXAMPLES / "sacct.txt", tmp_path)
    return tmp_path


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        f"{RUN} --save",
        "request show abc --memo",
        "request show abc --save",
        "review request.json --memo",
        "compare methods.csv --report",
        "queue sacct.txt --gpus 64 --jobs-csv",
    ],
)
def test_a_database_is_rejected_under_any_name(flopsheet, folder, command):
    before = contents(folder)
    for name in {*before, "ledger.db-journal"} - {"sacct.txt"}:
        flopsheet(command, name).refused(name, "ledger or another database")
        flopsheet("ledger backup", name).refused(name)
    assert contents(folder) == before


def test_a_ledger_is_rejected_before_it_exists_and_when_it_is_damaged(flopsheet, tmp_path):
    flopsheet(RUN, "--save", tmp_path / "ledger.db").refused("belongs to a ledger")
    (damaged := tmp_path / "team.db").write_text("damaged")
    flopsheet("request show abc --db", damaged, "--memo", damaged).refused("belongs to a ledger")


def test_a_commands_own_files_are_rejected(flopsheet, folder):
    (folder / "config.json").write_text("{}")
    before = contents(folder)
    for command in (
        "queue sacct.txt --gpus 64 --jobs-csv ./sacct.txt",
        "estimate --model config.json --save config.json",
        "estimate --model . --save config.json",
        "review config.json --memo config.json",
        "review config.json --memo new --save new",
    ):
        flopsheet(command).refused("also uses")
    assert contents(folder) == before


def test_a_scenario_can_be_updated_in_place(flopsheet, folder):
    flopsheet(RUN, "--save run.json")
    assert flopsheet("estimate --scenario run.json --gpus 16 --save run.json").status == 0
    assert json.loads((folder / "run.json").read_text())["gpus"] == 16
