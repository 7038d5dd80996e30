"""Reads a config by the rules in data/families.toml, whose head explains them."""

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
from costcore.formulas.transformer import Block, Layout, around_layers, linear, stack, table

Entry = dict[str, Any]
Sizes = dict[str, Any]

_SETTINGS = {field.name: 0 if field.default is MISSING else field.default for field in fields(Layout)}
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
    return tomllib.loads((DATA / "families.toml").read_text(encoding="utf-8"))


def family(name: str) -> Entry:
    """An entry on top of those that it builds on, with all their rules in order."""
    entry = entries()[name]
    parents = [family(each) for each in (entry.get("like"), *entry.get("with", [])) if each]
    rules = [rule for parent in parents for rule in parent["rules"]] + [entry, *entry.get("when", [])]
    return {**reduce(_merged, [*parents, entry]), "rules": rules}


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


@cache
def _parsed(formula: str) -> ast.expr:
    return ast.parse(formula, mode="eval").body


def _value(formula: Any, sizes: Sizes) -> Any:
    """Formulas come only from the table. A config supplies nothing but their sizes."""
    match formula:
        case str():
            return _value(_parsed(formula), sizes)
        case ast.Name(name):
            return sizes[name]
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            if isinstance(sign, ast.FloorDiv | ast.Mod) and not _value(right, sizes):
                raise InputError(f"{ast.unparse(right)} must be at least 1.")
            return _OPERATORS[type(sign)](_value(left, sizes), _value(right, sizes))
        case ast.BoolOp(ast.And(), conditions):
            return all(_value(each, sizes) for each in conditions)
        case ast.UnaryOp(ast.Not(), condition):
            return not _value(condition, sizes)
    return ast.literal_eval(formula) if isinstance(formula, ast.AST) else formula


def keys_of(entry: Entry, size: str) -> list[str]:
    """Return the config keys that give one of the family's sizes."""
    keys: list[str] = entry["keys"].get(size, [] if size in _SETTINGS else [size])
    return keys


def read_sizes(config: Mapping[str, Any], entry: Entry, required: list[str]) -> tuple[Sizes, list[str]]:
    """The family's sizes, and the keys of the main ones that the config left to defaults."""
    sizes, defaulted = _SETTINGS | entry["defaults"], []
    for name, default in sizes.items():
        keys = keys_of(entry, name)
        key = next((key for key in keys if key in config), None)
        blank = _SETTINGS.get(name, type(default)())
        if key is not None:
            sizes[name] = _checked(key, config[key], name, blank)
        elif name in required:
            raise InputError(f"It has no {keys[0]}, which the count needs.")
        elif name in ("hidden", "layers", "heads", "inner", "vocab", "experts") and keys and default:
            defaulted.append(keys[0])
    return sizes, defaulted


def _checked(key: str, value: Any, name: str, blank: Any) -> Any:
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


def _layer_by_layer(config: Mapping[str, Any], trait: Entry, sizes: Sizes) -> list[Any]:
    indices = range(sizes["layers"])
    key = next((key for key in trait.get("keys", []) if config.get(key) is not None), None)
    if key is None:
        return [_value(trait["otherwise"], sizes | {"index": index}) for index in indices]
    if "words" not in trait:
        chosen = set(_checked(key, config[key], key, ()))
        return [index in chosen for index in indices]
    listed, words = config[key], trait["words"]
    if not isinstance(listed, list | str) or len(listed) < len(indices):
        raise InputError(f"{key} must have an entry for each of the {len(indices)} layers.")
    if strange := [listed[index] for index in indices if str(listed[index]) not in words]:
        raise InputError(f"{key} holds {quoted(strange[0])}, which is not one of {', '.join(words)}.")
    return [words[str(listed[index])] for index in indices]


def _applied(entry: Entry, sizes: Sizes) -> tuple[Layout, Block, Block]:
    """The layout of one kind of layer, and what the rules add to each such layer and to the model."""
    each_layer: Entry = {}
    once: Entry = {}
    for rule in entry["rules"]:
        if _value(rule.get("if", True), sizes):
            sizes = sizes | {name: _value(value, sizes) for name, value in rule.get("fixed", {}).items()}
            each_layer, once = each_layer | rule.get("each_layer", {}), once | rule.get("once", {})
            if "refuse" in rule:
                raise InputError(rule["refuse"].format(**sizes))
    layout = Layout(**{name: sizes[name] for name in _SETTINGS})
    return layout, _added(each_layer, sizes), replace(_added(once, sizes), adapter_width=0)


def _added(parts: Entry, sizes: Sizes) -> Block:
    block = Block()
    for name, shape in parts.items():
        if isinstance(shape, list):
            block += linear(*(_value(side, sizes) for side in shape))
        elif name.endswith("_width"):
            block += Block(**{name: _value(shape, sizes)})
        else:
            block += table(_value(shape, sizes))
    return block


def count_model(config: Mapping[str, Any], entry: Entry, sizes: Sizes) -> tuple[Block, list[Layout]]:
    """The whole model, and the layout of each kind of layer in it."""
    traits = {name: _layer_by_layer(config, each, sizes) for name, each in entry["per_layer"].items()}
    kinds = defaultdict(list)
    for index in range(sizes["layers"]):
        kinds[tuple((name, values[index]) for name, values in traits.items())].append(index)
    block, layouts = Block(), []
    for kind, indices in kinds.items():
        layout, each_layer, once = _applied(entry, sizes | dict(kind))
        block += stack(layout, indices) + len(indices) * each_layer
        layouts.append(layout)
    return block + around_layers(layout) + once, layouts
