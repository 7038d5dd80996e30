"""Each provider's amortized cost: a commitment counts when it is used or expires, never when it is bought.

Each row is valued by itself, so the purchase and the usage may be in different months' files.
Every function takes the table and its column of billed cost, and returns each row's cost as decimal text.
"""

import pandas as pd

from costcore.base.errors import quoted
from flopsheet.files.questions import Question
from flopsheet.files.table import Table
from flopsheet.ledger.readers.usage import add_decimals

# Some FOCUS files round EffectiveCost to whole units, so it is not used for ordinary charges.
_ROUNDING = 0.5
# For each line type in a Cost and Usage Report, the columns that add up to its cost. A minus subtracts.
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
    is_committed = (
        (_lowercase(table, "CommitmentDiscountId") != "")
        | (_lowercase(table, "CommitmentDiscountStatus") != "")
        | (_lowercase(table, "PricingCategory") == "committed")
    )
    column = table.find("EffectiveCost")
    if column is None:
        _ask_if(is_committed, table, billed, "EffectiveCost")
        return table.decimals(billed)
    effective, invoiced = table.numbers(column), table.numbers(billed)
    _ask_if(is_committed & effective.isna(), table, billed, "EffectiveCost")
    excess, category = effective - invoiced, _lowercase(table, "ChargeCategory")
    is_prepaid = (invoiced == 0) | ((category == "usage") & (excess > _ROUNDING))
    is_amortized = (is_committed | is_prepaid | (category == "purchase")) & (excess.abs() > 0)
    return table.decimals(billed).mask(is_amortized, table.decimals(column))


def aws(table: Table, billed: str) -> "pd.Series[str]":
    """Return the effective cost of covered usage, and only the unused part of each fee."""
    line_types = table.text(table.find("lineItem/LineItemType"))
    is_reservation = (line_types == "Fee") & (_lowercase(table, "reservation/ReservationARN") != "")
    is_plan = line_types.isin(("SavingsPlanUpfrontFee", "SavingsPlanNegation"))
    for is_prepayment, usage in ((is_plan, "SavingsPlanCoveredUsage"), (is_reservation, "DiscountedUsage")):
        if not table.find(*_AWS_COSTS[usage]):
            _ask_if(is_prepayment, table, billed, *_AWS_COSTS[usage])
    cost = table.decimals(billed).mask(is_plan | is_reservation, "0")
    for line_type, names in _AWS_COSTS.items():
        has_type = line_types == line_type
        if not has_type.any():
            continue
        amounts = _sum_aws_columns(table.where(has_type), names, is_net="net" in billed.lower())
        is_unknown = amounts == ""
        if line_type in _AWS_FEES:
            # A fee that the file's usage fully accounts for has no unused part.
            used = pd.to_numeric(cost[line_types == _AWS_FEES[line_type]]).sum()
            is_unknown &= table.numbers(billed)[has_type].sum() > used + 0.01
        _ask_if(is_unknown, table, billed, " and ".join(name.lstrip("-") for name in names))
        cost.loc[has_type] = amounts.replace("", "0")
    return cost


def _sum_aws_columns(table: Table, names: tuple[str, ...], is_net: bool) -> "pd.Series[str]":
    """Return the sum of these columns, preferring their Net versions if `is_net`. It is blank if all are."""
    total = table.text(None)
    if names[-1].startswith("-") and not all(map(table.find, names)):
        return total
    for name in names:
        versions = [name.replace("/", "/Net"), name] if is_net else [name]
        amount = table.text(None)
        for column in filter(None, map(table.find, versions)):
            amount = amount.mask(amount == "", table.decimals(column))
        total = add_decimals(total, amount, -1 if name.startswith("-") else 1)
    return total


def azure(table: Table, billed: str) -> "pd.Series[str]":
    """Return the costs of an amortized export. An export of actual costs does not value covered usage."""
    cost = table.numbers(billed).fillna(0)
    pricing = _lowercase(table, "PricingModel").str.replace(" ", "")
    is_committed = pricing.isin(("reservation", "savingsplan")) | (_lowercase(table, "ReservationId") != "")
    is_purchase = is_committed & _lowercase(table, "ChargeType").isin(("purchase", "refund"))
    is_free = cost[is_committed & ~is_purchase] == 0
    if is_free.all() or (is_free.any() and cost[is_purchase].any()):
        _ask_if(is_committed, table, billed, "amortized cost")
    return table.decimals(billed).mask(is_purchase, "0")


def _lowercase(table: Table, name: str) -> "pd.Series[str]":
    return table.text(table.find(name)).str.lower()


def _ask_if(is_unknown: "pd.Series[bool]", table: Table, billed: str, missing: str) -> None:
    """Raise a `Question` if any row is part of a commitment that the file does not amortize."""
    if is_unknown.any():
        raise Question(
            f"{table.name}, {table.location(is_unknown.index[is_unknown][0])} is part of a commitment, "
            f"but the file has no {missing}. Export the bill with amortized costs, "
            f"or count {quoted(billed)} as billed.",
            "columns",
            {billed: "as billed: a commitment counts when it is paid for, not when it is used"},
            about="cost",
        )
