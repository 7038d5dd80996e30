"""What two policies mean for the user's run, in a sentence."""

from costcore.base import display
from flopsheet.cluster.setup import Fate


def sentence(a: Fate, b: Fate) -> str:
    """That the run can never start comes before any figure of other jobs."""
    if a.refusal and a.refusal == b.refusal:
        return f"Your run can never start: it {a.refusal}."
    if a.joins:
        return f"Under policy A, your run {a.phrase}. Under B, it {b.phrase}."
    if not (a.outcome.jobs and b.outcome.jobs):
        return (b if a.outcome.jobs else a).outcome.sentence
    waits = [display.duration(each.outcome.mean_wait_hours) for each in (a, b)]
    return f"Jobs wait {waits[0]} on average under policy A, and {waits[1]} under B."
