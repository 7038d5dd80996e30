"""Bills and tables of spend. Each expected total was computed from the rows as written."""

import io
import random
import zipfile
from decimal import Decimal

import openpyxl
import pandas as pd
import pytest

from costcore import InputError
from flopsheet.files.questions import Question
from flopsheet.ledger.entries import RecordType
from flopsheet.ledger.readers import guess_columns, read_usage

DAY = "2026-03-03"


def read(text, replies=None):
    """Read a table in which ` / ` separates rows, and @ stands for a date."""
    if isinstance(text, str):
        text = text.replace(" / ", "\n").replace("@", DAY)
    return read_usage(text, "f", replies)


def cost(usage):
    return sum(Decimal(amount or 0) for amount in usage.frame["cost"])


def question_for(text):
    with pytest.raises(Question) as raised:
        read(text)
    return raised.value


def xlsx(number_format="General", hidden=(), **sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
            sheet.cell(sheet.max_row, len(row)).number_format = number_format
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("text", "total"),
    [
        # Totals
        ("Date,Project,Item,Cost / @,a,x,100 / @,a,y,50 / @,a,Total,150", 150),
        ("Date,Project,Cost / @,a,100 / @,b,50 / @,All projects,150", 150),
        ("Date,Project,Cost / @,a,100 / @,b,50 / Total for March 2026,,150", 150),
        ("Date,Project,Cost / @,a,100 / @,b,50 / Ogółem,,150", 150),
        ("Date,Project,Cost / @,a,100 / @,b,50 / ,,150", 150),
        ("Date,Project,Cost / @,a,100 / @,b,50 / Total,,999", 150),
        ("Project,Cost / a,100 / b,50 / ,150", 150),
        ("Project,Cost / Total,150 / a,100 / b,50", 150),
        ("Project,Cost / a,33.33 / b,33.33 / c,33.33 / Total,100.00", "99.99"),
        (
            "Project,User,Cost / a,x,100 / a,y,50 / a Total,,150 / b,z,10 / b Total,,10 / Grand Total,,160",
            160,
        ),
        ("Project,User,Cost / a,x,100 / a,y,50 / b,z,10 / a Total,,150 / b Total,,10", 160),
        ("Project,User,Cost / a,x,1 / a,y,2 / ,,3 / b,x,4 / b,y,5 / ,,9 / ,,12", 12),
        ("Project,Cost / a,5 / b,6 / Average,5.5", 11),
        ("Project,Cost / a,5 / b,6 / Total,3", 11),
        ("Month,Cost / Jan 2026,100 / Feb 2026,50 / Q1 2026,150 / Apr 2026,5 / YTD,155", 155),
        ("Service,EC2($),S3($),Total costs($) / Service total,300,20,400 / @,300,20,400", 400),
        # Invoices, budgets and remarks
        ("Item,Amount / a,200 / b,50 / Total,250 / Amount paid,-250 / Balance due,0", 250),
        ("Date,Item,Cost / @,a,100 / @,b,50 / ,Total,150 / ,Budget,1000 / ,Remaining,850", 150),
        ("Date,Item,Amount / @,a,200 / @,b,50 / ,Subtotal,250 / ,VAT 20%,50 / ,Total,300", 300),
        ("Item,Unit price,Amount / a,2,20 / ,Subtotal,20 / ,Tax,2 / ,Total,22 / ,Amount due,22", 22),
        ("Date,Item,Cost / Speech,, / @,x,100 / Vision,, / @,z,50 / * excludes VAT,,", 150),
        ("| Date | Cost | / |---|--:| / | @ | $100 |", 100),
        # Not totals
        ("Date,Project,Cost,Status / @,forecast,100,paid", 100),
        ("Date,Project,Cost / @,a,100 / @,a,100 / @,a,200", 400),
        ("Date,Project,User,Cost / @,a,x,100 / @,a,y,50 / @,a,,150", 300),
        ("Date,Project,Cost / @,a,100 / @,Total,5 / @,total recall,700", 805),
        ("Project,Cost / a,100 / sum,5 / b,20", 125),
        ("Project,Cost / a,100 / b,50 / ,7", 157),
        # Money columns
        ("Date,Cost,Tax,Total / @,100,20,120", 120),
        ("Date,Compute cost,Storage cost,Discount,Total / @,100,20,5,115", 115),
        ("Date,Cost,Budget ($),Cost center,Unit price,Tax / @,100,900,4711,2,0", 100),
        ("Date,GPU cost,Total steps / @,100,7", 100),
        ("Date,Cost (EUR),Cost (USD) / @,100,108", 108),
        ("Date,CostUSD,Cost,Currency / @,108,108,USD", 108),
        ("Date,Hours,GPUs,Cost (per GPU-hour) / @,2,4,3", 24),
        ("Date,Service description,Service ID,Cost ($),Other savings ($),Subtotal ($) / @,VM,1,9,-2,7", 7),
        (
            "Service description,Cost ($),Other savings ($),Unrounded subtotal ($),Subtotal ($) / "
            "VM,9,-2,7,7 / Disk,1,0,1,1 / ,,Subtotal,8,8 / ,,Tax,2,2 / ,,Filtered total,10,10",
            10,
        ),
        ("Type,p5($),Total costs($),p5(Hrs),Total usage(Hrs) / Type total,30,30,4,4 / @,30,30,4,4", 30),
        ("Account,a($),Total costs($) / Account ID,111122223333, / Account total,30,30 / @,30,30", 30),
        ("lineItem/UsageStartDate,lineItem/UnblendedCost,lineItem/NetUnblendedCost / @,9,", 9),
        ("UsageDate,CostUSD,Cost,ForecastCost / @,9,9, / @,,,70", 9),
        ("time,amount,timeBilledMs,diskSpaceBilledGb / @,23.5,36000000,100", "23.5"),
        ("Date,# GPUs,Hours,$/GPU-hour / @,8,10,2", 160),
        ("Date,GPUs,Hours,Rate / @,8,10,2", 160),
        ("Name,Created,Runtime,total / a,@,5,50000", 0),
        ("Row Labels,Sum of Cost / a,150 / b,30 / Grand Total,180", 180),
        # Scales and cells
        ("Date,Item,Cost / @,Research credit,-100 / @,Refund of March,-20 / @,GPUs,5", -115),
        ("Date,Cost / @,-100", -100),
        ("Datum;Bedrag / @;€ 100,- / @;€ 10,50", "110.5"),
        ("Date,Cost ($k) / @,18", 18_000),
        ("Date,Cost ($M) / @,1.5", 1_500_000),
        ("Date,Cost (USD '000) / @,18", 18_000),
        ("Date,cost_cents / @,1250", "12.5"),
        ("GPU spend, $ thousands / Date,Project,Cost / @,a,18", 18_000),
        ("Spend in thousands of dollars / Date,Project,Cost / @,a,18", 18_000),
        ('Date,Cost / @,"$ (50.25)" / @,"$ -  " / @,- / @,"$1,200.00 "', "1149.75"),
        ('Date,Note,Cost / @,"two / lines, here",5 / @,27" screen,1', 6),
    ],
)
def test_what_is_clear_is_read_without_a_question(text, total):
    assert cost(read(text)) == Decimal(total)


