"""The speed of reading a long log, and the error of an early forecast."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import trainer
from benchmarks.ratios import Ratio, against, median_seconds
from flopsheet.tracking.reader import read_log

_GIGABYTE = 10**9
_STEPS, _RUNS = 1000, 5
# A shared CPU changes speed in ways that no log predicts. Padded steps isolate the forecast's own error.
_PACES = {"at the CPU's pace": ("--width", 192), "with padded steps": ("--width", 64, "--pad-to", 0.08)}
_METRICS = " - ".join(f"actor/metric_{number}:0.123" for number in range(55))
# The shortest lines, those of a middle length, and the longest, on which Python's own loop is quickest.
_LINES: dict[str, Callable[[int], str]] = {
    "nanoGPT": lambda step: f"iter {step}: loss 2.5339, time 893.{step % 97}ms, mfu 16.68%\n",
    "torchtitan": lambda step: (
        f"[rank0]:[titan] - root - INFO - \x1b[31mstep: {step}  \x1b[32mloss:  7.4659  "
        f"\x1b[33mmemory: 30.89GiB(32.51%)  \x1b[34mtps: 6,{step % 97:03}  \x1b[36mtflops: 364.36\x1b[39m\n"
    ),
    "verl": lambda step: (
        f"step:{step} - {_METRICS} - timing_s/gen:50.1 - timing_s/step:93.{step % 97} - x:1.0\n"
    ),
}
# Read the peak from Linux, because a child's ru_maxrss starts at its parent's.
_PEAK = """import re, sys; from flopsheet.cli import main; main(sys.argv[1:])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr)"""


def _write(path: Path, line: Callable[[int], str], size: int) -> None:
    with path.open("w") as file:
        file.writelines(map(line, range(1, size // len(line(10**6)))))


def _iterate(path: Path) -> None:
    with path.open(encoding="utf-8") as file:
        for _ in file:
            pass


def _read(path: Path) -> None:
    with path.open("rb") as file:
        read_log(file, path.name)


def _track(path: Path) -> tuple[dict[str, Any], int]:
    """Return the JSON of `flopsheet track` on the file, and its peak memory in kilobytes."""
    words = [sys.executable, "-c", _PEAK, "track", str(path), "--gpus", "1", "--json"]
    done = subprocess.run(words, check=True, capture_output=True)
    return json.loads(done.stdout), int(done.stderr)


def reading() -> Iterator[Ratio]:
    """Yield the time to read a 1 GB log against iterating its lines, and how memory grows."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.log")
        for name, line in _LINES.items():
            _write(path, line, _GIGABYTE)
            baseline = median_seconds(partial(_iterate, path), 3)
            yield against(
                f"1 GB of {name}, against iterating its lines",
                median_seconds(partial(_read, path), 3),
                baseline,
                5,
            )
            yield against(
                "The same, as a whole command", median_seconds(partial(_track, path), 3), baseline, 5
            )
        large = _track(path)[1]
        _write(path, line, _GIGABYTE // 50)
        small = _track(path)[1]
        yield Ratio(
            "Peak memory for 1 GB, against 20 MB", large / small, 1.1, f"{large:,} against {small:,} kB"
        )


def _early_errors(*options: object) -> tuple[float, ...]:
    """Return the forecast's error in percent after a tenth of a run: from its output and from its state file."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with trainer.run_trainer(folder, "--steps", _STEPS, *options) as process:
            state = trainer.wait_for_checkpoint(folder, _STEPS // 10, process)
            output = Path(shutil.copy(folder / "train.log", folder / "early.log"))
            process.wait()
        hours = trainer.read_summary(folder)["train_runtime"] / 3600
        return tuple(100 * (_track(file)[0]["likely"]["wall_hours"] / hours - 1) for file in (output, state))


def early_forecast() -> Iterator[Ratio]:
    """Yield the median error of a forecast made after a tenth of a real training run."""
    if not trainer.is_installed():
        raise SystemExit(trainer.NOT_INSTALLED)
    for pace, options in _PACES.items():
        runs = [_early_errors(*options) for _ in range(_RUNS)]
        for source, errors in zip(("output", "state file"), zip(*runs, strict=True), strict=True):
            listed = ", ".join(f"{error:+.1f}%" for error in errors)
            median = statistics.median(map(abs, errors))
            yield Ratio(f"Forecast at a tenth, {pace}: {source}", median, 5, f"median of {listed}", unit="%")
