"""Sample exports from Slurm, clouds and trackers, and the answers that they need."""

from decimal import Decimal

import pytest
from pytest import approx

from costcore import InputError
from flopsheet.files.questions import fields_to_replies
from flopsheet.ledger.readers import read_usage
from flopsheet.ledger.readers.answers import Answers, build_batch
from tests.samples import EXAMPLES, SAMPLES, expected, needs_samples


def batch(text, columns=None, **answers):
    return build_batch(
        read_usage(text, "usage", fields_to_replies({"columns": columns})),
        Answers.build(**{"price": 1, "date": "2026-01-05", **answers}),
    )


def gpu_seconds(*rows, header="JobID|Elapsed|AllocTRES"):
    return batch("\n".join([header, *rows])).gpu_hours * 3600


@pytest.mark.parametrize("row", expected("usage"))
def test_samples(row, flopsheet):
    outcome = flopsheet("ledger import", row["path"], "--price 2 --date 2026-01-05 --json")
    if row["gpu_hours"] == "unknown":
        return outcome.refused("GPU-hours are unknown")
    shown = flopsheet("ledger show --json").json
    if row["cost"]:
        assert shown["cost_usd"] == approx(float(row["cost"].split()[0]), abs=1e-12)
    else:
        assert (shown["gpu_hours"], shown["cost_usd"] / 2) == approx([float(row["gpu_hours"])] * 2, abs=1e-6)
        assert outcome.json["jobs"] == int(row["jobs"])
        assert any("stale" in warning for warning in outcome.json["warnings"]) == ("stale" in row["file"])
    assert flopsheet("ledger import", row["path"], "--price 2 --date 2026-01-05 --json").json["added"] == 0
    return None


@needs_samples
def test_the_samples_months_projects_and_answers(flopsheet):
    for name in ("sacct_p_all_traps_composed.txt", "sacct_P_allocations.txt"):
        flopsheet("ledger import", SAMPLES / "usage" / name, "--price 1")
    months = {"2025-01": 208, "2025-02": 249, "2026-09": 11.587222, "2026-10": 7.3275}
    assert {
        month: flopsheet("ledger show --json --month", month).json["gpu_hours"] for month in months
    } == approx(months)
    projects = flopsheet("ledger show --json").json["projects"]
    assert (projects["llm"]["gpu_hours"], projects["vision"]["gpu_hours"]) == (440, 17)
    for name, answer, hours in (
        ("sacct_P_gpus_not_tracked.txt", {"gpus_per_node": 8}, 8 * 0.056667),
        ("wandb_runs_table.csv", {"gpus_per_run": 1}, 2584 / 3600),
        ("mlflow_ui_runs.csv", {"gpus_per_run": 1}, 18.6 / 3600),
    ):
        assert batch((SAMPLES / "usage" / name).read_bytes(), **answer).gpu_hours == approx(hours, rel=1e-4)


def test_a_job_and_its_steps_are_one_job():
    assert gpu_seconds("7|00:01:31|gres/gpu=1", "7.0|00:01:10|gres/gpu=1") == approx(91)


@pytest.mark.parametrize(
    ("tres", "gpus"),
    [
        ("gres/gpu:v100=2", 2),
        ("gres/gpu:a100=1,gres/gpu=1", 1),
        ("gres/gpu:a=1,gres/gpu:b=2", 3),
        ("gres/gpu=2,gres/gpumem=80G,gres/gpuutil=97,gres/shard=9", 2),
    ],
)
def test_typed_gpus_are_found_and_not_added_to_untyped(tres, gpus):
    assert gpu_seconds(f"1|00:00:01|cpu=4,{tres}") == approx(gpus)


def test_gpus_come_from_the_allocation_not_the_request():
    assert gpu_seconds("1|00:00:01|cpu=4|gres/gpu=4", header="JobID|Elapsed|ReqTRES|AllocTRES") == approx(4)
    assert gpu_seconds("1|00:00:01|gpu:v100:4|cpu=4", header="JobID|Elapsed|AllocGRES|AllocTRES") == approx(4)


def test_every_attempt_of_a_requeued_job_counts():
    rows = [f"9|{elapsed}|gres/gpu=1" for elapsed in ("01:04:49", "01:14:33", "01:42:02")]
    assert gpu_seconds(*rows) == approx(14_484)
    assert read_usage("\n".join(["JobID|Elapsed|AllocTRES", *rows]), "usage").jobs == 1


def test_a_job_cancelled_while_waiting_is_zero_hours():
    text = "JobID|State|Start|End|Elapsed|AllocTRES\n5|CANCELLED by 123|None|2026-02-08T09:05:00|00:00:00|"
    read = batch(text, price=None, date=None)
    assert (read.gpu_hours, read.frame["outcome"].tolist()) == (0, ["cancelled"])


