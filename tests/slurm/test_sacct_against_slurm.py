"""Real jobs, exported by sacct in each layout. The expected hours are what we asked for × Slurm's own clock."""

import time
from dataclasses import dataclass

import pytest
from pytest import approx

from flopsheet.slurm.layouts import SACCT_COMMAND

FIELDS = "JobID,JobName,Cluster,User,Account,State,Submit,Start,End,Elapsed,NNodes,AllocTRES"
WIDE = FIELDS.replace("JobID", "JobID%20").replace("AllocTRES", "AllocTRES%99")
LAYOUTS = {
    "advised": ["-XP", "-o", SACCT_COMMAND.split()[-1]],
    "with steps": ["-P", "-o", FIELDS],
    "trailing bar": ["-p", "-o", f"{FIELDS},Suspended"],
    "own delimiter": ["-P", "--delimiter=^|^", "-o", FIELDS],
    "tabs": ["-XP", "--delimiter=\t", "-o", FIELDS],
    "raw ids": ["-XP", "-o", FIELDS.replace("JobID", "JobIDRaw")],
    "no cluster or submit": ["-XP", "-o", "JobID,User,Account,State,Start,End,ElapsedRaw,AllocTRES"],
    "fixed width": ["-o", WIDE],
    "json": ["--json"],
}
# Each job's name, account, GPUs and options. The names are those that break a careless reader.
JOBS = {
    "array": ("lr|scan", "vision", 2, ["--array=0-2", "--gres=gpu:a100:2"]),
    "mixed": ("größer\r", "language", 3, ["--gres=gpu:a100:1,gpu:h100:2"]),
    "no gpu": ("two\nlines", "language", 0, []),
    "cancelled": ("cancelled", "language", 8, ["--nodes=2", "--gres=gpu:h100:4"]),
    "requeued": ("requeued", "vision", 4, ["--gpus=4"]),
    "resized": ("resized", "vision", 2, ["--nodes=2", "--gres=gpu:1"]),
    "running": ("running", "language", 5, ["--gpus=5"]),
    "waiting": ("waiting", "vision", 1, ["--gpus=1", "--array=0-9", "--hold"]),
}


@dataclass
class Exports:
    files: dict
    gpu_seconds: dict  # by account


def record(slurm, job):
    """The states and seconds of a job's records, in sacct's plainest form."""
    lines = slurm.run("sacct", "-XDnP", "-o", "State,ElapsedRaw", "-j", job).splitlines()
    return [(state.split()[0], int(seconds)) for state, seconds in (line.split("|") for line in lines)]


