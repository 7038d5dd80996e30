"""An older export never replaces a newer one without a question."""

from contextlib import suppress

import pytest

from flopsheet.files.questions import Question
from flopsheet.ledger.export import export_lines
from flopsheet.ledger.ledger import Ledger
from tests.flopsheet.ledger.ledgers import explorer, focus, job, load, sacct, spent, total


def daily(*dollars, extra=()):
    return focus(*((day, "a", usd) for day, usd in enumerate(dollars, 1)), *extra)


def hourly(*dollars):
    rows = [f"{usd},2026-03-01T{hour:02}:00:00Z,111\n" for hour, usd in enumerate(dollars)]
    return "".join(["BilledCost,ChargePeriodStart,SubAccountId\n", *rows])


def google(exported, *credits):
    """Two days of $100, each less its credit."""
    header = (
        "billing_account_id,service.description,sku.description,usage_start_time,export_time,cost,credits\n"
    )
    rows = [
        f'01A,Compute,GPU,2026-03-0{day} 00:00:00 UTC,{exported} 01:00:00 UTC,100,"[{{""amount"": {-credit}}}]"\n'
        for day, credit in enumerate(credits, 1)
    ]
    return header + "".join(rows)


def table(*dollars, first_day=1):
    rows = [f"2026-03-{day:02},a,{usd}\n" for day, usd in enumerate(dollars, first_day)]
    return "".join(["date,project,cost\n", *rows])


def run(state, hours):
    return f"Name,Created,State,Runtime,GPU Count\nsun,2026-03-01T10:00:11,{state},{hours * 3600},1\n"


# The older export, the newer one, and the newer one's total.
EXPORTS = {
    "a partial last day": (daily(10, 11, 2), daily(10, 11, 12), 33),
    "a last day that lacks a resource": (daily(10, 11), daily(10, 11, extra=[(2, "b", 40)]), 61),
    "both at once": (daily(10, 11, 1), daily(10, 11, 12, extra=[(3, "b", 40)]), 73),
    "two partial days": (daily(10, 9, 2), daily(10, 11, 12), 33),
    "a bill of one day": (daily(2), daily(12), 12),
    "a late charge on an earlier day": (daily(10, 11), daily(10, 11, extra=[(1, "b", 4)]), 25),
    "a credit that came later": (daily(10, 11), daily(10, 11, extra=[(2, "credit", -4)]), 17),
    "a discount that came later": (daily(10, 20, 30), daily(9, 18, 27), 54),
    "a discount and a partial day": (daily(10, 10, 2), daily(9, 9, 9), 27),
    "an earlier end": (daily(10, 2), daily(10, 11, 12), 33),
    "an earlier hour of one day": (hourly(5, 1), hourly(5, 5, 5), 15),
    "a fee dated at the month's end": (
        daily(10, 2, extra=[(31, "fee", 7)]),
        daily(10, 11, 12, extra=[(31, "fee", 7)]),
        40,
    ),
    "two days that fill in": (daily(10, 10, 6, 3), daily(10, 10, 11, 6), 37),
    "new usage between fees that are dated ahead": (
        daily(10, 11, extra=[(day, "fee", 1) for day in range(1, 32)]),
        daily(10, 11, 12, extra=[(day, "fee", 1) for day in range(1, 32)]),
        64,
    ),
    "Google's credit on the last day": (google("2026-03-06", 0, 0), google("2026-04-02", 0, 90), 110),
    "Cost Explorer": (explorer(5, 6, 2), explorer(5, 6, 7), 18),
    "a table's partial last day": (table(5, 6, 7, 2), table(5, 6, 7, 8), 26),
    "a table that ends earlier": (table(6, 7, 2, first_day=2), table(5, 6, 7, 8, 9), 35),
    "a job that was still running": (sacct(job(1, 2, "RUNNING")), sacct(job(1, 5)), 5),
    "a run that was still running": (run("running", 2), run("finished", 5), 5),
    "a run that was resumed": (run("crashed", 2), run("running", 5), 5),
}
for_each_pair = pytest.mark.parametrize(("older", "newer", "usd"), EXPORTS.values(), ids=EXPORTS)


@for_each_pair
def test_the_older_export_leaves_the_newer_total(older, newer, usd):
    ledger = Ledger()
    load(ledger, newer)
    try:
        load(ledger, older)
    except Question:
        load(ledger, older, overlap="merge")
    assert total(ledger) == usd


@for_each_pair
def test_the_newer_export_needs_no_question_and_outlasts_the_older_one(older, newer, usd):
    ledger = Ledger()
    load(ledger, older)
    load(ledger, newer)
    assert total(ledger) == usd
    load(ledger, older)
    with suppress(Question):
        load(ledger, older.replace("\n", "\r\n"))  # saved again, so not the same bytes
    assert total(ledger) == usd


@pytest.mark.parametrize(
    ("first", "second", "usd"),
    [
        (daily(10, 11, 12), daily(10, 5, 12), 27),
        (daily(10, 5, 12), daily(10, 11, 12), 33),
        (daily(10, extra=[(1, "b", 7)]), daily(10), 10),
        (daily(10, 11, 12), daily(10, 11, extra=[(31, "fee", 7)]), 28),
        (daily(1000, 400), daily(600, 250), 850),
        (daily(10, 11, 12), daily(10, 11, extra=[(1, "b", 50)]), 83),
        (table(5, 60, 7), table(5, 6, 7), 18),
    ],
)
def test_exports_that_do_not_show_their_order_are_a_question(first, second, usd):
    ledger = Ledger()
    load(ledger, first)
    with pytest.raises(Question) as raised:
        load(ledger, second)
    assert raised.value.field == "overlap"
    load(ledger, second, overlap="replace")
    assert total(ledger) == usd


def test_a_withdrawn_charge_does_not_come_back_unasked():
    ledger, older = Ledger(), daily(10, extra=[(1, "b", 7)])
    load(ledger, older)
    load(ledger, daily(10), overlap="replace")
    with pytest.raises(Question):
        load(ledger, older.replace("\n", "\r\n"))


def test_the_same_charges_under_other_tags_do_not_move_unasked():
    ledger = Ledger()
    load(ledger, daily(10, 11).replace("lab", "vision"))
    with pytest.raises(Question):
        load(ledger, daily(10, 11))
    assert spent(ledger) == {"vision": 21}


@pytest.mark.parametrize(("answer", "usd"), [("merge", 9), ("replace", 7)])
def test_an_older_correction_in_a_ledgers_export_is_a_question(answer, usd):
    source, exports, copy = Ledger(), {}, Ledger()
    load(source, table(5))
    for cost in (5, 7, 9):
        (stored,) = source.entries(None)
        source.update(stored.id, stored.entry.edit(cost_usd=cost))
        exports[cost] = "".join(export_lines(source))
    for cost in (5, 9, 9):
        load(copy, exports[cost])
        assert total(copy) == cost
    with pytest.raises(Question, match="corrected 1 record"):
        load(copy, exports[7])
    load(copy, exports[7], overlap=answer)
    assert total(copy) == usd


def test_a_lump_sum_in_an_earlier_releases_export_is_read_and_written_alike():
    ledger = Ledger()
    row = "2026-01-01T00:00:00,2026-06-30T00:00:00,llm,,Grant,,,lump sum,0,0,,,5000.0,,,,,,,usd,,"
    load(ledger, "".join(export_lines(ledger)) + row + "\n")
    assert [(lump.name, lump.amount) for lump in ledger.lump_sums().values()] == [("Grant", 5000)]
    assert "".join(export_lines(ledger)).splitlines()[1] == row
