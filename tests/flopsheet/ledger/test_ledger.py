import csv
import io
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from costcore import InputError
from flopsheet.ledger import database
from flopsheet.ledger.breakdown import breakdown
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import Entry
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.readers import read_usage
from flopsheet.ledger.readers.answers import Answers, build_batch
from flopsheet.slurm.gpu_names import match_site_gpu
from tests.flopsheet.ledger.ledgers import balance
from tests.samples import EXAMPLES

HEADER = "JobID|Account|State|Submit|Start|End|Elapsed|AllocTRES\n"
RUNNING = HEADER + "1|llm|RUNNING|2026-01-31T00:00:00|2026-01-31T12:00:00|Unknown|06:00:00|gres/gpu=2\n"
FINISHED = (
    HEADER
    + "1|llm|COMPLETED|2026-01-31T00:00:00|2026-01-31T12:00:00|2026-02-01T18:00:00|1-06:00:00|gres/gpu=2\n"
)
OTHER = "2|llm|FAILED|2026-01-05T00:00:00|2026-01-05T00:00:00|2026-01-05T01:00:00|01:00:00|gres/gpu=1\n"
MARCH = Month(2026, 3)


@pytest.fixture
def db(tmp_path):
    return tmp_path / "ledger.db"


def load(ledger, text, price=1):
    return ledger.import_batch(build_batch(read_usage(text, "usage"), Answers(price=price)))


def hours(ledger, month=None):
    return sum(total.gpu_hours for total in ledger.totals("day", month))


def test_import_show_and_undo(flopsheet):
    assert flopsheet("ledger import", EXAMPLES / "sacct.txt", "--price 2 --dry-run --json").json["added"] == 5
    assert flopsheet("ledger show --json").json["projects"] == {}
    flopsheet("ledger import", EXAMPLES / "sacct.txt", "--price 2")
    again = flopsheet("ledger import", EXAMPLES / "sacct.txt", "--price 2 --json").json
    assert (again["added"], again["updated"], again["skipped"]) == (0, 0, 5)
    march = flopsheet("ledger show --month 2026-03 --json").json
    assert march["projects"] == {
        "language": {"gpu_hours": 520, "cost_usd": 1040},
        "vision": {"gpu_hours": 30, "cost_usd": 60},
    }
    assert flopsheet("ledger show --month 2026-04 --json").json["gpu_hours"] == 48
    # The import that added nothing is undone first.
    for left_usd in (1196, 0):
        flopsheet("ledger undo")
        assert flopsheet("ledger show --json").json["cost_usd"] == left_usd
    flopsheet("ledger undo").refused("no import")


def test_equal_rows_in_one_file_are_kept_and_a_resaved_file_adds_nothing():
    ledger = Ledger()
    assert load(ledger, "date,project,cost\n2026-03-14,a,1.5\n2026-03-14,a,1.5\n").added == 2
    assert load(ledger, "Cost;Date;Project\r\n$1,50;14.03.2026;A\r\n$1,50;14.03.2026;A\r\n").added == 0
    assert load(ledger, "date,project,cost\n" + "2026-03-14,a,1.5\n" * 3).added == 1


def test_a_finished_job_replaces_its_running_record_in_either_order():
    for first, second, updated in ((RUNNING, FINISHED, 1), (FINISHED, RUNNING, 0)):
        ledger = Ledger()
        load(ledger, first)
        assert load(ledger, second).updated == updated
        assert (hours(ledger, Month(2026, 1)), hours(ledger, Month(2026, 2))) == (24, 36)
    pasted = Ledger()
    load(pasted, RUNNING + FINISHED)
    assert hours(pasted) == 60


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_imports_can_be_undone_in_any_order(order):
    third = "3|llm|FAILED|2026-01-06T00:00:00|2026-01-06T00:00:00|2026-01-06T01:00:00|01:00:00|gres/gpu=4\n"
    files, ledger = [RUNNING + OTHER, FINISHED, RUNNING + OTHER + third], Ledger()
    ids = [load(ledger, text).import_id for text in files]
    for done, place in enumerate(order, start=1):
        ledger.undo_import(ids[place])
        fresh = Ledger()
        for left in sorted(order[done:]):
            load(fresh, files[left])
        assert ledger.totals("day") == fresh.totals("day")
        assert ledger.totals("outcome") == fresh.totals("outcome")


