"""Reads the trainer configs and datasets that a command is given, with the local files that they name."""

import argparse
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from costcore.base.errors import InputError
from costcore.estimator.scenario import Scenario
from costcore.estimator.workloads import WORKLOADS
from flopsheet.cli.options import flag_name, progress_bar
from flopsheet.cli.outputs import check_not_an_output
from flopsheet.files.model_config import MAX_CONFIG_BYTES, read_config
from flopsheet.files.text import read_file
from flopsheet.trainers import lookups
from flopsheet.trainers.config import TrainerConfig, read_trainer_config
from flopsheet.trainers.config_files import MAX_FILE_BYTES
from flopsheet.trainers.runs import ConfiguredRun
from flopsheet.trainers.settings import MODEL_ROLES, Setting

if TYPE_CHECKING:
    from flopsheet.trainers.dataset import Dataset


def read_configured_run(
    paths: Sequence[str], args: argparse.Namespace, options: dict[str, Any]
) -> ConfiguredRun:
    """Return the run in these files, with the options, and with what --dataset and --hub add."""
    if args.scenario:
        raise InputError("Give a scenario or a trainer's config, not both.", "scenario")
    workload = Scenario.read_field("workload", options.get("workload"))
    config = read_trainer_config(
        [(path, read_file(path, MAX_FILE_BYTES)) for path in paths], workload, partial(_read_named_file, args)
    )
    run = ConfiguredRun(config.with_settings(**_read_local_models(args, config, paths[0])), options)
    if args.hub:
        run = run.with_settings(lookups.fetch_models(run))
    dataset = args.dataset
    if not dataset and len(config.datasets) == 1 and run.needs_dataset:
        dataset = _find_file(args, config.datasets[0].name, paths[0])
    if dataset:
        tokenizer = _find_tokenizer(args, args.model or config.model_name, paths[0])
        counted = _read_dataset(dataset, tokenizer, config.get("text_column"))
        return run.with_settings(lookups.measure_dataset(run, counted))
    return run.with_settings(lookups.fetch_examples(run)) if args.hub else run


def require_answers(run: ConfiguredRun) -> Scenario:
    """Return the run as a scenario, or raise one InputError that lists every option that it still needs."""
    if run.config.is_side_file:
        raise InputError(f"{run.config.name}: {run.notes[0]}")
    if run.needs:
        wanted = "; ".join(f"{flag_name(field)}, {reason}" for field, reason in run.needs.items())
        raise InputError(" ".join([f"{run.config.name} still needs {wanted}.", *list_shortcuts(run)]))
    return run.to_scenario()


def list_shortcuts(run: ConfiguredRun) -> Iterator[str]:
    """Yield a sentence for each option that could find some of what the run needs."""
    if run.needs_dataset:
        yield "--dataset FILE counts the examples and their length."
    if run.can_use_hub:
        yield "--hub looks up models and datasets on the Hugging Face Hub."
    if "model" in run.needs:
        yield "A size goes in --params."


def dataset_fields(args: argparse.Namespace, fields: dict[str, Any], base: Scenario | None) -> dict[str, Any]:
    """Return the fields that --dataset gives a run that has no config. Typed values override them."""
    kind = base.kind if base else WORKLOADS["sft"]
    if "workload" in fields:
        kind = WORKLOADS[Scenario.read_field("workload", fields["workload"])]
    cap = Scenario.read_field("seq_len", fields.get("seq_len", base and base.seq_len))
    dataset = _read_dataset(args.dataset, _find_tokenizer(args, args.model or ""))
    counted = lookups.measure_for_run(dataset, kind, cap)
    if fields.keys() & {"tokens_per_example", "prompt_tokens"}:
        del counted["length_is_estimated"]
    if fields.keys() & {"tokens", "steps", "dataset_tokens"}:
        del counted["examples"]
    return counted


def _find_file(args: argparse.Namespace, path: str, named_in: str) -> str | None:
    """Return the file that a config names. Its launch folder is unknown, so the config's parents are tried too."""
    for folder in (*Path(named_in).absolute().parents, Path()):
        try:
            candidate = folder / Path(path).expanduser()
            if not candidate.is_file():
                continue
        except (OSError, RuntimeError, ValueError):
            continue
        check_not_an_output(str(candidate), args)
        return str(candidate)
    return None


def _read_named_file(args: argparse.Namespace, path: str, named_in: str) -> tuple[str, bytes] | None:
    found = _find_file(args, path, named_in)
    return (found, read_file(found, MAX_FILE_BYTES)) if found else None


def _read_local_models(args: argparse.Namespace, config: TrainerConfig, path: str) -> dict[str, Setting]:
    """Return settings for the model and the teacher, if they name a folder with a config.json."""
    models = {}
    for role in config.settings.keys() & MODEL_ROLES:
        _, folder, key = config.settings[role]
        if found := _find_file(args, f"{folder}/config.json", path):
            model = read_config(read_file(found, MAX_CONFIG_BYTES), found)
            name = Path(found).resolve().parent.name[:120] or model.name
            models[role] = Setting(model.edit(name=name), folder, f"{key}, with its config.json")
    return models


def _find_tokenizer(args: argparse.Namespace, model: str, named_in: str = ".") -> Path | None:
    """Return the tokenizer.json in a model's folder, or else the one from the Hub or its cache, or None."""
    folder = model.removesuffix("config.json") or "."
    if model and (local := _find_file(args, f"{folder}/tokenizer.json", named_in)):
        return Path(local)
    return lookups.find_tokenizer(model, args.hub)


def _read_dataset(path: str, tokenizer: Path | None, text_column: str | None = None) -> "Dataset":
    from flopsheet.trainers.dataset import read_dataset

    progress = progress_bar("Counting examples")
    try:
        with Path(path).open("rb") as file:
            return read_dataset(file, Path(path).name, tokenizer, progress, text_column)
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror or 'it must be a file'}.", "dataset"
        ) from None
