"""Sweep files, recognised by content: W&B YAML, Hydra configs, shell scripts and sbatch arrays."""

import re
from typing import Any

from costcore.base.errors import InputError
from flopsheet.files.questions import Question
from flopsheet.files.text import decode, read_json
from flopsheet.sweeps import hydra, sbatch, script, wandb
from flopsheet.sweeps.found import FoundSweep
from flopsheet.sweeps.yaml_text import read_yaml

MAX_SWEEP_BYTES = 1_000_000

_YAML_KEY = re.compile(
    r"""^[ \t]*["']?(method|parameters|hydra|defaults)["']?[ \t]*:""", re.MULTILINE | re.IGNORECASE
)
_LAUNCH = re.compile(
    r"\A#!|python|sbatch|wandb agent|\bdo\s|\.py\b|(?<!\S)(-m|--multirun)(?!\S)|hydra\.mode="
)
# Its first directive comes after a heredoc has begun, so it is one of the job that it writes.
_SUBMITS_A_TEMPLATE = re.compile(r"(?:(?![ \t]*#SBATCH).*\n)*?[^#\n]*<<")


def read_sweeps(content: bytes | str, name: str) -> list[FoundSweep]:
    """One sweep, or one for each multirun of a script. What cannot be counted is asked by `as_sweep`."""
    text = decode(content, name, MAX_SWEEP_BYTES).replace("\u00a0", " ")
    try:
        found = _read(text, _document(text, name), name)
    except Question as question:
        return [FoundSweep("Sweep", {}, unbounded=str(question))]
    if not found:
        raise InputError(
            f"{name} is not a sweep that Flopsheet knows. It reads W&B sweep YAML (method and parameters), "
            "Hydra multiruns (hydra.sweeper.params, or a command with -m) and sbatch scripts (#SBATCH)."
        )
    return found


def _document(text: str, name: str) -> Any:
    if sbatch.is_script(text) or text.startswith("#!"):
        return None
    if re.match(r'\s*\{\s*"', text):
        return read_json(text, name, MAX_SWEEP_BYTES)
    return read_yaml(text, name) if _YAML_KEY.search(text) or text.lstrip().startswith("{") else None


def _read(text: str, document: Any, name: str) -> list[FoundSweep]:
    try:
        if isinstance(document, dict):
            keys = {str(key).lower(): value for key, value in document.items()}
            if "hydra" in keys or ("defaults" in keys and "parameters" not in keys):
                return [hydra.from_config(document | keys)]
            return [wandb.read(keys)]
        if sbatch.is_script(text) and not _SUBMITS_A_TEMPLATE.match(text):
            return [script.within(sbatch.read(text), text)]
        return script.read(text) if _LAUNCH.search(text) else []
    except Question:
        raise
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply to read.") from None
