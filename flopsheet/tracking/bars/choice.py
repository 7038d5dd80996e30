"""Choosing the training bar by evidence. Where that does not settle it, none is chosen and the user is asked."""

import math
import re
from typing import NamedTuple

from flopsheet.tracking.bars.history import BarHistory
from flopsheet.tracking.bars.parser import BarTracker
from flopsheet.tracking.formats import BARS, OTHER_BARS
from flopsheet.tracking.marks import LAUNCH
from flopsheet.tracking.summary import MOST_CHOICES, Reading, reading_of

# Assumed limits, for telling training from evaluation when a bar's timing is the only evidence.
_SHORTEST_RUN_SECONDS = 600
_SHORTEST_STEP_SECONDS = 0.005
_LONGEST_EVALUATION_SECONDS = 1800


def reading_of_bars(log: BarTracker, name: str) -> Reading:
    """Return the reading of the training bar, with those of all the bars that the user may choose instead."""
    candidates = _outermost([bar for bar in log.bars.values() if not bar.is_auxiliary])
    chosen = _training_bar(candidates)
    ranked = sorted(
        (bar for bar in log.bars.values() if bar.tracker.stage or bar in candidates),
        key=lambda bar: (bar is not chosen, bar not in candidates, bar.is_auxiliary, -bar.drawn_at),
    )
    readings = [_reading(bar, candidates, log, name) for bar in ranked[:MOST_CHOICES]]
    choices = [reading.edit(curve=()) for reading in readings]
    if chosen:
        return readings[0].edit(other_bars=choices[1:])
    is_starting = LAUNCH in log.facts and not any(bar.shows_training or _runs_long(bar) for bar in candidates)
    if is_starting or not choices:
        return reading_of(log, name).edit(other_bars=choices)
    return Reading.build(format=OTHER_BARS.id, name=choices[0].name, other_bars=choices, is_bar_unclear=True)


def _outermost(bars: list[BarHistory]) -> list[BarHistory]:
    """Return the bars that run inside no other. An epoch bar is replaced by the step bar inside it."""
    outermost = []
    for bar in bars:
        if any(_encloses(other, bar) and not _encloses(bar, other) for other in bars if other is not bar):
            continue
        inner = [other for other in bars if other is not bar and other.is_per_epoch and _encloses(bar, other)]
        inner = [other for other in inner if other.shows_training] or inner
        # Between the steps of one RL epoch and the next, most of the time may go to work that has no bar.
        fills_epoch = (
            len(inner) == 1 and inner[0].step_seconds * inner[0].last.total >= 0.8 * bar.step_seconds
        )
        outermost.append(inner[0] if bar.last.work == "epochs" and fills_epoch else bar)
    return outermost


def _encloses(outer: BarHistory, inner: BarHistory) -> bool:
    """Return whether `inner` was seen to run inside `outer`, or fits in the step that `outer` is on."""
    if inner.outer == outer.name:
        return True
    if outer.last.step >= outer.last.total or outer.is_interrupted or "ended" in outer.evidence:
        return False
    if outer.last.step and outer.last.work != "epochs":
        return (
            inner.last.elapsed < outer.last.elapsed and 0 < _pass_seconds(inner) <= 1.5 * outer.step_seconds
        )
    return outer.shows_training and inner.started_at > outer.started_at and not inner.is_trainer_bar


def _training_bar(bars: list[BarHistory]) -> BarHistory | None:
    """Return the bar of the log's last stage, or None if that is unclear."""
    evident = [bar for bar in bars if bar.shows_training or bar.has_inner]
    if not evident:
        long = [bar for bar in bars if _runs_long(bar)]
        return long[0] if len(long) == 1 and _is_only_candidate(long[0], bars) else None
    # A loss in a bar says less than its title, since validation loops show one too.
    named = [bar for bar in evident if bar.is_trainer_bar or bar.last.work or bar.has_inner] or evident
    latest = max(named, key=lambda bar: bar.started_at)
    return None if any(_could_replace(bar, latest) for bar in bars if bar is not latest) else latest


def _could_replace(other: BarHistory, chosen: BarHistory) -> bool:
    """Return whether `other` may be the run instead of `chosen`."""
    if other.first_at > chosen.drawn_at:
        # It is evaluation or prediction, or a next stage that has not logged a loss yet.
        is_under_way = chosen.is_open or _has_epochs_left(chosen)
        return not is_under_way and (_runs_long(other) or other.shows_training)
    if other.drawn_at > chosen.first_at and other.shows_training and not _is_over(other):
        return (other.is_trainer_bar, bool(other.last.work)) >= (
            chosen.is_trainer_bar,
            bool(chosen.last.work),
        )
    if chosen.is_trainer_bar:
        return False
    if other.shows_training:
        return not _is_over(other) or not (chosen.last.work or other.is_interrupted)
    # An untitled bar that opened earlier and is still open may count the epochs.
    return other.is_open and other.started_at < chosen.started_at and not other.first_step


def _is_over(bar: BarHistory) -> bool:
    return bar.is_interrupted or "ended" in bar.evidence or not (bar.is_open or _has_epochs_left(bar))


def _has_epochs_left(bar: BarHistory) -> bool:
    is_last = bar.epoch_index + 1 == bar.epochs
    return bar.is_per_epoch and not (is_last or bar.is_interrupted or "ended" in bar.evidence)


