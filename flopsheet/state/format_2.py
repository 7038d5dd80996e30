"""Converts the fields of a link in format 1 or 2 that format 3 has moved."""

from typing import Any

from costcore.base.documents import with_defaults

_MODEL_BUDGET, _LOSS_LAW = 5000.0, "Besiroglu et al. 2024"


def upgraded(stored: dict[str, Any], version: int) -> dict[str, Any]:
    """Return the fields with the best model's inputs in one place, and with requests marked to migrate themselves."""
    requests = {part: {"version": version} for part in ("request", "other_requests")}
    fields = with_defaults(stored, {"": {}, **requests})
    # The earliest of these links have one budget, for the month and for the model.
    goal = {"budget": fields.pop("model_budget", fields.get("budget", _MODEL_BUDGET)), "loss_law": _LOSS_LAW}
    scale_up = fields.get("scale_up")
    if isinstance(scale_up, dict) and "loss_law" in scale_up:
        goal["loss_law"] = scale_up.pop("loss_law")
    return {**fields, "best_model": goal}
