"""Chooses the training bar from the evidence. If that does not settle it, the user is asked."""

import math
import re

from flopsheet.tracking.bars.history import Bar
from flopsheet.tracking.bars.parser import BarParser
from flopsheet.tracking.formats import OTHER_BARS
from flopsheet.tracking.summary import MAX_BARS, LogSummary, summarize
from flopsheet.tracking.timeline import LAUNCH

# Assumed limits, for telling training from evaluation when a bar's timing is the only evidence.
_MIN_RUN_SECONDS = 600
_MIN_STEP_SECONDS = 0.005
_MAX_EVALUATION_SECONDS = 1800
_COUNTER = re.compile(r"(?<![\d.])(\d{1,12})/(\d{1,12})(?![\d.A-Za-z])")


def summarize_bars(log: BarParser, name: str) -> LogSummary:
    """Return the summary of the training bar, with those of the bars that the user may choose instead."""
    candidates = _outermost([bar for bar in log.bars.values() if not bar.is_auxiliary])
    chosen = _choose_training_bar(candidates)
    ranked = sorted(
        (bar for bar in log.bars.values() if bar.timeline.stage or bar in candidates),
        key=lambda bar: (bar is not chosen, bar not in candidates, bar.is_auxiliary, -bar.drawn_at),
    )
    summaries = [_summarize_bar(bar, candidates, log, name) for bar in ranked[:MAX_BARS]]
    choices = [summary.edit(curve=()) for summary in summaries]
    if chosen:
        return summaries[0].edit(other_bars=choices[1:])
    is_starting = LAUNCH in log.facts and not any(bar.shows_training or _is_long(bar) for bar in candidates)
    if is_starting or not choices:
        return summarize(log, name).edit(other_bars=choices)
    return LogSummary.build(format=OTHER_BARS.id, name=name, other_bars=choices, is_bar_unclear=True)


def _outermost(bars: list[Bar]) -> list[Bar]:
    """Return the bars that run inside no other. A bar of epochs is replaced by the bar of steps inside it."""
    outermost = []
    for bar in bars:
        others = [other for other in bars if other is not bar]
        if any(_encloses(other, bar) and not _encloses(bar, other) for other in others):
            continue
        inner = [other for other in others if other.is_per_epoch and _encloses(bar, other)]
        inner = [other for other in inner if other.shows_training] or inner
        # The steps must fill the epoch. In RL, most of an epoch may go to work that has no bar.
        fills_epoch = (
            len(inner) == 1 and inner[0].step_seconds * inner[0].last.total >= 0.8 * bar.step_seconds
        )
        outermost.append(inner[0] if bar.last.work == "epochs" and fills_epoch else bar)
    return outermost


def _encloses(outer: Bar, inner: Bar) -> bool:
    """Return whether `inner` was seen to run inside `outer`, or fits in the step that `outer` is on."""
    if inner.outer == outer.name:
        return True
    if outer.last.step >= outer.last.total or outer.has_stopped:
        return False
    if outer.last.step and outer.last.work != "epochs":
        return inner.last.elapsed < outer.last.elapsed and 0 < inner.pass_seconds <= 1.5 * outer.step_seconds
    return outer.shows_training and inner.started_at > outer.started_at and not inner.is_trainer_bar


def _choose_training_bar(bars: list[Bar]) -> Bar | None:
    """Return the bar of the log's last stage, or None if that is unclear."""
    # A title says more than a loss, because validation loops show a loss too.
    with_evidence = [bar for bar in bars if bar.shows_training or bar.has_inner]
    with_title = [bar for bar in with_evidence if bar.is_trainer_bar or bar.last.work or bar.has_inner]
    long_bars = [bar for bar in bars if _is_long(bar)]
    if with_evidence:
        chosen = max(with_title or with_evidence, key=lambda bar: bar.started_at)
    elif len(long_bars) == 1 and _looks_like_whole_run(long_bars[0]):
        chosen = long_bars[0]
    else:
        return None
    if any(_could_replace(bar, chosen) for bar in bars if bar is not chosen):
        return None
    return chosen


def _could_replace(other: Bar, chosen: Bar) -> bool:
    """Return whether `other` may be the run instead of `chosen`."""
    if other.first_at > chosen.drawn_at:
        # It is evaluation or prediction, or a next stage that has not logged a loss yet.
        return not chosen.is_running and (_is_long(other) or other.shows_training)
    if other.drawn_at > chosen.first_at and other.shows_training and other.is_running:
        return (other.is_trainer_bar, bool(other.last.work)) >= (
            chosen.is_trainer_bar,
            bool(chosen.last.work),
        )
    if chosen.is_trainer_bar:
        return False
    if other.shows_training:
        return other.is_running or not (chosen.last.work or other.is_interrupted)
    # An untitled bar that opened earlier and is still open may count the epochs.
    return other.is_open and other.started_at < chosen.started_at and not other.first_step