@given(st.decimals(-(10**6), 10**6, places=11), st.integers(0, 90 * 24))
def test_a_split_job_loses_no_money(cost, length):
    ledger = Ledger()
    end = date.fromordinal(date(2026, 1, 20).toordinal() + length // 24)
    load(ledger, f"date,end,cost\n2026-01-20T00:00:00,{end}T{length % 24:02}:00:07,{cost:f}\n")
    for facet in ("day", "user", "outcome"):
        assert sum(total.cost_usd for total in ledger.totals(facet)) == cost


def test_a_bad_row_saves_nothing(flopsheet, tmp_path, db):
    (tmp_path / "bad.csv").write_text("date,cost\n2026-03-01,5\n2026-03-02,five\n")
    flopsheet("ledger import", tmp_path / "bad.csv").refused("line 3", "'cost'")
    assert not db.exists()


def test_add_edit_delete_and_match(flopsheet):
    def march():
        return flopsheet("ledger show --month 2026-03 --json").json

    flopsheet("ledger budget LLM $1,000")
    plan = flopsheet(
        "ledger add --project llm --cost 200 --date 2026-03-02 --name tuning --planned --json"
    ).json["id"]
    entry = flopsheet(
        "ledger add --project llm --cost 300 --gpu-hours 100 --date 2026-03-09 --name tuning --json"
    ).json["id"]
    assert march()["ceilings"]["LLM"]["remaining_usd"] == 500
    flopsheet(f"ledger edit {entry} --cost 250")
    assert flopsheet(f"ledger match {plan} tuning --json").json == {"planned_usd": 200, "actual_usd": 250}
    assert (march()["ceilings"]["LLM"]["remaining_usd"], march()["gpu_hours"]) == (750, 100)
    assert len(flopsheet("ledger list --search TUN --json").json["entries"]) == 2
    flopsheet(f"ledger delete {entry}")
    assert march()["projects"] == {}
    flopsheet(f"ledger delete {entry}").refused("no entry")
    flopsheet("ledger add --project x --cost 1 --date 03/04/2026").refused("--date")
    flopsheet("ledger show --month March").refused("--month")


def test_a_sweep_is_checked_against_what_its_project_has_left(flopsheet):
    flopsheet("ledger budget llm 1000")
    flopsheet("ledger add --project llm --cost 400")
    sweep = "sweep --gpu-hours 1 --price 1 --project llm --runs"
    assert (flopsheet(sweep, "600").status, flopsheet(sweep, "601").status) == (0, 1)


def test_an_export_imports_back_to_the_same_totals_and_contains_no_formula(flopsheet, tmp_path, db):
    flopsheet("ledger import", EXAMPLES / "sacct.txt", "--price 1.2345")
    names = ["=1+1", "'=2", "@x", '"; DROP TABLE entries; --', "Total"]
    for name in names:
        Ledger(db).add(Entry(project=name, name=name, day="2026-03-05", cost_usd=-0.000001))
    Ledger(db).add(Entry(project="later", day="2026-03-20", cost_usd=7, kind="planned"))
    text = flopsheet("ledger export").out
    assert not any(
        row[name][:1] in ("=", "@", "+", "-")
        for row in csv.DictReader(io.StringIO(text))
        for name in ("project", "name")
    )
    (tmp_path / "export.csv").write_text(text, encoding="utf-8")
    assert flopsheet("ledger import", tmp_path / "export.csv", "--json").json["added"] == 0
    flopsheet("ledger import", tmp_path / "export.csv", "--db", tmp_path / "copy.db")
    assert list(Ledger(tmp_path / "copy.db").all_records()) == list(Ledger(db).all_records())
    assert (
        flopsheet("ledger show --json --db", tmp_path / "copy.db").json
        == flopsheet("ledger show --json").json
    )
    assert set(names) < set(Ledger(db).projects())


def test_the_forecast_and_the_day_that_the_ceiling_breaks():
    ledger = Ledger(clock=lambda: datetime(2026, 3, 10))
    ledger.set_ceiling("llm", 3000)
    ledger.set_ceiling("llm", 9000, Month(2026, 4))
    ledger.add(Entry(project="llm", day="2026-03-04", cost_usd=1000))
    plan = Entry(project="llm", name="final", day="2026-03-15", cost_usd=100, kind="planned")
    ledger.update(ledger.add(plan), plan.edit(cost_usd=550))
    month_balance = balance(ledger)
    # $100 a day, and the plan: 100 d + 550 first passes 3,000 on the 25th.
    assert (month_balance.free, month_balance.forecast, month_balance.runs_out_on) == (
        1450,
        3650,
        date(2026, 3, 25),
    )
    ledger.clock = lambda: datetime(2026, 4, 2)
    past = balance(ledger, month=MARCH)
    assert (past.forecast, past.runs_out_on, past.limit) == (1000, None, 3000)


def test_failed_hours_show_their_dollars_and_carbon():
    ledger = Ledger()
    load(ledger, (EXAMPLES / "sacct.txt").read_text(), price=2)
    (waste,) = breakdown(ledger, "waste", MARCH, grid=500, pue=1)
    assert (waste.gpu_hours, waste.cost_usd, waste.co2e_kg) == (
        46,
        Decimal(92),
        approx((6 * 0.4 + 40 * 0.7) * 0.5),
    )


@pytest.mark.parametrize(
    ("site_name", "gpu_id"),
    [
        ("nvidia_h100_80gb", "h100-sxm"),
        ("NVIDIA H100 PCIe", "h100-pcie"),
        ("NVIDIA H100 NVL", "h100-nvl"),
        ("NVIDIA GeForce RTX 4090", "rtx-4090"),
        ("rtx4090", "rtx-4090"),
        ("NVIDIA RTX A6000", "rtx-a6000"),
        ("NVIDIA A100-SXM4-40GB", "a100-sxm-40"),
        ("NVIDIA A100 80GB PCIe", "a100-pcie-80"),
        ("v100-32g", "v100-sxm-32"),
        ("Tesla T4", "t4"),
        ("NVIDIA A10G", "a10g"),
        ("nvidia", None),
        ("NVIDIA RTX 2080", None),
        ("a100_3g.20gb", None),
    ],
)
def test_a_sites_name_for_a_gpu_finds_that_exact_gpu(site_name, gpu_id):
    assert getattr(match_site_gpu(site_name), "id", None) == gpu_id


def altered(db, statement):
    with closing(sqlite3.connect(db)) as connection:
        connection.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda db: altered(db, "PRAGMA user_version = 99"), "newer Flopsheet"),
        (lambda db: altered(db, "PRAGMA application_id = 7"), "another program"),
        (lambda db: db.write_bytes(b"my notes, not a database" * 50), "damaged"),
        (lambda db: db.write_bytes(db.read_bytes()[:9000]), "damaged"),
        (
            lambda db: db.write_bytes(db.read_bytes()[:12_288] + b"\xff" * 4096 + db.read_bytes()[16_384:]),
            "damaged",
        ),
    ],
    ids=["newer", "foreign", "text", "cut short", "a bad page"],
)
def test_a_newer_or_damaged_file_is_rejected_and_left_untouched(flopsheet, db, spoil, words):
    flopsheet("ledger add --project a --cost 1")
    spoil(db)
    before = db.read_bytes()
    for command in ("ledger show", "ledger export", "ledger add --project a --cost 1"):
        flopsheet(command).refused(words, "untouched")
    assert db.read_bytes() == before


