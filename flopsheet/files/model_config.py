"""Read a Hugging Face config.json."""

from pathlib import PurePath

from costcore.base.errors import InputError
from costcore.catalog.architecture import Architecture
from costcore.catalog.models import from_config
from flopsheet.files.text import read_json

MAX_CONFIG_BYTES = 5_000_000


def read_config(content: bytes | str, name: str = "config.json") -> Architecture:
    """Return the architecture in a model config. It is named after the file, unless that is `config.json`."""
    config = read_json(content, name, MAX_CONFIG_BYTES)
    if not isinstance(config, dict):
        raise InputError(f"{name} is not a model config: it must contain one JSON object.")
    model_name = PurePath(name).stem or "your model"
    if model_name == "config":
        model_name = f"your {config.get('model_type', 'uploaded')} model"
    try:
        return from_config(config, model_name)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