@pytest.mark.parametrize(
    ("text", "totals"),
    [
        ("Date,Compute cost,Storage cost / @,100,20", [100, 20, 120]),
        ("Datum,Betrag,MwSt / @,100,19", [100, 19, 119]),
        ("Date,GPUs,Hours,Total / @,8,10,80", [80, 0]),
        ("Date,GPUs,Hours,Hourly rate / @,8,10,98", [7840, 980]),
        ("Date,Type,Amount / @,Budget,1000 / @,Actual,400", [400, 1400]),
        ("Date,Type,Amount / @,charge,20 / @,payment,-100", [20, -80]),
        ("Item,Cost / a,100 / b,50 / Total,150 / Last year,900", [150, 1050]),
        ("Service,EC2($),Total costs($) / @,100,100 / 2026-03-04**,250,", [100, 350]),
        ("Date,Cost,Credits / @,100,-30", [100, -30, 70]),
        ("Date,Payee,Amount / @,Lambda,-100.50 / @,RunPod,(20) / @,RunPod,5", [115.5, -115.5]),
        ("Date,Cost,Egress / @,$100,$20", [100, 20, 120]),
        ("Date,GPU hours,Cost (estimated) / @,1,100", [100, 0]),
        ("Date,GPU hours,Cost per hour / @,1,100", [100, 0]),
        ("Date,GPU hours,Cumulative spend / @,1,100", [100, 0]),
        ("Date,Project,Cost / @,a,100 / @,b,50 / @,Total,180", [150, 330]),
        ("Date,Project,Cost / @,a,5 / @,b,6 / @,c,9 / @,Razem,20", [20, 40]),
        ("Project,User,Cost / a,x,100 / a,y,50 / a,,150", [150, 300]),
        ("Project,Cost / a,100 / b,50 / c,7 / Yhteensä,157", [157, 314]),
        ('Date,Item,Cost / @,"27 inch,100 / @,"big run",50 / @,c,5', [155, 55]),
        ('Date,Item,Cost / @,"a,100 / @,b",50', [150, 50]),
        ('Date,Item,Cost / @,"a,100 / @,b,50', [150]),
    ],
)
def test_what_is_unclear_is_asked_and_each_answer_reads(text, totals):
    question = question_for(text)
    assert [cost(read(text, {question.key: choice})) for choice in question.choices] == totals


