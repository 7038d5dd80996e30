"""Summarizes a timeline in a few values. They fit in a link, so a page can reload without the log."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from statistics import median
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from costcore.base import display
from costcore.base.documents import Inputs
from costcore.base.inputs import Choice, Text
from costcore.formulas import Array
from flopsheet.tracking.formats import FORMATS
from flopsheet.tracking.records import UNKNOWN_YEAR, StepRecord
from flopsheet.tracking.timeline import LAUNCH, STALL_FACTOR, Stage, Timeline

Count = Annotated[int, Field(ge=0, le=10**18)]
Seconds = Annotated[float, Field(ge=0, le=1e30)]
Positive = Annotated[float, Field(gt=1e-30, le=1e30)]
Share = Annotated[float, Field(ge=0, lt=1)]

MAX_BARS = 5
_CURVE_POINTS = 40
# The speed is the median of the last quarter of the steps, and of at least this many lines.
_RECENT_LINES = 30
# A change of speed counts once it is this large, and has lasted this many lines and either 5% of the run or 30 min.
_CHANGE_FACTOR, _CHANGE_LINES, _CHANGE_SHARE, _CHANGE_SECONDS = 1.1, 6, 0.05, 1800
# Time outside the steps can be told from rounding only over this many ticks of the clock.
_OUTSIDE_TICKS = 30
# A pause is treated as a one-off if it is most of the time outside the steps, and over this share of all the time.
_LONE_PAUSE_SHARE = 0.1
# For a normal distribution: 80% lies within 1.28 standard deviations, a standard deviation is 1.48 median absolute
# deviations, and a median's standard error is 1.25 times a mean's.
_MEDIAN_ERROR_FACTOR = 1.28 * 1.48 * 1.25


class LogSummary(Inputs):
    """What a log says about its last stage. Unknown values are None. Links store this: a new field needs a default."""

    format: Annotated[str | None, Choice("Format", "", tuple(FORMATS))] = None
    name: Annotated[str, Text("File name", "", 300)] = ""
    is_invented: bool = False  # example data
    last_step: Count = 0  # as the log numbers it
    steps_done: Count = 0
    total_steps: Count | None = None
    epoch_steps: Count | None = None  # if the bar may cover only one epoch
    is_total_assumed: bool = False  # the bar was taken as the whole run, because nothing mentions epochs
    has_rounds_left: bool = False  # more folds, seeds, trials or shards will follow
    has_ended: bool = False
    failure: Annotated[str, Text("Failure", "", 80)] = ""  # why the run stopped, if the log ends in a crash
    ends_at: datetime | None = None  # the last step's timestamp

    seconds_per_step: Positive | None = None
    skew: Positive = 1.0  # mean step time over median step time
    lines_timed: Count = 0
    # The half-width of the median's 80% confidence interval, in logs.
    doubt: Annotated[float, Field(ge=0, le=3)] = 0.0
    slowed_by: Positive | None = None  # the current step time over the early one
    slowed_at: Count | None = None

    seen_seconds: Seconds = 0.0
    untimed_steps: Count = 0  # steps done whose time the log does not show
    has_clock: bool = False
    outside_share: Share | None = None  # the share of time spent outside training steps
    lone_pause_share: Share = 0.0  # the part of that in one pause, which may not recur
    silent_seconds: Seconds = 0.0  # in gaps that may be waits in the queue; not part of `seen_seconds`
    # Steps done, seen seconds and untimed steps, at points along the run.
    curve: tuple[tuple[Count, Seconds, Count], ...] = Field(default=(), max_length=2 * _CURVE_POINTS)

    gpus: Count | None = None
    data_parallel: Count | None = None
    tokens_per_gpu_second: Positive | None = None
    step_tokens: Positive | None = None
    sequences: Count | None = None  # per step
    seq_len: Count | None = None
    params: Count | None = None
    generates: bool = False  # it is an RL run

    steps_between_lines: Count = 1
    restarts: Count = 0
    repeated_steps: Count = 0
    earlier_stages: Count = 0
    earlier_seconds: Seconds = 0.0
    is_relaunching: bool = False  # the log ends in a launch that has no step yet

    bar: Annotated[str, Text("Bar", "", 60)] = ""  # the name of the progress bar that was read
    is_bar_auxiliary: bool = False  # it looks like evaluation or preparation
    is_bar_unclear: bool = False  # no bar was read, and the user must choose one
    other_bars: tuple["LogSummary", ...] = Field(default=(), max_length=MAX_BARS)


def summarize(timeline: Timeline, name: str) -> LogSummary:
    """Return the summary of a flushed timeline. `name` is the log's file name."""
    stage, log_format = timeline.stage, timeline.format
    facts = timeline.stage_facts if stage else timeline.facts
    stated = ("gpus", "step_tokens", "sequences", "seq_len", "params", "epoch_steps")
    fields: dict[str, Any] = {field: facts.get(field) for field in stated}
    fields["total_steps"] = int(facts.get("total", 0))
    sequences_per_rank = facts.get("micro_batch", 0) * facts.get("accumulation", 0)
    if sequences_per_rank:
        fields["data_parallel"] = facts.get("sequences", 0) // sequences_per_rank
    fields = {field: value for field, value in fields.items() if value}
    if stage:
        measured = _measure_stage(stage, 1 - log_format.first_step)
        fields |= {field: value for field, value in measured.items() if value is not None}
    summary = LogSummary.build(
        format=log_format.id,
        name=name,
        has_ended="ended" in facts,
        generates=log_format.generates or "generates" in facts,
        earlier_stages=timeline.earlier_stages,
        earlier_seconds=timeline.earlier_seconds,
        is_relaunching=bool(stage) and LAUNCH in timeline.facts,
        **fields,
    )
    return summary.edit(gpus=summary.gpus or _infer_gpus(summary))


