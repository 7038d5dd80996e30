"""Bills as the clouds deliver them: tags, credits and commitments. Every expected total is a literal."""

import csv
import gzip
import io
import json
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from costcore import InputError
from flopsheet.files.questions import Question, fields_to_replies
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.readers import header_fingerprint, read_usage
from flopsheet.ledger.readers.answers import Answers, build_batch
from tests.flopsheet.files.test_formats import json_lines, parquet
from tests.flopsheet.ledger.ledgers import batch, focus, job, load, sacct, spent, total

DAY = "2026-03-02"
FOCUS = {"ChargePeriodStart": DAY, "SubAccountId": 1, "SubAccountName": "lab", "ServiceName": "Compute"}
AWS = {"lineItem/UsageStartDate": DAY, "lineItem/UsageAccountId": 1, "lineItem/ProductCode": "EC2"}
AZURE = {"Date": DAY, "SubscriptionId": 1, "ResourceGroup": "rg", "MeterCategory": "VM"}
GOOGLE = {"usage_start_time": f"{DAY} 00:00:00 UTC", "sku.id": "A", "project.id": "ml"}


def bill(shared, *rows):
    """Return CSV text in which every row also has the `shared` cells."""
    rows, text = [shared | row for row in rows], io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def corrected(content, **columns):
    return build_batch(read_usage(content, "bill", fields_to_replies({"columns": columns})), Answers(price=1))


def by_project(*contents):
    ledger = Ledger()
    for content in contents:
        load(ledger, content)
    return {project: usd for project, usd in spent(ledger).items() if usd}


# Tags

SHAPES = {
    "an object": '{"team": "x", "project": "vision", "flopsheet": "ab12"}',
    "AWS's prefix": '{"user_subproject": "x", "user_project": "vision", "user_flopsheet": "ab12"}',
    "Azure, with no braces": '"Project": "vision","Flopsheet": "ab12"',
    "Google's list": '[{"key": "project", "value": "vision"}, {"value": "ab12", "key": "flopsheet"}]',
    "BigQuery's console": '{"labels":[{"key":"project","value":"vision"},{"key":"flopsheet","value":"ab12"}]}',
    "a map that pandas saved": "[('user_project', 'vision'), ('user_flopsheet', 'ab12')]",
    "a map that Athena saved": "{user_flopsheet=ab12, user_project=vision}",
}
PROVIDERS = {
    "FOCUS": (FOCUS | {"BilledCost": 5}, "Tags", "lab"),
    "AWS": (AWS | {"lineItem/UnblendedCost": 5}, "resource_tags", "Unassigned"),
    "Azure": (AZURE | {"CostInBillingCurrency": 5}, "tags", "rg"),
    "Google": (GOOGLE | {"cost": 5}, "labels", "ml"),
    "Modal": ({"interval_start": DAY, "cost": 5}, "tags", "Unassigned"),
}


