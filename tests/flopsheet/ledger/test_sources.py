"""A second file is matched against the first, so that nothing is counted twice."""

from itertools import permutations

import pytest

from costcore import InputError
from flopsheet.files.questions import Question
from flopsheet.ledger.ledger import Ledger
from tests.flopsheet.ledger.ledgers import batch, explorer, focus, job, load, sacct, spent, total

TWO_JOBS = (job(1, 4), job(2, 3, day=3))
TABLE = "date,project,user,cost\n" + "".join(f"2026-03-0{day},a,ana,{day}\n" for day in range(1, 6))
RUNS = "Name,Created,Runtime,GPU Count\nsun,2026-03-01T10:00:11,3600,8\nmoon,2026-03-02T09:00:05,7200,8\n"


def hourly(*hours):
    rows = [f"1,2026-03-01T{hour:02}:00:00Z,111\n" for hour in hours]
    return "".join(["BilledCost,ChargePeriodStart,SubAccountId\n", *rows])


CLEAR = {
    "a bill grows": (focus((1, "a", 8), (2, "a", 3)), focus((1, "a", 8), (2, "a", 8), (3, "a", 8)), 24),
    "a bill is re-rated": (focus((1, "a", 10), (2, "a", 10)), focus((1, "a", 9), (2, "a", 9)), 18),
    "a charge is withdrawn": (focus((1, "a", 5), (1, "b", 7)), focus((1, "a", 5), (2, "a", 5)), 10),
    "a bill's later days": (focus((1, "a", 1), (2, "a", 2)), focus((2, "a", 4), (3, "a", 8)), 13),
    "a bill's first days again": (focus((1, "a", 1), (2, "a", 2)), focus((1, "a", 1)), 3),
    "another part of a bill": (focus((1, "a", 5)), focus((1, "b", 5)), 10),
    "another account": (focus((1, "a", 5)), focus((1, "a", 5), account="222"), 10),
    "a month to date": (explorer(5, 6, 2), explorer(5, 6, 7, 8), 26),
    "the next days": (explorer(5, 6), explorer(5, 6, first_day=3), 22),
    "a table grows": (TABLE, TABLE + "2026-03-06,a,ana,6\n", 21),
    "a table is corrected": (TABLE, TABLE.replace(",3\n", ",30\n"), 42),
    "a table loses a column": (TABLE, TABLE.replace("user,", "").replace("ana,", ""), 15),
    "another team's table": (TABLE, TABLE.replace(",a,", ",b,").replace("\n", "0\n").replace("t0", "t"), 165),
    "a table's first rows again": (TABLE, TABLE.replace("2026-03-05,a,ana,5\n", ""), 15),
    "an hourly bill from noon on": (hourly(0, 12), hourly(12, 18), 3),
    "a run is renamed": (RUNS, RUNS.replace("sun", "baseline"), 24),
    "a job ends, and is dated by its submission": (
        sacct(job(1, 2, "RUNNING"), without=["State"]),
        sacct(job(1, 4).replace("T10:07", "T08:15", 1), without=["Start", "End"]),
        4,
    ),
    "another provider's table": (
        "date,project,cost\n2026-03-01,a,5\n",
        "day,project,amount\n2026-03-01,a,7\n",
        12,
    ),
    **{
        f"jobs without {' or '.join(columns)}": (sacct(*TWO_JOBS), sacct(*TWO_JOBS, without=columns), 7)
        for columns in (
            ["Cluster"],
            ["Submit"],
            ["Start", "End"],
            ["Submit", "Start"],
            ["User", "Account", "Cluster"],
        )
    },
    "jobs in another time zone": (sacct(job(1, 4)), sacct(job(1, 4, hour=5)), 4),
    "a job ends, in another time zone": (sacct(job(1, 2, "RUNNING")), sacct(job(1, 4, hour=5)), 4),
    "raw ids": (sacct(job("7_1", 4), job("7_2", 4)), sacct(job(8, 4), job(9, 4)), 8),
    "two tasks of one array": (sacct(job("7_1", 4)), sacct(job("7_2", 4)), 8),
    "another cluster": (sacct(*TWO_JOBS), sacct(job(1, 4, cluster="c2")), 11),
    "another cluster, unnamed": (
        sacct(job(1, 4), without=["Cluster"]),
        sacct(job(1, 4, user="ben"), without=["Cluster"]),
        8,
    ),
    "an id that came round again": (sacct(job(1, 4)), sacct(job(1, 4, day=20)), 8),
}
# With the totals for replace, merge and add.
UNCLEAR = {
    "two accounts, or a refund": (explorer(900), explorer(300), (300, 900, 1200)),
    "an older export": (
        focus((1, "a", 8), (2, "a", 8), (3, "a", 8)),
        focus((1, "a", 8), (2, "a", 3)),
        (19, 24, 35),
    ),
    "one bill, grouped otherwise": (explorer(5, 6), explorer(5, 6, service="BoxUsage"), (11, None, 22)),
    "one bill from two places": (explorer(5, 6), focus((1, "a", 5), (2, "a", 6)), (11, 11, 22)),
    "a project is renamed, or another is alike": (TABLE, TABLE.replace(",a,", ",b,"), (15, None, 30)),
    "a table's last row is reworded": (TABLE, TABLE.replace("ana,5", "Ana Lee,5"), (15, 20, 30)),
    "two accounts with one flat fee": (explorer(5, 5, 40), explorer(5, 5, 7), (17, 50, 67)),
    "a bill is filtered to one project": (
        focus((1, "a", 5)) + focus((1, "b", 7)).replace("lab", "other").partition("\n")[2],
        focus((1, "a", 5)),
        (5, 12, 17),
    ),
    "some days of a monthly bill": (
        explorer(30) + "2026-02-01,20,20\n",
        explorer(5, 6, first_day=10),
        (31, None, 61),
    ),
    "a table loses a row": (TABLE, TABLE.replace("2026-03-03,a,ana,3\n", ""), (12, 15, 27)),
}


