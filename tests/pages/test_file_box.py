"""The box on Estimate that takes any file, and the questions about a trainer's config."""

import json

import pytest
from pytest import approx

from costcore import estimate
from tests import hub_server
from tests.pages.driver import Visitor
from tests.samples import EXAMPLES

ANSWERS = {"config.gpus": "8", "config.examples": "50k", "config.tokens_per_example": "600"}
ZERO_3 = json.dumps({"zero_optimization": {"stage": 3}})


def drop(visitor, *names):
    """Drop example files together."""
    (key,) = [each.key for each in visitor.app.get("file_uploader") if each.key.startswith("any_file")]
    return visitor.set(key, [(name, (EXAMPLES / name).read_bytes(), "text/plain") for name in names])


def priced():
    return drop(Visitor(), "train.yaml").type(ANSWERS).click("config.price")


def test_a_config_asks_everything_at_once_and_costs_what_the_command_says(flopsheet):
    visitor = drop(Visitor(), "train.yaml")
    assert "still needs: GPU count, examples and tokens per example" in visitor.answer
    assert (visitor.figures, visitor.boxes.keys()) == ({}, ANSWERS.keys())
    assert "| LoRA rank | 32 | lora_r |" in visitor.text
    assert "Fill in GPU count, Examples and" in visitor.click("config.price").errors[0]
    visitor.set("config.gpu", "a100-sxm-80").type(ANSWERS).click("config.price")
    for gpus in (8, 32):
        options = f"--gpu a100 --gpus {gpus} --examples 50k --tokens-per-example 600"
        command = flopsheet("estimate --json", EXAMPLES / "train.yaml", options).json
        run = visitor.set("run.gpus", str(gpus)).app_state.run
        assert estimate(run).likely.cost_usd == approx(command["likely"]["cost_usd"])


def test_a_link_keeps_what_was_read_and_says_what_has_changed():
    opened = Visitor(app_state=priced().set("run.passes", "1").app_state).expand(
        "What was read from the config"
    )
    assert "| Epochs | 3 | num_epochs |" in opened.text
    assert "Changed from the file: Epochs." in opened.text


def test_a_complete_config_is_priced_at_once_and_can_be_undone():
    visitor = Visitor().set("run.params", "3B").set("run.price", "1.5")
    before = visitor.app_state.run
    run = drop(visitor, "pretrain.sbatch").app_state.run
    assert (run.total_tokens, run.gpus, run.price) == (20_000 * 256 * 4096, 16, 1.5)
    assert visitor.click("undo.replacement").app_state.run == before


def test_cancel_and_a_bad_answer_lose_nothing():
    visitor = Visitor().set("run.params", "3B")
    drop(visitor, "train.yaml").type({**ANSWERS, "config.gpus": "many"})
    assert "GPU count" in visitor.errors[0]
    assert visitor.click("config.price").app_state.run.params == 3e9
    assert "3B parameters" in visitor.click("config.cancel").answer
    assert drop(visitor, "train.yaml").boxes["config.examples"]["text"] == "50k"


def test_a_dataset_and_a_side_file_join_the_config_before_or_after_it_is_priced():
    visitor = drop(Visitor(), "chats.jsonl", "train.yaml")
    assert visitor.answer.endswith("still needs: GPU count.")
    run = visitor.set("config.gpus", "1").click("config.price").app_state.run
    assert (run.examples, run.length_is_estimated) == (3, True)
    visitor = priced().set("run.passes", "1").set("run.gpus", "4").set("run.examples", "7k")
    run = visitor.upload("any_file", "ds.json", ZERO_3).app_state.run
    assert (run.zero, run.passes, run.gpus, run.batch_sequences, run.examples) == (3, 1, 4, 32, 7000)
    run = drop(visitor, "chats.jsonl").app_state.run
    assert (run.zero, run.passes, run.gpus, run.examples) == (3, 1, 4, 3)


@pytest.mark.parametrize("order", [1, -1])
def test_a_script_and_its_config_may_come_one_after_the_other(order):
    files = [
        ("run.sh", "axolotl train a.yaml --num-processes 2"),
        ("a.yaml", (EXAMPLES / "train.yaml").read_text()),
    ]
    visitor = Visitor()
    for name, text in files[::order]:
        visitor.upload("any_file", name, text)
    assert visitor.errors == []
    assert visitor.answer.endswith("still needs: examples and tokens per example.")


