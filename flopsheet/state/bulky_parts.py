"""Shrinks a sheet that is too large for a link. Uploaded data is removed before anything that was typed."""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from costcore.planning.sweep import Sweep
from flopsheet.compare import missing
from flopsheet.compare.study import Study
from flopsheet.state.app_state import Sheet

Reduction = tuple[str, Callable[[Sheet], Sheet]]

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


def has_huge_study(sheet: Sheet) -> bool:
    return sheet.study is not None and sheet.study.size > _MOST_STUDY_VALUES


def reductions(sheet: Sheet) -> Iterator[Reduction]:
    """Yield the ways to make the sheet smaller, each with what it removes: first file data, then whole parts."""
    largest_first = sorted(_PARTS, key=partial(_packed_size, sheet), reverse=True)
    for field in largest_first:
        if field == "study" and sheet.study:
            for name, reduce in missing.reductions(sheet.study):
                yield name, partial(_with_study_reduced, reduce)
        elif field == "sweeps":
            yield _AXIS_NAMES, _with_short_axis_names
        elif field == "request":
            yield _AXIS_NAMES, _with_short_axis_names
            yield _HISTORY, _without_request_history
    for field in largest_first:
        yield _PARTS[field], partial(_without, field)


def lacking(sheet: Sheet) -> list[str]:
    """Return the names of the parts that were left out of the link and have not been loaded again."""
    names = [name for field, name in _PARTS.items() if field in sheet.left_out and _is_default(sheet, field)]
    runs = sheet.request.runs if sheet.request else ()
    if "history" in sheet.left_out and runs and not any(run.past_runs for run in runs):
        names.append(_HISTORY)
    return names


def _packed_size(sheet: Sheet, field: str) -> float:
    if field == "study" and has_huge_study(sheet):
        return math.inf
    return len(zlib.compress(sheet.model_dump_json(include={field}, exclude_defaults=True).encode()))


def _is_default(sheet: Sheet, field: str) -> bool:
    return bool(getattr(sheet, field) == Sheet.model_fields[field].default)


def _with_study_reduced(reduce: Callable[[Study], Study], sheet: Sheet) -> Sheet:
    return sheet.edit(study=sheet.study and reduce(sheet.study))


def _with_short_axis_names(sheet: Sheet) -> Sheet:
    request = sheet.request and sheet.request.edit(sweeps=_shortened(sheet.request.sweeps))
    return sheet.edit(sweeps=_shortened(sheet.sweeps), request=request)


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


def _without_request_history(sheet: Sheet) -> Sheet:
    if not (sheet.request and any(run.past_runs for run in sheet.request.runs)):
        return sheet
    request = sheet.request.edit(runs=[run.edit(past_runs=None) for run in sheet.request.runs])
    return sheet.edit(request=request, left_out=sorted({*sheet.left_out, "history"}))


def _without(field: str, sheet: Sheet) -> Sheet:
    if _is_default(sheet, field):
        return sheet
    return sheet.edit(**{field: Sheet.model_fields[field].default}, left_out=sorted({*sheet.left_out, field}))