def test_a_bank_statements_total_changes_sign_with_its_rows():
    usage = read("Date,Amount ($k) / @,-1 / @,-2 / Total,-3", {"columns.cost": "-Amount ($k)"})
    assert cost(usage) == usage.stated_total == 3000


def test_a_chosen_column_that_does_not_exist_leaves_the_guessed_mapping():
    columns, _ = guess_columns(f"Date,Cost\n{DAY},1".encode(), "f", {"columns.cost": "Amount"})
    assert columns["cost"] == "Cost"


def test_a_cost_explorer_total_that_does_not_add_up_is_still_reported():
    usage = read("Service,EC2($),Total costs($) / Service total,50,50 / @,30,30")
    assert (cost(usage), usage.stated_total, usage.ignored["total rows"]) == (30, 50, 1)


def test_a_question_about_a_mapped_table_still_offers_its_mapping():
    question = question_for("Date,Cost / 03/04/2026,1")
    assert (question.field, list(question.choices)) == ("date_order", ["day-first", "month-first"])
    columns, header = guess_columns(b"Date,Cost\n03/04/2026,1", "f", {})
    assert (columns["cost"], header) == ("Cost", ["Date", "Cost"])


@pytest.mark.parametrize("seed", range(20))
def test_subtotals_never_change_the_sum(seed):
    rng, lines, cents = random.Random(seed), ["Date,Project,User,Cost"], []
    label = rng.choice([",{} Total,", "Subtotal,,", "@,{},Total", ",,", "@,Total {},"])
    for project in "abc":
        group = [rng.randint(-500, 99_999) for _ in range(rng.randint(2, 5))]
        lines += [
            *(f"@,{project},ann,{amount / 100}" for amount in group),
            f"{label.format(project)},{sum(group) / 100}",
        ]
        cents += group
    usage = read(" / ".join([*lines, f"{label.format('Grand')},{sum(cents) / 100}"]))
    assert cost(usage) == usage.stated_total == Decimal(sum(cents)) / 100
    assert usage.ignored["total rows"] == 4


