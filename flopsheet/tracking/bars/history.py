"""One progress bar over a whole log: its passes, its steps, and the evidence of what it counts."""

from flopsheet.tracking.bars.frames import Bar, Epoch
from flopsheet.tracking.formats import BARS
from flopsheet.tracking.marks import Facts, LogMark
from flopsheet.tracking.parser import Tracker

# A bar's rate is a moving average, which keeps this share of its past at each update.
_KEPT = 0.7
_UPDATES_PER_SECOND = 10
# A rate that moves by the first factor at once has been disturbed. It is used again when under the second is left.
_JOLT, _SETTLED = 1.3, 0.02


class RateFilter:
    """Detects when a bar's moving-average rate is still distorted by a resume or by a pause for evaluation."""

    def __init__(self, may_have_jumped: bool = False, is_resumed: bool = False) -> None:
        self.may_have_jumped, self.is_resumed = may_have_jumped or is_resumed, is_resumed
        self.disturbance = 0.0  # the share by which the rate may still be off
        self.last: Bar | None = None

    def is_steady(self, bar: Bar) -> bool:
        """Take the next drawing of a pass, and return whether its rate can be used."""
        last, self.last = self.last, bar
        steps = bar.step - last.step if last else 0
        if last and steps > 0 and self.may_have_jumped:
            self.may_have_jumped = False
            self.disturbance = last.step / steps if self.is_resumed or last.step > 3 * steps else 0.0
        if last and steps > 0 and bar.seconds and last.seconds and bar.seconds != last.seconds:
            updates = max(min(steps, _UPDATES_PER_SECOND * (bar.elapsed - last.elapsed - 1)), 1)
            jolt = max(bar.seconds / last.seconds, last.seconds / bar.seconds)
            self.disturbance = max(self.disturbance * _KEPT**updates, jolt - 1 if jolt > _JOLT else 0)
        return self.disturbance < _SETTLED and not self.may_have_jumped


