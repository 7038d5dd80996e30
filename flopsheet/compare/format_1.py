"""Migrates a format 1 study when it is opened: fills in its defaults, and labels its example data."""

from contextlib import suppress
from typing import Any

from costcore.base.documents import FrozenDefaults, with_defaults

DEFAULTS: FrozenDefaults = {
    "": {"title": "Comparison", "accounting": {}, "curve_view": {}, "demand": {}},
    "accounting": {"boundary": "final"},
    "curves": {"metric": "quality", "resource": "steps"},
    "curve_view": {"direction": "max", "resource": "steps"},
    "options": {"feasible": True},
    "demand": {"low": 50_000.0, "high": 500_000.0},
}
_COLUMNS = ("Quality", "Final run (GPU-h)", "Search (GPU-h)", "Serving p95 (ms)", "Cost")
_METHODS = {
    "A": (80, 10, 5, 40, None),
    "B": (82, 20, 100, 90, None),
    "C": (79, 15, 0, 30, None),
    "U": (83, None, None, 60, 2),
    "V": (84, None, None, 40, 3),
    "Tuned": (81, 8, 90, None, None),
    "Plain": (81, 12, 10, None, None),
}
_CURVES = ([50, 64, 73, 78.5, 82, 85, 87.5, 89], [50, 70, 79, 83, 85, 85.8, 86.2, 86.4])
_OPTIONS = (["Distilled", 500, 0.001], ["Off the shelf", 100, 0.003])


def migrate(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the fields in the current format. Format 1 had no labels, so examples are recognized by their values."""
    study = with_defaults(stored, DEFAULTS)
    # If a field has the wrong shape, validation reports it afterward.
    with suppress(AttributeError, LookupError, TypeError):
        flags = [_is_example_method(study, row) for row in range(len(study.get("methods", ())))]
        if any(flags):
            study.setdefault("invented_methods", flags)
        for curve in study.get("curves", ()):
            curve.setdefault("invented", curve["y"] in _CURVES)
        for option in study.get("options", ()):
            option.setdefault(
                "invented", [option["name"], option["fixed"], option["per_request"]] in _OPTIONS
            )
    return study


def _is_example_method(study: dict[str, Any], row: int) -> bool:
    """Compare only the example's columns that remain, since the user may have added or removed some."""
    example = zip(_COLUMNS, _METHODS.get(study["methods"][row], ()), strict=False)
    columns = study["columns"]
    matches = [
        columns[name][row] == value for name, value in example if value is not None and name in columns
    ]
    return len(matches) > 1 and all(matches)