def _infer_gpus(log: LogSummary) -> int | None:
    """Return the GPU count that the batch, step time and per-GPU rate imply. Large counts are whole nodes."""
    if not (log.sequences and log.seq_len and log.seconds_per_step and log.tokens_per_gpu_second):
        return None
    gpus = log.sequences * log.seq_len / (log.seconds_per_step * log.tokens_per_gpu_second)
    rounded = round(gpus) if gpus < 14 else 8 * round(gpus / 8)
    if abs(rounded - gpus) < 0.03 * gpus:
        return rounded
    return None


def _measure_stage(stage: Stage, offset: int) -> dict[str, Any]:
    """Return the summary fields that come from the steps. `offset` turns a step's number into steps done."""
    first, last = stage.first, stage.last
    # While Megatron-LM ramps up its batch size, earlier steps are not comparable.
    records = [record for record in stage.records if record.sequences == last.sequences]
    token_times = [(record, 1 / record.rate) for record in records if record.rate]
    step_times = [(record, record.measured_seconds) for record in records if record.measured_seconds]
    tokens = [record.tokens for record in records[-_RECENT_LINES:] if record.tokens]

    early_seconds = stage.rough_step_seconds or None
    fields: dict[str, Any] = {"seconds_per_step": early_seconds, "lines_timed": int(bool(early_seconds))}
    if token_times:
        _, token_seconds, statistics = _measure_speed(token_times)
        fields |= statistics | {"tokens_per_gpu_second": 1 / token_seconds}
    if step_times:
        early_seconds, step_seconds, statistics = _measure_speed(step_times)
        fields |= statistics | {"seconds_per_step": step_seconds}
    if not (step_times and stage.prints_step_times):
        # If only a clock times the steps, all time over the median is in `outside_share`.
        fields["skew"] = None
    ends_at = datetime.fromtimestamp(int(last.timestamp or 0), UTC)
    if ends_at.year != UNKNOWN_YEAR:
        fields["ends_at"] = ends_at.replace(tzinfo=None)
    if tokens:
        fields["step_tokens"] = median(tokens)
    min_seconds = 0 if last.clock is None else _OUTSIDE_TICKS * last.resolution
    if stage.routine_seconds > min_seconds:
        outside = min(max(1 - stage.step_seconds / stage.routine_seconds, 0.0), 1 - 1e-9)
        pause = min(stage.longest_pause / stage.routine_seconds, outside)
        fields["outside_share"] = outside
        if pause > max(_LONE_PAUSE_SHARE, 0.6 * outside):
            fields["lone_pause_share"] = pause

    lead_seconds, lead_steps = _time_before(first, first.step + offset, early_seconds)
    sampled = np.unique(np.linspace(0, len(stage.records) - 1, _CURVE_POINTS).astype(int))
    return fields | {
        "last_step": last.step,
        "steps_done": last.step + offset,
        "total_steps": last.total or None,
        "seen_seconds": lead_seconds + stage.seen_seconds,
        "untimed_steps": lead_steps + stage.untimed_steps,
        "has_clock": first.clock is not None or last.clock is not None,
        "silent_seconds": stage.silent_seconds,
        "curve": [
            (
                record.step + offset,
                display.rounded(lead_seconds + record.seen_seconds, 5),
                lead_steps + record.untimed_steps,
            )
            for record in (stage.records[index] for index in sampled)
        ],
        "sequences": last.sequences,
        "steps_between_lines": stage.interval,
        "restarts": stage.restarts,
        "repeated_steps": stage.repeated_steps,
    }