@pytest.mark.parametrize(
    ("text", "currency"),
    [
        ("Date,Cost (HKD) / @,1", "HKD"),
        ("Date,cost_mxn / @,1", "MXN"),
        ("Date,Cost in euros / @,1", "EUR"),
        ("Date,Cost (kEUR) / @,1", "EUR"),
        ("Date,Cost (HK$) / @,1", "HKD"),
        ("Date,Cost in Swiss francs / @,1", "CHF"),
        ("Date,Cost / @,NT$1", "TWD"),
        ("Date,Cost / @,1 zł", "PLN"),
        ("Date,Cost (CAD) / @,$1", "CAD"),
        ("Date,Cost ($),Currency / @,1,AUD", "AUD"),
        ("Date,Cost (USD),Currency / @,1,EUR", "USD"),
        ("Date,Cost,Ccy / @,1,GBP", "GBP"),
        ("Datum (Date),Kosten (Cost),Währung (Currency) / @,1,HUF", "HUF"),
        ("Date,Cost,Cur. / @,1,€", "EUR"),
        ("Datum,Betrag,Währung / @,1,HUF", "HUF"),
        (xlsx("[$$-1009]0", a=[["Date", "Cost"], [DAY, 1]]), "CAD"),
        (xlsx(**{"Spend (EUR)": [["Date", "Cost"], [DAY, 1]]}), "EUR"),
        ("All amounts in CHF / Date,Project,Cost / @,a,1", "CHF"),
        ("ALL AMD GPUs / Date,Project,Cost / @,a,1", ""),
        *(
            (xlsx(form, a=[["Date", "Cost"], [DAY, 1]]), "EUR")
            for form in ("0 [$EUR]", '0 "EUR"', "[$€-407]0")
        ),
        (xlsx('[$-409]"$"0;[Red]0', a=[["Date", "Cost"], [DAY, 1]]), ""),
    ],
    ids=lambda value: value if isinstance(value, str) else "xlsx",
)
def test_the_currency_is_found_wherever_it_is_written(text, currency):
    assert read(text).frame["currency"].tolist() == [currency]


@pytest.mark.parametrize(
    ("text", "replies", "gpu_hours"),
    [
        ("Date,Nodes,GPUs (per node),Hours / @,4,8,10", None, 320),
        ("Date,Nodes,gpus_per_node,Hours / @,4,8,10", None, 320),
        ("Date,GPUs (per node),Hours / @,8,10", {"columns.gpus": "GPUs (per node)"}, 80),
        ("Date,Nodes,GPUs,Hours / @,4,8,10", {"columns.gpus": "GPUs * Nodes"}, 320),
        ("Date,Nodes,GPUs,Hours / @,4,32,10", None, 320),
        ("Date,GPUs,Hours / @,8x H100,10", None, 80),
        ("Date,gpu_seconds,cost / @,7200,5", None, 2),
        ("Date,GPUs,Hours (per day) / @,1,2", {"columns.duration": "Hours (per day)"}, 2),
        ("Date,GPU days / @,2", None, 48),
        ("Date,GPU time / @,90", {"duration_unit": "minutes"}, 1.5),
        ("Name,Created,Runtime,duration,gpus / a,@,3600,30s,2", None, 2),
        ("JobID,Start,Elapsed,gpus / 1,@,02:00:00,4 / 1.batch,@,02:00:00,4 / 1.0,@,01:00:00,4", None, 8),
        ("Date,GPU hours (k) / @,2", None, 2000),
        ("Date,Total GPU hours / @,2 / ,2 / @,3", {"total_rows": "leave-out"}, 5),
        ("Date,GPU hours (requested) / @,2", {"columns.gpu_hours": "GPU hours (requested)"}, 2),
        ("Date,GPUs,Hours / @,8,2:30", None, 20),
        ("Date,GPUs,Duration (days) / @,1,2", None, 48),
        ("Date,GPUs,Duration / @,8,2:30", {"duration_unit": "hours"}, 20),
        ("Date,GPUs,Duration / @,24,2:30", {"duration_unit": "minutes"}, 1),
        ("Date,GPUs,Duration / @,24,2:30 / @,1,1:00:00", None, 2),
        ("Date,GPUs,Runtime / @,8,2", {"duration_unit": "hours"}, 16),
        ("Start Time,Duration,Run ID,Status,GPUs / @,2.0h,a,FINISHED,1 / @,,b,RUNNING,1", None, 2),
    ],
)
def test_hours(text, replies, gpu_hours):
    if replies:
        assert [question_for(text).key] == list(replies)
    assert read(text, replies).frame["gpu_hours"].sum() == pytest.approx(gpu_hours)


def test_bare_numbers_beside_euros_are_asked_about():
    text = "Date,Cost / @,€5 / @,6"
    answered = [
        read(text, {"currency": choice}).frame["currency"].tolist() for choice in question_for(text).choices
    ]
    assert answered == [["EUR", "EUR"], ["EUR", "USD"]]


