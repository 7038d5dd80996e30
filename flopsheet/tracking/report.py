"""A tracked run in words and as JSON, with as much as is known."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

from costcore.base import display
from costcore.base.working import Step
from flopsheet.tracking.forecast import Ends, Forecast, Timing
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


@dataclass(frozen=True)
class Report:
    progress: Progress

    @cached_property
    def timing(self) -> Timing | None:
        return Timing.of(self.progress)

    @cached_property
    def forecast(self) -> Forecast | None:
        return Forecast.of(self.progress)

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
        asked = display.listing([NEEDED[field] for field in self.progress.needs])
        timing, forecast, seconds = self.timing, self.forecast, self.progress.seconds_per_step
        if timing is None:
            speed = (
                f"takes {display.number(seconds.value)} s a step"
                if seconds
                else "has no known time for a step"
            )
            lead = (
                f"At {self.position}, the run {speed}"
                if "step" not in self.progress.needs
                else "No step is logged yet"
            )
            return f"{lead}. For a forecast, give {asked}."
        when = f", on {self.finishes_at}," if self.finishes_at else ""
        time, verb = (
            f"At {self.position}, the run will finish in {display.duration(timing.remaining)}{when}",
            "will have",
        )
        if not timing.steps_left:
            time, verb = f"The run ended at {self.position}, after {display.duration(timing.so_far)},", "has"
        if forecast is None:
            return f"{time.removesuffix(',')}. For its cost, give {asked}."
        spread = f" (80% range {forecast.cost_range})" if forecast.cost_range else ""
        return f"{time} and {verb} cost {display.usd(forecast.cost.likely)}{spread}{self._verdict(forecast)}."

    def _verdict(self, forecast: Forecast) -> str:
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
            found.append(f"It was resumed {display.plural(log.restarts, 'time')}{again}.")
        if log.earlier_stages:
            hours = log.earlier_seconds / 3600
            cost = f" and {display.usd(self.forecast.usd(hours))}" if self.forecast else ""
            took = f", which took {display.duration(hours)}{cost}" if hours else ""
            earlier = display.plural(log.earlier_stages, "earlier stage")
            found.append(f"This is the log's last stage. It leaves out {earlier}{took}.")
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
            "is_over": forecast.is_over if forecast and approval else None,
            "slowed_by": log.slowed_by,
            "outside_share": log.outside_share,
            "restarts": log.restarts,
            "earlier_stages": log.earlier_stages,
            "needs": progress.needs,
            "warnings": self.warnings,
            "notes": self.notes,
        }
