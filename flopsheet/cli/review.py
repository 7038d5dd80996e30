"""`flopsheet review`"""

import argparse
from datetime import date

from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.base.errors import InputError
from costcore.estimator.pricing import with_price
from flopsheet.cli.options import Answer, Parser, given, working_lines, write_file
from flopsheet.cli.run_options import add_run_options, run_from, run_is_given
from flopsheet.requests.memo import memo
from flopsheet.requests.request import Request
from flopsheet.requests.verdict import review
from flopsheet.tables.text import read_file
from flopsheet.workspace import links
from flopsheet.workspace.request_sources import request_from_file, request_from_link

_FIELDS = tuple(name for name in Request.model_fields if name not in ("version", "runs", "sweeps"))


def add_options(parser: Parser) -> None:
    parser.add_argument(
        "request",
        nargs="?",
        metavar="REQUEST.json",
        help="A request file or link. Flags change what it says.",
    )
    parser.add_inputs(Request, _FIELDS, "the request")
    parser.add_argument(
        "--db", metavar="PATH", help="Take what the request's project has left from this ledger."
    )
    parser.add_argument(
        "--memo", metavar="FILE", help="Write the memo: HTML if the name ends in .html, otherwise Markdown."
    )
    parser.add_argument("--save", metavar="FILE", help="Also write the request as a file.")
    parser.add_output()
    add_run_options(parser)


def answer(args: argparse.Namespace) -> Answer:
    request = _request(args)
    left = None
    if args.db and args.budget is None:
        from flopsheet.budget.ledger import Ledger
        from flopsheet.budget.month import this_month

        left = this_month(Ledger.at(args.db), [(request.project or "", request.purpose)]).remaining_by_project
    result = review(request, left)
    if args.memo:
        write_file(args.memo, memo(result, date.today()).for_file(args.memo))
    if args.save:
        write_file(args.save, request.edit(runs=[with_price(run) for run in request.runs]).to_json())
    lines = [
        result.sentence,
        *(f"  {each.severity} ({each.code}): {each.message}" for each in result.findings),
        *([result.proposal.sentence] if result.proposal else []),
        *working_lines(args, result.costing.working),
    ]
    return Answer(lines, result.as_dict(), passed=not result.count("blocking"))


def _request(args: argparse.Namespace) -> Request:
    fields = given(args, _FIELDS)
    if args.request is None:
        if not run_is_given(args):
            raise InputError("Give a request file or link, or a run such as --params 7B --tokens 2T.")
        return Request.build(runs=[run_from(args)], **fields)
    if links.is_link(args.request):
        request = request_from_link(args.request)
    else:
        request = request_from_file(read_file(args.request, MAX_DOCUMENT_BYTES), args.request)
    if args.capacity:
        request = request.on(args.capacity)
    if run_is_given(args):
        fields["runs"] = [run_from(args, run) for run in request.runs] or [run_from(args)]
    return request.edit(**fields)
