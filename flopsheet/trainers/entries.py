"""The entries of trainers.toml: which one a file's keys belong to, and what it reads from them."""

import re
import tomllib
from collections.abc import Collection
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from costcore.base.errors import InputError
from costcore.base.inputs import Quantity
from flopsheet.trainers.keys import GROUP, NULL, Keys, is_set
from flopsheet.trainers.settings import DECLARED, DEFAULT, MAY_BE_UNSET, Setting

Entry = dict[str, Any]
Condition = dict[str, str | bool]

SHAPE_PREFIX = "shape."
_MAX_DATASETS = 200
_MAX_UNREAD_KEYS = 1000


class DatasetName(NamedTuple):
    """A dataset that a config names. `weight` and `shards` reduce the rows that are used."""

    name: str
    subset: str | None = None
    split: str = "train"
    weight: str = "1"
    shards: str = "1"

    @property
    def label(self) -> str:
        """Its name, with each part that is not the default."""
        changed = [part for part, default in self._field_defaults.items() if getattr(self, part) != default]
        details = ", ".join(f"{part} {getattr(self, part)}" for part in changed)
        return f"{self.name} ({details})" if details else self.name


@cache
def entries() -> dict[str, Entry]:
    """Return the trainers and side files by id, each merged with the entries that it builds on."""
    merged: dict[str, Entry] = {}
    empty: Entry = {"keys": {}, "values": {}, "defaults": {}, "when": [], "datasets": []}
    text = files(__package__).joinpath("trainers.toml").read_text(encoding="utf-8")
    for id_, entry in tomllib.loads(text).items():
        merged[id_] = _extend(merged.get(entry.get("like"), empty), entry)
    return {id_: entry for id_, entry in merged.items() if not id_.startswith("_")}


def _extend(base: Entry, addition: Entry) -> Entry:
    keys = {name: [*found, *base["keys"].get(name, [])] for name, found in addition.get("keys", {}).items()}
    return {
        **base,
        **addition,
        "keys": base["keys"] | keys,
        "values": base["values"] | addition.get("values", {}),
        "defaults": base["defaults"] | addition.get("defaults", {}),
        "when": base["when"] + addition.get("when", []),
    }


def recognize(keys: Keys) -> str | None:
    """Return the id of the trainer or side file that these keys belong to, or None."""
    # A trainer comes first, because its config or command may also hold a side file's keys.
    for id_, entry in sorted(entries().items(), key=lambda item: "is_side_file" in item[1]):
        if any(map(KeyReader(entry, keys).holds, entry["signs"])):
            return id_
    return None


