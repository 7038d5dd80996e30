"""`flopsheet review`: check a request without sending it."""

import argparse

from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.base.errors import InputError
from flopsheet.cli.options import Answer, Parser, calculation_lines, given_values, write_file
from flopsheet.cli.run_options import add_run_options, run_from_args, run_is_given, with_ledger_history
from flopsheet.files.text import read_file
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests.drafts import review_in, sent_before
from flopsheet.requests.memo import build_memo
from flopsheet.requests.request import Request
from flopsheet.requests.reviews import Review, review
from flopsheet.state import links
from flopsheet.state.request_sources import request_from_file, request_from_link

_FIELDS = tuple(Request.declared_fields())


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
        metavar="REQUEST.json",
        help="A request file or link. Flags override its values.",
    )
    parser.add_inputs(Request, _FIELDS, "the request")
    add_run_options(parser)


def answer(args: argparse.Namespace) -> Answer:
    """Review the request. The command fails if it has a blocking finding."""
    request = read_request(args, ledger_path=args.db)
    notes = []
    if args.db is not None:
        ledger = Ledger.existing(args.db)
        if request.project:
            ledger.known_project(request.project)
        notes = sent_before_notes(ledger, request)
    # The reviewer's own --budget overrides the ledger.
    result = review(request) if args.db is None or args.budget is not None else review_in(ledger, request)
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


def read_request(
    args: argparse.Namespace, request: Request | None = None, ledger_path: str | None = None
) -> Request:
    """Return the request in the file or link, or else the given `request`, with the flags applied to it.

    With neither, the flags describe a new run, whose estimate is corrected by the ledger's finished runs.
    """
    fields = given_values(args, _FIELDS)
    if args.request is not None:
        sent_id = links.request_id_in(args.request)
        if sent_id:
            raise InputError(
                f"That link is to a request that has been sent. See 'flopsheet request show {sent_id}'."
            )
        if links.is_link(args.request):
            request = request_from_link(args.request)
        else:
            request = request_from_file(read_file(args.request, MAX_DOCUMENT_BYTES), args.request)
    if request is None:
        if not run_is_given(args):
            raise InputError("Give a request file or link, or a run such as --params 7B --tokens 2T.")
        run = run_from_args(args)
        if not args.scenario:
            run = with_ledger_history(run, ledger_path)
        return Request.build(runs=[run], **fields)
    if args.capacity:
        request = request.on(args.capacity)
    if run_is_given(args):
        fields["runs"] = [run_from_args(args, run) for run in request.runs] or [run_from_args(args)]
    return request.edit(**fields)