@pytest.mark.parametrize("cell", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize(("shared", "column", "untagged"), PROVIDERS.values(), ids=PROVIDERS)
def test_tags_give_the_project_and_the_request(shared, column, untagged, cell):
    frame = batch(bill(shared, {column: cell}, {column: "{}"}, {column: '{"project": '})).frame
    assert frame["project"].tolist() == ["vision", untagged, untagged]
    assert frame["request"].tolist() == ["ab12", "", ""]


@pytest.mark.parametrize("prefix", ["resource_tags_user_", "resourceTags/user:", "tags.", "Label_"])
def test_a_tag_may_have_a_column_of_its_own(prefix):
    row = {"lineItem/UnblendedCost": 5, f"{prefix}project": "vision", f"{prefix}flopsheet": "ab12"}
    assert batch(bill(AWS, row)).frame[["project", "request"]].to_numpy().tolist() == [["vision", "ab12"]]


def test_a_column_that_is_named_or_chosen_as_the_project_comes_before_a_tag():
    row = {"date": DAY, "cost": 5, "tags": '{"project": "vision"}', "team": "infra"}
    assert by_project(bill(row, {"project": "speech"}, {"project": ""})) == {"speech": 5, "vision": 5}
    assert corrected(bill(row, {}), project="team").frame["project"].tolist() == ["infra"]
    assert corrected(bill(row, {}), project="tags").frame["project"].tolist() == ["vision"]


# Typed files


def bigquery_row(cost, credits, labels):
    return {
        "billing_account_id": "01A",
        "service": {"id": "6F81", "description": "Compute Engine"},
        "sku": {"id": "A", "description": "GPU"},
        "usage_start_time": datetime(2026, 3, 2, 10, tzinfo=UTC),
        "export_time": datetime(2026, 4, 2, tzinfo=UTC),
        "project": {"id": "ml", "number": "7", "labels": [{"key": "env", "value": "dev"}]},
        "labels": [{"key": key, "value": value} for key, value in labels.items()],
        "cost": cost,
        "currency": "USD",
        "currency_conversion_rate": 1,
        "usage": {"amount": 3600, "unit": "seconds", "amount_in_pricing_units": 1, "pricing_unit": "hour"},
        "price": {"effective_price": Decimal("2.5"), "tier_start_amount": 0, "unit": "hour"},
        "credits": [{"name": "Discount", "amount": amount, "type": "DISCOUNT"} for amount in credits],
        "invoice": {"month": "202603"},
        "cost_type": "regular",
        "cost_at_list": 2 * cost,
    }


BIGQUERY = [bigquery_row(1000.0, [-300.0, -0.25], {"project": "vision"}), bigquery_row(50.0, [], {})]
AS_JSON = json.loads(json.dumps(BIGQUERY, default=str))


@pytest.mark.parametrize(
    "content",
    [parquet(pa.Table.from_pylist(BIGQUERY)), json.dumps(AS_JSON), gzip.compress(json_lines(AS_JSON))],
    ids=["Parquet", "JSON", "JSON Lines in gzip"],
)
def test_a_bigquery_export(content):
    assert by_project(content) == {"vision": 699.75, "ml": 50}


def test_one_line_of_json_is_a_record_and_not_its_list_of_credits():
    assert by_project(json_lines(AS_JSON[:1])) == {"vision": 699.75}


def test_one_bill_as_parquet_csv_and_gzip_counts_once():
    tags = pa.array([[("user_project", "vision")], None], pa.map_(pa.string(), pa.string()))
    columns = {
        "line_item_usage_start_date": pa.array(
            [datetime(2026, 3, 2), datetime(2026, 3, 3)], pa.timestamp("ms")
        ),
        "line_item_unblended_cost": pa.array([Decimal("420.5"), Decimal(80)], pa.decimal128(20, 10)),
        "resource_tags": tags,
    }
    text = (
        "line_item_usage_start_date,line_item_unblended_cost,resource_tags\n"
        '2026-03-02T00:00:00.000Z,420.5,"{""user_project"":""vision""}"\n2026-03-03T00:00:00.000Z,80,{}\n'
    )
    files = (parquet(pa.table(columns)), text, gzip.compress(text.encode()))
    assert by_project(*files) == {"vision": 420.5, "Unassigned": 80}


def test_the_currency_of_a_json_envelope_applies_to_its_records():
    text = json.dumps({"currency": "EUR", "items": [{"date": DAY, "amount": 10}]})
    assert batch(text, rates={"EUR": 2}).cost_usd == 20


def test_answers_are_recalled_only_for_json_with_the_same_fields():
    first, later, other = (
        header_fingerprint(json.dumps([record], indent=1).encode(), "bill.json")
        for record in ({"cost": 1, "name": "a"}, {"cost": 2, "name": "b"}, {"amount": 1})
    )
    assert first == later != other


def test_a_total_of_costs_with_initialisms_is_the_cost():
    assert batch(f"Date,CPUCost,RAMCost,PVCost,GPUCost,TotalCost\n{DAY},20,10,3,480,513").cost_usd == 513


# Credits


@pytest.mark.parametrize(
    ("row", "usd"),
    [
        (GOOGLE | {"cost": 100, "credits": '[{"amount": -30}, {"amount": "-0.5"}]'}, "69.5"),
        (GOOGLE | {"cost": 100, "credits": "[{'name': None, 'amount': -30.0}]"}, "70"),
        (GOOGLE | {"cost": 100, "credits_json": '{"credits": [{"amount": "-30"}]}'}, "70"),
        (GOOGLE | {"cost": -100, "credits": '[{"amount": 30}]'}, "-70"),  # a correction takes both back
        ({"date": DAY, "cost": 100, "credits": '[{"amount": 30}]'}, "70"),
        ({"date": DAY, "net cost": 70, "credits": '[{"amount": -30}]'}, "70"),
    ],
)
def test_credits_in_json(row, usd):
    assert batch(bill(row, {})).cost_usd == Decimal(usd)


@pytest.mark.parametrize("cell", ['[{"amount": -3', '[{"value": -3}]', '[{"amount": 1e999}]'])
def test_unreadable_credits_are_rejected(cell):
    with pytest.raises(InputError, match="line 2, column 'credits'"):
        batch(bill(GOOGLE, {"cost": 100, "credits": cell}))


# Commitments. In each, $1,000 is committed in February. In March, vision uses $600 and $400 lapses.

VISION = '{"project": "vision"}'
FEBRUARY = "2026-02-10"


def focus_row(category, billed, effective, status="", **more):
    costs = {"BilledCost": billed, "EffectiveCost": effective}
    return {"ChargeCategory": category, **costs, "CommitmentDiscountStatus": status, **more}


def aws_row(kind, unblended, **more):
    return {"lineItem/LineItemType": kind, "lineItem/UnblendedCost": unblended, **more}


def azure_row(kind, cost, **more):
    return {"ChargeType": kind, "CostInBillingCurrency": cost, "PricingModel": "Reservation", **more}


COMMITMENTS = {
    "FOCUS": (
        FOCUS,
        focus_row("Purchase", 1000, 0, ChargePeriodStart=FEBRUARY),
        [focus_row("Usage", 0, 600, "Used", Tags=VISION), focus_row("Usage", 0, 400, "Unused")],
    ),
    "an AWS savings plan": (
        AWS | {"savingsPlan/SavingsPlanEffectiveCost": ""},
        aws_row("SavingsPlanUpfrontFee", 500) | {"lineItem/UsageStartDate": FEBRUARY},
        [
            aws_row("SavingsPlanCoveredUsage", 900, resource_tags=VISION)
            | {"savingsPlan/SavingsPlanEffectiveCost": 600},
            aws_row("SavingsPlanNegation", -900),
            aws_row(
                "SavingsPlanRecurringFee",
                500,
                savings_plan_total_commitment_to_date=1000,
                savings_plan_used_commitment=600,
            ),
        ],
    ),
    "an AWS reservation": (
        AWS | {"reservation_effective_cost": ""},
        aws_row("Fee", 500, reservation_reservation_a_r_n="arn") | {"lineItem/UsageStartDate": FEBRUARY},
        [
            aws_row("DiscountedUsage", 0, reservation_effective_cost=600, resource_tags=VISION),
            aws_row(
                "RIFee",
                500,
                reservation_unused_amortized_upfront_fee_for_billing_period=200,
                reservation_unused_recurring_fee=200,
            ),
        ],
    ),
    "Azure, amortized": (
        AZURE,
        azure_row("Usage", 0, Date=FEBRUARY, PricingModel="OnDemand"),
        [azure_row("Usage", 600, Tags=VISION), azure_row("UnusedReservation", 400)],
    ),
}


@pytest.mark.parametrize(("shared", "purchase", "march"), COMMITMENTS.values(), ids=COMMITMENTS)
def test_a_commitment_counts_once_where_it_is_used(shared, purchase, march):
    one_file, two_files = [bill(shared, purchase, *march)], [bill(shared, purchase), bill(shared, *march)]
    for files in (one_file, two_files, two_files[::-1], [*two_files, *one_file]):
        projects = by_project(*files)
        assert (projects["vision"], sum(projects.values())) == (600, 1000)


def test_a_commitment_keeps_awss_negotiated_discount():
    row = aws_row("DiscountedUsage", 0, reservation_effective_cost=100, reservation_net_effective_cost=90)
    assert batch(bill(AWS, row | {"lineItem/NetUnblendedCost": 0})).cost_usd == 90


def test_a_fee_that_was_all_used_needs_no_columns_for_its_unused_part():
    covered = aws_row("SavingsPlanCoveredUsage", 900, savings_plan_savings_plan_effective_cost=600)
    rows = [covered, aws_row("SavingsPlanNegation", -900), aws_row("SavingsPlanRecurringFee", 600)]
    assert batch(bill(AWS, *rows)).cost_usd == 600
    with pytest.raises(Question, match="UsedCommitment"):
        batch(bill(AWS, *rows, aws_row("SavingsPlanRecurringFee", 100)))


def test_charges_outside_a_commitment_count_as_billed():
    rows = [focus_row("Usage", 0.6, 1), focus_row("Credit", -2.6, -3), focus_row("Purchase", 50, 50)]
    assert batch(bill(FOCUS, *rows)).cost_usd == 48
    assert batch(bill(AWS, aws_row("Fee", 29), aws_row("Tax", 1))).cost_usd == 30


@pytest.mark.parametrize(
    ("text", "usd"),
    [
        (bill(AZURE, azure_row("Purchase", 1000), azure_row("Usage", 0)), 1000),
        (bill(AZURE, azure_row("Usage", 0)), 0),
        (bill(AZURE, azure_row("Purchase", 1000), azure_row("Usage", 0), azure_row("Usage", 1)), 1001),
        (bill(FOCUS, {"BilledCost": 900, "EffectiveCost": "", "CommitmentDiscountId": "plan"}), 900),
        (bill(AWS, aws_row("DiscountedUsage", 0)), 0),
        (bill(AWS, aws_row("SavingsPlanUpfrontFee", 1000)), 1000),
        (bill(FOCUS, {"BilledCost": 0, "CommitmentDiscountStatus": "Used"}), 0),
    ],
)
def test_a_commitment_with_no_amortized_cost_is_a_question(text, usd):
    with pytest.raises(Question, match="commitment") as raised:
        batch(text)
    (column,) = raised.value.choices
    assert corrected(text, cost=column).cost_usd == usd


@pytest.mark.parametrize("name", ["FOCUS", "an AWS savings plan", "an AWS reservation"])
def test_a_bill_that_was_counted_as_billed_is_replaced_by_its_next_export(name):
    shared, purchase, march = COMMITMENTS[name]
    date, billed = next(iter(shared)), "BilledCost" if name == "FOCUS" else "lineItem/UnblendedCost"
    rows = [purchase | {date: "2026-03-01"}, *march]
    ledger = Ledger()
    ledger.import_batch(corrected(bill(shared, *rows), cost=billed))
    load(ledger, bill(shared, *rows, {date: "2026-03-03", billed: 7}))
    assert total(ledger) == 1007


# GPU-hours


def test_focus_gives_the_gpu_hours_among_its_quantities():
    rows = [
        {"ConsumedQuantity": 64, "ConsumedUnit": "GPU-hours"},
        {"ConsumedQuantity": 9000, "ConsumedUnit": "GiB-hours"},
    ]
    unpriced, priced = batch(bill(FOCUS, *rows), price=3), batch(bill(FOCUS | {"BilledCost": 5}, *rows))
    assert (unpriced.gpu_hours, unpriced.cost_usd, unpriced.ignored) == (64, 192, {"rows with no cost": 1})
    assert (priced.gpu_hours, priced.cost_usd) == (64, 10)


@pytest.mark.parametrize("cell", ["n/a", "", "-"])
def test_missing_gpu_hours_are_reported(cell):
    rows = [{"GPU hours": 5}, {"GPU hours": cell}]
    for shared in ({"date": DAY}, {"start": DAY, "end": DAY}):
        with pytest.raises(InputError, match="line 3, column 'GPU hours'"):
            batch(bill(shared, *rows))
    assert "1 row, from line 3." in " ".join(batch(bill({"date": DAY, "cost": 2}, *rows)).notes)
    export = (
        "start,end,project,user,name,outcome,gpu,kind,gpu_hours,cost_usd,matched_usd,ledger_key\n"
        f"{DAY},{DAY},a,,,completed,,actual,{cell},2,,k00000000000000ff-0\n"
    )
    with pytest.raises(InputError, match="line 2, column 'gpu_hours'"):
        batch(export)


# Corrected columns


def test_a_corrected_focus_bill_keeps_its_projects_and_its_identity():
    rows = [focus_row("Usage", 10, 8, Tags=VISION), focus_row("Usage", 5, 4, ResourceId="b")]
    ledger = Ledger()
    ledger.import_batch(corrected(bill(FOCUS, *rows), cost="EffectiveCost"))
    assert spent(ledger) == {"vision": 8, "lab": 4}
    load(ledger, bill(FOCUS, *rows, focus_row("Usage", 1, 1, ChargePeriodStart="2026-03-03")))
    assert spent(ledger) == {"vision": 10, "lab": 6}


def test_a_corrected_name_keeps_commitments_and_credits():
    shared, _, march = COMMITMENTS["FOCUS"]
    assert corrected(bill(shared, *march), name="ChargeCategory").cost_usd == 1000
    assert corrected(bill(GOOGLE, {"cost": 9, "credits": '[{"amount": -2}]'}), name="sku.id").cost_usd == 7


def test_a_corrected_sacct_export_keeps_its_gpus_steps_and_jobs():
    text = sacct(job(1, 4), job("1.batch", 4))
    text = text.replace("JobName\n", "JobName|Cost\n").replace("|train\n", "|train|50\n")
    read = corrected(text, project="User", cost="Cost")
    assert (read.gpu_hours, read.cost_usd, read.frame["project"].tolist()) == (4, 50, ["ana"])
    ledger = Ledger()
    ledger.import_batch(read)
    assert load(ledger, sacct(job(1, 4), job(2, 3))).added == 1


def test_a_corrected_cost_explorer_file_keeps_its_dates_and_services():
    text = f"Service,EC2($),S3($),Tax($),Total costs($)\nService total,5,2,1,8\n{DAY},5,2,1,8\n"
    read = corrected(text, cost="EC2($) + S3($)")
    assert (read.format, read.cost_usd, read.frame["name"].tolist()) == (
        "AWS Cost Explorer",
        7,
        ["EC2", "S3"],
    )


def test_importing_the_same_bill_again_corrects_what_an_earlier_reader_made_of_it():
    ledger, read = Ledger(), batch(focus((1, "a", 10), (2, "a", 10_000)))
    ledger.import_batch(replace(read, frame=read.frame.assign(cents=[1000, 200])))
    assert total(ledger) == 12
    ledger.import_batch(read)
    assert total(ledger) == 10_010
