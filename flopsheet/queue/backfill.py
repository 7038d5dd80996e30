"""Conservative backfill: each waiting job reserves its earliest slot, so that no later job can delay it."""

import math
from bisect import bisect_right
from collections.abc import Iterable


class Availability:
    """Free GPUs over time, as a step function: `free[i]` GPUs are free from `times[i]` until the next time."""

    def __init__(self, now: float, free: int, releases: Iterable[tuple[float, int]]) -> None:
        self.times, self.free = [now], [free]
        for time, gpus in sorted(releases):
            if time > self.times[-1]:
                self.times.append(time)
                self.free.append(self.free[-1])
            self.free[-1] += gpus

    def find_slot(self, start: float, gpus: int, hours: float) -> float:
        """Return the earliest time from `start` on when this many GPUs stay free for this long."""
        times, free = self.times, self.free
        for step in range(bisect_right(times, start) - 1, len(times) - 1):
            if free[step] < gpus:
                start = times[step + 1]
            elif times[step + 1] >= start + hours:
                break
        return start

    def free_until(self, gpus: int) -> float:
        """Return when this many GPUs stop being free, or -inf if they are not free now."""
        if self.free[0] < gpus:
            return -math.inf
        for step, free in enumerate(self.free):
            if free < gpus:
                return self.times[step]
        return math.inf

    def reserve(self, start: float, gpus: int, hours: float) -> None:
        """Mark these GPUs as taken."""
        for step in range(self._split_at(start), self._split_at(start + hours)):
            self.free[step] -= gpus

    def drop_before(self, now: float) -> None:
        """Remove the steps that have ended."""
        past = bisect_right(self.times, now) - 1
        del self.times[:past], self.free[:past]

    def _split_at(self, time: float) -> int:
        """Return the index of the step that starts at this time, adding one if needed."""
        step = bisect_right(self.times, time) - 1
        if self.times[step] < time:
            step += 1
            self.times.insert(step, time)
            self.free.insert(step, self.free[step - 1])
        return step


def reserve_earliest(limits: list[Availability], start: float, gpus: int, hours: float) -> float:
    """Reserve the first slot that both the pool and the team's quota, if any, allow. Return its start."""
    pool, *quotas = limits
    start = pool.find_slot(start, gpus, hours)
    for quota in quotas:
        while (later := quota.find_slot(start, gpus, hours)) > start:
            start = pool.find_slot(later, gpus, hours)
    for limit in limits:
        limit.reserve(start, gpus, hours)
    return start
