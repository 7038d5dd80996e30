"""How many runs the value of a Hydra override stands for."""

import math
import re
from decimal import Decimal

from costcore.base.errors import InputError, quoted

_CALL = re.compile(r"(\w+)\s*\((.*)\)", re.DOTALL)
_NAMED = re.compile(r"(\w+)\s*=(.*)", re.DOTALL)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_WRAPPERS = ("sort", "shuffle", "tag", "int", "float", "str", "bool", "json_str")
_MAX_NESTING = 10
_STEPPED_UP_TO = 2000


def count_values(text: str, optuna: bool = False, depth: int = 0) -> int | None:
    """None for `glob`, which needs the config folder, and for an Optuna interval."""
    if depth > _MAX_NESTING:
        raise InputError(f"is nested more than {_MAX_NESTING} levels deep")
    items = _split(text)
    if len(items) > 1:
        if not all(items):
            raise InputError("has an empty value between or after its commas")
        return len(items)
    call = _CALL.fullmatch(items[0])
    if call is None or call[1] == "extend_list":
        return 1
    function, arguments = call[1], [each for each in _split(call[2]) if each]
    named = {match[1]: match[2].strip() for each in arguments if (match := _NAMED.fullmatch(each))}
    plain = [each for each in arguments if not _NAMED.fullmatch(each)]
    if function == "glob" or (function == "interval" and optuna):
        return None
    if function == "range":
        return _range_size(plain, named, optuna)
    if function == "choice" and plain:
        return len(plain)
    if function in _WRAPPERS and (
        inner := [named[key] for key in ("sweep", "list", "value") if key in named] or plain
    ):
        return (
            count_values(inner[-1], optuna, depth + 1) if function == "tag" or len(inner) == 1 else len(inner)
        )
    if function == "interval":
        raise InputError("is an interval, which only the Optuna sweeper can search")
    raise InputError(f"calls {quoted(function)} in a way that Hydra does not know")


def _split(text: str) -> list[str]:
    """At the commas that are outside quotes and brackets, and not escaped."""
    awaited: list[str] = []
    items, start, escaped = [], 0, False
    for place, char in enumerate(text):
        if escaped or char == "\\":
            escaped = not escaped
        elif awaited and char == awaited[-1]:
            awaited.pop()
        elif awaited and awaited[-1] in "'\"":
            continue
        elif char in "'\"([{":
            awaited.append(_CLOSERS.get(char, char))
        elif char in ")]}":
            raise InputError(f"has a {char} that closes nothing")
        elif char == "," and not awaited:
            items.append(text[start:place].strip())
            start = place + 1
    if awaited:
        raise InputError(f"lacks a closing {awaited[-1]}")
    return [*items, text[start:].strip()]


def _range_size(plain: list[str], named: dict[str, str], optuna: bool) -> int:
    given = dict(zip(("start", "stop", "step"), plain, strict=False)) | named
    if "stop" not in given:
        given |= {"stop": given.get("start", ""), "start": "0"}
    try:
        start, stop, step = (float(given.get(part, "1")) for part in ("start", "stop", "step"))
        span = (stop - start) / step
        size = max(math.floor(span) if optuna else math.ceil(span), 0)
    except (ValueError, ZeroDivisionError, OverflowError):
        raise InputError("needs numbers in its range, and a step that is not 0") from None
    if optuna or size > _STEPPED_UP_TO:
        return size
    # Hydra steps through a range in decimals made from floats, and their error decides the last point.
    at, end, size = Decimal(start), Decimal(stop), 0
    while (at < end if step > 0 else at > end) and size <= _STEPPED_UP_TO:
        at, size = at + Decimal(step), size + 1
    return size
