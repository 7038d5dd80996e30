"""Each provider's amortized cost: a commitment counts as it is used or lapses, and never as it is bought.

Each row is judged by itself, so the purchase and the usage may be in different months' files.
Every function takes the table and its column of billed cost, and returns each row's cost as decimal text.
"""

import pandas as pd

from costcore.base.errors import quoted
from flopsheet.files.questions import Question
from flopsheet.files.table import Table
from flopsheet.ledger.readers.costs import added

# Some FOCUS files round EffectiveCost to whole units, so it is not used for ordinary charges.
_ROUNDING = 0.5
# For each type of line in a Cost and Usage Report, the columns that add up to its cost. A minus subtracts.
_AWS_COSTS = {
    "SavingsPlanCoveredUsage": ("savingsPlan/SavingsPlanEffectiveCost",),
    "SavingsPlanRecurringFee": ("savingsPlan/TotalCommitmentToDate", "-savingsPlan/UsedCommitment"),
    "DiscountedUsage": ("reservation/EffectiveCost",),
    "RIFee": ("reservation/UnusedAmortizedUpfrontFeeForBillingPeriod", "reservation/UnusedRecurringFee"),
}
# Each recurring fee, and the usage that it pays for.
_AWS_FEES = {"SavingsPlanRecurringFee": "SavingsPlanCoveredUsage", "RIFee": "DiscountedUsage"}


def focus(table: Table, billed: str) -> "pd.Series[str]":
    """Return EffectiveCost for purchases and for the usage that they cover, and BilledCost for the rest."""
    cost, category = table.decimals(billed), _lowered(table, "ChargeCategory")
    is_committed = (
        (_lowered(table, "CommitmentDiscountId") != "")
        | (_lowered(table, "CommitmentDiscountStatus") != "")
        | (_lowered(table, "PricingCategory") == "committed")
    )
    column = table.find("EffectiveCost")
    if column is None:
        _ask_if(is_committed, table, billed, "EffectiveCost")
        return cost
    effective = table.numbers(column)
    _ask_if(is_committed & effective.isna(), table, billed, "EffectiveCost")
    invoiced = table.numbers(billed)
    excess = effective - invoiced
    is_prepaid = (invoiced == 0) | ((category == "usage") & (excess > _ROUNDING))
    is_amortized = (is_committed | is_prepaid | (category == "purchase")) & (excess.abs() > 0)
    return cost.mask(is_amortized, table.decimals(column))


def aws(table: Table, billed: str) -> "pd.Series[str]":
    """Return the effective cost of covered usage, and of each fee only the part that went unused."""
    kind = table.text(table.find("lineItem/LineItemType"))
    is_reservation = (kind == "Fee") & (table.text(table.find("reservation/ReservationARN")) != "")
    is_plan = kind.isin(("SavingsPlanUpfrontFee", "SavingsPlanNegation"))
    for is_paid, usage in ((is_plan, "SavingsPlanCoveredUsage"), (is_reservation, "DiscountedUsage")):
        if not table.find(*_AWS_COSTS[usage]):
            _ask_if(is_paid, table, billed, *_AWS_COSTS[usage])
    cost = table.decimals(billed).mask(is_plan | is_reservation, "0")
    for line_type, names in _AWS_COSTS.items():
        is_of_type = kind == line_type
        if not is_of_type.any():
            continue
        amounts = _aws_amounts(table.where(is_of_type), names, is_net="net" in billed.lower())
        is_unknown = amounts == ""
        if line_type in _AWS_FEES and is_unknown.any():
            # A fee that the file's usage accounts for has no unused part.
            used = pd.to_numeric(cost[kind == _AWS_FEES[line_type]]).sum()
            is_unknown &= table.numbers(billed)[is_of_type].sum() > used + 0.01
        _ask_if(is_unknown, table, billed, " and ".join(name.lstrip("-") for name in names))
        cost.loc[is_of_type] = amounts.replace("", "0")
    return cost


def _aws_amounts(table: Table, names: tuple[str, ...], is_net: bool) -> "pd.Series[str]":
    """Return the sum of these columns, or of their forms after discounts. Blank where none has a value."""
    total = table.text(None)
    if names[-1].startswith("-") and not all(map(table.find, names)):
        return total
    for name in names:
        amount = table.text(None)
        for column in map(table.find, [name.replace("/", "/Net"), name] if is_net else [name]):
            amount = amount.mask(amount == "", table.decimals(column)) if column else amount
        total = added(total, amount, -1 if name.startswith("-") else 1)
    return total


def azure(table: Table, billed: str) -> "pd.Series[str]":
    """Return the costs of an amortized export. An export of actual costs does not value covered usage."""
    kind, cost = _lowered(table, "ChargeType"), table.numbers(billed).fillna(0)
    is_committed = _lowered(table, "PricingModel").str.replace(" ", "").isin(
        ("reservation", "savingsplan")
    ) | (_lowered(table, "ReservationId") != "")
    is_purchase = is_committed & kind.isin(("purchase", "refund"))
    is_free = cost[is_committed & ~is_purchase] == 0
    if is_free.all() or (is_free.any() and cost[is_purchase].any()):
        _ask_if(is_committed, table, billed, "amortized cost")
    return table.decimals(billed).mask(is_purchase, "0")


def _lowered(table: Table, name: str) -> "pd.Series[str]":
    return table.text(table.find(name)).str.lower()


def _ask_if(is_unknown: "pd.Series[bool]", table: Table, billed: str, lacking: str) -> None:
    if is_unknown.any():
        place = table.place(is_unknown.index[is_unknown][0])
        raise Question(
            f"{table.name}, {place} is part of a commitment, and the file has no {lacking} to show its use. "
            f"Export the bill with that, or count {quoted(billed)} as it stands.",
            "columns",
            {billed: "as billed: a commitment counts when it is paid for, and not when it is used"},
            about="cost",
        )