def _is_long(bar: Bar) -> bool:
    """Return whether a bar is as long and slow as training, and no banner gives another total."""
    seconds = bar.pass_seconds
    if bar.is_per_epoch:
        seconds *= max(bar.epochs or 1, bar.epoch_index + 1)
    return seconds >= _MIN_RUN_SECONDS and bar.step_seconds >= _MIN_STEP_SECONDS and not bar.banner_total


def _looks_like_whole_run(bar: Bar) -> bool:
    """Return whether a long bar is unfinished, and is not the tail of an evaluation."""
    is_whole = bar.first_step <= 1 or bar.last.elapsed >= _MAX_EVALUATION_SECONDS
    return bar.is_per_epoch or (bar.last.step < bar.last.total and is_whole)


def _summarize_bar(bar: Bar, candidates: list[Bar], log: BarParser, name: str) -> LogSummary:
    summary = summarize(bar.timeline, name)
    earlier = [
        other.timeline
        for other in candidates
        if other.shows_training
        and other.timeline.stage
        and other.drawn_at < bar.started_at
        and not other.is_running
    ]
    # The log counts folds, seeds or trials, or the title counts something besides the epochs.
    has_rounds_left = log.facts.get("round", 0) < log.facts.get("rounds", 0) or (
        bar.last.title.epoch is not None and _has_other_counter(bar)
    )
    if not has_rounds_left:
        summary = summary.edit(**_run_length(bar, log))
    if not bar.is_trainer_bar and (bar.last.title.text or bar.is_per_epoch):
        summary = summary.edit(format=OTHER_BARS.id)
    return summary.edit(
        bar=bar.name,
        is_bar_auxiliary=bar.is_auxiliary,
        has_rounds_left=has_rounds_left,
        has_ended="ended" in bar.evidence,
        generates="generates" in bar.evidence,
        is_relaunching=bool(summary.steps_done) and LAUNCH in log.facts,
        earlier_stages=summary.earlier_stages + sum(1 + timeline.earlier_stages for timeline in earlier),
        earlier_seconds=summary.earlier_seconds + sum(timeline.total_seconds for timeline in earlier),
    )


def _run_length(bar: Bar, log: BarParser) -> dict[str, int | None]:
    """Return the summary fields for the steps in the whole run and, if the bar may be one epoch, in an epoch."""
    size, facts = bar.last.total or None, log.facts
    if size and size == facts.get("max_steps") and not bar.epoch_index:
        return {"total_steps": size}
    if bar.is_per_epoch:
        epochs = bar.epochs or 0
        if not epochs and "from_zero" not in facts:
            epochs = int(facts.get("named_epochs", 0))
        if not epochs and "max_steps" not in facts:  # A step limit may override the configured epochs.
            epochs = int(facts.get("epochs", 0))
        if size and bar.epoch_index < epochs and size * epochs <= facts.get("max_steps", math.inf):
            return {"total_steps": size * epochs, "epoch_steps": size}
        return {"epoch_steps": size}
    if bar.is_trainer_bar or bar.spans_epochs or bar.has_inner or bar.last.work == "epochs":
        return {"total_steps": size}
    if _may_be_first_epoch(bar, log):
        return {"epoch_steps": size}
    return {"total_steps": size, "epoch_steps": size, "is_total_assumed": bool(size)}


def _has_other_counter(bar: Bar) -> bool:
    """Return whether the title has an unfinished count, such as 1/4, of something besides steps and epochs."""
    title = bar.last.title
    counters = [(int(number), int(of)) for number, of in _COUNTER.findall(title.text)]
    return any(number < of != bar.last.total and (number, of) != title.epoch for number, of in counters)


def _may_be_first_epoch(bar: Bar, log: BarParser) -> bool:
    """Return whether a bar that made only one pass may be the first of several epochs."""
    facts, words = log.facts, f"{bar.last.title.text} {bar.last.unit}".lower()
    has_epochs = max(facts.get("epochs", 0), facts.get("named_epochs", 0)) > 1 or "lightning" in facts
    if bar.last.title.keyword == "steps":
        return has_epochs
    is_validated = bar.last.is_nearly_done and any(
        other.last.work == "evaluation" and other.first_at > bar.stepped_at for other in log.bars.values()
    )
    return has_epochs or is_validated or _has_other_counter(bar) or "epoch" in words or "batch" in words
