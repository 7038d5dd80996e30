"""Exports that are cut, broken or joined. Each expected value is hours × GPUs."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from costcore import InputError
from flopsheet.files.questions import Question
from flopsheet.ledger.readers import read_usage
from flopsheet.queue.reader import read_jobs
from flopsheet.slurm import layouts
from flopsheet.slurm.tres import parse_allocation
from tests.samples import EXAMPLES

SHORT = "JobID|State|Elapsed|AllocTRES"
TIMED = "JobID|State|Submit|Start|Elapsed|AllocTRES"
HEADER, *ROWS = (EXAMPLES / "sacct.txt").read_text().splitlines()  # 598 GPU-hours


def usage(*lines, **replies):
    return read_usage("\n".join(lines).encode(), "jobs", replies)


def hours(*lines, **replies):
    return usage(*lines, **replies).frame["gpu_hours"].sum(skipna=False)


def timed(job, state, submit, start, length, gpus=1):
    return f"{job}|{state}|2026-03-02T{submit}:00:00|2026-03-02T{start}:00:00|{length}:00:00|gres/gpu={gpus}"


def test_suspended_time_is_not_run_time():
    row = "1|2026-03-02T10:00:00|2026-03-02T20:00:00|06:00:00|gres/gpu=8"
    assert hours("JobID|Start|End|Suspended|AllocTRES", row) == 32
    assert hours("JobID|Start|End|Suspended|AllocTRES|Elapsed", f"{row}|04:00:00") == 32


@pytest.mark.parametrize(
    ("cell", "gpus"),
    [
        ("cpu=8,gres/gpu:a=2,gres/gpu=2,m+", 2),
        ("cpu=8,gres/gpu=4,gres/gpu:a+", 4),
        ("cpu=8,gres/gpu:a=16,gres/gpu=1+", 16),
        ("cpu=8,gres/gpu:a=2,mem=6+", 2),
        ("billing=8,cpu=8,mem=6+", 0),
        ("cpu=8,gres/gpu:a=2,gres/gpu:b=6+", math.nan),
        ("cpu=8,gres/gpu:a=2,gres/gpu:+", math.nan),
        ("cpu=8,gres/gpu:a=2,gres/gpu=8+", math.nan),
        ("cpu=8,gres/gpu=1+", math.nan),
        ("cpu=8,mem=64G,node=1,billing=8,gr+", math.nan),
        ("billing=8+", math.nan),
    ],
)
def test_a_truncated_cell_gives_only_what_it_proves(cell, gpus):
    assert parse_allocation(cell).gpus == approx(gpus, nan_ok=True)


def test_a_truncation_that_may_hide_a_type_is_noted_or_rejected_by_the_other_jobs():
    cut = "1|COMPLETED|01:00:00|gres/gpu:a=2,gres/gpu+"
    assert hours(SHORT, cut) == 2
    assert len(usage(SHORT, cut).notes) > len(usage(SHORT, "1|COMPLETED|01:00:00|gres/gpu:a=2").notes)
    with pytest.raises(InputError, match=r"line 2.*truncated"):
        usage(SHORT, cut, "2|COMPLETED|01:00:00|gres/gpu:a=1,gres/gpu:b=1,gres/gpu=2")


def test_a_job_that_ran_with_a_blank_allocation_is_not_free():
    with pytest.raises(InputError, match=r"line 3.*does not show the job's GPUs"):
        usage(SHORT, "1|COMPLETED|01:00:00|gres/gpu=1", "2|COMPLETED|01:00:00|")


@pytest.mark.parametrize(
    ("tres", "field"),
    [
        ("gres/shard=4", "shards_per_gpu"),
        ("gres/shard:a=4,gres/shard=4", "shards_per_gpu"),
        ("gres/mps=4", "mps_per_gpu"),
    ],
)
def test_part_of_a_gpu_is_asked_about_unless_it_is_negligible(tres, field):
    shared = f"2|COMPLETED|10:00:00|cpu=1,{tres},node=1"
    for whole, gpu_hours in (([], 5), (["1|COMPLETED|10:00:00|gres/gpu=99"], 995)):
        with pytest.raises(Question, match="line 2") as asked:
            usage(SHORT, shared, *whole)
        assert asked.value.field == field
        assert hours(SHORT, shared, *whole, **{field: 8}) == gpu_hours
    slight = usage(SHORT, shared, "1|COMPLETED|10:00:00|gres/gpu=100")
    assert slight.frame["gpu_hours"].sum() == 1000
    assert "part of a GPU" in slight.notes[0]


def test_a_cluster_with_no_gpus_beside_one_with_them_is_noted():
    read = usage("JobID|Cluster|Elapsed|AllocTRES", "1|a|01:00:00|gres/gpu=1", "1|b|01:00:00|cpu=1,node=1")
    assert "'b'" in read.notes[0]


@given(
    name=st.text("a5 |\r\né", max_size=6).map("x{}".format),
    place=st.integers(1, 3),
    ending=st.sampled_from(["", "|"]),
)
def test_a_name_never_changes_the_hours(name, place, ending):
    """The line may be rejected, but only for a name whose line break has more after it, or a bar before it."""

    def line(cells, name):
        return "|".join([*cells[:place], name, *cells[place:]]) + ending

    rows = [line([str(job), "01:00:00", f"gres/gpu={job}"], name) for job in (1, 2, 4)]
    try:
        assert hours(line(["JobID", "Elapsed", "AllocTRES"], "JobName"), *rows) == 7
    except InputError:
        assert len(name.splitlines()) > 1 or ("|" in name and name[-1] in "\r\n")


def test_a_line_that_is_truncated_does_not_swallow_the_next():
    with pytest.raises(InputError, match="line 2"):
        usage("JobID|JobName|Elapsed|AllocTRES", "1|tra", "2|train|01:00:00|gres/gpu=1")


def test_fixed_width_counts_bytes_or_characters_and_rejects_a_shift():
    head = ("JobID JobName  Elapsed  AllocTRES", "----- ------- -------- ----------")
    rows = (
        "1     größe 01:00:00 gres/gpu=1",
        "2       größe 01:00:00 gres/gpu=2",
        "3         a\rb 01:00:00 gres/gpu=4",
    )
    assert hours("ann@login:~$ sacct -o JobID,JobName", *head, *rows, "ann@login:~$ ") == 7
    with pytest.raises(InputError, match=r"line 3.*line up"):
        usage(*head, "1     overlong 11:00:00 gres/gpu=1")


@pytest.mark.parametrize("between", [[], [HEADER], ["", "$ sacct -P | tee b.txt", HEADER]])
def test_exports_that_overlap_in_one_file(between):
    lines = (HEADER, *ROWS[:3], *between, *ROWS[1:])
    joined = usage(*lines)
    assert (joined.frame["gpu_hours"].sum(), joined.ignored["repeated records"]) == (598, 2)
    assert joined.frame["key"].tolist() == usage(HEADER, *ROWS).frame["key"].tolist()
    assert len(read_jobs("\n".join(lines), "jobs").jobs) == 5


def test_joined_exports_may_differ_in_order_but_not_in_columns():
    first = (SHORT, "1|COMPLETED|01:00:00|gres/gpu=1")
    assert hours(*first, "Elapsed;JobID;AllocTRES;State", "01:00:00;2;gres/gpu=2;FAILED") == 3
    with pytest.raises(InputError, match="line 3: an export with other columns"):
        usage(*first, "JobIDRaw|State|Elapsed|AllocTRES", "1|COMPLETED|01:00:00|gres/gpu=1")


@pytest.mark.parametrize(
    ("first", "second", "gpu_hours"),
    [
        ([timed(1, "RUNNING", 10, 11, 1)], [timed(1, "COMPLETED", 10, 11, 3)], 3),
        ([timed(1, "RUNNING", 10, 11, 1)], [timed(1, "RUNNING", 10, 11, 2)], 2),
        (
            [timed(1, "RUNNING", 10, 11, 1)],
            [timed(1, "REQUEUED", 10, 11, 2), timed(1, "FAILED", 13, 14, 4)],
            6,
        ),
        # sacct -T cuts a job at the end of each window.
        ([timed(1, "COMPLETED", 10, 11, 1)], [timed(1, "COMPLETED", 10, 12, 2)], 3),
        # Two hours on four GPUs, and three more on one.
        ([timed(1, "RESIZING", 10, 10, 2, 4)], [timed(1, "COMPLETED", 12, 10, 5)], 11),
        ([timed(1, "RESIZING", 10, 10, 2, 4)], [timed(1, "COMPLETED", 12, 12, 3)], 11),
    ],
)
def test_records_of_one_job(first, second, gpu_hours):
    assert hours(TIMED, *first, TIMED, *second) == hours(TIMED, *second, TIMED, *first) == gpu_hours


def test_without_times_only_another_export_repeats_a_record():
    attempts = ["1|REQUEUED|02:00:00|gres/gpu=1"] * 2
    early, late = [*attempts, "1|RUNNING|01:00:00|gres/gpu=1"], [*attempts, "1|COMPLETED|03:00:00|gres/gpu=1"]
    assert hours(SHORT, *early) == hours(SHORT, *early, SHORT, *early) == 5
    assert hours(SHORT, *early, SHORT, *late) == 7


def test_tasks_whose_truncated_ids_are_equal_are_all_kept():
    assert hours(f"{TIMED}|User", *[f"{timed('15715316_97+', 'COMPLETED', 10, 11, 1)}|ann"] * 3) == 3


def test_one_job_in_two_time_zones_is_rejected():
    with pytest.raises(InputError, match=r"line 4.*time zones"):
        usage(TIMED, timed(1, "COMPLETED", 10, 11, 1), TIMED, timed(1, "COMPLETED", 15, 16, 1))


@pytest.mark.parametrize("block", [1, 50, 400])
def test_blocks_change_neither_records_nor_line_numbers(block, monkeypatch):
    rows = [f"{job}|{'a|b' if job % 7 else 'c' + chr(10) + 'd'}|01:00:00|gres/gpu=1" for job in range(1, 15)]
    lines = (
        "JobID|JobName|Elapsed|AllocTRES",
        *rows,
        *(f"{job}|e|01:00:00|gres/gpu=1" for job in range(20, 60)),
    )
    monkeypatch.setattr(layouts, "_BLOCK_CHARS", block)
    assert hours(*lines) == 54
    with pytest.raises(InputError, match="line 58, column 'Elapsed'"):
        usage(*lines, "99|e|soon|gres/gpu=1")


def test_a_step_that_a_spreadsheet_saved_as_its_job_is_still_a_step():
    assert hours("JobID,User,Elapsed,AllocTRES", "7,ann,2:00:00,gres/gpu=4", "7,,1:59:00,gres/gpu=4") == 8


def test_an_export_without_ids_is_rejected():
    with pytest.raises(InputError, match="no JobID"):
        usage("User|Elapsed|AllocTRES", "ann|02:00:00|gres/gpu=4", "|02:00:00|gres/gpu=4")


def test_a_sites_own_column_of_money_is_named():
    assert "not counted: 'Cost'" in usage(f"{SHORT}|Cost", "1|COMPLETED|02:00:00|gres/gpu=4|50").notes[0]