def _time_before(first: StepRecord, steps: int, step_seconds: float | None) -> tuple[float, int]:
    """Return the known seconds and the untimed steps, among the `steps` done by the first record."""
    if first.elapsed is None and first.seconds:
        return first.seconds + first.extra_seconds, max(steps - 1, 0)
    # A clock that shows too little time started at a resume.
    if (
        first.elapsed is not None
        and step_seconds
        and first.elapsed + first.resolution >= 0.95 * steps * step_seconds
    ):
        return first.elapsed, 0
    return 0.0, steps


def _measure_speed(samples: Sequence[tuple[StepRecord, float]]) -> tuple[float, float, dict[str, Any]]:
    """Return the early and the current median of some durations, and summary fields that describe them."""
    steps = np.array([record.step for record, _ in samples])
    times = np.array([seconds for _, seconds in samples])
    span = steps[-1] - steps[0]

    def latest(share: float, min_lines: int) -> Array:
        """Return the times in the last `share` of the steps."""
        return times[-max(np.sum(np.abs(steps[-1] - steps) <= share * span), min_lines) :]

    recent = latest(0.25, _RECENT_LINES)
    last_record, _ = samples[-1]
    newest = latest(min(_CHANGE_SHARE, _CHANGE_SECONDS / max(last_record.seen_seconds, 1.0)), _CHANGE_LINES)
    if len(recent) > len(newest) and (_is_slower(newest, recent) or _is_slower(1 / newest, 1 / recent)):
        recent = newest
    earliest = times[: max(np.sum(steps - steps[0] <= 0.2 * span), _CHANGE_LINES)]
    early, current = float(np.median(earliest)), float(np.median(recent))
    spread = np.median(np.abs(np.log(recent / current)))
    fields: dict[str, Any] = {
        "lines_timed": len(recent),
        "skew": np.mean(np.minimum(recent / current, STALL_FACTOR)),
        "doubt": min(_MEDIAN_ERROR_FACTOR * spread / math.sqrt(len(recent)), 3),
        "slowed_by": None,
        "slowed_at": None,
    }
    if len(times) >= 2 * _CHANGE_LINES and current > _CHANGE_FACTOR * early and _is_slower(newest, earliest):
        # Find the step that best separates the fast lines from the slow ones.
        slow_minus_fast = np.cumsum(np.r_[0, np.sign(times - math.sqrt(current * early))])[:-1]
        fields.update(slowed_by=current / early, slowed_at=int(steps[np.argmin(slow_minus_fast)]))
    return early, current, fields


def _is_slower(times: Array, reference: Array) -> bool:
    """Return whether most of `times` are clearly longer, so that noise and a few stalls do not count."""
    return bool(np.quantile(times, 0.2) > _CHANGE_FACTOR * np.median(reference))
