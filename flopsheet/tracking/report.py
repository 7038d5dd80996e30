"""A tracked run in words and as JSON, with as much as is known."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from costcore.base import display
from costcore.base.working import Step
from flopsheet.budget.outlook import Outlook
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

    @cached_property
    def timing(self) -> Timing | None:
        return Timing.of(self.progress) if self.progress.total_steps else None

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
    def outlook(self) -> Outlook | None:
        """What is worth telling its request."""
        is_news = self.forecast or self.is_over or self.progress.passed_total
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
        timing, forecast = self.timing, self.forecast
        asked = display.listing([NEEDED[field] for field in self.progress.needs])
        if "step" in self.progress.needs:
            return f"No step is known yet. For a forecast, give a log with steps in it, or {asked}."
        if timing is None:
            return f"At {self.position}, the run {self._so_far}. For a forecast, give {asked}."
        if timing.steps_left:
            when = f", on {self.finishes_at}," if self.finishes_at else ""
            time = f"At {self.position}, the run will finish in {display.duration(timing.remaining)}{when}"
        else:
            steps = display.plural(self.progress.log.steps_done, "step")
            time = f"The run has ended, after {steps} and {display.duration(timing.so_far)},"
        if forecast is None:
            return f"{time.removesuffix(',')}. For its cost, give {asked}."
        spread = f" (80% range {forecast.cost_range})" if forecast.cost_range else ""
        verb = "will have" if timing.steps_left else "has"
        return f"{time} and {verb} cost {display.usd(forecast.cost.likely)}{spread}{self._verdict(forecast)}."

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
        return f"{log.name} was read as {FORMATS[log.format].name}." if log.format else ""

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
        hours = {**timing.whole._asdict(), "so_far": timing.so_far} if timing else {}
        known = {
            "total_steps": progress.total_steps,
            "seconds_per_step": progress.seconds_per_step,
            "gpus": progress.gpus,
            "usd_per_gpu_hour": progress.price,
        }
        return {
            "format": log.format,
            "last_step": log.last_step,
            **{name: each and each.value for name, each in known.items()},
            "tokens_per_second": progress.tokens_per_second,
            "tokens_per_second_per_gpu": log.tokens_per_gpu_second,
            "remaining_hours": timing and timing.remaining,
            **{end: forecast and asdict(forecast.spend(hours[end])) for end in (*Ends._fields, "so_far")},
            "estimate_usd": progress.plan.estimate_usd,
            "approved_usd": approval and approval.usd,
            "is_over": self.is_over if approval and (forecast or self.is_over) else None,
            "slowed_by": log.slowed_by,
            "outside_share": log.outside_share,
            "restarts": log.restarts,
            "earlier_stages": log.earlier_stages,
            "needs": progress.needs,
            "warnings": self.warnings,
            "notes": self.notes,
        }
