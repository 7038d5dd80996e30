"""Replaced by `AppState.with_workload` and `AppState.saved_run`."""

from flopsheet.state.app_state import AppState

switched, left_as = AppState.with_workload, AppState.saved_run
