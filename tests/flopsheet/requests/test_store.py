"""A request has an id and a history, and is decided once."""

import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from pytest import approx

from costcore import InputError, Scenario
from costcore.planning.sweep import Sweep
from flopsheet.ledger.backup import backup_bytes, restore
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import Entry
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests import RejectedError, drafts, launches
from flopsheet.requests.inbox import load_inbox, search
from flopsheet.requests.reviews import review
from flopsheet.requests.store import RequestStore
from flopsheet.state import examples, links
from flopsheet.state.request_sources import request_from_link
from tests.flopsheet.ledger.ledgers import balance
from tests.flopsheet.requests.stores import asking, lasting, request_of, store_on
from tests.samples import ROOT

HOURS = "--gpu-hours 450 --gpus 64 --price 2"


def test_two_requests_of_one_name_are_two_requests(flopsheet):
    first, second, huge = (
        flopsheet(f"request submit --gpu-hours {hours} --gpus 64 --price 2 --json").json["id"]
        for hours in (450, 90, 1e6)
    )
    flopsheet("request approve", first)
    shown = [flopsheet("request show --json", request_id).json for request_id in (first, second, huge)]
    assert [request["status"] for request in shown] == ["approved", "submitted", "submitted"]
    flopsheet("request approve", second)
    assert flopsheet("ledger show --json").json["planned_usd"] == 900 + 180


def test_the_whole_history_is_kept_in_order(flopsheet, monkeypatch, tmp_path):
    monkeypatch.setenv("LOGNAME", "ana")
    id_ = flopsheet("request submit --json", HOURS).json["id"]
    monkeypatch.setenv("LOGNAME", "lee")
    assert flopsheet("request changes --json --note halve", id_).json["status"] == "changes"
    flopsheet("request approve", id_).refused("sent back for changes", "lee", "halve")
    assert flopsheet("request revise --json", id_, "--gpu-hours 200").json["asked_usd"] == 400
    flopsheet("request approve --revision 1", id_).refused("now at revision 2")
    flopsheet("request approve --usd 401", id_).refused("$400", "more cannot be approved")
    approved = flopsheet("request approve --json --usd $300 --note <b>less</b>", id_.upper()).json
    assert (approved["approved_usd"], approved["approved_gpu_hours"]) == (300, 150)
    for step in ("approve", "decline", "changes", "revise"):
        flopsheet("request", step, id_).refused("is approved")
    closed = flopsheet("request close --json", f"flopsheet:{id_}").json
    assert [(event["action"], event["by"], event["revision"]) for event in closed["events"]] == [
        ("submitted", "ana", 1),
        ("changes", "lee", 1),
        ("revised", "lee", 2),
        ("approved", "lee", 2),
        ("closed", "lee", 2),
    ]
    assert closed["events"][:4] == approved["events"]
    assert closed["events"][0]["at"].startswith(str(date.today()))
    assert flopsheet("ledger show --json").json["planned_usd"] == 0
    flopsheet("request show", id_, "--memo", tmp_path / "memo.html")
    memo = (tmp_path / "memo.html").read_text()
    assert "Approved $300 (150 GPU-hours) by lee" in memo
    assert "&lt;b&gt;less" in memo


@pytest.mark.parametrize("statement", ["UPDATE events SET note = 'x'", "DELETE FROM revisions"])
def test_history_cannot_be_rewritten_even_after_a_restore(statement, tmp_path):
    store, copy = store_on(), Ledger(tmp_path / "copy.db")
    ticket = store.submit_and_approve(asking(900), "yes")
    launches.reserve(store, ticket.id, 10)
    RequestStore(copy).submit(asking(2))
    restore(copy, backup_bytes(store.ledger), "backup")
    assert RequestStore(copy).with_history(ticket.id) == store.with_history(ticket.id)
    with pytest.raises(sqlite3.IntegrityError, match="never rewritten"):
        sqlite3.connect(tmp_path / "copy.db").execute(statement)


def test_no_catalog_or_refit_moves_a_request(raise_prices, monkeypatch):
    store, request = store_on(), request_of(runs=[Scenario(params=1e9, tokens=2e10, gpus=8)])
    likely = review(request).priced.cost_usd
    sent = store.submit(request)
    raise_prices()
    assert review(request).priced.cost_usd > likely
    assert review(store.document(sent)).priced.cost_usd == likely
    # Whatever a refit does, it does through the estimator.
    monkeypatch.setattr("flopsheet.requests.pricing.price_plan", lambda run: pytest.fail("priced again"))
    approved = store.approve(sent.id)
    assert (approved.approved_usd, approved.estimate) == (round(likely, 2), sent.estimate)


