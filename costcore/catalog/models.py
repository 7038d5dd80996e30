"""Model families and presets: from a Hugging Face config to an Architecture."""

import json
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from typing import Any

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.catalog import DATA, rows
from costcore.catalog.architecture import Architecture
from costcore.formulas.transformer import Layout, count

_SETTING_TYPES = Layout.__annotations__
_TEXT_TOWERS = ("text_config", "llm_config", "language_config")
_TOWER_FAMILY = {"gemma3": "gemma3_text", "llava": "llama"}
_NEVER_ZERO = ("hidden", "layers", "heads", "vocab", "sparse_step")
_MAX_SETTING = 10**9
_MAX_LAYERS = 10_000


@cache
def _family_table() -> dict[str, dict[str, Any]]:
    return tomllib.loads((DATA / "families.toml").read_text(encoding="utf-8"))


def family_names() -> list[str]:
    return sorted(name for name in _family_table() if not name.startswith("_"))


def _family(name: str) -> dict[str, Any]:
    entry = _family_table()[name]
    parent = _family(entry["like"]) if "like" in entry else {}
    merged = {part: {**parent.get(part, {}), **entry.get(part, {})} for part in ("keys", "defaults", "fixed")}
    return {**parent, **entry, **merged}


def from_config(config: Mapping[str, Any], name: str) -> Architecture:
    """Count the text model that a config describes."""
    tower = next((config[key] for key in _TEXT_TOWERS if isinstance(config.get(key), dict)), None)
    kind = str(config.get("model_type", "")).strip().lower()
    notes = []
    if tower is not None or "vision_config" in config:
        notes.append("This is a multimodal model: only its text model is counted.")
    if tower is not None:
        shared = {key: config[key] for key in ("tie_word_embeddings",) if key in config}
        config, kind = {**shared, **tower}, str(tower.get("model_type", _TOWER_FAMILY.get(kind, kind)))
    if kind not in family_names():
        problem = f"The model family {quoted(kind)} is not known" if kind else "It has no model_type"
        raise InputError(
            f"{problem}. Type the model's size instead, or a measured speed if it is not a "
            f"transformer for text. Known families: {', '.join(family_names())}.",
            "params",
        )
    family = _family(kind)
    # A nested config is saved without the keys that equal their defaults, even width and depth.
    layout, defaulted = _layout(config, family, required=() if tower is not None else ("hidden", "layers"))
    if defaulted:
        notes.append(f"Taken from the family's defaults: {', '.join(defaulted)}.")
    counts = count(layout)
    full_layers = layout.layers // layout.full_every if layout.full_every else 0
    windowed = (counts.layers - full_layers) * counts.attention_width // counts.layers if layout.window else 0
    return Architecture.build(
        name=name[:120],
        params_total=counts.params.total,
        params_active=counts.params.active,
        params_in_products=counts.params.in_products,
        attention_width=counts.attention_width - windowed,
        window_width=windowed,
        window=layout.window,
        cache_width=counts.params.cache_width,
        adapter_width=counts.params.adapter_width,
        layers=counts.layers,
        hidden=layout.hidden,
        vocab=layout.vocab,
        max_seq_len=layout.max_seq_len or None,
        note=" ".join([*notes, family.get("note", "")]),
    )


def _layout(
    config: Mapping[str, Any], family: dict[str, Any], required: tuple[str, ...]
) -> tuple[Layout, list[str]]:
    """The layout, and the keys of the sizes that the config left to defaults."""
    settings = {name: value for name, value in family["defaults"].items() if name in _SETTING_TYPES}
    defaulted = []
    for setting, keys in family["keys"].items():
        key = next((key for key in keys if key in config), None)
        if key is not None and config[key] is None and setting not in _NEVER_ZERO:
            settings.pop(setting, None)
        elif key is not None:
            settings[setting] = _checked(key, config[key], setting)
        elif setting in required:
            raise InputError(f"It has no {keys[0]}, which the count needs.")
        elif setting in ("heads", "inner", "vocab", "experts") and setting in settings:
            defaulted.append(keys[0])
    settings |= family["fixed"]
    known = {**family["defaults"], **config}
    for rule in family.get("when", []):
        if all(known.get(key) == value for key, value in rule["config"].items()):
            settings |= rule["fixed"]
    layout = Layout(**settings)
    if layout.experts and not 0 < layout.experts_per_token <= layout.experts:
        raise InputError(f"num_experts_per_tok must be between 1 and the {layout.experts} experts.")
    if layout.heads > layout.hidden and not layout.head_dim:
        raise InputError("It has more attention heads than its hidden size can be split into.")
    return layout, defaulted


def _checked(key: str, value: Any, setting: str) -> Any:
    wanted = _SETTING_TYPES[setting]
    if wanted is bool:
        if value in (True, False):
            return bool(value)
        raise InputError(f"{key} must be true or false, not {quoted(value)}.")
    if wanted not in (int, float):
        if isinstance(value, list) and all(isinstance(item, int) for item in value):
            return tuple(value)
        raise InputError(f"{key} must be a list of layer numbers, not {quoted(value)}.")
    low, high = int(setting in _NEVER_ZERO), _MAX_LAYERS if "layers" in setting else _MAX_SETTING
    if type(value) in (int, float) and low <= value <= high and wanted(value) == value:
        return wanted(value)
    raise InputError(f"{key} must be a whole number from {low} to {high:,}, not {quoted(value)}.")


@cache
def preset_rows() -> dict[str, dict[str, str]]:
    return {row["id"]: row for row in rows("models")}


def _squashed(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower().rpartition("/")[2])


def match_preset(name: str) -> str | None:
    """The id for `llama-3-70b`, `Llama 3 70B` or `meta-llama/Llama-3-70B`."""
    return next((id_ for id_ in preset_rows() if _squashed(id_) == _squashed(name)), None)


def preset(name: str) -> Architecture:
    if id_ := match_preset(name):
        return _preset(id_)
    names = display.listing(list(preset_rows()), limit=100, last="or")
    raise InputError(
        f"Model {quoted(name)} is not a preset. Give a config.json, a size, or {names}.", "model"
    )


@cache
def _preset(id_: str) -> Architecture:
    row = preset_rows()[id_]
    pairs = (pair.split("=") for pair in row["config"].split())
    config = {key: json.loads(value) for key, value in pairs}
    return from_config({"model_type": row["family"], **config}, row["name"]).edit(
        note=_family(row["family"]).get("note", "")
    )
