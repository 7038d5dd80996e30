"""`flopsheet review`: check a request without sending it."""

import argparse

from costcore.base.errors import InputError
from costcore.planning.plan import Stage
from flopsheet.cli.options import Answer, Parser, calculation_lines, given_values, write_file
from flopsheet.cli.plan_files import read_request_file, with_ledger_prices
from flopsheet.cli.run_options import add_run_options, ledger_history, run_from_args, run_is_given
from flopsheet.ledger.ledger import Ledger
from flopsheet.plans.reader import is_no_price
from flopsheet.requests.drafts import review_in, sent_before
from flopsheet.requests.format_2 import CAPACITY
from flopsheet.requests.memo import build_memo
from flopsheet.requests.request import Request
from flopsheet.requests.reviews import Review, review

_FIELDS = tuple(Request.declared_fields())
_OTHER_FLAGS = {"name": "--purpose", "start": "--starts", "margin": "--rerun-allowance"}


def add_options(parser: Parser) -> None:
    """Add the command's options."""
    parser.add_argument("--db", metavar="PATH", help="Check it against this ledger's allocations.")
    add_file_options(parser)
    parser.add_output()
    add_request_options(parser)


def add_file_options(parser: Parser) -> None:
    """Add --memo and --save."""
    parser.add_argument(
        "--memo", metavar="FILE", help="Write the memo: HTML if the name ends in .html, otherwise Markdown."
    )
    parser.add_argument("--save", metavar="FILE", help="Also write the request as a file.")


def add_request_options(parser: Parser) -> None:
    """Add the options that `read_request` reads."""
    parser.add_argument(
        "request",
        nargs="?",
        metavar="FILE",
        help="A plan, a saved request or a link. Flags override its values.",
    )
    parser.add_inputs(Request, _FIELDS, "the request", _OTHER_FLAGS)
    parser.section("the request").add_argument(
        "--capacity", metavar="|".join(CAPACITY.options), help=CAPACITY.help
    )
    add_run_options(parser)


def answer(args: argparse.Namespace) -> Answer:
    """Review the request. The command fails if it has a blocking finding."""
    request = read_request(args)
    notes = []
    if args.db is not None:
        ledger = Ledger.existing(args.db)
        if request.project:
            ledger.known_project(request.project)
        notes = sent_before_notes(ledger, request)
    # The reviewer's own --budget overrides the ledger.
    if args.db is None or args.budget is not None:
        result = review(with_ledger_prices(request, args.db))
    else:
        result = review_in(ledger, request)
    notes += result.priced.notes
    if args.memo:
        write_file(args.memo, build_memo(result).for_file(args.memo))
    if args.save:
        write_file(args.save, request.with_prices().to_json())
    lines = [result.sentence, *notes, *finding_lines(result)]
    if result.proposal:
        lines.append(result.proposal.sentence)
    lines += calculation_lines(args, result.priced.calculation)
    return Answer(lines, {**result.as_dict(), "notes": notes}, passed=not result.problems())


def finding_lines(result: Review) -> list[str]:
    """Return one line for each finding."""
    return [f"  {finding.severity} ({finding.code}): {finding.message}" for finding in result.findings]


def sent_before_notes(ledger: Ledger, request: Request) -> list[str]:
    """Return a note on the latest request for the same work, if there is one."""
    return [f"The same work was sent before. {sent.sentence}" for sent in sent_before(ledger, request)[:1]]


def read_request(args: argparse.Namespace, request: Request | None = None) -> Request:
    """Return the request in the file or link, or else the given `request`, with the flags applied to it.

    With neither, the flags describe a new run, whose estimate is corrected by the ledger's finished runs.
    """
    fields = given_values(args, _FIELDS)
    if is_no_price(args.price or 1):
        fields["no_price"], args = "on", argparse.Namespace(**vars(args) | {"price": None})
    on_spot = args.capacity and CAPACITY.read(args.capacity) == "spot"
    if args.request is not None:
        request = read_request_file(args.request, args)
    if request is None:
        if not run_is_given(args):
            raise InputError("Give a request file or link, or a run such as --params 7B --tokens 2T.")
        run = run_from_args(args)
        if not args.scenario:
            run = ledger_history(args.db)(run)
        # A price that is typed beside --capacity spot is the spot price.
        return Request.build(stages=[Stage(run=run.edit(spot=True) if on_spot else run)], **fields)
    if args.capacity:
        request = request.on("spot" if on_spot else "on_demand")
    if args.margin is not None:
        # It replaces the allowance for reruns, which a request with sweeps may keep on its runs.
        request = request.edit(
            stages=[stage.edit(failed_share=0) if stage.is_single_run else stage for stage in request.stages]
        )
    if run_is_given(args):
        stages = [_with_run_flags(stage, args) for stage in request.stages]
        if not any(stage.run for stage in stages):
            stages.insert(0, Stage(run=run_from_args(args)))
        fields["stages"] = stages
    return request.edit(**fields)


def _with_run_flags(stage: Stage, args: argparse.Namespace) -> Stage:
    if stage.run is None:
        return stage
    run = run_from_args(args, stage.run)
    return stage.with_run(run) if stage.sizes else stage.edit(run=run)
