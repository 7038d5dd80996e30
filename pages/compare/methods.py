"""The frontier of a table of methods."""

from functools import partial

import streamlit as st

from costcore.base import display
from flopsheet.compare.examples import FRONTIERS
from flopsheet.compare.frontier import STANDING_HEADER, Comparison, compare
from flopsheet.compare.parts import BOUNDARIES
from flopsheet.compare.study import Study
from pages.compare import method_table
from pages.compare.charts import frontier
from pages.compare.study import current, form
from pages.ui import layout, screen, session
from pages.ui.inputs import box, several
from pages.ui.layout import Figure

_BOUNDARY_NAMES = {
    "final": "Final run",
    "search": "With search",
    "failed": "With failed runs",
    "shared": "With shared cost",
}
_PART_NAMES = {
    "final": "Final run",
    "search": "Search",
    "failed": "Failed runs",
    "shared": "Shared or sunk cost",
}
_ROWS_LISTED = 12


def draw() -> None:
    study, found = current(), None
    examples = {name: {"study": study.with_methods_of(each)} for name, each in FRONTIERS.items()}
    layout.examples("compare", examples, label="Invented examples")
    if study.missing_methods:
        method_table.ask_for_file(study)
        return
    if not study.methods:
        layout.answer("There are no methods yet. Upload a table or type one, below.")
    elif len(study.goals) < 2:
        layout.answer("What should be compared? Choose two axes or more, by whether more or less is wanted.")
    else:
        with layout.contained():
            found = session.cached("comparison", study, lambda: compare(study))
            _headline(found)
    chart, controls = st.columns([2, 1], gap="medium")
    with controls:
        _controls(study)
    if found:
        with chart:
            layout.chart(frontier(found, screen.is_phone()))
    if found:
        _standings(found)
    layout.expander("Edit or upload the methods", _table, icon=":material/table:")
    if found:
        layout.show_calculation(found.working, found.claim)


def _headline(found: Comparison) -> None:
    layout.answer(found.sentence)
    layout.figures(
        Figure(
            "On the frontier",
            display.plural(len(found.frontier), "method"),
            help="No other feasible method is as good on every axis and better on one.",
        ),
        Figure(
            "Dominated",
            display.plural(len(found.dominated), "method"),
            help="Another method is as good on every axis, and better on one.",
        ),
        Figure("Infeasible", display.plural(len(found.infeasible), "method"), help="It fails a limit."),
    )
    layout.warnings([*found.warnings, *found.other_verdicts, *found.study.notes])


def _controls(study: Study) -> None:
    def choose(direction: str, names: list[str]) -> None:
        others = [
            goal for goal in current().goals if goal.direction != direction and goal.column not in names
        ]
        chosen = [{"column": name, "direction": direction} for name in names]
        form().set(goals=[*chosen, *others] if direction == "max" else [*others, *chosen])

    for direction, label in (("max", "Axes where more is wanted"), ("min", "Axes where less is wanted")):
        names = [goal.column for goal in study.goals if goal.direction == direction]
        several(label, f"goals.{direction}", list(study.columns), names, partial(choose, direction))
    box(
        "Limits",
        "limits",
        "; ".join(map(str, study.limits)),
        lambda text: session.change(study=current().with_limits(*text.split(";"))),
        placeholder=f"{next(iter(study.columns), 'cost')} > 80; …",
        help="A column, one of <, <=, > and >=, and an amount such as 50 ms or 80%. Part several with semicolons.",
    )
    if len(boundaries := study.accounting.boundaries) > 1:
        shown = study.accounting.boundary if study.accounting.boundary in boundaries else "final"
        form("accounting").choice(
            "boundary", {each: _BOUNDARY_NAMES[each] for each in boundaries}, shown, wrap=True
        )


def _standings(found: Comparison) -> None:
    layout.text_table(STANDING_HEADER, found.standings(_ROWS_LISTED))
    if (count := len(found.study.methods)) > _ROWS_LISTED:
        layout.caption(f"The chart's CSV has all {count:,} methods.")


def _table() -> None:
    method_table.draw()
    study = current()
    layout.caption(
        "Which columns are the parts of the cost? Where the final run's column is an axis or has a limit, "
        "the chosen boundary adds the other parts to it, for every method."
    )
    accounting = form("accounting")
    names: dict[str | None, str] = {None: "None", **{column: column for column in study.columns}}
    with st.container(horizontal=True):
        for part in BOUNDARIES:
            accounting.select(part, _PART_NAMES[part], names, width=220)
