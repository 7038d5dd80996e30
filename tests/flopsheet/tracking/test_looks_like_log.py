"""Telling a log from the other files that people drop in the same box."""

import json

import pytest

from flopsheet.tracking import looks_like_log
from tests.flopsheet.tracking.logs import LINES, launch, sweep
from tests.samples import EXAMPLES

STEPS = launch("nanogpt", [1] * 3, banner=False)


@pytest.mark.parametrize("name", LINES)
def test_every_format_looks_like_a_log(name):
    assert looks_like_log(launch(name, [4] * 3))


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"best_metric": None, "global_step": 4, "log_history": []}, indent=2),
        sweep(100, 2, "Epoch 1: "),
        "loading a shard\n" * 100_000 + STEPS.rstrip(),
        STEPS + "  File 'train.py', line 9\n" * 100_000,
    ],
    ids=["state file", "bar", "long start", "long end"],
)
def test_a_state_file_a_bar_and_a_long_log_look_like_logs(text):
    assert looks_like_log(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "model_name_or_path: gpt2\nepochs: 3\nmax_steps: 100\nmetric_for_best_model: eval_loss\n",
        f"# {STEPS.splitlines()[0]}\nmax_iters = 5000\n",
        "#!/bin/bash\ntorchrun --nproc_per_node 8 train.py --epochs 8 --max_steps 100\n",
        json.dumps({"text": STEPS})
        + "\n"
        + json.dumps({"messages": [{"content": sweep(100, 2, "Train: ")}]}),
        json.dumps({"run": "a", "best_metric": 0.9}),
        *((EXAMPLES / name).read_text() for name in ("sweep.yaml", "config.json", "array.sbatch")),
    ],
    ids=["empty", "YAML", "comment", "script", "dataset", "results", "sweep", "model", "sbatch"],
)
def test_settings_and_data_do_not_look_like_logs(text):
    assert not looks_like_log(text)