class KeyReader:
    """Reads settings from keys by one entry's rules, and remembers which keys it has understood."""

    def __init__(self, entry: Entry, keys: Keys, flags: Collection[str] = ()) -> None:
        self.entry, self.keys = entry, keys
        self.flags = flags  # the keys from a command line, which override other keys for the same setting
        self.dataset_key = ""
        self.fixed: dict[str, Setting | None] = {}  # what the rules have set
        self.understood: set[str] = set()
        self.notes: list[str] = []

    def apply_rules(self, workload: str | None) -> None:
        """Apply each rule whose condition holds. A `workload` that the user gave overrides the file's."""
        chosen = {"workload": _setting("workload", workload, "your choice")} if workload else {}
        self.fixed |= chosen
        for rule in self.entry["when"]:
            if not self.holds(rule["if"]):
                continue
            if "refuse" in rule:
                raise InputError(rule["refuse"])
            matched = [key for names, want in rule["if"].items() for key in self._matching(names, want)]
            self.understood.update(matched)
            source = ", ".join(key for key in matched if not key.startswith("@")) or DEFAULT
            self.entry = _extend(self.entry, rule)
            self.fixed |= {name: _setting(name, value, source) for name, value in rule.get("set", {}).items()}
            self.fixed |= chosen
            if "note" in rule:
                self.notes.append(self.entry["notes"].get(rule["note"], rule["note"]))

    def holds(self, condition: Condition) -> bool:
        """Return whether every part of a condition holds."""
        return all(
            bool(self._matching(names, wanted)) != (wanted is False) for names, wanted in condition.items()
        )

    def _matching(self, names: str, wanted: str | bool) -> list[str]:
        """Return those of the keys "a|b" that match the pattern or, without a pattern, that are set."""
        matching = []
        for name in names.split("|"):
            value = self.keys.get(name)
            if name.startswith("@"):
                setting = self.read(name[1:])
                value = setting.text if setting else None
            if isinstance(wanted, bool):
                matches = is_set(value)
            else:
                matches = value is not None and bool(re.fullmatch(wanted, value.lower(), re.DOTALL))
            if matches:
                matching.append(name)
        return matching

    def read_all(self) -> dict[str, Setting]:
        """Return every setting that the keys, the rules or the defaults give."""
        named = [*DECLARED, *self.entry["keys"], *self.entry["defaults"], *self.fixed]
        settings = {name: self.read(name) for name in dict.fromkeys(named)}
        return {name: setting for name, setting in settings.items() if setting}

    def read(self, name: str) -> Setting | None:
        """Return one setting, or None if it has no value."""
        found = [self._read_key(name, key) for key in self.entry["keys"].get(name, []) if key in self.keys]
        if name in self.fixed:
            return self.fixed[name]
        # A launcher often takes its GPUs from the job, so an unknown flag does not hide the #SBATCH lines.
        flags = () if name in ("gpus_per_node", "nodes") else self.flags
        ranked = sorted(filter(None, found), key=lambda each: (each.source not in flags, each.value is None))
        return next(iter(ranked), None) or _setting(name, self.entry["defaults"].get(name, ""), DEFAULT)

    def _read_key(self, name: str, key: str) -> Setting | None:
        text, patterns = self.keys[key], self.entry["values"].get(name)
        value: object = text
        if patterns:
            matches = (patterns[pattern] for pattern in patterns if re.fullmatch(pattern, text.lower()))
            value = next(matches, None)
            # A run cannot be priced without its workload and method, so those are asked for.
            must_ask = "$" in text or (name in ("workload", "method") and is_set(text))
            if value is None and not must_ask:
                return None
        elif text.lower() in ("", NULL, "none", GROUP) or (name in MAY_BE_UNSET and not is_set(text)):
            value = ""
        self.understood.add(key)
        try:
            if value is not None:
                return _setting(name, value, key)
        except InputError:
            pass
        return Setting(None, text, key)

    def read_datasets(self) -> list[DatasetName]:
        """Return the datasets that the first of the entry's lists names."""
        for parts in self.entry["datasets"]:
            datasets = []
            for index in range(_MAX_DATASETS if "#" in parts["name"] else 1):
                keys = {part: key.replace("#", str(index)) for part, key in parts.items()}
                given = {part: self.keys[key] for part, key in keys.items() if is_set(self.keys.get(key))}
                self.understood.update(keys.values())
                if "name" not in given:
                    break
                datasets += [
                    DatasetName(**given | {"name": name.strip()}) for name in given["name"].split(",")
                ]
            if datasets:
                self.dataset_key = parts["name"].partition(".#")[0]
                return datasets
        return []

    def list_unread(self, side_keys: Collection[str]) -> Keys:
        """Return the keys that are set, were not understood, and may matter. Few of a side file's keys do."""
        harmless, costly = (re.compile(self.entry[name].replace("\n", "")) for name in ("harmless", "costly"))
        unread = {}
        for key, value in self.keys.items():
            if key in self.understood or value == GROUP or not is_set(value):
                continue
            # A path or a sentence may contain any word.
            line = f"{key[-100:]}={value[:40].lower() if value.isidentifier() else ''}"
            if costly.search(line) or not (key in side_keys or harmless.search(line)):
                unread[key] = value
            if len(unread) == _MAX_UNREAD_KEYS:
                break
        return unread


def _setting(name: str, value: object, source: str) -> Setting | None:
    """Return a validated setting, or None for an empty value."""
    if value == "":
        return None
    if name.startswith(SHAPE_PREFIX):
        text = str(value).lower()
        return Setting(_read_shape_value(name, text), text, source)
    declared = DECLARED[name]
    value = declared.read(value)
    return Setting(value, declared.show(value), source)


def _read_shape_value(name: str, text: str) -> object:
    if name.endswith("model_type"):
        return text
    if name.endswith("tie_word_embeddings"):
        return is_set(text)
    return Quantity(name, "", "whole", 1, 1e9).read(text)
