"""`flopsheet request`"""

import argparse
from collections.abc import Callable
from functools import partial

from costcore.base import display
from costcore.base.errors import InputError
from flopsheet.cli import review
from flopsheet.cli.options import Answer, Parser, columns, working_lines, write_file
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests import RefusedError, drafts, launches, tickets
from flopsheet.requests.bills import bills_in
from flopsheet.requests.costing import cost_request
from flopsheet.requests.decision_memo import HISTORY_HEADER, amount_rows, decision_memo, history_rows
from flopsheet.requests.inbox import inbox_of
from flopsheet.requests.request import Request
from flopsheet.requests.store import AMOUNT, AMOUNT_IN_HOURS, NOTE, RequestStore
from flopsheet.requests.tickets import Ending, Status, Ticket

_Run = Callable[[argparse.Namespace], Answer]
_OUTCOMES = list(map(str, Ending))
# The steps that take only a note.
_PLAIN: dict[str, tuple[Callable[[RequestStore, str, str, int | None], Ticket], str]] = {
    "decline": (RequestStore.decline, "decline it"),
    "changes": (RequestStore.ask_for_changes, "send it back for changes"),
    "right-size": (RequestStore.right_size, "revise it as its review proposes"),
    "withdraw": (RequestStore.withdraw, "withdraw it, before any launch"),
}


def add_options(parser: Parser) -> None:
    def action(name: str, run: _Run, help_: str, *common: str) -> Parser:
        sub = parser.add_action(name, run, help_)
        sub.set_defaults(working=False)
        if "id" in common:
            sub.add_argument("id", metavar="ID")
        if "note" in common:
            sub.add_argument("--note", default="", metavar="TEXT", help=NOTE.help)
        if "revision" in common:
            sub.add_argument(
                "--revision", type=int, metavar="N", help="Only if this is still its latest revision."
            )
        sub.add_argument("--db", metavar="PATH", help="The ledger. Default: in your data folder.")
        sub.add_output(working="papers" in common)
        if "papers" in common:
            review.add_paper_options(sub)
        return sub

    submit = action("submit", _submit, "send a request for approval", "note", "papers")
    submit.add_argument("--approve", action="store_true", help="Approve it in the same step.")
    for sub in (
        submit,
        action("revise", _revise, "change a request that is not decided", "id", "note", "revision", "papers"),
    ):
        sub.add_argument("--new-project", action="store_true", help="Its project is meant to be a new one.")
        review.add_request_options(sub)
    approve = action("approve", _approve, "approve it, or a smaller amount", "id", "note", "revision")
    approve.add_argument("--usd", "--amount", metavar="USD", help=AMOUNT.help)
    approve.add_argument("--gpu-hours", metavar="H", help=AMOUNT_IN_HOURS.help)
    for name, (step, help_) in _PLAIN.items():
        action(name, partial(_plain, step), help_, "id", "note", "revision")
    close = action("close", _close, "close it, and give back what it has not spent", "id", "note", "revision")
    close.add_argument(
        "--outcome",
        choices=_OUTCOMES,
        help="Only a finished run corrects estimates. Default: as its jobs show.",
    )
    outcome = action("outcome", _outcome, "say whether a closed request did its planned work", "id", "note")
    outcome.add_argument("outcome", choices=_OUTCOMES)
    release = action("release", _release, "give back the hours of a launch that will not run", "id", "note")
    release.add_argument("--launch", type=int, metavar="N", help="Default: all of its launches.")
    match = action("match", _match, "count untagged jobs as its spend", "id", "note")
    match.add_argument("names", nargs="+", metavar="JOB_NAME")
    action("show", _show, "its amounts, findings and history", "id", "papers")
    listing = action("list", _list, "those that wait, ranked, and then the latest")
    listing.add_argument("--project")
    listing.add_argument("--status", choices=list(map(str, Status)))
    listing.add_argument("--limit", type=int, default=100, metavar="N", help="Default: 100.")


def answer(args: argparse.Namespace) -> Answer:
    result: Answer = args.run(args)
    return result


def _desk(args: argparse.Namespace) -> RequestStore:
    return RequestStore(Ledger.existing(args.db))


def _checked(ledger: Ledger, request: Request, args: argparse.Namespace) -> Request:
    """A mistyped project would escape its allocations. Until the ledger has any spend or allocation, none can."""
    if (
        request.project
        and not args.new_project
        and (ledger.months() or ledger.all_ceilings() or ledger.lump_sums())
    ):
        try:
            ledger.known_project(request.project)
        except InputError as error:
            raise InputError(f"{error} To start a new one, add --new-project.", "project") from None
    return request


