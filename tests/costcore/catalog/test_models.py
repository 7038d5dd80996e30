import json

import pytest

from costcore import InputError
from costcore.catalog.families import entries
from costcore.catalog.models import family_names, from_config, match_preset, preset
from flopsheet.files.model_config import read_config
from tests.samples import FIXTURES, expected

INVENTED = json.loads((FIXTURES / "example_configs.json").read_text())["cases"]
LLAMA = {"model_type": "llama", "hidden_size": 1024, "num_hidden_layers": 4}
NOVEL = {
    **LLAMA,
    "model_type": "novel",
    "num_attention_heads": 8,
    "vocab_size": 1000,
    "intermediate_size": 3000,
}
GEMMA = {**LLAMA, "model_type": "gemma3_text"}


@pytest.mark.parametrize("row", expected("models"))
def test_published_configs(row, flopsheet):
    counted = flopsheet(
        "model", row["path"], "--json", "" if row["model_type"] == "vit" else "--seq-len 2048"
    ).json
    assert counted["params_total"] == int(row["params_text_only"] or row["params_total"])
    assert counted["params_active"] == int(row["params_text_only"] or row["params_active_per_token"])
    assert ("multimodal" in counted["note"]) == bool(row["params_text_only"])
    if row["flops_per_token_seq2048"]:
        assert counted["flops_per_token"] == int(row["flops_per_token_seq2048"])
    if id_ := match_preset(row["path"].stem):
        assert preset(id_).params_total == counted["params_total"]


@pytest.mark.parametrize("row", expected("newer-models"))
def test_newer_published_configs(row, flopsheet):
    counted = flopsheet("model", row["path"], "--json").json
    assert counted["params_total"] == int(row["params_text_total"])
    assert counted["params_active"] == int(row["params_text_active"])
    assert not counted["approximate"]
    if id_ := match_preset(row["path"].stem):
        assert preset(id_).params_active == counted["params_active"]


@pytest.mark.parametrize("case", INVENTED, ids=lambda case: case["config"]["model_type"])
def test_other_sizes_and_omitted_keys(case):
    model = from_config(case["config"], "invented")
    assert (model.params_total, model.approximate) == (case["params"], False)
    assert model.params_active == case.get("active", model.params_active)
    if "windowed_layers" in case:
        width = model.window_width + model.attention_width
        assert model.window_width * model.layers == case["windowed_layers"] * width


def test_every_family_is_checked_or_is_another_name_for_one():
    checked = {case["config"].get("text_config", case["config"])["model_type"] for case in INVENTED}
    assert [name for name in family_names() if name not in checked and set(entries()[name]) != {"like"}] == []


def test_a_sliding_layer_takes_its_window_and_a_linear_one_no_square(flopsheet):
    counted = flopsheet("model gemma-3-1b --seq-len 32768 --json").json
    assert counted["flops_per_token"] == 6 * 999_751_680 + 12 * 1024 * (4 * 32_768 + 22 * 512)
    hybrid = preset("qwen3.5-27b")
    assert (hybrid.attention_width, hybrid.window_width) == (16 * 24 * 256, 0)


def test_a_window_that_is_switched_off_is_none():
    qwen = {**LLAMA, "model_type": "qwen2", "sliding_window": 64, "max_window_layers": 1}
    assert from_config(qwen, "m").window_width == 0
    assert from_config({**qwen, "use_sliding_window": True}, "m").window_width == 3 * 1024
    assert from_config({**LLAMA, "model_type": "mistral", "sliding_window": None}, "m").window_width == 0


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("llama-3.1-8b", 32 * 2 * 8 * 128),
        ("deepseek-v3", 61 * (512 + 64)),
        ("qwen3.5-27b", 16 * 2 * 4 * 256),
        ("nemotron-3-nano-30b-a3b", 6 * 2 * 2 * 128),
        ("gemma-4-e2b", 12 * 2 * 256 + 3 * 2 * 512),  # its last 20 layers reuse these
    ],
)
def test_the_values_cached_for_each_token(name, values):
    assert preset(name).cache_width == values


@pytest.mark.parametrize(
    ("name", "width"),
    [
        ("llama-3.1-8b", 32 * (2 * 8192 + 2 * 5120 + 3 * 18_432)),
        ("mixtral-8x7b", 32 * (2 * 8192 + 2 * 5120)),
        ("gpt2", 12 * 16 * 768),  # one matrix gives queries, keys and values
    ],
)
def test_the_linear_layers_that_lora_adapts(name, width):
    assert preset(name).adapter_width == width


def test_a_reward_model_has_one_output_in_place_of_a_vocabulary():
    writer = from_config(LLAMA, "m")
    judge = from_config({**LLAMA, "architectures": ["LlamaForSequenceClassification"], "num_labels": 1}, "m")
    assert (writer.has_vocabulary_head, judge.has_vocabulary_head) == (True, False)
    assert writer.params_total - judge.params_total == 31_999 * 1024
    assert writer.params_in_products - judge.params_in_products == 32_000 * 1024


def test_barts_decoder_alone_is_not_counted_as_the_whole():
    config = {
        "model_type": "bart",
        "d_model": 1024,
        "encoder_layers": 12,
        "architectures": ["BartForCausalLM"],
    }
    with pytest.raises(InputError, match="decoder alone"):
        from_config(config, "m")


def test_a_wrapper_has_its_own_defaults_and_says_which_it_took():
    model = from_config({"model_type": "qwen2_5_vl", "text_config": {"intermediate_size": 29_568}}, "m")
    assert model.params_total == 72_706_203_648
    assert "defaults: hidden_size, num_hidden_layers" in model.note


