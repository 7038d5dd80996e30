"""The Queue page's charts: a schedule as blocks of GPUs over time, and mean waits by group."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from costcore.base import display
from flopsheet.queue.jobs import QueuedJob
from flopsheet.queue.scheduler import Attempt
from flopsheet.queue.simulation import Simulation
from pages.ui.charts import (
    BLUE,
    GRAY,
    ORANGE,
    PURPLE,
    RED,
    TEAL,
    Canvas,
    Chart,
    ChartAxis,
    faint,
    literal,
    row_axis,
)

_MAX_ATTEMPTS_DRAWN = 2500
_MAX_TOOLTIPS = 300
_MAX_GROUPS = 10
_TEAM_STYLES = ((BLUE, ""), (TEAL, "/"), (PURPLE, "."), (GRAY, "x"))  # color and fill pattern


def build_timeline(side: str, simulation: Simulation, own_job: QueuedJob | None, end_hours: float) -> Chart:
    """Return a chart of which team uses which GPUs when. A long trace shows only the total in use."""
    pool, attempts = simulation.rules.gpus, simulation.attempts
    unit, unit_hours = _choose_time_unit(end_hours)
    x = ChartAxis(f"Time ({unit})", display.count, 0, max(end_hours / unit_hours, 1e-3))
    canvas = Canvas(x, ChartAxis("GPUs in use", display.count, 0, pool), 290, legend=True)
    if len(attempts) > _MAX_ATTEMPTS_DRAWN or pool * len(attempts) > 2e7:
        snapshots = simulation.history[:: len(simulation.history) // 1000 + 1]
        times = [snapshot.hours / unit_hours for snapshot in snapshots]
        in_use = [pool - snapshot.free_gpus for snapshot in snapshots]
        canvas.line(
            times, in_use, BLUE, "In use", width=1, shape="hv", fill="tozeroy", fillcolor=faint(BLUE, 0.4)
        )
    else:
        _draw_blocks(canvas, simulation, own_job, unit_hours)
    summary = f"Policy {side} ({simulation.rules.name})."
    if own_job and own_job not in simulation.rejected:
        canvas.vertical(own_job.submit_hours / unit_hours, "", ORANGE)
        summary += " The dashed line shows when you submit."
    if simulation.preemptions:
        summary += " Crosses show preemptions."
    columns = {"job_id": [simulation.jobs[attempt.job].name for attempt in attempts]}
    for field in ("queued_hours", "start_hours", "end_hours", "lost_hours"):
        columns[field] = [getattr(attempt, field) for attempt in attempts]
    return Chart(f"timeline-{side}", summary, canvas, columns)


def _draw_blocks(
    canvas: Canvas, simulation: Simulation, own_job: QueuedJob | None, unit_hours: float
) -> None:
    teams = sorted({job.team for job in simulation.jobs if job != own_job})
    labels = [literal(team, 14) for team in teams]
    if len(teams) > len(_TEAM_STYLES):
        labels[len(_TEAM_STYLES) - 1 :] = ["others"]
    label_by_team = dict(zip(teams, labels, strict=False))
    outlines: dict[str, list[tuple[float, float]]] = defaultdict(list)
    centers = {}
    for attempt, low, high in _assign_gpus(simulation):
        job = simulation.jobs[attempt.job]
        start, end = attempt.start_hours / unit_hours, attempt.end_hours / unit_hours
        label = "Your run" if job == own_job else label_by_team.get(job.team, "others")
        outlines[label] += [
            (start, low),
            (end, low),
            (end, high),
            (start, high),
            (start, low),
            (np.nan, np.nan),
        ]
        centers[attempt] = ((start + end) / 2, (low + high) / 2)

    styles = dict(zip(labels, _TEAM_STYLES, strict=False)) | {"Your run": (ORANGE, "")}
    for label, (color, pattern) in styles.items():
        if label in outlines:
            fill = faint(color, 0.95 if color == ORANGE else 0.5)
            hatching = {"shape": pattern, "bgcolor": fill, "fgcolor": color, "size": 5, "solidity": 0.2}
            xs, ys = np.transpose(outlines[label])
            canvas.area(xs, ys, color, name=label, width=0.6, fillcolor=fill, fillpattern=hatching)
    if 0 < len(centers) <= _MAX_TOOLTIPS:
        xs, ys = zip(*centers.values(), strict=True)
        canvas.points(
            xs, ys, faint(GRAY, 0), hover=[_describe_attempt(simulation, attempt) for attempt in centers]
        )
    preemptions = [
        (attempt.end_hours / unit_hours, y) for attempt, (_, y) in centers.items() if attempt.preempted
    ]
    if preemptions:
        xs, ys = zip(*preemptions, strict=True)
        canvas.points(xs, ys, RED, "Preempted", "x-thin", 6, showlegend=False)


def _assign_gpus(simulation: Simulation) -> Iterator[tuple[Attempt, int, int]]:
    """Yield the ranges of GPU numbers on which each attempt is drawn: the lowest that are free when it starts."""
    attempts = [attempt for attempt in simulation.attempts if attempt.end_hours > attempt.start_hours]
    busy_until = np.zeros(simulation.rules.gpus)
    for attempt in sorted(attempts, key=lambda attempt: attempt.start_hours):
        gpus = np.flatnonzero(busy_until <= attempt.start_hours)[: simulation.jobs[attempt.job].gpus]
        busy_until[gpus] = attempt.end_hours
        for block in np.split(gpus, np.flatnonzero(np.diff(gpus) > 1) + 1):
            yield attempt, block[0], block[-1] + 1


def _describe_attempt(simulation: Simulation, attempt: Attempt) -> str:
    job, reason = simulation.jobs[attempt.job], simulation.wait_reasons[attempt.job]
    wait = display.duration(attempt.start_hours - attempt.queued_hours)
    return f"{literal(job.name)}, {job.gpus:,} GPUs<br>Waited {wait}" + (reason and f" ({reason})")


def build_wait_chart(grouping: str, wait_hours: dict[str, dict[str, float]]) -> Chart:
    """Return bars of the mean wait for each group under each policy. `wait_hours` is by policy, then by group."""
    a, b = wait_hours.values()
    longest = {group: max(a.get(group, 0), b.get(group, 0)) for group in a | b}
    shown = sorted(sorted(longest, key=longest.__getitem__, reverse=True)[:_MAX_GROUPS])
    max_hours = max(longest.values(), default=0)
    unit, unit_hours = _choose_time_unit(max_hours)
    x = ChartAxis.around(
        f"Mean wait ({unit})", display.count, [0, max_hours / unit_hours], zero=True, pad=0.35
    )
    canvas = Canvas(x, row_axis([literal(group, 16) for group in shown]), 100 + 46 * len(shown))
    columns: dict[str, list[object]] = {grouping: list(longest)}
    for (side, hours), color in zip(wait_hours.items(), (GRAY, BLUE), strict=True):
        texts = {group: f"{side}: {display.duration(hours[group])}" for group in hours}
        canvas.bars(
            [hours.get(group, 0) / unit_hours for group in shown],
            color,
            [texts.get(group, "") for group in shown],
        )
        columns[f"wait_hours_{side}"] = list(map(hours.get, longest))
    summary = f"Mean wait by {grouping}."
    if len(longest) > _MAX_GROUPS:
        summary += f" The {_MAX_GROUPS} longest are shown."
    return Chart(f"waits-by-{grouping}", summary, canvas, columns)


def _choose_time_unit(longest_hours: float) -> tuple[str, int]:
    """Return the axis unit's name and its length in hours."""
    if longest_hours > 96:
        return "days", 24
    return "hours", 1
