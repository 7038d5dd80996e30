"""Removes a study's data when it does not fit in a link, and restores it when its file is uploaded again."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

from flopsheet.compare.column_names import guess_meaning
from flopsheet.compare.parts import Curve, CurveView
from flopsheet.compare.study import MAX_CURVES, Study

# A curve with more points than this is assumed to come from a file, so it is removed before typed ones.
_MAX_TYPED_POINTS = 50


def reductions(study: Study) -> list[tuple[str, Callable[[Study], Study]]]:
    """Return the ways to make a study smaller, each with the name of what it removes, largest first."""
    lengths = [len(curve.x) for curve in study.curves]
    file_points = sum(length for length in lengths if length > _MAX_TYPED_POINTS)
    steps: list[tuple[int, str, Callable[[Study], Study]]] = [
        (len(study.methods) * (1 + len(study.columns)), "the table of methods", _without_methods),
        (2 * file_points, "the curves' points", partial(_without_long_curves, longer_than=_MAX_TYPED_POINTS)),
        (2 * (sum(lengths) - file_points), "the curves' points", _without_long_curves),
    ]
    steps.sort(key=lambda step: -step[0])
    steps.append((len(study.typed_cells), "the cells that you edited", partial(Study.edit, typed_cells={})))
    return [(name, reduce) for value_count, name, reduce in steps if value_count]


def _without_methods(study: Study) -> Study:
    """Return the study with an empty table, keeping the columns that its axes, limits and costs use."""
    used = [*study.compared_columns, *dict(study.accounting).values()]
    emptied = study.with_table((), {column: () for column in study.columns if column in used})
    return emptied.edit(missing_methods=len(study.methods), notes=())


def _without_long_curves(study: Study, longer_than: int = 0) -> Study:
    """Return the study without its long curves. Each keeps its name, rates and last point, to identify it."""
    short = [curve for curve in study.curves if len(curve.x) <= longer_than]
    stubs = [
        curve.edit(x=curve.x[-1:], y=curve.y[-1:], spread=None)
        for curve in study.curves
        if len(curve.x) > longer_than
    ]
    return study.edit(curves=short, missing_curves=[*study.missing_curves, *stubs][-2 * MAX_CURVES :])


def with_edited_table(study: Study, edited: Study) -> Study:
    """Return `edited`, with a record of how its table differs from the file that `study` was read from."""
    if not study.source:
        return edited
    before, after = _rows_by_method(study), _rows_by_method(edited)
    edits = study.typed_cells | dict.fromkeys(before.keys() - after.keys())
    for method, row in after.items():
        changed = {
            column: value for column, value in row.items() if value != before.get(method, {}).get(column)
        }
        if changed:
            edits[method] = (edits.get(method) or {}) | changed
    return edited.edit(typed_cells=edits)


def with_methods(study: Study, uploaded: Study) -> Study:
    """Return the study with an uploaded table. If it is the missing one, the user's edits are applied again."""
    if not (study.missing_methods and study.typed_cells and uploaded.source == study.source):
        return study.with_file(uploaded)
    rows = _rows_by_method(uploaded)
    for method, cells in study.typed_cells.items():
        if cells is None:
            rows.pop(method, None)
        else:
            rows[method] = rows.get(method, {}) | cells
    names = dict.fromkeys(chain(uploaded.columns, *rows.values()))
    columns = {name: [row.get(name) for row in rows.values()] for name in names}
    return study.with_file(uploaded.with_table(list(rows), columns)).edit(typed_cells=study.typed_cells)


def _rows_by_method(study: Study) -> dict[str, dict[str, float | None]]:
    return {
        method: {column: values[row] for column, values in study.columns.items()}
        for row, method in enumerate(study.methods)
    }


def with_curves(study: Study, uploaded: Sequence[Curve]) -> Study:
    """Return the study with uploaded curves in place of the example curves.

    A missing curve gets its points back. The axis, target and direction stay if the upload has their metric.
    """
    existing = [curve for curve in study.curves if curve.invented is not True]
    earlier = [*existing, *study.missing_curves]
    used_names = {curve.name for curve in earlier}
    missing, added = list(study.missing_curves), []
    for curve in uploaded:
        stub = _find_stub(curve, missing)
        if stub:
            missing.remove(stub)
            added.append(stub.edit(x=curve.x, y=curve.y, spread=curve.spread))
        elif curve.name in used_names:  # Every trainer_state.json has the same name.
            added.append(curve.edit(name=f"{curve.name[:280]} ({len(used_names) + 1})"))
        else:
            added.append(curve)
    view = study.curve_view
    if not earlier or (view.metric or earlier[0].metric) not in [curve.metric for curve in added]:
        # Open on a quality metric, if there is one, rather than a learning rate or a time.
        first = min(added, key=lambda curve: guess_meaning(curve.metric).role != "quality")
        view = CurveView(
            metric=first.metric, direction=guess_meaning(first.metric).direction, resource=first.resource
        )
    return study.edit(curves=[*existing, *added], missing_curves=missing, curve_view=view)


def _find_stub(curve: Curve, stubs: Sequence[Curve]) -> Curve | None:
    """Return the missing curve that ends at the same point, or else the one with the same name and metric."""
    same_end = [stub for stub in stubs if (stub.x, stub.y) == (curve.x[-1:], curve.y[-1:])]
    same_name = [stub for stub in same_end or stubs if (stub.name, stub.metric) == (curve.name, curve.metric)]
    return next(iter(same_name or same_end), None)


def with_saved_study(study: Study, saved: Study) -> Study:
    """Return the saved study. If it has data that `study` is missing, return `study` with that data instead."""
    restored = study
    if study.missing_methods and saved.methods and saved.source == study.source:
        restored = with_methods(restored, saved)
    curves = [curve for curve in saved.curves if _find_stub(curve, study.missing_curves)]
    if curves:
        restored = with_curves(restored, curves).edit(curve_view=study.curve_view)
    return saved if restored is study else restored
