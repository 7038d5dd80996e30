"""What people put into the ledger on its pages stays there."""

from datetime import date, datetime

import pytest

from flopsheet.ledger.backup import backup_bytes
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import Entry
from flopsheet.ledger.ledger import Ledger
from tests.flopsheet.ledger.ledgers import ceilings, explorer, job, load, sacct, spent, total
from tests.pages.driver import Visitor
from tests.samples import EXAMPLES

BACKUPS = "Back up or restore the whole ledger"


@pytest.fixture
def ledger():
    return Ledger.at(None)


def importing(name, content, visitor=None):
    return (visitor or Visitor("budget").tab("budget", "Import")).upload("usage_file", name, content)


def reply(visitor, question, value):
    """The keys of a file's boxes and choices start with its own id."""
    widgets = [widget.key.partition("@")[0] for widget in (*visitor.app.selectbox, *visitor.app.radio)]
    return visitor.set(next(key for key in (*visitor.boxes, *widgets) if key.endswith(question)), value)


def editing(entry_id):
    return Visitor("budget").tab("budget", "Entries").set("entries.chosen", entry_id)


def test_an_import_asks_reconciles_saves_and_is_undone(ledger):
    visitor = importing("sacct.txt", (EXAMPLES / "sacct.txt").read_bytes())
    assert "Give a price" in visitor.text
    assert reply(visitor, ".price", "2").figures["Cost in the file"] == "$1,196"
    assert "| March 2026 | $0 before, $1,100 after |" in visitor.text
    assert ledger.projects() == []
    visitor.tab("budget", "Allocations").tab("budget", "Import").click("import.save")
    assert visitor.figures["Spent"] == "$1,100"
    assert "timed out cost $92" in Visitor("budget", visitor.app_state).tab("budget", "Where it went").text
    assert "Example data" not in visitor.text
    visitor.click("undo.1")
    assert ledger.projects() == []


def test_questions_are_answered_in_place_and_remembered_for_the_next_file(ledger):
    visitor = importing("t.csv", "When,Outlay\n03/04/2026,12.5 €\n")
    reply(reply(visitor, "columns.cost", "Outlay"), "column.date", "When")
    assert "day first or month first" in visitor.app.radio[-1].label
    reply(reply(reply(visitor, "date_order", "day-first"), "rates.EUR", "2"), ".project", "speech")
    visitor.click("import.save")
    later = importing("u.csv", "When,Outlay\n05/06/2026,10 €\n")
    assert "last similar file" in later.text
    assert "| June 2026 | $0 before, $20 after |" in later.text
    assert "| May 2026 | $0 before, $20 after |" in reply(later, "date_order", "month-first").text
    later.click("import.save")
    assert spent(ledger) == {"speech": 25, "Unassigned": 20}


@pytest.mark.parametrize(("answer", "usd"), [("replace", 300), ("add", 1200)])
def test_a_bill_that_may_be_the_same_is_asked_about(ledger, answer, usd):
    load(ledger, explorer(900))
    visitor = importing("other.csv", explorer(300))
    assert "import.save" not in visitor.buttons
    reply(visitor, "overlap", answer).click("import.save")
    assert total(ledger) == usd


def test_a_file_that_someone_else_has_just_imported_is_not_saved_unseen(ledger):
    visitor = importing("bill.csv", explorer(900))
    load(ledger, explorer(900))
    assert "nothing was saved" in visitor.click("import.save").errors[0]
    assert (total(ledger), len(ledger.imports())) == (900, 1)


def test_the_first_of_thirteen_imports_can_be_undone(ledger):
    for day in range(1, 14):
        load(ledger, explorer(day, first_day=day))
    Visitor("budget").tab("budget", "Import").set("imports", 1).click("undo.1")
    assert total(ledger) == 90


