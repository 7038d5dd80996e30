"""What the guard reserves, compared with the GPUs and time limits in the controller's own records."""

import json
import re
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from pytest import approx

from tests.slurm.test_sbatch_against_slurm import parse_minutes

RUNNER = Path(__file__).with_name("run_guards.py")
BATCH_SIZE = 24
SCRIPTS = {
    "one.sh": ["--gres=gpu:1 -t 60"],
    "parts.sh": ["--gres=gpu:1 -t 60", "hetjob", "--gres=gpu:8 -t 60"],
    # Slurm gives GPUs only on the sockets where the job has cores.
    "sockets.sh": ["--gpus-per-socket=1 --sockets-per-node=2 -N 1 -n 2 --ntasks-per-socket=1 -t 60"],
    "large.sh": ["--gres=gpu:8 -N 8 -t 4-0"],
    "bin/one.sh": ["--gres=gpu:5 -t 60"],
    "bin/on_path.sh": ["--gres=gpu:6 -t 60"],
}

# In each line, `guard` is the guard of a new request with 890 GPU-hours.
RESERVATIONS = [
    # Heterogeneous jobs
    ("guard -- sbatch --wrap=true --gres=gpu:1 -t 60 : --gres=gpu:8 -N 8 -t 600", 1 + 640),
    ("guard -- sbatch -t 600 parts.sh", 90),
    ("SBATCH_TIMELIMIT=600 guard -- sbatch parts.sh", 90),
    ("guard -- sbatch -N 2 parts.sh", 2 + 16),
    ("guard -- sbatch -t 600 : -N 2 parts.sh", 10 + 16),
    ("guard -- sbatch -N 3 : -N 2 : --gpus=3 parts.sh", 3 + 16 + 3),
    ("SBATCH_GRES=gpu:2 guard -- sbatch -N 3 : -t 30 one.sh", 6 + 1),
    ("guard -- sbatch -J : one.sh 0 : --gpus=3", 1),
    ("guard -- srun --gpus=1 -t 60 --comment=mine true : --gpus=2 true", 1 + 2),
    ("guard -- salloc --gpus=1 -t 60 : --gpus=2 -t 120 true : --gpus=9", 1 + 4),
    # Variables
    ("SBATCH_GPUS_PER_SOCKET=4 guard -- sbatch sockets.sh", 8),
    ("SBATCH_GPUS=4 guard -- sbatch one.sh", 4),
    ("SBATCH_GPUS_PER_NODE=4 guard -- sbatch -N 2 -t 60 --wrap=true", 8),
    ("SBATCH_GPUS_PER_TASK=2 guard -- sbatch -n 3 -t 60 --wrap=true", 6),
    ("SBATCH_GPUS=2 SBATCH_GPUS_PER_TASK=2 guard -- sbatch -N 2 -c 40 -t 60 --wrap=true", 4),
    ("SBATCH_ARRAY_INX=0-2 guard -- sbatch one.sh", 3),
    ("SBATCH_GRES=gpu:4 SBATCH_TIMELIMIT=600 guard -- sbatch --gres=gpu:2 one.sh", 20),
    ("SLURM_NTASKS=3 SLURM_JOB_NUM_NODES=3 SLURM_TIMELIMIT=5 SALLOC_GPUS=3 guard -- sbatch one.sh", 1),
    ("SLURM_JOB_NUM_NODES=3 SLURM_GRES=gpu:2 SLURM_TIMELIMIT=30 guard -- srun true", 3),
    ("SLURM_NPROCS=2 SLURM_NTASKS=3 SLURM_GPUS_PER_TASK=2 guard -- srun -t 60 true", 6),
    ("SLURM_NTASKS_PER_NODE=4 guard -- srun -N 2 --gpus-per-task=1 -t 60 true", 8),
    ("SLURM_NTASKS_PER_GPU=2 guard -- srun -n 6 -t 60 true", 3),
    ("SLURM_GPUS=8 SBATCH_TIMELIMIT=5 guard -- srun -G 2 -t 60 true", 2),
    ("SALLOC_GRES=gpu:2 SALLOC_TIMELIMIT=60 guard -- salloc -N 2 : -N 3 true", 4 + 6),
    # Where the script comes from
    ("guard -- sbatch -D bin one.sh", 5),
    ("guard -- sbatch -D bin ./one.sh", 1),
    ("guard -- sbatch -D bin sockets.sh", 2),
    ("PATH=$PWD/bin:$PATH guard -- sbatch one.sh", 1),
    ("PATH=$PWD/bin:$PATH guard -- sbatch on_path.sh", 6),
    ("guard -- sbatch < parts.sh", 9),
    # --gpu-hours
    ("guard --gpu-hours 1 -- sbatch parts.sh", 9),
    ("guard --gpu-hours 1 -- srun -lN2 -K1 --gres gpu:8 -t 600 true -G 1", 160),
    ("guard --gpu-hours 1 -- salloc -N 2 --gres=gpu:8 -t 600 true", 160),
    ("guard --gpu-hours 12 -- sbatch -G 2 -a 0-2 --wrap=true", 12),
    ("guard --gpu-hours 12 -- srun -G 1 : -G 2 true", 12),
]
# The GPU-hours that the options state, and those that Slurm allows.
UNDERSTATED = [
    ("SBATCH_EXCLUSIVE= guard -- sbatch one.sh", 1, 16),
    ("SLURM_HOSTFILE=hosts guard -- sbatch one.sh", 1, 2),
    ("guard -- sbatch --gpus-per-socket=1 --sockets-per-node=1 -c 64 -t 60 --wrap=true", 1, 2),
    ("guard -- srun --exclusive --gres=gpu:2 -t 60 true", 2, 16),
]
TOO_LARGE = [
    "guard --gpu-hours 1 -- sbatch large.sh",
    "guard --gpu-hours 1 -- sbatch < large.sh",
    "guard --gpu-hours 1 -- srun -N8 --gres=gpu:8 -t4-0 true",
]
FAILING_BATCH_JOBS = [
    ("guard -- sbatch -Q --wait one.sh 3", ""),
    ("guard -- sbatch -WQJ name --parsable one.sh 3", ""),
    ("SBATCH_WAIT=1 guard -- sbatch --qui one.sh 3", ""),
    ("guard -- sbatch --wait --parsable one.sh 3", "{job}\n"),
]
FAILING_ALLOCATIONS = [f"guard -- {command} -G 2 -t 60 false" for command in ("srun", "salloc", "salloc -Q")]
NEVER_STARTED = [
    "guard -- sbatch -Q --wait -p nowhere one.sh",
    "guard -- sbatch --wait --bogus=1 one.sh",
    "guard -- sbatch --test-only : -N 2 one.sh",
    "guard -- srun -p nowhere -G 1 -t 60 true",
    "guard -- srun --test-only -G 1 -t 60 true",
    "guard -- salloc -p nowhere -G 1 -t 60 true",
]


