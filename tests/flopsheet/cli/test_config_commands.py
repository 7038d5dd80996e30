"""Configs with datasets, the Hub, pull requests and the other commands."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

from costcore import Scenario
from tests import hub_server
from tests.samples import EXAMPLES, ROOT

TRAIN = (EXAMPLES / "train.yaml").read_text()
ANSWERS = "--gpu h100 --gpus 8 --examples 50k --tokens-per-example 600"
LLAMA_3_2_1B = 1_235_814_400  # The example Hub's model has its sizes.


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with hub_server.serving(tmp_path / "cache") as server:
        yield server


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def write_words(name, lengths):
    """With the example tokenizer and an EOS token, each example has one of these lengths."""
    return write(name, "".join(json.dumps({"text": "word " * (length - 1)}) + "\n" for length in lengths))


def write_local_model():
    write("mine/config.json", json.dumps(hub_server.CONFIG))
    write("mine/tokenizer.json", json.dumps(hub_server.TOKENIZER))


@pytest.mark.parametrize(
    ("config", "examples", "mean"),
    [
        ("model_name_or_path: mine/\nmax_length: 50", 100, (20 + 50) / 2),
        ("base_model: ./mine\nsequence_len: 50", 50, 20),
        ("base_model: mine\nval_set_size: 0.1\ndatasets: [{path: a/b, split: 'train[:50%]'}]", 45, 60),
        ("base_model: mine\ndatasets: [{path: a/b, split: 'train[:10%]+train[-20:]+test'}]", 30, 60),
        ("model_name_or_path: mine\nstage: sft\ndataset: a,b\nmax_samples: 30\nval_size: 5", 55, 60),
    ],
)
def test_a_dataset_is_measured_after_the_configs_limits(flopsheet, hub, config, examples, mean):
    write_local_model()
    data = write_words("data.jsonl", [20, 100] * 50)
    found = flopsheet("inspect --json --dataset", data, write("run.yaml", config)).json
    assert (found["params"], found["examples"], found["tokens_per_example"]) == (LLAMA_3_2_1B, examples, mean)
    assert hub.asked == []


def test_a_local_dataset_is_counted_unasked_and_characters_widen_the_range(flopsheet):
    write("data.jsonl", (json.dumps({"text": "x" * 380}) + "\n") * 1000)
    run = (
        "estimate --json --gpu h100 --gpus 1",
        write("run.yaml", "base_model: gpt2\ndatasets: [{path: data.jsonl}]"),
    )
    counted, typed = flopsheet(*run).json, flopsheet(*run, "--examples 1000 --tokens-per-example 101").json
    assert counted["likely"] == typed["likely"]
    assert counted["high"]["cost_usd"] > typed["high"]["cost_usd"]
    assert "estimated from the dataset's characters" in " ".join(counted["warnings"])


def test_the_column_that_a_config_names_is_counted_and_a_skipped_one_is_named(flopsheet):
    write_local_model()
    write("data.jsonl", json.dumps({"question": "a " * 9, "thoughts": "b " * 199, "answer": "c " * 10}))
    inspect = "inspect --json --dataset data.jsonl"
    named = flopsheet(inspect, write("a.yaml", "model_name_or_path: mine\ndataset_text_field: thoughts")).json
    unnamed = flopsheet(inspect, write("b.yaml", "model_name_or_path: mine")).json
    assert (named["tokens_per_example"], unnamed["tokens_per_example"]) == (200, 20)
    assert "data.jsonl, tokenized, without thoughts" in [value["source"] for value in unnamed["values"]]


def test_preference_pairs_are_not_taken_for_sft_by_default(flopsheet):
    write("data.jsonl", json.dumps({"prompt": "a", "chosen": "b", "rejected": "c"}))
    inspect = "inspect --dataset data.jsonl", write("a.yaml", "model_name_or_path: gpt2")
    flopsheet(*inspect).refused("--workload", "DPO")
    assert flopsheet(*inspect, "--workload dpo").status == 0


def test_a_diff_says_when_typed_examples_hide_a_change_of_data(flopsheet):
    files = [write("old.yaml", TRAIN), write("new.yaml", TRAIN.replace("support-chats", "everything"))]
    printed = flopsheet("diff", files, ANSWERS).out
    assert printed.splitlines()[0].endswith("Some changes are not priced.")
    assert re.search(r"support-chats +example-org/everything +not priced", printed)


def test_a_dataset_needs_no_config(flopsheet):
    write_local_model()
    write_words("data.jsonl", [20, 100] * 50)
    run = "estimate --json --workload sft --model mine --dataset data.jsonl"
    assert flopsheet(run, "--seq-len 50 --passes 2").json["tokens"] == 2 * 50 * (20 + 50)
    assert flopsheet(run, "--steps 10 --batch-sequences 4").json["tokens"] == 10 * 4 * 60
    flopsheet(run.replace("data.jsonl", "nothing.csv")).refused("--dataset", "nothing.csv")


def test_the_hub_is_asked_only_with_the_flag(flopsheet, hub):
    dataset = "{path: acme/chats, split: 'train[:25%]+test'}"
    config = write("run.yaml", f"base_model: acme/tiny\nval_set_size: 100\ndatasets: [{dataset}]")
    flopsheet("estimate", config).refused("--model", "--examples", "--hub")
    assert hub.asked == []
    found = flopsheet("inspect --json --hub", config).json
    assert (found["params"], found["examples"]) == (LLAMA_3_2_1B, 3000 + 500 - 100)
    assert found["needs"] == ["--gpu", "--gpus", "--tokens-per-example"]
    data = write_words("data.jsonl", [30] * 1000)
    assert flopsheet("inspect --json --hub --dataset", data, config).json["tokens_per_example"] == 30
    assert flopsheet("model acme/tiny --hub --json").json["params_total"] == LLAMA_3_2_1B


@pytest.mark.parametrize(
    ("repo", "cause"), [(hub_server.GATED, "gated"), (hub_server.MISSING, "does not exist")]
)
def test_a_failed_look_up_names_its_cause(flopsheet, repo, cause):
    flopsheet("estimate --hub", write("run.yaml", f"base_model: {repo}"), ANSWERS).refused(repo, cause)


def test_a_diff_splits_the_change_among_the_settings(flopsheet):
    changed = TRAIN.replace("epochs: 3", "epochs: 6").replace("checkpointing: true", "checkpointing: false")
    files = [write("old.yaml", TRAIN), write("new.yaml", changed + "torch_compile: true\nlearning_rate: 1")]
    diff = flopsheet("diff --json", files, ANSWERS).json
    before, after = (flopsheet("estimate --json", file, ANSWERS).json["likely"] for file in files)
    assert (diff["before"], diff["after"]) == (before, after)
    recompute, epochs, unread = diff["changes"]
    assert [change["key"] for change in diff["changes"]] == [
        "gradient_checkpointing",
        "num_epochs",
        "torch_compile",
    ]
    assert (recompute["change_usd"] < 0, unread["change_usd"]) == (True, None)
    assert epochs["change_usd"] == approx(after["cost_usd"] / 2)
    assert recompute["change_usd"] + epochs["change_usd"] == approx(diff["change_usd"])
    budgets = (after["cost_usd"] * share for share in (0.99, 1.01))
    assert [flopsheet("diff", files, ANSWERS, f"--budget {usd}").status for usd in budgets] == [1, 0]


def test_a_diff_of_two_trainers_adds_up_and_its_markdown_stays_text(flopsheet):
    other = "model_name_or_path: '![x](y)|<b>/Qwen3-8B'\nbeta: 0.1\nmax_steps: 100"
    files = [write("old.yaml", TRAIN), write("new.yaml", other)]
    diff = flopsheet("diff --json", files, ANSWERS).json
    assert sum(change["change_usd"] or 0 for change in diff["changes"]) == approx(diff["change_usd"])
    markdown = flopsheet("diff --markdown", files, ANSWERS).out
    assert "Qwen3-8B" in markdown
    assert not re.search(r"(?<!\\)(!\[|<b>)", markdown)


@pytest.mark.parametrize(("epochs", "status"), [(4, 0), (9, 1)])
def test_the_ci_recipe_in_a_git_repository(tmp_path, epochs, status):
    (recipe,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "configs.md").read_text(), re.DOTALL)
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "TMPDIR": str(tmp_path),
        **{f"GIT_{role}_{part}": "ci" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")},
    }

    def shell(script, folder):
        return subprocess.run(["sh", "-ec", script], cwd=folder, env=environment, check=False).returncode

    write("origin/train.yaml", TRAIN + "deepspeed: ds.json\n")
    write("origin/ds.json", '{"zero_optimization": {"stage": 1}}')
    assert shell("git init -qb main; git add .; git commit -qm start; git clone -q . ../clone", "origin") == 0
    write("clone/train.yaml", TRAIN.replace("epochs: 3", f"epochs: {epochs}") + "deepspeed: ds.json\n")
    write("clone/ds.json", '{"zero_optimization": {"stage": 2}}')
    assert shell(f"git checkout -qb more; git commit -qam more\n{recipe}", "clone") == status
    report = Path("clone/cost.md").read_text()
    assert f"| 3 | {epochs} |" in report
    assert "stage) | 1 | 2 |" in report


def test_a_request_records_what_was_read(flopsheet):
    config = write("run.yaml", TRAIN)
    assert flopsheet("review --save request.json --config", config, ANSWERS).status == 0
    sent = flopsheet("request submit --json --project chat --config", config, ANSWERS).json
    assert sent["estimated_usd"] == approx(
        flopsheet("estimate --json", config, ANSWERS).json["likely"]["cost_usd"], abs=0.01
    )
    Path(config).unlink()
    assert flopsheet("request show --memo sent.md", sent["id"]).status == 0
    flopsheet("review request.json --passes 1 --memo edited.md")
    assert "Read from run.yaml, for Axolotl" in Path("sent.md").read_text()
    assert "Epochs 3 (num\\_epochs)" in Path("sent.md").read_text()
    assert "Changed from the file: Epochs." in Path("edited.md").read_text()


def test_searches_keep_a_configs_batch_and_vary_the_rest(flopsheet):
    config = str(EXAMPLES / "pretrain.sbatch")
    layouts = flopsheet("layouts --json --config", [config]).json["layouts"]
    assert {each["dp"] * each["micro_batch"] * each["accumulation"] for each in layouts} == {256}
    assert len({each["zero"] for each in layouts}) == 4
    plans = flopsheet("cheapest --json --deadline 30d --config", [config]).json["plans"]
    assert len({plan["gpu"] for plan in plans}) > 1


def test_estimate_takes_a_scenario_or_a_model_as_a_file(flopsheet):
    for option, file, more in (
        ("--scenario", "scenario.json", ""),
        ("--model", "config.json", "--tokens 1B"),
    ):
        assert (
            flopsheet("estimate", EXAMPLES / file, more).out
            == flopsheet("estimate", option, EXAMPLES / file, more).out
        )


def test_a_saved_run_keeps_its_record_and_the_config_is_never_overwritten(flopsheet):
    config = write("run.yaml", TRAIN)
    flopsheet("estimate --save", config, config, ANSWERS).refused("--save")
    flopsheet("estimate --save run.json", config, ANSWERS)
    run = Scenario.from_json(Path("run.json").read_text())
    assert ("LoRA rank", "32", "lora_r") in run.config.values
    assert (run.batch_sequences, run.with_gpus(32).batch_sequences) == (64, 256)
    assert run.edit(batch_sequences=128).with_gpus(32).batch_sequences == 128


@pytest.mark.parametrize("named", ["ds.json", "data.jsonl", "mine/config.json", "mine/tokenizer.json"])
def test_a_file_that_a_config_names_is_never_overwritten(flopsheet, named):
    write_local_model()
    write("ds.json", '{"zero_optimization": {"stage": 2}}')
    write_words("data.jsonl", [20] * 10)
    config = write("run.yaml", "base_model: mine\ndeepspeed: ds.json\ndatasets: [{path: data.jsonl}]")
    before = Path(named).read_text()
    flopsheet("estimate --gpu h100 --gpus 1", config, "--save", named).refused("--save", "also uses")
    assert Path(named).read_text() == before
