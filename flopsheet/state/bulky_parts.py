"""Shrinks a sheet that is too large for a link. Uploaded data is removed before anything that was typed."""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from costcore.planning.sweep import Sweep
from flopsheet.compare import missing
from flopsheet.compare.study import Study
from flopsheet.state.app_state import AppState

Reduction = tuple[str, Callable[[AppState], AppState]]

# A study with more is not even packed to see if it fits.
_MOST_STUDY_VALUES = 20_000
_LONGEST_AXIS_NAME = 12
_AXIS_NAMES = "the full names of the axes"
_HISTORY = "the past runs that correct the request's cost"
_PARTS = {
    "study": "the comparison",
    "other_requests": "the ranked requests",
    "sweeps": "the sweeps",
    "request": "the request",
}


def has_huge_study(app_state: AppState) -> bool:
    return app_state.study is not None and app_state.study.size > _MOST_STUDY_VALUES


def reductions(app_state: AppState) -> Iterator[Reduction]:
    """Yield the ways to make the sheet smaller, each with what it removes: first file data, then whole parts."""
    largest_first = sorted(_PARTS, key=partial(_packed_size, app_state), reverse=True)
    for field in largest_first:
        if field == "study" and app_state.study:
            for name, reduce in missing.reductions(app_state.study):
                yield name, partial(_with_study_reduced, reduce)
        elif field == "sweeps":
            yield _AXIS_NAMES, _with_short_axis_names
        elif field == "request":
            yield _AXIS_NAMES, _with_short_axis_names
            yield _HISTORY, _without_request_history
    for field in largest_first:
        yield _PARTS[field], partial(_without, field)


def lacking(app_state: AppState) -> list[str]:
    """Return the names of the parts that were left out of the link and have not been loaded again."""
    names = [
        name
        for field, name in _PARTS.items()
        if field in app_state.left_out and _is_default(app_state, field)
    ]
    runs = app_state.request.runs if app_state.request else ()
    if "history" in app_state.left_out and runs and not any(run.past_runs for run in runs):
        names.append(_HISTORY)
    return names


def _packed_size(app_state: AppState, field: str) -> float:
    if field == "study" and has_huge_study(app_state):
        return math.inf
    return len(zlib.compress(app_state.model_dump_json(include={field}, exclude_defaults=True).encode()))


def _is_default(app_state: AppState, field: str) -> bool:
    return bool(getattr(app_state, field) == AppState.model_fields[field].default)


def _with_study_reduced(reduce: Callable[[Study], Study], app_state: AppState) -> AppState:
    return app_state.edit(study=app_state.study and reduce(app_state.study))


def _with_short_axis_names(app_state: AppState) -> AppState:
    request = app_state.request and app_state.request.edit(sweeps=_shortened(app_state.request.sweeps))
    return app_state.edit(sweeps=_shortened(app_state.sweeps), request=request)


def _shortened(sweeps: Sequence[Sweep]) -> list[Sweep]:
    """Return the sweeps with each long axis name cut to its number and its end."""
    shortened = []
    for sweep in sweeps:
        axes = list(sweep.axes)
        for place, axis in enumerate(axes):
            if len(axis.name) > _LONGEST_AXIS_NAME:
                axes[place] = axis.edit(name=f"{place + 1}. …{axis.name[-7:]}")
        shortened.append(sweep.edit(axes=axes))
    return shortened


def _without_request_history(app_state: AppState) -> AppState:
    if not (app_state.request and any(run.past_runs for run in app_state.request.runs)):
        return app_state
    request = app_state.request.edit(runs=[run.edit(past_runs=None) for run in app_state.request.runs])
    return app_state.edit(request=request, left_out=sorted({*app_state.left_out, "history"}))


def _without(field: str, app_state: AppState) -> AppState:
    if _is_default(app_state, field):
        return app_state
    return app_state.edit(
        **{field: AppState.model_fields[field].default}, left_out=sorted({*app_state.left_out, field})
    )
