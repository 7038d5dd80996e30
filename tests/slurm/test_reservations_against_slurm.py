"""What the guard reserves, beside the GPUs and time limits in the controller's own records."""

import re
import sys
from typing import NamedTuple

import pytest
from pytest import approx

from tests.slurm.test_sbatch_against_slurm import minutes

SCRIPTS = {
    "one.sh": ["--gres=gpu:1 -t 60"],
    "parts.sh": ["--gres=gpu:1 -t 60", "hetjob", "--gres=gpu:8 -t 60"],
    # Slurm gives GPUs only on the sockets where the job has cores.
    "sockets.sh": ["--gpus-per-socket=1 --sockets-per-node=2 -N 1 -n 2 --ntasks-per-socket=1 -t 60"],
    "large.sh": ["--gres=gpu:8 -N 8 -t 4-0"],
    "bin/one.sh": ["--gres=gpu:5 -t 60"],
    "bin/on_path.sh": ["--gres=gpu:6 -t 60"],
}


class Launched(NamedTuple):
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
            int(re.search(r"gres/gpu=(\d+)", job["TRES"])[1]) * minutes(job["TimeLimit"]) / 60
            for job in self.jobs
        )


@pytest.fixture
def launch(flopsheet, slurm, tmp_path):
    """Runs a shell line in which `guard` stands for the guard of a request with 890 GPU-hours."""
    request = flopsheet("request submit --approve --json --gpu-hours 890 --gpus 64 --price 2").json["id"]
    (tmp_path / "bin").mkdir()
    (tmp_path / "hosts").write_text("gpu01\ngpu02\n")
    for name, directives in SCRIPTS.items():
        lines = ["#!/bin/bash", *(f"#SBATCH {directive}" for directive in directives), "exit ${1:-0}\n"]
        (tmp_path / name).write_text("\n".join(lines))

    def tagged_jobs():
        lines = slurm.run("scontrol", "--oneliner", "show", "job").splitlines()
        tagged = (line for line in lines if f"flopsheet:{request}" in line)
        return [dict(word.split("=", 1) for word in line.split() if "=" in word) for line in tagged]

    def run(line):
        guard = f"{sys.executable} -m flopsheet guard {request} --db {tmp_path / 'ledger.db'}"
        finished = slurm.attempt("bash", "-c", f"cd {tmp_path}; {line.replace('guard', guard, 1)}")
        # A job that waits shows only the least that it could get.
        slurm.wait_until(lambda: all(job["JobState"] != "PENDING" for job in tagged_jobs()), line)
        launches = flopsheet("request show --json", request).json["launches"]
        return Launched(finished.returncode, finished.stdout, finished.stderr, launches, tagged_jobs())

    return run


@pytest.mark.parametrize(
    ("line", "gpu_hours"),
    [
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
        ("cat parts.sh | guard -- sbatch", 9),
        # --gpu-hours
        ("guard --gpu-hours 1 -- sbatch parts.sh", 9),
        ("guard --gpu-hours 1 -- srun -lN2 -K1 --gres gpu:8 -t 600 true -G 1", 160),
        ("guard --gpu-hours 1 -- salloc -N 2 --gres=gpu:8 -t 600 true", 160),
        ("guard --gpu-hours 12 -- sbatch -G 2 -a 0-2 --wrap=true", 12),
        ("guard --gpu-hours 12 -- srun -G 1 : -G 2 true", 12),
    ],
)
def test_the_reservation_is_what_slurm_allows(launch, line, gpu_hours):
    launched = launch(line)
    assert launched.status == 0, launched.err
    assert (launched.reserved_gpu_hours, launched.allowed_gpu_hours) == approx((gpu_hours, gpu_hours))


@pytest.mark.parametrize(
    ("line", "stated", "real"),
    [
        ("SBATCH_EXCLUSIVE= guard -- sbatch one.sh", 1, 16),
        ("SLURM_HOSTFILE=hosts guard -- sbatch one.sh", 1, 2),
        ("guard -- sbatch --gpus-per-socket=1 --sockets-per-node=1 -c 64 -t 60 --wrap=true", 1, 2),
        ("guard -- srun --exclusive --gres=gpu:2 -t 60 true", 2, 16),
    ],
)
def test_where_slurm_gives_more_than_is_stated_the_guard_asks(launch, line, stated, real):
    asked = launch(line)
    assert (asked.status, "--gpu-hours" in asked.err, asked.jobs) == (2, True, [])
    launched = launch(line.replace("guard", "guard --gpu-hours 0.5"))
    assert (launched.reserved_gpu_hours, launched.allowed_gpu_hours) == approx((stated, real))


def test_tasks_with_no_node_count_reserve_a_node_each(launch):
    """Slurm packs these onto 4 nodes here. A cluster with smaller nodes could use 200."""
    launched = launch("guard --gpu-hours 0.5 -- sbatch -w gpu01 -n 200 one.sh")
    assert (launched.reserved_gpu_hours, launched.allowed_gpu_hours) == approx((200, 4))


@pytest.mark.parametrize(
    "command", ["sbatch large.sh", "sbatch < large.sh", "srun -N8 --gres=gpu:8 -t4-0 true"]
)
def test_gpu_hours_do_not_hide_a_job_that_has_no_room(launch, command):
    refused = launch(f"guard --gpu-hours 1 -- {command}")
    assert (refused.status, "needs 6,144 GPU-hours" in refused.err, refused.jobs) == (1, True, [])


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("guard -- sbatch -Q --wait one.sh 3", ""),
        ("guard -- sbatch -WQJ name --parsable one.sh 3", ""),
        ("SBATCH_WAIT=1 guard -- sbatch --qui one.sh 3", ""),
        ("guard -- sbatch --wait --parsable one.sh 3", "{job}\n"),
    ],
)
def test_a_batch_job_that_runs_and_fails_keeps_its_hours_and_its_id(launch, line, printed):
    failed = launch(line)
    job = failed.jobs[0]["JobId"]
    assert (failed.status, failed.out) == (3, printed.format(job=job))
    assert [(launch["job"], launch["gpu_hours"]) for launch in failed.launches] == [(job, 1)]


@pytest.mark.parametrize("command", ["srun", "salloc", "salloc -Q"])
def test_an_allocation_whose_command_fails_keeps_its_hours(launch, command):
    failed = launch(f"guard -- {command} -G 2 -t 60 false")
    assert (failed.status, failed.reserved_gpu_hours, failed.allowed_gpu_hours) == (1, 2, 2)


@pytest.mark.parametrize(
    "command",
    [
        "sbatch -Q --wait -p nowhere one.sh",
        "sbatch --wait --bogus=1 one.sh",
        "sbatch --test-only : -N 2 one.sh",
        "srun -p nowhere -G 1 -t 60 true",
        "srun --test-only -G 1 -t 60 true",
        "salloc -p nowhere -G 1 -t 60 true",
    ],
)
def test_a_refusal_or_a_test_gives_the_hours_back(launch, command):
    finished = launch(f"guard -- {command}")
    assert ("given back" in finished.err, finished.launches, finished.jobs) == (True, [], [])
