"""Follows every progress bar in a log, and gathers evidence of which one is training."""

import re

from flopsheet.tracking.bar_frames import TRAINING_LOSS, Epoch, Frame, parse_epoch, parse_frames
from flopsheet.tracking.bars.history import Bar
from flopsheet.tracking.formats import BARS, parse_facts
from flopsheet.tracking.parser import LineParser

_MAX_BARS = 32
# Any program may print these facts, so they do not show that the log is a trainer's.
_SETTINGS = {"epochs", "max_steps", "round", "rounds"}
# With bucketing, the epochs of one run differ in length by up to this share.
_EPOCH_LENGTH_TOLERANCE = 0.05
# A line that names an epoch is printed during it or after it if it matches these. Any other line announces it.
_DURING_EPOCH = re.compile(r"(?:step|iter\w{0,6}|batch)\W{0,3}\d|\]\s?\[ *\d+/\d", re.IGNORECASE)
_AFTER_EPOCH = re.compile(r"loss|acc|done|finish|complet|\bend|took|sav|eval|valid|perplex", re.IGNORECASE)


class BarParser(LineParser):
    """Gives each bar its own timeline. The training bar is chosen later, because the evidence may come last."""

    def __init__(self) -> None:
        super().__init__(BARS)
        self.bars: dict[str, Bar] = {}
        self._latest: Bar | None = None
        self._frame_count = 0
        self._evidence: set[str] = set()  # from the lines since the latest frame
        # From the lines since the latest step: the epoch that they name, and the epoch of a pass that starts now.
        self._named_epoch: Epoch | None = None
        self._next_epoch: Epoch | None = None
        self._widget_title = ""

    @property
    def has_steps(self) -> bool:
        """Whether a bar that may be training has a step."""
        return any(bar.timeline.has_steps and not bar.is_auxiliary for bar in self.bars.values())

    @property
    def is_recognized(self) -> bool:
        """Whether the log has a trainer's line, or a bar worth offering to the user."""
        return self.recognized_line >= 0 or any(
            bar.shows_training or bar.timeline.has_steps for bar in self.bars.values()
        )

    @property
    def is_main_trainer(self) -> bool:
        """Whether a bar shows training or is still open."""
        return any((bar.shows_training or bar.is_open) and not bar.is_auxiliary for bar in self.bars.values())

    def parse_line(self, line: str, line_number: int, may_be_cut: bool) -> None:
        """Read one line. A frame ends with its own bracket, so it counts even on a line that may be cut off."""
        frame = None
        if ":" in line and "/" in line:
            for frame in parse_frames(self._widget_title + line):
                self._add_frame(frame, line_number)
        self._widget_title = ""
        if line.rstrip().endswith("%"):
            # A notebook widget is copied as two lines, and the first ends with its percentage.
            self._widget_title = f"{line[-200:]} "
        elif not may_be_cut:
            self._parse_messages(line, line_number)
            if frame is None:
                self._parse_free_text(line)

    def interrupt(self) -> None:
        """Mark every bar as interrupted by a crash or a new launch."""
        for bar in self.bars.values():
            bar.is_interrupted = True

    def flush(self) -> None:
        """Assign the last evidence, and flush every bar's timeline."""
        self._assign_evidence(None)
        for bar in self.bars.values():
            bar.timeline.flush()

    def _parse_messages(self, line: str, line_number: int) -> None:
        if self.parse_banner(line, line_number):
            self.interrupt()
            self.recognized_line = line_number
        facts = parse_facts(line, BARS.messages)
        if not facts:
            return
        self.facts |= {name: facts.pop(name) for name in _SETTINGS & facts.keys()}
        if facts:
            self.recognized_line = line_number
        latest = self._latest
        if facts.pop("evaluated", None) and latest and 2 * latest.last.step >= latest.last.total:
            latest.evidence.add("evaluated")
        if "ended" in facts:
            self._end_training(facts.get("runtime"))
        else:
            self._evidence.update(facts)

    def _parse_free_text(self, line: str) -> None:
        """Note a training loss or an epoch on a line that has no bar."""
        if self.bars and TRAINING_LOSS.search(line):
            self._evidence.add("loss")
        epoch = "'epoch'" not in line and parse_epoch(line)
        if not epoch:
            return
        self._named_epoch = epoch
        if not _DURING_EPOCH.search(line):
            self._next_epoch = Epoch(epoch.number + bool(_AFTER_EPOCH.search(line)), epoch.of)
        if epoch.number == 0:
            self.facts["from_zero"] = 1
        if epoch.of:
            self.facts["named_epochs"] = epoch.of

    def _end_training(self, runtime: float | None) -> None:
        """Give a trainer's final summary to its bar, or else keep it for the next frame."""
        self._assign_evidence(None)
        evidence = self._evidence
        for bar in sorted(self.bars.values(), key=lambda bar: bar.drawn_at):
            has_runtime = runtime and abs(bar.last.elapsed - runtime) <= 0.1 * runtime + 2
            if (bar.shows_training or has_runtime) and not bar.is_auxiliary and "ended" not in bar.evidence:
                evidence = bar.evidence
        evidence.add("ended")
        if runtime:
            evidence.add("logs")

    def _assign_evidence(self, after: Bar | None) -> None:
        """Give the evidence between two frames to the bar that was running: the one that has run for longer."""
        before = self._latest
        if before and before.is_auxiliary:
            before = None
        was_running = after and after.last.step and not after.last.is_auxiliary
        if after and was_running and (before is None or after.last.elapsed >= before.last.elapsed):
            after.evidence |= self._evidence
        elif before and not before.last.is_nearly_done:
            before.evidence |= self._evidence
        elif after is None:
            return
        self._evidence = set()

    def _add_frame(self, frame: Frame, line_number: int) -> None:
        self._frame_count += 1
        bar = self._find_bar(frame)
        if bar.is_late(frame):
            return
        if frame.trainer == "lightning":
            self.facts["lightning"] = 1
        if frame.epoch and frame.epoch.number == 0:
            self.facts["from_zero"] = 1
        if frame.step:
            self._add_step(bar, frame, line_number)
        elif bar.last.step or bar.drawn_at == self._frame_count:
            bar.started_at, bar.announced_epoch = self._frame_count, self._next_epoch
            bar.banner_total = int(self.banner.get("total", bar.banner_total))
        bar.last, bar.drawn_at = frame, self._frame_count
        if frame.shows_loss:
            bar.evidence.add("loss")
        if self._evidence:
            self._assign_evidence(bar)
        self._latest = bar

    def _add_step(self, bar: Bar, frame: Frame, line_number: int) -> None:
        epoch = frame.epoch or self._named_epoch
        if bar.starts_pass(frame, self._next_epoch is not None and self._next_epoch == self._named_epoch):
            if bar.last.step:
                bar.started_at, bar.announced_epoch = self._frame_count, self._next_epoch
            pause_seconds = sum(
                other.last.elapsed
                for other in self.bars.values()
                if bar.stepped_at < other.started_at < bar.started_at
            )
            has_logged = bool(self._evidence) or "ended" in bar.evidence
            bar.start_pass(frame, self._find_epoch(bar, frame), pause_seconds, self.banner, has_logged)
            epoch = frame.epoch or bar.announced_epoch
        if epoch:
            bar.note_epoch(epoch.number)
        if frame.step > bar.last.step and not bar.is_auxiliary:
            for other in self.bars.values():
                is_younger = other.started_at > bar.started_at and other.last.elapsed <= frame.elapsed + 1
                if is_younger and other.drawn_at > bar.stepped_at:
                    other.outer = bar.name
                    bar.has_inner |= other.shows_training and not other.is_auxiliary
        bar.stepped_at = self._frame_count
        if bar.add_step(frame) and not frame.is_auxiliary:
            self.step_lines.append(line_number)
            self._named_epoch = self._next_epoch = None
            if self.banner and (bar.shows_training or "total" not in self.banner):
                self.clear_banner()

    def _find_epoch(self, bar: Bar, frame: Frame) -> Epoch | None:
        """Return a new pass's epoch, counted from 0, from an outer bar of epochs, its title, or the line before it."""
        for other in self.bars.values():
            is_counting = other.last.work == "epochs" and other.last.step < other.last.total
            if is_counting and other is not bar and not other.is_interrupted:
                return Epoch(other.last.step, other.last.total)
        epoch = frame.epoch or bar.announced_epoch
        if frame.work == "epochs" or epoch is None:
            return None
        if "lightning" in self.facts and epoch.of is not None:
            return Epoch(epoch.number, epoch.of + 1)  # Lightning shows the last index, not the count.
        if "lightning" in self.facts or "from_zero" in self.facts:
            return Epoch(epoch.number, None)  # "Epoch 0/9" may be the first of nine or of ten.
        index = max(epoch.number - 1, 0)
        # The tail of a log may start with a line that announces an epoch, and then a bar of the whole run.
        is_tail = not frame.epoch and bar.first_at == self._frame_count and index
        if is_tail and epoch.of and epoch.of * frame.step // (frame.total or 1) == index:
            return None
        return Epoch(index, epoch.of)

    def _find_bar(self, frame: Frame) -> Bar:
        """Return the bar that a frame belongs to, and create it if it is new."""
        if self._latest and _is_placeholder(self._latest, frame):
            self.bars.pop(self._latest.name, None)
            self._latest = None
        tolerance = _EPOCH_LENGTH_TOLERANCE * frame.total if frame.epoch else 0
        for bar in self.bars.values():
            if (
                bar.last.title.keyword == frame.title.keyword
                and abs(bar.last.total - frame.total) <= tolerance
            ):
                return bar
        if len(self.bars) >= _MAX_BARS:
            del self.bars[min(self.bars.values(), key=_importance).name]
        bar = Bar(frame, self._frame_count)
        self.bars[bar.name] = bar
        return bar


def _is_placeholder(bar: Bar, frame: Frame) -> bool:
    """Return whether `bar` is just this frame's bar, drawn before its title or total was set."""
    keyword = bar.last.title.keyword
    is_renamed = keyword in ("", "training") and keyword != frame.title.keyword
    return is_renamed and bar.last.total in (0, frame.total) and not bar.timeline.has_steps


def _importance(bar: Bar) -> tuple[bool, int]:
    return bar.shows_training and not bar.is_auxiliary and bar.outer is None, bar.drawn_at
