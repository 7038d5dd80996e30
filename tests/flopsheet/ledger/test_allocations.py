"""Allocations as labs have them, and what `ledger check` says of them."""

from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import Entry, LumpSum
from flopsheet.ledger.export import export_lines
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.money import FundUnit
from flopsheet.requests import drafts, launches
from flopsheet.requests.risks import find_risks
from flopsheet.team.actors import LAB
from tests.flopsheet.ledger.ledgers import balance, load
from tests.flopsheet.requests.stores import asking, lasting, store_on

MARCH = Month(2026, 3)


def lump(amount, first="2026-03-01", last="2026-04-30", **fields):
    return LumpSum.build(
        **{"name": f"until {last}", "project": "llm", **fields}, amount=amount, first=first, last=last
    )


def spend(ledger, usd, day="2026-03-05", project="llm", **fields):
    ledger.add(Entry(project=project, day=day, cost_usd=usd, **fields))


def four_parts(balance):
    return balance.spent, balance.reserved, balance.approved, balance.free


def test_a_running_job_counts_up_to_its_time_limit():
    ledger = store_on("2026-03-20").ledger
    ledger.set_ceiling("llm", 5000)
    header = "JobID|Account|State|Start|End|Elapsed|Timelimit|AllocTRES\n"
    load(
        ledger,
        f"{header}1|llm|RUNNING|2026-03-20T00:00:00|Unknown|06:00:00|6-00:00:00|gres/gpu=32\n",
        price=2,
    )
    month_balance = balance(ledger)
    assert (month_balance.spent, month_balance.reserved) == (32 * 2 * 6, 32 * 2 * 138)
    assert month_balance.forecast == approx(32 * 2 * 144)
    assert month_balance.is_at_risk
    load(
        ledger,
        f"{header}1|llm|FAILED|2026-03-20T00:00:00|2026-03-20T07:00:00|07:00:00|6-00:00:00|gres/gpu=32\n",
        price=2,
    )
    assert (balance(ledger).reserved, find_risks(ledger)) == (0, [])


def test_a_grant_in_hours_runs_out_or_expires_unused():
    ledger = store_on().ledger
    spend(ledger, 1, gpu_hours=1000)
    spend(ledger, 1, "2026-02-01", gpu_hours=9999)
    grant = ledger.add_lump_sum(lump(2950, unit="gpu_hours"))
    # 100 GPU-hours a day, from 1 March.
    (grant_balance,) = Funds.of(ledger).balances(MARCH)
    assert (four_parts(grant_balance), grant_balance.runs_out_on) == ((1000, 0, 0, 1950), date(2026, 3, 30))
    ledger.remove_lump_sum(grant)
    ledger.add_lump_sum(lump(5000, last="2026-03-31", unit="gpu_hours"))
    (risk,) = find_risks(ledger)
    assert "expires on 31 March 2026 with about 1,900 GPU-hours unused" in risk.message
    assert not risk.exceeds_a_limit


def test_overlapping_lump_sums_share_spend_and_the_first_to_expire_pays_first():
    store = store_on()
    for grant in (lump(5000, last="2026-12-31"), lump(1000, last="2026-03-31")):
        store.ledger.add_lump_sum(grant)
    spend(store.ledger, 800)
    store.submit_and_approve(asking(500))
    soon, late = Funds.of(store.ledger).balances(MARCH)
    assert (four_parts(soon), four_parts(late)) == ((800, 0, 200, 0), (0, 0, 300, 4700))
    assert (soon.is_at_risk, soon.runs_out_on) == (False, date(2026, 3, 11))


def test_a_run_cannot_use_a_grant_on_days_after_its_end():
    store = store_on()
    for grant in (lump(9000, last="2026-03-19"), lump(500, "2026-03-20", "2026-03-29")):
        store.ledger.add_lump_sum(grant)
    codes = [
        [finding.code for finding in drafts.review_in(store.ledger, lasting(*run)).findings]
        for run in ((20, 50), (20, 51), (25, 50))
    ]
    assert [("over_budget" in found_codes, "unfunded_days" in found_codes) for found_codes in codes] == [
        (False, False),
        (True, False),
        (False, True),
    ]