def test_approving_despite_a_blocking_finding_needs_a_reason(flopsheet):
    flopsheet("ledger budget llm 500")
    starts = f"--starts {Month.of(date.today()).next.day(1)}"
    first, second = (
        flopsheet("request submit --json --project llm", HOURS, starts).json["id"] for _ in range(2)
    )
    refused = flopsheet("request approve", first)
    assert (refused.status, refused.out, "--note" in refused.err, "$500 is left" in refused.err) == (
        1,
        "",
        True,
        True,
    )
    assert flopsheet("request approve --json", first).json["status"] == "submitted"
    assert flopsheet("request approve --gpu-hours 250 --json", first).json["approved_usd"] == 500
    last = flopsheet("request approve --note deadline --json", second).json["events"][-1]
    assert (last["note"], "$0 is left" in last["detail"]) == ("deadline", True)


def test_sending_and_approving_is_both_or_neither():
    store = store_on()
    with pytest.raises(RejectedError):
        store.submit_and_approve(asking(900, budget=100))
    assert not store.ledger.has_requests()


def at_once(*steps):
    """Return what each step returned, or the error that it raised."""
    start = threading.Barrier(len(steps))

    def take(step):
        start.wait()
        try:
            return step()
        except InputError as error:
            return error

    with ThreadPoolExecutor(len(steps)) as pool:
        return list(pool.map(take, steps))


def test_of_two_leads_at_once_one_wins_and_the_other_is_told(tmp_path):
    one, other = (store_on(path=tmp_path / "team.db") for _ in range(2))
    for _ in range(5):
        id_ = one.submit(asking(900)).id
        outcomes = at_once(lambda id_=id_: one.approve(id_, "yes"), lambda id_=id_: other.decline(id_, "no"))
        (loser,) = [result for result in outcomes if isinstance(result, InputError)]
        _, (_, decision) = one.with_history(id_)
        assert decision.sentence in str(loser)


def test_two_approvals_at_once_cannot_share_the_last_dollars(tmp_path):
    one, other = (store_on(path=tmp_path / "team.db") for _ in range(2))
    one.ledger.set_ceiling("llm", 1000)
    first, second = (one.submit(asking(usd)).id for usd in (900, 800))
    outcomes = at_once(lambda: one.approve(first), lambda: other.approve(second))
    assert sum(isinstance(result, RejectedError) for result in outcomes) == 1


# Each step is run again and again in a fork, which dies one SQL statement later each time.
_KILLED = """
import itertools, os, signal, sqlite3, sys
from pathlib import Path
from flopsheet.requests import launches
from tests.flopsheet.requests.stores import asking, store_on

path, connect = Path(sys.argv[1]), sqlite3.connect
store = store_on(path=path)
id_ = store.submit(asking(900)).id
steps = [
    lambda: store.submit_and_approve(asking(10)), lambda: store.revise(id_, asking(800)), lambda: store.approve(id_),
    lambda: launches.reserve(store, id_, 5), lambda: launches.release(store, id_), lambda: store.close(id_),
]
for step in steps:
    before = list(connect(path).iterdump())
    for limit in itertools.count():
        if (child := os.fork()) == 0:
            count = itertools.count()
            def dying(*given, **named):
                connection = connect(*given, **named)
                connection.set_trace_callback(lambda _: next(count) == limit and os.kill(os.getpid(), signal.SIGKILL))
                return connection
            sqlite3.connect = dying
            step()
            os._exit(0)
        status = os.waitpid(child, 0)[1]
        if list(connect(path).iterdump()) != before:
            break
        assert status == signal.SIGKILL, status
    print(limit, *connect(path).execute(
        "SELECT (SELECT count(*) FROM events), (SELECT count(*) FROM revisions), total(reserved_usd), "
        "total(unused_usd) FROM requests").fetchone())
"""


