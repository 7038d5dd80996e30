"""Model families and presets: from a Hugging Face config to an Architecture."""

import difflib
import json
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.catalog import rows
from costcore.catalog.architecture import Architecture
from costcore.catalog.families import Entry, count_model, entries, family, keys_of, read_sizes
from costcore.catalog.sample_models import COUNTERS
from costcore.formulas.transformer import decoder_depth

_TEXT_TOWERS = ("text_config", "llm_config", "language_config")
# Tuned and converted copies have their base model's shape.
_SAME_SHAPE = re.compile(
    r"^meta-|([\s_-](instruct|it|pt|chat|base|thinking|reasoning|sft|dpo|hf|[0-2]\d{3}"
    r"|unsloth|bnb|[48]bit|int[48]|gptq|awq|bf16|fp16|fp8|nf4|mxfp4|dynamic))+$"
)
# The Hugging Face cache keeps `org/name` in such a folder.
_CACHE_FOLDER = re.compile(r"--([^/]+)/snapshots/[^/]+$")
_HOW_TO_PROCEED = (
    "Type the model's size instead, if it is a language model. For any other, choose a preset or time a run."
)


def family_names() -> list[str]:
    """Return the `model_type` values that can be counted exactly."""
    return sorted(name for name in entries() if not name.startswith("_"))


def from_config(config: Mapping[str, Any], name: str) -> Architecture:
    """Count the model that a config describes, or approximate a language model whose family is not known."""
    if counter := COUNTERS.get(str(config.get("model_type")).strip().lower()):
        return counter(_with_paths(config), name, _class_name(config))
    tower: Entry = next((config[key] for key in _TEXT_TOWERS if isinstance(config.get(key), dict)), {})
    kind = str(tower.get("model_type") or config.get("model_type") or "").strip().lower()
    notes = []
    if tower or "vision_config" in config:
        notes.append("This is a multimodal model: only its text model is counted.")
    if tower:
        shared = {key: config[key] for key in ("architectures", "id2label", "num_labels") if config.get(key)}
        config = {**tower, **shared, "wrapper": config}
    if kind in family_names():
        entry = family(kind)
        # A nested config is saved without the keys that equal their defaults, even width and depth.
        return _count_architecture(config, name, entry, [] if tower else entry["required"], notes)
    unknown = f"The model family {quoted(kind)} is not known." if kind else "It has no model_type."
    similar = _family_of_class(config)
    if similar:
        notes.append(
            f"It is counted as {similar}, whose class it names, so these figures are an approximation."
        )
    elif not kind:
        raise InputError(f"{unknown} {_HOW_TO_PROCEED}", "params")
    entry = family(similar or "_unknown")
    try:
        if not similar and (sign := re.search(entry["signs_of_another_kind"], " ".join([kind, *config]))):
            raise InputError(f"It does not look like a plain language model: it mentions {quoted(sign[0])}.")
        return _count_architecture(config, name, entry, entry["required"], [unknown, *notes]).edit(
            approximate=True
        )
    except InputError as error:
        raise InputError(f"{unknown} {error} {_HOW_TO_PROCEED}", "params") from None


def _family_of_class(config: Mapping[str, Any]) -> str | None:
    """Return the family of the config's class, such as DeepseekV3ForCausalLM, if the config is written in its terms.

    A publisher's own code may reuse a class's name with other keys and defaults. So the config must state every
    size for which the family has a default, and none that the family would ignore.
    """
    stem = _class_name(config).partition("For")[0].lower()
    name = next((name for name in family_names() if name.replace("_", "") == stem), None)
    if name is None:
        return None
    entry, generic, stated = family(name), family("_unknown"), _with_paths(config)
    keys = {size: keys_of(entry, size) for size in {*entry["keys"], *entry["defaults"]}}
    for size, default in entry["defaults"].items():
        is_a_size = type(default) is int and default and size not in ("max_seq_len", "labels")
        if is_a_size and keys[size] and not any(key in stated for key in keys[size]):
            return None
    ignored = {key for key, value in config.items() if value}.difference(*keys.values())
    sizes = [key for size in ("inner", "kv_heads", "head_dim", "experts") for key in generic["keys"][size]]
    if ignored.intersection(sizes) or re.search(generic["signs_of_another_kind"], " " + " ".join(ignored)):
        return None
    return name


