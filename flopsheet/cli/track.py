"""`flopsheet track`"""

import argparse
import sys
import time
from pathlib import Path

from costcore.base import display
from costcore.base.errors import InputError
from costcore.base.inputs import Quantity
from costcore.estimator.scenario import Scenario
from flopsheet.cli.options import Answer, Parser, flag_of, given, inert, working_lines
from flopsheet.tracking.following import readings_of
from flopsheet.tracking.formats import FORMATS
from flopsheet.tracking.plans import plan_alone
from flopsheet.tracking.progress import Progress
from flopsheet.tracking.reading import Reading
from flopsheet.tracking.report import NEEDED, TrackReport
from flopsheet.tracking.scanner import UnknownFormatError, read_log
from flopsheet.tracking.tracked import RunPlan, Tracked

_FIELDS = Tracked.declared_fields()
_EVERY = Quantity("Every", "Seconds between two looks at the file.", "number", 0.01, 3600)
_LINGER = Quantity(
    "Linger", "Seconds of silence after the last step, since another stage may follow.", "number", 0, 1e9
)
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
        help="Read on as it grows, until the run ends or its forecast passes the approved amount. No job is stopped.",
    )
    parser.add_argument("--every", default=1, metavar="SECONDS", help=f"{_EVERY.help} Default: 1.")
    parser.add_argument("--linger", default=15, metavar="SECONDS", help=f"{_LINGER.help} Default: 15.")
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
        from flopsheet.budget.ledger import Ledger
        from flopsheet.requests.desk import Desk

        if tracked.budget:
            raise InputError("A request has its own approved amount, so leave this out.", "budget")
        super().__init__(tracked)
        self.desk = Desk(Ledger.existing(path))
        self.id = self.desk.ticket(request_id).id

    def plan(self) -> RunPlan:
        from flopsheet.workspace.tracking import plan_of_request

        return plan_of_request(self.tracked, self.desk, self.desk.ticket(self.id))

    def attach(self, report: TrackReport) -> list[str]:
        """One that cannot be stored is still worth printing."""
        if (outlook := report.outlook) is None:
            return []
        try:
            self.desk.attach(self.id, outlook)
        except InputError as error:
            return [f"It is not attached. {error}"]
        return [f"It is attached to request {self.id}."]


def answer(args: argparse.Namespace) -> Answer:
    tracked = Tracked.build(**given(args, _FIELDS))
    watch = _Alone(tracked) if args.request is None else _OfRequest(tracked, args.request, args.db)
    watch.plan()  # What is wrong with the flags is said before a long read.
    report = _follow(watch, args) if args.follow else watch.report(_read(args, tracked))
    if not args.follow and (passed := report.progress.passed_total) and (tracked.total_steps or tracked.step):
        field = "total_steps" if tracked.total_steps else "step"
        raise InputError(
            f"The run is at step {report.progress.log.last_step:,}, past a total of {passed.value:,}.", field
        )
    attached = watch.attach(report)
    flags = display.listing([flag_of(field) for field in report.progress.needs])
    lines = [
        report.sentence,
        *([f"Add {flags}."] if flags else []),
        *(f"Warning: {each}" for each in report.warnings),
        *filter(None, [report.read_as, *_speed(report), *report.notes, *attached]),
        *(working_lines(args, report.working) or map(str, report.inputs)),
    ]
    fields = {**report.as_dict(), "notes": [*report.notes, *attached]}
    return Answer(lines, fields, passed=not report.is_over)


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


def _follow(watch: _Alone, args: argparse.Namespace) -> TrackReport:
    if watch.tracked.step or watch.tracked.elapsed or args.log in (None, "-"):
        raise InputError("It follows a file, and reads the steps and their time from that alone.", "follow")
    if not Path(args.log).is_file():
        raise InputError(f"There is no file at {args.log}.")
    # With --json, standard output holds the last forecast alone.
    out, said, quiet_until = sys.stderr if args.json else sys.stdout, "", 0.0
    linger = _LINGER.read(args.linger)
    for found, silent_for in readings_of(Path(args.log), _EVERY.read(args.every)):
        report = watch.report(found) if isinstance(found, Reading) else None
        if report and (_warns(report) or _has_ended(report, silent_for - linger)):
            return report
        words = " ".join([report.sentence, *report.warnings]) if report else f"Waiting. {found}"
        if words != said and time.monotonic() >= quiet_until:
            notes = []
            if report and report.priced and report.priced.timing.is_settled:
                notes, quiet_until = watch.attach(report), time.monotonic() + _TELL_EVERY_SECONDS
            print(inert(" ".join([words, *notes])), file=out, flush=True)
            said = words
    raise AssertionError("A followed file has no end.")


def _warns(report: TrackReport) -> bool:
    """Raises where it never could, so that nobody takes its silence for safety."""
    progress, log = report.progress, report.progress.log
    if progress.plan.approval and "step" not in progress.needs:
        is_whole = log.format and FORMATS[log.format].read_json
        if "elapsed" in progress.needs and (is_whole or log.lines_timed > 1):
            raise InputError(
                "This log does not time its steps. Follow the trainer's own output instead.", "follow"
            )
        settled = ("elapsed", "total_steps") if progress.passed_total else ("elapsed",)
        if (lacking := [field for field in progress.needs if field not in settled]) and not report.is_over:
            asked = display.listing([NEEDED[field] for field in lacking])
            raise InputError(f"To judge the run against its approval, give {asked}.", lacking[0])
    return bool(report.priced and report.priced.timing.is_settled and report.is_over)


def _has_ended(report: TrackReport, silent_for: float) -> bool:
    """The last steps may fall between two lines. A total that only the plan gives may be passed."""
    log, timing = report.progress.log, report.timing
    if log.is_relaunching or silent_for < 0:
        return False
    if log.has_ended or (log.total_steps and log.steps_done >= log.total_steps):
        return True
    lines = log.steps_between_lines
    return bool(timing and timing.steps_left < lines and silent_for > 3 * lines * timing.seconds)
