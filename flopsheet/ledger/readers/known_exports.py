"""The programs whose exports are read through the column mapping, and what each one's columns mean."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from flopsheet.files.table import Table
from flopsheet.ledger.entries import Nature
from flopsheet.ledger.readers import amortization

_PROVIDER = "ProviderName, ServiceProviderName, provider, cloud, vendor"
_ACCOUNT = (
    "SubAccountId, SubAccountName, lineItem/UsageAccountId, SubscriptionId, SubscriptionGuid, SubscriptionName, "
    "subscription, billing account id, account id, cluster"
)
# What tells one charge from another on the same day: the resource, SKU, meter, region and category.
_DETAILS = (
    "ResourceId, lineItem/ResourceId, InstanceId, resource.name, resource",
    "SkuId, sku, sku description, product/sku",
    "MeterId, meter, MeterName, lineItem/UsageType",
    "RegionId, region, product/region, product/regionCode, ResourceLocation, location.region, location",
    "ChargeCategory, lineItem/LineItemType, ChargeType, cost type, category",
)


@dataclass(frozen=True)
class KnownExport:
    format: str
    nature: Nature
    signs: tuple[str, ...] = ()  # it has a column from each of these lists
    columns: Mapping[str, str] = field(default_factory=dict)  # names for a role, ahead of the usual guesses
    amortized: Callable[[Table, str], "pd.Series[str]"] | None = None  # each row's cost, from its billed cost


FOCUS = KnownExport(
    "FOCUS billing",
    Nature.BILL,
    ("BilledCost, EffectiveCost, ConsumedQuantity", "ChargePeriodStart, BillingPeriodStart"),
    {
        "cost": "BilledCost, EffectiveCost",
        "date": "ChargePeriodStart, BillingPeriodStart",
        "project": "SubAccountName",
        "name": "ServiceName, ChargeDescription",
    },
    amortization.focus,
)
_SOURCES = (
    FOCUS,
    KnownExport(
        "AWS Cost and Usage Report",
        Nature.BILL,
        ("lineItem/UnblendedCost",),
        {"cost": "lineItem/NetUnblendedCost, lineItem/UnblendedCost", "name": "lineItem/ProductCode"},
        amortization.aws,
    ),
    # BigQuery's export, which keeps credits apart from the cost.
    KnownExport(
        "Google Cloud billing",
        Nature.BILL,
        ("usage_start_time", "sku.id, service.description"),
        {"name": "service.description"},
    ),
    KnownExport(
        "Google Cloud billing",
        Nature.BILL,
        (
            "unrounded subtotal, unrounded cost, service description, sku description, project number",
            "unrounded subtotal, unrounded cost, service id, sku id, billing account id, other savings, "
            "savings programs, promotions and others",
        ),
        # In a report, Cost is before savings, and Subtotal is what is charged.
        {"cost": "subtotal, unrounded subtotal, cost", "name": "service description, sku description"},
    ),
    KnownExport(
        "Azure cost details",
        Nature.BILL,
        (
            "CostInBillingCurrency, PreTaxCost, CostUSD, MeterId, MeterCategory, ResourceGroup",
            "CostInBillingCurrency, PreTaxCost, MeterId, MeterCategory, UsageDate, SubscriptionId",
        ),
        {
            "cost": "CostInBillingCurrency, PreTaxCost, cost, CostUSD",
            "name": "MeterCategory, ServiceName",
            "project": "project, ResourceGroup, ResourceGroupName",
        },
        amortization.azure,
    ),
    KnownExport(
        "MLflow runs",
        Nature.RUNS,
        ("Run ID", "Source Type, Start Time, experiment_id", "Status"),
        {"date": "Start Time"},
    ),
    KnownExport(
        "W&B runs",
        Nature.RUNS,
        ("Name", "Runtime", "Created, State, Sweep"),
        {"date": "Created", "duration": "Runtime"},
    ),
)
_ANY_TABLE = KnownExport("a table", Nature.TABLE)
KNOWN_NAMES = tuple(name for source in _SOURCES for names in source.signs for name in names.split(", "))


def source_of(table: Table) -> KnownExport:
    known = (each for each in _SOURCES if all(table.find(*names.split(", ")) for names in each.signs))
    return next(known, _ANY_TABLE)


def details(table: Table) -> list["pd.Series[str] | str"]:
    found = (table.find(*names.split(", ")) for names in (_PROVIDER, _ACCOUNT, *_DETAILS))
    return [table.text(column) if column else "" for column in found]


def account(table: Table) -> "pd.Series[str]":
    """The account that is billed, or else who bills. Blank where the file does not say."""
    return table.text(table.find(*_ACCOUNT.split(", ")) or table.find(*_PROVIDER.split(", ")))
