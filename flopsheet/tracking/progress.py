"""Combines typed values, the log and the plan into a run's position, speed, GPU count and price."""

from typing import TypeVar

from costcore.base import display
from costcore.base.errors import InputError
from costcore.catalog.accelerators import CPU
from costcore.estimator.resolved import resolve
from flopsheet.files.questions import Question
from flopsheet.tracking.inputs import TrackInputs
from flopsheet.tracking.plans import RunPlan
from flopsheet.tracking.summary import LogSummary

Number = TypeVar("Number", int, float)
_TYPED, _LOGGED = "your input", "the log"
# The fields that a typed time resets, because they come from the log's own timing.
_TIMING_FIELDS = {
    "skew",
    "doubt",
    "slowed_by",
    "slowed_at",
    "untimed_steps",
    "curve",
    "outside_share",
    "lone_pause_share",
    "silent_seconds",
}


class Progress:
    """Everything that a forecast needs. An unknown number is 0, and `questions` asks for it."""

    def __init__(self, tracked: TrackInputs, plan: RunPlan) -> None:
        self.tracked, self.plan = tracked, plan
        summary, run = tracked.reading or LogSummary(), plan.run
        self.bars = {bar.bar: bar for bar in (summary, *summary.other_bars) if bar.bar}
        if tracked.bar in self.bars:
            summary = self.bars[tracked.bar].edit(failure=summary.failure)
        self.log = log = _with_typed_progress(summary, tracked)
        self.generates = log.generates or bool(run and run.kind.generates)
        self.seq_len = tracked.seq_len or log.seq_len or (run and run.seq_len) or 0

        if plan.on_cpu and tracked.gpus not in (None, 1):
            raise InputError("A CPU machine has no GPU count. Clear it, or choose a GPU type.", "gpus")
        self.billed_unit = CPU.billed_unit if plan.on_cpu else "GPU-hour"
        self.gpus, self.gpus_source = _first_known(
            (int(plan.on_cpu), ""),  # A CPU machine is billed as one device.
            (tracked.gpus, _TYPED),
            (log.gpus, _LOGGED),
            (int(resolve(run).gpus) if run else 0, plan.run_source),
            (log.data_parallel, "assumed: one per data-parallel rank, from the log's batch sizes"),
        )
        self.price, self.price_source = _first_known((tracked.price, _TYPED), (plan.price, plan.price_source))

        self._step_tokens = log.step_tokens or (log.sequences or 0) * self.seq_len
        self.tokens_per_second = (log.tokens_per_gpu_second or 0.0) * self.gpus  # over all GPUs
        speed_source = (
            f"measured: the median of the log's last {log.lines_timed:,} timed lines, without warm-up"
        )
        if log.lines_timed == 1:
            speed_source = "time so far / steps done"
        self.step_seconds, self.step_seconds_source = _first_known(
            (log.seconds_per_step, speed_source),
            (
                _divide(self._step_tokens, self.tokens_per_second),
                "measured: tokens per step / tokens per second",
            ),
        )
        self.tokens_per_second = self.tokens_per_second or _divide(self._step_tokens, self.step_seconds)

        logged_source = _LOGGED
        if log.is_total_assumed:
            logged_source = "assumed: the bar is the whole run; if it is one epoch, give the epochs"
        totals = [
            (tracked.total_steps, _TYPED),
            ((tracked.epochs or 0) * (log.epoch_steps or 0), "your epochs × the log's steps per epoch"),
            (log.total_steps, logged_source),
            (self._planned_steps(), plan.run_source),
        ]
        # The preferred total may already be behind the run. A run that is past every total has no known end.
        self.first_total, self.first_total_source = _first_known(*totals)
        self.is_past_total = 0 < self.first_total < log.last_step
        if log.has_ended and not log.has_rounds_left:
            totals.append((log.steps_done, _LOGGED))
        self.total_steps, self.total_steps_source = _first_known(
            *((steps, source) for steps, source in totals if steps and steps >= log.last_step)
        )

    def _planned_steps(self) -> int | None:
        """Return the plan's steps, or None if its batch is assumed or the log's bar may count micro-batches."""
        run, log = self.plan.run, self.log
        if run and run.in_samples and run.passes and log.epoch_steps:
            return max(round(run.passes * log.epoch_steps), 1)
        if run is None or (log.bar and (log.epoch_steps or not log.total_steps)):
            return None
        if run.in_samples and not run.steps:
            samples, batch = run.data.items, log.sequences or run.batch_sequences
            return max(round(float(samples) / batch), 1) if samples and batch else None
        if run.steps or not run.total_tokens:
            return run.steps
        sequence_tokens = (log.sequences or 0) * float(run.data.row)
        step_tokens = self._step_tokens or self.tokens_per_second * self.step_seconds
        # A trainer counts padding as tokens, and a run in examples does not.
        if sequence_tokens and (run.examples or not step_tokens):
            step_tokens = sequence_tokens
        if not step_tokens and run.data.step_is_known:
            step_tokens = float(run.data.batch)
        if not step_tokens:
            return None
        return max(round(run.total_tokens / step_tokens), 1)

    @property
    def bar_choices(self) -> dict[str, str]:
        """A description of each of the log's progress bars, by name."""
        choices = {}
        for name, bar in self.bars.items():
            choices[name] = f"at step {bar.last_step:,}"
            if bar.seconds_per_step:
                choices[name] += f", {display.number(bar.seconds_per_step)} s per step"
            if bar.is_bar_auxiliary:
                choices[name] += ", looks like evaluation or preparation"
        return choices

    @property
    def questions(self) -> dict[str, Question]:
        """The questions that must be answered before there is a full forecast, by field."""
        tracked, log, messages = self.tracked, self.log, {}
        if tracked.bar and tracked.bar not in self.bars:
            messages["bar"] = f"The log has no progress bar named {tracked.bar}."
        elif log.is_bar_unclear and not (tracked.step or log.failure):
            messages["bar"] = "The log does not show which progress bar, if any, is training. Which is it?"
        if not (log.steps_done or log.curve):
            messages["step"] = "How many steps are done?"
        # With a token rate and a step's tokens, only the GPU count is missing.
        if not (self.step_seconds or (self._step_tokens and log.tokens_per_gpu_second)):
            messages["elapsed"] = "How long has it run so far?"
        if not self.total_steps:
            messages["total_steps"] = "How many steps does it have in all?"
            if log.epoch_steps:
                messages["total_steps"] = "How many epochs does it have in all?"
        if not self.gpus:
            messages["gpus"] = "How many GPUs does it use?"
        if not self.price:
            messages["price"] = f"What is the price per {self.billed_unit}?"
        return {
            field: Question(message, field, self.bar_choices if field == "bar" else ())
            for field, message in messages.items()
        }


def _first_known(*candidates: tuple[Number | None, str]) -> tuple[Number, str]:
    """Return the first value that is neither None nor 0, with its source."""
    return next(((value, source) for value, source in candidates if value), (0, ""))


def _divide(numerator: float, denominator: float) -> float:
    """Return the quotient, or 0 (unknown) if the denominator is."""
    return numerator / denominator if denominator else 0.0


def _with_typed_progress(log: LogSummary, tracked: TrackInputs) -> LogSummary:
    """Return the summary with the typed step count and time in place of its own."""
    if tracked.step:
        untimed = max(tracked.step - log.steps_done + log.untimed_steps, 0)
        log = log.edit(
            last_step=tracked.step, steps_done=tracked.step, untimed_steps=untimed, curve=(), ends_at=None
        )
    if not (tracked.elapsed and log.steps_done):
        return log
    seconds = 3600 * tracked.elapsed
    return LogSummary.build(**log.model_dump(exclude=_TIMING_FIELDS)).edit(
        seconds_per_step=seconds / log.steps_done, lines_timed=1, seen_seconds=seconds, has_clock=True
    )
