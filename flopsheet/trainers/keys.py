"""A YAML, JSON or TOML file as flat keys, such as `train.max_steps`, with their values as text."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any

from costcore.base.documents import parse_json, reporting_bad_json
from costcore.base.errors import InputError
from flopsheet.files.yaml_text import MAX_DEPTH, MAX_VALUES, read_yaml

Keys = dict[str, str]

GROUP = "(group)"  # the value of a key that has keys of its own
NULL = "null"

_JSON = re.compile(r'\s*\{\s*["}]')
_TOML_TABLE = re.compile(r"^[ \t]*\[[\w.]+\][ \t]*(#.*)?\n\s*(#.*\n\s*)*[\w-]+ *=", re.MULTILINE)
_YAML_KEY = re.compile(r"""\A\s*\{|^[ \t]*["']?[\w.-]+["']?[ \t]*:(\s|$)""", re.MULTILINE)
_INTERPOLATION = re.compile(r"\$\{([\w.]+)\}")
_URL_SECRETS = re.compile(r"(?<=://)[^/@\s]*@|(?<=\w)\?\w+=\S*")
_MAX_VALUE_CHARS = 400
_MAX_DOTS_IN_A_LINE = 1000


def read_keys(text: str, name: str) -> Keys | None:
    """Return the keys of a config file, or None if the text is not one. `${other.key}` is filled in."""
    if _JSON.match(text) or name.lower().endswith(".json"):
        data = parse_json(text, name)
    elif _TOML_TABLE.search(text):
        data = _read_toml(text, name)
    elif _YAML_KEY.search(text):
        data = read_yaml(text, name, lambda _, *others: _check_one_document(others, name))
    else:
        return None
    if not isinstance(data, dict):
        return None
    keys: Keys = {}
    with reporting_bad_json(name):  # A number may have too many digits to print.
        for key, value in _flatten(data, [], name):
            keys[key] = clean_value(value)
            if len(keys) > MAX_VALUES:
                raise InputError(f"{name} exceeds the limit of {MAX_VALUES:,} values.")
    return {key: _interpolate(value, keys) for key, value in keys.items()}


def clean_value(text: str) -> str:
    """Return a value that may be shown and stored: short, valid Unicode, and without a URL's password or query."""
    return _URL_SECRETS.sub("", text[:_MAX_VALUE_CHARS].encode(errors="replace").decode())


def normalize_key(key: str) -> str:
    """Return a key or a flag in the one spelling that the trainers' entries use."""
    return clean_value(key[:100]).strip().lstrip("-+").lower().replace("-", "_")


def is_set(value: str | None) -> bool:
    """Return whether a value turns its key on."""
    return value is not None and value.lower() not in ("", NULL, "none", "false", "no", "0", "0.0", "-1")


def _read_toml(text: str, name: str) -> Any:
    # The parser takes quadratic time on a key such as a.a.a...
    if any(line.count(".") > _MAX_DOTS_IN_A_LINE for line in text.split("\n")):
        raise InputError(f"{name} is nested too deeply to read.")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{name}: not valid TOML ({error}).") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply to read.") from None


def _check_one_document(others: tuple[Any, ...], name: str) -> None:
    if others:
        raise InputError(f"{name}: a second YAML document starts on line {others[0].start_mark.line + 1}.")


def _flatten(value: Any, path: list[str], name: str) -> Iterator[tuple[str, str]]:
    """Yield each key below `path` with its value. A list of plain values becomes one value, joined by commas."""
    if len(path) > MAX_DEPTH:
        raise InputError(f"{name} is nested more than {MAX_DEPTH} levels deep, which is the limit.")
    key = ".".join(path)
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        value = dict(enumerate(value))
    if value is None or value in ({}, []):
        yield key, NULL
    elif isinstance(value, dict):
        if path:
            yield key, GROUP
        for child, item in value.items():
            yield from _flatten(item, [*path, normalize_key(str(child))], name)
    elif isinstance(value, list):
        yield key, ",".join(map(str, value))
    elif isinstance(value, bool):
        yield key, str(value).lower()
    else:
        yield key, str(value).strip()


def _interpolate(value: str, keys: Keys) -> str:
    filled = _INTERPOLATION.sub(lambda match: keys.get(match[1].lower(), match[0]), value)
    return filled[:_MAX_VALUE_CHARS]