def _count_architecture(
    config: Mapping[str, Any], name: str, entry: Entry, required: list[str], notes: list[str]
) -> Architecture:
    config = _with_paths(config)
    sizes, defaulted = read_sizes(config, entry, required)
    sizes["task"] = entry["tasks"][max(filter(_class_name(config).endswith, entry["tasks"]), key=len)]
    block, layer_configs = count_model(config, entry, sizes)
    first_layer = layer_configs[0]
    notes = [*notes, entry.get("note", "")]
    if defaulted:
        notes.append(f"Taken from the family's defaults: {', '.join(defaulted)}.")
    if not first_layer.vocabulary_head:
        notes.append("Its class has no vocabulary head, so none is counted.")
    return Architecture.build(
        name=name[:120],
        params_total=block.total,
        params_active=block.active,
        params_in_products=block.in_products,
        attention_width=block.attention_width,
        window_width=block.window_width,
        window=max(layer.window for layer in layer_configs),
        cache_width=block.cache_width,
        adapter_width=block.adapter_width,
        heads=first_layer.heads,
        kv_heads=first_layer.kv_heads or first_layer.heads,
        experts=max(layer.experts for layer in layer_configs) or None,
        experts_per_token=max(layer.experts_per_token for layer in layer_configs) or None,
        has_vocabulary_head=first_layer.vocabulary_head,
        layers=first_layer.layers + decoder_depth(first_layer),
        hidden=first_layer.hidden,
        vocab=first_layer.vocab,
        max_seq_len=first_layer.max_seq_len or None,
        note=" ".join(filter(None, notes)),
    )


def _with_paths(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the config with extra keys `len(a)`, `a.b` and `a.*.c` for its nested values."""
    paths = {
        f"len({key})": len(value) for key, value in config.items() if isinstance(value, list | dict | str)
    }
    for key, group in config.items():
        if not isinstance(group, dict):
            continue
        for part, value in group.items():
            paths[f"{key}.{part}"] = value
            if isinstance(value, dict):
                paths |= {f"{key}.*.{leaf}": value[leaf] for leaf in value}
    return {**config, **paths}


def _class_name(config: Mapping[str, Any]) -> str:
    classes = config.get("architectures") or [""]
    if isinstance(classes, list) and isinstance(classes[0], str):
        return classes[0]
    raise InputError(f"architectures must be a list of class names, not {quoted(classes)}.")


@cache
def preset_rows() -> dict[str, dict[str, str]]:
    """Return the rows of models.csv and counted_models.csv by id."""
    return {row["id"]: row for row in (*rows("models"), *rows("counted_models"))}


def _normalize(name: str) -> str:
    """Remove separators, except between digits: Gemma 3 1B is not Gemma 31B."""
    return re.sub(r"(?<!\d)-|-(?!\d)", "", re.sub(r"[\s_.-]+", "-", name))


@cache
def _preset_ids() -> dict[str, str]:
    return {
        _normalize(name): id_ for id_, row in preset_rows().items() for name in (id_, *row["aliases"].split())
    }


def _spellings(name: str) -> list[str]:
    path = name.strip().lower().replace("\\", "/").rstrip("/")[-400:]
    cached = _CACHE_FOLDER.search(path)
    name = cached[1].rpartition("--")[2] if cached else path.rpartition("/")[2]
    return [_normalize(name), _normalize(_SAME_SHAPE.sub("", name)), _normalize(path.replace("/", "-"))]


def match_preset(name: str) -> str | None:
    """Return the preset id for `llama-3-70b`, `Llama 3 70B` or `meta-llama/Meta-Llama-3-70B-Instruct`, or None."""
    return next(filter(None, map(_preset_ids().get, _spellings(name))), None)


def preset(name: str) -> Architecture:
    """Return a preset's architecture, or raise an InputError that suggests similar names."""
    preset_id = match_preset(name)
    if preset_id:
        return _preset(preset_id)
    close = [_preset_ids()[match] for match in difflib.get_close_matches(_spellings(name)[1], _preset_ids())]
    others = display.listing([*dict.fromkeys(close)] or ["llama-3.1-8b", "qwen3-8b"], last="or")
    raise InputError(
        f"Model {quoted(name)} is not a preset. Give a config.json, a size, or a preset such as {others}.",
        "model",
    )


@cache
def _preset(id_: str) -> Architecture:
    row = preset_rows()[id_]
    if "stages" in row:
        params, layers, hidden, adapter_width = (
            int(row[column]) for column in ("params", "layers", "hidden", "adapter_width")
        )
        work = {
            "size": row["resolution"],
            "rounds_up": row["rounds_up"] == "yes",
            "stages": json.loads(row["stages"]),
        }
        return Architecture.for_samples(
            row["name"], params, layers, hidden, adapter_width, row["note"], task=row["task"], **work
        )
    pairs = (pair.split("=") for pair in row["config"].split())
    config = {key: json.loads(value) for key, value in pairs}
    model = from_config({"model_type": row["family"], **config}, row["name"])
    return model if model.sample else model.edit(note=family(row["family"]).get("note", ""))
