"""`flopsheet track`"""

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path

from costcore.base import display
from costcore.base.errors import InputError
from costcore.base.inputs import Quantity
from costcore.estimator.scenario import Scenario
from flopsheet.cli.options import Answer, Parser, flag_of, given, inert, working_lines
from flopsheet.tracking.follow import readings_of
from flopsheet.tracking.forecast import Ends
from flopsheet.tracking.formats import FORMATS
from flopsheet.tracking.plans import plan_alone
from flopsheet.tracking.progress import Progress
from flopsheet.tracking.reader import UnknownFormatError, read_log
from flopsheet.tracking.report import TrackReport
from flopsheet.tracking.summary import Reading
from flopsheet.tracking.timeline import LONGEST_STALL
from flopsheet.tracking.tracked import RunPlan, Tracked

_FIELDS = Tracked.declared_fields()
_EVERY = Quantity("Every", "Seconds between two looks at the file.", "number", 0.01, 3600)
_LINGER = Quantity(
    "Linger",
    "Take the run as finished after this many seconds of silence at the end of a stage.",
    "number",
    0,
    1e9,
)
# With no approval there is no all-clear to give, so following ends soon after the last step.
_LINGER_WITHOUT_APPROVAL = 15
# A run that goes on within this many seconds of an error has survived it.
_RECOVERY_SECONDS = 10
# A bar that has run for this long with no sign of what it counts is asked about.
_UNCLEAR_BAR_SECONDS = 600
_OUTCOME_UNKNOWN = 3  # exit status
# While following, a forecast is printed and attached at most this often.
_TELL_EVERY_SECONDS = 10


def add_options(parser: Parser) -> None:
    parser.add_argument("log", nargs="?", metavar="LOG", help="A training log, or - for standard input.")
    parser.add_inputs(Tracked, _FIELDS)
    parser.add_argument(
        "--request",
        metavar="ID",
        help="Take what the log lacks from this request, and attach the forecast to it.",
    )
    parser.add_argument("--db", metavar="PATH", help="The ledger. Default: in your data folder.")
    parser.add_argument(
        "--follow",
        action="store_true",
        help="Read on until the run fails, falls silent or is forecast to pass its approval. No job is stopped.",
    )
    parser.add_argument("--every", default=1, metavar="SECONDS", help=f"{_EVERY.help} Default: 1.")
    parser.add_argument("--linger", metavar="SECONDS", help=_LINGER.help)
    parser.add_output()


class _Alone:
    """Turns readings into reports."""

    def __init__(self, tracked: Tracked) -> None:
        self.tracked = tracked

    def plan(self) -> RunPlan:
        return plan_alone(self.tracked, Scenario(gpu_hours=1))

    def report(self, reading: Reading | None) -> TrackReport:
        return TrackReport(Progress(self.tracked.edit(reading=reading), self.plan()))

    def attach(self, report: TrackReport) -> list[str]:
        """Says what became of the forecast."""
        return []


class _OfRequest(_Alone):
    """Against the request as it stands at each moment."""

    def __init__(self, tracked: Tracked, request_id: str, path: str | None) -> None:
        from flopsheet.ledger.ledger import Ledger
        from flopsheet.requests.store import RequestStore

        if tracked.budget:
            raise InputError("A request has its own approved amount, so leave this out.", "budget")
        super().__init__(tracked)
        self.store = RequestStore(Ledger.existing(path))
        self.id = self.store.ticket(request_id).id

    def plan(self) -> RunPlan:
        from flopsheet.state.tracking import plan_of_request

        return plan_of_request(self.tracked, self.store, self.store.ticket(self.id))

    def attach(self, report: TrackReport) -> list[str]:
        """One that cannot be stored is still worth printing."""
        if (outlook := report.outlook) is None:
            return []
        try:
            self.store.attach(self.id, outlook)
        except InputError as error:
            return [f"It is not attached. {error}"]
        return [f"It is attached to request {self.id}."]


