"""The Lifetime cost tab: training cost plus serving cost, over a range of demand."""

from costcore.base import display
from flopsheet.compare.lifetime import CAVEAT, LifetimeCosts, compare_lifetime_costs
from pages.compare.charts import lifetime_chart
from pages.compare.method_table import ask_for_table
from pages.compare.study import STUDY_FORM, current_study, form_for, show_row_editor
from pages.ui import layout
from pages.ui.editor import Rows, check_column, quantity_column, text_column
from pages.ui.markup import Metric


def show_lifetime_cost() -> None:
    """Show which option is cheapest at each level of demand."""
    study, costs = current_study(), None
    if study.missing_methods and study.limits:  # The table and its limits decide which options are feasible.
        ask_for_table(study)
        return
    with layout.show_errors_in_place():
        costs = compare_lifetime_costs(study)
        layout.answer(costs.sentence)
        layout.metrics(
            _break_even_metric(costs), _cheapest_metric(costs, costs.low), _cheapest_metric(costs, costs.high)
        )
        layout.warnings(costs.warnings)
        layout.chart(lifetime_chart(costs), costs.example_prefix + CAVEAT)
    form_for("demand").texts("low", "high")
    # These widths just fit on a phone. Wider screens stretch them.
    columns = {
        "name": text_column(
            "Option", help="An option named like an infeasible method is excluded.", width=96
        ),
        "fixed": quantity_column("Fixed", "usd", help="F: training and search, paid once.", width=68),
        "per_request": quantity_column(
            "Per request", "usd", help="s: the cost of serving one request.", width=100
        ),
        "infeasible": check_column("Skip", help="Exclude this option as infeasible.", width=58),
    }
    show_row_editor("options", _read_options, _write_options, columns, alt="The options and their costs")
    if costs:
        layout.show_calculation(costs.calculation)


def _break_even_metric(costs: LifetimeCosts) -> Metric:
    changes = costs.break_evens_in_range or costs.break_evens
    if not changes:
        return Metric("Break-even", "none", "The cheapest option never changes")
    requests = display.listing([display.count(change.requests) for change in changes])
    detail = ", then ".join([changes[0].before.name, *(change.after.name for change in changes)])
    if not costs.break_evens_in_range:
        detail = f"Outside your range: {detail}"
    return Metric("Break-even", f"{requests} requests", detail)


def _cheapest_metric(costs: LifetimeCosts, requests: float) -> Metric:
    option = costs.cheapest(requests)[0]
    return Metric(
        f"Cheapest at {display.count(requests)} requests", display.usd(option.cost_usd(requests)), option.name
    )


def _read_options() -> Rows:
    return [
        {**option.model_dump(exclude={"feasible"}), "infeasible": not option.feasible}
        for option in current_study().options
    ]


def _write_options(rows: Rows) -> None:
    options = [
        {
            "name": row["name"] or f"Option {number}",
            "fixed": row["fixed"],
            "per_request": row["per_request"],
            "feasible": not row["infeasible"],
            "invented": row.get("invented", False),
        }
        for number, row in enumerate(rows, start=1)
        if None not in (row["fixed"], row["per_request"])
    ]
    STUDY_FORM.set(options=options)
