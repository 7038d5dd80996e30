"""TRL's own SFT script, run from config files. Its counts of steps and tokens are the expected values."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest
import yaml
from pytest import approx

from benchmarks import trainer

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("test_real_trl")]

WORDS = "the price of a training run depends on its tokens and on how many examples fit in each row"
CONFIG = {
    "model_name_or_path": "model",
    "max_length": 96,
    "num_train_epochs": 2,
    "per_device_train_batch_size": 4,
    "gradient_accumulation_steps": 2,
    "gradient_checkpointing": False,
    "bf16": False,
    "use_cpu": True,
    "logging_steps": 1,
    "report_to": "none",
}
# Each run's form of data, its number of examples, and whether it packs. TRL packs 1,000 examples at a time.
RUNS = {
    "unpacked": ("text", 150, False),
    "packed": ("text", 1100, True),
    "completions": ("completion", 150, False),
    "chat": ("chat", 150, False),
}


def make_example(form, generator):
    """Return an example of random length. Some exceed max_length, and so do some prompts."""
    prompt, reply = (
        " ".join(generator.choices(WORDS.split(), k=1 + int(generator.expovariate(1 / mean))))
        for mean in (20, 8)
    )
    return {
        "text": {"text": prompt},
        "completion": {"prompt": prompt, "completion": f" {reply}"},
        "chat": {"messages": [{"role": "user", "content": prompt}, {"role": "assistant", "content": reply}]},
    }[form]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if not trainer.is_installed():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(trainer.NOT_INSTALLED)
    folder = tmp_path_factory.mktemp("trl")
    generator = random.Random(0)
    (folder / "words.txt").write_text(f"{WORDS} " * 10)
    for run, (form, examples, packing) in RUNS.items():
        (folder / run).mkdir()
        lines = [json.dumps(make_example(form, generator)) + "\n" for _ in range(examples)]
        (folder / run / "train.jsonl").write_text("".join(lines))
        config = CONFIG | {"dataset_name": run, "packing": packing, "output_dir": f"{run}-output"}
        (folder / f"{run}.yaml").write_text(yaml.safe_dump(config))
    offline = {"HF_HOME": str(folder / "cache"), "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    done = subprocess.run(
        [trainer.PYTHON, "-P", Path(__file__).with_name("run_trl.py"), *(f"{run}.yaml" for run in RUNS)],
        cwd=folder,
        env=os.environ | offline | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return folder


@pytest.mark.parametrize("run", RUNS)
def test_steps_and_tokens_are_the_trainers(flopsheet, folder, monkeypatch, run):
    (state_file,) = folder.glob(f"{run}-output/checkpoint-*/trainer_state.json")
    state = json.loads(state_file.read_text())
    monkeypatch.chdir(folder)
    output = flopsheet(f"inspect {run}.yaml --dataset {run}/train.jsonl --gpus 1 --json").json
    assert output["steps"] == state["global_step"]
    assert output["tokens"] == approx(state["log_history"][-1]["num_tokens"], rel=0.02)
