"""Budget's answer and figures: of a month, or of one allocation."""

from costcore.base import display
from flopsheet.ledger.balances import WHAT_COUNTS, Allocation
from flopsheet.ledger.money import FundUnit
from pages.budget.view import View
from pages.ui import layout, session
from pages.ui.inputs import select
from pages.ui.layout import Figure


def chooser(view: View) -> None:
    names: dict[str | Allocation | None, str] = {
        None: "All projects",
        **{name: name for name in view.report.projects},
    }
    names |= {each.allocation: each.allocation.heading for each in view.others}

    def choose(choice: str | Allocation | None) -> None:
        if isinstance(choice, Allocation):
            session.change("budget_view", project=None, allocation=choice.key)
        else:
            # An empty key says that no allocation is wanted, where the page would open on one.
            session.change("budget_view", project=choice, allocation="" if view.others else None)

    shown = view.balance.allocation if view.balance else view.project
    select(
        "Project or allocation" if view.others else "Project",
        "budget.project",
        names,
        shown,
        choose,
        width=300,
    )


def draw(view: View) -> None:
    mark, standing = view.mark, view.standing
    if balance := view.balance:
        unit = balance.allocation.unit
        layout.answer(mark + balance.sentence)
        amounts, of = (
            (balance.spent, balance.reserved, balance.approved),
            f"Of {unit.show(balance.allocation.amount)}",
        )
        _figures(unit, amounts, balance.free, f"Since {balance.allocation.first}", balance.forecast, of)
        return
    risk = next(
        (each for each in view.others if each.is_at_risk and view.project in (None, each.allocation.project)),
        None,
    )
    sentence = standing.sentence if view.project else view.report.sentence
    if risk:
        # A month that is fine in dollars is no comfort then.
        is_over = standing.breaks_on or (view.report.over and not view.project)
        spent = f"{display.usd_exact(standing.spent_usd)} is spent in {standing.month.name}."
        sentence = f"{sentence if is_over else spent} {risk.allocation.heading} {risk.outlook}."
    layout.answer(mark + sentence)
    if standing.ceiling_usd is not None:
        of = f"Of {display.usd_exact(standing.ceiling_usd)} for the month"
    elif view.report.remaining_by_project and not view.project:
        of = "In projects with a ceiling"
    else:
        of = "See its other allocations" if view.others else "Set one under Allocations"
    _figures(
        FundUnit.USD,
        (standing.spent_usd, standing.reserved_usd, standing.planned_usd),
        standing.remaining_usd if view.project else view.report.remaining_usd,
        *(display.gpu_hours(standing.gpu_hours), standing.forecast_usd, of),
    )


def _figures(
    unit: FundUnit, amounts: tuple[float, ...], free: float | None, spent: str, forecast: float, of: str
) -> None:
    details = (spent, "Launched, and still to be spent", f"Forecast in all: {unit.about(forecast)}")
    in_unit = "" if unit is FundUnit.USD else ", GPU-hours"
    parts = zip(WHAT_COUNTS.items(), amounts, details, strict=True)
    layout.figures(
        *(
            Figure(name + in_unit, unit.bare(amount), detail, f"{words.capitalize()}.")
            for (name, words), amount, detail in parts
        ),
        Figure(
            ("Over by" if free is not None and free < 0 else "Free") + in_unit,
            "no ceiling" if free is None else unit.bare(abs(free)),
            of,
            "The allocation − spent − reserved − approved.",
        ),
    )