def test_a_currency_that_a_title_only_mentions_is_asked_about():
    assert list(question_for("Spend, converted from EUR / Date,Project,Cost / @,a,1").choices) == [
        "EUR",
        "USD",
    ]


def test_a_pivot_table_with_unlabeled_subtotals_is_rejected():
    with pytest.raises(InputError, match="2 times its total"):
        read("Project,Cost / a,150 / x,100 / y,50 / b,30 / x,10 / z,20 / Grand Total,180")


@pytest.mark.parametrize("remark", ["Planned", "All amounts in thousands", "Europe (EUR)"])
def test_a_remark_that_changes_other_rows_is_rejected(remark):
    with pytest.raises(InputError, match=r"line 3.*may change the meaning"):
        read(f"Date,Project,Cost / @,a,1 / {remark},, / @,b,2")


def test_equal_rows_of_two_months_have_different_keys():
    march, april = (read(f"invoice_month,cost / {month},10").frame for month in (202603, 202604))
    assert march["start"].tolist() == [pd.Timestamp("2026-03-01")]
    assert march["key"].tolist() != april["key"].tolist()


def test_a_merged_cell_applies_to_each_of_its_rows():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["Date", "Project", "Cost"], [DAY, "a", 100], [DAY, None, 50], [DAY, None, 1]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.active.row_dimensions[4].hidden = True
    book.save(file)
    usage = read(file.getvalue())
    assert usage.frame["project"].tolist() == ["a", "a", ""]
    assert "Hidden in the workbook, and read like any other: 1 row." in usage.notes


def test_a_formula_with_no_saved_value_is_not_a_blank():
    with pytest.raises(InputError, match="line 2, column 'Cost': a formula has no saved value"):
        read(xlsx(a=[["Date", "GPU hours", "Rate", "Cost"], [DAY, 10, 2, "=B2*C2*1.2"]]))
    assert cost(read(xlsx(a=[["Date", "Cost"], [DAY, 10], ["Total", "=SUM(B2:B2)"]]))) == 10


def test_a_cell_that_is_shown_in_thousands_is_not_taken_at_its_value():
    rows = [["Date", "Cost"], [DAY, 1500]]
    assert cost(read(xlsx('0.0,"k"', Spend=rows))) == 1500
    with pytest.raises(InputError, match="1500k"):
        read(xlsx('0.0"k"', Spend=rows))


def test_a_runs_cost_that_may_be_its_loss_is_asked_about():
    runs = "Name,Created,Runtime,GPU Count,cost / a,@,3600,8,"
    assert cost(read(f"{runs}20")) == 20
    assert list(question_for(f"{runs}0.31").choices) == ["cost", "none"]


def test_a_summary_is_not_added_to_its_sheets():
    def sheet(amount):
        return [["Project", "Cost"], ["a", amount]]

    assert cost(read(xlsx(Jan=sheet(1), Feb=sheet(2), Summary=sheet(3)), {"sheet": "all"})) == 3
    assert cost(read(xlsx(Cover=[["Name:", "Lab"], ["Total:", 3]], Data=sheet(3)))) == 3
    assert "b" in question_for(xlsx(a=sheet(1), b=[["When", "What", "Paid"], [DAY, "x", 2]])).choices


def test_every_sheet_is_read_asked_about_or_named():
    def month(amount):
        return [["Date", "Cost"], [DAY, amount], [DAY, 1], ["Total", amount + 1]]

    book = xlsx(Jan=month(10), Feb=month(20), Old=month(500), Notes=[["Read me"]], hidden=["Old"])
    assert {choice: cost(read(book, {"sheet": choice})) for choice in question_for(book).choices} == {
        "all": 32,
        "Jan": 11,
        "Feb": 21,
    }
    assert "Not read: 'Jan', 'Old' (hidden) and 'Notes'." in read(book, {"sheet": "feb"}).notes[0]
    with pytest.raises(InputError, match="sheet 'b', line 2, column 'Cost'"):
        read(xlsx(a=month(1), b=[["Date", "Cost"], [DAY, "x"]]), {"sheet": "all"})
    with pytest.raises(Question, match="different columns"):
        read(xlsx(a=month(1), b=[["Date", "Cost (EUR)"], [DAY, 2]]), {"sheet": "all"})


