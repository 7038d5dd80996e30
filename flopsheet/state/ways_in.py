"""Replaced by `AppState.with_converted_run`."""

from costcore.estimator.scenario import Scenario
from flopsheet.state.input_modes import InputMode, RunsByMode, input_mode

way_of = input_mode


def set_aside_after(run: Scenario, mode: InputMode, saved: RunsByMode) -> RunsByMode:
    """Return the runs to save once the run has been switched to this mode."""
    return {other: old for other, old in {**saved, input_mode(run): run}.items() if other != mode}
