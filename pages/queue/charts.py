"""A schedule as blocks of GPUs over time, and waits by group."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from costcore.base import display
from flopsheet.queue.fate import Fate
from flopsheet.queue.outcome import Simulation
from flopsheet.queue.scheduler import Stint
from flopsheet.queue.setup import OWN_JOB
from pages.ui.charts.axes import ChartAxis, categories
from pages.ui.charts.base import (
    BLUE,
    GREY,
    LEGEND_ABOVE,
    ORANGE,
    PURPLE,
    RED,
    TEAL,
    Canvas,
    Chart,
    Columns,
    faint,
    hover,
    literal,
)

_MOST_BLOCKS = 2500
_MOST_HOVERED = 300
_GROUPS = 10
_STYLES = ((BLUE, ""), (TEAL, "/"), (PURPLE, "."), (GREY, "x"))


def _placed(outcome: Simulation) -> Iterator[tuple[Stint, int, int]]:
    """Gives each run the lowest free GPUs, in as many blocks as that takes. It is only for drawing."""
    stints = [stint for stint in outcome.stints if stint.end > stint.start]
    events = sorted(
        (time, starts, place)
        for place, stint in enumerate(stints)
        for starts, time in enumerate((stint.end, stint.start))
    )
    owner = np.full(outcome.rules.gpus, -1)
    for _, starts, place in events:
        if not starts:
            owner[owner == place] = -1
            continue
        taken = np.flatnonzero(owner < 0)[: outcome.jobs[stints[place].job].gpus]
        owner[taken] = place
        for block in np.split(taken, np.flatnonzero(np.diff(taken) > 1) + 1):
            yield stints[place], int(block[0]), int(block[-1]) + 1


def _time_unit(longest_hours: float) -> tuple[str, int]:
    return ("days", 24) if longest_hours > 96 else ("hours", 1)


def timeline(side: str, fate: Fate, until_hours: float) -> Chart:
    outcome, pool = fate.outcome, fate.outcome.rules.gpus
    unit, length = _time_unit(until_hours)
    canvas = Canvas(
        ChartAxis(f"Time ({unit})", display.count, 0, max(until_hours / length, 1e-3)),
        ChartAxis("GPUs in use", display.count, 0, pool),
        290,
    )
    if len(outcome.stints) > _MOST_BLOCKS or pool * len(outcome.stints) > 2e7:
        moments = outcome.history[:: len(outcome.history) // 1000 + 1]
        times, used = [each.time / length for each in moments], [pool - each.free for each in moments]
        canvas.line(
            times, used, BLUE, "In use", width=1, shape="hv", fill="tozeroy", fillcolor=faint(BLUE, 0.4)
        )
    else:
        _draw_blocks(canvas, fate, length)
    if fate.index is not None:
        canvas.vertical(fate.job.submit / length, "", ORANGE)
    summary = f"{side}: {outcome.rules.name}."
    if fate.index is not None:
        summary += " The dashed line is when you submit."
    if outcome.preemptions:
        summary += " Crosses are preemptions."
    data: Columns = {
        "job_id": [outcome.jobs[stint.job].name for stint in outcome.stints],
        **{
            f"{field}_hours": [getattr(stint, field) for stint in outcome.stints]
            for field in ("queued", "start", "end", "lost")
        },
    }
    return Chart(
        f"timeline-{side}",
        summary,
        canvas.figure(**LEGEND_ABOVE),
        data,
    )


def _draw_blocks(canvas: Canvas, fate: Fate, length: float) -> None:
    outcome = fate.outcome
    teams = sorted({job.team for index, job in enumerate(outcome.jobs) if index != fate.index})
    names = {
        team: literal(team, 14) if place < 3 or len(teams) <= 4 else "others"
        for place, team in enumerate(teams)
    }
    outlines: dict[str, tuple[list[float | None], list[float | None]]] = defaultdict(lambda: ([], []))
    centres, cuts = {}, {}
    for stint, low, high in _placed(outcome):
        start, end = stint.start / length, stint.end / length
        xs, ys = outlines[OWN_JOB if stint.job == fate.index else names[outcome.jobs[stint.job].team]]
        xs += (start, end, end, start, start, None)
        ys += (low, low, high, high, low, None)
        centres[stint] = ((start + end) / 2, (low + high) / 2)
        if stint.preempted:
            cuts[stint] = (end, (low + high) / 2)
    styles = {**dict(zip(dict.fromkeys(names.values()), _STYLES, strict=False)), OWN_JOB: (ORANGE, "")}
    for name, (colour, pattern) in styles.items():
        if name in outlines:
            fill = faint(colour, 0.95 if name == OWN_JOB else 0.5)
            look = {"fill": "toself", "fillcolor": fill, "line": {"color": colour, "width": 0.6}}
            hatch = (
                {
                    "fillpattern": {
                        "shape": pattern,
                        "bgcolor": fill,
                        "fgcolor": colour,
                        "size": 5,
                        "solidity": 0.2,
                    }
                }
                if pattern
                else {}
            )
            canvas.traces.append(
                {
                    "type": "scatter",
                    "mode": "lines",
                    "x": outlines[name][0],
                    "y": outlines[name][1],
                    "name": name,
                    "hoverinfo": "skip",
                    **look,
                    **hatch,
                }
            )
    if 0 < len(centres) <= _MOST_HOVERED:
        texts = [
            f"{literal(job.name)}, {job.gpus:,} GPUs<br>Waited "
            f"{display.duration(stint.start - stint.queued)} "
            f"{outcome.reasons[stint.job] and f'({outcome.reasons[stint.job]})'}"
            for stint in centres
            for job in [outcome.jobs[stint.job]]
        ]
        canvas.points(
            [x for x, _ in centres.values()],
            [y for _, y in centres.values()],
            faint(GREY, 0),
            showlegend=False,
            **hover(texts),
        )
    if cuts:
        canvas.points(
            [x for x, _ in cuts.values()],
            [y for _, y in cuts.values()],
            RED,
            "Preempted",
            "x-thin",
            6,
            showlegend=False,
        )


def waits(by: str, hours: dict[str, dict[str, float]]) -> Chart:
    groups = list(dict.fromkeys(group for found in hours.values() for group in found))
    shown = sorted(
        sorted(groups, key=lambda group: -max(found.get(group, 0) for found in hours.values()))[:_GROUPS]
    )
    longest = max((wait for found in hours.values() for wait in found.values()), default=0)
    unit, length = _time_unit(longest)
    x = ChartAxis.around(f"Mean wait ({unit})", display.count, [0, longest / length], zero=True, pad=0.35)
    canvas = Canvas(
        x, categories([literal(group, 16) for group in shown], top_down=True), 100 + 46 * len(shown)
    )
    for (side, found), colour in zip(hours.items(), (GREY, BLUE), strict=True):
        texts = [f"{side}: {display.duration(found[group])}" if group in found else "" for group in shown]
        bars = {
            "x": [found.get(group, 0) / length for group in shown],
            "y": list(range(len(shown))),
            "marker": {"color": colour},
        }
        canvas.traces.append(
            {
                "type": "bar",
                "orientation": "h",
                "text": texts,
                "textposition": "outside",
                "cliponaxis": False,
                "hoverinfo": "skip",
                **bars,
            }
        )
    data: Columns = {
        by: groups,
        **{f"wait_hours_{side}": [found.get(group) for group in groups] for side, found in hours.items()},
    }
    cut = f", for the {_GROUPS} longest" if len(groups) > _GROUPS else ""
    summary = f"Mean wait by {by}{cut}."
    return Chart(f"waits-by-{by}", summary, canvas.figure(barmode="group"), data)