class GuardResult(NamedTuple):
    request: str
    status: int
    out: str
    err: str
    launches: list[dict]
    jobs: list[dict]

    @property
    def reserved_gpu_hours(self):
        return sum(launch["gpu_hours"] for launch in self.launches)

    @property
    def allowed_gpu_hours(self):
        return sum(
            int(re.search(r"gres/gpu=(\d+)", job["TRES"])[1]) * parse_minutes(job["TimeLimit"]) / 60
            for job in self.jobs
        )


def with_half_an_hour(line):
    return line.replace("guard", "guard --gpu-hours 0.5")


def find_jobs(slurm, requests):
    """Return the controller's records of the jobs that are tagged with each request."""
    jobs = {request: [] for request in requests}
    for line in slurm.run("scontrol", "--oneliner", "show", "job").splitlines():
        tag = re.search(r"flopsheet:(\w+)", line)
        if tag and tag[1] in jobs:
            jobs[tag[1]].append(dict(word.split("=", 1) for word in line.split() if "=" in word))
    return jobs


def run_guards(slurm, folder, lines):
    """Run the lines, wait until Slurm has started their jobs, and return the result of each line."""
    results = []
    for first in range(0, len(lines), BATCH_SIZE):
        results += json.loads(slurm.run(sys.executable, RUNNER, folder, *lines[first : first + BATCH_SIZE]))
    requests = [result["request"] for result in results]
    # A pending job shows only the least that it could get.
    slurm.wait_until(
        lambda: all(
            job["JobState"] != "PENDING" for jobs in find_jobs(slurm, requests).values() for job in jobs
        ),
        "the jobs to start",
    )
    jobs = find_jobs(slurm, requests)
    return {
        line: GuardResult(**result, jobs=jobs[result["request"]])
        for line, result in zip(lines, results, strict=True)
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guard")
    (folder / "bin").mkdir()
    (folder / "hosts").write_text("gpu01\ngpu02\n")
    for name, directives in SCRIPTS.items():
        lines = ["#!/bin/bash", *(f"#SBATCH {directive}" for directive in directives), "exit ${1:-0}\n"]
        (folder / name).write_text("\n".join(lines))
    return folder


@pytest.fixture(scope="module")
def results(slurm, folder):
    """Every line in this module's tables, submitted in batches."""
    lines = [line for line, *_ in RESERVATIONS + UNDERSTATED + FAILING_BATCH_JOBS]
    lines += [with_half_an_hour(line) for line, *_ in UNDERSTATED]
    return run_guards(slurm, folder, lines + TOO_LARGE + FAILING_ALLOCATIONS + NEVER_STARTED)


def test_tasks_with_no_node_count_reserve_a_node_each(slurm, folder):
    """Slurm packs these onto 4 idle nodes, so this job runs alone. A cluster with smaller nodes could use 200."""
    (result,) = run_guards(slurm, folder, ["guard --gpu-hours 0.5 -- sbatch -w gpu01 -n 200 one.sh"]).values()
    assert (result.reserved_gpu_hours, result.allowed_gpu_hours) == approx((200, 4))


@pytest.mark.parametrize(("line", "gpu_hours"), RESERVATIONS)
def test_the_reservation_is_what_slurm_allows(results, line, gpu_hours):
    result = results[line]
    assert result.status == 0, result.err
    assert (result.reserved_gpu_hours, result.allowed_gpu_hours) == approx((gpu_hours, gpu_hours))


@pytest.mark.parametrize(("line", "stated", "allowed"), UNDERSTATED)
def test_where_slurm_gives_more_than_is_stated_the_guard_asks(results, line, stated, allowed):
    asked, answered = results[line], results[with_half_an_hour(line)]
    assert (asked.status, "--gpu-hours" in asked.err, asked.jobs) == (2, True, [])
    assert (answered.reserved_gpu_hours, answered.allowed_gpu_hours) == approx((stated, allowed))


@pytest.mark.parametrize("line", TOO_LARGE)
def test_gpu_hours_do_not_hide_a_job_that_has_no_room(results, line):
    result = results[line]
    assert (result.status, "6,144 GPU-hours" in result.err, result.jobs, result.launches) == (1, True, [], [])


@pytest.mark.parametrize(("line", "printed"), FAILING_BATCH_JOBS)
def test_a_batch_job_that_runs_and_fails_keeps_its_hours_and_its_id(results, line, printed):
    result = results[line]
    job = result.jobs[0]["JobId"]
    assert (result.status, result.out) == (3, printed.format(job=job))
    assert [(launch["job"], launch["gpu_hours"]) for launch in result.launches] == [(job, 1)]


@pytest.mark.parametrize("line", FAILING_ALLOCATIONS)
def test_an_allocation_whose_command_fails_keeps_its_hours(results, line):
    result = results[line]
    assert (result.status, result.reserved_gpu_hours, result.allowed_gpu_hours) == (1, 2, 2)


@pytest.mark.parametrize("line", NEVER_STARTED)
def test_a_rejected_or_test_only_job_releases_its_hours(results, line):
    result = results[line]
    assert ("released" in result.err, result.launches, result.jobs) == (True, [], [])