class BarHistory:
    """A pass is one sweep from 0 to the total. Passes that are epochs are joined into one count of steps."""

    def __init__(self, bar: Bar, place: int) -> None:
        self.name = f"{bar.title.word or 'untitled'}:{bar.total or 'open'}"
        self.last = self.pass_start = bar
        self.first_step = bar.step
        self.tracker = Tracker(BARS)
        # Positions among the log's drawings: its first, its latest pass's first, its latest, and its latest step.
        self.first_at = self.started_at = self.drawn_at = self.stepped_at = place

        # From the lines beside it: `loss`, `logs` (the Trainer's), `evaluated` and `ended`.
        self.evidence = Facts()
        self.banner_total = 0  # stated just before its latest launch
        self.outer: str | None = None  # the name of a bar that advanced while this one came and went
        self.has_inner = False  # whether a bar that shows training ran inside one of its steps
        self.is_interrupted = False  # by a banner or a crash, since its last step

        self.epoch_index = 0  # from 0
        self.epochs: int | None = None
        self.is_per_epoch = self.spans_epochs = False
        self.announced: Epoch | None = None  # by the line before its latest pass
        self._epoch: int | None = None  # as last named in this pass
        self._has_repeated = False  # whether one epoch's pass was seen to follow another's
        self._stepped: Bar | None = None  # the latest drawing past step 0
        self._ending: Bar | None = None  # the latest near its total, in a pass that was drawn on the way
        self._steps_before, self._seconds_before = 0, 0.0  # in earlier epochs
        self._rates = RateFilter()

    @property
    def is_trainer_bar(self) -> bool:
        """Whether it is the Hugging Face Trainer's bar, or has a banner's total. Such a bar is a whole stage."""
        has_banner_total = 0 < self.banner_total == self.last.total
        return has_banner_total or "logs" in self.evidence or self.last.trainer == "hf"

    @property
    def is_auxiliary(self) -> bool:
        """Whether it is known to be evaluation or preparation."""
        return self.last.is_auxiliary or ("evaluated" in self.evidence and not self.shows_training)

    @property
    def shows_training(self) -> bool:
        return self.is_trainer_bar or self.last.work in ("training", "epochs") or "loss" in self.evidence

    @property
    def is_open(self) -> bool:
        """Whether it may still be running."""
        return not (self.last.is_nearly_done or self.is_interrupted or "ended" in self.evidence)

    @property
    def step_seconds(self) -> float:
        """The approximate step time, or 0 if unknown. Elapsed time corrects a rate that a resume distorted."""
        steps = self.last.step - self.pass_start.step
        by_clock = (self.last.elapsed - self.pass_start.elapsed) / steps if steps > 0 else 0.0
        return max(by_clock, self.last.seconds or 0.0)

    def is_late(self, bar: Bar) -> bool:
        """Return whether a drawing is another rank's, which ends a pass after the next has begun."""
        is_same_ending = self._ending and bar.is_nearly_done and abs(bar.elapsed - self._ending.elapsed) <= 2
        return bool(is_same_ending) and self.last.step < 0.1 * self.last.total

    def starts_pass(self, bar: Bar, is_announced: bool) -> bool:
        """Return whether a drawing past step 0 is the first of a pass. Another rank's may lag, and is not.

        `is_announced` says that a line has just announced an epoch.
        """
        before = self._stepped
        if before is None or bar.elapsed < before.elapsed / 2 - 1:
            return True
        is_over = before.is_nearly_done or self.is_interrupted
        if not self.last.step:
            return is_over or bar.elapsed < before.elapsed
        if bar.epoch and before.epoch and bar.epoch.number > before.epoch.number:
            return self._has_repeated or bar.step < before.step or before.step == before.total
        goes_back = bar.step < before.step and bar.elapsed < 0.9 * before.elapsed - 1
        return (is_over and goes_back) or (is_announced and before.step == before.total)

    def start_pass(
        self, bar: Bar, epoch: Epoch | None, pause: float, banner: Facts, has_logged: bool
    ) -> None:
        """Begin the next epoch, or else a launch.

        `epoch` counts from 0. `pause` is the seconds of other bars since the last pass, and `has_logged` says
        that losses were printed since step 0.
        """
        before, index = self._stepped, epoch.number if epoch else None
        goes_on = before is not None and not self.is_interrupted and "ended" not in self.evidence
        if before and goes_on and self._is_next_epoch(before, index):
            index = max(index or 0, self.epoch_index + 1)
            steps = (index - self.epoch_index) * (before.total or before.step)
            self._steps_before += steps
            self._seconds_before += (
                before.elapsed + max(steps - before.step, 0) * (before.seconds or 0) + pause
            )
            self.is_per_epoch = self._has_repeated = True
        else:
            index = index or 0
            self.banner_total = int(banner.get("total", self.banner_total))
            self.is_per_epoch = epoch is not None and not self.spans_epochs and self.banner_total != bar.total
            self._steps_before, self._seconds_before = index * bar.total if self.is_per_epoch else 0, 0.0
            self.tracker.announce(banner)
            if before:
                self.evidence.pop("ended", None)
        self.epoch_index, self.epochs = index, epoch.of if epoch else self.epochs
        is_unexplained = not (self.last.step or has_logged or bar.step == bar.total)
        self._rates = RateFilter(is_unexplained, "resumed" in banner)
        self.pass_start, self._stepped, self._epoch = bar, None, None

    def _is_next_epoch(self, before: Bar, index: int | None) -> bool:
        if index is not None:
            return not self.spans_epochs and (index > self.epoch_index or before.is_nearly_done)
        if self.is_trainer_bar:
            return before.step == before.total
        return before.is_nearly_done or self.is_per_epoch or not before.total

    def name_epoch(self, number: int) -> None:
        """Note the epoch that a title or a line names. If it rises in mid-pass, the bar covers several."""
        has_risen = self._epoch is not None and number > self._epoch
        if has_risen and not (self._has_repeated or self.last.is_nearly_done):
            self.is_per_epoch, self.spans_epochs = False, True
            if self._steps_before:  # The steps so far were numbered as if each epoch had a pass.
                self.tracker, self._steps_before = Tracker(BARS), 0
        self._epoch = max(number, self._epoch or 0)

    def add_step(self, bar: Bar) -> bool:
        """Record a drawing past step 0. Return whether the bar has moved on, in both steps and time."""
        before, self._stepped = self._stepped, bar
        if bar.is_nearly_done and not self.pass_start.is_nearly_done:
            self._ending = bar
        elapsed = self._seconds_before + bar.elapsed
        is_steady = self._rates.is_steady(bar)
        self.tracker.add(LogMark(self._steps_before + bar.step, bar.seconds, is_steady, elapsed=elapsed))
        has_moved = before is None or (bar.step > before.step and bar.elapsed > before.elapsed)
        if has_moved:
            self.is_interrupted = False
        return has_moved
