"""Drafts that the browser tab restores after a reload."""

from datetime import date

import pytest

from flopsheet.ledger.ledger import Ledger
from tests.pages.driver import Visitor


def reloaded(visitor, page, tab, drafts=None):
    drafts = drafts or visitor.elements("flop-receipt")[0]["drafts"]
    return Visitor(page).tab(page, tab).type({"drafts": drafts})


def test_an_allocation_comes_back_with_its_unit():
    before = Visitor("budget").tab("budget", "Allocations").set("ceiling.name", "llm")
    before.set("ceiling.kind", "A lump sum of GPU-hours").type(
        {"ceiling.usd": "20k", "ceiling.last": "2199-01-01"}
    )
    assert "20,000 GPU-hours" in reloaded(before, "budget", "Allocations").click("ceiling.add").text


def test_a_new_entry_comes_back_with_its_day_and_is_not_offered_again_once_saved():
    before = Visitor("budget").tab("budget", "Entries").set("entry.new.day", date(2026, 3, 4))
    before.type({"entry.new.project": "llm", "entry.new.cost_usd": "$12"})
    after = reloaded(before, "budget", "Entries").click("entry.new.save")
    assert [str(month) for month in Ledger.at(None).months()] == ["2026-03"]
    assert after.elements("flop-receipt")[0]["drafts"] == ""


@pytest.mark.parametrize(
    "drafts", ["{", '{"answers": 1}', '{"ceiling": {"kind": "gone", "project": "gone"}}']
)
def test_what_is_damaged_or_no_longer_a_choice_is_dropped(drafts):
    assert reloaded(None, "budget", "Allocations", drafts).errors == []