def _pass_seconds(bar: BarHistory) -> float:
    """Return the seconds that one pass takes."""
    return bar.last.elapsed + max(bar.last.total - bar.last.step, 0) * bar.step_seconds


def _runs_long(bar: BarHistory) -> bool:
    """Return whether its clock and pace are those of training, and no banner gives another total."""
    passes = max(bar.epochs or 1, bar.epoch_index + 1) if bar.is_per_epoch else 1
    is_long = (
        passes * _pass_seconds(bar) >= _SHORTEST_RUN_SECONDS and bar.step_seconds >= _SHORTEST_STEP_SECONDS
    )
    return is_long and not bar.banner_total


def _is_only_candidate(bar: BarHistory, bars: list[BarHistory]) -> bool:
    """Return whether a long bar is the run with no other evidence: it is under way, and not part of another."""
    is_under_way = bar.last.step < bar.last.total or bar.is_per_epoch
    is_whole = bar.first_step <= 1 or bar.is_per_epoch or bar.last.elapsed >= _LONGEST_EVALUATION_SECONDS
    return (
        is_under_way
        and is_whole
        and not any(_could_replace(other, bar) for other in bars if other is not bar)
    )


def _reading(bar: BarHistory, candidates: list[BarHistory], log: BarTracker, name: str) -> Reading:
    reading = reading_of(bar.tracker, name)
    earlier = [
        other.tracker
        for other in candidates
        if other.shows_training
        and other.tracker.stage
        and other.drawn_at < bar.started_at
        and _is_over(other)
    ]
    length = _length_of_run(bar, log)
    return reading.edit(
        format=BARS.id
        if bar.is_trainer_bar or not (bar.last.title.text or bar.is_per_epoch)
        else OTHER_BARS.id,
        bar=bar.name,
        is_bar_auxiliary=bar.is_auxiliary,
        total_steps=length.total_steps,
        epoch_steps=length.epoch_steps,
        is_total_assumed=length.is_assumed,
        has_rounds_left=_has_rounds_left(bar, log),
        has_ended="ended" in bar.evidence,
        generates="generates" in bar.evidence,
        is_relaunching=bool(reading.steps_done) and LAUNCH in log.facts,
        earlier_stages=reading.earlier_stages + sum(1 + other.earlier_stages for other in earlier),
        earlier_seconds=reading.earlier_seconds + sum(other.seconds_in_all for other in earlier),
    )


class _RunLength(NamedTuple):
    total_steps: int | None  # of the whole run
    epoch_steps: int | None = None  # if the bar may cover only one epoch
    is_assumed: bool = False


def _length_of_run(bar: BarHistory, log: BarTracker) -> _RunLength:
    size, facts = bar.last.total or None, log.facts
    if _has_rounds_left(bar, log):
        return _RunLength(None)
    if size and size == facts.get("max_steps") and not bar.epoch_index:
        return _RunLength(size)
    if bar.is_per_epoch:
        named = 0 if "from_zero" in facts else facts.get("named_epochs", 0)
        # A limit on steps may replace the configured epochs, or end the run before its last one.
        configured = 0 if "max_steps" in facts else facts.get("epochs", 0)
        epochs = int(bar.epochs or named or configured)
        is_known = size and bar.epoch_index < epochs and size * epochs <= facts.get("max_steps", math.inf)
        return _RunLength(size * epochs if size and is_known else None, size)
    if bar.is_trainer_bar or bar.spans_epochs or bar.has_inner or bar.last.work == "epochs":
        return _RunLength(size)
    if _hints_at_epochs(bar, log):
        return _RunLength(None, size)
    # With no sign of further epochs, it is taken as the only one.
    return _RunLength(size, size, is_assumed=bool(size))


def _has_rounds_left(bar: BarHistory, log: BarTracker) -> bool:
    """Return whether the log counts folds, seeds or trials, or the title counts something beside the epochs."""
    in_title = bar.last.title.epoch is not None and _has_other_counter(bar)
    return in_title or log.facts.get("round", 0) < log.facts.get("rounds", 0)


def _has_other_counter(bar: BarHistory) -> bool:
    """Return whether the title has an unfinished count, such as 1/4, of neither its steps nor its epochs."""
    title = bar.last.title
    counters = re.findall(r"(?<![\d.])(\d{1,12})/(\d{1,12})(?![\d.A-Za-z])", title.text)
    return any(
        int(number) < int(of) and int(of) != bar.last.total and (int(number), int(of)) != title.epoch
        for number, of in counters
    )


def _hints_at_epochs(bar: BarHistory, log: BarTracker) -> bool:
    """Return whether a bar that was seen only once may be the first of several epochs."""
    facts, words = log.facts, f"{bar.last.title.text} {bar.last.unit}".lower()
    has_epochs = max(facts.get("epochs", 0), facts.get("named_epochs", 0)) > 1 or "lightning" in facts
    if bar.last.title.word == "steps":
        return has_epochs
    is_validated = bar.last.is_nearly_done and any(
        other.last.work == "evaluation" and other.first_at > bar.stepped_at for other in log.bars.values()
    )
    return has_epochs or is_validated or _has_other_counter(bar) or "epoch" in words or "batch" in words
