"""One progress bar over a whole log: its passes, its steps, and the evidence of what it counts."""

from flopsheet.tracking.bar_frames import Epoch, Frame
from flopsheet.tracking.formats import BARS
from flopsheet.tracking.records import Facts, StepRecord
from flopsheet.tracking.timeline import Timeline

# tqdm's rate is a moving average, which keeps this share of its past at each update.
_SMOOTHING = 0.7
_UPDATES_PER_SECOND = 10
# A rate that jumps by this factor is distorted. It is used again once the distortion has decayed below this share.
_JUMP_FACTOR, _MAX_DISTORTION = 1.3, 0.02


class _RateFilter:
    """Detects when a bar's moving-average rate is still distorted by a resume or by a pause for evaluation."""

    def __init__(self, may_have_jumped: bool = False, is_resumed: bool = False) -> None:
        self.may_have_jumped, self.is_resumed = may_have_jumped or is_resumed, is_resumed
        self.distortion = 0.0  # the share by which the rate may still be off

    def is_steady(self, last: Frame | None, frame: Frame) -> bool:
        """Take the next frame of a pass, and return whether its rate can be used."""
        if last and frame.step > last.step:
            steps = frame.step - last.step
            if self.may_have_jumped and (self.is_resumed or last.step > 3 * steps):
                self.distortion = last.step / steps
            self.may_have_jumped = False
            if frame.seconds and last.seconds and frame.seconds != last.seconds:
                max_updates = _UPDATES_PER_SECOND * (frame.elapsed - last.elapsed - 1)
                self.distortion *= _SMOOTHING ** max(min(steps, max_updates), 1)
                jump = max(frame.seconds / last.seconds, last.seconds / frame.seconds)
                if jump > _JUMP_FACTOR:
                    self.distortion = max(self.distortion, jump - 1)
        return self.distortion < _MAX_DISTORTION and not self.may_have_jumped


