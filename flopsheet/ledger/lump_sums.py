"""Lump sums of one project and unit. They add up, and the one that expires first is drawn on first."""

from collections.abc import Iterator
from datetime import date
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from costcore.base import display
from costcore.formulas import Array
from flopsheet.ledger.balances import Allocation, Balance, Headroom

_COMMITTED = 3  # of the rows below, those that are no forecast


def balances(lumps: list[Allocation], wanted: Array, today: date, pace_days: int) -> Iterator[Balance]:
    """`wanted` has rows for spent, reserved, approved and other work, by day from the earliest first day."""
    first = min(each.first for each in lumps)
    undrawn, windows = wanted.copy(), [each.days_from(first) for each in lumps]
    for place, (lump, window) in enumerate(zip(lumps, windows, strict=True)):
        is_shared = np.zeros(wanted.shape[1], dtype=bool)
        for later in windows[place + 1 :]:
            is_shared[later] = True
        drawn = _drawn(undrawn[:, window], is_shared[window], lump.amount)
        undrawn[:, window] -= drawn
        hands_over = bool(undrawn[:, window].round(6).any())
        yield Balance(lump, today, drawn[0], drawn[1], drawn[2], drawn[3], pace_days, hands_over)


def _drawn(wanted: Array, is_shared: NDArray[np.bool_], amount: float) -> Array:
    """All that it alone can pay for; then, while it lasts, what a later one could. Spend goes before promises."""
    drawn, room = wanted * ~is_shared, amount
    for place, row in enumerate(wanted):
        room -= drawn[place].sum()
        spare = max(room - drawn[place + 1 : _COMMITTED].sum(), 0)
        shared = np.diff(np.minimum((row * is_shared).cumsum(), spare), prepend=0)
        drawn[place] += shared
        room -= shared.sum()
    return drawn


def limits(pool: list[Balance], today: date, first: date, days: int) -> Iterator[Headroom]:
    """On every stretch of days, a run and what is promised must fit into the lump sums that reach the stretch.

    A promise that another lump sum could pay for is thereby free to move there.
    """
    pool = [each for each in pool if not each.has_ended]
    length = max(((each.allocation.last - today).days + 1 for each in pool), default=0)
    promised, is_covered, amounts = np.zeros(length), np.zeros(length, dtype=bool), []
    windows = [each.allocation.days_from(today) for each in pool]
    for balance, window in zip(pool, windows, strict=True):
        ahead = (balance.daily_reserved + balance.daily_approved)[window.start - window.stop :]
        promised[window] += ahead
        is_covered[window] = True
        amounts.append(balance.free + float(ahead.sum()))
    begins = (first - today).days
    edges = sorted({edge for window in windows for edge in (window.start, window.stop)})
    # The longest first, so that of equal limits the one that says most is named.
    for start, end in sorted(combinations(edges, 2), key=lambda pair: pair[0] - pair[1]):
        if run_days := int(is_covered[max(start, begins) : min(end, begins + days)].sum()):
            reaching = [place for place, each in enumerate(windows) if each.start < end and start < each.stop]
            free = round(sum(amounts[place] for place in reaching) - float(promised[start:end].sum()), 2)
            title = display.listing([pool[place].allocation.title for place in reaching], 3)
            yield Headroom(
                free, pool[0].allocation.unit, title, run_days / days, max(start - begins, 0) / days
            )
