"""Pareto dominance, where less is better on every axis. Identical points do not dominate each other."""

import numpy as np
from numpy.typing import NDArray

from costcore.formulas import Array


def dominators(points: Array) -> NDArray[np.intp]:
    """For each row, a row of the frontier that dominates it, or -1 if it is on the frontier itself."""
    order = np.argsort(points[:, 0])
    # Ten times slower, so only where the first axis leaves the order open.
    if not np.diff(points[order, 0]).all():
        order = np.lexsort(points.T[::-1])
    found = (_on_two_axes if points.shape[1] == 2 else _on_many_axes)(points[order])
    result = np.empty(len(points), dtype=np.intp)
    result[order] = np.where(found < 0, -1, order[found])
    return result


def _on_two_axes(ordered: Array) -> NDArray[np.intp]:
    """In sorted order, a row can only be beaten by the earlier row with the least second value."""
    second = ordered[:, 1]
    sets_record = second < np.minimum.accumulate(np.r_[np.inf, second])[:-1]
    holder = np.maximum.accumulate(np.where(sets_record, np.arange(len(second)), 0))
    return np.where((ordered == ordered[holder]).all(axis=1), -1, holder)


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
