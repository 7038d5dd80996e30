"""Requests that hold a whole plan: GPUs with no price, an uneven pace, and the team's own forecast and prices."""

import json
from datetime import date
from hashlib import sha256

import pytest
from pytest import approx

from costcore import InputError, Scenario
from costcore.planning.sweep import Sweep
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import Entry, LumpSum
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.money import FundUnit
from flopsheet.plans.reader import read_plan
from flopsheet.requests import RejectedError, launches
from flopsheet.requests.drafts import review_in, work_digest
from flopsheet.requests.inbox import load_inbox
from flopsheet.requests.request import Request
from flopsheet.requests.reviews import review
from tests.flopsheet.requests.stores import asking, request_of, store_on
from tests.samples import EXAMPLES

UNPRICED = "--params 1B --tokens 20B --gpus 8 --price 0 --project lab"
# From 1 April: 30 days at $24 a day, then 2 days at $2,400 a day.
UNEVEN = """
project: llm
start: 2026-04-01
defaults: {price: 1}
stages: [{name: Pilot, gpu_hours: 720, gpus: 1}, {name: Main run, gpu_hours: 4800, gpus: 100}]
"""


def codes(result):
    return [finding.code for finding in result.findings if finding.severity != "note"]


def sacct(tmp_path, *jobs):
    """Write an export with a one-day job on 8 H100s for each name and comment."""
    lines = ["JobID|Account|State|Start|End|ElapsedRaw|AllocTRES|JobName|Comment"]
    for number, (name, comment) in enumerate(jobs, start=1):
        times = "2026-03-02T09:00:00|2026-03-03T09:00:00|86400"
        lines.append(f"{number}|lab|COMPLETED|{times}|gres/gpu:h100=8,gres/gpu=8|{name}|{comment}")
    (tmp_path / "jobs.txt").write_text("\n".join(lines))
    return tmp_path / "jobs.txt"


def test_a_request_with_no_price_is_approved_launched_and_billed_in_gpu_hours(flopsheet, tmp_path):
    flopsheet("ledger allocate --project lab --gpu-hours 1000 --until 2199-01-01")
    sent = flopsheet("request submit --json --requested-gpu-hours 300", UNPRICED).json
    assert (sent["asked_usd"], sent["asked_gpu_hours"]) == (0, 300)
    flopsheet("request approve", sent["id"], "--usd 5").refused("in GPU-hours")
    assert "approved for 250 GPU-hours" in flopsheet("request approve", sent["id"], "--gpu-hours 250").out
    (balance,) = flopsheet("ledger allocations --json").json["allocations"]
    assert balance["free"] == 750
    assert flopsheet("guard", sent["id"], "--gpu-hours 251 -- true").status == 1
    assert flopsheet("guard", sent["id"], "--gpu-hours 200 -- true").status == 0
    assert flopsheet("request show --json", sent["id"]).json["reserved_gpu_hours"] == 200
    flopsheet("request withdraw", sent["id"]).refused("has been launched")
    flopsheet("ledger import --price 0", sacct(tmp_path, ("train", sent["tag"])))
    shown = flopsheet("request show --working", sent["id"], "--memo", tmp_path / "memo.md")
    assert "192 GPU-hours are spent, 0 GPU-hours are reserved, and 58 GPU-hours are left" in shown.out
    assert (
        "$"
        not in shown.out
        + (tmp_path / "memo.md").read_text()
        + flopsheet("request list").out.partition("\n")[2]
    )


def test_findings_about_gpus_with_no_price_speak_of_hours(flopsheet):
    result = flopsheet("review --params 350M --tokens 100B --gpus 512 --price 0 --allocation 500")
    assert (result.status, "oversized" in result.out, "$" in result.out) == (1, True, False)
    right_sized = flopsheet("review --json --params 350M --tokens 100B --gpus 512 --price 0").json[
        "right_sized"
    ]
    assert right_sized["stages"][0]["run"].get("price") is None


def test_a_log_is_tracked_against_an_approval_in_hours(flopsheet):
    """8 GPUs for 10 hours are 80 GPU-hours, before downtime."""
    for hours, status in ((50, 1), (200, 0)):
        sent = flopsheet(f"request submit --json --approve --requested-gpu-hours {hours}", UNPRICED).json
        result = flopsheet("track --step 100 --total-steps 1000 --elapsed 1h --gpus 8 --request", sent["id"])
        assert (result.status, f"the {hours} GPU-hours approved" in result.out) == (status, True)


