"""Run counts from the tools themselves: hydra-core's sweeper, and bash with a `python` that only logs its arguments."""

import os
import shutil
import subprocess

import pytest
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.utils import get_args_parser
from hydra.core.override_parser.overrides_parser import OverridesParser

RECORDER = """
python() { local IFS=$'\\x1f'; printf '%s\\x1e' "$*" >&9; }
srun() { while [[ $1 == -* ]]; do shift; done; "$@"; }
torchrun() { while [[ $1 == -* ]]; do shift; done; python "$@"; }
export -f python srun torchrun
exec 9>&1 >/dev/null
"""


def hydra_runs(overrides):
    (jobs,) = BasicSweeper.split_arguments(OverridesParser.create().parse_overrides(overrides), None)
    return len(jobs)


def bash_runs(script, folder):
    """Return the runs that bash launches. This executes the script, so use it only on scripts that the tests wrote."""
    if not shutil.which("bash"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("bash is not installed")
    recorded = subprocess.run(
        ["bash", "-c", RECORDER + script],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "HOME": str(folder), "SLURM_ARRAY_TASK_ID": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=60,
    ).stdout
    runs = 0
    for launch in recorded.split("\x1e")[:-1]:
        words = launch.split("\x1f")
        arguments, _ = get_args_parser().parse_known_intermixed_args(
            words[2 if words[0] in ("-m", "-u") else 1 :]
        )
        is_multirun = arguments.multirun or "hydra.mode=MULTIRUN" in words
        runs += hydra_runs(arguments.overrides) if is_multirun else 1
    return runs
