"""Nothing on Budget replaces an allocation or an edit by default, or without telling the second writer."""

from datetime import date

import pytest

from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import Conflict, Entry
from flopsheet.ledger.ledger import Ledger
from tests.flopsheet.ledger.ledgers import ceilings
from tests.pages.driver import Visitor

NOW = Month.of(date.today())


@pytest.fixture
def ledger():
    ledger = Ledger.at(None)
    ledger.set_ceiling("llm", 1000)
    return ledger


def allocating():
    return Visitor("budget").tab("budget", "Allocations")


def test_an_empty_box_changes_nothing_and_lifting_can_be_undone(ledger):
    before = ledger.all_ceilings()
    visitor = allocating().set("ceiling.project", "llm").click("ceiling.save")
    assert ("Type the monthly ceiling" in visitor.errors[0], ledger.all_ceilings()) == (True, before)
    visitor.click("ceiling.lift")
    assert ceilings(ledger, NOW) == {}
    visitor.click("undo.replacement")
    assert ledger.all_ceilings() == before


@pytest.mark.parametrize("project", [{"ceiling.project": "llm"}, {"ceiling.name": "new"}])
def test_the_second_of_two_leads_is_told_and_can_overrule(ledger, project):
    ((key, name),) = project.items()
    first, second = allocating(), allocating()
    for visitor, usd in ((first, "2000"), (second, "3000")):
        visitor.set(key, name).set("ceiling.usd", usd).click("ceiling.save")
    assert "$2,000 a month" in second.errors[0]
    second.click("ceiling.save")
    assert ceilings(ledger, NOW)[name] == 2000
    second.click("ceiling.overrule")
    assert ceilings(ledger, NOW)[name] == 3000


def test_an_undo_does_not_replace_a_later_change(ledger):
    visitor = allocating().set("ceiling.project", "llm").set("ceiling.usd", "2000").click("ceiling.save")
    ledger.set_ceiling("llm", 3000, NOW)
    assert "just changed" in visitor.click("undo.replacement").errors[0]
    assert ceilings(ledger, NOW) == {"llm": 3000}


def test_a_lump_sum_that_is_typed_twice_counts_twice(ledger):
    visitor = allocating()
    for _ in range(2):
        visitor.set("ceiling.project", "llm").set("ceiling.kind", "A lump sum of dollars")
        visitor.set("ceiling.usd", "5000").set("ceiling.last", "2199-01-01").click("ceiling.add")
    assert sum(lump.amount for lump in ledger.lump_sums().values()) == 10_000


def test_withdrawing_edits_spares_one_that_was_not_on_the_page(ledger):
    rent = Entry(project="llm", day=date.today(), cost_usd=100)
    entry_id = ledger.add(rent)
    ledger.update(entry_id, shown := rent.edit(name="rent"))
    ledger.update(entry_id, shown.edit(cost_usd=200))
    with pytest.raises(Conflict, match=r"\$200"):
        ledger.revert(entry_id, shown)
    assert ledger.entry(entry_id).entry.cost_usd == 200
