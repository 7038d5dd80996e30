"""Finds what a config only names: its model's shape on the Hub, and its dataset's size and lengths."""

import math
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from costcore.base import display
from costcore.base.errors import InputError
from costcore.catalog.architecture import Architecture
from costcore.estimator.workloads import Workload
from flopsheet.files.model_config import read_config
from flopsheet.trainers.runs import ESTIMATED, ConfiguredRun
from flopsheet.trainers.settings import Setting
from flopsheet.trainers.splits import count_trained, count_used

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
    for role, (_, repo, key) in run.unknown_models.items():
        found[role] = Setting(fetch_model(repo, token), repo, f"{key}, with its config.json from {_HUB}")
    return found


def fetch_examples(run: ConfiguredRun, token: bool = True) -> dict[str, Setting]:
    """Return the setting for the examples in an epoch, from the Hub, if they are needed and datasets are named."""
    from flopsheet.trainers import hub

    if "examples" not in run.needs or not run.config.datasets:
        return {}
    counts = [
        count_used(dataset, partial(hub.count_rows, dataset.name, dataset.subset, token=token))
        for dataset in run.config.datasets
    ]
    names = display.listing([*dict.fromkeys(dataset.name for dataset in run.config.datasets)], 3)
    return {"examples": _count_setting(count_trained(counts, run.config), f"{names}, on {_HUB}")}


def find_tokenizer(model: str, online: bool, token: bool = True) -> Path | None:
    """Return a model's tokenizer.json from the Hub or its local cache, or None if it cannot be had."""
    from flopsheet.trainers import hub

    with suppress(InputError):
        return hub.find_tokenizer(model, online, token)
    return None


def measure_dataset(run: ConfiguredRun, dataset: "Dataset") -> dict[str, Setting]:
    """Return the settings that a dataset gives, after the config's split, limits and length cap."""
    config, kind = run.config, run.kind
    if dataset.form == "preference" and run.workload_is_unclear:
        raise InputError(f"{dataset.name} has preference pairs. Say whether the run is DPO.", "workload")
    cap = run.get("max_prompt_tokens") if kind.generates else run.seq_len
    needs_reply = config.trainer == "trl" and not (run.is_packed or kind.generates)
    overlong: Overlong = (not kind.generates and config.get("overlong")) or "truncate"
    lengths = dataset.measure(cap, overlong, needs_reply)
    counts, counted_in = [lengths.examples], dataset.name
    if len(config.datasets) == 1:
        # The file is the first split that the config names.
        (named,) = config.datasets
        counts = [count_used(named, lambda split: lengths.examples * named.split.startswith(split))]
    elif config.datasets:
        counted_in += f", taken as all {len(config.datasets):,} datasets"
    examples = count_trained(counts, config)

    field, mean = _mean_length(lengths, kind)
    source = f"{dataset.name}, {'tokenized' if dataset.is_tokenized else ESTIMATED}"
    if dataset.skipped:
        source += f", without {display.listing(dataset.skipped, 3)}"
    found = {"examples": _count_setting(examples, counted_in), field: _count_setting(mean, source)}
    if run.is_packed and lengths.packed_rows:
        rows = math.ceil(lengths.packed_rows * examples / lengths.examples)
        found["packed_rows"] = _count_setting(rows, dataset.name)
    return found


def measure_for_run(dataset: "Dataset", kind: Workload, cap: int | None) -> dict[str, Any]:
    """Return the fields that a dataset gives a run with no config."""
    lengths = dataset.measure(cap, "truncate")
    field, mean = _mean_length(lengths, kind)
    return {"examples": lengths.examples, field: mean, "length_is_estimated": not dataset.is_tokenized}


def _mean_length(lengths: "Lengths", kind: Workload) -> tuple[str, float]:
    """Return the run's field that a dataset's mean length goes in, and its value. RL takes only the prompts."""
    if kind.generates:
        return "prompt_tokens", round(lengths.mean_prompt_tokens or lengths.mean_tokens, 1)
    return "tokens_per_example", round(lengths.mean_tokens, 1)


def _count_setting(value: float, source: str) -> Setting:
    return Setting(value, f"{value:,.15g}", source)