def test_a_broken_scenario_leaves_the_questions_open():
    visitor = drop(Visitor(), "train.yaml").upload("any_file", "run.json", '{"params": "many"}')
    assert "Parameters" in visitor.errors[0]
    assert "still needs" in visitor.answer


def test_answers_do_not_carry_over_to_another_config():
    visitor = Visitor().set("any_text.text", "model_name_or_path: gpt2").click("any_text.read")
    visitor.set("config.workload", "dpo").set("config.gpus", "2").click("config.cancel")
    run = (
        visitor.set("any_text.text", (EXAMPLES / "pretrain.sbatch").read_text())
        .click("any_text.read")
        .app_state.run
    )
    assert (run.kind.id, run.gpus) == ("pretrain", 16)


def test_a_model_config_answers_for_an_unknown_model():
    visitor = Visitor().upload(
        "any_file", "run.yaml", "base_model: acme/tiny\nmax_steps: 5\nsample_packing: true"
    )
    visitor.set("config.gpus", "2").upload("any_file", "config.json", json.dumps(hub_server.CONFIG))
    assert visitor.click("config.price").app_state.run.model.params_total == 1_235_814_400


def test_the_hub_is_asked_on_a_click_and_never_gets_the_servers_token(tmp_path):
    with hub_server.serving(tmp_path) as hub:
        visitor = Visitor().upload(
            "any_file", "run.yaml", "base_model: acme/tiny\ndatasets: [{path: acme/chats}]"
        )
        assert hub.asked == []
        assert visitor.click("config.hub").answer.endswith("still needs: GPU count and tokens per example.")
        visitor.upload("any_file", "data.jsonl", '{"text": "one two three"}\n' * 10)
        run = visitor.set("config.gpus", "1").click("config.price").app_state.run
        assert (run.examples, run.tokens_per_example, run.length_is_estimated) == (10, 4, False)
        visitor.upload("any_file", "private.yaml", "base_model: acme/private").click("config.hub")
        assert "private" in visitor.errors[0]
        assert not any(headers["Authorization"] for _, headers in hub.asked)


def test_the_page_never_opens_a_path_that_a_config_names(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(hub_server.CONFIG))
    (tmp_path / "ds.json").write_text(ZERO_3)
    config = (
        f"base_model: {tmp_path}\ndeepspeed: {tmp_path}/ds.json\ndatasets: [{{path: {EXAMPLES}/chats.jsonl}}]"
    )
    visitor = Visitor().upload("any_file", "run.yaml", config)
    assert "still needs: model, GPU count, examples" in visitor.answer
    assert "which was not read" in visitor.text


def test_pasted_text_is_read_and_its_training_type_can_be_chosen():
    visitor = Visitor().set("any_text.text", "model_name_or_path: gpt2\nmax_steps: 10").click("any_text.read")
    visitor.set("config.workload", "dpo").type({"config.gpus": "2", "config.tokens_per_example": "50"})
    assert visitor.click("config.price").app_state.run.total_tokens == 10 * (2 * 8 * 2) * 50


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("sweep.yaml", "60 runs cost"),
        ("array.sbatch", "runs cost"),
        ("train.log", "At step 120 of 38,000"),
        ("config.json", "your llama model"),
        ("chats.jsonl", "on 3 examples"),
    ],
)
def test_each_kind_of_file_goes_to_its_place(name, answer):
    assert answer in drop(Visitor(), name).answer


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ZERO_3, "describes no run"),
        ("base_model: a\n  adapter: lora", "line 2"),
        ("It's a note -- and no config.", "no known format"),
        ("It's run with python train.py.", "no known format"),
        ((EXAMPLES / "request.json").read_text(), "Plan page"),
    ],
)
def test_any_other_file_is_explained_and_changes_nothing(content, cause):
    visitor = Visitor().set("run.params", "3B").upload("any_file", "file", content)
    assert cause in visitor.errors[0]
    assert "3B parameters" in visitor.answer
