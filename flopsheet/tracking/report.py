"""A tracked run in words and as JSON, with as much as is known."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from costcore.base import display
from costcore.base.calculation import Step
from flopsheet.ledger.outlook import Outlook
from flopsheet.tracking.forecast import Ends, RunForecast, Timing
from flopsheet.tracking.formats import FORMATS
from flopsheet.tracking.progress import Progress

NEEDED = {
    "step": "the steps done",
    "elapsed": "the time so far",
    "total_steps": "the total steps",
    "gpus": "the GPU count",
    "price": "the price",
}
_WORTH_SAYING = 0.005
_OUT_OF_DATE = timedelta(days=2)  # whatever zone the log's clock is in


@dataclass(frozen=True)
class TrackReport:
    progress: Progress
    may_continue: bool = False  # the log is still being watched, so another stage may start

    @cached_property
    def timing(self) -> Timing | None:
        return (
            Timing.of(self.progress) if self.progress.total_steps and not self.progress.log.failure else None
        )

    @cached_property
    def priced(self) -> RunForecast | None:
        """The forecast or, with no known end, the run so far. That may already be over its approval."""
        return RunForecast.of(self.progress)

    @property
    def forecast(self) -> RunForecast | None:
        return self.priced if self.timing else None

    @property
    def is_over(self) -> bool:
        return bool(self.priced and self.priced.is_over)

    @property
    def is_between_stages(self) -> bool:
        """Whether a stage has ended and another may follow, so that the whole cost is unknown."""
        has_ended = bool(self.timing and not self.timing.steps_left)
        return has_ended and (self.may_continue or self.progress.log.is_relaunching)

    @property
    def lacking(self) -> str:
        """What a forecast still needs, in words."""
        needed = NEEDED | (
            {"total_steps": "the epochs or the total steps"} if self.progress.log.epoch_steps else {}
        )
        return display.listing([needed[field] for field in self.progress.needs])

    @property
    def outlook(self) -> Outlook | None:
        """What is worth telling its request."""
        is_news = (
            (self.forecast and not self.progress.log.is_relaunching)
            or self.is_over
            or self.progress.log.failure
            or self.progress.passed_total
        )
        return self.priced.outlook if self.priced and is_news else None

    @property
    def position(self) -> str:
        total = self.progress.total_steps
        return f"step {self.progress.log.last_step:,}" + (f" of {total.value:,}" if total else "")

    @property
    def finishes_at(self) -> str:
        """Only a log with timestamps says when its last line was written."""
        ends_at = self.progress.log.ends_at
        with suppress(OverflowError):
            if ends_at and self.timing and self.timing.steps_left:
                moment = ends_at + timedelta(hours=self.timing.remaining)
                return f"{moment.day} {moment:%b %Y} at {moment:%H:%M}"
        return ""

    @property
    def sentence(self) -> str:
        timing, forecast, asked = self.timing, self.forecast, self.lacking
        if self.progress.log.failure:
            return self._failed
        if question := self.progress.question:
            return str(question)
        if "step" in self.progress.needs:
            return f"No step is known yet. For a forecast, give a log with steps in it, or {asked}."
        if timing is None:
            return f"At {self.position}, the run {self._so_far}. For a forecast, give {asked}."
        if timing.steps_left:
            when = f", on {self.finishes_at}," if self.finishes_at else ""
            time = f"At {self.position}, the run will finish in {display.duration(timing.remaining)}{when}"
        else:
            steps = display.plural(self.progress.log.steps_done, "step")
            subject = "The log's last stage" if self.is_between_stages else "The run"
            time = f"{subject} has ended, after {steps} and {display.duration(timing.so_far)},"
        if forecast is None:
            return f"{time.removesuffix(',')}. For its cost, give {asked}."
        spread = f" (80% range {forecast.cost_range})" if forecast.cost_range else ""
        verb = "will have" if timing.steps_left else "has"
        cost = f"{time} and {verb} cost {display.usd(forecast.cost.likely)}{spread}"
        if self.is_between_stages and not self.is_over:
            return f"{cost}. Another stage may follow, so the whole cost is not known."
        return f"{cost}{self._verdict(forecast)}."

    @property
    def _failed(self) -> str:
        log, priced = self.progress.log, self.priced
        where = f" at {self.position}" if log.steps_done else ""
        failed = f"The run has failed{where}: {log.failure}."
        if priced is None:
            return failed
        verdict = self._verdict(priced) if self.is_over else ""
        return f"{failed} It has cost {display.usd(priced.cost.likely)} so far{verdict}."

    @property
    def _so_far(self) -> str:
        if (seconds := self.progress.seconds_per_step) is None:
            return "has no known time for a step"
        speed = f"takes {display.number(seconds.value)} s a step"
        if self.priced is None:
            return speed
        verdict = self._verdict(self.priced) if self.is_over else ""
        return f"{speed} and has cost {display.usd(self.priced.cost.likely)} so far{verdict}"

    def _verdict(self, forecast: RunForecast) -> str:
        if (approval := self.progress.plan.approval) is None:
            return ""
        beside = forecast.beside[0]
        lead = f"; with {display.usd(beside)} of other work, that is" if beside >= 0.005 else ", which is"
        return f"{lead} {forecast.outlook.against(approval.usd, approval.gpu_hours)}"

    @property
    def warnings(self) -> list[str]:
        log, found = self.progress.log, self.progress.doubts
        if log.slowed_by and log.slowed_at is not None:
            found.append(
                f"The run has slowed: since about step {log.slowed_at:,}, a step takes "
                f"{display.percent(display.rounded(log.slowed_by - 1, 2))} longer than it did early on. "
                "The forecast uses today's speed."
            )
        if log.lone_pause_share:
            found.append(
                f"One pause took {display.chance(log.lone_pause_share)} of the time so far. "
                "It is paid for, and only the top of the range expects more like it."
            )
        if log.silent_seconds:
            found.append(
                f"The log falls silent for {display.duration(log.silent_seconds / 3600)}, and shows no new launch. "
                "That is taken as a wait in the queue, and only the top of the range pays for it."
            )
        if self.timing and not self.timing.is_settled:
            found.append("So few steps are logged that they may all be warm-up.")
        if log.is_relaunching:
            found.append(
                "The log ends in a new launch that has no step yet. These figures are of the one before."
            )
        return found

    @property
    def notes(self) -> list[str]:
        log, found = self.progress.log, []
        if log.epoch_steps and "total_steps" in self.progress.needs:
            found.append(
                f"Its bar of {log.epoch_steps:,} steps may cover only one epoch, so the run's length is unknown."
            )
        if log.has_rounds_left and "total_steps" in self.progress.needs:
            found.append(
                "More folds, seeds, trials or shards follow this one, so the run's length is unknown."
            )
        if log.failure and self.priced and (total := self.progress.total_steps):
            resumed = replace(self.priced, timing=replace(self.priced.timing, total_steps=total.value))
            if resumed.timing.steps_left:
                found.append(
                    f"Resumed from that step, it would need {display.duration(resumed.timing.remaining)} more "
                    f"and cost {display.usd(resumed.cost.likely)} in all."
                )
        if log.outside_share is not None and (log.has_clock or log.outside_share >= _WORTH_SAYING):
            share = display.percent(round(log.outside_share, 3))
            found.append(
                f"{'' if log.has_clock else 'At least '}{share} of its time goes outside training steps."
            )
        if log.seconds_per_step and not log.has_clock:
            found.append("The log has no timestamps, so it may hide time outside the steps.")
        if log.restarts:
            again = (
                f", and did {display.plural(log.repeated_steps, 'step')} again" if log.repeated_steps else ""
            )
            found.append(
                f"It was resumed {f'{log.restarts:,} times' if log.restarts > 1 else 'once'}{again}."
            )
        if log.earlier_stages:
            hours = log.earlier_seconds / 3600
            cost = f" and {display.usd(self.forecast.usd(hours))}" if self.forecast else ""
            took = f", which took {display.duration(hours)}{cost}" if hours else ""
            earlier = display.plural(log.earlier_stages, "earlier stage")
            found.append(f"This is the log's last stage. It leaves out {earlier}{took}.")
        if self.finishes_at and log.ends_at and datetime.now() - log.ends_at > _OUT_OF_DATE:
            found.append(
                f"Its last step is from {log.ends_at:%Y-%m-%d}, so the run may have moved on or stopped."
            )
        if self.progress.generates and self.timing and self.timing.steps_left:
            found.append("The range stays wide, since responses may grow.")
        return found

    @property
    def read_as(self) -> str:
        log = self.progress.log
        bar = (
            f" Of its bars, {log.bar} is taken as training."
            if log.bar and len(self.progress.bars) > 1
            else ""
        )
        return f"{log.name} was read as {FORMATS[log.format].name}.{bar}" if log.format else ""

    @property
    def inputs(self) -> list[Step]:
        progress = self.progress
        known = (
            ("Step time", progress.seconds_per_step, lambda value: f"{display.number(value)} s"),
            ("Total steps", progress.total_steps, "{:,}".format),
            ("GPU count", progress.gpus, "{:,}".format),
            ("Price", progress.price, display.rate),
        )
        return [Step(name, show(each.value), source=each.source) for name, each, show in known if each]

    @property
    def working(self) -> list[Step]:
        later = (each.working for each in (self.timing, self.forecast) if each)
        return [*self.inputs, *(step for steps in later for step in steps)]

    def as_dict(self) -> dict[str, Any]:
        """What cannot be known is null, and `needs` names the options that would settle it."""
        progress, timing, forecast = self.progress, self.timing, self.forecast
        log, approval = progress.log, progress.plan.approval
        hours, priced = timing.whole._asdict() if timing else {}, self.priced
        is_judged = self.is_over or (forecast and not self.is_between_stages)
        known = {
            "total_steps": progress.total_steps,
            "seconds_per_step": progress.seconds_per_step,
            "gpus": progress.gpus,
            "usd_per_gpu_hour": progress.price,
        }
        return {
            "format": log.format,
            "bar": log.bar or None,
            "last_step": log.last_step,
            "steps_per_epoch": log.epoch_steps,
            **{name: each and each.value for name, each in known.items()},
            "tokens_per_second": progress.tokens_per_second,
            "tokens_per_second_per_gpu": log.tokens_per_gpu_second,
            "remaining_hours": timing and timing.remaining,
            **{end: forecast and asdict(forecast.spend(hours[end])) for end in Ends._fields},
            "so_far": priced and asdict(priced.spend(priced.timing.so_far)),
            "estimate_usd": progress.plan.estimate_usd,
            "approved_usd": approval and approval.usd,
            "is_over": self.is_over if approval and is_judged else None,
            "failure": log.failure or None,
            "slowed_by": log.slowed_by,
            "outside_share": log.outside_share,
            "restarts": log.restarts,
            "earlier_stages": log.earlier_stages,
            "needs": progress.needs,
            "warnings": self.warnings,
            "notes": self.notes,
        }