@pytest.mark.parametrize(("first", "second", "usd"), CLEAR.values(), ids=CLEAR)
def test_a_second_file_needs_no_question_and_can_be_undone(first, second, usd):
    ledger = Ledger()
    load(ledger, first)
    before = spent(ledger)
    load(ledger, second)
    assert total(ledger) == usd
    for again in (first, second):
        assert ledger.import_batch(batch(again)).added == 0
        assert total(ledger) == usd
    for _ in range(3):
        ledger.undo_import()
    assert spent(ledger) == before


@pytest.mark.parametrize(("first", "second", "totals"), UNCLEAR.values(), ids=UNCLEAR)
def test_an_unclear_overlap_is_a_question(first, second, totals):
    for reply, usd in zip(("replace", "merge", "add"), totals, strict=True):
        ledger = Ledger()
        load(ledger, first)
        with pytest.raises(Question) as raised:
            load(ledger, second)
        assert (raised.value.field, len(ledger.imports())) == ("overlap", 1)
        assert (reply in raised.value.choices) == (usd is not None)
        for _ in range(2 if usd else 0):
            ledger.import_batch(batch(second, overlap=reply))
            assert total(ledger) == usd


def test_two_accounts_that_look_alike_are_each_refreshed():
    ledger = Ledger()
    load(ledger, explorer(9, 9, 4), "one.csv", project="a")
    load(ledger, explorer(3, 3, 1), "two.csv", project="b")
    load(ledger, explorer(3, 3, 3, 3), "two.csv")
    assert spent(ledger) == {"a": 22, "b": 12}
    with pytest.raises(Question, match="Which source") as raised:
        load(ledger, explorer(8, 8, 8, 8), overlap="replace")
    assert set(raised.value.choices) == {"one.csv (import 1)", "two.csv (import 2)"}
    load(ledger, explorer(8, 8, 8, 8), source="one.csv (import 1)")
    assert spent(ledger) == {"a": 32, "b": 12}


def test_named_sources_stay_apart_and_keep_their_answers(flopsheet, tmp_path):
    def import_jobs(text, options):
        (tmp_path / "jobs.txt").write_text(sacct(*text, without=["Cluster"]))
        return flopsheet("ledger import", tmp_path / "jobs.txt", options)

    import_jobs([job(1, 4)], "--source north --price 2")
    import_jobs([job(1, 4), job(2, 1)], "--source south").refused("--price")
    import_jobs([job(1, 4), job(2, 1)], "--source south --price 10").refused("--overlap")
    import_jobs([job(1, 4), job(2, 1)], "--source south --price 10 --overlap add")
    import_jobs([job(1, 4), job(3, 5)], "--source north")
    assert flopsheet("ledger show --json").json["cost_usd"] == 2 * 9 + 10 * 5


def test_the_same_file_with_other_answers_is_not_doubled():
    ledger, undated = Ledger(), "item,cost\nrent,100\n"
    load(ledger, undated, date="2026-03-01")
    with pytest.raises(Question, match="imported before"):
        load(ledger, undated, date="2026-04-01")
    load(ledger, undated, date="2026-04-01", overlap="replace")
    assert [(item.entry.day.month, item.entry.cost_usd) for item in ledger.entries(None)] == [(4, 100)]

    ledger = Ledger()
    load(ledger, sacct(*TWO_JOBS))
    assert (
        "The file has them at $14"
        in dict(load(ledger, sacct(*TWO_JOBS), price=2).reconciliation.lines)["Already in the ledger"]
    )
    assert total(ledger) == 7
    load(ledger, sacct(*TWO_JOBS), price=2, overlap="replace")
    assert total(ledger) == 14


