"""A file that a format 1 ledger imported is never counted twice."""

import io
import shutil
from dataclasses import replace

import openpyxl
import pytest

from flopsheet.files.questions import Question
from flopsheet.ledger.entries import Provenance
from flopsheet.ledger.export import export_lines
from flopsheet.ledger.ledger import Ledger
from tests.flopsheet.ledger.ledgers import batch, job, load, sacct, spent, total
from tests.samples import ROOT

DAY = "2026-03-03"
RATES = {"HKD": 0.125, "EUR": 2}


def format_1_ledger(content, answers=None, **stored):
    """Return a ledger that has the file as format 1 stored it: with these values, and no line, job id or digest."""
    current, ledger = batch(content, "old.csv", rates=RATES, **(answers or {})), Ledger()
    frame = current.frame.assign(line=0, job="", **stored)
    ledger.import_batch(replace(current, frame=frame, origin=Provenance(current.origin.record_type)))
    return ledger


# The keys in this file are those that release 03645e6 computed.
@pytest.mark.parametrize(
    ("text", "key"),
    [
        (f"Date,Project,User,Cost\n{DAY},a,x,100", -2684187808693894089),
        (f"Date,Amount (cents)\n{DAY},1250", -4796893572593496326),
        (f"ID,Date,Cost,Status\n1,{DAY},5,done", -5183130566987646678),
    ],
)
def test_a_row_is_recognized_by_its_key_and_keeps_its_edit(text, key):
    assert batch(text).frame["key"].tolist() == [key]
    repriced, moved = format_1_ledger(text, cents=100), format_1_ledger(text, project="moved")
    assert (load(repriced, text).added, total(repriced)) == (0, 1)
    assert (load(moved, text).added, list(spent(moved))) == (0, ["moved"])


@pytest.mark.parametrize(
    ("header", "row", "key", "misread_cents", "usd"),
    [
        ("Date,Cost (HKD)", "7800", 7461489676974452047, 780_000, 975),
        (
            "Date,Service description,Service ID,Cost ($),Subtotal ($)",
            "VM,1,9,7",
            -7149135660445672232,
            900,
            7,
        ),
        ("Date,Nodes,GPUs (per node),Hours", "4,8,10", 7632208765666042075, 8000, 320),
        ("Date,GPUs,Hours", "8,2:30", 8749583749642305909, 33, 20),
        ("Date,Hours,Cost", "1,$ -", 677846391886033811, 100, 0),
        ("Datum (Date),Kosten (Cost),Währung (Currency)", "1,EUR", 8730197436258188466, 100, 2),
    ],
)
def test_a_row_that_format_1_misread_is_a_question(header, row, key, misread_cents, usd):
    text = f"{header}\n{DAY},{row}\n"
    ledger = format_1_ledger(text, key=key, cents=misread_cents)
    with pytest.raises(Question) as raised:
        load(ledger, text, rates=RATES)
    assert raised.value.field == "overlap"
    load(ledger, text, rates=RATES, overlap="replace")
    assert total(ledger) == usd


def test_rows_under_a_merged_cell_are_recognized_although_format_1_saw_blanks():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["Date", "Project", "Cost"], [DAY, "a", 100], [DAY, None, 50], [DAY, None, 1]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(file)
    ledger = format_1_ledger(f"Date,Project,Cost\n{DAY},a,100\n{DAY},,50\n{DAY},,1\n")
    assert (load(ledger, file.getvalue()).added, total(ledger)) == (0, 151)


def test_an_export_is_recognized_when_two_releases_gave_its_rows_different_keys():
    text = f"Date,Cost (HKD)\n{DAY},7800\n"
    current, older, newer = batch(text, "old.csv", rates=RATES), Ledger(), Ledger()
    older.import_batch(replace(current, frame=current.frame.assign(key=7461489676974452047)))
    load(newer, text, rates=RATES)
    assert (load(newer, "".join(export_lines(older))).added, total(newer)) == (0, 975)


def test_jobs_are_recognized_under_other_columns(tmp_path):
    stored = ROOT / "tests/stored/v1"
    ledger = Ledger(shutil.copyfile(stored / "ledger.db", tmp_path / "ledger.db"))
    before = ledger.totals("outcome")
    rows = [line.split("|") for line in (stored / "sacct.txt").read_text().splitlines()]
    cluster = rows[0].index("Cluster")
    load(ledger, "".join("|".join(row[:cluster] + row[cluster + 1 :]) + "\n" for row in rows))
    assert ledger.totals("outcome") == before
    assert (tmp_path / "ledger.db.v1.bak").exists()


def test_a_file_that_was_dated_by_hand_is_not_counted_again():
    ledger = format_1_ledger("Project,Cost\na,5\nb,6\n", {"date": "2026-03-31"})
    dated = "Usage start date,Project,Cost\n2026-03-01,a,5\n2026-03-02,b,6\n"
    with pytest.raises(Question, match="imported before"):
        load(ledger, dated, "old.csv")
    load(ledger, dated, "old.csv", overlap="replace")
    assert spent(ledger) == {"a": 5, "b": 6}


def test_a_job_that_was_moved_stays_in_its_project():
    ledger = format_1_ledger(sacct(job(1, 2, "RUNNING")), project="vision")
    load(ledger, sacct(job(1, 9)))
    assert spent(ledger) == {"vision": 9}
