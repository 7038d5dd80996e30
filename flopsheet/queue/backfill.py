"""Conservative backfill: each waiting job reserves its earliest slot, so none behind it can delay it."""

import math
from bisect import bisect_right
from collections.abc import Iterable


class Profile:
    """Free GPUs over time, as steps: `free[i]` holds from `times[i]` until the next."""

    def __init__(self, now: float, free: int, releases: Iterable[tuple[float, int]]) -> None:
        self.times, self.free = [now], [free]
        for time, gpus in sorted(releases):
            if time > self.times[-1]:
                self.times.append(time)
                self.free.append(self.free[-1])
            self.free[-1] += gpus

    def earliest(self, after: float, gpus: int, duration: float) -> float:
        times, free = self.times, self.free
        start, last = after, len(times) - 1
        for step in range(bisect_right(times, after) - 1, last):
            if free[step] < gpus:
                start = times[step + 1]
            elif times[step + 1] >= start + duration:
                break
        return start

    def room_until(self, gpus: int) -> float:
        """When so many GPUs stop being free."""
        for step, free in enumerate(self.free):
            if free < gpus:
                return self.times[step] if step else -math.inf
        return math.inf

    def reserve(self, start: float, gpus: int, duration: float) -> None:
        for step in range(self._split(start), self._split(start + duration)):
            self.free[step] -= gpus

    def _split(self, time: float) -> int:
        step = bisect_right(self.times, time) - 1
        if self.times[step] < time:
            step += 1
            self.times.insert(step, time)
            self.free.insert(step, self.free[step - 1])
        return step

    def forget_before(self, now: float) -> None:
        past = bisect_right(self.times, now) - 1
        del self.times[:past], self.free[:past]


def reserve_earliest(profiles: list[Profile], now: float, gpus: int, duration: float) -> float:
    """The first slot that the pool and, if there is one, the team's quota both allow."""
    start, agreed, turn = now, 0, 0
    while agreed < len(profiles):
        slot = profiles[turn % len(profiles)].earliest(start, gpus, duration)
        agreed = agreed + 1 if slot == start else 1
        start, turn = slot, turn + 1
    for profile in profiles:
        profile.reserve(start, gpus, duration)
    return start