def answer(args: argparse.Namespace) -> Answer:
    tracked = Tracked.build(**given(args, _FIELDS))
    watch = _Alone(tracked) if args.request is None else _OfRequest(tracked, args.request, args.db)
    watch.plan()  # What is wrong with the flags is said before a long read.
    if args.follow:
        report, silence = _follow(watch, args)
    else:
        report, silence = watch.report(_read(args, tracked)), ""
        _check(report.progress)
    attached = watch.attach(report)
    flags = "" if report.progress.log.failure else _flags_needed(report.progress)
    lines = [
        silence or report.sentence,
        *([f"Add {flags}."] if flags else []),
        *(f"Warning: {each}" for each in report.warnings),
        *filter(None, [report.read_as, *_speed(report), *report.notes, *attached]),
        *(working_lines(args, report.working) or map(str, report.inputs)),
    ]
    fields = {**report.as_dict(), "notes": [*report.notes, *attached]}
    if silence:
        unknown = dict.fromkeys(("is_over", "remaining_hours", *Ends._fields))
        return Answer(
            lines, fields | unknown | {"warnings": [silence, *report.warnings]}, status=_OUTCOME_UNKNOWN
        )
    return Answer(lines, fields, passed=not (report.is_over or report.progress.log.failure))


def _check(progress: Progress) -> None:
    """Raise if the training bar is unclear, or if the typed figures do not fit the log."""
    tracked, log = progress.tracked, progress.log
    if progress.question:
        raise progress.question
    _check_epochs(progress)
    typed = [field for field in ("total_steps", "epochs", "step") if getattr(tracked, field)]
    if typed and (passed := progress.passed_total):
        raise InputError(f"The run is at step {log.last_step:,}, past a total of {passed.value:,}.", typed[0])


def _check_epochs(progress: Progress) -> None:
    if progress.tracked.epochs and progress.log.steps_done and not progress.log.epoch_steps:
        raise InputError("The log has no bar that covers one epoch. Give --total-steps instead.", "epochs")


def _flags_needed(progress: Progress) -> str:
    flags = {field: flag_of(field) for field in progress.needs}
    if "total_steps" in flags and progress.log.epoch_steps:
        flags["total_steps"] = "--epochs (or --total-steps)"
    return display.listing(list(flags.values()))


def _speed(report: TrackReport) -> list[str]:
    rate, each = report.progress.tokens_per_second, report.progress.log.tokens_per_gpu_second
    if rate or each:
        return [
            f"Speed: {display.count(rate or each or 0)} tokens per second{'' if rate else ' on each GPU'}."
        ]
    return []


def _read(args: argparse.Namespace, tracked: Tracked) -> Reading | None:
    is_by_hand = tracked.step and tracked.elapsed
    if args.log is None and is_by_hand:
        return None
    if args.log is None:
        raise InputError("Give a training log, or --step and --elapsed.")
    try:
        if args.log == "-":
            return read_log(sys.stdin.buffer, "Standard input")
        with Path(args.log).open("rb") as file:
            return read_log(file, args.log)
    except OSError as error:
        raise InputError(f"{args.log} cannot be read: {error.strerror}.") from None
    except UnknownFormatError as error:
        if is_by_hand:
            return None
        raise InputError(f"{error} Such as: --step 1200 --elapsed 3h --total-steps 9000 --gpus 8") from None


