"""Finds what a config only names: its model's shape on the Hub, and its dataset's size and lengths."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from costcore.base import display
from costcore.base.errors import InputError, quoted
from costcore.catalog.architecture import Architecture
from costcore.estimator.scenario import Scenario
from costcore.estimator.workloads import Workload
from flopsheet.files.model_config import read_config
from flopsheet.trainers.config import TrainerConfig
from flopsheet.trainers.entries import DatasetName
from flopsheet.trainers.runs import ESTIMATED, ConfiguredRun
from flopsheet.trainers.settings import Setting

if TYPE_CHECKING:
    from flopsheet.trainers.dataset import Dataset, Lengths, Overlong

_HUB = "the Hub"
_SPLIT = re.compile(r"(?P<name>\w+)(\[(?P<start>-?\d{1,15}%?)?:(?P<stop>-?\d{1,15}%?)?\])?")


def fetch_model(repo: str, token: bool = True) -> Architecture:
    """Return the model in a Hub repository's config.json."""
    from flopsheet.trainers import hub

    return read_config(hub.fetch_config(repo, token), repo).edit(name=repo.rpartition("/")[2][:120])


def fetch_models(run: ConfiguredRun, token: bool = True) -> dict[str, Setting]:
    """Return settings for the model and the teacher, from the Hub, if they are named and still needed."""
    found = {}
    for role in run.needs.keys() & run.config.settings.keys() & {"model", "teacher"}:
        _, repo, key = run.config.settings[role]
        found[role] = Setting(fetch_model(repo, token), repo, f"{key}, with its config.json from {_HUB}")
    return found


def fetch_examples(run: ConfiguredRun, token: bool = True) -> dict[str, Setting]:
    """Return the setting for the examples in an epoch, from the Hub, if they are needed and datasets are named."""
    from flopsheet.trainers import hub

    if "examples" not in run.needs or not run.config.datasets:
        return {}
    counts = []
    for dataset in run.config.datasets:
        splits = _parse_split(dataset.split)
        rows = (hub.count_rows(dataset.name, dataset.subset, split["name"], token) for split in splits)
        counts.append(_weighted(sum(map(_count_slice, splits, rows)), dataset))
    names = display.listing([*dict.fromkeys(dataset.name for dataset in run.config.datasets)], 3)
    return {"examples": _count_setting(_training_examples(counts, run.config), f"{names}, on {_HUB}")}


def find_tokenizer(model: str, online: bool, token: bool = True) -> Path | None:
    """Return a model's tokenizer.json from the Hub or its local cache, or None if it cannot be had."""
    from flopsheet.trainers import hub

    with suppress(InputError):
        return hub.find_tokenizer(model, online, token)
    return None


def measure_dataset(run: ConfiguredRun, dataset: "Dataset") -> dict[str, Setting]:
    """Return the settings that a dataset gives, after the config's split, limits and length cap."""
    config, kind = run.config, run.kind
    cap = run.get("max_prompt_tokens") if kind.generates else run.seq_len
    needs_reply = config.trainer == "trl" and not (run.is_packed or kind.generates)
    overlong: Overlong = (not kind.generates and config.get("overlong")) or "truncate"
    lengths = dataset.measure(cap, overlong, needs_reply)
    counts: list[float] = [lengths.examples]
    if len(config.datasets) == 1:
        splits = _parse_split(config.datasets[0].split)
        counts = [_weighted(_count_slice(splits[0], lengths.examples), config.datasets[0])]
    examples = _training_examples(counts, config)

    field, mean = _mean_length(lengths, kind)
    source = f"{dataset.name}, {'tokenized' if dataset.is_tokenized else ESTIMATED}"
    found = {"examples": _count_setting(examples, dataset.name), field: _count_setting(mean, source)}
    if run.is_packed and lengths.packed_rows:
        rows = math.ceil(lengths.packed_rows * examples / lengths.examples)
        found["packed_rows"] = _count_setting(rows, dataset.name)
    return found


def measure_for_run(run: Scenario, dataset: "Dataset") -> dict[str, Any]:
    """Return the fields that a dataset gives a run with no config."""
    lengths = dataset.measure(run.seq_len, "truncate")
    field, mean = _mean_length(lengths, run.kind)
    return {"examples": lengths.examples, field: mean, "length_is_estimated": not dataset.is_tokenized}


def _mean_length(lengths: "Lengths", kind: Workload) -> tuple[str, float]:
    """Return the run's field that a dataset's mean length goes in, and its value. RL takes only the prompts."""
    if kind.generates:
        return "prompt_tokens", round(lengths.mean_prompt_tokens or lengths.mean_tokens, 1)
    return "tokens_per_example", round(lengths.mean_tokens, 1)


def _count_setting(value: float, source: str) -> Setting:
    return Setting(value, f"{value:,}", source)


def _parse_split(split: str) -> list[re.Match[str]]:
    """Return the parts of a split such as `train[:20%]+test`."""
    parts = [_SPLIT.fullmatch(part.strip()) for part in split.split("+")]
    if not all(parts):
        raise InputError(
            f"The split {quoted(split)} cannot be read. Give the number of examples.", "examples"
        )
    return list(filter(None, parts))


def _count_slice(split: re.Match[str], rows: int) -> int:
    def position(bound: str | None) -> int | None:
        """Return a slice's bound as a row number."""
        if bound and bound.endswith("%"):
            return round(rows * int(bound[:-1]) / 100)
        return int(bound) if bound else None

    return len(range(rows)[position(split["start"]) : position(split["stop"])])


def _weighted(rows: int, dataset: DatasetName) -> float:
    try:
        return int(rows * float(dataset.weight) / float(dataset.shards))
    except (ValueError, ArithmeticError):
        raise InputError(
            f"The weight or the shards of {quoted(dataset.name)} must be a number above 0."
        ) from None


def _training_examples(counts: Sequence[float], config: TrainerConfig) -> int:
    """Return the examples that are trained on, given the rows of each dataset, or of all of them in one file."""
    most = (config.get("max_examples") or math.inf) * max(len(config.datasets) / len(counts), 1)
    total = sum(min(count, most) for count in counts)
    held_out = config.get("held_out") or 0
    examples = int(total - (held_out if held_out >= 1 else math.ceil(total * held_out)))
    if examples < 1:
        raise InputError(f"After the split and the held-out part, {config.name} has no examples left.")
    return examples
