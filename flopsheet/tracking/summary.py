"""What a log came to. It is small enough for a link, so a reload needs no file."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from statistics import median
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from costcore.base import display
from costcore.base.documents import Inputs
from costcore.base.inputs import Choice, Text
from flopsheet.tracking.formats import FORMATS
from flopsheet.tracking.marks import LAUNCH
from flopsheet.tracking.parser import Tracker
from flopsheet.tracking.timeline import STALL, LoggedStep, LogStage

Count = Annotated[int, Field(ge=0, le=10**18)]
Amount = Annotated[float, Field(ge=0, le=1e30)]
Positive = Annotated[float, Field(gt=1e-30, le=1e30)]

MOST_CHOICES = 5
_CURVE_POINTS = 40
# The speed is the median of the last quarter of the steps, and of at least this many lines.
_RECENT_LINES = 30
# A change of speed is believed once it is this large, and has lasted this many lines, and 5% of the run or 30 min.
CHANGE, _CHANGED_LINES, _CHANGED_SHARE, _CHANGED_SECONDS = 1.1, 6, 0.05, 1800
# Time outside the steps is told from rounding only over this many ticks of the clock.
_OUTSIDE_TICKS = 30
# One pause that is most of the time outside the steps, and over this share of all the time, is no routine yet.
_LONE_PAUSE = 0.1
# Of a normal spread: 80% lie within 1.28 deviations, a deviation is 1.48 median ones, and a median is 1.25 as loose.
_MEDIAN_DOUBT = 1.28 * 1.48 * 1.25


class Reading(Inputs):
    """Of the log's last stage. What it does not say is None. Stored in links: a new field needs a default."""

    format: Annotated[str | None, Choice("Format", "", tuple(FORMATS))] = None
    name: Annotated[str, Text("File name", "", 300)] = ""
    is_invented: bool = False
    last_step: Count = 0  # as the log numbers it
    steps_done: Count = 0
    total_steps: Count | None = None
    epoch_steps: Count | None = None  # where the bar may cover only one epoch
    is_total_assumed: bool = False  # the bar was taken as the whole run for want of any sign of epochs
    has_rounds_left: bool = False  # more folds, seeds, trials or shards are to come
    has_ended: bool = False
    failure: Annotated[str, Text("Failure", "", 80)] = ""  # why the run stopped, if the log ends in a crash
    ends_at: datetime | None = None  # its last step's timestamp

    seconds_per_step: Positive | None = None
    skew: Positive = 1.0  # the mean step over the median one
    lines_timed: Count = 0
    doubt: Annotated[float, Field(ge=0, le=3)] = (
        0.0  # in logs: how far those lines leave the median open, at 80%
    )
    slowed_by: Positive | None = None  # the time of a step now, over what it was early on
    slowed_at: Count | None = None

    seen_seconds: Amount = 0.0
    untimed_steps: Count = 0  # done, at a time that the log does not show
    has_clock: bool = False
    outside_share: Annotated[float, Field(ge=0, lt=1)] | None = None
    lone_pause_share: Annotated[float, Field(ge=0, lt=1)] = 0.0  # the part of that which may never come again
    silent_seconds: Amount = 0.0  # in gaps that may be waits in the queue, and are not in `seen_seconds`
    curve: tuple[tuple[Count, Amount, Count], ...] = Field(default=(), max_length=2 * _CURVE_POINTS)

    gpus: Count | None = None
    data_parallel: Count | None = None
    tokens_per_gpu_second: Positive | None = None
    step_tokens: Positive | None = None
    sequences: Count | None = None
    seq_len: Count | None = None
    params: Count | None = None
    generates: bool = False

    steps_between_lines: Count = 1
    restarts: Count = 0
    repeated_steps: Count = 0
    earlier_stages: Count = 0
    earlier_seconds: Amount = 0.0
    is_relaunching: bool = False

    bar: Annotated[str, Text("Bar", "", 60)] = ""  # the name of the progress bar that was read
    is_bar_auxiliary: bool = False  # it looks like evaluation or preparation
    is_bar_unclear: bool = False  # none was read, and the user must choose
    other_bars: tuple["Reading", ...] = Field(default=(), max_length=MOST_CHOICES)


class _Pace(NamedTuple):
    early: float
    now: float
    skew: float
    lines: int
    doubt: float
    slowed_at: int | None


def reading_of(tracker: Tracker, name: str) -> Reading:
    stage, log_format = tracker.stage, tracker.format
    facts = tracker.stage_facts if stage else tracker.facts
    stated: dict[str, Any] = {
        each: facts.get(each) or None
        for each in ("gpus", "step_tokens", "sequences", "seq_len", "params", "epoch_steps")
    }
    if each_rank := facts.get("micro_batch", 0) * facts.get("accumulation", 0):
        stated["data_parallel"] = facts.get("sequences", 0) // each_rank or None
    stated |= {"total_steps": (facts.get("total") and int(facts["total"])) or None}
    shown = _of_stage(stage, 1 - log_format.counts_from) if stage else {}
    figures = stated | {field: value for field, value in shown.items() if value is not None}
    return Reading.build(
        format=log_format.id,
        name=name[-300:],
        has_ended="ended" in facts,
        generates=log_format.generates or "generates" in facts,
        earlier_stages=tracker.earlier_stages,
        earlier_seconds=tracker.earlier_seconds,
        is_relaunching=bool(stage) and LAUNCH in tracker.facts,
        **figures | {"gpus": figures["gpus"] or _implied_gpus(figures)},
    )


