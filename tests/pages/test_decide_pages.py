from datetime import date

import pytest

from costcore import Scenario
from flopsheet.ledger.entries import Entry
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests.pricing import price_request
from flopsheet.state.examples import DEFAULT_STATE, REQUEST
from pages.shared.open_request import PLAN_REVIEW
from pages.shared.sweep_file import source_key
from tests.pages.driver import Visitor
from tests.pages.test_request_pages import opening
from tests.samples import EXAMPLES

READ_A_FILE = "Read a W&B, Hydra or sbatch file"


@pytest.fixture
def ledger():
    return Ledger.at(None)


@pytest.mark.parametrize("tab", ["Burn-up", "Where it went", "Entries", "Allocations", "Import"])
def test_a_first_visit_shows_the_example_and_stores_nothing(ledger, tab):
    visitor = Visitor("budget").tab("budget", tab)
    assert "Example data" in visitor.text
    assert not visitor.errors
    assert len(visitor.charts) == (tab in ("Burn-up", "Where it went"))
    assert not ledger.database.path.exists()


def test_entries_are_added_edited_and_deleted(ledger):
    visitor = Visitor("budget").tab("budget", "Entries")
    visitor.set("entry.new.project", "**llm**")
    assert "Cost" in visitor.click("entry.new.save").errors[0]
    visitor.set("entry.new.cost_usd", "$120")
    assert visitor.click("entry.new.save").figures["Spent"] == "$120"
    visitor.set("entries.chosen", 1).set("entry.1.cost_usd", "80")
    assert visitor.click("entry.1.save").figures["Spent"] == "$80"
    assert visitor.click("entry.1.delete").figures["Spent"] == "$0"
    assert visitor.click("entry.1.undelete").figures["Spent"] == "$80"


def test_a_plan_of_a_sweep_counts_once_and_is_matched(ledger):
    ledger.set_ceiling("llm", 2000)
    ledger.add(Entry(project="llm", day=date.today(), cost_usd=900, name="Tuning"))
    plan = ledger.add(Entry(project="llm", day=date.today(), cost_usd=720, name="Tuning", kind="planned"))
    visitor = Visitor("sweep").set("project", "llm")
    assert (visitor.figures["Left"], visitor.go("budget").figures["Free"]) == ("$380", "$380")
    request_id = ledger.entry(plan).plan_request
    key = f"request.{request_id}"
    lead = opening(request_id).expand(f"{key}.match").set(f"{key}.jobs", ["Tuning"]).click(f"{key}.match")
    lead.expand(f"{key}.end").click(f"{key}.close")
    assert (lead.figures["Approved"], lead.figures["Spent"], ledger.entry(plan).actual_usd) == (
        "$720",
        "$900",
        900,
    )
    assert visitor.run().figures["Free"] == "$1,100"


def test_a_damaged_ledger_is_reported_and_planning_still_works(ledger):
    ledger.database.path.write_text("not a ledger" * 100)
    assert "untouched" in Visitor("budget").errors[0]
    assert Visitor("sweep").figures["Cost"] == "$720"


def test_sweep_files_fill_the_axes_or_ask_for_a_count():
    visitor = (
        Visitor("sweep")
        .expand(READ_A_FILE)
        .upload("sweep_file", "a.sbatch", (EXAMPLES / "array.sbatch").read_bytes())
    )
    assert (visitor.figures["Cost"], "ceiling" in visitor.text) == ("$864", True)
    search = "method: random\nparameters: {x: {values: [1, 2]}}"
    visitor.app.text_area(key="sweep_text.text").set_value(search)
    assert "unbounded" in visitor.click("sweep_text.read").text
    assert (visitor.figures["Runs"], "The pasted text needs an answer" in visitor.text) == ("12", True)
    assert visitor.set(f"{source_key(search)}.runs", "50").figures["Runs"] == "50"


def test_the_example_request_is_right_sized_in_one_click():
    visitor = Visitor("plan", DEFAULT_STATE.edit(request=REQUEST)).expand(PLAN_REVIEW)
    assert "Do not approve" in visitor.text
    assert len(visitor.charts) == 1
    assert "Do not approve" not in visitor.click("right_size").text
    assert visitor.app_state.request.stages[0].run.gpus < 512


def test_a_plan_of_a_run_and_its_sweep_has_their_range_and_their_time():
    sweep = DEFAULT_STATE.sweeps[0].edit(gpu_hours=None, price=None, data_multiplier="2%")
    run = Scenario(params=3e9, tokens=6e10, gpus=8, tokens_per_second=18_000)
    app_state = DEFAULT_STATE.edit(run=run, sweeps=[sweep])
    visitor = Visitor(app_state=app_state).click("run.add_to_plan").click("stage.add.The sweeps on Sweep")
    visitor.expand("Deadline, payoff and nodes").type({"request.budget": "20k", "request.deadline": "10d"})
    visitor.expand(PLAN_REVIEW)
    assert "$20k is left" in visitor.text
    assert "the runs and sweeps take 11.7 days" in visitor.text
    costing = price_request(visitor.app_state.request)
    assert costing.cost_range.high == pytest.approx(1.35 * costing.cost_usd)
