"""The defaults that format 1 left out of a stored request. They are filled in when it is opened."""

from costcore.base.documents import FrozenDefaults

SWEEP_DEFAULTS: FrozenDefaults = {
    "sweeps": {"name": "Sweep", "data_multiplier": 1.0, "failed_share": 0.0, "repeats": 1, "note": ""},
    "sweeps.axes": {"locked": False},
}
DEFAULTS: FrozenDefaults = {
    "": {"purpose": "Compute request", "rerun_allowance": 0.0, "capacity": "on-demand"},
    "runs": {"version": 1},
    **SWEEP_DEFAULTS,
}