def test_the_lab_and_a_project_are_both_limits():
    store = store_on()
    store.ledger.set_ceiling("llm", 1000)
    store.ledger.set_ceiling(LAB, 1500, None, FundUnit.USD)
    store.ledger.set_ceiling("vision", 100, None, FundUnit.GPU_HOURS)
    spend(store.ledger, 900, project="speech")
    rooms = [
        drafts.review_in(store.ledger, asking(10, project)).budget_usd for project in ("llm", "vision", None)
    ]
    assert rooms == [600, 200, 600]
    assert (balance(store.ledger, LAB).free, store.ledger.projects()) == (
        600,
        ["llm", "speech", "vision"],
    )


def test_the_last_day_of_a_month_still_counts_what_is_approved():
    store = store_on("2026-03-31")
    store.ledger.set_ceiling("llm", 100)
    store.submit_and_approve(asking(200), "urgent")
    assert [risk.code for risk in find_risks(store.ledger)] == ["at_risk"]
    assert balance(store.ledger).runs_out_on == date(2026, 3, 31)


@given(
    days=st.integers(1, 200),
    hours_launched=st.floats(0.01, 1),
    spent=st.integers(0, 5000),
    ends=st.lists(st.tuples(st.integers(1, 9000), st.integers(0, 220)), max_size=3),
)
def test_nothing_is_counted_twice_or_dropped(days, hours_launched, spent, ends):
    store = store_on()
    for place, (amount, length) in enumerate([*ends, (1, 400)]):
        store.ledger.add_lump_sum(lump(amount, last=date(2026, 3, 10) + timedelta(length), name=str(place)))
    spend(store.ledger, spent)
    ticket = store.submit_and_approve(lasting(days, 48), "anyway")
    launches.reserve(store, ticket.id, hours_launched * 24 * days)
    balances = Funds.of(store.ledger).balances(MARCH)
    sums = [sum(column) for column in zip(*map(four_parts, balances), strict=True)][:3]
    assert sums == approx([spent, hours_launched * 48 * days, (1 - hours_launched) * 48 * days], abs=0.03)
    assert all(grant.free >= -0.011 for grant in balances[:-1])


def test_check_has_a_status_and_one_line_for_each_risk(flopsheet):
    flopsheet("ledger check").refused("no ledger")
    last = date.today() + timedelta(400)
    flopsheet("ledger allocate --project llm --usd 1M")
    flopsheet(f"ledger allocate --lab --gpu-hours 1k --until {last} --name award")
    assert (flopsheet("ledger check").status, flopsheet("ledger check --quiet").out) == (0, "")
    id_ = flopsheet("request submit --json --approve --gpu-hours 8 --price 2 --project llm").json["id"]
    flopsheet(f"ledger add --project llm --cost 2M --gpu-hours 1001 --request {id_}")
    checked = flopsheet("ledger check")
    assert (checked.status, len(checked.out.splitlines())) == (1, 3)
    assert [risk["code"] for risk in flopsheet("ledger check --json").json["risks"]] == [
        "overspent",
        "overspent",
        "request_over",
    ]
    award, ceiling = flopsheet("ledger allocations --json").json["allocations"]
    assert (award["free"], award["runs_out_on"], ceiling["free"]) == (-1, str(date.today()), -1e6)
    flopsheet("ledger unallocate", str(award["id"]))
    flopsheet("ledger allocate --project llm --usd none")
    assert flopsheet("ledger allocations --json").json["allocations"] == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--lab --usd 5 --from 2026-05-01 --until 2026-04-01", "before the first"),
        ("--lab --usd 5 --name grant", "--until"),
        ("--lab --usd 5 --until 30/06/2027", "a date like"),
        ("--lab --gpu-hours -5", "between"),
        ("--usd 5", "--project"),
    ],
)
def test_a_bad_allocation_is_rejected(flopsheet, options, words):
    flopsheet("ledger allocate", options).refused(words)