def test_a_migration_is_backed_up_first(db, monkeypatch):
    load(Ledger(db), FINISHED)
    current = list(database.MIGRATIONS)
    monkeypatch.setattr(database, "MIGRATIONS", [*current, ["ALTER TABLE entries ADD COLUMN extra TEXT"]])
    assert hours(Ledger(db)) == 60
    monkeypatch.setattr(database, "MIGRATIONS", current)
    assert hours(Ledger(db.with_name(f"ledger.db.v{len(current)}.bak"))) == 60


def test_simultaneous_writers_lose_nothing(db):
    code = (
        "import sys; from flopsheet.cli import main\nfor _ in range(10): assert main(['ledger', 'add', "
        "'--project', sys.argv[1], '--cost', '1']) == 0"
    )
    processes = [
        subprocess.Popen([sys.executable, "-c", code, name], stdout=subprocess.DEVNULL) for name in "ab"
    ]
    with ThreadPoolExecutor(4) as pool:
        added = sum(result.added for result in pool.map(lambda _: load(Ledger(db), FINISHED), range(4)))
    assert [process.wait() for process in processes] == [0, 0]
    assert added == 1
    assert {share.name: share.cost_usd for share in breakdown(Ledger(db), "project", None)} == {
        "llm": 60,
        "a": 10,
        "b": 10,
    }


def test_a_kill_in_mid_import_leaves_the_ledger_as_it_was(db, tmp_path):
    load(Ledger(db), FINISHED)
    size = db.stat().st_size
    (tmp_path / "big.txt").write_text(HEADER + "".join(f"9{n}{OTHER}" for n in range(5000)))
    # A tiny cache makes SQLite write the half-done import into the file itself before the kill.
    code = f"""
import os, signal
from flopsheet.ledger import records, totals
from flopsheet.cli import main
insert = records.insert
records.insert = lambda connection, *rest: connection.execute("PRAGMA cache_size = 5") and insert(connection, *rest)
totals.update = lambda connection, entries, sign: len(entries) and os.kill(os.getpid(), signal.SIGKILL)
main(["ledger", "import", {str(tmp_path / "big.txt")!r}, "--price", "1"])
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == -9
    assert db.stat().st_size > size
    assert (len(list(Ledger(db).all_records())), len(Ledger(db).imports()), hours(Ledger(db))) == (1, 1, 60)


def test_an_unknown_grouping_is_rejected(tmp_path):
    ledger = Ledger(tmp_path / "ledger.db")
    with pytest.raises(InputError, match="project, user, outcome, waste, not 'team'"):
        breakdown(ledger, "team", None)
    with pytest.raises(InputError, match="day, user, outcome, not 'project'"):
        ledger.totals("project")
