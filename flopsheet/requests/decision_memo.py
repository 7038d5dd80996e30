"""The memo of a request that was sent: its figures as they stood, its decision and its history."""

from costcore.base import display
from flopsheet.files.report import Report, Section
from flopsheet.requests.memo import findings_section
from flopsheet.requests.run_checks import Finding
from flopsheet.requests.tickets import HOURS, Event, Ticket, decision_in

HISTORY_HEADER = ("When", "Who", "What", "Revision", "Note")


def history_rows(events: list[Event]) -> list[tuple[str, ...]]:
    return [
        (
            each.when,
            each.actor,
            each.what,
            str(each.revision),
            " ".join(filter(None, (each.note and f'"{each.note}"', each.detail))),
        )
        for each in events
    ]


def amount_rows(ticket: Ticket) -> list[tuple[str, ...]]:
    def shown(name: str, usd: float, hours: float) -> tuple[str, ...]:
        if name == "estimated":
            return name.capitalize(), display.usd(usd), display.gpu_hours(hours)
        return name.capitalize(), display.usd_exact(usd), HOURS.show(hours)

    return [shown(name, *pair) for name, pair in ticket.amounts.items()]


def decision_memo(ticket: Ticket, events: list[Event], findings: list[Finding]) -> Report:
    decision = decision_in(events)
    told = (
        [decision.sentence, decision.detail]
        if decision
        else [f"Revision {ticket.revision} has not been decided."]
    )
    return Report(
        f"Review: {ticket.purpose}",
        ticket.sentence,
        [
            Section(
                "Decision",
                list(filter(None, told)),
                table=[("Amount", "Cost", "GPU time"), *amount_rows(ticket)],
            ),
            ticket.figures.asked_for,
            findings_section(findings),
            Section("History", table=[HISTORY_HEADER, *history_rows(events)]),
            *ticket.figures.basis,
        ],
    )