def test_a_pipe_in_a_job_name_keeps_the_job_or_reports_the_line():
    assert batch("JobID|JobName|Elapsed|AllocTRES\n1|a|b|01:00:00|gres/gpu=2").frame["name"].tolist() == [
        "a|b"
    ]
    with pytest.raises(InputError, match="line 2"):
        batch("JobID|JobName|WorkDir|Elapsed|AllocTRES\n1|a|b|/x|01:00:00|gres/gpu=2")


def test_days_are_kept_in_a_duration():
    assert gpu_seconds("1|2-01:24:56|gres/gpu=1") == approx(177_896)


def test_a_cluster_that_records_no_gpus_is_unknown_not_idle():
    with pytest.raises(InputError, match=r"unknown\. Give the GPUs per node"):
        gpu_seconds("1|01:00:00|cpu=64,mem=400G,node=2")
    with pytest.raises(InputError, match="does not show the job's GPUs"):
        gpu_seconds("1|01:00:00|cpu=64,mem=400G")


@pytest.mark.parametrize("separator", ["\t", ";", "|#", "^|^", ","])
def test_any_sacct_delimiter(separator):
    assert batch((EXAMPLES / "sacct.txt").read_text().replace("|", separator)).gpu_hours == 598


def test_the_fast_and_the_careful_reader_agree():
    header, *rows = (EXAMPLES / "sacct.txt").read_text().splitlines()
    body = "".join(f"{copy}{row}\n" for copy in range(1, 200) for row in rows)
    fast, careful = (batch(f"{header}\n{body}{ending}").frame for ending in ("", f"\n{header}\n"))
    assert fast.astype(str).to_numpy().tolist() == careful.astype(str).to_numpy().tolist()
    with pytest.raises(InputError, match="line 997, column 'ElapsedRaw'"):
        batch(f"{header}\n{body}{rows[0].replace('86400', 'x')}\n")


def test_fixed_width_never_trusts_a_cut_cell():
    head = "JobID        User   Elapsed       AllocTRES\n------------ ----- -------- ---------------\n"
    rows = "15715316_97+ ann   01:00:00 gres/gpu=2,mem+\n15715316_97+       01:00:00 gres/gpu=2,mem+\n"
    assert batch(head + rows).gpu_hours == 2
    with pytest.raises(InputError, match=r"line 5.*TZ=UTC sacct"):
        batch(head + rows + "8            ann   01:00:00     gres/gpu=1+\n")


def test_total_rows_and_columns_are_not_spend():
    text = (
        "\ufeffService,EC2($),S3($),Total costs($)\nService "
        "total,30.5,2,32.5\n2026-02-01,10.5,2,12.5\n2026-02-02,20,,20\n"
    )
    assert batch(text).cost_usd == Decimal("32.5")


def test_focus_keeps_millionths_and_finds_the_project():
    text = (
        "BilledCost,EffectiveCost,BillingCurrency,ChargePeriodStart,SubAccountName,Tags\n"
        '0.0000008,9,USD,2026-02-01 10:00:00,lab,NULL\n-0.00000000001,9,USD,2026-02-01T11:00:00Z,lab,"{"" Project"": ""llm""}"\n'
    )
    assert (batch(text).cost_usd, batch(text).frame["project"].tolist()) == (
        Decimal("0.00000079999"),
        ["lab", "llm"],
    )


@pytest.mark.parametrize(
    "text",
    [
        "date,cost\n2026-01-01,€10",
        "date,Cost (EUR)\n2026-01-01,10",
        "date,cost_eur\n2026-01-01,10",
        "date,cost,currency\n2026-01-01,10,eur",
    ],
)
def test_another_currency_needs_a_rate(text):
    with pytest.raises(InputError, match="one EUR"):
        batch(text)
    assert batch(text, rates={"eur": 1.1}).cost_usd == 11


def test_what_is_unknown_is_asked_for():
    sacct = (EXAMPLES / "sacct.txt").read_text()
    for text, answers, field in (
        (sacct, {"price": None, "gpu_prices": {"h100": 3}}, "price"),
        ("JobID|Elapsed|AllocTRES\n1|01:00:00|gres/gpu=1", {"date": None}, "date"),
        ("date,duration,gpus\n2026-01-01,5,2", {}, "duration_unit"),
        ("when,what\nx,y", {}, "columns"),
    ):
        with pytest.raises(InputError) as raised:
            batch(text, **answers)
        assert raised.value.field == field
    assert batch(sacct, price=2, gpu_prices={"H100": 3}).cost_usd == 568 * 3 + 30 * 2


def test_a_guessed_mapping_can_be_corrected():
    text = "Day,Team,Total,Paid,Hours,GPUs\n2026-01-01,LLM,9,5,2,4\n2026-01-02,llm,9,,1,4\n2026-01-03,llm,9,1,0,4\n"
    assert batch(text).cost_usd == 27
    corrected = batch(text, {"cost": "paid"}, price=0.5)
    assert (corrected.cost_usd, corrected.gpu_hours, set(corrected.frame["project"])) == (8, 12, {"llm"})
