"""Removes a study's data when it does not fit in a link, and restores it when its file is uploaded again."""

from collections.abc import Callable, Sequence
from functools import partial

from flopsheet.compare.column_names import opening_metric, wanted_direction
from flopsheet.compare.parts import Curve, CurveView
from flopsheet.compare.study import MAX_CURVES, Study

# A longer curve came from a file.
_MOST_TYPED_POINTS = 50
_POINTS = {"x", "y", "spread"}


def reductions(study: Study) -> list[tuple[str, Callable[[Study], Study]]]:
    """Return the ways to make a study smaller, each with what it removes, the most values first."""
    lengths = [len(curve.x) for curve in study.curves]
    long = sum(length for length in lengths if length > _MOST_TYPED_POINTS)
    ways: list[tuple[int, str, Callable[[Study], Study]]] = [
        (len(study.methods) * (1 + len(study.columns)), "the table of methods", _without_methods),
        (2 * long, "the curves' points", partial(_without_curves, longer_than=_MOST_TYPED_POINTS)),
        (2 * (sum(lengths) - long), "the curves' points", partial(_without_curves, longer_than=0)),
    ]
    ways.sort(key=lambda way: way[0], reverse=True)
    ways.append((len(study.typed_cells), "the cells that you edited", partial(Study.edit, typed_cells={})))
    return [(name, reduce) for values, name, reduce in ways if values]


def _without_methods(study: Study) -> Study:
    """Return the study with an empty table, keeping the columns that its axes, limits and costs use."""
    used = [goal.column for goal in study.goals] + [limit.column for limit in study.limits]
    used += dict(study.accounting).values()
    emptied = study.with_table((), {column: () for column in study.columns if column in used})
    return emptied.edit(missing_methods=len(study.methods), notes=())


def _without_curves(study: Study, longer_than: int) -> Study:
    """Return the study without its long curves. Each keeps its name, rates and last point, to identify it."""
    removed = [curve for curve in study.curves if len(curve.x) > longer_than]
    ends = [curve.edit(x=curve.x[-1:], y=curve.y[-1:], spread=None) for curve in removed]
    kept = [curve for curve in study.curves if len(curve.x) <= longer_than]
    return study.edit(curves=kept, missing_curves=[*study.missing_curves, *ends][-2 * MAX_CURVES :])


def with_edited_table(study: Study, edited: Study) -> Study:
    """Return `edited`, with a record of how its table differs from that of the file which `study` was read from."""
    if not study.source:
        return edited
    before, after = _rows(study), _rows(edited)
    typed = study.typed_cells | dict.fromkeys(before.keys() - after.keys())
    for method, row in after.items():
        old = before.get(method, {})
        if changed := {column: value for column, value in row.items() if value != old.get(column)}:
            typed[method] = (typed.get(method) or {}) | changed
    return edited.edit(typed_cells=typed)


def with_methods(study: Study, read: Study) -> Study:
    """Return the study with a file's table. If that is the missing one, what was typed over it applies again."""
    if not (study.missing_methods and study.typed_cells and read.source == study.source):
        return study.with_file(read)
    typed = study.typed_cells
    methods = [*read.methods, *sorted(typed.keys() - set(read.methods))]
    added = [None] * (len(methods) - len(read.methods))
    columns = {column: [*values, *added] for column, values in read.columns.items()}
    for place, method in enumerate(methods):
        for column, value in (typed.get(method) or {}).items():
            columns.setdefault(column, [None] * len(methods))[place] = value
    places = [place for place, method in enumerate(methods) if typed.get(method, {}) is not None]
    table = read.with_table(
        [methods[place] for place in places],
        {column: [values[place] for place in places] for column, values in columns.items()},
    )
    return study.with_file(table).edit(typed_cells=typed)


def _rows(study: Study) -> dict[str, dict[str, float | None]]:
    return {
        method: {column: values[place] for column, values in study.columns.items()}
        for place, method in enumerate(study.methods)
    }


def with_curves(study: Study, read: Sequence[Curve]) -> Study:
    """Return the study with a file's curves in place of the invented ones.

    A missing curve gets its points back. The axis, target and direction stay if their metric is among those read.
    """
    kept = [curve for curve in study.curves if curve.invented is not True]
    taken = {curve.name for curve in (*kept, *study.missing_curves)}
    missing, added = list(study.missing_curves), []
    for curve in read:
        if earlier := _match(curve, missing):
            missing.remove(earlier)
            added.append(earlier.edit(**{field: getattr(curve, field) for field in _POINTS}))
        elif curve.name in taken:  # Every trainer state has the same file name.
            added.append(curve.edit(name=f"{curve.name[:280]} ({len(taken) + 1})"))
        else:
            added.append(curve)
    view, metrics = study.curve_view, [curve.metric for curve in added]
    if not taken or (view.metric or [*kept, *study.missing_curves][0].metric) not in metrics:
        metric = opening_metric(metrics)
        resource = added[metrics.index(metric)].resource
        view = CurveView(metric=metric, direction=wanted_direction(metric), resource=resource)
    return study.edit(curves=[*kept, *added], missing_curves=missing, curve_view=view)


def _match(curve: Curve, missing: Sequence[Curve]) -> Curve | None:
    """Return the missing curve that ends at the same point, or else the one of the same name and metric."""
    same_end = [end for end in missing if (end.x, end.y) == (curve.x[-1:], curve.y[-1:])]
    same_name = [end for end in same_end or missing if (end.name, end.metric) == (curve.name, curve.metric)]
    return next(iter(same_name or same_end), None)


def with_saved_study(study: Study, saved: Study) -> Study:
    """Return the saved study. If it has data that `study` is missing, return `study` with that data instead."""
    restored = study
    if study.missing_methods and saved.methods and saved.source == study.source:
        restored = with_methods(restored, saved)
    if curves := [curve for curve in saved.curves if _match(curve, study.missing_curves)]:
        restored = with_curves(restored, curves).edit(curve_view=study.curve_view)
    return saved if restored is study else restored
