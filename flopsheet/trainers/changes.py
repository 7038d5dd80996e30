"""Splits the difference in cost between two configs among the settings that changed."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from costcore.base.errors import InputError
from flopsheet.trainers.runs import ConfiguredRun
from flopsheet.trainers.settings import DECLARED, DEFAULT

NOT_SET = "not set"
# Any other text might be a secret, and a diff may be posted in public.
_SAFE_TO_SHOW = re.compile(r"true|[\d.]{1,5}")
_DATA_SETTINGS = ("datasets", "max_examples", "held_out")


class Change(NamedTuple):
    """One changed setting. `change_usd` is None if it is not modeled, or is valid only with the next change."""

    setting: str
    key: str
    before: str
    after: str
    change_usd: float | None
    is_modeled: bool = True


def list_changes(
    old: ConfiguredRun, new: ConfiguredRun, price: Callable[[ConfiguredRun], float]
) -> list[Change]:
    """Return the changes. They are applied one after another, so their effects add up to the whole difference."""
    changes = []
    settings, cost = dict(old.config.settings), price(old)
    for name in DECLARED:
        before, after = old.config.settings.get(name), new.config.settings.get(name)
        if (before and before[:2]) == (after and after[:2]):
            continue
        settings.pop(name, None)
        if after:
            settings[name] = after
        effect = None
        with suppress(InputError):
            effect = price(ConfiguredRun(replace(new.config, settings=dict(settings)), new.options)) - cost
            cost += effect
        key = next((side.source for side in (after, before) if side and side.source != DEFAULT), DEFAULT)
        # With a typed number of examples, other data is not priced.
        is_modeled = bool(effect) or not (name in _DATA_SETTINGS and "examples" in new.options)
        texts = (side.text if side else NOT_SET for side in (before, after))
        changes.append(
            Change(
                DECLARED[name].label,
                key,
                next(texts),
                next(texts),
                effect if is_modeled else None,
                is_modeled,
            )
        )
    return [*changes, *_list_unread_changes(old, new)]


def _list_unread_changes(old: ConfiguredRun, new: ConfiguredRun) -> Iterator[Change]:
    for key in old.config.unread | new.config.unread:
        before, after = old.config.unread.get(key), new.config.unread.get(key)
        if before != after:
            yield Change(
                key, key, _show(before, "set"), _show(after, "changed" if before else "set"), None, False
            )


def _show(value: str | None, otherwise: str) -> str:
    if value is None:
        return NOT_SET
    return value if _SAFE_TO_SHOW.fullmatch(value) else otherwise
