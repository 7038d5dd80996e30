"""The package without a browser: the grid, the layout search, startup, and how work grows with its input."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.browser import ROOT
from benchmarks.ratios import Ratio, against, median_seconds
from costcore import Scenario, estimate, estimate_grid
from costcore.estimator.workloads import TEXT_WORKLOADS
from costcore.planning.layout_search import fastest_layouts
from flopsheet.compare.frontier import compare
from flopsheet.compare.study import Study
from flopsheet.queue.jobs import QueuedJob, Rules
from flopsheet.queue.simulation import simulate

_ROWS = 1_000_000
_GRID_INPUTS = {"sft": {"tokens_per_example": 700.0}, "distill": {"teacher": 70e9}}
# The inputs that state each kind of layout, and its target.
_LAYOUTS = {
    "stated": (
        {"tp": 2, "pp": 1, "cp": 1, "zero": 1, "micro_batch": 1, "recompute": "off", "optimizer": "adamw"},
        1000,
    ),
    "automatic": ({}, 500),
}
# Only a bundled model name: with any other, llm-analysis fetches and trusts remote code.
_BASELINE = """
import logging, time
from llm_analysis.analysis import train
logging.disable(logging.CRITICAL)
def once():
    train(model_name="facebook_opt-1.3b", gpu_name="a100-sxm-80gb", batch_size_per_gpu=1, seq_len=2048,
          total_num_tokens=10**11, dp_size=8, log_level="CRITICAL")
once()
start = time.perf_counter()
for _ in range(2000):
    once()
print(2000 / (time.perf_counter() - start))
"""


def _baseline_per_second() -> float:
    """Return llm-analysis's estimates per second. It is installed in a temporary environment if needed."""
    with tempfile.TemporaryDirectory() as folder:
        python = os.environ.get("LLM_ANALYSIS_PYTHON") or str(Path(folder, "bin", "python"))
        if not Path(python).exists():
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            subprocess.run(
                [python, "-m", "pip", "install", "llm-analysis==0.2.2"], check=True, capture_output=True
            )
        offline = {**os.environ, "HF_HUB_OFFLINE": "1"}
        done = subprocess.run(
            [python, "-c", _BASELINE], env=offline, cwd=folder, check=True, capture_output=True, text=True
        )
    return float(done.stdout.split()[-1])


def grid() -> Iterator[Ratio]:
    """Yield the speed of `estimate_grid` against llm-analysis, for each workload and kind of layout."""
    rng, theirs = np.random.default_rng(0), _baseline_per_second()
    # Every row has its own size and length, so none shares work with another, as none of the baseline's does.
    rows = (
        10 ** rng.uniform(8, 12, _ROWS),
        10 ** rng.uniform(9, 13, _ROWS),
        8.0 * rng.integers(1, 101, _ROWS),
    )

    def costs(run: Scenario, params: np.ndarray, tokens: np.ndarray, gpus: np.ndarray) -> object:
        return estimate_grid(run, params=params, tokens=tokens, gpus=gpus).likely.cost_usd

    for workload, (kind, (layout, target)) in product(TEXT_WORKLOADS, _LAYOUTS.items()):
        run = Scenario.build(
            workload=workload, params=7e9, tokens=2e12, **_GRID_INPUTS.get(workload, {}), **layout
        )
        ours = _ROWS / median_seconds(partial(costs, run, *rows))
        yield Ratio(
            f"estimate_grid, {workload}, {kind} layout, a million separate rows",
            ours / theirs,
            target,
            f"{ours:,.0f} a second against llm-analysis's {theirs:,.0f}",
            at_least=True,
        )


def layouts() -> Iterator[Ratio]:
    """Yield the time to list every layout of a very large run, against one estimate of it."""
    run = Scenario.build(model="llama-3.1-405b", tokens=15e12, gpus=16_384)
    search = median_seconds(lambda: fastest_layouts(estimate(run)), 25)
    one = median_seconds(lambda: estimate(run).likely, 25)
    yield against("Every layout of 405B on 16,384 GPUs, against one estimate", search, one, 10)