def _follow(watch: _Alone, args: argparse.Namespace) -> tuple[TrackReport, str]:
    """Return the last report and, if the log only fell silent, a sentence that says so."""
    if watch.tracked.step or watch.tracked.elapsed or args.log in (None, "-"):
        raise InputError("It follows a file, and reads the steps and their time from that alone.", "follow")
    if not Path(args.log).is_file():
        raise InputError(f"There is no file at {args.log}.")
    # With --json, standard output holds the last forecast alone.
    out, said, quiet_until = sys.stderr if args.json else sys.stdout, "", 0.0
    every, failed_for = _EVERY.read(args.every), 0.0
    linger = None if args.linger is None else _LINGER.read(args.linger)
    if linger is None and watch.plan().approval is None:
        linger = _LINGER_WITHOUT_APPROVAL
    for found, silent_for in readings_of(Path(args.log), every):
        report = replace(watch.report(found if isinstance(found, Reading) else None), may_continue=True)
        log = report.progress.log
        failed_for = failed_for + every if log.failure else 0.0
        if failed_for > _RECOVERY_SECONDS or (not log.failure and _warns(report)):
            return report, ""
        if linger is not None and silent_for >= linger and _has_ended(report.progress):
            return replace(report, may_continue=args.linger is None), ""
        if not log.failure and silent_for > max(linger or 0, _longest_silence(report.progress)):
            return report, _silence(report, silent_for)
        words = _status(report) if isinstance(found, Reading) else f"Waiting. {found}"
        if words != said and time.monotonic() >= quiet_until:
            notes = []
            if report.priced and report.priced.timing.is_settled:
                notes, quiet_until = watch.attach(report), time.monotonic() + _TELL_EVERY_SECONDS
            print(inert(" ".join([words, *notes])), file=out, flush=True)
            said = words
    raise AssertionError("A followed file has no end.")


def _status(report: TrackReport) -> str:
    if failure := report.progress.log.failure:
        return f"The log shows an error: {failure}. Waiting to see whether the run goes on."
    if report.progress.question:
        return "Waiting. No progress bar is clearly training yet. To choose one, add --bar."
    waiting = (
        ["Still watching. To stop at the end of a stage, add --linger."] if report.is_between_stages else []
    )
    return " ".join([report.sentence, *report.warnings, *waiting])


def _warns(report: TrackReport) -> bool:
    """Raises where it never could, so that nobody takes its silence for safety."""
    progress, log = report.progress, report.progress.log
    if progress.question and any(
        bar.seen_seconds >= _UNCLEAR_BAR_SECONDS and not bar.is_bar_auxiliary
        for bar in progress.bars.values()
    ):
        raise progress.question
    _check_epochs(progress)
    if progress.plan.approval and "step" not in progress.needs:
        is_whole = log.format and FORMATS[log.format].read_json
        if "elapsed" in progress.needs and (is_whole or log.lines_timed > 1):
            raise InputError(
                "This log does not time its steps. Follow the trainer's own output instead.", "follow"
            )
        settled = ("elapsed", "total_steps") if progress.passed_total else ("elapsed",)
        if any(field not in settled for field in progress.needs) and not report.is_over:
            raise InputError(f"To judge the run against its approval, add {_flags_needed(progress)}.")
    return bool(report.priced and report.priced.timing.is_settled and report.is_over)


def _has_ended(progress: Progress) -> bool:
    """Return whether the log shows the end of its last stage. A total that only the plan gives may be passed."""
    log, total = progress.log, progress.total_steps
    is_at_end = log.has_ended or bool(
        total and total.source != progress.plan.source and log.steps_done >= total.value
    )
    return is_at_end and not (log.is_relaunching or log.has_rounds_left or log.failure)


def _longest_silence(progress: Progress) -> float:
    """Return the seconds after which a silent run is no longer waited for."""
    seconds = progress.seconds_per_step
    return max(LONGEST_STALL, 3 * progress.log.steps_between_lines * seconds.value if seconds else 0)


def _silence(report: TrackReport, seconds: float) -> str:
    where = f" at {report.position}" if report.progress.log.steps_done else ""
    priced = report.priced
    cost = f" Until then, it had cost {display.usd(priced.usd(priced.timing.so_far))}." if priced else ""
    return (
        f"The log has been silent for {display.duration(seconds / 3600)}{where}, "
        f"and does not show whether the job has finished, stopped or is waiting.{cost}"
    )