def test_two_people_who_change_one_entry_keep_both_changes_or_are_told(ledger):
    ledger.add(Entry(project="llm", day=date.today(), cost_usd=100))
    first, second, third = editing(1), editing(1), editing(1)
    second.set("entry.1.user", "ana")
    third.set("entry.1.cost_usd", "70")
    first.set("entry.1.cost_usd", "950").click("entry.1.save")
    assert not second.click("entry.1.save").errors
    assert "changed Cost to '$950'" in third.run().click("entry.1.save").errors[0]
    third.click("entry.1.save")
    assert (ledger.entry(1).entry.cost_usd, ledger.entry(1).entry.user) == (950, "ana")
    third.click("entry.1.overrule")
    assert (ledger.entry(1).entry.cost_usd, ledger.entry(1).entry.user) == (70, "ana")


def test_an_open_edit_outlives_an_import_and_a_deletion(ledger):
    load(ledger, sacct(job(1, 2, "RUNNING")))
    ledger.set_ceiling("llm", 100)
    visitor = editing(1).set("entry.1.project", "vision")
    load(ledger, sacct(job(1, 9)))
    visitor.run().click("entry.1.save")
    assert spent(ledger) == {"vision": 9}
    visitor.set("entries.chosen", 2).set("entry.2.user", "bo")
    ledger.delete(2)
    assert "Your changes are kept" in visitor.run().text
    visitor.click("entry.2.undelete").click("entry.2.save")
    assert ledger.entry(2).entry.user == "bo"
    visitor.click("entry.2.revert")
    assert spent(ledger) == {"llm": 9}


def test_a_form_shows_cents_and_keeps_the_exact_cost(ledger):
    ledger.add(Entry(project="llm", day=date.today(), cost_usd=13.880555555556))
    visitor = editing(1)
    assert visitor.boxes["entry.1.cost_usd"]["text"] == "$13.88"
    visitor.set("entry.1.name", "pilot").click("entry.1.save")
    assert ledger.entry(1).entry.cost_usd == 13.880555555556


def test_a_ceiling_that_is_lifted_and_set_in_january_leaves_december(ledger, monkeypatch):
    ledger.set_ceiling("llm", 2000)
    ledger.add(Entry(project="llm", day=date(2026, 12, 31), cost_usd=1455))
    monkeypatch.setattr(ledger, "clock", lambda: datetime(2027, 1, 1, 0, 0, 1))
    visitor = Visitor("budget").tab("budget", "Allocations")
    visitor.set("ceiling.project", "llm").click("ceiling.lift")
    visitor.set("ceiling.project", "llm").set("ceiling.usd", "100").click("ceiling.save")
    assert ("December 2026" in visitor.answer, visitor.figures["Spent"], visitor.figures["Free"]) == (
        True,
        "$1,455",
        "$545",
    )
    assert [ceilings(ledger, month) for month in (Month(2026, 12), Month(2027, 1))] == [
        {"llm": 2000},
        {"llm": 100},
    ]


def test_a_restore_is_confirmed_and_is_undone_unless_that_would_lose_work(ledger):
    other = Ledger()
    load(other, explorer(5))
    load(ledger, explorer(900))
    visitor = Visitor("budget").tab("budget", "Import").expand(BACKUPS)
    visitor.upload("backup_file", "b.db", backup_bytes(other))
    assert total(ledger) == 900
    visitor.click("backup.restore")
    assert total(ledger) == 5
    visitor.click("undo.replacement")
    assert total(ledger) == 900
    visitor.upload("backup_file", "b.db", backup_bytes(other)).click("backup.restore")
    ledger.add(Entry(project="llm", day=date.today(), cost_usd=1))
    assert "since the restore" in visitor.click("undo.replacement").errors[0]
    assert total(ledger) == 6


def test_a_sweep_counts_the_spend_of_a_project_with_no_ceiling(ledger):
    ledger.add(Entry(project="llm", day=date.today(), cost_usd=1100))
    assert Visitor("sweep").set("project", "llm").figures["Left"] == "$3,180"
