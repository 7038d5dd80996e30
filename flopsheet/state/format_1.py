"""Migrate a link in format 1, which left out every value that equaled its default at the time."""

from typing import Any

from costcore.base.documents import FrozenDefaults, with_defaults
from costcore.planning.capacity import ASSUMED_JOB_RATE
from costcore.planning.scale_up import ScaleUp
from flopsheet.requests.format_1 import SWEEP_DEFAULTS
from flopsheet.state.app_state import AppState

_FIRST_SWEEP = {
    "name": "Tuning",
    "axes": [
        {"name": "learning rate", "count": 5},
        {"name": "regularisation", "count": 4},
        {"name": "seed", "count": 3},
    ],
    "gpu_hours": 4.0,
    "price": 3.0,
}
_PARTS: FrozenDefaults = {
    "scale_up": {
        "pilot_usd": 720.0,
        "scale": 10.0,
        "k": 1.2,
        "grows": "Model or data",
        "axes": "Linear",
    },
    "search": {
        "deadline": 336.0,
        "confidence": 0.8,
        "capacity": "any",
        "max_gpus": 16_384,
        "only_this_gpu": False,
    },
    "capacity": {"interrupt_every": 24.0},
    "ownership": {
        "share_used": 0.6,
        "discount": 0.0,
        "life_years": 4.0,
        "usd_per_kwh": 0.12,
        "upkeep_usd": 0.0,
        "idle_power": 0.15,
    },
    "halving": {"eta": 3, "cuts": 2},
    "queue": {
        "workload": "Three teams",
        "seed": 1,
        "gpus": 512,
        "first": [],
        "second": ["Priority", "Backfill", "Preemption"],
        "checkpoint_every": 1.0,
        "joins": True,
        "own_team": "you",
        "own_priority": 1.0,
        "own_checkpoint_every": 24.0,
        "own_submit": 240.0,
    },
    "practice": {"lesson": "6nd", "seed": 1, "questions": 6},
}
_DEFAULTS: FrozenDefaults = {
    "": {
        "budget": 5000.0,
        "spent": 0.0,
        "textbook_curve": False,
        "sweeps": [_FIRST_SWEEP],
        "open_sweep": 0,
        **{part: {} for part in _PARTS},
    },
    **_PARTS,
    **SWEEP_DEFAULTS,
    "search.own_offers": {"provider": "your list"},
    # Each of these documents migrates itself.
    **{part: {"version": 1} for part in ("run", "pinned", "study")},
}


def migrate(stored: dict[str, Any]) -> AppState:
    """Return the current AppState for the fields of a format 1 link."""
    app_state = AppState.build(**with_defaults(stored, _DEFAULTS))
    capacity = app_state.capacity
    if "interrupt_every" not in stored.get("capacity", {}):
        capacity = capacity.edit(interrupt_origin=ASSUMED_JOB_RATE)
    return app_state.edit(capacity=capacity, scale_up=_mark_if_fitted(app_state.scale_up))


def _mark_if_fitted(plan: ScaleUp) -> ScaleUp:
    """Mark the curve as fitted if its values match a fit to its pilots. Format 1 had no flag for that."""
    refitted = plan.with_pilots([dict(pilot) for pilot in plan.pilots])
    return refitted if (refitted.k, refitted.pilot_usd) == (plan.k, plan.pilot_usd) else plan
