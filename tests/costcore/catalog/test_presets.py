import pytest

from costcore import InputError
from costcore.catalog.models import match_preset, preset, preset_rows


def test_every_preset_is_counted_has_a_source_and_answers_to_its_own_names():
    for id_, row in preset_rows().items():
        assert not preset(id_).approximate
        assert row["source"]
        assert {match_preset(name) for name in (id_, *row["aliases"].split())} == {id_}
    assert len({row["name"] for row in preset_rows().values()}) == len(preset_rows())


@pytest.mark.parametrize(
    ("name", "id_"),
    [
        ("Qwen/Qwen3-8B", "qwen3-8b"),
        ("Qwen/Qwen2.5-7B-Instruct", "qwen2.5-7b"),
        ("Qwen/Qwen3.5-0.8B-Base", "qwen3.5-0.8b"),
        ("meta-llama/Llama-3.1-8B-Instruct", "llama-3.1-8b"),
        ("meta-llama/Meta-Llama-3-70B", "llama-3-70b"),
        ("meta-llama/Llama-2-13b-chat-hf", "llama-2-13b"),
        ("meta-llama/Llama-4-Scout-17B-16E-Instruct", "llama-4-scout"),
        ("mistralai/Mistral-7B-v0.1", "mistral-7b"),
        ("google/gemma-3-1b-it", "gemma-3-1b"),
        ("openai/gpt-oss-20b", "gpt-oss-20b"),
        ("nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16", "nemotron-3-nano-30b-a3b"),
        ("FacebookAI/roberta-base", "roberta-base"),
        ("Llama 3 70B", "llama-3-70b"),
        ("llama3_70b", "llama-3-70b"),
        ("Qwen/Qwen3-4B-Instruct-2507", "qwen3-4b"),
        ("unsloth/Meta-Llama-3.1-8B-Instruct-unsloth-bnb-4bit", "llama-3.1-8b"),
        ("Qwen/Qwen2.5-Coder-7B-Instruct-GPTQ-Int4", "qwen2.5-7b"),
        ("mistralai/Mistral-7B-Instruct-v0.3", "mistral-7b-v0.3"),
        ("qwen2_5_0_5b", "qwen2.5-0.5b"),
        ("llama3_1_8b", "llama-3.1-8b"),
        ("tiny-llama-1.1b", "tinyllama-1.1b"),
        ("/tmp/Llama-3.2-1B-Instruct/", "llama-3.2-1b"),
        ("C:\\models\\Qwen3-8B", "qwen3-8b"),
        ("~/.cache/huggingface/hub/models--Qwen--Qwen3-8B/snapshots/b968826d", "qwen3-8b"),
    ],
)
def test_a_preset_is_found_by_its_hugging_face_name(name, id_):
    assert match_preset(name) == id_


@pytest.mark.parametrize(
    "name",
    ["Qwen/Qwen3-8B-RM", "gpt2-xl", "gemma-31b", "Qwen/Qwen3-VL-8B", "deepseek-v3.2", "roberta", ""],
)
def test_a_model_of_another_shape_is_not_matched(name):
    assert match_preset(name) is None


def test_an_unknown_name_gets_the_nearest_presets():
    with pytest.raises(InputError, match="qwen3-8b") as refusal:
        preset("Qwen/Qwen3-8B-RM")
    assert len(str(refusal.value)) < 200


def test_a_preset_knows_its_heads_and_experts():
    # From the models' config.json files.
    sizes = ("heads", "kv_heads", "experts", "experts_per_token")
    assert [getattr(preset("mixtral-8x7b"), size) for size in sizes] == [32, 8, 8, 2]
    assert [getattr(preset("gpt2"), size) for size in sizes] == [12, 12, None, None]
