"""Counts a config's parameters by the rules in data/families.toml. The top of that file explains the rules."""

import ast
import operator
import tomllib
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields, replace
from functools import cache, reduce
from typing import Any

from costcore.base.errors import InputError, quoted
from costcore.catalog import DATA
from costcore.formulas.transformer import Block, TransformerConfig, around_layers, linear, stack, vectors

Entry = dict[str, Any]
Sizes = dict[str, Any]

_SETTINGS = {
    field.name: 0 if field.default is MISSING else field.default for field in fields(TransformerConfig)
}
_NEVER_ZERO = ("hidden", "layers", "heads", "vocab", "sparse_step")
_MAX_SETTING = 10**9
_MAX_LAYERS = 10_000
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Eq: operator.eq,
    ast.Lt: operator.lt,
    ast.In: lambda item, items: item in items,
}


@cache
def entries() -> dict[str, Entry]:
    """Return the entries of families.toml by name."""
    return tomllib.loads((DATA / "families.toml").read_text(encoding="utf-8"))


def family(name: str) -> Entry:
    """Return a family's entry merged with the entries that it builds on, with all their rules in order."""
    entry = entries()[name]
    parents = [family(parent) for parent in (entry.get("like"), *entry.get("with", [])) if parent]
    rules = [rule for parent in parents for rule in parent["rules"]] + [entry, *entry.get("when", [])]
    return {**reduce(_merged, [*parents, entry]), "rules": rules}


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


@cache
def _parsed(formula: str) -> ast.expr:
    return ast.parse(formula, mode="eval").body


def _evaluate(formula: Any, sizes: Sizes) -> Any:
    """Return the value of a formula from families.toml. A user's config supplies only the sizes in it."""
    match formula:
        case str():
            return _evaluate(_parsed(formula), sizes)
        case ast.Name(name):
            return sizes[name]
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            if isinstance(sign, ast.FloorDiv | ast.Mod) and not _evaluate(right, sizes):
                raise InputError(f"{ast.unparse(right)} must be at least 1.")
            return _OPERATORS[type(sign)](_evaluate(left, sizes), _evaluate(right, sizes))
        case ast.BoolOp(ast.And(), conditions):
            return all(_evaluate(condition, sizes) for condition in conditions)
        case ast.UnaryOp(ast.Not(), condition):
            return not _evaluate(condition, sizes)
        case ast.expr():
            return ast.literal_eval(formula)
    return formula


def keys_of(entry: Entry, size: str) -> list[str]:
    """Return the config keys that give one of the family's sizes."""
    keys: list[str] = entry["keys"].get(size, [] if size in _SETTINGS else [size])
    return keys


def read_sizes(config: Mapping[str, Any], entry: Entry, required: list[str]) -> tuple[Sizes, list[str]]:
    """Return the family's sizes from a config, and the keys of the main sizes that took their defaults."""
    sizes, defaulted = _SETTINGS | entry["defaults"], []
    for name, default in sizes.items():
        keys = keys_of(entry, name)
        key = next((key for key in keys if key in config), None)
        blank = _SETTINGS.get(name, type(default)())
        if key is not None:
            sizes[name] = check_value(key, config[key], name, blank)
        elif name in required:
            raise InputError(f"It has no {keys[0]}, which the count needs.")
        elif name in ("hidden", "layers", "heads", "inner", "vocab", "experts") and keys and default:
            defaulted.append(keys[0])
    return sizes, defaulted


def check_value(key: str, value: Any, name: str, blank: Any) -> Any:
    """Return a config's value as the type of `blank`, which is also what null means."""
    wanted = type(blank)
    if value is None and name not in _NEVER_ZERO:
        return blank
    if wanted is str:
        return str(value)
    if wanted is bool:
        if value in (True, False):
            return bool(value)
        raise InputError(f"{key} must be true or false, not {quoted(value)}.")
    if wanted is tuple:
        if isinstance(value, list) and all(isinstance(item, int) for item in value):
            return tuple(value)
        raise InputError(f"{key} must be a list of layer numbers, not {quoted(value)}.")
    low, high = int(name in _NEVER_ZERO), _MAX_LAYERS if name.endswith("layers") else _MAX_SETTING
    if type(value) in (int, float) and low <= value <= high and wanted(value) == value:
        return wanted(value)
    raise InputError(f"{key} must be a whole number from {low} to {high:,}, not {quoted(value)}.")


def _per_layer_values(config: Mapping[str, Any], rule: Entry, sizes: Sizes) -> list[Any]:
    """Return the value, for each layer, of a size that differs between layers."""
    indices = range(sizes["layers"])
    key = next((key for key in rule.get("keys", []) if config.get(key) is not None), None)
    if key is None:
        return [_evaluate(rule["otherwise"], sizes | {"index": index}) for index in indices]
    if "words" not in rule:
        chosen = set(check_value(key, config[key], key, ()))
        return [index in chosen for index in indices]
    listed, words = config[key], rule["words"]
    if not isinstance(listed, list | str) or len(listed) < len(indices):
        raise InputError(f"{key} must have an entry for each of the {len(indices)} layers.")
    for word in listed[: len(indices)]:
        if str(word) not in words:
            raise InputError(f"{key} holds {quoted(word)}, which is not one of {', '.join(words)}.")
    return [words[str(listed[index])] for index in indices]


def _apply_rules(entry: Entry, sizes: Sizes) -> tuple[TransformerConfig, Block, Block]:
    """Return the config of one kind of layer, and the extra weights in each such layer and outside the layers."""
    each_layer: Entry = {}
    once: Entry = {}
    for rule in entry["rules"]:
        if _evaluate(rule.get("if", True), sizes):
            sizes = sizes | {name: _evaluate(value, sizes) for name, value in rule.get("fixed", {}).items()}
            each_layer, once = each_layer | rule.get("each_layer", {}), once | rule.get("once", {})
            if "refuse" in rule:
                raise InputError(rule["refuse"].format(**sizes))
    layer_config = TransformerConfig(**{name: sizes[name] for name in _SETTINGS})
    return (
        layer_config,
        _count_extra_weights(each_layer, sizes),
        replace(_count_extra_weights(once, sizes), adapter_width=0),
    )


def _count_extra_weights(parts: Entry, sizes: Sizes) -> Block:
    block = Block()
    for name, shape in parts.items():
        if isinstance(shape, list):
            block += linear(*(_evaluate(side, sizes) for side in shape))
        elif name.endswith("_width"):
            block += Block(**{name: _evaluate(shape, sizes)})
        else:
            block += vectors(_evaluate(shape, sizes))
    return block


def count_model(
    config: Mapping[str, Any], entry: Entry, sizes: Sizes
) -> tuple[Block, list[TransformerConfig]]:
    """Return the whole model's counts, and the config of each kind of layer in it."""
    per_layer = {name: _per_layer_values(config, rule, sizes) for name, rule in entry["per_layer"].items()}
    kinds = defaultdict(list)
    for index in range(sizes["layers"]):
        kinds[tuple((name, values[index]) for name, values in per_layer.items())].append(index)
    block, layer_configs = Block(), []
    for kind, indices in kinds.items():
        layer_config, each_layer, once = _apply_rules(entry, sizes | dict(kind))
        block += stack(layer_config, indices) + len(indices) * each_layer
        layer_configs.append(layer_config)
    return block + around_layers(layer_config) + once, layer_configs