@pytest.mark.parametrize(
    ("part", "before", "filler"),
    [
        ("xl/worksheets/sheet2.xml", b"</sheetData>", b'<row><c r="XFD3"/></row>' * 2000),
        ("xl/worksheets/sheet2.xml", b"</sheetData>", b"<row>" + b"<c/>" * 500_000 + b"</row>"),
        ("xl/styles.xml", b"</cellXfs>", b"<xf/>" * 100_000),
        ("xl/workbook.xml", b"</sheets>", b'<sheet name="x" sheetId="2" r:id="rId2"/>' * 500),
        ("xl/worksheets/sheet2.xml", b"<worksheet", b'<!DOCTYPE a [<!ENTITY b "c">]>'),
    ],
    ids=["far cells", "empty cells", "styles", "one sheet many times", "entities"],
)
def test_a_small_workbook_that_would_take_long_is_rejected(part, before, filler):
    inflated = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(xlsx(a=[["Date", "Cost"], [DAY, 1]]))) as plain,
        zipfile.ZipFile(inflated, "w", zipfile.ZIP_DEFLATED) as out,
    ):
        for name in plain.namelist():
            out.writestr(
                name, plain.read(name).replace(before, filler + before) if name == part else plain.read(name)
            )
    with pytest.raises(InputError, match="far more cells"):
        read(inflated.getvalue())


def test_what_is_left_out_is_named():
    usage = read("March / Date,Project,Cost,Budget ($) / @,a,1,9 / Total,,1,9")
    assert "not counted: 'Budget ($)'" in usage.notes[0]
    assert (usage.ignored["total rows"], usage.ignored["lines of titles and notes"]) == (1, 1)


@pytest.mark.parametrize("key", ["project", "user:Project", "resourceTags/user:project", "user_project"])
def test_a_focus_project_tag_may_have_a_prefix(key):
    text = f'BilledCost,ChargePeriodStart,Tags / 1,@,"{{""subproject"":""no"",""{key}"":""llm""}}"'
    assert read(text).frame["project"].tolist() == ["llm"]


def test_a_line_is_the_same_whatever_its_amount():
    def lines(*rows):
        return read(
            " / ".join(["BilledCost,ChargePeriodStart,ProviderName,SubAccountId,RegionId", *rows])
        ).frame

    first, later = lines("1,@,AWS,7,east"), lines("2,@,AWS,7,east", "1,@,AWS,7,west", "1,@,AWS,8,east")
    assert (later["line"] == first["line"].iloc[0]).tolist() == [True, False, False]
    assert later["account"].tolist() == ["7", "7", "8"]


@pytest.mark.parametrize(
    ("text", "record_type", "period"),
    [
        ("Service,EC2($),Total costs($) / 2026-03-01,1,1", RecordType.BILL, ("2026-03-01", "2026-04-01")),
        ("Service,EC2($),Total costs($) / @,1,1 / 2026-03-04,,0", RecordType.BILL, (DAY, "2026-03-05")),
        (
            "BilledCost,ChargePeriodStart,BillingPeriodStart,BillingPeriodEnd / "
            "1,@,2026-03-01,2026-04-01 / 1,@,2026-04-01,2026-05-01",
            RecordType.BILL,
            (DAY, "2026-03-04"),
        ),
        ("line_item_usage_start_date,line_item_unblended_cost / @,1", RecordType.BILL, None),
        ("Date,MeterId,CostInBillingCurrency / @,m,1", RecordType.BILL, None),
        ("Name,Created,Runtime / a,@,5", RecordType.RUNS, None),
        ("Date,Cost / @,5", RecordType.TABLE, None),
    ],
)
def test_a_file_says_what_it_is_and_what_it_covers(text, record_type, period):
    usage = read(text)
    assert (usage.record_type, usage.period) == (
        record_type,
        period and tuple(pd.Timestamp(day).timestamp() for day in period),
    )
