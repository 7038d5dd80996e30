"""Shares use among the lump sums of one project and unit. They add up, and the first to expire is used first."""

from collections.abc import Iterator
from datetime import date
from itertools import combinations

import numpy as np

from costcore.base import display
from costcore.formulas import Array
from flopsheet.ledger.balances import Allocation, Balance, Headroom, sum_days
from flopsheet.ledger.pace import sum_shares

_COMMITTED_ROWS = 3  # spent, reserved and approved. The fourth row is only a forecast.


def divide_demand(lumps: list[Allocation], demand: Array) -> Iterator[Array]:
    """Yield the part of `demand` that each lump sum pays for, over its own days.

    A lump sum takes everything that no later one can pay for. Then, while it lasts, it takes from the days that it
    shares with later ones, row by row.

    Args:
        lumps: The lump sums, in the order in which they expire.
        demand: Rows for spent, reserved, approved and other work, by day from the earliest first day.
    """
    first = min(lump.first for lump in lumps)
    unpaid = demand.copy()
    for index, lump in enumerate(lumps):
        has_successor = np.zeros(demand.shape[1], dtype=bool)
        for later in lumps[index + 1 :]:
            has_successor[later.days_from(first)] = True
        window = lump.days_from(first)
        shared = unpaid[:, window] * has_successor[window]
        paid = unpaid[:, window] - shared
        for row in range(len(paid)):
            spare = max(lump.amount - paid[: max(row + 1, _COMMITTED_ROWS)].sum(), 0)
            paid[row] += np.diff(np.minimum(shared[row].cumsum(), spare), prepend=0)
        unpaid[:, window] -= paid
        yield paid


def limits(balances: list[Balance], today: date, first: date, shares: Array) -> Iterator[Headroom]:
    """Yield the headroom for a run on every stretch of days between two starts or ends of lump sums.

    On each stretch, the run and what is already reserved or approved must fit in the lump sums that overlap the
    stretch. So an approval that a later lump sum could pay for does not block the run. `shares` has
    the share of the run on each of its days.
    """
    balances = [balance for balance in balances if not balance.has_ended]
    windows = [balance.allocation.days_from(today) for balance in balances]
    length = max((window.stop for window in windows), default=0)
    committed = np.zeros(length)
    is_covered = np.zeros(length, dtype=bool)
    available = []
    for balance, window in zip(balances, windows, strict=True):
        upcoming = (balance.daily_reserved + balance.daily_approved)[window.start - window.stop :]
        committed[window] += upcoming
        is_covered[window] = True
        available.append(balance.free + float(upcoming.sum()))
    run_start = (first - today).days
    edges = sorted({edge for window in windows for edge in (window.start, window.stop)})
    # Longest first, so that of two equal limits the user is told the more general one.
    for start, end in sorted(combinations(edges, 2), key=lambda pair: pair[0] - pair[1]):
        days = np.arange(max(start, run_start), min(end, run_start + len(shares)))
        share = sum_shares(shares[days[is_covered[days]] - run_start])
        if share:
            overlapping = [
                index for index, window in enumerate(windows) if window.start < end and start < window.stop
            ]
            free = round(
                sum(available[index] for index in overlapping) - float(committed[start:end].sum()), 2
            )
            title = display.listing([balances[index].allocation.title for index in overlapping], 3)
            before = sum_shares(shares[: max(start - run_start, 0)])
            other_work = sum(sum_days(balances[index].daily_trend) for index in overlapping)
            yield Headroom(free, balances[0].allocation.unit, title, share, before, other_work)
