"""Putting the sweeps of a file into the sheet, in place of the open sweep or beside it."""

from typing import Any

from costcore.planning.sweep import Sweep
from flopsheet.files.questions import Replies
from flopsheet.state import examples
from flopsheet.state.app_state import AppState
from flopsheet.sweeps.found import FoundSweep, as_sweeps


def with_sweep_file(
    app_state: AppState, found: list[FoundSweep], replies: Replies, source: str, beside: bool = False
) -> AppState:
    """Return the sheet with the file's sweeps, the first of them open. Raises what is still a Question.

    They take the place of the open sweep and of any others from its file, unless they go `beside` it.
    What was typed for the open sweep applies to them, where the file and the replies say nothing.
    """
    place, current = app_state.open_sweep, _without_example_factors(app_state.sweeps[app_state.open_sweep])
    kept: dict[str, Any] = {"failed_share": current.failed_share, "repeats": 1 if beside else current.repeats}
    cost_of_a_run = {"gpu_hours": current.gpu_hours, "data_multiplier": current.data_multiplier}
    read = []
    for sweep in as_sweeps(found, price=current.price, **kept, **replies):
        needs_runs = sweep.runs is not None and not all(part.is_capped_grid for part in found)
        hours = {} if sweep.gpu_hours else cost_of_a_run
        read.append(sweep.edit(source=source, needs_runs=needs_runs, **hours))

    before, after = list(app_state.sweeps[:place]), list(app_state.sweeps[place + 1 :])
    if beside:
        before.append(app_state.sweeps[place])
    elif current.source:
        before = [sweep for sweep in before if sweep.source != current.source]
        after = [sweep for sweep in after if sweep.source != current.source]
    halving = found[0].halving or app_state.halving
    return app_state.edit(sweeps=[*before, *read, *after], open_sweep=len(before), halving=halving)


def _without_example_factors(sweep: Sweep) -> Sweep:
    """Return the sweep without the repeats and the data multiplier that an example gave it."""
    fields = {"name", "repeats", "data_multiplier"}
    of_examples = (changes["sweeps"][0].model_dump(include=fields) for changes in examples.SWEEP.values())
    if sweep.model_dump(include=fields) in of_examples:
        return sweep.edit(repeats=1, data_multiplier=1)
    return sweep
