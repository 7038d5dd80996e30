"""Finds what a config only names: its model's shape on the Hub, and its dataset's size and lengths."""

import math
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from costcore.base import display
from costcore.base.errors import InputError
from costcore.catalog.architecture import Architecture
from costcore.estimator.scenario import Scenario
from costcore.estimator.workloads import Workload
from flopsheet.files.model_config import read_config
from flopsheet.trainers.runs import ESTIMATED, ConfiguredRun
from flopsheet.trainers.settings import Setting
from flopsheet.trainers.splits import count_slice, parse_split, training_examples, weighted

if TYPE_CHECKING:
    from flopsheet.trainers.dataset import Dataset, Lengths, Overlong

_HUB = "the Hub"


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
        splits = parse_split(dataset.split)
        rows = (hub.count_rows(dataset.name, dataset.subset, split["name"], token) for split in splits)
        counts.append(weighted(sum(map(count_slice, splits, rows)), dataset))
    names = display.listing([*dict.fromkeys(dataset.name for dataset in run.config.datasets)], 3)
    return {"examples": _count_setting(training_examples(counts, run.config), f"{names}, on {_HUB}")}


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
        splits = parse_split(config.datasets[0].split)
        counts = [weighted(count_slice(splits[0], lengths.examples), config.datasets[0])]
    examples = training_examples(counts, config)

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
