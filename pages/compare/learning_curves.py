"""The Learning curves tab: quality against steps, tokens, FLOPs, time or dollars."""

from collections import defaultdict

import streamlit as st

from costcore.base import display
from flopsheet.compare.column_names import guess_meaning
from flopsheet.compare.curves import NOT_REACHED, CurveComparison, compare_curves, format_quality
from flopsheet.compare.missing import with_curves
from flopsheet.compare.parts import RESOURCES, Curve, CurveView, sorted_points
from flopsheet.compare.readers.curves import MAX_CURVES_BYTES, read_curves
from flopsheet.compare.study import Study
from flopsheet.files.conventions import ResultConventions
from pages.compare.charts import curves_chart
from pages.compare.study import STUDY_FORM, current_study, form_for, show_row_editor
from pages.ui import backend, layout, session, uploads
from pages.ui.editor import Column, Rows, quantity_column, table_editor, text_column
from pages.ui.inputs import button, select
from pages.ui.markup import Metric

_VIEW_FORM = form_for("curve_view")
_RATES = (
    "tokens_per_step",
    "padding",
    "flops_per_step",
    "seconds_per_step",
    "gpus",
    "price",
    "search_gpu_hours",
)
_MAX_EDITABLE_POINTS = 5000


def show_learning_curves() -> None:
    """Show which curve leads at a fixed budget, and which reaches a target first."""
    study, comparison = current_study(), None
    if study.missing_curves:
        _ask_for_files(study)
        return
    with layout.show_errors_in_place():
        comparison = compare_curves(study)
        _show_headline(comparison)
        layout.chart(curves_chart(comparison))
    _show_controls(study, comparison)
    if comparison:
        header, *rows = comparison.table
        layout.text_table(header, rows)
        layout.expander("Tokens, time and cost per step", _show_rates)
    elif study.curves:
        _show_rates()  # The x axis needs a rate that some curve lacks.
    layout.expander("Type or upload curves", _show_points, icon=":material/table:")
    if comparison:
        layout.show_calculation(comparison.calculation)


def _ask_for_files(study: Study) -> None:
    names = display.listing(list(dict.fromkeys(curve.name for curve in study.missing_curves)), 6)
    layout.answer(
        f"This link had no room for the points of {names}. Upload them again; your settings are kept."
    )
    _show_upload()
    button(
        "Continue without them",
        "curves.forget",
        lambda: STUDY_FORM.set(missing_curves=()),
        undo_message="Removed the missing curves.",
        type="tertiary",
    )


def _show_headline(comparison: CurveComparison) -> None:
    best, first, crossings = comparison.best_at_budget, comparison.first_to_target, comparison.crossings
    layout.answer(comparison.sentence)
    layout.metrics(
        Metric(
            f"Best at {comparison.format_amount(comparison.budget)}",
            *((format_quality(best.value), best.name) if best else [NOT_REACHED]),
        ),
        Metric(
            f"First to {format_quality(comparison.target)}",
            *((comparison.format_amount(first.value), first.name) if first else [NOT_REACHED]),
        ),
        Metric(
            "The curves cross",
            display.plural(len(crossings), "time"),
            f"Last at {comparison.format_amount(crossings[-1].amount)}" if crossings else "",
        ),
    )
    layout.warnings(comparison.warnings)


def _show_controls(study: Study, comparison: CurveComparison | None) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        select(
            "X axis",
            "curve.resource",
            RESOURCES,
            study.curve_view.resource,
            lambda resource: _VIEW_FORM.set(resource=resource, budget=None),
            width=150,
        )
        if len(study.metrics) > 1:
            select(
                "Metric",
                "curve.metric",
                {metric: metric for metric in study.metrics},
                study.selected_metric,
                lambda metric: _VIEW_FORM.set(
                    metric=metric, direction=guess_meaning(metric).direction, target=None
                ),
                width=180,
            )
        _VIEW_FORM.text(
            "budget",
            label=f"Budget ({RESOURCES[study.curve_view.resource]})",
            placeholder=comparison and display.count(comparison.budget),
            width=160,
        )
        _VIEW_FORM.text("target", placeholder=comparison and format_quality(comparison.target), width=150)
        _VIEW_FORM.choice("direction", {"max": "Maximize", "min": "Minimize"})


def _show_rates() -> None:
    columns = {
        "name": text_column("Method"),
        "metric": text_column("Metric"),
        "resource": Column(
            "str", st.column_config.SelectboxColumn("Unit of x", options=list(RESOURCES), required=True)
        ),
        **{field: quantity_column(Curve.declared(field).label) for field in _RATES},
    }

    def read() -> Rows:
        """Return a row for each curve."""
        return [curve.model_dump(include=set(columns)) for curve in current_study().curves]

    def write(rows: Rows) -> None:
        """Apply each row to its curve."""
        STUDY_FORM.set(
            curves=[curve.edit(**row) for curve, row in zip(current_study().curves, rows, strict=True)]
        )

    table_editor("curve_rates", read, write, columns, num_rows="fixed", alt="Each curve's rates per step")


def _show_points() -> None:
    if sum(len(curve.x) for curve in current_study().curves) <= _MAX_EDITABLE_POINTS:
        columns = {
            "name": text_column("Method"),
            "x": quantity_column("x", help="Steps, unless you chose another unit of x for this curve."),
            "y": quantity_column("Quality"),
        }
        show_row_editor(
            "curves", _read_points, _write_points, columns, height=280, alt="The points of each curve"
        )
    _show_upload()
    button(
        "Remove all curves",
        "curves.clear",
        lambda: STUDY_FORM.set(curves=(), curve_view=CurveView()),
        undo_message="Removed all curves.",
        icon=":material/delete:",
    )


def _read_points() -> Rows:
    study = current_study()
    return [
        {"name": curve.name, "x": x, "y": y, "invented": curve.invented}
        for curve in study.curves
        if curve.metric == study.selected_metric
        for x, y in zip(curve.x, curve.y, strict=True)
    ]


def _write_points(rows: Rows) -> None:
    """Replace the curves of the selected metric. Incomplete rows are ignored."""
    study = current_study()
    metric, rows_by_name = study.selected_metric, defaultdict(list)
    for row in rows:
        if None not in row.values():
            rows_by_name[row["name"]].append(row)
    existing = {curve.name: curve for curve in study.curves if curve.metric == metric}
    edited = []
    for name, curve_rows in rows_by_name.items():
        points = {row["x"]: row["y"] for row in curve_rows}
        flags = {row.get("invented", False) for row in curve_rows}
        curve = existing.get(name) or Curve.build(name=name, metric=metric, **sorted_points(points))
        edited.append(curve.with_points(points).edit(invented=flags.pop() if len(flags) == 1 else "partly"))
    STUDY_FORM.set(curves=[*edited, *(curve for curve in study.curves if curve.metric != metric)])


def _show_upload() -> None:
    label = "Add curves from a table (method, step, metric, optional seed), a W&B chart export or a trainer_state.json"
    uploads.table_upload(label, "curves_file", min(MAX_CURVES_BYTES, backend.upload_limit()), _load_curves)


def _load_curves(content: bytes, name: str, conventions: ResultConventions) -> None:
    curves = read_curves(content, name, conventions)
    session.change(study=with_curves(current_study(), curves))
    session.notify(f"Read {display.plural(len(curves), 'curve')}.")