def _implied_gpus(figures: dict[str, Any]) -> int | None:
    """From a step's tokens and its time, and each GPU's rate. Past one node they are taken to be whole nodes."""
    parts = [
        figures.get(name) for name in ("sequences", "seq_len", "seconds_per_step", "tokens_per_gpu_second")
    ]
    sequences, seq_len, seconds, rate = (each or 0 for each in parts)
    if not all(parts):
        return None
    gpus = sequences * seq_len / (seconds * rate)
    whole = round(gpus) if gpus < 14 else 8 * round(gpus / 8)
    return whole if abs(whole - gpus) < 0.03 * gpus else None


def _of_stage(stage: LogStage, offset: int) -> dict[str, Any]:
    last = stage.last
    # While Megatron-LM ramps its batch up, earlier steps were other work.
    points = [each for each in stage.points if each.sequences == last.sequences]
    timed, rated = ([each for each in points if getattr(each, name)] for name in ("seconds", "rate"))
    by_time = _pace_of(timed, [each.seconds or 0 for each in timed])
    by_rate = _pace_of(rated, [1 / (each.rate or 1) for each in rated])
    pace, seconds = by_time or by_rate, by_time.now if by_time else stage.rough_seconds
    tokens = [each.tokens for each in points[-_RECENT_LINES:] if each.tokens]
    lead_seconds, lead_steps = _before_first_line(stage, offset, by_time.early if by_time else seconds)
    kept = [
        stage.points[place]
        for place in np.unique(np.linspace(0, len(stage.points) - 1, _CURVE_POINTS).astype(int))
    ]
    return {
        "last_step": last.step,
        "steps_done": last.step + offset,
        "total_steps": last.total or None,
        "ends_at": last.stamp and datetime.fromtimestamp(int(last.stamp), UTC).replace(tzinfo=None),
        "seconds_per_step": seconds or None,
        # Where only a clock times the steps, all that is over the median is in the outside share.
        "skew": by_time.skew if by_time and stage.is_printed else None,
        "lines_timed": pace.lines if pace else int(bool(seconds)),
        "doubt": pace and pace.doubt,
        "slowed_by": pace.now / pace.early if pace and pace.slowed_at is not None else None,
        "slowed_at": pace and pace.slowed_at,
        "seen_seconds": lead_seconds + stage.seen_seconds,
        "untimed_steps": lead_steps + stage.untimed_steps,
        "has_clock": any(each.clock is not None for each in (stage.first, last)),
        **_outside_shares(stage),
        "silent_seconds": stage.silent_seconds,
        "curve": [
            (
                each.step + offset,
                display.rounded(lead_seconds + each.seen_seconds, 5),
                lead_steps + each.untimed_steps,
            )
            for each in kept
        ],
        "tokens_per_gpu_second": 1 / by_rate.now if by_rate else None,
        "step_tokens": median(tokens) if tokens else None,
        "sequences": last.sequences,
        "steps_between_lines": stage.interval,
        "restarts": stage.restarts,
        "repeated_steps": stage.repeated_steps,
    }


def _before_first_line(stage: LogStage, offset: int, seconds: float | None) -> tuple[float, int]:
    """The seconds that are known of them, or else the steps. A clock that shows too little began at a resume."""
    first, steps = stage.first, stage.first.step + offset
    if first.elapsed is not None:
        covers_all = seconds and first.elapsed + first.tick >= 0.95 * steps * seconds
        return (first.elapsed, 0) if covers_all else (0.0, steps)
    return (first.seconds + first.aside, max(steps - 1, 0)) if first.seconds else (0.0, steps)


def _outside_shares(stage: LogStage) -> dict[str, float]:
    enough = _OUTSIDE_TICKS * stage.last.tick if stage.last.clock is not None else 0
    if stage.routine_seconds <= enough:
        return {}
    outside = min(max(1 - stage.step_seconds / stage.routine_seconds, 0.0), 1 - 1e-9)
    lone = min(stage.longest_pause / stage.routine_seconds, outside)
    return {
        "outside_share": outside,
        "lone_pause_share": lone if lone > max(_LONE_PAUSE, 0.6 * outside) else 0.0,
    }


def _pace_of(points: Sequence[LoggedStep], values: Sequence[float]) -> _Pace | None:
    """`values` grow as the run slows."""
    if not points:
        return None
    times, steps = np.array(values), np.array([each.step for each in points])
    span = steps[-1] - steps[0]

    def latest(share: float, fewest: int) -> int:
        return max(int(np.sum(np.abs(steps[-1] - steps) <= share * span)), fewest)

    recent = times[-latest(0.25, _RECENT_LINES) :]
    lasted = _CHANGED_SECONDS / max(points[-1].seen_seconds, 1.0)
    newest = times[-latest(min(_CHANGED_SHARE, lasted), _CHANGED_LINES) :]
    if len(recent) > len(newest) and (_is_slower(newest, recent) or _is_slower(1 / newest, 1 / recent)):
        recent = newest
    now = float(np.median(recent))
    first = times[: max(int(np.sum(steps - steps[0] <= 0.2 * span)), _CHANGED_LINES)]
    early, slowed_at = float(np.median(first)), None
    if len(times) >= 2 * _CHANGED_LINES and now > CHANGE * early and _is_slower(newest, first):
        # The place that best parts the fast lines from the slow ones.
        slowed_at = int(steps[np.argmin(np.cumsum(np.r_[0, np.sign(times - math.sqrt(now * early))])[:-1])])
    spread = float(np.median(np.abs(np.log(recent / now))))
    skew = float(np.mean(np.minimum(recent / now, STALL)))
    return _Pace(
        early, now, skew, len(recent), min(_MEDIAN_DOUBT * spread / math.sqrt(len(recent)), 3), slowed_at
    )


def _is_slower(times: Any, than: Any) -> bool:
    """Nearly all of them, so that noise and a few stalls are not taken for a change."""
    return bool(np.quantile(times, 0.2) > CHANGE * np.median(than))