@pytest.fixture(scope="module")
def history(slurm, tmp_path_factory):
    """Exports while a job is unfinished, and again after it has run on and ended."""
    folder, ids = tmp_path_factory.mktemp("sacct"), {}
    for job, (name, account, _, options) in JOBS.items():
        body = "srun sleep 2" if job in ("array", "mixed", "no gpu") else "sleep 600"
        ids[job] = slurm.submit(f"#!/bin/bash\n{body}\n", "-J", name, "-A", account, "-o/dev/null", *options)

    def reach(job, *states):
        slurm.wait_until(
            lambda: [state for state, _ in record(slurm, ids[job])] == list(states), (job, states)
        )

    def export(stage):
        seconds = {job: [each for _, each in record(slurm, ids[job])] for job in JOBS}
        used = {job: JOBS[job][2] * sum(seconds[job]) for job in JOBS}
        # It held two GPUs until the resize, and one for the rest of the time that the controller gives it.
        hours, minutes, rest = map(int, slurm.show(ids["resized"])[0]["RunTime"].split(":"))
        used["resized"] = seconds["resized"][0] + hours * 3600 + minutes * 60 + rest
        files = {layout: folder / f"{stage} {layout}.txt" for layout in LAYOUTS}
        for layout, options in LAYOUTS.items():
            files[layout].write_bytes(slurm.output("sacct", "-aD", "-j", ",".join(ids.values()), *options))
        accounts = {account for _, account, _, _ in JOBS.values()}
        return Exports(
            files, {each: sum(used[job] for job in JOBS if JOBS[job][1] == each) for each in accounts}
        )

    for job in ("cancelled", "requeued", "resized", "running"):
        reach(job, "RUNNING")
    time.sleep(2)
    slurm.run("scancel", ids["cancelled"])
    slurm.run("scontrol", "requeue", ids["requeued"])
    slurm.run("scontrol", "update", f"job={ids['resized']}", "NumNodes=1")
    reach("requeued", "REQUEUED", "RUNNING")
    time.sleep(2)
    slurm.run("scancel", ids["requeued"], ids["resized"])
    reach("requeued", "REQUEUED", "CANCELLED")
    reach("resized", "RESIZING", "CANCELLED")
    reach("array", *["COMPLETED"] * 3)
    # A running job's clock moves between one export and the next, so each has its own, before and after.
    live = {"before": record(slurm, ids["running"])[0][1], "path": folder / "live.txt"}
    live["path"].write_bytes(slurm.output("sacct", "-j", ids["running"], *LAYOUTS["advised"]))
    live["after"] = record(slurm, ids["running"])[0][1]
    slurm.run("scontrol", "suspend", ids["running"])
    reach("running", "SUSPENDED")
    early = export("early")
    time.sleep(2)
    slurm.run("scontrol", "resume", ids["running"])
    time.sleep(2)
    slurm.run("scancel", ids["running"])
    reach("running", "CANCELLED")
    late = export("late")
    late.files["no elapsed"] = folder / "no elapsed.txt"
    late.files["no elapsed"].write_bytes(
        slurm.output(
            "sacct", "-DP", "-j", ",".join(ids.values()), "-o", FIELDS.replace("Elapsed", "Suspended")
        )
    )
    slurm.run("scancel", ids["waiting"])
    assert late.gpu_seconds["language"] > early.gpu_seconds["language"] > 0
    return {"live": live, "early": early, "late": late}


def imported(flopsheet, *files):
    for file in files:
        outcome = flopsheet("ledger import", file, "--price 1 --json")
        assert outcome.status == 0, (file.name, outcome.err)
    projects = flopsheet("ledger show --json").json["projects"]
    return approx({name: each["gpu_hours"] * 3600 for name, each in projects.items()})


@pytest.mark.parametrize(
    ("stage", "layout"),
    [*((stage, each) for stage in ("early", "late") for each in LAYOUTS), ("late", "no elapsed")],
)
def test_each_layout_gives_the_hours_that_ran(stage, layout, history, flopsheet):
    assert history[stage].gpu_seconds == imported(flopsheet, history[stage].files[layout])


def test_a_job_still_running_counts_so_far_and_says_so(history, flopsheet):
    live = history["live"]
    outcome = flopsheet("ledger import", live["path"], "--price 1 --json").json
    assert any("Still running: 1 job" in warning for warning in outcome["warnings"])
    assert (
        5 * live["before"]
        <= round(flopsheet("ledger show --json").json["gpu_hours"] * 3600)
        <= 5 * live["after"]
    )


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_all_layouts_in_one_ledger_count_once(order, history, flopsheet):
    files = [*history["early"].files.values(), *history["late"].files.values()]
    assert history["late"].gpu_seconds == imported(flopsheet, *files[::order])


@pytest.mark.parametrize("layout", [each for each in LAYOUTS if each != "json"])
def test_two_exports_in_one_file_count_once(layout, history, flopsheet, tmp_path):
    joined = tmp_path / "joined.txt"
    joined.write_bytes(
        b"".join(history[stage].files[layout].read_bytes() for stage in ("late", "early", "late"))
    )
    assert history["late"].gpu_seconds == imported(flopsheet, joined)
