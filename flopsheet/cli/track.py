"""`flopsheet track`: forecast a run from its training log."""

import argparse
import sys
import time
from contextlib import closing
from pathlib import Path

from costcore.base import display
from costcore.base.errors import InputError
from costcore.base.inputs import Quantity
from costcore.estimator.scenario import Scenario
from flopsheet.cli.options import Answer, Parser, calculation_lines, flag_name, given_values
from flopsheet.files.export import escape_control_codes
from flopsheet.files.questions import Question
from flopsheet.tracking.follow import LogFollower
from flopsheet.tracking.formats import TRAINER_STATE
from flopsheet.tracking.inputs import TrackInputs
from flopsheet.tracking.plans import RunPlan, plan_without_request
from flopsheet.tracking.progress import Progress
from flopsheet.tracking.reader import read_log
from flopsheet.tracking.report import TrackReport
from flopsheet.tracking.summary import LogSummary
from flopsheet.tracking.timeline import MAX_STALL_SECONDS

_FIELDS = TrackInputs.declared_fields()
_EVERY = Quantity("Every", "Seconds between checks of the file.", "number", 0.01, 3600)
_LINGER = Quantity(
    "Linger",
    "Treat the run as finished after this many seconds of silence at the end of a stage.",
    "number",
    0,
    1e9,
)
# With no approval to check, following stops this many seconds after the last step.
_LINGER_WITHOUT_APPROVAL = 15
# A run that continues within this many seconds of an error has survived it.
_RECOVERY_SECONDS = 10
# While following, ask about a bar once it has run this long with no sign of what it counts.
_UNCLEAR_BAR_SECONDS = 600
# While following, print and attach a forecast at most this often.
_UPDATE_SECONDS = 10
_EXIT_OUTCOME_UNKNOWN = 3


def add_options(parser: Parser) -> None:
    """Add the command's arguments."""
    parser.add_argument("log", nargs="?", metavar="LOG", help="A training log, or - for standard input.")
    parser.add_inputs(TrackInputs, _FIELDS)
    parser.add_argument(
        "--request",
        metavar="ID",
        help="Take missing values from this request, and attach the forecast to it.",
    )
    parser.add_argument("--db", metavar="PATH", help="The ledger. Default: in your data folder.")
    parser.add_argument(
        "--follow",
        action="store_true",
        help="Keep reading until the run fails, goes silent or is set to exceed its approval. It never stops a job.",
    )
    parser.add_argument("--every", default=1, metavar="SECONDS", help=f"{_EVERY.help} Default: 1.")
    parser.add_argument("--linger", metavar="SECONDS", help=_LINGER.help)
    parser.add_output()


class _Tracker:
    """The typed values and the request, if there is one, that the log is compared with."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.tracked = TrackInputs.build(**given_values(args, _FIELDS))
        self.store = None
        if args.request is not None:
            from flopsheet.ledger.ledger import Ledger
            from flopsheet.requests.store import RequestStore

            if self.tracked.budget:
                raise InputError("A request has its own approved amount, so leave this out.", "budget")
            self.store = RequestStore(Ledger.existing(args.db))
            self.request_id = self.store.get(args.request).id

    def plan(self) -> RunPlan:
        """Return the plan. A request is read again each time, since its approval and spend may change."""
        if self.store is None:
            return plan_without_request(self.tracked, Scenario(gpu_hours=1))
        from flopsheet.state.tracking import plan_from_request

        return plan_from_request(self.tracked, self.store, self.request_id)

    def progress(self, log: LogSummary | None) -> Progress:
        """Return the run's progress, given its log."""
        return Progress(self.tracked.edit(reading=log), self.plan())

    def attach(self, report: TrackReport) -> list[str]:
        """Attach the forecast to the request, and return a note on whether that worked."""
        if self.store is None or report.outlook is None:
            return []
        try:
            self.store.attach(self.request_id, report.outlook)
        except InputError as error:
            return [f"The forecast is not attached. {error}"]
        return [f"The forecast is attached to request {self.request_id}."]


