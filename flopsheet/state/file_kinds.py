"""Tells by its content what kind of file a user has given."""

import json
import re
from contextlib import suppress
from typing import Literal

from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.base.errors import InputError, quoted
from costcore.estimator.scenario import Scenario
from flopsheet.files.text import decode, is_parquet

FileKind = Literal["trainer", "model", "scenario", "sweep", "plan", "log", "dataset"]

_TABLE_NAME = re.compile(r".*\.(jsonl|ndjson|csv|tsv)(\.gz|\.zip)?", re.IGNORECASE)
_RECORDS = re.compile(r"\s*+(\[\s*+\{|\{.*\}[ \t\r]*+\n\s*+\{)")
_SCRIPT_SIGN = re.compile(r"\A#!|\.py\b.{0,200} (-m|--multirun)\b")
_SCENARIO_KEYS = {"tokens", "params", "gpu_hours", "examples", "samples", "audio_hours", "run_time"}
_OTHER_DOCUMENTS = {"request": "Plan", "study": "Compare"}


def identify_json(content: bytes | str) -> FileKind | None:
    """Return "scenario" or "model" for such a JSON file, and None for anything else."""
    try:
        fields = json.loads(decode(content, "", MAX_DOCUMENT_BYTES))
    except (ValueError, RecursionError):
        return None
    if not isinstance(fields, dict) or fields.keys() & {"base_model", "model_name_or_path"}:
        return None
    kind = str(fields.get("kind", "")).strip().lower()
    if kind in _OTHER_DOCUMENTS:
        raise InputError(f"This is a {quoted(kind)} file. Open it on the {_OTHER_DOCUMENTS[kind]} page.")
    if fields.keys() & {"model_type", "architectures", "hidden_size"}:
        return "model"
    if kind == Scenario.noun or fields.keys() & _SCENARIO_KEYS:
        return "scenario"
    return None


def identify(content: bytes, name: str) -> FileKind:
    """Return the kind of any file, or raise an InputError that says what is wrong with it."""
    # These are slow to import, and a command needs only the function above.
    from flopsheet.plans.reader import looks_like_plan
    from flopsheet.sweeps import read_sweeps
    from flopsheet.tracking import looks_like_log
    from flopsheet.trainers.config_files import SeveralRunsError, list_formats, read_config_file

    if is_parquet(content):
        return "dataset"
    # A large file is a log or a dataset, and its start tells which.
    is_large = len(content) > MAX_DOCUMENT_BYTES
    text = (
        content[:MAX_DOCUMENT_BYTES].decode(errors="replace")
        if is_large
        else decode(content, name, len(content))
    )
    if looks_like_log(text):
        return "log"
    if looks_like_plan(text) and not is_large and not _TABLE_NAME.fullmatch(name):
        return "plan"
    if _TABLE_NAME.fullmatch(name) or _RECORDS.match(text):
        return "dataset"
    if kind := identify_json(content):
        return kind
    try:
        file = read_config_file(content, name)
    except SeveralRunsError:
        return "sweep"
    if file:
        return "trainer"
    with suppress(InputError):
        # Any text that mentions Python would pass as a script that needs a count.
        if _SCRIPT_SIGN.search(text) or any(sweep.axes or sweep.runs for sweep in read_sweeps(content, name)):
            return "sweep"
    raise InputError(
        f"{name} is in no known format. Flopsheet reads configs and launch scripts of {list_formats()}; "
        "a model's config.json; a scenario; a sweep; a plan; a training log; and a dataset in JSONL, JSON, CSV "
        "or Parquet."
    )


def is_trainer_config(content: bytes, name: str) -> bool:
    """Return whether a file is a trainer's config or launch script."""
    with suppress(InputError):
        return identify(content, name) == "trainer"
    return False
