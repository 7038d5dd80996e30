"""Pareto dominance, where lower is better on every axis. Identical points do not dominate each other."""

from bisect import bisect_left, bisect_right

import numpy as np
from numpy.typing import NDArray

from costcore.formulas import Array


def find_dominators(points: Array) -> NDArray[np.intp]:
    """Return, for each row, a frontier row that dominates it, or -1 if the row is on the frontier."""
    order = np.argsort(points[:, 0])
    # lexsort is ten times slower, so use it only if the first axis has ties.
    if not np.diff(points[order, 0]).all():
        order = np.lexsort(points.T[::-1])
    algorithm = {2: _on_two_axes, 3: _on_three_axes}.get(points.shape[1], _on_many_axes)
    dominator = algorithm(points[order])
    result = np.empty(len(points), dtype=np.intp)
    result[order] = np.where(dominator < 0, -1, order[dominator])
    return result


def _on_two_axes(ordered: Array) -> NDArray[np.intp]:
    """Compare each sorted row with the earlier row that has the lowest second value."""
    second = ordered[:, 1]
    sets_record = second < np.minimum.accumulate(np.r_[np.inf, second])[:-1]
    record_row = np.maximum.accumulate(np.where(sets_record, np.arange(len(second)), 0))
    return np.where((ordered == ordered[record_row]).all(axis=1), -1, record_row)


def _on_three_axes(ordered: Array) -> NDArray[np.intp]:
    """Sweep the sorted rows, keeping a staircase of the best earlier rows on the second and third axes."""
    dominator, rows = np.full(len(ordered), -1, dtype=np.intp), ordered.tolist()
    seconds: list[float] = []  # the staircase's second values, which rise as its third values fall
    steps: list[int] = []
    for index, row in enumerate(rows):
        _, second, third = row
        below = bisect_right(seconds, second)
        if below and rows[steps[below - 1]][2] <= third:
            if rows[steps[below - 1]] != row:
                dominator[index] = steps[below - 1]
            continue
        first = last = bisect_left(seconds, second)
        while last < len(steps) and rows[steps[last]][2] >= third:
            last += 1
        seconds[first:last], steps[first:last] = [second], [index]
    return dominator


def _on_many_axes(ordered: Array) -> NDArray[np.intp]:
    """Take the first remaining row, which is on the frontier, and remove every row that it dominates or equals."""
    dominator = np.full(len(ordered), -1, dtype=np.intp)
    remaining, columns = np.arange(len(ordered)), np.ascontiguousarray(ordered.T)
    while remaining.size:
        first = columns[:, :1]
        covered = (columns >= first).all(axis=0)
        dominator[remaining[covered][(columns[:, covered] != first).any(axis=0)]] = remaining[0]
        remaining, columns = remaining[~covered], columns[:, ~covered]
    return dominator
