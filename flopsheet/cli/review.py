"""`flopsheet review`"""

import argparse
from datetime import date

from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.base.errors import InputError
from costcore.estimator.pricing import with_price
from flopsheet.cli.options import Answer, Parser, given, working_lines, write_file
from flopsheet.cli.run_options import add_run_options, run_from, run_is_given, taught_by_ledger
from flopsheet.files.text import read_file
from flopsheet.requests.memo import memo
from flopsheet.requests.request import Request
from flopsheet.requests.run_checks import Finding
from flopsheet.requests.verdict import Review, review
from flopsheet.state import links
from flopsheet.state.request_sources import request_from_file, request_from_link

_FIELDS = tuple(Request.declared_fields())


def add_options(parser: Parser) -> None:
    parser.add_argument("--db", metavar="PATH", help="Judge it against this ledger's allocations.")
    add_paper_options(parser)
    parser.add_output()
    add_request_options(parser)


def add_paper_options(parser: Parser) -> None:
    parser.add_argument(
        "--memo", metavar="FILE", help="Write the memo: HTML if the name ends in .html, otherwise Markdown."
    )
    parser.add_argument("--save", metavar="FILE", help="Also write the request as a file.")


def add_request_options(parser: Parser) -> None:
    parser.add_argument(
        "request",
        nargs="?",
        metavar="REQUEST.json",
        help="A request file or link. Flags change what it says.",
    )
    parser.add_inputs(Request, _FIELDS, "the request")
    add_run_options(parser)


def answer(args: argparse.Namespace) -> Answer:
    request = request_from(args, ledger_path=args.db)
    result, notes = (review(request), []) if args.db is None else _in_ledger(request, args)
    notes += result.costing.notes
    if args.memo:
        write_file(args.memo, memo(result, date.today()).for_file(args.memo))
    if args.save:
        write_file(args.save, request.edit(runs=[with_price(run) for run in request.runs]).to_json())
    lines = [
        result.sentence,
        *notes,
        *finding_lines(result.findings),
        *([result.proposal.sentence] if result.proposal else []),
        *working_lines(args, result.costing.working),
    ]
    return Answer(lines, {**result.as_dict(), "notes": notes}, passed=not result.count("blocking"))


def finding_lines(findings: list[Finding]) -> list[str]:
    return [f"  {each.severity} ({each.code}): {each.message}" for each in findings]


def _in_ledger(request: Request, args: argparse.Namespace) -> tuple[Review, list[str]]:
    from flopsheet.ledger.ledger import Ledger
    from flopsheet.requests.drafts import review_in, sent_as

    ledger = Ledger.existing(args.db)
    if request.project:
        ledger.known_project(request.project)
    notes = [f"The same work was sent before. {each.sentence}" for each in sent_as(ledger, request)[:1]]
    # The reviewer's own figure outranks the ledger.
    return review_in(ledger, request) if args.budget is None else review(request), notes


def request_from(
    args: argparse.Namespace, request: Request | None = None, ledger_path: str | None = None
) -> Request:
    """The flags change the file or link that they name, or else this `request`.

    A new run learns from the ledger. One that was saved keeps the figure that it had.
    """
    fields = given(args, _FIELDS)
    if sent := links.request_id_in(args.request or ""):
        raise InputError(
            f"That link is to a request that has been sent. See 'flopsheet request show {sent}'."
        )
    if args.request is not None and links.is_link(args.request):
        request = request_from_link(args.request)
    elif args.request is not None:
        request = request_from_file(read_file(args.request, MAX_DOCUMENT_BYTES), args.request)
    if request is None:
        if not run_is_given(args):
            raise InputError("Give a request file or link, or a run such as --params 7B --tokens 2T.")
        run = run_from(args)
        return Request.build(runs=[run if args.scenario else taught_by_ledger(run, ledger_path)], **fields)
    if args.capacity:
        request = request.on(args.capacity)
    if run_is_given(args):
        fields["runs"] = [run_from(args, run) for run in request.runs] or [run_from(args)]
    return request.edit(**fields)
