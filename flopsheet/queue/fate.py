"""The old entry point, which only the practice lesson still calls."""

from collections.abc import Sequence
from types import SimpleNamespace

from flopsheet.queue.jobs import QueuedJob
from flopsheet.queue.outcome import simulate
from flopsheet.queue.setup import Queue


def play(queue: Queue, switches: Sequence[str], jobs: Sequence[QueuedJob], _: None) -> SimpleNamespace:
    """Return the simulation as `.outcome`."""
    return SimpleNamespace(outcome=simulate(jobs, queue.rules(switches, jobs)))
