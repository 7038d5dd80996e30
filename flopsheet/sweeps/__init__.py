"""Sweep files, recognised by content: W&B YAML, Hydra multiruns and sbatch arrays."""

import re

from costcore.base.errors import InputError
from flopsheet.sweeps import hydra, sbatch, shell, wandb
from flopsheet.sweeps.found import FoundSweep
from flopsheet.sweeps.yaml_text import read_yaml
from flopsheet.tables.text import decode, read_json

MAX_SWEEP_BYTES = 1_000_000

_YAML_KEY = re.compile(
    r"""^\s*["']?(method|parameters|hydra|defaults)["']?\s*:""", re.MULTILINE | re.IGNORECASE
)


def read_sweeps(content: bytes | str, name: str) -> list[FoundSweep]:
    """One sweep, or one for each multirun command of a script."""
    text = decode(content, name, MAX_SWEEP_BYTES).replace("\u00a0", " ")
    document = None
    if not sbatch.is_script(text):
        if text.lstrip().startswith('{"') or re.match(r'\s*\{\s+"', text):
            document = read_json(text, name, MAX_SWEEP_BYTES)
        elif _YAML_KEY.search(text) or text.lstrip().startswith("{"):
            document = read_yaml(text, name)
    try:
        if sbatch.is_script(text):
            return [sbatch.read(text)]
        if isinstance(document, dict):
            keys = {str(key).lower(): value for key, value in document.items()}
            return [
                hydra.from_config(keys)
                if keys.keys() & {"hydra", "defaults"} and "parameters" not in keys
                else wandb.read(keys)
            ]
        if commands := shell.multirun_commands(text):
            return [hydra.from_command(command) for command in commands]
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply to read.") from None
    raise InputError(
        f"{name} is not a sweep that Flopsheet knows. It reads W&B sweep YAML (method and parameters), "
        "Hydra multiruns (hydra.sweeper.params, or a command with -m) and sbatch scripts (#SBATCH)."
    )
