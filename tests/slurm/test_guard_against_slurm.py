"""Submit, approve, launch and import the bill on a real Slurm. Spend is the GPUs requested × Slurm's elapsed time."""

import sqlite3
import sys
from contextlib import closing

import pytest
from pytest import approx

from flopsheet.slurm.layouts import SACCT_COMMAND

SCRIPT = """#!/bin/bash
#SBATCH --account=vision --gpus=2 --time=3:00:00 --array=0-1 --output=/dev/null
#SBATCH --comment="lr scan"
sleep 1
"""
FIELDS = SACCT_COMMAND.split()[-1]
EXPORTS = {
    "advised": ["-P", "-o", FIELDS],
    "json": ["--json"],
    "no comments": ["-P", "-o", FIELDS.replace(",Comment", "")],
}


@pytest.fixture
def request_id(flopsheet):
    """30 GPU-hours at $2. The script asks for 2 tasks × 2 GPUs × 3 hours."""
    flopsheet("ledger budget language 1000")
    return flopsheet("request submit --json --gpu-hours 30 --gpus 64 --price 2 --project language").json["id"]


@pytest.fixture
def guard(slurm, request_id, tmp_path):
    (tmp_path / "train.sh").write_text(SCRIPT)
    start = [
        sys.executable,
        "-m",
        "flopsheet",
        "guard",
        request_id,
        "--db",
        tmp_path / "ledger.db",
        "--",
        "sbatch",
    ]
    return lambda *options: slurm.attempt(*start, *options, tmp_path / "train.sh")


def get_spent_and_reserved(flopsheet, request_id):
    fields = flopsheet("request show --json", request_id).json
    return fields["spent_usd"], fields["reserved_usd"]


def import_sacct(flopsheet, slurm, path, jobs, layout="advised"):
    path.write_bytes(slurm.output("sacct", "-aXD", "-j", ",".join(jobs), *EXPORTS[layout]))
    assert flopsheet("ledger import --price 2", path).status == 0


def list_states(slurm, job):
    return [
        line.split("|") for line in slurm.run("sacct", "-XnP", "-o", "State,ElapsedRaw", "-j", job).split()
    ]


def test_the_next_import_turns_the_reservation_into_spend(
    flopsheet, slurm, guard, request_id, tmp_path, monkeypatch
):
    assert (guard().returncode, get_spent_and_reserved(flopsheet, request_id)) == (1, (0, 0))
    flopsheet("request approve", request_id)
    launched = guard()
    job = launched.stdout.split()[-1]
    assert (launched.returncode, get_spent_and_reserved(flopsheet, request_id)) == (0, (0, 24))
    assert f"Comment=lr scan flopsheet:{request_id}" in slurm.run("scontrol", "show", "job", job)
    slurm.wait_until(
        lambda: [state for state, _ in list_states(slurm, job)] == ["COMPLETED"] * 2, "both tasks"
    )
    usd = sum(int(seconds) for _, seconds in list_states(slurm, job)) * 2 * 2 / 3600
    assert usd > 0
    # Each sacct layout is imported into its own copy of the ledger.
    for layout in EXPORTS:
        copy = tmp_path / f"{layout}.db"
        with (
            closing(sqlite3.connect(tmp_path / "ledger.db")) as source,
            closing(sqlite3.connect(copy)) as target,
        ):
            source.backup(target)
        monkeypatch.setenv("FLOPSHEET_DB", str(copy))
        import_sacct(flopsheet, slurm, tmp_path / "sacct.txt", [job], layout)
        assert get_spent_and_reserved(flopsheet, request_id) == (approx(usd), 0), layout
        assert flopsheet("ledger show --json").json["projects"]["language"]["cost_usd"] == approx(usd), layout


def test_rejected_jobs_waiting_jobs_and_running_jobs(flopsheet, slurm, guard, request_id, tmp_path):
    flopsheet("request approve", request_id)
    rejected = guard("--partition=nowhere")
    assert (rejected.returncode, "invalid partition" in rejected.stderr.lower()) == (1, True)
    assert (guard("--test-only").returncode, get_spent_and_reserved(flopsheet, request_id)) == (0, (0, 0))

    (tmp_path / "train.sh").write_text(SCRIPT.replace("sleep 1", "sleep 600"))
    running, waiting = (
        guard("--parsable", *options).stdout.strip() for options in (["-t", "60"], ["--hold"])
    )
    assert get_spent_and_reserved(flopsheet, request_id) == (0, 8 + 24)
    too_long = guard("--time=4:00:00")
    assert (too_long.returncode, "14" in too_long.stderr) == (1, True)
    try:
        slurm.wait_until(
            lambda: (
                [(state, seconds != "0") for state, seconds in list_states(slurm, running)]
                == [("RUNNING", True)] * 2
            ),
            "a start",
        )
        import_sacct(flopsheet, slurm, tmp_path / "sacct.txt", [running, waiting])
        spent, reserved = get_spent_and_reserved(flopsheet, request_id)
        assert (spent > 0, spent + reserved) == (True, approx(32))
    finally:
        slurm.run("scancel", running, waiting)
    slurm.wait_until(
        lambda: (
            slurm.run("sacct", "-XnP", "-o", "State", "-j", f"{running},{waiting}").count("CANCELLED") == 3
        ),
        "the end",
    )
    import_sacct(flopsheet, slurm, tmp_path / "sacct.txt", [running, waiting])
    assert get_spent_and_reserved(flopsheet, request_id)[1] == 0