def test_every_allocation_goes_through_an_export_and_is_undone_with_it():
    ledger, copy = Ledger(), Ledger()
    ledger.set_ceiling(LAB, 12.5, MARCH, FundUnit.GPU_HOURS)
    ledger.set_ceiling(LAB, None, MARCH.next, FundUnit.GPU_HOURS)
    for grant in (lump(7, name="=Total"), lump(7, name="=Total"), lump(1e6, project=LAB, unit="gpu_hours")):
        ledger.add_lump_sum(grant)
    for _ in range(2):
        load(copy, "".join(export_lines(ledger)))
    assert len(ledger.lump_sums()) == 3
    assert copy.all_ceilings() == ledger.all_ceilings()
    assert list(copy.lump_sums().values()) == list(ledger.lump_sums().values())
    copy.undo_import(1)
    assert len(copy.lump_sums()) == 3
    copy.undo_import()
    assert copy.is_empty()


def test_an_approval_moves_to_a_later_lump_sum_to_make_room():
    store = store_on()
    for grant in (lump(1000, "2026-01-01", "2026-06-30"), lump(1000, "2026-04-01", "2026-12-31")):
        store.ledger.add_lump_sum(grant)
    store.submit_and_approve(asking(1300, start="2026-05-05"))
    assert drafts.review_in(store.ledger, asking(10)).budget_usd == 700


def test_an_approval_that_outlives_its_grant_is_a_risk(tmp_path):
    store = store_on(path=tmp_path / "l.db")
    store.ledger.add_lump_sum(lump(1000))
    store.submit_and_approve(asking(900))
    assert [
        [risk.code for risk in find_risks(store_on(day, tmp_path / "l.db").ledger)]
        for day in ("2026-03-20", "2026-05-01")
    ] == [[], ["unfunded"]]


def test_an_expired_grant_or_a_missing_project_does_not_mean_no_limit():
    store = store_on("2026-05-01")
    store.ledger.add_lump_sum(lump(1000))
    found = [drafts.review_in(store.ledger, asking(10, project)).findings[0] for project in ("llm", None)]
    assert [(finding.code, finding.severity) for finding in found] == [
        ("unfunded_days", "blocking"),
        ("no_project", "warning"),
    ]


def test_a_grant_that_starts_today_is_used_at_the_pace_of_the_work_before_it():
    ledger = store_on("2026-03-20").ledger
    spend(ledger, 1000, day="2026-03-11")
    ledger.add_lump_sum(lump(2000, first="2026-03-20", last="2026-04-19"))
    (grant_balance,) = Funds.of(ledger).lump_balances()
    # $100 a day since the 11th, for the 30 days after today.
    assert (grant_balance.spent, grant_balance.forecast, grant_balance.is_at_risk) == (0, approx(3000), True)


def test_the_same_lump_sum_twice_counts_twice(flopsheet):
    command = "ledger allocate --project llm --usd 5000 --from 2026-01-01 --until 2199-12-31"
    flopsheet(command)
    assert "ledger unallocate 2" in flopsheet(command).out
    listed = flopsheet("ledger allocations --json").json["allocations"]
    assert [(row["name"], row["amount"]) for row in listed] == [("Lump sum", 5000), ("Lump sum (2)", 5000)]


def test_a_command_says_which_ceiling_it_replaced(flopsheet):
    assert "Before" not in flopsheet("ledger budget llm 100").out
    assert "it had a ceiling of $100 a month." in flopsheet("ledger allocate --project LLM --usd 200").out


def test_days_since_the_last_import_are_forecast_and_not_counted_as_zero(tmp_path):
    """$100 a day until the 10th is $3,100 in March and $6,100 by the end of April, whenever one looks."""
    ledger = store_on("2026-03-10", tmp_path / "ledger.db").ledger
    load(ledger, "date,project,cost\n" + "".join(f"2026-03-{day:02},llm,100\n" for day in range(1, 11)))
    ledger.set_ceiling("llm", 2000)
    ledger.add_lump_sum(lump(9000))
    for day in ("2026-03-10", "2026-03-25"):
        later = store_on(day, tmp_path / "ledger.db").ledger
        assert [grant.forecast for grant in Funds.of(later).balances(MARCH)] == approx([3100, 6100])
        assert balance(later, LAB).forecast == approx(3100)
        assert "at_risk" in [risk.code for risk in find_risks(later)]
