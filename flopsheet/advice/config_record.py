"""Sentences about the trainer's config that a run was made from."""

from costcore.base import display
from costcore.estimator.records import ConfigRecord
from costcore.estimator.scenario import Scenario


def describe_source(record: ConfigRecord) -> str:
    """Return the file and the trainer, as the words that introduce the values that were read."""
    return f"Read from {record.name}, for {record.trainer}"


def describe_changes(run: Scenario) -> list[str]:
    """Return a sentence that names the values that differ from the config's, or no sentence if none does."""
    changed = run.changed_since_read
    return [f"Changed from the file: {display.listing(changed)}."] if changed else []
