"""One stage of training, over all its launches, summed up in bounded memory."""

from collections import deque
from statistics import median
from typing import NamedTuple

from flopsheet.tracking.marks import LogMark

_MOST_POINTS, _LATEST_KEPT = 2048, 512
# A step's time is read off a clock only over this many of its ticks, which keeps the error under 5%.
_ENOUGH_TICKS, _FEWEST_TICKS = 20, 3
# What a step takes beyond this many times the usual is a stall, and not its own time.
STALL = 3.0
# Assumption: a longer gap between timestamps is a wait in the queue, since watchdogs end a job that hangs.
LONGEST_STALL = 3600.0
# Over so many steps, a bar's rate and its clock agree unless the clock began again.
_MANY_STEPS = 200


class LoggedStep(NamedTuple):
    step: int
    seen_seconds: float  # since the stage's first line
    untimed_steps: int
    seconds: float | None
    rate: float | None
    tokens: float | None
    sequences: int | None


class LogStage:
    def __init__(self, first: LogMark) -> None:
        self.first = self.last = self._launched = self._anchor = first
        self.points = [LoggedStep(first.step, 0.0, 0, None, None, None, first.sequences)]
        self.seen_seconds, self.untimed_steps = 0.0, 0
        self.restarts = self.repeated_steps = 0
        self.interval: int | None = None  # the fewest steps between two lines
        # Over the stretches that bear on what is to come: all their time, and that of their steps.
        self.routine_seconds = self.step_seconds = self.longest_pause = 0.0
        self.silent_seconds = 0.0  # in gaps that are too long for a stall
        self.is_printed = False  # whether the trainer times its steps, or only a clock does
        self._recent: deque[float] = deque(maxlen=9)

    @property
    def rough_seconds(self) -> float | None:
        """Of a step, while there are too few lines for a median."""
        by_clock = _between(self._launched, self.last, _FEWEST_TICKS)
        is_past_warm_up = self.first.step > 1 and self.first.is_steady
        return by_clock or (self.first.seconds if is_past_warm_up else None)

    def relaunch(self, mark: LogMark) -> None:
        """The first line of a launch holds its warm-up. Between launches the GPUs are taken to have been given back."""
        self.restarts += 1
        self.repeated_steps += max(self.last.step - mark.step + 1, 0)
        # Lines may be missing before it. A clock that began with the launch says how many steps are its own.
        own = (
            mark.elapsed / self._usual
            if mark.elapsed is not None and self._usual
            else mark.seconds is not None
        )
        self.untimed_steps += max(round(mark.step - self.last.step - own), 0)
        self.seen_seconds += mark.elapsed or mark.seconds or 0.0
        self._launched = self._anchor = mark
        self._keep(mark, None)

    def add(self, mark: LogMark) -> None:
        steps = mark.step - self.last.step
        skips_lines = steps > 2 * (self.interval or steps)
        self.interval = min(steps, self.interval or steps)
        took = self._clocked(mark, steps)
        printed = mark.seconds if mark.is_steady else None
        if took is None:
            self._anchor = mark
        if seconds := printed or _between(self._anchor, mark, _ENOUGH_TICKS):
            self._anchor, self.is_printed = mark, bool(printed)
            self._recent.append(seconds)
        each = min(printed, STALL * self._usual) if printed else self._usual
        if not each:
            self.seen_seconds += took or 0.0
            self.untimed_steps += steps if took is None else 0
        elif took is None and skips_lines:
            # The lines that were not read are taken to be like those that were.
            self.seen_seconds += (
                steps * each * (self.routine_seconds / self.step_seconds if self.step_seconds else 1)
            )
        else:
            took = (steps - 1) * each + (mark.seconds or each) + mark.aside if took is None else took
            self.seen_seconds += took
            self.routine_seconds += took
            self.step_seconds += steps * each
            self.longest_pause = max(self.longest_pause, took - steps * each)
        self._keep(mark, seconds, mark.rate)

    @property
    def _usual(self) -> float:
        return median(self._recent) if self._recent else 0.0

    def _clocked(self, mark: LogMark, steps: int) -> float | None:
        """The time since the last line. None where a launch that no line showed may lie between them."""
        took, expected = _clock_between(self.last, mark), steps * (mark.seconds or self._usual)
        if took is None or not expected:
            return took
        if mark.stamp is not None and took > 2 * expected + LONGEST_STALL:
            self.silent_seconds += took - expected
            return None
        began_again = mark.elapsed is not None and steps > _MANY_STEPS and took + mark.tick < 0.8 * expected
        return None if began_again and mark.is_steady else took

    def _keep(self, mark: LogMark, seconds: float | None, rate: float | None = None) -> None:
        self.last, points = mark, self.points
        points.append(
            LoggedStep(
                mark.step, self.seen_seconds, self.untimed_steps, seconds, rate, mark.tokens, mark.sequences
            )
        )
        if len(points) > _MOST_POINTS:
            # The older ones are thinned to an even spread, so the start of a long run is not lost.
            older, size = points[:-_LATEST_KEPT], (_MOST_POINTS - _LATEST_KEPT) // 2
            width = max(each.step for each in older) / size + 1
            spread = {each.step // width: each for each in older[1:]}
            self.points = [older[0], *spread.values(), *points[-_LATEST_KEPT:]]


def _clock_between(earlier: LogMark, later: LogMark) -> float | None:
    """None also where the clock was put back."""
    if earlier.clock is None or later.clock is None or later.clock < earlier.clock:
        return None
    return later.clock - earlier.clock


def _between(earlier: LogMark, later: LogMark, ticks: int) -> float | None:
    took = _clock_between(earlier, later)
    return (
        took / (later.step - earlier.step)
        if took and took >= ticks * later.tick and later.step > earlier.step
        else None
    )