# Each example file, the options that it needs, and the options that replace it.
_CONFIGS = {
    "a YAML config": (
        "train.yaml",
        "--gpu h100 --gpus 8 --examples 50k --tokens-per-example 600",
        "--model llama-3.1-8b --method lora --lora-rank 32 --seq-len 4096 --packing on --passes 3 "
        "--micro-batch 2 --batch-sequences 64 --recompute on --zero 0",
    ),
    "an sbatch script": (
        "pretrain.sbatch",
        "--gpu h100",
        "--model llama-3.2-1b --gpus 16 --seq-len 4096 --batch-sequences 256 --steps 20000 --micro-batch 2 --zero 1",
    ),
}


def start() -> Iterator[Ratio]:
    """Yield the time of `flopsheet estimate` against importing its two main libraries, and with a config."""
    # As installed: with its bytecode cached.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}

    def seconds(*arguments: str) -> float:
        return median_seconds(
            lambda: subprocess.run(
                [sys.executable, *arguments], check=True, capture_output=True, env=environment, cwd=ROOT
            ),
            15,
        )

    ours = seconds("-m", "flopsheet", "estimate", "--params", "7B", "--tokens", "2T")
    yield against(
        "flopsheet estimate, against importing numpy, pydantic",
        ours,
        seconds("-c", "import numpy, pydantic"),
        3,
    )
    for name, (file, answers, typed) in _CONFIGS.items():
        from_file = seconds("-m", "flopsheet", "estimate", f"examples/{file}", *answers.split())
        by_hand = seconds("-m", "flopsheet", "estimate", *answers.split(), *typed.split())
        yield against(f"flopsheet estimate on {name}, against typing the run", from_file, by_hand, 1.5)


def _study(rows: int) -> Study:
    cost, noise = np.random.default_rng(0).random((2, rows))
    columns = {"quality": (cost + 0.05 * noise).tolist(), "cost": cost.tolist()}
    goals = [{"column": "quality", "direction": "max"}, {"column": "cost", "direction": "min"}]
    return Study.build(methods=[f"m{row}" for row in range(rows)], columns=columns, goals=goals)


def _all_on_the_frontier(rows: int) -> Study:
    """Return a study on three axes whose values have the same sum, so that no row is dominated."""
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], rows)
    columns = dict(zip("abc", shares.T.tolist(), strict=True))
    goals = [{"column": name, "direction": "min"} for name in columns]
    return Study.build(methods=[f"m{row}" for row in range(rows)], columns=columns, goals=goals)


def _jobs(count: int) -> list[QueuedJob]:
    """Return jobs that keep a pool of 64 GPUs about 85% busy."""
    rng, clock, jobs = random.Random(0), 0.0, []
    for number in range(count):
        clock += rng.expovariate(0.85 * 64 / 6.2)
        jobs.append(
            QueuedJob(
                str(number),
                rng.choice("abc"),
                clock,
                rng.expovariate(1),
                rng.choice((1, 2, 4, 8, 16)),
                rng.randrange(3),
            )
        )
    return jobs


def growth() -> Iterator[Ratio]:
    """Yield how the frontier's and the queue's time grow with ten times the input."""
    large, small = (median_seconds(partial(compare, _study(rows)), 25) for rows in (100_000, 10_000))
    yield against("Frontier of 100k rows, against 10k", large, small, 15)
    large, small = (median_seconds(partial(compare, _all_on_the_frontier(rows))) for rows in (20_000, 2_000))
    yield against("Three axes, all on the frontier: 20k rows, against 2k", large, small, 15)
    jobs = _jobs(100_000)
    for rules in (Rules(64), Rules(64, by_priority=True, backfill=True, preempt=True, quotas={"a": 32})):
        large = median_seconds(partial(simulate, jobs, rules), 3)
        # A tenth of a busy queue can be much calmer or busier than the whole, so every tenth is timed.
        tenths = (jobs[first : first + 10_000] for first in range(0, len(jobs), 10_000))
        small = statistics.mean(median_seconds(partial(simulate, tenth, rules), 1) for tenth in tenths)
        yield against(
            f"Queue of 100k jobs, against 10k: {'all on' if rules.backfill else 'strict'}", large, small, 15
        )
