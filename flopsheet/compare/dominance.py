"""Pareto dominance, where less is better on every axis. Identical points do not dominate each other."""

from bisect import bisect_left, bisect_right

import numpy as np
from numpy.typing import NDArray

from costcore.formulas import Array


def dominators(points: Array) -> NDArray[np.intp]:
    """For each row, a row of the frontier that dominates it, or -1 if it is on the frontier itself."""
    order = np.argsort(points[:, 0])
    # Ten times slower, so only where the first axis leaves the order open.
    if not np.diff(points[order, 0]).all():
        order = np.lexsort(points.T[::-1])
    found = {2: _on_two_axes, 3: _on_three_axes}.get(points.shape[1], _on_many_axes)(points[order])
    result = np.empty(len(points), dtype=np.intp)
    result[order] = np.where(found < 0, -1, order[found])
    return result


def _on_two_axes(ordered: Array) -> NDArray[np.intp]:
    """In sorted order, a row can only be beaten by the earlier row with the least second value."""
    second = ordered[:, 1]
    sets_record = second < np.minimum.accumulate(np.r_[np.inf, second])[:-1]
    holder = np.maximum.accumulate(np.where(sets_record, np.arange(len(second)), 0))
    return np.where((ordered == ordered[holder]).all(axis=1), -1, holder)


def _on_three_axes(ordered: Array) -> NDArray[np.intp]:
    """Only an earlier row can win. A staircase keeps the best of them on the other two axes."""
    found, rows = np.full(len(ordered), -1, dtype=np.intp), ordered.tolist()
    seconds: list[float] = []  # rising, while the steps' third values fall
    steps: list[int] = []
    for place, row in enumerate(rows):
        _, second, third = row
        below = bisect_right(seconds, second)
        if below and rows[step := steps[below - 1]][2] <= third:
            found[place] = -1 if rows[step] == row else step
            continue
        first = last = bisect_left(seconds, second)
        while last < len(steps) and rows[steps[last]][2] >= third:
            last += 1
        seconds[first:last], steps[first:last] = [second], [place]
    return found


def _on_many_axes(ordered: Array) -> NDArray[np.intp]:
    """The first row left is always on the frontier, and removes all that it beats or equals."""
    found = np.full(len(ordered), -1, dtype=np.intp)
    left, columns = np.arange(len(ordered)), np.ascontiguousarray(ordered.T)
    while left.size:
        first = columns[:, :1]
        covered = (columns >= first).all(axis=0)
        found[left[covered][(columns[:, covered] != first).any(axis=0)]] = left[0]
        left, columns = left[~covered], columns[:, ~covered]
    return found
