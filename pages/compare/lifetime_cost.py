"""Training once against serving for ever."""

from costcore.base import display
from flopsheet.compare import lifetime
from flopsheet.compare.report import infeasible_names
from pages.compare import method_table
from pages.compare.charts import lifetime_lines
from pages.compare.study import current, form, settle_invented_in
from pages.ui import layout
from pages.ui.editor import Rows, check_column, quantity_column, table_editor, text_column
from pages.ui.layout import Figure


def draw() -> None:
    study, found = current(), None
    if study.missing_methods and study.limits:  # They decide which options are feasible.
        method_table.ask_for_file(study)
        return
    with layout.contained():
        found = lifetime.lifetime(study, infeasible_names(study))
        layout.answer(found.sentence)
        layout.figures(_break_even(found), _cheapest(found, found.low), _cheapest(found, found.high))
        if found.excluded:
            layout.warnings([f"Not costed, since not feasible: {display.listing(found.excluded)}."])
        layout.chart(lifetime_lines(found), found.mark + lifetime.LEFT_OUT)
    form("demand").texts("low", "high")
    # Wider screens stretch these widths, and a phone has just room for them.
    columns = {
        "name": text_column(
            "Option", help="One that is named like an infeasible method is left out.", width=96
        ),
        "fixed": quantity_column("Fixed", "usd", help="F: training and search, paid once.", width=68),
        "per_request": quantity_column("Per request", "usd", help="s: serving one request.", width=100),
        "infeasible": check_column("Out", help="Not feasible, so not costed.", width=58),
    }
    table_editor("options", _read, _write, columns, alt="The options and their costs")
    settle_invented_in("options")
    if found:
        layout.show_calculation(found.working)


def _break_even(found: lifetime.Lifetime) -> Figure:
    if inside := found.break_evens_in_range:
        volumes = display.listing([display.count(each.requests) for each in inside])
        names = [inside[0].before.name, *(each.after.name for each in inside)]
        return Figure("Break-even", f"{volumes} requests", ", then ".join(names))
    if outside := found.break_evens:
        at, before, after = min(outside, key=lambda each: abs(each.requests - found.low))
        detail = f"Outside your range: {before.name}, then {after.name}"
        return Figure("Break-even", f"{display.count(at)} requests", detail)
    return Figure(
        "Break-even",
        "identical" if len(found.throughout) > 1 else "none",
        "" if len(found.throughout) > 1 else "One is always cheaper",
    )


def _cheapest(found: lifetime.Lifetime, requests: float) -> Figure:
    option = found.cheapest(requests)[0]
    return Figure(
        f"Cheapest at {display.count(requests)} requests",
        display.usd(lifetime.cost(option, requests)),
        option.name,
    )


def _read() -> Rows:
    return [
        {**option.model_dump(exclude={"feasible"}), "infeasible": not option.feasible}
        for option in current().options
    ]


def _write(rows: Rows) -> None:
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
    form().set(options=options)