class Bar:
    """The frames that share a title and a total. A pass runs from 0 to the total, and is an epoch or a launch."""

    def __init__(self, frame: Frame, position: int) -> None:
        self.name = f"{frame.title.keyword or 'untitled'}:{frame.total or 'open'}"
        self.last = self.pass_start = frame
        self.first_step = frame.step
        self.timeline = Timeline(BARS)  # numbers the steps across epochs
        # Positions among all the log's frames: its first, its latest pass's first, its latest, and its latest step.
        self.first_at = self.started_at = self.drawn_at = self.stepped_at = position

        # From nearby lines: "loss", "logs" (the Trainer's), "generates", "evaluated" and "ended".
        self.evidence: set[str] = set()
        self.banner_total = 0  # stated just before its latest launch
        self.outer: str | None = None  # the name of a bar that advanced while this one came and went
        self.has_inner = False  # whether a bar that shows training ran inside one of its steps
        self.is_interrupted = False  # by a banner or a crash, since its last step

        self.epoch_index = 0  # from 0
        self.epochs: int | None = None
        self.is_per_epoch = self.spans_epochs = False
        self.announced_epoch: Epoch | None = None  # by the line before its latest pass
        self._epoch_number: int | None = None  # as last named in this pass
        self._has_repeated = False  # whether one epoch's pass was seen to follow another's
        self._last_step: Frame | None = None  # the latest frame past step 0 in this pass
        self._ending: Frame | None = None  # the latest frame near the total, of a pass that was seen running
        self._steps_before, self._seconds_before = 0, 0.0  # in earlier epochs
        self._rate_filter = _RateFilter()

    @property
    def is_trainer_bar(self) -> bool:
        """Whether it is the Hugging Face Trainer's bar, or has a banner's total. Such a bar is a whole stage."""
        return (
            0 < self.banner_total == self.last.total or "logs" in self.evidence or self.last.trainer == "hf"
        )

    @property
    def is_auxiliary(self) -> bool:
        """Whether it is known to be evaluation or preparation."""
        return self.last.is_auxiliary or ("evaluated" in self.evidence and not self.shows_training)

    @property
    def shows_training(self) -> bool:
        """Whether its title, its style or a loss says that it is training."""
        return self.is_trainer_bar or self.last.work in ("training", "epochs") or "loss" in self.evidence

    @property
    def has_stopped(self) -> bool:
        """Whether a crash, a banner or the trainer's summary came after its last step."""
        return self.is_interrupted or "ended" in self.evidence

    @property
    def is_open(self) -> bool:
        """Whether its current pass may still be running."""
        return not (self.last.is_nearly_done or self.has_stopped)

    @property
    def is_running(self) -> bool:
        """Whether it is open, or more of its epochs may follow."""
        has_epochs_left = self.is_per_epoch and self.epoch_index + 1 != self.epochs
        return self.is_open or (has_epochs_left and not self.has_stopped)

    @property
    def step_seconds(self) -> float:
        """The approximate step time, or 0 if unknown. Elapsed time corrects a rate that a resume distorted."""
        seconds, steps = self.last.seconds or 0.0, self.last.step - self.pass_start.step
        if steps > 0:
            return max(seconds, (self.last.elapsed - self.pass_start.elapsed) / steps)
        return seconds

    @property
    def pass_seconds(self) -> float:
        """The approximate time of one whole pass."""
        return self.last.elapsed + max(self.last.total - self.last.step, 0) * self.step_seconds

    def is_late(self, frame: Frame) -> bool:
        """Return whether a frame is another rank's, which ends a pass after the next one has begun."""
        is_same_ending = (
            self._ending and frame.is_nearly_done and abs(frame.elapsed - self._ending.elapsed) <= 2
        )
        return bool(is_same_ending) and self.last.step < 0.1 * self.last.total

    def starts_pass(self, frame: Frame, is_epoch_announced: bool) -> bool:
        """Return whether a frame past step 0 is the first of a pass, and not just a lagging rank's."""
        before = self._last_step
        if before is None or frame.elapsed < before.elapsed / 2 - 1:
            return True
        is_over = before.is_nearly_done or self.is_interrupted
        if not self.last.step:
            return is_over or frame.elapsed < before.elapsed
        if frame.epoch and before.epoch and frame.epoch.number > before.epoch.number:
            return self._has_repeated or frame.step < before.step or before.step == before.total
        goes_back = frame.step < before.step and frame.elapsed < 0.9 * before.elapsed - 1
        return (is_over and goes_back) or (is_epoch_announced and before.step == before.total)

    def start_pass(
        self, frame: Frame, epoch: Epoch | None, pause_seconds: float, banner: Facts, has_logged: bool
    ) -> None:
        """Begin the next epoch, or else a new launch.

        Args:
            frame: The first frame of the pass.
            epoch: Its epoch, counted from 0.
            pause_seconds: The time that other bars took since the last pass.
            banner: The banner facts since the last step.
            has_logged: Whether losses were printed since step 0.
        """
        before, index = self._last_step, 0
        if epoch:
            index, self.epochs = epoch
        if before and not self.has_stopped and self._is_next_epoch(before, epoch):
            index = max(index, self.epoch_index + 1)
            steps = (index - self.epoch_index) * (before.total or before.step)
            undrawn_seconds = max(steps - before.step, 0) * (before.seconds or 0)
            self._steps_before += steps
            self._seconds_before += before.elapsed + undrawn_seconds + pause_seconds
            self.is_per_epoch = self._has_repeated = True
        else:
            self.banner_total = int(banner.get("total", self.banner_total))
            self.is_per_epoch = (
                epoch is not None and not self.spans_epochs and self.banner_total != frame.total
            )
            self._steps_before = index * frame.total if self.is_per_epoch else 0
            self._seconds_before = 0.0
            self.timeline.start_launch(banner)
            if before:
                self.evidence.discard("ended")
        may_have_jumped = not (self.last.step or has_logged or frame.step == frame.total)
        self._rate_filter = _RateFilter(may_have_jumped, "resumed" in banner)
        self.epoch_index, self.pass_start = index, frame
        self._last_step = self._epoch_number = None

    def _is_next_epoch(self, before: Frame, epoch: Epoch | None) -> bool:
        if epoch:
            return not self.spans_epochs and (epoch.number > self.epoch_index or before.is_nearly_done)
        if self.is_trainer_bar:
            return before.step == before.total
        return before.is_nearly_done or self.is_per_epoch or not before.total

    def note_epoch(self, number: int) -> None:
        """Note the epoch that a title or a line names. If it rises during a pass, the bar covers several epochs."""
        has_risen = self._epoch_number is not None and number > self._epoch_number
        if has_risen and not (self._has_repeated or self.last.is_nearly_done):
            self.is_per_epoch, self.spans_epochs = False, True
            if self._steps_before:  # The steps so far were numbered as if each epoch had its own pass.
                self.timeline, self._steps_before = Timeline(BARS), 0
        self._epoch_number = max(number, self._epoch_number or 0)

    def add_step(self, frame: Frame) -> bool:
        """Record a frame past step 0. Return whether the bar has advanced in both steps and time."""
        before, self._last_step = self._last_step, frame
        if frame.is_nearly_done and not self.pass_start.is_nearly_done:
            self._ending = frame
        step, elapsed = self._steps_before + frame.step, self._seconds_before + frame.elapsed
        is_steady = self._rate_filter.is_steady(before, frame)
        self.timeline.add(StepRecord(step, frame.seconds, is_steady, elapsed=elapsed))
        has_advanced = before is None or (frame.step > before.step and frame.elapsed > before.elapsed)
        if has_advanced:
            self.is_interrupted = False
        return has_advanced
