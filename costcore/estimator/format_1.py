"""A scenario stored in format 1, brought up to format 2."""

from typing import Any

from costcore.base.documents import FrozenDefaults, with_defaults

_DEFAULTS: FrozenDefaults = {
    "": {"method": "full", "gpu": "h100-sxm", "grid": "world"},
    "model": {"note": ""},
}


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    return with_defaults(stored, _DEFAULTS)
