"""Shrink an app state that is too large for a link. Uploaded data is removed before anything that was typed."""

import math
import zlib
from collections.abc import Iterator
from functools import partial

from costcore.planning.sweep import Sweep
from flopsheet.compare import missing
from flopsheet.requests.request import Request
from flopsheet.state.app_state import AppState

# A larger study is not even compressed to see whether it fits.
_MAX_STUDY_VALUES = 20_000
_MAX_AXIS_NAME_CHARS = 12
_HISTORY_LABEL = "the past runs that correct the plan's cost"
# The fields that can be dropped, and what messages call them.
_LABELS = {
    "study": "the comparison",
    "other_requests": "the ranked requests",
    "sweeps": "the sweeps",
    "request": "the plan",
}


def has_huge_study(app_state: AppState) -> bool:
    """Return whether the study is certain not to fit in a link."""
    return app_state.study is not None and app_state.study.size > _MAX_STUDY_VALUES


def shrink(app_state: AppState) -> Iterator[tuple[str, AppState]]:
    """Yield ever smaller states, each with a label for what it removes: first file data, then whole fields."""
    largest_first = sorted(_LABELS, key=partial(_compressed_bytes, app_state), reverse=True)
    for field in largest_first:
        study, request = app_state.study, app_state.request
        if field == "study" and study:
            for label, reduce in missing.reductions(study):
                study = reduce(study)
                app_state = app_state.edit(study=study)
                yield label, app_state
        if field in ("sweeps", "request"):
            request = request and request.edit(stages=[*map(_shorten_axis_names, request.stages)])
            app_state = app_state.edit(sweeps=[*map(_shorten_axis_names, app_state.sweeps)], request=request)
            yield "the full names of the axes", app_state
        if field == "request" and request and _has_history(request):
            stages = [
                stage.edit(run=stage.run and stage.run.edit(past_runs=None)) for stage in request.stages
            ]
            request = request.edit(stages=stages)
            app_state = app_state.edit(request=request, left_out=sorted({*app_state.left_out, "history"}))
            yield _HISTORY_LABEL, app_state
    for field in largest_first:
        if not _is_default(app_state, field):
            default = AppState.model_fields[field].default
            app_state = app_state.edit(**{field: default}, left_out=sorted({*app_state.left_out, field}))
            yield _LABELS[field], app_state


def missing_parts(app_state: AppState) -> list[str]:
    """Return labels for the parts that were left out of the link and have not been loaded again."""
    left_out, request = app_state.left_out, app_state.request
    labels = [
        label for field, label in _LABELS.items() if field in left_out and _is_default(app_state, field)
    ]
    if "history" in left_out and request and not _has_history(request):
        labels.append(_HISTORY_LABEL)
    return labels


def _has_history(request: Request) -> bool:
    return any(stage.run and stage.run.past_runs for stage in request.stages)


def _compressed_bytes(app_state: AppState, field: str) -> float:
    if field == "study" and has_huge_study(app_state):
        return math.inf
    return len(zlib.compress(app_state.model_dump_json(include={field}, exclude_defaults=True).encode()))


def _is_default(app_state: AppState, field: str) -> bool:
    return bool(getattr(app_state, field) == AppState.model_fields[field].default)


def _shorten_axis_names(sweep: Sweep) -> Sweep:
    """Return the sweep with each long axis name cut to its number and its last characters."""
    axes = list(sweep.axes)
    for index, axis in enumerate(axes):
        if len(axis.name) > _MAX_AXIS_NAME_CHARS:
            axes[index] = axis.edit(name=f"{index + 1}. …{axis.name[-7:]}")
    return sweep.edit(axes=axes)