def test_gemma_4_is_the_same_after_transformers_has_saved_it():
    config = {**LLAMA, "model_type": "gemma4_text", "attention_k_eq_v": True}
    published = {**config, "global_head_dim": 128, "num_global_key_value_heads": 1}
    saved = {**config, "per_layer_config": {"3": {"head_dim": 128, "num_key_value_heads": 1}}}
    assert from_config(published, "m") == from_config(saved, "m") != from_config(config, "m")


OURS = {
    "model_type": "ours",
    "hidden_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 100,
    "vocab_size": 1000,
    "tie_word_embeddings": False,
}
# Two tables, then two layers of attention, a gated MLP and two norms, then the last norm.
OURS_PARAMS = 2 * 1000 * 64 + 2 * (4 * 64 * 64 + 3 * 64 * 100 + 2 * 64) + 64


@pytest.mark.parametrize(
    ("class_name", "keys", "params"),
    [
        ("LlamaForCausalLM", {}, OURS_PARAMS),
        ("LlamaForCausalLM", {"model_type": None}, OURS_PARAMS),
        # Their defaults would be 8 key-value heads, heads of 128, and 8 experts.
        ("MistralForCausalLM", {}, OURS_PARAMS),
        ("Qwen3ForCausalLM", {"num_key_value_heads": 4}, OURS_PARAMS),
        ("MixtralForCausalLM", {"num_key_value_heads": 4}, OURS_PARAMS),
        # Llama would ignore the experts: three more MLPs and a router in each layer.
        (
            "LlamaForCausalLM",
            {"num_experts": 4, "num_experts_per_tok": 2},
            OURS_PARAMS + 2 * (3 * 3 * 64 * 100 + 4 * 64),
        ),
    ],
)
def test_a_known_class_lends_an_unknown_model_type_no_defaults_and_no_exactness(class_name, keys, params):
    model = from_config({**OURS, "architectures": [class_name], **keys}, "m")
    assert (model.params_total, model.approximate) == (params, True)


def test_microsofts_own_phi_has_an_mlp_of_four_times_its_width():
    config = {"model_type": "phi-msft", "architectures": ["PhiForCausalLM"], "tie_word_embeddings": False}
    sizes = {"n_embd": 2560, "n_layer": 32, "n_head": 32, "n_inner": None, "vocab_size": 51_200}
    model = from_config(config | sizes, "m")
    assert model.params_total == pytest.approx(2_779_683_840, rel=0.001)  # Phi-2, as published
    assert model.approximate


def test_a_known_class_does_not_hide_layers_of_another_kind():
    with pytest.raises(InputError, match="mamba_d_state"):
        from_config({**OURS, "architectures": ["LlamaForCausalLM"], "mamba_d_state": 16}, "m")


@pytest.mark.parametrize(
    ("family", "keys"), [("llama", {}), ("mixtral", {"num_local_experts": 16, "num_experts_per_tok": 2})]
)
def test_an_unknown_family_is_approximated_and_says_so(family, keys, flopsheet, tmp_path):
    config = {**NOVEL, "tie_word_embeddings": False, **keys}
    known = from_config({**config, "model_type": family}, "m")
    (path := tmp_path / "config.json").write_text(json.dumps(config))
    model = flopsheet("model", path, "--json").json
    assert (model["params_total"], model["params_active"]) == (known.params_total, known.params_active)
    assert model["approximate"]
    words = flopsheet("model", path).out
    assert "has roughly" in words
    assert "approximation" in words
    assert f"{known.params_total:,}" not in words


@pytest.mark.parametrize(
    "keys",
    [
        {"patch_size": 16},
        {"num_mel_bins": 80},
        {"conv_dim": [512]},
        {"mamba_d_state": 16},
        {"is_encoder_decoder": True},
        {"num_experts_per_tok": 2},
        {"intermediate_size": [1, 2, 3, 4]},
        {"layer_types": ["conv"] * 4},
        {"architectures": ["PairModel"], "text_config": NOVEL},
    ],
    ids=lambda keys: next(iter(keys)),
)
def test_what_common_fields_cannot_describe_asks_for_the_size(keys):
    with pytest.raises(InputError, match=r"'novel' is not known\..*Type the model's size") as refusal:
        from_config({**NOVEL, **keys}, "m")
    assert len(str(refusal.value)) < 350


def test_a_nested_text_model_may_leave_out_its_defaults():
    model = from_config({"model_type": "llava", "text_config": {"model_type": "llama"}}, "m")
    assert model.params_total == 6_738_415_616
    assert "only its text model" in model.note


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({**LLAMA, "model_type": "mamba"}, "'mamba' is not known"),
        ({"hidden_size": 8}, "no model_type"),
        ({"model_type": "llama"}, "no hidden_size"),
        ({**LLAMA, "num_attention_heads": 0}, "num_attention_heads must be"),
        ({**LLAMA, "hidden_size": "wide"}, "hidden_size must be"),
        ({**LLAMA, "num_hidden_layers": 10**12}, "num_hidden_layers must be"),
        ({**LLAMA, "tie_word_embeddings": "yes"}, "true or false"),
        ({**LLAMA, "model_type": "mixtral", "num_experts_per_tok": 9}, "8 experts"),
        ({**LLAMA, "architectures": "Llama"}, "architectures must be a list"),
        ({**GEMMA, "sliding_window_pattern": 0}, "sliding_window_pattern must be at least 1"),
        ({**GEMMA, "layer_types": ["full_attention"]}, "layer_types must have an entry for each of the 4"),
        ({**GEMMA, "layer_types": ["odd"] * 4}, "layer_types holds 'odd'"),
        ({**LLAMA, "model_type": "nemotron_h"}, "no hybrid_override_pattern"),
        ([1, 2], "one JSON object"),
    ],
)
def test_a_bad_config_names_its_key(config, words):
    with pytest.raises(InputError, match=words):
        read_config(json.dumps(config))
