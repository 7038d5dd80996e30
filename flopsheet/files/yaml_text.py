"""Safe YAML loading, with size limits that are checked before any value is built."""

import re
from collections.abc import Callable
from typing import Any

import yaml

from costcore.base.errors import InputError

MAX_DEPTH = 40
MAX_VALUES = 100_000

# libyaml's parser is ten times as fast, where PyYAML has it. The subclass keeps the resolver below private.
_Loader: Any = type("_Loader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {})
# PyYAML reads `1e-4` as text, but people mean a number.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)


def read_yaml(text: str, name: str, check: Callable[..., None]) -> Any:
    """Return the data in a YAML file's first document, or None if it is empty. `check` gets each document's node."""
    try:
        _check_limits(text, name)
        documents = [node for node in yaml.compose_all(text, _Loader) if node.value]
        if not documents:
            return None
        check(*documents)
        return _Loader("").construct_document(documents[0])
    except InputError:
        raise
    except yaml.MarkedYAMLError as error:
        if mark := error.problem_mark:
            name += f", line {mark.line + 1}, column {mark.column + 1}"
        raise InputError(f"{name}: not valid YAML ({str(error.problem)[:120]}).") from None
    except Exception:
        # A scalar's constructor raises whatever its conversion raises.
        raise InputError(f"{name} has a value or character that is not valid YAML.") from None


def _check_limits(text: str, name: str) -> None:
    """Raise InputError if the file is nested too deeply, or is too large once its aliases are expanded."""
    size_by_anchor: dict[str | None, int] = {}
    open_collections = []  # the anchor of each, and the count of values before it
    values = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            # Until the collection ends, an alias to it would be an endless loop.
            size_by_anchor[event.anchor] = MAX_VALUES
            open_collections.append((event.anchor, values))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before = open_collections.pop()
            size_by_anchor[anchor] = values - values_before
        elif isinstance(event, yaml.AliasEvent):
            values += size_by_anchor.get(event.anchor, 1)
        elif isinstance(event, yaml.ScalarEvent):
            # A base-60 number such as 1:30:00 takes quadratic time to build.
            size_by_anchor[event.anchor] = 1 + len(event.value) // 100 + event.value.count(":") ** 2 // 100
            values += size_by_anchor[event.anchor]
        if values > MAX_VALUES:
            raise InputError(
                f"{name} exceeds the limit of {MAX_VALUES:,} values once its aliases are expanded."
            )
        if len(open_collections) > MAX_DEPTH:
            raise InputError(f"{name} is nested more than {MAX_DEPTH} levels deep, which is the limit.")
