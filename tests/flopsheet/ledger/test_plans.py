"""A plan is stored as an approved request, and the `ledger` commands and the CSV export still treat it as an entry."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from costcore import InputError
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import Entry
from flopsheet.ledger.export import export_lines
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.money import FundUnit
from flopsheet.requests import RejectedError, launches
from flopsheet.requests.risks import find_risks
from tests.flopsheet.ledger.ledgers import balance, load, total
from tests.flopsheet.requests.stores import store_on

MARCH = Month(2026, 3)
PLAN = Entry(project="llm", name="final", day="2026-03-10", cost_usd=100, kind="planned")


def export(ledger):
    return "".join(export_lines(ledger))


def planned_usd(ledger):
    return balance(ledger, month=MARCH).approved


def test_a_plan_is_an_approved_request_that_stays_on_its_day():
    store = store_on("2026-05-01")
    plan = store.ledger.entry(store.ledger.add(PLAN))
    sent = store.get(plan.plan_request)
    assert (plan.entry, sent.status, sent.approved_usd, sent.purpose) == (PLAN, "approved", 100, "final")
    assert (planned_usd(store.ledger), balance(store.ledger).approved) == (100, 0)
    with pytest.raises(RejectedError, match="is a plan"):
        launches.reserve(store, sent.id, 1)


def test_plans_and_entries_never_share_an_id():
    ledger = Ledger()
    ids = [ledger.add(PLAN.edit(kind=kind)) for kind in ("planned", "actual", "planned")]
    load(ledger, "date,project,cost\n2026-03-01,llm,5\n")
    assert (ids, sorted(stored.id for stored in ledger.entries(None))) == ([1, 2, 3], [1, 2, 3, 4])


def test_a_plan_is_edited_reverted_deleted_and_restored_by_its_id(flopsheet):
    def planned():
        return flopsheet("ledger show --json").json["planned_usd"]

    flopsheet("ledger add --project llm --cost 200 --planned")
    amounts = []
    for command in ("edit 1 --cost 300", "delete 1", "undelete 1", "revert 1"):
        assert flopsheet("ledger", command).status == 0
        amounts.append(planned())
    assert amounts == [300, 0, 300, 200]
    (listed,) = flopsheet("request list --json").json["requests"]
    events = flopsheet("request show --json", listed["id"]).json["events"]
    assert [event["action"] for event in events] == [
        "approved",
        "revised",
        "withdrawn",
        "approved",
        "revised",
    ]
    flopsheet(f"ledger undelete {10**30}").refused("no deleted entry")
    flopsheet(f"ledger delete {10**30}").refused("no entry")


def test_changing_the_kind_moves_the_amount_between_planned_and_spent():
    ledger = Ledger()
    entry_id = ledger.update(ledger.add(PLAN), PLAN.edit(kind="actual"))
    assert (planned_usd(ledger), total(ledger)) == (0, 100)
    ledger.update(entry_id, PLAN)
    assert (planned_usd(ledger), total(ledger)) == (100, 0)


def test_a_plan_may_be_a_credit_or_only_hours():
    store = store_on()
    for plan in (PLAN.edit(cost_usd=-40), PLAN.edit(cost_usd=0, gpu_hours=500)):
        store.ledger.add(plan)
    hours = Funds.of(store.ledger).month_balance(MARCH, "llm", FundUnit.GPU_HOURS)
    assert (planned_usd(store.ledger), hours.approved, find_risks(store.ledger)) == (-40, 500, [])


def test_a_plan_matches_no_job_from_before_its_day():
    store = store_on("2026-04-01")
    for usd, day in ((500, "2026-03-02"), (70, "2026-03-12")):
        store.ledger.add(Entry(project="llm", day=day, cost_usd=usd, name="train.sh"))
    sent = store.get(store.ledger.entry(store.ledger.add(PLAN)).plan_request)
    assert launches.matchable_jobs(store, sent) == {"train.sh": 70}


def test_an_imported_plan_counts_once_until_its_last_import_is_undone():
    source, copy = Ledger(), Ledger()
    source.add(PLAN)
    for ledger in (source, copy, copy):
        load(ledger, export(source))
    assert (planned_usd(source), planned_usd(copy), export(copy)) == (100, 100, export(source))
    copy.undo_import(1)
    assert planned_usd(copy) == 100
    copy.undo_import()
    source.undo_import()
    assert (copy.is_empty(), planned_usd(source)) == (True, 100)


def test_a_later_export_closes_a_plan_that_was_matched_since():
    store, copy = store_on(), Ledger()
    request_id = store.ledger.entry(store.ledger.add(PLAN)).plan_request
    earlier = export(store.ledger)
    store.ledger.add(PLAN.edit(kind="actual", cost_usd=120))
    store.close(launches.match(store, request_id, ["final"]).id)
    for text in (earlier, export(store.ledger), export(store.ledger), earlier):
        load(copy, text)
    (plan,) = (stored for stored in copy.entries(None) if stored.plan_request)
    assert (planned_usd(copy), total(copy), plan.actual_usd) == (0, 120, 120)


def test_an_import_neither_overwrites_an_edited_plan_nor_restores_a_deleted_one():
    source, copy = Ledger(), Ledger()
    for name in ("edited", "deleted"):
        source.add(PLAN.edit(name=name))
    load(copy, export(source))
    copy.update(1, PLAN.edit(name="edited", cost_usd=70))
    copy.delete(2)
    load(copy, export(source))
    assert planned_usd(copy) == 70


def test_a_plan_has_no_runs_to_save():
    store = store_on()
    with pytest.raises(InputError, match="is a plan"):
        store.document(store.get(store.ledger.entry(store.ledger.add(PLAN)).plan_request))


def test_an_older_export_does_not_overwrite_a_plan_or_add_to_its_history():
    source, copy = Ledger(), Ledger()
    source.add(PLAN)
    earlier = export(source)
    source.update(1, PLAN.edit(cost_usd=150))
    for text in (earlier, export(source), earlier, export(source)):
        load(copy, text)
    assert (planned_usd(copy), copy.query("SELECT revision FROM requests")) == (150, [(2,)])
    source.revert(1)
    load(copy, export(source))
    assert planned_usd(copy) == 100


@pytest.fixture
def migrated(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript(Path(__file__).with_name("version_5_plans.sql").read_text())
    return Ledger(tmp_path / "old.db")


def test_a_plan_that_was_edited_before_the_migration_can_be_reverted(migrated):
    assert (planned_usd(migrated), migrated.entry(1).is_edited) == (530, True)
    migrated.revert(1)
    assert (planned_usd(migrated), migrated.entry(1).is_edited) == (520, False)


def test_a_migrated_plan_counts_until_its_last_import_is_undone(migrated):
    amounts = []
    for import_id in (1, 2):
        migrated.undo_import(import_id)
        amounts.append(planned_usd(migrated))
    assert amounts == [530, 30]


def test_an_exported_plan_that_is_spend_in_this_ledger_counts_only_as_spend():
    ledger = Ledger()
    ledger.add(PLAN.edit(kind="actual"))
    load(ledger, export(ledger).replace(",actual,", ",planned,"))
    assert (planned_usd(ledger), total(ledger)) == (0, 100)
