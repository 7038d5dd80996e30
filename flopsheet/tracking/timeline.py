"""Puts a log's steps in order, and adds up their time across restarts and stages, in bounded memory.

A launch is one start of the training process. A stage is one training run, which may take several launches.
"""

from collections import deque
from statistics import median

from flopsheet.tracking.formats import LogFormat
from flopsheet.tracking.records import Facts, StepRecord

# A fact that is present while the trainer has started again and has not logged a step yet.
LAUNCH = "launch"
# Time beyond this multiple of the usual step time is a stall, not the step's own time.
STALL_FACTOR = 3.0
# Assumption: a longer gap between timestamps is a wait in the queue, because watchdogs end a job that hangs.
MAX_STALL_SECONDS = 3600.0

_MAX_RECORDS, _RECENT_RECORDS = 2048, 512
# A step is timed by a clock only over this many ticks, which keeps the error under 5%. A rough time needs fewer.
_PRECISE_TICKS, _ROUGH_TICKS = 20, 3
# Over this many steps, a bar's rate and its clock agree unless the clock was reset.
_MANY_STEPS = 200


class Stage:
    """The steps of one training run, over all its launches."""

    def __init__(self, first: StepRecord) -> None:
        first.rate = first.tokens = None  # The first step includes warm-up.
        self.first = self.last = self._launch = self._last_timed = first
        self.records = [first]  # thinned as it grows
        self.seen_seconds, self.untimed_steps = 0.0, 0
        self.restarts = self.repeated_steps = 0
        self.interval: int | None = None  # the fewest steps between two lines
        # Over the periods that predict the rest of the run: all their time, and the part spent in steps.
        self.routine_seconds = self.step_seconds = self.longest_pause = 0.0
        self.silent_seconds = 0.0  # in gaps that are too long to be stalls
        self.prints_step_times = False  # False if only a clock times the steps
        self._recent_seconds: deque[float] = deque(maxlen=9)
        self._usual_seconds = 0.0  # their median

    @property
    def rough_step_seconds(self) -> float | None:
        """The step time to use while there are too few lines for a median."""
        by_clock = _step_seconds_by_clock(self._launch, self.last, _ROUGH_TICKS)
        if not by_clock and self.first.step > 1 and self.first.is_steady:
            return self.first.seconds
        return by_clock

    def restart(self, record: StepRecord) -> None:
        """Add the first step of another launch. The GPUs are assumed to be free between launches."""
        self.restarts += 1
        self.repeated_steps += max(self.last.step - record.step + 1, 0)
        # Lines may be missing before it. A clock that started with the launch shows how many steps it covers.
        timed_steps = float(record.seconds is not None)
        if record.elapsed is not None and self._usual_seconds:
            timed_steps = record.elapsed / self._usual_seconds
        self.untimed_steps += max(round(record.step - self.last.step - timed_steps), 0)
        self.seen_seconds += record.elapsed or record.seconds or 0.0
        record.rate = None  # It includes warm-up.
        self._launch = self._last_timed = record
        self._append(record)

    def add(self, record: StepRecord) -> None:
        """Add a later step of the same launch."""
        steps = record.step - self.last.step
        skips_lines = steps > 2 * (self.interval or steps)
        if record.is_steady or not self.interval:  # Extra lines mark the start and end of an epoch.
            self.interval = min(steps, self.interval or steps)
        gap = self._gap_seconds(record, steps)
        printed = record.seconds if record.is_steady else None
        if gap is None:
            self._last_timed = record
        record.measured_seconds = printed or _step_seconds_by_clock(self._last_timed, record, _PRECISE_TICKS)
        if record.measured_seconds:
            self._last_timed, self.prints_step_times = record, bool(printed)
            self._recent_seconds.append(record.measured_seconds)
            self._usual_seconds = median(self._recent_seconds)

        per_step = self._usual_seconds
        if printed:
            per_step = min(printed, STALL_FACTOR * per_step)
        if gap is None and not per_step:
            self.untimed_steps += steps
        elif gap is None and skips_lines:
            # Assume that the lines that were not read are like those that were.
            self.seen_seconds += steps * per_step * ((self.routine_seconds or 1) / (self.step_seconds or 1))
        else:
            if gap is None:
                gap = (steps - 1) * per_step + (record.seconds or per_step) + record.extra_seconds
            self.seen_seconds += gap
            if per_step:
                self.routine_seconds += gap
                self.step_seconds += steps * per_step
                self.longest_pause = max(self.longest_pause, gap - steps * per_step)
        self._append(record)

    def _gap_seconds(self, record: StepRecord, steps: int) -> float | None:
        """Return the clock time since the last record, or None if an unlogged restart may lie between them."""
        gap = _clock_difference(self.last, record)
        expected = steps * (record.seconds or self._usual_seconds)
        if gap is None or not expected:
            return gap
        if record.timestamp is not None and gap > 2 * expected + MAX_STALL_SECONDS:
            self.silent_seconds += gap - expected
            return None
        is_too_short = steps > _MANY_STEPS and gap + record.resolution < 0.8 * expected
        if is_too_short and record.elapsed is not None and record.is_steady:
            return None
        return gap

    def _append(self, record: StepRecord) -> None:
        record.seen_seconds, record.untimed_steps = self.seen_seconds, self.untimed_steps
        self.last = record
        self.records.append(record)
        if len(self.records) > _MAX_RECORDS:
            # Thin the older records to an even spread, so that the start of a long run is not lost.
            older = self.records[:-_RECENT_RECORDS]
            width = max(old.step for old in older) / ((_MAX_RECORDS - _RECENT_RECORDS) // 2) + 1
            self.records[1:-_RECENT_RECORDS] = {old.step // width: old for old in older[1:]}.values()


def _clock_difference(earlier: StepRecord, later: StepRecord) -> float | None:
    """Return the seconds between two records, or None if there is no clock or it went backward."""
    if earlier.clock is None or later.clock is None or later.clock < earlier.clock:
        return None
    return later.clock - earlier.clock


def _step_seconds_by_clock(earlier: StepRecord, later: StepRecord, min_ticks: int) -> float | None:
    seconds = _clock_difference(earlier, later)
    if seconds and seconds >= min_ticks * later.resolution and later.step > earlier.step:
        return seconds / (later.step - earlier.step)
    return None


class Timeline:
    """Decides whether each step repeats the last one, continues the launch, or starts a new launch or stage."""

    def __init__(self, log_format: LogFormat) -> None:
        self.format, self.facts = log_format, Facts()
        self.banner = Facts()  # the banner facts since the last step
        self.stage: Stage | None = None  # the latest
        self.stage_facts = Facts()  # `facts` may already describe a launch that has no step yet
        self.earlier_stages, self.earlier_seconds = 0, 0.0
        # The latest step waits here, because further lines may say more about it.
        self.pending: StepRecord | None = None
        self._pending_is_restart = False

    @property
    def has_steps(self) -> bool:
        """Whether any step has been added."""
        return bool(self.stage or self.pending)

    @property
    def total_seconds(self) -> float:
        """The time of all stages."""
        if self.stage is None:
            return self.earlier_seconds
        first = self.stage.first
        return self.earlier_seconds + self.stage.seen_seconds + (first.elapsed or first.seconds or 0)

    def start_launch(self, banner: Facts) -> None:
        """Take the facts of a banner line. The next step is the first of a launch."""
        if not self.banner:
            self.facts.pop("resumed", None)
        self.banner |= {**banner, LAUNCH: 1}
        self.facts |= self.banner

    def clear_banner(self) -> None:
        """Forget the banner, once a step has followed it."""
        self.banner = Facts()
        self.facts.pop(LAUNCH, None)

    def add(self, record: StepRecord) -> None:
        """Add what one line says about a step."""
        last = self.pending
        if last and self._is_from_another_rank(last, record):
            self.clear_banner()
            return
        is_launch = LAUNCH in self.facts or bool(last and self._is_unannounced_launch(last, record))
        if last and not is_launch:
            if last.elapsed and record.elapsed is not None:
                # Each node may draw a bar with its own clock.
                record.elapsed = max(record.elapsed, last.elapsed)
            if record.step == last.step:
                last.merge(record)
            if record.step <= last.step:
                return
        self.flush()
        if is_launch:
            if self.stage and self._is_new_stage(self.stage, record):
                self._end_stage()
            self.clear_banner()
            self.facts.pop("ended", None)
        self.stage_facts = dict(self.facts)
        self.pending, self._pending_is_restart = record, is_launch

    def flush(self) -> None:
        """Move the pending step into the stage."""
        record, self.pending = self.pending, None
        if record is None:
            return
        if self.stage is None:
            self.stage = Stage(record)
        elif self._pending_is_restart:
            self.stage.restart(record)
        else:
            self.stage.add(record)

    def _is_from_another_rank(self, last: StepRecord, record: StepRecord) -> bool:
        """Return whether it is an earlier step of the same run at an earlier time, as in concatenated rank logs."""
        if record.timestamp is None or last.timestamp is None:
            return False
        is_same_run = record.total == last.total and self.facts.get("total") == self.stage_facts.get("total")
        return is_same_run and record.timestamp <= last.timestamp and record.step < last.step

    def _is_unannounced_launch(self, last: StepRecord, record: StepRecord) -> bool:
        """Return whether the clock or the step went back by more than another rank could lag."""
        if record.elapsed is not None and last.elapsed is not None:
            return record.elapsed < last.elapsed / 2 - record.resolution
        return last.step - record.step > ((self.stage and self.stage.interval) or 1)

    def _is_new_stage(self, stage: Stage, record: StepRecord) -> bool:
        if "resumed" in self.banner or record.step > stage.last.step:
            return False
        has_other_total = None not in (record.total, stage.last.total) and record.total != stage.last.total
        return has_other_total or record.step <= 2 * (stage.interval or 1)

    def _end_stage(self) -> None:
        self.earlier_stages += 1
        self.earlier_seconds = self.total_seconds
        self.stage = None
        if self.banner:
            # Only the GPU count carries over to a stage that has its own banner.
            self.facts = {"gpus": self.facts.get("gpus", 0)} | self.banner
