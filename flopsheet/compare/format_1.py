"""What format 1 meant by a study's missing fields."""

from costcore.base.documents import FrozenDefaults

DEFAULTS: FrozenDefaults = {
    "": {"title": "Comparison", "accounting": {}, "curve_view": {}, "demand": {}},
    "accounting": {"boundary": "final"},
    "curves": {"metric": "quality", "resource": "steps"},
    "curve_view": {"direction": "max", "resource": "steps"},
    "options": {"feasible": True},
    "demand": {"low": 50_000.0, "high": 500_000.0},
}
