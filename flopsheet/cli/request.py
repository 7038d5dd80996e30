"""`flopsheet request`: send, decide and follow requests."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from costcore.base.errors import InputError
from flopsheet.cli import review
from flopsheet.cli.options import Answer, Parser, calculation_lines, format_columns, write_file
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.requests import NOTE
from flopsheet.requests import RejectedError, launches, sent_requests
from flopsheet.requests.bills import load_bills
from flopsheet.requests.drafts import price_in
from flopsheet.requests.inbox import load_inbox
from flopsheet.requests.memo import build_memo
from flopsheet.requests.request import Request
from flopsheet.requests.sent_requests import Outcome, SentRequest, Status
from flopsheet.requests.stage_spend import table_with_spend
from flopsheet.requests.store import AMOUNT_GPU_HOURS, AMOUNT_USD, RequestStore

_OUTCOMES = list(map(str, Outcome))
# The steps that take only a note and a revision.
_SIMPLE_STEPS = {
    "decline": (RequestStore.decline, "decline it"),
    "changes": (RequestStore.ask_for_changes, "send it back for changes"),
    "right-size": (RequestStore.right_size, "revise it as its review proposes"),
    "withdraw": (RequestStore.withdraw, "withdraw it, before any launch"),
}


def add_options(parser: Parser) -> None:
    """Add each action with its options."""

    def add_action(name: str, run: Callable[..., Any], help_: str, *shared: str) -> Parser:
        """Add an action with the `shared` options that it names: id, note, revision and files."""
        action = parser.add_subcommand(name, run, help_)
        action.set_defaults(working=False, memo=None, save=None)
        if "id" in shared:
            action.add_argument("id", metavar="ID")
        if "note" in shared:
            action.add_argument("--note", default="", metavar="TEXT", help=NOTE.help)
        if "revision" in shared:
            action.add_argument(
                "--revision", type=int, metavar="N", help="Only if this is still its latest revision."
            )
        action.add_argument("--db", metavar="PATH", help="The ledger. Default: in your data folder.")
        action.add_output(working="files" in shared)
        if "files" in shared:
            review.add_file_options(action)
        return action

    submit = add_action("submit", _submit, "send a request for approval", "note", "files")
    submit.add_argument("--approve", action="store_true", help="Approve it in the same step.")
    revise = add_action(
        "revise", _revise, "change a request that is not decided", "id", "note", "revision", "files"
    )
    for action in (submit, revise):
        action.add_argument(
            "--new-project", action="store_true", help="Allow a project that the ledger does not have."
        )
        review.add_request_options(action)
    approve = add_action("approve", _approve, "approve it, or a smaller amount", "id", "note", "revision")
    approve.add_argument("--usd", "--amount", metavar="USD", help=AMOUNT_USD.help)
    approve.add_argument("--gpu-hours", metavar="H", help=AMOUNT_GPU_HOURS.help)
    for name, (step, help_) in _SIMPLE_STEPS.items():
        add_action(name, partial(_take_step, step), help_, "id", "note", "revision")
    close = add_action(
        "close", _close, "close it, and release what it has not spent", "id", "note", "revision"
    )
    close.add_argument(
        "--outcome",
        choices=_OUTCOMES,
        help="Only a finished run corrects estimates. Default: as its jobs show.",
    )
    outcome = add_action(
        "outcome", _outcome, "record whether a closed request did its planned work", "id", "note"
    )
    outcome.add_argument("outcome", choices=_OUTCOMES)
    release = add_action("release", _release, "release the hours of a launch that will not run", "id", "note")
    release.add_argument("--launch", type=int, metavar="N", help="Default: all of its launches.")
    match = add_action("match", _match, "count untagged jobs as its spend", "id", "note")
    match.add_argument("names", nargs="+", metavar="JOB_NAME")
    add_action("show", _show, "show its amounts, findings and history", "id", "files")
    listing = add_action("list", _list, "list the waiting requests by rank, and then the latest")
    listing.add_argument("--project")
    listing.add_argument("--status", choices=list(map(str, Status)))
    listing.add_argument("--limit", type=int, default=100, metavar="N", help="Default: 100.")


def answer(args: argparse.Namespace) -> Answer:
    """Run the chosen action. All but `submit` and `list` take a step on one request, and then show it."""
    run: Callable[..., Any] = args.run
    if run is _submit:
        return _submit(args)
    store = RequestStore(Ledger.existing(args.db))
    if run is _list:
        return _list(store.ledger, args)
    run(store, args)
    return _describe(store, args.id, args)


def _check_project(ledger: Ledger, request: Request, args: argparse.Namespace) -> None:
    """Reject a mistyped project, which would escape its allocations. A ledger with no spend or allocation takes any."""
    if (
        request.project
        and not args.new_project
        and (ledger.months() or ledger.all_ceilings() or ledger.lump_sums())
    ):
        try:
            ledger.known_project(request.project)
        except InputError as error:
            raise InputError(f"{error} To start a new one, add --new-project.", "project") from None


def _submit(args: argparse.Namespace) -> Answer:
    ledger = Ledger.at(args.db)
    path = ledger.database.path
    if path and path.exists():
        request, notes = review.read_request(args), []
    else:
        # There is no ledger to learn from yet, and naming a missing one is an error.
        request = review.read_request(argparse.Namespace(**vars(args) | {"db": None}))
        notes = [f"This started a new ledger, at {path}."]
    _check_project(ledger, request, args)
    notes += review.sent_before_notes(ledger, request) + price_in(ledger, request).notes
    store = RequestStore(ledger)
    send = store.submit_and_approve if args.approve else store.submit
    return _describe(store, send(request, args.note).id, args, notes)


def _revise(store: RequestStore, args: argparse.Namespace) -> None:
    sent = store.get(args.id)
    request = review.read_request(args, store.document(sent))
    _check_project(store.ledger, request, args)
    store.revise(sent.id, request, args.note, sent.revision if args.revision is None else args.revision)


def _approve(store: RequestStore, args: argparse.Namespace) -> None:
    try:
        store.approve(args.id, args.note, args.revision, args.usd, args.gpu_hours)
    except RejectedError as error:
        error.fields = _describe(store, args.id, args).fields
        raise


def _take_step(step: Callable[..., SentRequest], store: RequestStore, args: argparse.Namespace) -> None:
    step(store, args.id, args.note, args.revision)


def _close(store: RequestStore, args: argparse.Namespace) -> None:
    store.close(args.id, args.note, args.revision, args.outcome and Outcome(args.outcome))


def _outcome(store: RequestStore, args: argparse.Namespace) -> None:
    store.give_outcome(args.id, Outcome(args.outcome), args.note)


def _release(store: RequestStore, args: argparse.Namespace) -> None:
    launches.release(store, args.id, args.launch, args.note)


def _match(store: RequestStore, args: argparse.Namespace) -> None:
    launches.match(store, args.id, args.names, args.note)


def _show(_store: RequestStore, _args: argparse.Namespace) -> None:
    """Take no step."""


def _describe(
    store: RequestStore, request_id: str, args: argparse.Namespace, notes: Sequence[str] = ()
) -> Answer:
    """Return a request's amounts, findings and history, and write the files that the options ask for."""
    sent, events = store.with_history(request_id)
    result = store.review(sent)
    notes = [*notes, *(bill.correction_sentence for bill in load_bills(store.ledger, sent.id))]
    try:
        if args.memo:
            write_file(args.memo, build_memo(result, sent, events).for_file(args.memo))
        if args.save:
            write_file(args.save, store.document(sent).to_json())
    except InputError as error:
        raise InputError(f"{error} {sent.sentence}") from None
    lines = [sent.sentence, f"{sent.purpose}, for {sent.project}.", *notes]
    if len(sent.estimate.parts) > 2:
        lines += format_columns(table_with_spend(store.ledger, sent))
    if sent.was_approved:
        lines += format_columns(sent.amount_rows)
    else:
        lines += review.finding_lines(result)
    lines += ["History:", *format_columns(sent_requests.history_table(events))]
    if sent.can_launch:
        lines.append(f"To launch: {launches.guard_command(sent, args.db)}")
    fields = {
        **sent.as_dict(),
        "findings": [finding.as_dict() for finding in result.findings],
        "launches": [launch._asdict() for launch in store.reservations(sent)],
        "events": list(map(asdict, events)),
        "notes": notes,
    }
    return Answer([*lines, *calculation_lines(args, sent.calculation)], fields)