def answer(args: argparse.Namespace) -> Answer:
    """Read or follow the log, and return the forecast."""
    tracker = _Tracker(args)
    tracker.plan()  # Report bad flags before a long read.
    if args.follow:
        return _follow(tracker, args)
    progress = tracker.progress(_read(args.log, tracker.tracked))
    if "bar" in progress.questions:
        raise progress.questions["bar"]
    _check_epochs(progress)
    for field in ("total_steps", "epochs", "step"):
        if progress.is_past_total and getattr(progress.tracked, field):
            raise InputError(
                f"The run is at step {progress.log.last_step:,}, past a total of {progress.first_total:,}.",
                field,
            )
    return _build_answer(tracker, TrackReport(progress), args)


def _build_answer(
    tracker: _Tracker, report: TrackReport, args: argparse.Namespace, silence: str = ""
) -> Answer:
    """Attach and format the final report. `silence` replaces its forecast if the log just went silent."""
    progress, log = report.progress, report.log
    notes = report.notes + tracker.attach(report)
    lines = [silence or report.sentence]
    if progress.questions and not log.failure:
        lines.append(f"Add {_missing_flags(progress)}.")
    lines += [f"Warning: {warning}" for warning in report.warnings]
    if log.format:
        lines.append(report.format_note)
    if progress.tokens_per_second:
        lines.append(f"Speed: {display.count(progress.tokens_per_second)} tokens per second.")
    elif log.tokens_per_gpu_second:
        lines.append(f"Speed: {display.count(log.tokens_per_gpu_second)} tokens per second per GPU.")
    lines += notes
    lines += calculation_lines(args, report.inputs + report.forecast.calculation) or map(str, report.inputs)
    fields = report.as_dict() | {"notes": notes}
    if silence:
        fields |= dict.fromkeys(("is_over", "remaining_hours", "likely", "low", "high"))
        fields["warnings"].insert(0, silence)
        return Answer(lines, fields, status=_EXIT_OUTCOME_UNKNOWN)
    return Answer(lines, fields, passed=not (report.forecast.is_over or log.failure))


def _check_epochs(progress: Progress) -> None:
    if progress.tracked.epochs and progress.log.steps_done and not progress.log.epoch_steps:
        raise InputError("The log has no bar that covers one epoch. Give --total-steps instead.", "epochs")


def _missing_flags(progress: Progress) -> str:
    flags = display.listing([flag_name(field) for field in progress.questions])
    if progress.log.epoch_steps:
        return flags.replace("--total-steps", "--epochs (or --total-steps)")
    return flags


