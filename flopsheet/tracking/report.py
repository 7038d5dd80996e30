"""Describes a tracked run in sentences and as JSON, as far as its inputs are known."""

from contextlib import suppress
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from costcore.base import display
from costcore.base.calculation import Step
from flopsheet.ledger.forecasts import RequestForecast
from flopsheet.tracking.forecast import Forecast
from flopsheet.tracking.formats import FORMATS
from flopsheet.tracking.progress import Progress

_MIN_NOTED_SHARE = 0.005
_STALE_AFTER = timedelta(days=2)  # long enough for any time zone


class TrackReport:
    """A forecast, and what to say about it. `may_continue` means that the log is still being followed."""

    def __init__(self, progress: Progress, may_continue: bool = False) -> None:
        self.progress, self.log, self.forecast = progress, progress.log, Forecast(progress)
        has_finished = self.forecast.has_end and not self.forecast.steps_left
        # A stage has ended and another may follow, so the whole cost is unknown.
        self.is_between_stages = has_finished and (may_continue or self.log.is_relaunching)
        self.position = f"step {self.log.last_step:,}"
        if progress.total_steps:
            self.position += f" of {progress.total_steps:,}"

    @property
    def outlook(self) -> RequestForecast | None:
        """The forecast to attach to the request, or None if there is nothing to report yet."""
        forecast = self.forecast
        is_current = forecast.has_end and not self.log.is_relaunching
        if forecast.has_cost and (
            is_current or forecast.is_over or self.log.failure or self.progress.is_past_total
        ):
            return forecast.outlook
        return None

    @property
    def _finish_time(self) -> str:
        """The finish time as a clause, or "" if the log has no timestamps."""
        with suppress(OverflowError):
            if self.log.ends_at and self.forecast.steps_left:
                moment = self.log.ends_at + timedelta(hours=self.forecast.remaining_hours)
                return f", on {moment.day} {moment:%b %Y} at {moment:%H:%M},"
        return ""

    @property
    def sentence(self) -> str:
        """The answer: when the run will finish and what it will cost, or else what is known and what is missing."""
        progress, forecast, log = self.progress, self.forecast, self.log
        questions = progress.questions
        question_text = " ".join(map(str, questions.values()))
        cost_so_far = ""
        if forecast.has_cost:
            cost_so_far = f" It has cost {display.usd(forecast.so_far.cost_usd)} so far{self._verdict}."
        if log.failure:
            where = f" at {self.position}" if log.steps_done else ""
            return f"The run has failed{where}: {log.failure}.{cost_so_far}"
        if "bar" in questions:
            return str(questions["bar"])
        if "step" in questions:
            return "No step is known yet. Give a log that has steps, or the steps done and the time so far."
        if not progress.step_seconds:
            return f"The run is at {self.position}, and its step time is unknown. {question_text}"
        if not forecast.has_end:
            speed = display.number(progress.step_seconds)
            return f"At {self.position}, the run takes {speed} s per step.{cost_so_far} {question_text}"

        if forecast.steps_left:
            remaining = display.duration(forecast.remaining_hours)
            time = f"At {self.position}, the run will finish in {remaining}{self._finish_time}"
            verb = "will have"
        else:
            subject = "The log's last stage" if self.is_between_stages else "The run"
            steps, took = display.plural(log.steps_done, "step"), display.duration(forecast.so_far.wall_hours)
            time, verb = f"{subject} has ended, after {steps} and {took},", "has"
        if not forecast.has_cost:
            return f"{time.removesuffix(',')}. {question_text}"
        text = f"{time} and {verb} cost {display.usd(forecast.likely.cost_usd)}"
        if forecast.cost_range:
            text += f" (80% range {forecast.cost_range})"
        if self.is_between_stages and not forecast.is_over:
            return f"{text}. Another stage may follow, so the whole cost is not known."
        return f"{text}{self._verdict}."

    @property
    def _verdict(self) -> str:
        """A clause that compares the cost with the approval. A run with no known end is never called inside it."""
        forecast, approval = self.forecast, self.progress.plan.approval
        if approval is None or not (forecast.has_end or forecast.is_over):
            return ""
        comparison = forecast.outlook.against(approval.usd, approval.gpu_hours)
        if forecast.other_usd >= 0.005:
            return f"; with {display.usd(forecast.other_usd)} of other work, that is {comparison}"
        return f", which is {comparison}"

    @property
    def warnings(self) -> list[str]:
        """Inputs that disagree, and events in the log that make the forecast less certain."""
        progress, log, run, warnings = self.progress, self.log, self.progress.plan.run, []
        approval, sweep_runs = progress.plan.approval, progress.plan.sweep_runs
        sweep_usd = sweep_runs * self.forecast.likely.cost_usd
        if approval and sweep_runs > 1 and sweep_usd > approval.usd > 0:
            warnings.append(
                f"The request is for {sweep_runs:,} runs. If this log is one of them, they will cost "
                f"{display.usd(sweep_usd)} at this rate, which is over the approval."
            )
        logged_gpus = f"The log says {display.plural(log.gpus or 0, 'GPU')}"
        if log.gpus and progress.plan.on_cpu:
            warnings.append(f"{logged_gpus}, and the run is priced as one CPU machine.")
        elif log.gpus and log.gpus != progress.gpus:
            warnings.append(f"{logged_gpus}, and you gave {progress.gpus:,}.")
        elif log.gpus and run and run.gpus not in (None, log.gpus):
            warnings.append(f"{logged_gpus}, and {progress.plan.run_source} has {run.gpus:,}.")
        if progress.is_past_total:
            warnings.append(
                f"The run is past a total of {progress.first_total:,} steps ({progress.first_total_source})."
            )
        if log.slowed_by and log.slowed_at is not None:
            warnings.append(
                f"The run has slowed: since about step {log.slowed_at:,}, a step takes "
                f"{display.percent(display.rounded(log.slowed_by - 1, 2))} longer than it did early on. "
                "The forecast uses the current speed."
            )
        if log.lone_pause_share:
            warnings.append(
                f"One pause took {display.chance(log.lone_pause_share)} of the time so far. "
                "Its cost is included, but only the high end of the range expects more such pauses."
            )
        if log.silent_seconds:
            warnings.append(
                f"The log is silent for {display.duration(log.silent_seconds / 3600)}, and shows no new launch. "
                "That is treated as a wait in the queue, so only the high end of the range includes its cost."
            )
        if not self.forecast.is_settled:
            warnings.append("So few steps are logged that they may all be warm-up.")
        if log.is_relaunching:
            warnings.append(
                "The log ends in a new launch that has no step yet. These values describe the previous launch."
            )
        return warnings

    @property
    def notes(self) -> list[str]:
        """What else the log shows, and what the forecast leaves out."""
        log, forecast, notes = self.log, self.forecast, []
        if log.epoch_steps and not self.progress.total_steps:
            notes.append(
                f"Its bar of {log.epoch_steps:,} steps may cover only one epoch, so the run's length is unknown."
            )
        if log.has_rounds_left and not self.progress.total_steps:
            notes.append("More folds, seeds, trials or shards will follow, so the run's length is unknown.")
        resumed = Forecast(self.progress, assume_resumed=True)
        if log.failure and resumed.has_cost and resumed.steps_left:
            notes.append(
                f"If resumed from that step, it would need {display.duration(resumed.remaining_hours)} more "
                f"and cost {display.usd(resumed.likely.cost_usd)} in all."
            )
        share = display.percent(round(log.outside_share or 0, 3))
        if log.outside_share is not None and log.has_clock:
            notes.append(f"{share} of its time is spent outside training steps.")
        elif (log.outside_share or 0) >= _MIN_NOTED_SHARE:
            notes.append(f"At least {share} of its time is spent outside training steps.")
        if log.seconds_per_step and not log.has_clock:
            notes.append("The log has no timestamps, so it may hide time outside the steps.")
        if log.restarts:
            notes.append(
                f"It had {display.plural(log.restarts, 'restart')}, "
                f"and repeated {display.plural(log.repeated_steps, 'step')}."
            )
        if log.earlier_stages:
            earlier = forecast.spend(log.earlier_seconds / 3600)
            note = f"This is the log's last stage. It leaves out {display.plural(log.earlier_stages, 'earlier stage')}"
            if earlier.wall_hours:
                note += f", which took {display.duration(earlier.wall_hours)}"
            if earlier.cost_usd:
                note += f" and cost {display.usd(earlier.cost_usd)}"
            notes.append(f"{note}.")
        if forecast.steps_left and log.ends_at and datetime.now() - log.ends_at > _STALE_AFTER:
            notes.append(
                f"Its last step is from {log.ends_at:%Y-%m-%d}, so the run may have moved on or stopped."
            )
        if forecast.steps_left and self.progress.generates:
            notes.append("The range stays wide, because responses may get longer.")
        return notes

    @property
    def format_note(self) -> str:
        """How the log was read, or "" if there is no log."""
        if not self.log.format:
            return ""
        note = f"{self.log.name} was read as {FORMATS[self.log.format].name}."
        if self.log.bar and len(self.progress.bars) > 1:
            note += f" The training bar is taken to be {self.log.bar}."
        return note

    @property
    def inputs(self) -> list[Step]:
        """The known inputs of the forecast, each with its source."""
        progress = self.progress
        steps = [
            Step(
                "Step time", f"{display.number(progress.step_seconds)} s", source=progress.step_seconds_source
            ),
            Step("Total steps", f"{progress.total_steps:,}", source=progress.total_steps_source),
            Step("GPU count", f"{progress.gpus:,}", source=progress.gpus_source),
            Step("Price", display.rate(progress.price, progress.billed_unit), source=progress.price_source),
        ]
        return [step for step in steps if step.source]

    def as_dict(self) -> dict[str, Any]:
        """Return the JSON output. Unknown values are null, and `needs` names the options that would give them."""
        progress, forecast, log = self.progress, self.forecast, self.log
        approval = progress.plan.approval
        fields: dict[str, Any] = {
            "format": log.format,
            "bar": log.bar or None,
            "last_step": log.last_step,
            "steps_per_epoch": log.epoch_steps,
            "total_steps": progress.total_steps or None,
            "seconds_per_step": progress.step_seconds or None,
            "gpus": progress.gpus or None,
            "usd_per_gpu_hour": progress.price or None,
            "usd_per_machine_hour": None,
            "tokens_per_second": progress.tokens_per_second or None,
            "tokens_per_second_per_gpu": log.tokens_per_gpu_second,
            **dict.fromkeys(("remaining_hours", "likely", "low", "high", "so_far", "is_over")),
            "estimate_usd": progress.plan.estimate_usd,
            "approved_usd": approval and approval.usd,
            "failure": log.failure or None,
            **log.model_dump(include={"slowed_by", "outside_share", "restarts", "earlier_stages"}),
            "needs": list(progress.questions),
            "warnings": self.warnings,
            "notes": self.notes,
        }
        if progress.plan.on_cpu:
            fields.update(gpus=0, usd_per_gpu_hour=None, usd_per_machine_hour=progress.price or None)
        if forecast.has_end:
            fields["remaining_hours"] = forecast.remaining_hours
        if forecast.has_cost:
            fields["so_far"] = asdict(forecast.so_far)
        if forecast.is_complete:
            fields.update(
                likely=asdict(forecast.likely), low=asdict(forecast.low), high=asdict(forecast.high)
            )
        if forecast.is_over or (approval and forecast.is_complete and not self.is_between_stages):
            fields["is_over"] = forecast.is_over
        return fields
