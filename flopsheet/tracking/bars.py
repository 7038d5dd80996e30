"""tqdm's progress bars, and which of them is a Hugging Face trainer's."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from flopsheet.tracking.marks import LAUNCH, Facts, LogMark

_BAR = re.compile(
    r"(?<!\d)\d{1,3}%\|[^|]{0,400}\| *(\d{1,12})/(\d{1,12}) \[((?:\d{1,6}:){1,2}\d\d)<[^,\]]{0,20}, *"
    r"(\d{1,9}\.\d+|\?)(it/s|s/it)[^\]]{0,400}\]"
)
# Bars that prepare data or load weights have a title, which a rank's prefix such as `0:` is not.
_TITLE = re.compile(r"[A-Za-z][\w ().,=-]*: *$")
# A bar's rate is a moving average, which keeps this share of its past at each update.
_KEPT = 0.7
_UPDATES_PER_SECOND = 10
# A rate that moves by the first factor at once has been disturbed. It is used again when under the second is left.
_JOLT, _SETTLED = 1.3, 0.02


class Bar(NamedTuple):
    before: str
    step: int
    total: int
    elapsed: int
    seconds: float | None


def bars_in(line: str) -> Iterator[Bar]:
    """A pasted log may have lost the carriage returns between them."""
    for match in _BAR.finditer(line):
        step, total, clock, rate, unit = match.groups()
        elapsed = sum(int(part) * 60**place for place, part in enumerate(reversed(clock.split(":"))))
        seconds = None if rate == "?" or not float(rate) else float(rate) ** (1 if unit == "s/it" else -1)
        yield Bar(line[max(match.start() - 80, 0) : match.start()], int(step), int(total), elapsed, seconds)


class TrainerBars:
    """Evaluation draws bars of the same shape as training does."""

    def __init__(self) -> None:
        self.last: Bar | None = None  # of training
        self.other: Bar | None = None  # the latest, if it was not of training
        self.has_loss = False  # since `other`
        self.has_trained = False
        self.was_evaluation = False  # the bar that was taken for training's, as it turned out
        self.may_have_jumped = False
        self.disturbance = 0.0  # the share by which the rate may still be off

    def __call__(self, line: str, facts: Facts) -> Iterator[LogMark]:
        self.has_loss |= "'loss':" in line
        self.has_trained |= "'loss':" in line or "'train_loss':" in line
        if (
            "'eval_loss':" in line
            and not self.has_trained
            and self.last
            and self.last.step == self.last.total
        ):
            self.was_evaluation = True
            facts[LAUNCH] = 1  # Training is still to come.
        for bar in bars_in(line):
            if not self._is_training(bar, facts):
                self.other, self.has_loss = bar, False
                continue
            if bar.step == 0 or (self.last and self.last.total != bar.total):
                facts[LAUNCH], self.last, self.was_evaluation = 1, None, False
            is_steady = self._is_steady(bar, "resumed" in facts)
            self.last, self.other = bar, None
            if bar.step:
                yield LogMark(bar.step, bar.seconds, is_steady, total=bar.total, elapsed=bar.elapsed)

    def _is_training(self, bar: Bar, facts: Facts) -> bool:
        if "total" in facts:
            return bar.total == facts["total"]
        if _TITLE.search(bar.before):
            return False
        if self.last is None or self.last.total == bar.total or self.was_evaluation:
            return True
        # With no banner, another bar takes over if a loss is logged while it runs, or if it outlasts a finished one.
        other = self.other
        logs_a_loss = (
            self.has_loss and other and other.total == bar.total and 0 < other.step <= bar.step < bar.total
        )
        return bool(logs_a_loss) or (
            self.last.step == self.last.total and bar.elapsed > self.last.elapsed + 1
        )

    def _is_steady(self, bar: Bar, is_resumed: bool) -> bool:
        """A resumed bar jumps from 0 to the saved step, and an evaluation stalls it. Either lingers in its rate."""
        last = self.last
        if last is None or not last.step:
            self.may_have_jumped, self.disturbance = is_resumed or last is not None, 0.0
            return not self.may_have_jumped
        steps = bar.step - last.step
        if steps > 0 and self.may_have_jumped:
            self.may_have_jumped = False
            self.disturbance = last.step / steps if is_resumed or last.step > 3 * steps else 0.0
        if steps > 0 and bar.seconds and last.seconds and bar.seconds != last.seconds:
            updates = max(min(steps, _UPDATES_PER_SECOND * (bar.elapsed - last.elapsed - 1)), 1)
            jolt = max(bar.seconds / last.seconds, last.seconds / bar.seconds)
            self.disturbance = max(self.disturbance * _KEPT**updates, jolt - 1 if jolt > _JOLT else 0)
        return self.disturbance < _SETTLED and not self.may_have_jumped