def test_a_kill_at_any_statement_leaves_the_step_whole_or_undone(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", _KILLED, tmp_path / "l.db"], cwd=ROOT, text=True)
    rows = [tuple(map(float, line.split())) for line in printed.splitlines()]
    assert all(kills > 10 for kills, *_ in rows)
    # The first change that any kill left behind: events, revisions, reserved and unused dollars.
    assert [row[1:] for row in rows] == [
        (3, 2, 0, 10),
        (4, 3, 0, 10),
        (5, 3, 0, 810),
        (6, 3, 10, 800),
        (7, 3, 0, 810),
        (8, 3, 0, 10),
    ]


def test_a_long_run_is_spread_over_its_months():
    store = store_on("2026-06-20")
    store.ledger.set_ceiling("llm", 40_000)
    ticket = store.submit_and_approve(lasting(92, 768, start="2026-07-01"))
    assert ticket.approved_usd == 70_656
    approved = [balance(store.ledger, month=Month(2026, month)).approved for month in range(6, 11)]
    assert approved == [0, 31 * 768, 31 * 768, 30 * 768, 0]
    (blocking, *_) = drafts.review_in(store.ledger, lasting(92, 600, start="2026-07-01")).findings
    assert all(part in blocking.message for part in ("$18.6k", "llm's ceiling for July 2026", "$16,192"))


def test_less_of_a_run_keeps_its_pace_and_ends_sooner():
    store = store_on("2026-03-22")
    store.ledger.set_ceiling("llm", 5000)
    store.ledger.set_ceiling("llm", 500, Month(2026, 4))
    sent = store.submit(lasting(40, 100))
    # Ten days of March, and the five of April that its ceiling pays for.
    assert "Cut it to 360 GPU-hours" in store.review(sent).findings[0].remedy
    with pytest.raises(RejectedError):
        store.approve(sent.id, usd=1600)
    store.approve(sent.id, usd=1500)
    assert balance(store.ledger).approved == 1000


def test_an_approval_that_waits_moves_on_to_the_next_month(tmp_path):
    store_on("2026-03-30", tmp_path / "l.db").submit_and_approve(asking(900))
    later = store_on("2026-04-02", tmp_path / "l.db").ledger
    assert balance(later).approved == 900
    assert Funds.of(later, since=Month(2026, 3)).project_balances(Month(2026, 3)) == {}


def test_a_plan_and_a_request_made_from_it_count_once():
    store = store_on()
    store.ledger.set_ceiling("llm", 1000)
    for name, usd in (("Sweep", 720), ("Sweep", 50)):
        store.ledger.add(Entry(project="llm", name=name, cost_usd=usd, day="2026-03-09", kind="planned"))
    assert drafts.review_in(store.ledger, asking(720)).budget_usd == 950
    store.submit_and_approve(asking(720))
    assert balance(store.ledger).free == 230
    assert drafts.review_in(store.ledger, asking(720, name="Renamed")).budget_usd == 950


def test_a_right_sized_request_is_found_from_its_first_draft():
    store, draft = store_on(), examples.REQUEST.edit(invented=None, name="Baseline")
    sent = store.submit(draft)
    approved = store.approve(store.right_size(sent.id).id)
    assert approved.approved_usd < sent.estimate.asked_usd == 5250
    assert drafts.sent_before(store.ledger, draft) == [approved]


def test_the_inbox_ranks_each_against_its_own_project():
    store = store_on()
    store.ledger.set_ceiling("llm", 1000)
    payoff = {"payoff_probability": 1}
    for request in (
        asking(5000, "vision", name="no payoff"),
        asking(600, name="second", payoff_usd=1200, **payoff),
        asking(700, name="best", payoff_usd=7000, **payoff),
        asking(300, "speech", name="poor", payoff_usd=30, **payoff),
        asking(300, name="last"),
    ):
        store.submit(request)
    inbox = load_inbox(store.ledger)
    assert [(advice.request.purpose, advice.action) for advice in inbox.advice] == [
        ("best", "Approve"),
        ("second", "Wait"),
        ("poor", "Send back"),
        ("no payoff", "Approve"),
        ("last", "Approve"),
    ]
    assert (inbox.waiting.total_usd, sum(inbox.recommended_usd)) == (6900, 6000)
    assert [sent.purpose for sent in search(store.ledger, "SPEECH").first] == ["poor"]


def test_what_is_unknown_is_named(flopsheet, tmp_path):
    flopsheet("ledger budget language 5000")
    missing = tmp_path / "typo.db"
    for command in (
        "request show k2k2",
        "request list",
        "request approve k2k2",
        "ledger check",
        f"review {HOURS}",
    ):
        flopsheet(command, "--db", missing).refused("typo.db")
    flopsheet("guard k2k2 --db", missing, "-- true").refused("typo.db")
    assert not missing.exists()
    flopsheet("request show k2k2").refused("'k2k2'")
    for command in ("review", "request submit"):
        flopsheet(command, HOURS, "--project langauge --db", tmp_path / "ledger.db").refused(
            "'langauge'", "language"
        )
    assert (
        flopsheet("request submit --json --project speech --new-project", HOURS).json["project"] == "speech"
    )
    assert flopsheet("request submit --json --project LANGUAGE", HOURS).json["project"] == "language"


def test_an_overspent_project_is_over_by_an_amount():
    store = store_on()
    store.ledger.set_ceiling("llm", 1000)
    store.ledger.add(Entry(project="llm", day="2026-03-01", cost_usd=6450))
    found = drafts.review_in(store.ledger, asking(100))
    text = found.sentence + found.findings[0].message
    assert text.count("already overcommitted by $5,450") == 2
    assert not any(words in text for words in ("−$", "0 GPU-hours"))


def test_spot_says_why_it_leaves_a_sweep_alone():
    request = request_of([Scenario(gpu_hours=5)], [Sweep(runs=2, gpu_hours=1, price=2)]).on("spot")
    assert "sweep_not_on_spot" in [finding.code for finding in review(request).findings]


def test_a_link_to_sweep_asks_for_its_sweep():
    app_state = examples.DEFAULT_STATE.edit(sweeps=[Sweep(runs=3, gpu_hours=10, price=2)], project="llm")
    request = request_from_link(f"http://127.0.0.1/team/{links.to_address('sweep', app_state)}")
    assert (review(request).priced.cost_usd, request.project) == (60, "llm")


def test_example_data_never_joins_a_real_ledger(tmp_path):
    with pytest.raises(InputError, match="example data"):
        store_on(path=tmp_path / "l.db").submit(examples.REQUEST.edit(name="Mine now"))


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_stored_requests_can_be_sent_to_stored_ledgers(flopsheet, tmp_path, version):
    folder = ROOT / "tests" / "stored" / version
    shutil.copy(folder / "ledger.db", tmp_path / "ledger.db")
    plans = (
        sqlite3.connect(tmp_path / "ledger.db")
        .execute(
            "SELECT id, name, cents, actual_usd FROM entries WHERE kind = 'planned' AND is_current ORDER BY start, id"
        )
        .fetchall()
    )
    sent = flopsheet("request submit --json --new-project", folder / "request.json").json
    assert sent["estimated_usd"] == approx(
        flopsheet("review --json", folder / "request.json").json["cost_usd"]
    )
    kept = [stored for stored in Ledger.at(None).entries(None) if stored.entry.kind == "planned"]
    assert [
        (stored.id, stored.entry.name, round(100 * stored.entry.cost_usd), stored.actual_usd)
        for stored in kept
    ] == plans
    assert (tmp_path / f"ledger.db.{version}.bak").exists()


def test_the_replaced_plan_is_found_when_it_is_approved():
    store = store_on()
    plan = Entry(project="llm", name="Sweep", cost_usd=400, day="2026-03-12", kind="planned")
    moved, may = (store.ledger.add(entry) for entry in (plan, plan.edit(day="2026-05-01")))
    sent = store.submit(asking(400))
    store.ledger.update(moved, plan.edit(project="vision"))
    store.ledger.add(plan)
    store.approve(sent.id)
    assert {plan.id for plan in store.ledger.open_plans()} == {moved, may}


def test_the_inbox_recommends_nothing_that_approval_would_block(flopsheet):
    store = RequestStore(Ledger.at(None))
    store.ledger.set_ceiling("llm", 1000)
    store.ledger.add(Entry(project="llm", name="Sweep", cost_usd=800, day=date.today(), kind="planned"))
    ids = [
        store.submit(request).id
        for request in (asking(900), asking(5000, requested_gpu_hours=1), asking(800))
    ]
    listed = flopsheet("request list --status submitted --json").json
    assert [(request["id"], request["advice"].split(".")[0]) for request in listed["requests"]] == list(
        zip(ids, ("Wait", "Send back", "Approve"), strict=True)
    )
    assert [flopsheet("request approve", request_id).status for request_id in ids] == [1, 1, 0]
