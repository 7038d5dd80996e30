"""Follows every progress bar in a log, and gathers the evidence of which one is training."""

import re

from flopsheet.tracking.bars.frames import TRAINING_LOSS, Bar, Epoch, bars_in, epoch_in
from flopsheet.tracking.bars.history import BarHistory
from flopsheet.tracking.formats import BARS
from flopsheet.tracking.marks import LAUNCH, Facts
from flopsheet.tracking.parser import Tracker, facts_in

_MOST_BARS = 32
# Facts that any program may print, so they do not show that the log is a trainer's.
_SETTINGS = ("epochs", "max_steps", "round", "rounds")
# With bucketing, the epochs of one run differ a little in length.
_SAME_LENGTH = 0.05
# A line that names an epoch comes during it or after it if it has these words. Any other announces it.
_DURING_EPOCH = re.compile(r"(?:step|iter\w{0,6}|batch)\W{0,3}\d|\]\s?\[ *\d+/\d", re.IGNORECASE)
_AFTER_EPOCH = re.compile(r"loss|acc|done|finish|complet|\bend|took|sav|eval|valid|perplex", re.IGNORECASE)


class BarTracker(Tracker):
    """Collects evidence on every bar. The training bar is chosen later, since evidence may come last."""

    def __init__(self) -> None:
        super().__init__(BARS)
        self.bars: dict[str, BarHistory] = {}
        self._latest: BarHistory | None = None
        self._drawings = 0
        self._pending_evidence = Facts()  # from the lines since the latest drawing
        # From the lines since the latest step: the epoch that they name, and that of a pass that starts now.
        self._named_epoch: Epoch | None = None
        self._next_epoch: Epoch | None = None
        self._widget_title = ""

    @property
    def has_steps(self) -> bool:
        return any(bar.tracker.has_steps and not bar.is_auxiliary for bar in self.bars.values())

    @property
    def is_recognized(self) -> bool:
        return self.known_at >= 0 or any(
            bar.shows_training or bar.tracker.has_steps for bar in self.bars.values()
        )

    def take(self, line: str, place: int, is_cut: bool = False) -> None:
        """Read a line. A bar's own bracket ends it, so bars count even where the line `is_cut`."""
        bars = list(bars_in(self._widget_title + line)) if ":" in line and "/" in line else []
        # A notebook widget is copied as two lines, and the first ends in its percentage.
        self._widget_title = f"{line[-200:]} " if line.rstrip().endswith("%") else ""
        for bar in bars:
            self._draw(bar, place)
        if not is_cut and not self._widget_title:
            self._note(line, place)
            if not bars:
                self._note_text(line)

    def interrupt(self) -> None:
        for bar in self.bars.values():
            bar.is_interrupted = True

    def finish(self) -> None:
        self._assign_evidence(None)
        for bar in self.bars.values():
            bar.tracker.finish()

    def _note(self, line: str, place: int) -> None:
        if (banner := facts_in(line, BARS.banner)) is not None:
            self.announce(banner)
            self.interrupt()
            self.known_at = self.launched_at = place
        passing = facts_in(line, BARS.passing) or {}
        self.facts |= {name: passing.pop(name) for name in _SETTINGS if name in passing}
        if passing:
            self.known_at = place
        if (
            passing.pop("evaluated", None)
            and self._latest
            and 2 * self._latest.last.step >= self._latest.last.total
        ):
            self._latest.evidence["evaluated"] = 1
        if "ended" in passing:
            self._end(passing.get("runtime"))
        else:
            self._pending_evidence |= passing

    def _note_text(self, line: str) -> None:
        """Note a training loss or an epoch on a line that has no bar."""
        if self.bars and TRAINING_LOSS.search(line):
            self._pending_evidence["loss"] = 1
        if "'epoch'" in line or not (epoch := epoch_in(line)):
            return
        self._note_numbering(epoch)
        self._named_epoch = epoch
        if not _DURING_EPOCH.search(line):
            self._next_epoch = epoch._replace(number=epoch.number + bool(_AFTER_EPOCH.search(line)))
        if epoch.of:
            self.facts["named_epochs"] = epoch.of

    def _note_numbering(self, epoch: Epoch) -> None:
        if epoch.number == 0:
            self.facts["from_zero"] = 1

    def _end(self, runtime: float | None) -> None:
        """Give a trainer's summary to its bar, or else keep it for the next drawing."""
        self._assign_evidence(None)
        own = [
            bar
            for bar in self.bars.values()
            if not bar.is_auxiliary
            and "ended" not in bar.evidence
            and (bar.shows_training or (runtime and abs(bar.last.elapsed - runtime) <= 0.1 * runtime + 2))
        ]
        evidence = max(own, key=lambda bar: bar.drawn_at).evidence if own else self._pending_evidence
        evidence |= {"ended": 1, "logs": 1} if runtime else {"ended": 1}

    def _assign_evidence(self, drawn: BarHistory | None) -> None:
        """Assign loss lines between two drawings to the bar that was running: the one that has run for longer."""
        before = self._latest if self._latest and not self._latest.is_auxiliary else None
        was_running = drawn and drawn.last.step and not drawn.last.is_auxiliary
        if drawn and was_running and (before is None or drawn.last.elapsed >= before.last.elapsed):
            drawn.evidence |= self._pending_evidence
        elif before and not before.last.is_nearly_done:
            before.evidence |= self._pending_evidence
        elif drawn is None:
            return
        self._pending_evidence = Facts()

    def _draw(self, bar: Bar, place: int) -> None:
        self._drawings += 1
        history = self._history_of(bar)
        if history.is_late(bar):
            return
        if bar.trainer == "lightning":
            self.facts["lightning"] = 1
        if bar.epoch:
            self._note_numbering(bar.epoch)
        if bar.step:
            self._step(history, bar, place)
        elif history.last.step or history.drawn_at == self._drawings:
            history.started_at, history.announced = self._drawings, self._next_epoch
            history.banner_total = int(self._banner.get("total", history.banner_total))
        history.last, history.drawn_at = bar, self._drawings
        if bar.shows_loss:
            history.evidence["loss"] = 1
        if self._pending_evidence:
            self._assign_evidence(history)
        self._latest = history

    def _step(self, history: BarHistory, bar: Bar, place: int) -> None:
        named = bar.epoch or self._named_epoch
        if history.starts_pass(bar, self._next_epoch is not None and self._next_epoch == self._named_epoch):
            if history.last.step:
                history.started_at, history.announced = self._drawings, self._next_epoch
            pause = sum(
                other.last.elapsed
                for other in self.bars.values()
                if history.stepped_at < other.started_at < history.started_at
            )
            has_logged = bool(self._pending_evidence) or "ended" in history.evidence
            history.start_pass(bar, self._epoch_of(history, bar), pause, self._banner, has_logged)
            named = bar.epoch or history.announced
        if named:
            history.name_epoch(named.number)
        if bar.step > history.last.step and not history.is_auxiliary:
            for other in self.bars.values():
                is_younger = other.started_at > history.started_at and other.last.elapsed <= bar.elapsed + 1
                if is_younger and other.drawn_at > history.stepped_at:
                    other.outer = history.name
                    history.has_inner |= other.shows_training and not other.is_auxiliary
        history.stepped_at = self._drawings
        if history.add_step(bar) and not bar.is_auxiliary:
            self.step_places.append(place)
            self._named_epoch = self._next_epoch = None
            if history.shows_training or "total" not in self._banner:
                self._banner = Facts()
                self.facts.pop(LAUNCH, None)

    def _epoch_of(self, history: BarHistory, bar: Bar) -> Epoch | None:
        """Return a new pass's epoch, counted from 0: by an outer bar of epochs, its title, or the line before it."""
        for other in self.bars.values():
            is_counting = other.last.work == "epochs" and other.last.step < other.last.total
            if is_counting and other is not history and not other.is_interrupted:
                return Epoch(other.last.step, other.last.total)
        if bar.work == "epochs" or (epoch := bar.epoch or history.announced) is None:
            return None
        if "lightning" in self.facts:
            return Epoch(epoch.number, None if epoch.of is None else epoch.of + 1)  # It shows the last index.
        if "from_zero" in self.facts:
            return Epoch(epoch.number, None)  # "Epoch 0/9" may be the first of nine or of ten.
        index = max(epoch.number - 1, 0)
        # A tail may open on a bar of the whole run, just after the line that announces one of its epochs.
        if not bar.epoch and epoch.of and history.first_at == self._drawings and index:
            is_in_epochs_share = index <= epoch.of * bar.step / (bar.total or 1) < index + 1
            return None if is_in_epochs_share else Epoch(index, epoch.of)
        return Epoch(index, epoch.of)

    def _history_of(self, bar: Bar) -> BarHistory:
        if self._latest and _is_placeholder(self._latest, bar):
            self.bars.pop(self._latest.name, None)
            self._latest = None
        slack = _SAME_LENGTH * bar.total if bar.epoch else 0
        for history in self.bars.values():
            if history.last.title.word == bar.title.word and abs(history.last.total - bar.total) <= slack:
                return history
        if len(self.bars) >= _MOST_BARS:
            del self.bars[min(self.bars.values(), key=_importance).name]
        history = BarHistory(bar, self._drawings)
        self.bars[history.name] = history
        return history


def _is_placeholder(history: BarHistory, bar: Bar) -> bool:
    """Return whether `history` is only `bar` as it was drawn before its title or its total was set."""
    first = history.last
    is_renamed = first.title.word in ("", "training") and first.title.word != bar.title.word
    return is_renamed and first.total in (0, bar.total) and not history.tracker.has_steps


def _importance(bar: BarHistory) -> tuple[bool, int]:
    return bar.shows_training and not bar.is_auxiliary and bar.outer is None, bar.drawn_at
