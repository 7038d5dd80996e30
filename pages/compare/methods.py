"""The Frontier tab: which methods are Pareto-optimal within the limits."""

from functools import partial

import streamlit as st

from costcore.base import display
from flopsheet.compare.examples import FRONTIERS
from flopsheet.compare.frontier import TABLE_HEADER, Comparison, compare
from flopsheet.compare.study import Study
from pages.compare.charts import frontier_chart
from pages.compare.method_table import COST_PARTS, ask_for_table, show_method_table
from pages.compare.study import STUDY_FORM, current_study, form_for
from pages.ui import browser, layout, session
from pages.ui.inputs import box, multiselect
from pages.ui.markup import Metric

_MAX_ROWS_SHOWN = 12


def show_frontier() -> None:
    """Show the frontier, its controls, and each method's status."""
    study, comparison = current_study(), None
    layout.examples(
        "compare", {name: {"study": study.with_methods_from(example)} for name, example in FRONTIERS.items()}
    )
    if study.missing_methods:
        ask_for_table(study)
        return
    if not study.methods:
        layout.answer("There are no methods yet. Upload a table or type one below.")
    elif len(study.goals) < 2:
        layout.answer("What should be compared? Choose at least two axes to maximize or minimize.")
    else:
        with layout.show_errors_in_place():
            comparison = session.cached("comparison", study, lambda: compare(study))
            _show_headline(comparison)
    chart, controls = st.columns([2, 1], gap="medium")
    with controls:
        _show_controls(study)
    if comparison:
        with chart:
            layout.chart(frontier_chart(comparison, browser.is_phone()))
        layout.text_table(TABLE_HEADER, comparison.table(_MAX_ROWS_SHOWN))
        if len(study.methods) > _MAX_ROWS_SHOWN:
            layout.caption(f"The chart's CSV has all {len(study.methods):,} methods.")
    layout.expander("Edit or upload the methods", show_method_table, icon=":material/table:")
    if comparison:
        layout.show_calculation(comparison.calculation, comparison.claim)


def _show_headline(comparison: Comparison) -> None:
    groups = (
        (
            "On the frontier",
            comparison.frontier,
            "No other feasible method is as good on every axis and better on one.",
        ),
        ("Dominated", comparison.dominated, "Another method is as good on every axis and better on one."),
        ("Infeasible", comparison.infeasible, "These methods fail a limit."),
    )
    layout.answer(comparison.sentence)
    layout.metrics(
        *(Metric(label, display.plural(len(rows), "method"), help=help_) for label, rows, help_ in groups)
    )
    layout.warnings([*comparison.warnings, *comparison.study.notes])


def _show_controls(study: Study) -> None:
    for direction, label in (("max", "Maximize"), ("min", "Minimize")):
        selected = [goal.column for goal in study.goals if goal.direction == direction]
        multiselect(
            label, f"goals.{direction}", list(study.columns), selected, partial(_set_goals, direction)
        )
    box(
        "Limits",
        "limits",
        "; ".join(map(str, study.limits)),
        lambda text: session.change(study=current_study().with_limits(*text.split(";"))),
        placeholder=f"{next(iter(study.columns), 'cost')} > 80; …",
        help="A column, then <, <=, > or >=, then an amount such as 50 ms or 80%. Separate limits with semicolons.",
    )
    if len(study.accounting.boundaries) > 1:
        labels = {part: f"Plus {COST_PARTS[part].lower()}" for part in study.accounting.boundaries}
        labels["final"] = "Final run"
        form_for("accounting").choice("boundary", labels, study.accounting.active_boundary, wrap=True)


def _set_goals(direction: str, columns: list[str]) -> None:
    """Replace the axes in one direction. Maximized axes come first, because the first axis is the chart's y."""
    others = [
        goal for goal in current_study().goals if goal.direction != direction and goal.column not in columns
    ]
    selected = [{"column": column, "direction": direction} for column in columns]
    STUDY_FORM.set(goals=[*selected, *others] if direction == "max" else [*others, *selected])
