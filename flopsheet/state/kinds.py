"""Replaced by `AppState.with_workload`."""

from flopsheet.state.app_state import AppState

switched = AppState.with_workload
