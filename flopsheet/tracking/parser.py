"""Follows a log's lines as one format reads them: through repeats, resumes and stages."""

import math
import re
from collections import deque
from datetime import UTC, datetime

from flopsheet.tracking.failures import STEPS_AFTER_A_SIGNAL, Failure
from flopsheet.tracking.formats import LogFormat, Patterns
from flopsheet.tracking.marks import LAUNCH, Facts, LogMark, number
from flopsheet.tracking.timeline import LogStage

_STAMP = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d([.,]\d{1,6})?")
_WORD = re.compile(r"[A-Za-z_]{2,}")
_LAST_WHOLE_NUMBER = re.compile(r":\s*([\d,]*)\.?$")
_LINES_REMEMBERED = 4096


class Tracker:
    def __init__(self, log_format: LogFormat) -> None:
        self.format, self.facts = log_format, Facts()
        self.stage: LogStage | None = None
        self.stage_facts = Facts()  # `facts` may already be those of a launch that has no step yet
        self.earlier_stages, self.earlier_seconds = 0, 0.0
        self.known_at = -1  # the last line that only this format has
        self.launched_at = -1  # the last line of a banner
        self.step_places: deque[int] = deque(maxlen=STEPS_AFTER_A_SIGNAL)  # the lines of the latest steps
        self._read = log_format.reader() if log_format.reader else None
        self._banner = Facts()  # since the last step
        self._pending: LogMark | None = None
        self._pending_launches = False
        self._lines: dict[int, None] = {}
        self._last_line = ""

    @property
    def has_steps(self) -> bool:
        return bool(self.stage or self._pending)

    @property
    def is_recognized(self) -> bool:
        """Whether the log has a line that only this format prints, or a banner with two facts."""
        return self.known_at >= 0 or len(self.facts.keys() - {LAUNCH}) >= 2

    @property
    def seconds_in_all(self) -> float:
        """The time of the open stage and of all earlier ones."""
        if (stage := self.stage) is None:
            return self.earlier_seconds
        return self.earlier_seconds + stage.seen_seconds + (stage.first.elapsed or stage.first.seconds or 0)

    def survived(self, failure: Failure, place: int) -> bool:
        """Return whether the run went on, or was launched again, after a failure on that line."""
        later_steps = sum(step_place > place for step_place in self.step_places)
        return self.launched_at > place or later_steps >= failure.steps_to_recover

    def announce(self, banner: Facts) -> None:
        """Take facts from a banner. The next step is the first of a launch."""
        if not self._banner:
            self.facts.pop("resumed", None)
        self._banner |= {**banner, LAUNCH: 1}
        self.facts |= self._banner

    def take(self, line: str, place: int, is_cut: bool = False) -> None:
        """A line that may be `is_cut` counts only if it has all that the one before it had."""
        if any(marker in line for marker in self.format.markers) and (not is_cut or self._looks_whole(line)):
            self._take_steps(line, place)
        # Second, since a new launch's banner may be written on the line that a killed one left open.
        if not is_cut:
            self._note(line, place)

    def _take_steps(self, line: str, place: int) -> None:
        for mark in self._read(line, self.facts) if self._read else ():
            self.known_at = place
            self._last_line = line
            if self._is_new(line) or LAUNCH in self.facts:
                self.add(_stamped(mark, line))
            if self._pending is mark:
                self.step_places.append(place)

    def _note(self, line: str, place: int) -> None:
        banner, passing = (facts_in(line, each) for each in (self.format.banner, self.format.passing))
        if banner is not None:
            self.announce(banner)
            self.launched_at = place
        if passing is not None:
            self.facts |= passing
            self.stage_facts |= passing

    def _looks_whole(self, line: str) -> bool:
        has_all_words = len(_WORD.findall(line)) >= len(_WORD.findall(self._last_line))
        ends, ended = (_LAST_WHOLE_NUMBER.search(each[-30:]) for each in (line, self._last_line))
        return has_all_words and (not ends or len(ends[1]) >= (len(ended[1]) if ended else math.inf))

    def _is_new(self, line: str) -> bool:
        """The very same line comes again in a file that was rotated with an overlap, or written twice."""
        if hash(line) in self._lines:
            return False
        self._lines[hash(line)] = None
        if len(self._lines) > _LINES_REMEMBERED:
            self._lines = dict.fromkeys(list(self._lines)[_LINES_REMEMBERED // 2 :])
        return True

    def add(self, mark: LogMark) -> None:
        last = self._pending
        if last and self._is_another_ranks(last, mark):
            self.facts.pop(LAUNCH, None)
            self._banner = Facts()
            return
        launches = LAUNCH in self.facts or bool(last and self._starts_again(last, mark))
        if last and not launches and last.elapsed and mark.elapsed is not None:
            mark.elapsed = max(mark.elapsed, last.elapsed)  # Each node may draw a bar, by a clock of its own.
        if last and not launches and mark.step <= last.step:
            if mark.step == last.step:
                last.complete_with(mark)
            return
        self.finish()
        if self.stage and launches and self._is_another_stage(self.stage, mark):
            self._leave_stage()
        if launches:
            self._banner = Facts()
            for name in (LAUNCH, "ended"):
                self.facts.pop(name, None)
        self.stage_facts = dict(self.facts)
        self._pending, self._pending_launches = mark, launches

    def finish(self) -> None:
        """A step is held back until now, since further lines may say more about it."""
        mark, self._pending = self._pending, None
        if mark is None:
            return
        if self.stage is None:
            self.stage = LogStage(mark)
        elif self._pending_launches:
            self.stage.relaunch(mark)
        else:
            self.stage.add(mark)

    def _is_another_ranks(self, last: LogMark, mark: LogMark) -> bool:
        """An earlier step of the same work at an earlier time, as when the ranks' files are joined."""
        is_same_work = (mark.total, self.facts.get("total")) == (last.total, self.stage_facts.get("total"))
        is_earlier = mark.stamp is not None and last.stamp is not None and mark.stamp <= last.stamp
        return is_same_work and is_earlier and mark.step < last.step

    def _starts_again(self, last: LogMark, mark: LogMark) -> bool:
        """With no banner to say so. Another rank's line may lag a little, and is no restart."""
        if mark.elapsed is not None and last.elapsed is not None:
            return mark.elapsed < last.elapsed / 2 - mark.tick
        return last.step - mark.step > ((self.stage and self.stage.interval) or 1)

    def _is_another_stage(self, stage: LogStage, mark: LogMark) -> bool:
        if "resumed" in self._banner or mark.step > stage.last.step:
            return False
        has_other_total = None not in (mark.total, stage.last.total) and mark.total != stage.last.total
        return has_other_total or mark.step <= 2 * (stage.interval or 1)

    def _leave_stage(self) -> None:
        self.earlier_stages += 1
        self.earlier_seconds = self.seconds_in_all
        self.stage = None
        if self._banner:
            self.facts = {name: self.facts[name] for name in ("gpus",) if name in self.facts} | self._banner


def facts_in(line: str, patterns: Patterns) -> Facts | None:
    matches = [
        match
        for marker, pattern in patterns.items()
        if marker in line and (match := re.search(pattern, line))
    ]
    groups = (pair for match in matches for pair in match.groupdict().items())
    return {name: number(text or "1") for name, text in groups if text is not None} if matches else None


def _stamped(mark: LogMark, line: str) -> LogMark:
    if mark.elapsed is None and (match := _STAMP.search(line, 0, 120)):
        try:
            mark.stamp = datetime.fromisoformat(match[0]).replace(tzinfo=UTC).timestamp()
        except ValueError:
            return mark
        mark.tick = 0.001 if match[1] else 1.0
    return mark