def test_having_no_price_does_not_escape_a_ceiling_in_dollars():
    store = store_on()
    store.ledger.set_ceiling("llm", 100)
    sent = store.submit(asking(5000, no_price="on"))
    with pytest.raises(RejectedError, match="no price"):
        store.approve(sent.id)


def test_a_flat_cost_does_not_raise_the_price_of_a_launch():
    store = store_on()
    sent = store.submit_and_approve(read_plan("stages: [{gpu_hours: 100, price: 2}, {cost_usd: 300}]", ""))
    assert (sent.approved_usd, launches.reserve(store, sent.id, 100).usd) == (500, 200)
    assert (store.get(sent.id).unused_usd, store.get(sent.id).unused_gpu_hours) == (300, 0)


def test_each_month_is_checked_and_charged_for_the_stages_that_run_in_it():
    store, plan = store_on(), read_plan(UNEVEN, "")
    store.ledger.set_ceiling("llm", 4799)
    assert codes(review_in(store.ledger, plan)) == ["over_budget"]
    store.ledger.set_ceiling("llm", 4800)
    sent = store.submit_and_approve(plan)

    def balances():
        return [Funds.of(store.ledger).month_balance(Month(2026, month), "llm") for month in (4, 5)]

    assert [balance.approved for balance in balances()] == [720, 4800]
    store.ledger.add(Entry(project="llm", day="2026-03-09", cost_usd=720, gpu_hours=720, request=sent.id))
    # Only the main run is left, and it now comes first.
    assert [balance.approved for balance in balances()] == [4800, 0]


DATED = """
project: llm
start: 2026-04-01
defaults: {price: 1, gpus: 100}
stages:
  - {name: Data, cost_usd: 9000}
  - {name: Pilot, gpu_hours: 200}
  - {name: Main run, gpu_hours: 2000, start: 2026-06-01}
  - {name: Storage, cost_usd: 50, start: 2026-07-01}
"""


def approved_by_month(store, unit):
    funds = Funds.of(store.ledger)
    return [funds.month_balance(Month(2026, month), "llm", unit).approved for month in (4, 5, 6, 7)]


def test_dated_stages_keep_their_months_in_each_unit():
    store = store_on()
    sent = store.submit_and_approve(read_plan(DATED, ""))
    assert approved_by_month(store, FundUnit.USD) == [9200, 0, 2000, 50]
    assert approved_by_month(store, FundUnit.GPU_HOURS) == [200, 0, 2000, 0]
    store.ledger.add(Entry(project="llm", day="2026-03-09", cost_usd=9200, gpu_hours=200, request=sent.id))
    assert approved_by_month(store, FundUnit.USD) == [0, 0, 2000, 50]


def test_only_the_overdue_stages_of_a_dated_plan_move():
    store = store_on("2026-05-10")
    store.ledger.set_ceiling("llm", 9199)
    assert codes(review_in(store.ledger, read_plan(DATED, ""))) == ["over_budget"]
    store.ledger.set_ceiling("llm", 9200)
    store.submit_and_approve(read_plan(DATED, ""))
    assert approved_by_month(store, FundUnit.USD) == [0, 9200, 2000, 50]


@pytest.mark.parametrize(("day", "expected"), [("04-09", []), ("05-09", ["deadline_at_risk"])])
def test_waiting_for_a_stages_start_is_not_time_that_more_gpus_save(day, expected):
    stages = f"[{{}}, {{tokens: 11B, start: 2026-{day}}}]"
    text = (
        f"start: 2026-04-01\ndeadline: 10d\ndefaults: {{params: 1B, tokens: 10B, gpus: 8}}\nstages: {stages}"
    )
    result = review(read_plan(text, ""))
    assert (codes(result), result.proposal) == (expected, None)


def test_a_price_for_unnamed_gpus_is_not_given_to_a_far_dearer_one(flopsheet, tmp_path):
    export = sacct(tmp_path, ("train", ""))
    export.write_text(export.read_text().replace("gres/gpu:h100=8,", ""))
    flopsheet("ledger import --price 1.8", export)
    costs = [
        flopsheet("review --json --gpu-hours 100 --gpu", gpu).json["cost_usd"] for gpu in ("h100", "b200")
    ]
    assert costs == [180, approx(751.23, abs=0.01)]


def test_a_digest_of_a_run_and_its_sweep_is_the_one_that_format_2_stored():
    run, sweep = Scenario(gpu_hours=100, price=2), Sweep(runs=10)
    parts = [part.model_dump_json(exclude_defaults=True) for part in (run, sweep)]
    expected = sha256(json.dumps(["unassigned", *parts]).encode()).hexdigest()[:32]
    assert work_digest(request_of([run], [sweep])) == expected