def _submit(args: argparse.Namespace) -> Answer:
    ledger = Ledger.at(args.db)
    path = ledger.database.path
    is_new = not (path and path.exists())
    notes = [f"This started a new ledger, at {path}."] if is_new else []
    asked = review.request_from(args, ledger_path=None if is_new else str(path))
    request, store = _checked(ledger, asked, args), RequestStore(ledger)
    notes += [
        f"The same work was sent before. {each.sentence}" for each in drafts.sent_as(ledger, request)[:1]
    ]
    notes += cost_request(request).notes
    ticket = (store.submit_and_approve if args.approve else store.submit)(request, args.note)
    return _told(store, ticket.id, args, notes)


def _revise(args: argparse.Namespace) -> Answer:
    store = _desk(args)
    ticket = store.ticket(args.id)
    request = _checked(store.ledger, review.request_from(args, store.document(ticket)), args)
    return _told(
        store,
        store.revise(
            ticket.id, request, args.note, ticket.revision if args.revision is None else args.revision
        ).id,
        args,
    )


def _approve(args: argparse.Namespace) -> Answer:
    store = _desk(args)
    try:
        store.approve(args.id, args.note, args.revision, args.usd, args.gpu_hours)
    except RefusedError as refusal:
        refusal.fields = _told(store, args.id, args).fields
        raise
    return _told(store, args.id, args)


def _plain(step: Callable[[RequestStore, str, str, int | None], Ticket], args: argparse.Namespace) -> Answer:
    store = _desk(args)
    return _told(store, step(store, args.id, args.note, args.revision).id, args)


def _close(args: argparse.Namespace) -> Answer:
    store = _desk(args)
    return _told(
        store,
        store.close(args.id, args.note, args.revision, args.outcome and Ending(args.outcome)).id,
        args,
    )


def _outcome(args: argparse.Namespace) -> Answer:
    store = _desk(args)
    return _told(store, store.give_outcome(args.id, Ending(args.outcome), args.note).id, args)


def _release(args: argparse.Namespace) -> Answer:
    store = _desk(args)
    return _told(store, launches.release(store, args.id, args.launch, args.note).id, args)


def _match(args: argparse.Namespace) -> Answer:
    store = _desk(args)
    return _told(store, launches.match(store, args.id, args.names, args.note).id, args)


def _show(args: argparse.Namespace) -> Answer:
    return _told(_desk(args), args.id, args)


def _told(
    store: RequestStore, request_id: str, args: argparse.Namespace, notes: list[str] | None = None
) -> Answer:
    ticket, events = store.with_history(request_id)
    findings, held, notes = (
        store.findings(ticket),
        launches.holding(store, ticket),
        notes or [],
    )
    notes += [each.lesson for each in bills_in(store.ledger, ticket.id)]
    try:
        if getattr(args, "memo", None):
            write_file(args.memo, decision_memo(ticket, events, findings).for_file(args.memo))
        if getattr(args, "save", None):
            write_file(args.save, store.document(ticket).to_json())
    except InputError as error:
        raise InputError(f"{error} {ticket.sentence}") from None
    lines = [ticket.sentence, f"{ticket.purpose}, for {ticket.project}.", *notes]
    if ticket.approved_usd:
        lines += columns(amount_rows(ticket))
    else:
        lines += review.finding_lines(findings)
    lines += ["History:", *columns([HISTORY_HEADER, *history_rows(events)])]
    if ticket.status is Status.APPROVED and ticket.unused_gpu_hours:
        lines.append(f"To launch: {launches.guard_line(ticket, args.db)}")
    fields = {
        **ticket.as_dict(),
        "findings": [each.as_dict() for each in findings],
        "launches": [each._asdict() for each in held],
        "events": [each.as_dict() for each in events],
        "notes": notes,
    }
    return Answer([*lines, *working_lines(args, ticket.working)], fields)


def _list(args: argparse.Namespace) -> Answer:
    ledger = Ledger.existing(args.db)
    if not 1 <= args.limit <= 100_000:
        raise InputError(f"The limit must be between 1 and 100,000, not {args.limit}.", "limit")
    project = args.project and ledger.known_project(args.project)
    inbox = inbox_of(ledger, project)
    advice = {each.ticket.id: each.words for each in inbox.advice}
    with ledger.reading() as connection:
        found = tickets.select(
            connection,
            """coalesce(project = ?, 1) AND coalesce(status = ?, 1) ORDER BY status != 'submitted',
            CASE status WHEN 'submitted' THEN payoff_per_usd END DESC,
            CASE status WHEN 'submitted' THEN last_event ELSE -last_event END LIMIT ?""",
            *(project, args.status, args.limit),
        )
    rows = [
        (
            *(
                each.id,
                each.status,
                each.project,
                display.usd_exact(each.approved_usd or each.figures.asked_usd),
            ),
            *(each.requester, each.purpose, advice.get(each.id, each.overrun or each.forecast)),
        )
        for each in found
    ]
    listed = [{**each.as_dict(), "advice": advice.get(each.id)} for each in found]
    more = [f"These are the first {args.limit:,}: see --limit."] if len(found) == args.limit else []
    return Answer(
        [inbox.sentence, *columns(rows), *more], {"requests": listed, "waiting": inbox.waiting.size}
    )
