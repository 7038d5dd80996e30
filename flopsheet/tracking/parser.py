"""Reads a log's lines as one format, and puts their steps on a timeline."""

import re
from collections import OrderedDict, deque
from contextlib import suppress
from datetime import datetime

from flopsheet.tracking.failures import STEPS_AFTER_SIGNAL, Failure
from flopsheet.tracking.formats import LogFormat, parse_facts, parse_groups
from flopsheet.tracking.records import UNKNOWN_YEAR, Facts, StepRecord
from flopsheet.tracking.timeline import LAUNCH, Timeline

# Such as "2026-03-04 09:00:00,123", or glog's "I0304 09:00:00.123456", which has no year.
_TIMESTAMP = re.compile(r"(?:(\d{4})-|I)(\d\d)-?(\d\d)[ T](\d\d:\d\d:\d\d([.,]\d{1,6})?)")
_WORD = re.compile(r"[A-Za-z_]{2,}")
_FINAL_INTEGER = re.compile(r":\s*([\d,]*)\.?$")
_REMEMBERED_LINES = 4096


class LineParser(Timeline):
    """A timeline that is fed with lines. Attributes that end in `_line` are line numbers."""

    def __init__(self, log_format: LogFormat) -> None:
        super().__init__(log_format)
        self.recognized_line = -1  # the last line that only this format prints
        self.launch_line = -1  # the last banner, or the first step of a launch that has none
        self.step_lines: deque[int] = deque(maxlen=STEPS_AFTER_SIGNAL)  # of the latest steps
        self._seen: OrderedDict[int, None] = OrderedDict()  # hashes of recent lines
        self._last_text = ""
        self._step_pattern = re.compile(log_format.step_pattern)

    @property
    def is_recognized(self) -> bool:
        """Whether the log has a line that only this format prints, or a banner with two facts."""
        return self.recognized_line >= 0 or len(self.facts.keys() - {LAUNCH, "epoch", "epochs"}) >= 2

    @property
    def is_main_trainer(self) -> bool:
        """Whether its steps are a training loop's own, and not those of a library or a stray bar."""
        return not self.format.is_fallback

    def survived(self, failure: Failure, line_number: int) -> bool:
        """Return whether the run continued, or was launched again, after a failure on that line."""
        later_steps = sum(step_line > line_number for step_line in self.step_lines)
        return self.launch_line > line_number or later_steps >= failure.steps_to_recover

    def interrupt(self) -> None:
        """Note a crash or a new launch. Only progress bars need this, since other formats number their steps."""

    def parse_line(self, line: str, line_number: int, may_be_cut: bool) -> None:
        """Read one line. A line that may be cut off counts only if it looks as complete as the last step's."""
        match = self._step_pattern.search(line)
        if match and (not may_be_cut or self._looks_complete(line)):
            self._add_steps(parse_groups(match), line, line_number)
        # Banners come second: a new launch may print one on the line that a killed launch left unfinished.
        if not may_be_cut:
            self.parse_banner(line, line_number)
            facts = parse_facts(line, self.format.messages)
            if facts:
                self.facts |= facts
                self.stage_facts |= facts

    def parse_banner(self, line: str, line_number: int) -> bool:
        """Start a launch if the line is part of a banner, and return whether it is."""
        banner = parse_facts(line, self.format.banner)
        if banner is None:
            return False
        self.start_launch(banner)
        self.launch_line = line_number
        return True

    def _add_steps(self, values: Facts, line: str, line_number: int) -> None:
        for record in self.format.build_steps(values, self.facts, line):
            self.recognized_line, self._last_text = line_number, line
            # Lines repeat exactly in a file that was rotated with an overlap, or written twice.
            key = hash((line, record.step))
            if key not in self._seen or LAUNCH in self.facts:
                _set_timestamp(record, line)
                self.add(record)
            if self.pending is record:
                self.step_lines.append(line_number)
                if self._pending_is_restart:
                    self.launch_line = line_number
            self._seen[key] = None
            if len(self._seen) > _REMEMBERED_LINES:
                self._seen.popitem(last=False)

    def _looks_complete(self, line: str) -> bool:
        """Return whether the line has as many words as the last step's, and as long a final number."""
        if len(_WORD.findall(line)) < len(_WORD.findall(self._last_text)):
            return False
        number, last_number = _FINAL_INTEGER.search(line[-30:]), _FINAL_INTEGER.search(self._last_text[-30:])
        return not number or bool(last_number and len(number[1]) >= len(last_number[1]))


def _set_timestamp(record: StepRecord, line: str) -> None:
    # Most lines have too few colons for a time of day, and counting is much faster than searching.
    match = line.count(":", 0, 120) > 1 and _TIMESTAMP.search(line, 0, 120)
    if match:
        with suppress(ValueError):
            year, month, day, time, fraction = match.groups()
            moment = datetime.fromisoformat(f"{year or UNKNOWN_YEAR}-{month}-{day} {time}Z")
            record.timestamp = moment.timestamp()
            if fraction and record.elapsed is None:
                record.resolution = 0.001