def _read(path: str | None, tracked: TrackInputs) -> LogSummary | None:
    """Return the log's summary, or None if --step and --elapsed stand in for it."""
    try:
        if path is None:
            raise Question("Give a training log, or the steps done and the time so far.", "step")
        if path == "-":
            return read_log(sys.stdin.buffer, "Standard input")
        with Path(path).open("rb") as file:
            return read_log(file, path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except Question as question:
        if tracked.step and tracked.elapsed:
            return None
        raise InputError(f"{question} For example: --step 1200 --elapsed 3h --total-steps 9000") from None


def _follow(tracker: _Tracker, args: argparse.Namespace) -> Answer:
    """Print updates as the log grows, until the run fails, exceeds its approval, ends or goes silent."""
    if tracker.tracked.step or tracker.tracked.elapsed or args.log in (None, "-"):
        raise InputError("This needs a log file, and cannot be used with --step or --elapsed.", "follow")
    if not Path(args.log).is_file():
        raise InputError(f"There is no file at {args.log}.")
    every, linger = _EVERY.read(args.every), None
    if args.linger is not None:
        linger = _LINGER.read(args.linger)
    elif tracker.plan().approval is None:
        linger = _LINGER_WITHOUT_APPROVAL
    # With --json, standard output has only the last forecast.
    stream = sys.stderr if args.json else sys.stdout
    last_status, next_update, silent_seconds, failed_seconds = "", 0.0, 0.0, 0.0
    with closing(LogFollower(Path(args.log))) as follower:
        while True:
            if follower.poll():
                silent_seconds = 0.0
            progress = tracker.progress(follower.summary)
            report = TrackReport(progress, may_continue=True)
            log, forecast = report.log, report.forecast
            if log.failure:
                failed_seconds += every
                if failed_seconds > _RECOVERY_SECONDS:
                    return _build_answer(tracker, report, args)
            else:
                failed_seconds = 0.0
                _check_can_warn(report)
                if forecast.is_over and forecast.is_settled:
                    return _build_answer(tracker, report, args)
                if linger is not None and silent_seconds >= linger and _has_ended(progress):
                    return _build_answer(
                        tracker, TrackReport(progress, may_continue=args.linger is None), args
                    )
                seconds_per_line = log.steps_between_lines * progress.step_seconds
                if silent_seconds > max(linger or 0, MAX_STALL_SECONDS, 3 * seconds_per_line):
                    return _build_answer(tracker, report, args, _describe_silence(report, silent_seconds))

            status = _describe_status(report) if follower.summary else f"Waiting. {follower.problem}"
            if status != last_status and time.monotonic() >= next_update:
                notes = []
                if forecast.has_cost and forecast.is_settled:
                    notes, next_update = tracker.attach(report), time.monotonic() + _UPDATE_SECONDS
                print(escape_control_codes(" ".join([status, *notes])), file=stream, flush=True)
                last_status = status
            time.sleep(every)
            silent_seconds += every


def _check_can_warn(report: TrackReport) -> None:
    """Raise if following could never warn of an overrun, so that its silence is not mistaken for safety."""
    progress, log, questions = report.progress, report.log, report.progress.questions
    if "bar" in questions and any(
        bar.seen_seconds >= _UNCLEAR_BAR_SECONDS and not bar.is_bar_auxiliary
        for bar in progress.bars.values()
    ):
        raise questions["bar"]
    _check_epochs(progress)
    if progress.plan.approval is None or "step" in questions:
        return
    if "elapsed" in questions and (log.format == TRAINER_STATE.id or log.lines_timed > 1):
        raise InputError(
            "This log does not time its steps. Follow the trainer's own output instead.", "follow"
        )
    missing = questions.keys() - {"bar", "elapsed"}  # Later lines may answer these two.
    if progress.is_past_total:
        missing.discard("total_steps")
    if missing and not report.forecast.is_over:
        raise InputError(f"To check the run against its approval, add {_missing_flags(progress)}.")


def _has_ended(progress: Progress) -> bool:
    """Return whether the log shows the end of its last stage. A run may go past a total that only the plan gives."""
    log = progress.log
    is_at_total = (
        0 < progress.total_steps <= log.steps_done and progress.total_steps_source != progress.plan.run_source
    )
    return (log.has_ended or is_at_total) and not (log.is_relaunching or log.has_rounds_left)


def _describe_status(report: TrackReport) -> str:
    if report.log.failure:
        return f"The log shows an error: {report.log.failure}. Waiting to see whether the run continues."
    if "bar" in report.progress.questions:
        return "Waiting. No progress bar is clearly training yet. To choose one, add --bar."
    status = " ".join([report.sentence, *report.warnings])
    if report.is_between_stages:
        status += " Still following. To stop at the end of a stage, add --linger."
    return status


def _describe_silence(report: TrackReport, seconds: float) -> str:
    text = f"The log has been silent for {display.duration(seconds / 3600)}"
    if report.log.steps_done:
        text += f" at {report.position}"
    text += ", and does not show whether the job has finished, stopped or is waiting."
    if report.forecast.has_cost:
        text += f" Until then, it had cost {display.usd(report.forecast.so_far.cost_usd)}."
    return text
