"""The one-page memo of a request's review."""

from collections.abc import Sequence

from flopsheet.files.report import Report, Section
from flopsheet.requests.reviews import Review
from flopsheet.requests.sent_requests import Event, SentRequest, history_table, latest_decision


def build_memo(review: Review, sent: SentRequest | None = None, events: Sequence[Event] = ()) -> Report:
    """Return the memo of a draft. That of a `sent` request also has its decision and history."""
    findings = [f"{finding.severity.capitalize()}: {finding.message}" for finding in review.findings]
    sections = [review.estimate.asked_for, Section("Findings", bullets=findings or ["None."])]
    if sent:
        purpose, summary = sent.purpose, sent.sentence
        decision = latest_decision(events)
        text = "The latest revision has not been decided."
        if decision:
            text = f"{decision.sentence} {decision.detail}"
        sections.insert(
            0, Section("Decision", [text], table=[("Amount", "Cost", "Compute time"), *sent.amount_rows])
        )
        sections.append(Section("History", table=history_table(events)))
    else:
        purpose, summary = review.priced.plan.name, f"{review.sentence} Reviewed on {review.today}."
        if review.proposal:
            sections.append(Section("Right-sized", [review.proposal.sentence]))
    return Report(f"Review: {purpose}", summary, [*sections, *review.estimate.basis])
