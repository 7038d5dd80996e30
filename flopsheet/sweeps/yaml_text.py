"""YAML as data only, with limits that are checked before anything is built."""

import re
from typing import Any

import yaml

from costcore.base.errors import InputError, quoted
from flopsheet.sweeps.found import ask_runs

MAX_DEPTH = 40
MAX_VALUES = 100_000


# libyaml's parser, where PyYAML has it, gets through a megabyte ten times as fast.
_Loader: Any = type("_Loader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {})
# PyYAML leaves `1e-4` as text; people mean a number.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)


def read_yaml(text: str, name: str) -> Any:
    try:
        _check_limits(text, name)
        roots = [root for root in yaml.compose_all(text, _Loader) if root.value]
        _check_is_one_sweep(roots)
        return _Loader("").construct_document(roots[0]) if roots else None
    except InputError:
        raise
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise InputError(
            f"{name}{place}: not valid YAML ({' '.join(str(error.problem).split())[:120]})."
        ) from None
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError, OverflowError):
        # A scalar's constructor raises whatever its conversion does.
        raise InputError(f"{name} holds a value or character that is not valid YAML.") from None


def _check_is_one_sweep(roots: list[yaml.Node]) -> None:
    if len(roots) > 1:
        raise ask_runs(
            f"A second YAML document starts on line {roots[1].start_mark.line + 1}, and a sweep has one."
        )
    pairs = roots[0].value if roots and isinstance(roots[0], yaml.MappingNode) else []
    seen = set()
    for key in (key for key, _ in pairs if isinstance(key, yaml.ScalarNode)):
        if key.value in seen:
            raise ask_runs(
                f"Line {key.start_mark.line + 1} sets {quoted(key.value)} again, as a second sweep would."
            )
        seen.add(key.value)


def _check_limits(text: str, name: str) -> None:
    """Counts values and depth as they would be with every alias written out."""
    anchored: dict[str | None, tuple[int, int]] = {}
    # Each open node's anchor, the count before it, and the greatest depth inside it.
    open_nodes: list[list[Any]] = []
    values = 0
    for event in yaml.parse(text, _Loader):
        deepest = len(open_nodes)
        if isinstance(event, yaml.CollectionStartEvent):
            # Until it is closed, an alias to this node would be a loop.
            anchored[event.anchor] = (MAX_VALUES, 0)
            open_nodes.append([event.anchor, values, deepest])
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, deepest = open_nodes.pop()
            anchored[anchor] = (values - before, deepest - len(open_nodes))
        elif isinstance(event, yaml.AliasEvent):
            size, height = anchored.get(event.anchor, (1, 0))
            values, deepest = values + size, deepest + height
        elif isinstance(event, yaml.ScalarEvent):
            # A number in base 60, such as 1:30:00, takes longer to build with every colon.
            anchored[event.anchor] = (1 + len(event.value) // 100 + event.value.count(":") ** 2 // 100, 0)
            values += anchored[event.anchor][0]
        if open_nodes:
            open_nodes[-1][2] = max(open_nodes[-1][2], deepest)
        if values > MAX_VALUES:
            raise InputError(
                f"{name} has more than {MAX_VALUES:,} values once its aliases are expanded, the limit."
            )
        if deepest > MAX_DEPTH:
            raise InputError(f"{name} is nested more than {MAX_DEPTH} levels deep, the limit.")
