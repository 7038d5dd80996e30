"""Where a run stands and how fast it goes, from what was typed, its log and its plan together."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from costcore.base import display
from costcore.estimator.job import resolve
from flopsheet.files.questions import Question
from flopsheet.tracking.summary import Reading
from flopsheet.tracking.tracked import Known, RunPlan, Tracked

T = TypeVar("T")
TYPED, LOGGED = "your figure", "the log"
_ONE_EPOCH = "assumed: the bar is the whole run; if it is one epoch, give the epochs"


def _first(*candidates: tuple[T | None, str]) -> Known[T] | None:
    return next((Known(value, source) for value, source in candidates if value), None)


def _describe_bar(bar: Reading) -> str:
    words = f"at step {bar.last_step:,}"
    if bar.seconds_per_step:
        words += f", {display.number(bar.seconds_per_step)} s a step"
    return f"{words}, looks like evaluation or preparation" if bar.is_bar_auxiliary else words


@dataclass(frozen=True)
class Progress:
    tracked: Tracked
    plan: RunPlan

    @property
    def bars(self) -> dict[str, Reading]:
        """The reading of each of the log's progress bars, by name."""
        reading = self.tracked.reading or Reading()
        return {bar.bar: bar for bar in (reading, *reading.other_bars) if bar.bar}

    @property
    def bar_choices(self) -> dict[str, str]:
        """Where each bar stands, by name."""
        return {name: _describe_bar(bar) for name, bar in self.bars.items()}

    @property
    def question(self) -> Question | None:
        """Which bar is training, if neither the log nor the user has settled it."""
        typed, reading = self.tracked, self.tracked.reading or Reading()
        if typed.bar and typed.bar not in self.bars:
            return Question(f"The log has no progress bar named {typed.bar}.", "bar", self.bar_choices)
        if reading.is_bar_unclear and not (typed.bar or typed.step or reading.failure):
            return Question(
                "The log does not show which progress bar, if any, is training. Which is it?",
                "bar",
                self.bar_choices,
            )
        return None

    @cached_property
    def log(self) -> Reading:
        """The reading of the chosen bar, with a typed step count and time in place of its own."""
        typed, log = self.tracked, self.tracked.reading or Reading()
        if typed.bar in self.bars:
            log = self.bars[typed.bar].edit(failure=log.failure)
        if typed.step:
            untimed = max(typed.step - log.steps_done + log.untimed_steps, 0)
            log = log.edit(
                last_step=typed.step, steps_done=typed.step, untimed_steps=untimed, curve=(), ends_at=None
            )
        if not (typed.elapsed and log.steps_done):
            return log
        seconds = 3600 * typed.elapsed
        measured: tuple[str, ...] = ("skew", "doubt", "slowed_by", "slowed_at", "untimed_steps", "curve")
        measured += ("outside_share", "lone_pause_share", "silent_seconds")
        return log.edit(
            **{field: Reading.model_fields[field].default for field in measured},
            seconds_per_step=seconds / log.steps_done,
            lines_timed=1,
            seen_seconds=seconds,
            has_clock=True,
        )

    @cached_property
    def gpus(self) -> Known[int] | None:
        run = self.plan.run
        return _first(
            (self.tracked.gpus, TYPED),
            (self.log.gpus, LOGGED),
            (int(resolve(run).gpus) if run else None, self.plan.source),
            (
                self.log.data_parallel,
                "assumed: one for each copy of the model, which the log's batch sizes give",
            ),
        )

    @property
    def price(self) -> Known[float] | None:
        return Known(self.tracked.price, "your price") if self.tracked.price else self.plan.price

    @property
    def generates(self) -> bool:
        return self.log.generates or bool(self.plan.run and self.plan.run.kind.generates)

    @property
    def seq_len(self) -> int | None:
        return self.tracked.seq_len or self.log.seq_len or (self.plan.run and self.plan.run.seq_len) or None

    @property
    def _stated_step_tokens(self) -> float | None:
        log = self.log
        return log.step_tokens or (log.sequences and self.seq_len and log.sequences * self.seq_len) or None

    @property
    def _logged_rate(self) -> float | None:
        each = self.log.tokens_per_gpu_second
        return each * self.gpus.value if each and self.gpus else None

    @cached_property
    def seconds_per_step(self) -> Known[float] | None:
        log, tokens, rate = self.log, self._stated_step_tokens, self._logged_rate
        source = f"measured: the median of the log's last {log.lines_timed:,} timed lines, without warm-up"
        if log.lines_timed == 1:
            source = f"{TYPED if self.tracked.elapsed else 'measured'}: time / steps"
        return _first(
            (log.seconds_per_step, source),
            (tokens and rate and tokens / rate, "measured: a step's tokens / tokens per second"),
        )

    @property
    def tokens_per_second(self) -> float | None:
        """Over all GPUs."""
        tokens, seconds = self._stated_step_tokens, self.seconds_per_step
        return self._logged_rate or (tokens / seconds.value if tokens and seconds else None)

    @property
    def _totals(self) -> list[Known[int]]:
        totals = (
            (self.tracked.total_steps, TYPED),
            (
                (self.tracked.epochs or 0) * (self.log.epoch_steps or 0),
                "your epochs × the log's steps in each",
            ),
            (self.log.total_steps, _ONE_EPOCH if self.log.is_total_assumed else LOGGED),
            (self._planned_steps, self.plan.source),
        )
        return [Known(steps, source) for steps, source in totals if steps]

    @cached_property
    def total_steps(self) -> Known[int] | None:
        """A run that is past every total has no known end."""
        log = self.log
        ahead = [each for each in self._totals if each.value >= log.last_step]
        is_finished = log.has_ended and not log.has_rounds_left
        return ahead[0] if ahead else _first((log.steps_done if is_finished else None, LOGGED))

    @property
    def passed_total(self) -> Known[int] | None:
        return next((each for each in self._totals[:1] if each.value < self.log.last_step), None)

    @property
    def _planned_steps(self) -> int | None:
        """The plan's step count. None if its batch is assumed, or if the log's bar may count micro-batches."""
        if self.log.bar and (self.log.epoch_steps or not self.log.total_steps):
            return None
        run, log, seconds, rate = self.plan.run, self.log, self.seconds_per_step, self._logged_rate
        if run is None or run.steps or not run.total_tokens:
            return run.steps if run else None
        by_rows = log.sequences and log.sequences * float(run.data.row)
        # A trainer counts padding among its tokens, and a run in examples does not.
        sizes = (
            run.examples and by_rows,
            self._stated_step_tokens,
            rate and seconds and rate * seconds.value,
            by_rows,
        )
        size = next(filter(None, (*sizes, run.data.step_is_known and float(run.data.batch))), None)
        return max(round(run.total_tokens / size), 1) if size else None

    @property
    def needs(self) -> list[str]:
        """The inputs that a forecast still lacks."""
        log = self.log
        could_work_it_out = self._stated_step_tokens and log.tokens_per_gpu_second
        lacking = {
            "step": not (log.steps_done or log.curve),
            "elapsed": not (self.seconds_per_step or could_work_it_out),
            "total_steps": not self.total_steps,
            "gpus": not self.gpus,
            "price": not self.price,
        }
        return [field for field, lacks in lacking.items() if lacks]

    @property
    def doubts(self) -> list[str]:
        """Where the sources disagree."""
        logged, run, gpus = self.log.gpus, self.plan.run, self.gpus
        found = []
        if gpus and logged and gpus.value != logged:
            found.append(f"The log says {display.plural(logged, 'GPU')}, and you gave {gpus.value:,}.")
        elif logged and run and run.gpus and run.gpus != logged:
            found.append(
                f"The log says {display.plural(logged, 'GPU')}, and {self.plan.source} has {run.gpus:,}."
            )
        if passed := self.passed_total:
            found.append(f"The run is past a total of {passed.value:,} steps ({passed.source}).")
        return found
