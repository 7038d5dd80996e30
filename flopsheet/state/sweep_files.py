"""Puts the sweeps from a file into the app state, in place of the open sweep or beside it."""

from typing import Any

from costcore.planning.sweep import Sweep
from flopsheet.files.questions import Replies
from flopsheet.state import examples
from flopsheet.state.app_state import AppState
from flopsheet.sweeps.parsed_sweep import ParsedSweep, as_sweeps


def with_sweep_file(
    app_state: AppState, parsed: list[ParsedSweep], replies: Replies, source: str, beside: bool = False
) -> AppState:
    """Return the app state with the file's sweeps, the first of them open. Raise any unanswered Question.

    They replace the open sweep and any others from its file, unless they go `beside` it. Values typed for the
    open sweep carry over, where the file and the replies give none.
    """
    index = app_state.open_sweep
    current = _without_example_factors(app_state.sweeps[index])
    carried_over: dict[str, Any] = {"price": current.price, "failed_share": current.failed_share}
    if not beside:
        carried_over["repeats"] = current.repeats
    run_cost = current.model_dump(include={"gpu_hours", "machine_hours", "data_multiplier"})
    new_sweeps = []
    for sweep in as_sweeps(parsed, **carried_over, **replies):
        needs_runs = sweep.runs is not None and not all(part.is_capped_grid for part in parsed)
        hours = {} if sweep.gpu_hours else run_cost
        new_sweeps.append(sweep.edit(source=source, needs_runs=needs_runs, **hours))

    before, after = list(app_state.sweeps[:index]), list(app_state.sweeps[index + 1 :])
    if beside:
        before.append(app_state.sweeps[index])
    elif current.source:
        before = [sweep for sweep in before if sweep.source != current.source]
        after = [sweep for sweep in after if sweep.source != current.source]
    halving = parsed[0].halving or app_state.halving
    return app_state.edit(sweeps=[*before, *new_sweeps, *after], open_sweep=len(before), halving=halving)


def _without_example_factors(sweep: Sweep) -> Sweep:
    """Return the sweep without the repeats and data multiplier that came from an example."""
    fields = {"name", "repeats", "data_multiplier", "parallel"}
    example_values = (changes["sweeps"][0].model_dump(include=fields) for changes in examples.SWEEP.values())
    if sweep.model_dump(include=fields) in example_values:
        return sweep.edit(repeats=1, data_multiplier=1, parallel=None)
    return sweep
