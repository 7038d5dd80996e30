"""The JSON fields that `sweep` and `plan` share."""

from collections.abc import Sequence
from typing import Any

from costcore.planning.odds import Range
from costcore.planning.timeline import Timeline


def range_fields(gpu_hours: Range, cost_usd: Range | None) -> dict[str, Any]:
    """Return `likely`, `low` and `high`, each with its GPU-hours and cost. The cost may be unknown."""
    return {
        end: {"gpu_hours": getattr(gpu_hours, end), "cost_usd": cost_usd and getattr(cost_usd, end)}
        for end in ("likely", "low", "high")
    }


def timeline_fields(
    timeline: Timeline, gpu_hours: Sequence[float], costs_usd: Sequence[float] | None
) -> dict[str, Any]:
    """Return the duration, the finish date and each month's amounts, given those of each part."""
    usd_by_month = [None] * len(timeline.months)
    if costs_usd is not None:
        usd_by_month = timeline.by_month(costs_usd).tolist()
    months = zip(timeline.months, timeline.by_month(gpu_hours).tolist(), usd_by_month, strict=True)
    return {
        "wall_hours": timeline.wall_hours,
        "finish_date": timeline.last_day and timeline.last_day.isoformat(),
        "months": [
            {"month": f"{month:%Y-%m}", "gpu_hours": hours, "cost_usd": usd} for month, hours, usd in months
        ],
    }
