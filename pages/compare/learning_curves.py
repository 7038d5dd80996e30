"""Learning curves on a switchable resource."""

from collections import defaultdict
from collections.abc import Sequence

import streamlit as st

from costcore.base import display
from costcore.base.example_data import is_an_example
from flopsheet.compare.column_names import wanted_direction
from flopsheet.compare.curves import NOT_REACHED, Race, metrics_in, race, show_quality, shown_metric
from flopsheet.compare.missing import with_curves
from flopsheet.compare.parts import RESOURCES, Curve, CurveView
from flopsheet.compare.readers.curves import MAX_CURVES_BYTES, read_curves
from flopsheet.files.conventions import Conventions
from pages.compare.charts import learning_curves
from pages.compare.study import current, form, settle_invented_in
from pages.ui import backend, layout, session, uploads
from pages.ui.editor import Column, Rows, quantity_column, table_editor, text_column
from pages.ui.inputs import button, select
from pages.ui.layout import Figure

VIEW = form("curve_view")
_RATES = (
    "tokens_per_step",
    "padding",
    "flops_per_step",
    "seconds_per_step",
    "gpus",
    "price",
    "search_gpu_hours",
)
_MOST_EDITED = 5000


def draw() -> None:
    study, found = current(), None
    if study.missing_curves:
        _ask_for(study.missing_curves)
        return
    with layout.contained():
        found = race(study)
        _headline(found)
        layout.chart(learning_curves(found))
    _controls(found)
    if found:
        layout.text_table(found.header, found.rows)
        layout.expander("What a step costs on each curve", _rates)
    elif study.curves:
        _rates()
    layout.expander("Type or upload curves", _points, icon=":material/table:")
    if found:
        layout.show_calculation(found.working)


def _ask_for(missing: Sequence[Curve]) -> None:
    names = display.listing(list(dict.fromkeys(curve.name for curve in missing)), 6)
    layout.answer(
        f"This link had no room for the points of {names}. Upload them again: what you typed for them is kept."
    )
    _upload()
    button(
        "Go on without them",
        "curves.forget",
        lambda: form().set(missing_curves=()),
        replaces="The missing curves are removed.",
        type="tertiary",
    )


def _headline(found: Race) -> None:
    leader, first = found.leader_at_budget, found.first_to_target
    layout.answer(found.sentence)
    layout.figures(
        Figure(
            f"Lead at {found.amount(found.budget)}",
            show_quality(leader[1]) if leader else NOT_REACHED,
            f"{found.metric}, by {leader[0]}" if leader else "",
        ),
        Figure(
            f"First to {show_quality(found.target)}",
            found.amount(first[1]) if first else NOT_REACHED,
            f"By {first[0]}" if first else "",
        ),
        Figure(
            "The curves cross",
            display.plural(len(found.crossings), "time"),
            f"Last at {found.amount(found.crossings[-1].amount)}" if found.crossings else "",
        ),
    )
    layout.warnings(found.warnings)


def _controls(found: Race | None) -> None:
    study = current()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        select(
            "Axis",
            "curve.resource",
            RESOURCES,
            study.curve_view.resource,
            lambda resource: VIEW.set(resource=resource, budget=None),
            width=150,
        )
        if len(metrics := metrics_in(study)) > 1:
            select(
                "Metric",
                "curve.metric",
                {metric: metric for metric in metrics},
                shown_metric(study),
                lambda metric: VIEW.set(metric=metric, direction=wanted_direction(metric), target=None),
                width=180,
            )
        VIEW.text(
            "budget",
            label=f"Fixed {RESOURCES[study.curve_view.resource]}",
            placeholder=found and display.count(found.budget),
            width=150,
        )
        VIEW.text("target", placeholder=found and show_quality(found.target), width=150)
        VIEW.choice("direction", {"max": "Higher is wanted", "min": "Lower"})


def _rates() -> None:
    def read() -> Rows:
        return [
            curve.model_dump(include={"name", "metric", "resource", *_RATES}) for curve in current().curves
        ]

    def write(rows: Rows) -> None:
        form().set(curves=[curve.edit(**row) for curve, row in zip(current().curves, rows, strict=True)])

    columns = {
        "name": text_column("Method"),
        "metric": text_column("Metric"),
        "resource": Column(
            "str", st.column_config.SelectboxColumn("Its x counts", options=list(RESOURCES), required=True)
        ),
        **{field: quantity_column(Curve.declared(field).label) for field in _RATES},
    }
    table_editor("curve_rates", read, write, columns, num_rows="fixed", alt="What a step costs on each curve")


def _points() -> None:
    def read() -> Rows:
        study = current()
        shown = [curve for curve in study.curves if curve.metric == shown_metric(study)]
        return [
            {"name": curve.name, "x": x, "y": y, "invented": curve.invented}
            for curve in shown
            for x, y in zip(curve.x, curve.y, strict=True)
        ]

    def write(rows: Rows) -> None:
        study = current()
        metric, points = shown_metric(study), defaultdict[str, dict[float, float]](dict)
        for row in rows:
            if None not in row.values():
                points[row["name"]][row["x"]] = row["y"]
        known = {curve.name: curve for curve in study.curves if curve.metric == metric}
        typed = []
        for name, each in points.items():
            flags = {row.get("invented", False) for row in rows if row["name"] == name}
            curve = (
                known[name].with_points(each)
                if name in known
                else Curve.through(each, name=name, metric=metric)
            )
            typed.append(curve.edit(invented=flags.pop() if len(flags) == 1 else "partly"))
        form().set(curves=[*typed, *(curve for curve in study.curves if curve.metric != metric)])

    if sum(len(curve.x) for curve in current().curves) <= _MOST_EDITED:
        columns = {
            "name": text_column("Method"),
            "x": quantity_column("x", help="Steps, unless the curve's x is set to count something else."),
            "y": quantity_column("Quality"),
        }
        table_editor("curve_points", read, write, columns, height=280, alt="The points of each curve")
    _upload()
    if not is_an_example(each.invented for each in current().curves):
        settle_invented_in("curves")
    button(
        "Remove all curves",
        "curves.clear",
        lambda: form().set(curves=(), curve_view=CurveView()),
        replaces="The curves are removed.",
        icon=":material/delete:",
    )


def _upload() -> None:
    label = (
        "A long table (method, step, quality, and any seed), a W&B chart export or a trainer_state.json. Each file "
        "adds its curves."
    )
    uploads.table_upload(label, "curves_file", min(MAX_CURVES_BYTES, backend.upload_limit()), _load)


def _load(content: bytes, name: str, conventions: Conventions) -> None:
    read = read_curves(content, name, conventions)
    session.change(study=with_curves(current(), read))
    session.notify(f"Read {display.plural(len(read), 'curve')}.")
