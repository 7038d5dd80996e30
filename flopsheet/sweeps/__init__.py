"""Readers of sweep files: W&B YAML, Hydra configs, shell scripts and sbatch arrays."""

import re
from typing import Any

import yaml

from costcore.base.errors import InputError, quoted
from flopsheet.files.questions import Question
from flopsheet.files.text import decode, read_json
from flopsheet.files.yaml_text import read_yaml
from flopsheet.sweeps import hydra, sbatch, script, wandb
from flopsheet.sweeps.parsed_sweep import ParsedSweep, ask_runs

MAX_SWEEP_BYTES = 1_000_000

_LOOKS_LIKE_YAML = re.compile(
    r"""\A\s*\{|^[ \t]*["']?(method|parameters|hydra|defaults)["']?[ \t]*:""", re.MULTILINE | re.IGNORECASE
)
_LOOKS_LIKE_SHELL = re.compile(
    r"\A#!|python|sbatch|wandb agent|\bdo\s|\.py\b|(?<!\S)(-m|--multirun)(?!\S)|hydra\.mode="
)
_SBATCH_LINE = re.compile(r"^[ \t]*#SBATCH(?![\w,.])", re.MULTILINE)
# If a heredoc starts before the first #SBATCH line, the directives belong to a job that the script submits.
_HEREDOC_FIRST = re.compile(r"(?:(?![ \t]*#SBATCH).*\n)*?[^#\n]*<<")


def read_sweeps(content: bytes | str, name: str) -> list[ParsedSweep]:
    """Return the sweeps in a file, whose format is detected from its content.

    A script gives one sweep for each multirun. Questions are kept in the result, and `as_sweep` raises them.
    """
    text = decode(content, name, MAX_SWEEP_BYTES).replace("\u00a0", " ")
    try:
        sweeps = _read_format(text, _load_config(text, name), name)
    except Question as question:
        return [ParsedSweep("Sweep", {}, runs_question=question)]
    if not sweeps:
        raise InputError(
            f"{name} is not a sweep file. Flopsheet reads W&B sweep YAML (method and parameters), "
            "Hydra multiruns (hydra.sweeper.params, or a command with -m) and sbatch scripts (#SBATCH)."
        )
    return sweeps


def _load_config(text: str, name: str) -> Any:
    """Return the text as JSON or YAML data, or None if it is a script."""
    if _SBATCH_LINE.search(text) or text.startswith("#!") or not _LOOKS_LIKE_YAML.search(text):
        return None
    if re.match(r'\s*\{\s*"', text):
        return read_json(text, name, MAX_SWEEP_BYTES)
    return read_yaml(text, name, _check_single_sweep)


def _check_single_sweep(document: yaml.Node, *others: yaml.Node) -> None:
    if others:
        raise ask_runs(f"A second YAML document starts on line {others[0].start_mark.line + 1}.")
    if not isinstance(document, yaml.MappingNode):
        return
    seen = set()
    for key, _ in document.value:
        if key.value in seen:
            raise ask_runs(
                f"Line {key.start_mark.line + 1} sets {quoted(key.value)} again, so the file may contain two sweeps."
            )
        seen.add(key.value)


def _read_format(text: str, config: Any, name: str) -> list[ParsedSweep]:
    """Call the reader for the file's format, and put the file's name in its errors."""
    try:
        if isinstance(config, dict):
            lowercased = {str(key).lower(): value for key, value in config.items()}
            if "hydra" in lowercased or ("defaults" in lowercased and "parameters" not in lowercased):
                return [hydra.read_config(config | lowercased)]
            return [wandb.read_config(lowercased)]
        if _SBATCH_LINE.search(text) and not _HEREDOC_FIRST.match(text):
            return [script.add_task_runs(sbatch.read_directives(text), text)]
        return script.read_script(text) if _LOOKS_LIKE_SHELL.search(text) else []
    except Question:
        raise
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply to read.") from None