def test_an_export_with_fewer_columns_leaves_a_jobs_project():
    ledger = Ledger()
    load(ledger, sacct(job(1, 2, "RUNNING")))
    load(ledger, sacct(job(1, 5), without=["Account", "Cluster"]))
    assert spent(ledger) == {"llm": 5}


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_whichever_exports_of_a_bill_are_undone_the_newest_left_counts(order):
    exports = [
        focus((1, "a", 1), (1, "b", 10), (1, "c", 100)),
        focus((1, "a", 2), (1, "c", 100), (2, "c", 1000)),
        focus((1, "a", 2), (1, "c", 300), (2, "c", 1000), (3, "c", 1000)),
    ]
    ledger, left = Ledger(), {0: 111, 1: 1102, 2: 2302}
    ids = [load(ledger, text).import_id for text in exports]
    for place in order:
        ledger.undo_import(ids[place])
        del left[place]
        assert total(ledger) == (left[max(left)] if left else 0)


def test_an_import_that_adds_nothing_is_the_one_that_undo_takes():
    ledger = Ledger()
    load(ledger, sacct(*TWO_JOBS), "all.txt")
    load(ledger, sacct(TWO_JOBS[0]), "one.txt")
    assert (ledger.undo_import().file, total(ledger)) == ("one.txt", 7)


def test_a_preview_that_is_no_longer_true_saves_nothing():
    ledger, mine = Ledger(), batch(focus((1, "a", 9)))
    shown = ledger.preview(mine)
    load(ledger, focus((1, "a", 5)))
    with pytest.raises(InputError, match="nothing was saved"):
        ledger.import_batch(mine, shown=shown)
    assert (total(ledger), len(ledger.imports())) == (5, 1)


def test_a_dry_run_prints_the_reconciliation_that_the_import_prints(flopsheet, tmp_path):
    (tmp_path / "old.csv").write_text(explorer(500, 600, 200))
    (tmp_path / "new.csv").write_text(explorer(500, 600, 700, 800))
    flopsheet("ledger import", tmp_path / "old.csv")
    dry = flopsheet("ledger import", tmp_path / "new.csv", "--dry-run").out
    assert flopsheet("ledger show --json").json["cost_usd"] == 1300
    assert flopsheet("ledger import", tmp_path / "new.csv").out == dry.replace("Nothing was saved. ", "")
    for line in (
        "Total in the file $2,600, as counted",
        "Counted $2,600 in 4 records",
        "Left out total rows (1)",
        "Source the same as 'old.csv (import 1)'",
        "New $800 in 1 record",
        "Already in the ledger $1,100 in 2 records",
        "Replaces $200 in 1 record",
        "March 2026 $1,300 before, $2,600 after",
    ):
        assert line in " ".join(dry.split())


def test_a_job_on_two_types_of_gpu_pays_for_each():
    mixed = sacct(job(1, 10)).replace("gres/gpu=1", "gres/gpu:a100=1,gres/gpu:h100=3,gres/gpu=4")
    assert batch(mixed, gpu_prices={"a100": 1, "h100": 4}).cost_usd == 10 * (1 + 3 * 4)


def test_a_withdrawn_charge_stays_out_while_any_later_export_is_left():
    ledger = Ledger()
    load(ledger, explorer(5, 5, 500, 5, 5))
    second = load(ledger, explorer(5, 5, 0, 5, 5, 5))
    assert second.sentence == "New: 1. Updated: 0. Removed: 1. Already in the ledger: 4."
    load(ledger, explorer(5, 5, 0, 5, 5, 5, 5))
    ledger.undo_import(second.import_id)
    assert total(ledger) == 30


def test_a_source_is_one_whatever_its_case_and_takes_in_what_came_before_its_name():
    ledger = Ledger()
    load(ledger, explorer(5, 6))
    load(ledger, explorer(5, 6, 7), source="prod")
    load(ledger, explorer(1, 1, 1), source="AWS #2")
    load(ledger, explorer(5, 6, 7, 8), source="PROD")
    assert (total(ledger), {item.source for item in ledger.imports()}) == (29, {"prod", "AWS #2"})


def test_what_a_file_lacks_is_named_and_is_removed_on_request():
    ledger, shorter = Ledger(), TABLE.replace("2026-03-05,a,ana,5\n", "")
    load(ledger, TABLE)
    lines = dict(ledger.preview(batch(shorter)).reconciliation.lines)
    assert lines["Kept, though not in this file"] == "$5 in 1 record"
    load(ledger, shorter, overlap="replace")
    assert total(ledger) == 10


def test_jobs_at_another_price_stay_until_they_are_replaced():
    ledger = Ledger()
    load(ledger, sacct(*TWO_JOBS), price=25)
    lines = dict(load(ledger, sacct(*TWO_JOBS), price=2).reconciliation.lines)
    assert ("The file has them at $14" in lines["Already in the ledger"], total(ledger)) == (True, 175)
    load(ledger, sacct(*TWO_JOBS), price=2, overlap="replace")
    assert total(ledger) == 14