def _list(ledger: Ledger, args: argparse.Namespace) -> Answer:
    if not 1 <= args.limit <= 100_000:
        raise InputError(f"The limit must be between 1 and 100,000, not {args.limit}.", "limit")
    project = args.project and ledger.known_project(args.project)
    inbox = load_inbox(ledger, project)
    advice = {item.request.id: item.sentence for item in inbox.advice}
    where = """coalesce(project = ?, 1) AND coalesce(status = ?, 1) ORDER BY status != 'submitted',
        CASE status WHEN 'submitted' THEN payoff_per_usd END DESC,
        CASE status WHEN 'submitted' THEN last_event ELSE -last_event END LIMIT ?"""
    rows, listed = [], []
    for sent in sent_requests.select(ledger, where, project, args.status, args.limit):
        remark = advice.get(sent.id, sent.overrun or sent.forecast)
        rows.append(
            (sent.id, sent.status, sent.project, sent.headline_amount, sent.requester, sent.purpose, remark)
        )
        listed.append({**sent.as_dict(), "advice": advice.get(sent.id)})
    lines = [inbox.sentence, *format_columns(rows)]
    if len(rows) == args.limit:
        lines.append(f"These are the first {args.limit:,}: see --limit.")
    return Answer(lines, {"requests": listed, "waiting": inbox.waiting.size})
