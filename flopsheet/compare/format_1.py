"""What format 1 meant by a study's missing fields, and the examples that it stored as if they were the user's."""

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


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """That format knew its examples only by their values."""
    study = with_defaults(stored, DEFAULTS)
    try:
        invented = [_is_an_example(study, row) for row in range(len(study.get("methods", ())))]
        marks = {
            "invented_methods": invented if any(invented) else (),
            "curves": [{"invented": each["y"] in _CURVES, **each} for each in study.get("curves", ())],
            "options": [
                {"invented": [each["name"], each["fixed"], each["per_request"]] in _OPTIONS, **each}
                for each in study.get("options", ())
            ],
        }
    except (AttributeError, LookupError, TypeError):
        return study  # Validation names what has the wrong shape.
    return {**study, **marks, "invented_methods": study.get("invented_methods", marks["invented_methods"])}


def _is_an_example(study: dict[str, Any], row: int) -> bool:
    """Columns may have been added or removed since."""
    figures = zip(_COLUMNS, _METHODS.get(study["methods"][row], ()), strict=False)
    columns = study["columns"]
    kept = [columns[name][row] == value for name, value in figures if value is not None and name in columns]
    return len(kept) > 1 and all(kept)
