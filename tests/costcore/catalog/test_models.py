import json

import pytest

from costcore import InputError
from costcore.catalog.models import family_names, from_config, match_preset, preset, preset_rows
from flopsheet.runs.model_config import read_config
from tests.samples import FIXTURES, expected

INVENTED = json.loads((FIXTURES / "invented_configs.json").read_text())["cases"]
LLAMA = {"model_type": "llama", "hidden_size": 1024, "num_hidden_layers": 4}


@pytest.mark.parametrize("row", expected("models"))
def test_published_configs(row, flopsheet):
    outcome = flopsheet("model", row["path"], "--seq-len 2048 --json")
    if row["model_type"] == "vit":
        return outcome.refused("'vit'", "Type the model's size")
    counted = outcome.json
    assert counted["params_total"] == int(row["params_text_only"] or row["params_total"])
    assert counted["params_active"] == int(row["params_text_only"] or row["params_active_per_token"])
    assert ("multimodal" in counted["note"]) == bool(row["params_text_only"])
    if row["flops_per_token_seq2048"]:
        assert counted["flops_per_token"] == int(row["flops_per_token_seq2048"])
    if id_ := match_preset(row["path"].stem):
        assert preset(id_).params_total == counted["params_total"]
    return None


@pytest.mark.parametrize("case", INVENTED, ids=lambda case: case["config"]["model_type"])
def test_other_sizes_and_omitted_keys(case):
    assert from_config(case["config"], "invented").params_total == case["params"]


def test_every_text_family_is_checked_and_every_preset_loads():
    assert {name for name in family_names() if "_vl" not in name} == {
        case["config"]["model_type"] for case in INVENTED
    }
    assert len({preset(id_).name for id_ in preset_rows()}) >= 25
    assert preset("meta-llama/Llama-3.1-8B").name == "Llama 3.1 8B"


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
        ([1, 2], "one JSON object"),
    ],
)
def test_a_bad_config_names_its_key(config, words):
    with pytest.raises(InputError, match=words):
        read_config(json.dumps(config))
