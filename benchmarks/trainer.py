"""A real Hugging Face Trainer, in the environment that `make trainer` builds."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PYTHON = Path(__file__).resolve().parents[1] / ".venv" / "trainer" / "bin" / "python"
NOT_INSTALLED = "There is no trainer environment: `make trainer` builds it."


def is_installed() -> bool:
    """Return whether the trainer's environment is installed."""
    return (PYTHON.parents[1] / ".ready").exists()


@contextmanager
def run_trainer(folder: Path, *options: object) -> Iterator["subprocess.Popen[bytes]"]:
    """Run the trainer for the duration of the block. Its output is appended to `train.log`, as a batch job's is."""
    command = [
        str(word) for word in (PYTHON, "-P", Path(__file__).with_name("train_tiny.py"), folder, *options)
    ]
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    with (
        (folder / "train.log").open("ab") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=offline) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def wait_for_checkpoint(folder: Path, step: int, process: "subprocess.Popen[bytes]") -> Path:
    """Wait until a checkpoint's state file is complete, and return its path."""
    file = folder / f"checkpoint-{step}" / "trainer_state.json"
    while not (file.exists() and file.read_bytes().rstrip().endswith(b"\n}")):
        if process.poll() is not None and not file.exists():
            raise RuntimeError((folder / "train.log").read_text(errors="replace")[-2000:])
        time.sleep(0.02)
    return file


def read_summary(folder: Path) -> dict[str, Any]:
    """Return the trainer's own summary of a finished launch."""
    last: dict[str, Any] = json.loads((folder / "trainer_state.json").read_text())["log_history"][-1]
    return last
