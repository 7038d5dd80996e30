"""Replaced by `saved_runs`."""

from flopsheet.state.saved_runs import is_example as is_example