def test_runs_of_an_unstated_pace_are_checked_as_if_they_all_went_at_once():
    store = store_on()
    store.ledger.set_ceiling("llm", 1000)
    text = "project: llm\nstages: [{gpu_hours: 24, gpus: 1, price: 1, runs: 100, parallel: %s}]"
    assert codes(review_in(store.ledger, read_plan(text % "null", ""))) == ["over_budget"]
    assert codes(review_in(store.ledger, read_plan(text % "1", ""))) == []


@pytest.mark.parametrize("is_lump_sum", [False, True])
def test_the_advice_follows_budgets_forecast(is_lump_sum):
    """$1,000 in ten days is $3,100 by the end of March, which leaves $900 of $4,000."""
    store = store_on("2026-03-10")
    if is_lump_sum:
        lump = LumpSum.build(
            name="Grant", project="llm", unit=FundUnit.USD, amount=4000, first="2026-03-01", last="2026-03-31"
        )
        store.ledger.add_lump_sum(lump)
    else:
        store.ledger.set_ceiling("llm", 4000)
    store.ledger.add(Entry(project="llm", day=date(2026, 3, 1), cost_usd=1000))
    assert review_in(store.ledger, asking(900)).sentence.startswith("Approve")
    result = review_in(store.ledger, asking(1000))
    assert (result.sentence.startswith("Wait"), codes(result)) == (True, ["over_forecast"])
    assert "would end $100 over" in result.findings[0].problem
    store.submit(asking(1000))
    assert [advice.action for advice in load_inbox(store.ledger).advice] == ["Wait"]


def test_a_request_takes_the_price_of_the_ledgers_imports(flopsheet):
    def price(options):
        result = flopsheet("request submit --json --gpu-hours 100", options).json
        assert flopsheet("review --json --gpu-hours 100", options).json["cost_usd"] == approx(
            result["asked_usd"], abs=0.01
        )
        return result["asked_usd"] / 100

    list_prices = [price(f"--gpu {gpu}") for gpu in ("h100", "b200")]
    flopsheet("ledger import --price 2.50 --gpu-price a100=1.25", EXAMPLES / "sacct.txt")
    assert [price(options) for options in ("--gpu h100", "--gpu a100", "--gpu h100 --price 9")] == [
        2.5,
        1.25,
        9,
    ]
    # The cluster has no B200, so its price says nothing about one.
    assert price("--gpu b200") == list_prices[1]
    assert "as in the ledger's imports" in flopsheet("review --gpu-hours 100").out
    flopsheet("ledger undo")
    assert price("--gpu h100") == list_prices[0]


def test_a_cluster_that_is_imported_for_free_gives_requests_in_hours(flopsheet):
    flopsheet("ledger import --price 0", EXAMPLES / "sacct.txt")
    assert "It asks for 100 GPU-hours" in flopsheet("request submit --gpu-hours 100").out


def test_a_lead_sees_what_each_stage_has_spent(flopsheet, tmp_path):
    (tmp_path / "plan.yaml").write_text(UNEVEN.replace("start: 2026-04-01", ""))
    sent = flopsheet("request submit --json --approve", tmp_path / "plan.yaml").json
    jobs = [(name, sent["tag"]) for name in ("main_run", "Main-Run-2", "pilot3", "pilothouse")]
    flopsheet("ledger import --price 1", sacct(tmp_path, *jobs))
    lines = flopsheet("request show", sent["id"]).out.splitlines()
    spent = {line.split()[0]: line.split()[-1] for line in lines if line.startswith("  ")}
    assert [spent[name] for name in ("Pilot", "Main", "Jobs", "Total")] == ["$192", "$384", "$192", "$768"]


def test_a_format_2_request_keeps_its_allowance_for_its_runs_alone():
    """(100 GPU-hours × 1.5 + 10 sweep runs of the same run) × $2."""
    run = Scenario(gpu_hours=100, price=2).model_dump(mode="json", exclude_none=True)
    stored = {"version": 2, "purpose": "Old", "runs": [run], "rerun_allowance": 0.5, "starts": "2030-01-01"}
    for sweeps, usd in (([], 300), ([Sweep(runs=10).model_dump(mode="json")], 2300)):
        request = Request.from_json(json.dumps({**stored, "sweeps": sweeps}))
        assert (request.name, request.start, review(request).priced.cost_usd) == (
            "Old",
            date(2030, 1, 1),
            usd,
        )
    with pytest.raises(InputError, match="at least one stage"):
        Request.from_json('{"version": 2}')
