"""An import finds its request, and turns a reservation into spend. Nothing is counted twice."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta

import pytest

from costcore import InputError
from flopsheet.ledger.entries import Entry
from flopsheet.requests import RejectedError, launches
from flopsheet.requests.risks import find_risks
from flopsheet.team.actors import LAB
from tests.flopsheet.ledger.ledgers import balance, load
from tests.flopsheet.requests.stores import amounts, asking, lasting, store_on

HEADER = "JobID|User|Account|State|Submit|Start|End|ElapsedRaw|Timelimit|AllocTRES|Comment|JobName\n"


def job(number, hours, state="COMPLETED", comment="", name="train", user="ana", day=10, limit="10:00:00"):
    """On four GPUs."""
    start = f"2026-03-{day:02}T10:00:00"
    end = "Unknown" if state == "RUNNING" else f"2026-03-{day:02}T{10 + hours}:00:00"
    cells = (
        number,
        user,
        "shared",
        state,
        start,
        start,
        end,
        hours * 3600,
        limit,
        "gres/gpu=4",
        comment,
        name,
    )
    return "|".join(map(str, cells)) + "\n"


def export(store, *jobs, price=2):
    return load(store.ledger, HEADER + "".join(jobs), price=price)


def table(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


@pytest.fixture
def store(monkeypatch):
    monkeypatch.setenv("LOGNAME", "ana")
    found = store_on()
    found.ledger.set_ceiling("llm", 1000)
    return found


@pytest.fixture
def ticket(store):
    """150 GPU-hours, for $300."""
    return store.submit_and_approve(asking(300))


def launch(store, ticket, hours, job_id="", tasks=1):
    launches.confirm(store, launches.reserve(store, ticket.id, hours, tasks), job_id)


def month(store):
    month_balance = balance(store.ledger)
    return month_balance.spent, month_balance.reserved, month_balance.approved, month_balance.free


def test_from_launch_to_bill_and_back(store, ticket):
    assert month(store) == (0, 0, 300, 700)
    launch(store, ticket, 40, "7")
    assert month(store) == (0, 80, 220, 700)
    export(store, job(7, 2, "RUNNING", ticket.tag))
    assert month(store) == (16, 64, 220, 700)
    # What the request has spent is not also taken for a daily habit.
    assert balance(store.ledger).forecast == 300
    export(store, job(7, 6, comment=ticket.tag))
    assert month(store) == (48, 0, 252, 700)
    store.ledger.undo_import()
    assert amounts(store, ticket.id) == (16, 64, 220)
    store.ledger.undo_import()
    assert amounts(store, ticket.id) == (0, 80, 220)
    store.close(ticket.id)
    assert month(store) == (0, 80, 0, 920)
    export(store, job(7, 6, comment=ticket.tag))
    assert month(store) == (48, 0, 0, 952)


def test_a_site_that_keeps_no_comments_is_matched_by_job_id(store, ticket):
    launch(store, ticket, 40, "7")
    result = export(store, job(7, 6), job(8, 1), job(7, 1, user="ben", day=11), job(7, 1, day=1))
    assert "another user" in dict(result.reconciliation.lines)["Not counted for a request"]
    assert amounts(store, ticket.id) == (48, 0, 252)


def test_each_task_of_an_array_reserves_its_share(store, ticket):
    launch(store, ticket, 120, "7", tasks=3)
    export(store, job("7_0", 1), job("7_1", 2, "RUNNING"), job("7_[2]", 0, "PENDING"))
    assert amounts(store, ticket.id) == (8 + 16, 64 + 80, 132)


def test_tasks_that_are_canceled_while_they_wait_reserve_nothing(store, ticket):
    launch(store, ticket, 120, "7", tasks=10)
    export(store, job("7_0", 1), job("7_[1-9%1]", 0, "CANCELLED by 5", ticket.tag))
    assert amounts(store, ticket.id) == (8, 0, 292)


def test_a_requeued_job_still_reserves_its_hours(store, ticket):
    launch(store, ticket, 40, "7")
    export(store, job(7, 3, "REQUEUED"))
    assert amounts(store, ticket.id) == (24, 80, 196)


def test_earlier_spend_does_not_settle_a_later_launch(store, ticket):
    first = job(7, 1, name=f"lr|scan {ticket.tag}")
    export(store, first)
    launch(store, ticket, 40)
    launch(store, ticket, 20)
    export(store, first)
    assert amounts(store, ticket.id) == (8, 120, 172)
    export(store, first, job(8, 5, comment=ticket.tag.upper(), day=11))
    assert amounts(store, ticket.id) == (48, 40, 212)


def test_a_job_that_will_outrun_its_launch_is_a_risk(store, ticket):
    launch(store, ticket, 10, "7")
    export(store, job(7, 2, "RUNNING", limit="2-00:00:00"))
    assert amounts(store, ticket.id) == (16, 368, 0)
    (risk,) = find_risks(store.ledger)
    assert "is heading for $84 over its $300" in risk.message


def test_a_higher_price_uses_the_dollars_up_first(store, ticket):
    export(store, job(7, 5, comment=ticket.tag), price=14)
    with pytest.raises(RejectedError, match="has 10 left"):
        launch(store, ticket, 11)


def test_a_tag_may_come_late_or_be_lost_again(store, ticket):
    for comment, spent in (("", 0), (ticket.tag, 48), ("", 48)):
        export(store, job(7, 6, comment=comment))
        assert (amounts(store, ticket.id)[0], month(store)[0]) == (spent, spent)
        assert balance(store.ledger, LAB).spent == 48


def test_an_unknown_tag_is_named_and_its_spend_still_counts(store):
    lines = dict(export(store, job(7, 6, comment="flopsheet:z9z9")).reconciliation.lines)
    assert "'z9z9'" in lines["Tags that name no request"]
    assert balance(store.ledger, "shared").spent == 48


BILLS = {
    "FOCUS": (
        ["BilledCost", "ChargePeriodStart", "Tags"],
        lambda id_: json.dumps({"user:flopsheet": id_, "project": "x"}),
    ),
    "AWS": (["lineItem/UnblendedCost", "lineItem/UsageStartDate", "resourceTags/user:flopsheet"], str),
    "Azure": (["CostInBillingCurrency", "Date", "Tags"], lambda id_: f'"env": "dev","Flopsheet": "{id_}"'),
    "Google": (
        ["cost", "usage_start_time", "labels"],
        lambda id_: json.dumps([{"key": "flopsheet", "value": id_}]),
    ),
    "a table": (["Cost", "Date", "flopsheet"], lambda id_: f"flopsheet:{id_}"),
}


@pytest.mark.parametrize(("header", "cell"), BILLS.values(), ids=BILLS)
def test_a_tagged_cloud_bill_draws_the_reservation_down(store, ticket, header, cell):
    launch(store, ticket, 100)
    rows = [header, [50, "2026-03-08", cell(ticket.id)], [999, "2026-03-08", ""]]
    load(store.ledger, table(*rows), source="cloud")
    assert (amounts(store, ticket.id), month(store)) == ((50, 150, 100), (50, 150, 100, 700))
    load(store.ledger, table(*rows, [170, "2026-03-09", cell(ticket.id)]), source="cloud")
    assert amounts(store, ticket.id) == (220, 0, 80)
    assert store.get(ticket.id).unused_gpu_hours == 40


def test_cost_explorer_grouped_by_our_tag(store, ticket):
    header = ["Tag: flopsheet", f"{ticket.id}($)", "No tag key: flopsheet($)", "Total costs($)"]
    load(store.ledger, table(header, ["flopsheet total", 50, 9, 59], ["2026-03-08", 50, 9, 59]))
    assert amounts(store, ticket.id) == (50, 0, 250)


def test_matching_takes_only_untagged_jobs_since_the_approval(store, ticket):
    other = store.submit_and_approve(asking(20))
    jobs = [
        job(1, 9, day=9),
        job(2, 2),
        job(3, 1, day=11),
        job(4, 5, comment=other.tag),
        job(5, 4, name="eval"),
    ]
    text = (HEADER + "".join(jobs)).replace("shared", "llm")
    load(store.ledger, text, price=2)
    with pytest.raises(InputError, match="'tarin'"):
        launches.match(store, ticket.id, ["tarin"])
    assert launches.match(store, ticket.id, ["train"]).spent_usd == 24
    load(store.ledger, text, price=2)
    assert (amounts(store, ticket.id), store.get(other.id).spent_usd) == ((24, 0, 276), 40)


def test_canceling_some_waiting_tasks_frees_only_theirs(store, ticket):
    launch(store, ticket, 100, "7", tasks=100)
    export(
        store,
        job("7_[90-98:2,99%4]", 0, "CANCELLED", ticket.tag),
        job("7_[0-89]", 0, "PENDING", ticket.tag),
    )
    assert amounts(store, ticket.id) == (0, 188, 112)


def test_a_wrapper_reserves_the_share_of_its_jobs_that_still_wait(store, ticket):
    launch(store, ticket, 100)
    export(
        store,
        job(1, 1, comment=ticket.tag),
        *(job(number, 0, "PENDING", ticket.tag) for number in (2, 3, 4)),
    )
    assert amounts(store, ticket.id) == (8, 150, 142)
    export(store, *(job(number, 1, comment=ticket.tag) for number in (1, 2, 3, 4)))
    assert (amounts(store, ticket.id), len(store.ledger.entries(None))) == ((32, 0, 268), 4)


def test_what_a_released_launch_spent_does_not_free_its_retry(store, ticket):
    start = datetime(2026, 3, 10, 10, tzinfo=UTC)
    store.ledger.clock = lambda: start
    launch(store, ticket, 100)
    launches.release(store, ticket.id)
    store.ledger.clock = lambda: start + timedelta(hours=5)
    launch(store, ticket, 100)
    export(store, job(1, 1, "FAILED", ticket.tag))
    assert amounts(store, ticket.id) == (8, 200, 92)
    export(store, job(2, 1, comment=ticket.tag, day=11))
    assert amounts(store, ticket.id) == (16, 0, 284)


def test_a_bill_leaves_a_queued_job_its_hours_and_a_credit_adds_none(store, ticket):
    launch(store, ticket, 100, "7")
    for day, usd, expected in ((8, 100, (100, 200, 0)), (9, -500, (-400, 200, 100))):
        store.ledger.add(
            Entry(project="llm", day=f"2026-03-0{day}", cost_usd=usd, outcome="not stated", request=ticket.id)
        )
        assert amounts(store, ticket.id) == expected


def test_the_id_of_a_launch_overrides_an_old_tag_in_the_jobs_name(store, ticket):
    old = store.submit_and_approve(asking(20))
    launch(store, ticket, 40, "7")
    export(store, job(7, 6, name=old.tag))
    assert (amounts(store, ticket.id), store.get(old.id).spent_usd) == ((48, 0, 252), 0)


def test_a_running_job_is_dated_by_its_own_limit_and_not_its_requests_pace(store):
    slow = store.submit_and_approve(lasting(90, 30))
    export(store, job(7, 2, "RUNNING", slow.tag, limit="10-00:00:00"))
    spent, reserved, *_ = month(store)
    assert (spent + reserved, [risk.code for risk in find_risks(store.ledger)]) == (
        4 * 2 * 240,
        ["at_risk"],
    )


def test_an_early_launch_must_fit_today(store):
    store.ledger.add(Entry(project="llm", day="2026-03-01", cost_usd=500))
    large, small = (store.submit_and_approve(asking(usd, start="2026-06-01")) for usd in (600, 400))
    with pytest.raises(RejectedError, match="approved to start on 2026-06-01"):
        launch(store, large, 1)
    launch(store, small, 50)
    assert month(store) == (500, 100, 300, 100)


def test_where_two_clusters_gave_one_id_the_tag_decides(store, ticket):
    later = store.submit_and_approve(asking(200))
    for approved in (ticket, later):
        launch(store, approved, 40, "7")
    export(store, job(7, 6, comment=ticket.tag))
    assert (amounts(store, ticket.id), amounts(store, later.id)) == (
        (48, 0, 252),
        (0, 80, 120),
    )
