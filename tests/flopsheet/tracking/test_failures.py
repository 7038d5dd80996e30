"""A log that ends in a crash, and the errors that a run survives."""

import pytest
from pytest import approx

from tests.flopsheet.tracking.logs import LINES, launch, read

TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 9, in <module>\n    main()\n'
OUT_OF_MEMORY = TRACEBACK + "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n"
SLURM = "slurmstepd: error: *** JOB 77 ON gpu1 CANCELLED AT 2026-03-02T10:00:00{} ***\n"
CRASHES = [
    (OUT_OF_MEMORY, "out of memory"),
    ("slurmstepd: error: Detected 1 oom_kill event in StepId=77.0.\n", "out of memory"),
    (f"[rank3]: {TRACEBACK}[rank3]: ValueError: loss is nan\n", "exception"),
    (
        "[rank1]:[E302 ProcessGroupNCCL.cpp:616] [Rank 1] Watchdog caught collective operation timeout\n",
        "NCCL",
    ),
    ("torch.distributed.DistBackendError: NCCL error in: ProcessGroupNCCL.cpp:1970\n", "NCCL"),
    ("RuntimeError: CUDA error: an illegal memory access was encountered\n", "CUDA"),
    (SLURM.format(""), "canceled"),
    (SLURM.format(" DUE TO TIME LIMIT"), "time limit"),
    (SLURM.format(" DUE TO PREEMPTION"), "preempted"),
    ("run.sh: line 4:  4121 Killed                  python train.py\n", "killed"),
    ("Segmentation fault (core dumped)", "killed"),
    ("srun: error: gpu1: task 3: Exited with exit code 1\n", "launcher"),
    ("E0302 10:00:00 api.py:869] failed (exitcode: -9) local_rank: 0 (pid: 12)\n", "launcher"),
    ("OSError: [Errno 28] No space left on device\n", "disk"),
    ("Detected KeyboardInterrupt, attempting graceful shutdown ...\n", "interrupted"),
    ("=>> PBS: job killed: walltime 1100 exceeded limit 1080\n", "scheduler"),
]


@pytest.mark.parametrize(("crash", "cause"), CRASHES, ids=[cause for _, cause in CRASHES])
@pytest.mark.parametrize("name", ["hf-trainer-stdout", "megatron-lm"])
def test_a_crashed_run_is_not_forecast_to_finish(flopsheet, tmp_path, name, crash, cause):
    log = tmp_path / "train.log"
    log.write_text(launch(name, [3.6] * 100) + crash, encoding="utf-8")
    done = flopsheet("track --gpus 8 --price 2 --budget 20", log)
    assert (done.status, "will finish" in done.out, "inside" in done.out) == (1, False, False)
    assert "has failed at step 100 of 1,000" in done.out
    assert "min more and cost $16 in all" in done.out
    output = flopsheet("track --json --gpus 8 --price 2 --budget 20", log).json
    assert (output["likely"], output["remaining_hours"], output["is_over"]) == (None, None, None)
    assert (cause in output["failure"], output["so_far"]["cost_usd"]) == (True, approx(1.6, rel=0.01))


@pytest.mark.parametrize("name", LINES)
def test_an_error_that_steps_follow_was_survived(name):
    before, whole = launch(name, [4] * 50), launch(name, [4] * 52)
    assert read(before + OUT_OF_MEMORY).failure
    assert read(before + OUT_OF_MEMORY + whole[len(before) :]).failure == ""
    # A job has some seconds between Slurm's signal and its death.
    assert read(before + SLURM.format("") + whole[len(before) :]).failure
    assert read(before + SLURM.format("") + launch(name, [4] * 2, 41, clock=9000)).failure == ""


@pytest.mark.parametrize(
    "line",
    [
        "WARNING: ran out of memory, skipping batch\n",
        "Exception ignored in: <function _MultiProcessingDataLoaderIter.__del__>\n" + TRACEBACK,
        "gpu1:12:12 [0] NCCL INFO Connected all rings\nNCCL_ASYNC_ERROR_HANDLING=1\n",
        "Sample: Killed by a dragon, the knight was Terminated early.\n",
        "Completion: the program runs out of memory if the list grows.\n",
    ],
)
def test_a_harmless_line_is_not_a_crash(line):
    assert read(launch("megatron-lm", [4] * 50) + line).failure == ""


def test_a_crash_before_the_first_step_is_reported(flopsheet, tmp_path):
    (tmp_path / "train.log").write_text("Loading the model\n" + OUT_OF_MEMORY)
    done = flopsheet("track", tmp_path / "train.log")
    assert (done.status, done.out.splitlines()[0]) == (1, "The run has failed: it ran out of memory.")
