"""Sweeps as cells that fill the month."""

import math

import numpy as np

from costcore.base import display
from costcore.planning.sweep import SweepMonth, exceeds
from pages.charts.axes import ChartAxis
from pages.charts.base import BLUE, GREY, PURPLE, RED, TEAL, Canvas, Chart, faint, literal

_MOST_CELLS = 640
_SWEEP_COLOURS = (BLUE, TEAL, PURPLE)
_COLOURS = (faint(GREY, 0.14), GREY, RED, *_SWEEP_COLOURS)
_FREE, _SPENT, _OVER, _FIRST_SWEEP = range(4)


def month_cells(month: SweepMonth, open_sweep: int) -> Chart:
    """Cells fill column by column, so the horizontal axis reads in dollars."""
    ends = month.spent_usd + np.cumsum([0, *(each.cost_usd for each in month.sweeps)])
    span, per_run = max(month.budget_usd, ends[-1]), month.sweeps[open_sweep].usd_per_run
    runs_per_cell = _round_up(span / per_run / _MOST_CELLS)
    cell = per_run * runs_per_cell
    rows = max(min(round(math.sqrt(span / cell / 4)), 12), 1)
    cells = math.ceil(span / cell - 1e-9)
    columns = math.ceil(cells / rows)

    names = ["Already spent", *(literal(each.sweep.name) for each in month.sweeps)]
    kinds, texts, marks = (np.full(rows * columns, None, dtype=object) for _ in range(3))
    marks[:] = ""
    for place in range(cells):
        owner = int(np.searchsorted(ends, (place + 0.5) * cell))
        if owner == len(ends):
            kinds[place], texts[place] = _FREE, "Left"
        elif exceeds(min((place + 1) * cell, ends[-1]), month.budget_usd):
            kinds[place], texts[place], marks[place] = _OVER, f"{names[owner]}: over budget", "×"
        else:
            kinds[place], texts[place] = _FIRST_SWEEP + (owner - 1) % 3 if owner else _SPENT, names[owner]

    def grid(values: "np.ndarray") -> list[list[object]]:
        laid_out: list[list[object]] = values.reshape(columns, rows).T.tolist()
        return laid_out

    width = rows * cell
    x = ChartAxis("Spend this month (USD)", display.usd, 0, columns * width)
    canvas = Canvas(x, {"visible": False, "range": [-0.5, rows * 1.24 - 0.5]}, 310)
    scale = [
        [(place + edge) / len(_COLOURS), colour] for place, colour in enumerate(_COLOURS) for edge in (0, 1)
    ]
    canvas.traces.append(
        {
            "type": "heatmap",
            "z": grid(kinds),
            "x": [place * width for place in range(columns + 1)],
            "hovertext": grid(texts),
            "hoverinfo": "text",
            "hoverongaps": False,
            "colorscale": scale,
            "zmin": -0.5,
            "zmax": len(_COLOURS) - 0.5,
            "showscale": False,
            "xgap": 2,
            "ygap": 2,
            **(
                {}
                if month.fits
                else {
                    "text": grid(marks),
                    "texttemplate": "%{text}",
                    "textfont": {"color": "white", "size": 10},
                }
            ),
        }
    )
    canvas.vertical(month.budget_usd, f"Budget, {display.usd(month.budget_usd)}")
    clear_from = 0.0
    for name, start, end in zip(names, [0, *ends], ends, strict=False):
        if end > start >= clear_from and x.share(start) < 0.8:
            canvas.label(start, rows - 0.5, name, "above right", 1)
            clear_from = start + 0.02 * len(name) * x.high
    each = (
        display.plural(runs_per_cell, "run")
        if runs_per_cell >= 1
        else f"{display.number(runs_per_cell)} of a run"
    )
    summary = f"One cell is {display.usd(cell)}: {each} of {month.sweeps[open_sweep].sweep.name}."
    if not month.fits:
        summary += " Crosses are over budget."
    data = {
        "sweep": [each.sweep.name for each in month.sweeps],
        **{
            field: [getattr(each, field) for each in month.sweeps]
            for field in ("runs", "gpu_hours", "cost_usd")
        },
    }
    return Chart("sweeps", summary, canvas.figure(), data)


def _round_up(runs: float) -> float:
    """1, 2, 5, 10, 20 and so on; a part of a run only when few runs would leave too few cells."""
    if 1 / 16 < runs <= 1:
        return 1
    unit = 10.0 ** math.floor(math.log10(runs))
    return unit * next(step for step in (1, 2, 5, 10) if step * unit >= runs)
