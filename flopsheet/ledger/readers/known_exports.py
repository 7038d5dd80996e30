"""The clouds and trackers whose exports the generic reader knows, and what their columns mean."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from flopsheet.files.table import Table
from flopsheet.ledger.entries import RecordType
from flopsheet.ledger.readers import amortization

_PROVIDER = "ProviderName, ServiceProviderName, provider, cloud, vendor"
_ACCOUNT = (
    "SubAccountId, SubAccountName, lineItem/UsageAccountId, SubscriptionId, SubscriptionGuid, SubscriptionName, "
    "subscription, billing account id, account id, cluster"
)
# A charge's resource, SKU, meter, region and category.
_DETAILS = (
    "ResourceId, lineItem/ResourceId, InstanceId, resource.name, resource",
    "SkuId, sku, sku description, product/sku",
    "MeterId, meter, MeterName, lineItem/UsageType",
    "RegionId, region, product/region, product/regionCode, ResourceLocation, location.region, location",
    "ChargeCategory, lineItem/LineItemType, ChargeType, cost type, category",
)


@dataclass(frozen=True)
class KnownExport:
    """A program's export format. Each string of names lists alternatives, separated by commas."""

    format: str
    record_type: RecordType
    markers: tuple[str, ...] = ()  # a file in this format has a column from each of these
    columns: Mapping[str, str] = field(default_factory=dict)  # names for a role, tried before the usual ones
    amortize: Callable[[Table, str], "pd.Series[str]"] | None = None  # a function of `amortization`


FOCUS = KnownExport(
    "FOCUS billing",
    RecordType.BILL,
    ("BilledCost, EffectiveCost, ConsumedQuantity", "ChargePeriodStart, BillingPeriodStart"),
    {
        "cost": "BilledCost, EffectiveCost",
        "date": "ChargePeriodStart, BillingPeriodStart",
        "project": "SubAccountName",
        "name": "ServiceName, ChargeDescription",
    },
    amortization.focus,
)
_EXPORTS = (
    FOCUS,
    KnownExport(
        "AWS Cost and Usage Report",
        RecordType.BILL,
        ("lineItem/UnblendedCost",),
        {"cost": "lineItem/NetUnblendedCost, lineItem/UnblendedCost", "name": "lineItem/ProductCode"},
        amortization.aws,
    ),
    # BigQuery's export, which lists credits separately from the cost.
    KnownExport(
        "Google Cloud billing",
        RecordType.BILL,
        ("usage_start_time", "sku.id, service.description"),
        {"name": "service.description"},
    ),
    KnownExport(
        "Google Cloud billing",
        RecordType.BILL,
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
        RecordType.BILL,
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
        RecordType.RUNS,
        ("Run ID", "Source Type, Start Time, experiment_id", "Status"),
        {"date": "Start Time"},
    ),
    KnownExport(
        "W&B runs",
        RecordType.RUNS,
        ("Name", "Runtime", "Created, State, Sweep"),
        {"date": "Created", "duration": "Runtime"},
    ),
    KnownExport("a table", RecordType.TABLE),
)
KNOWN_NAMES = [name for export in _EXPORTS for names in export.markers for name in names.split(", ")]


def identify(table: Table) -> KnownExport:
    """Return the first known export whose marker columns the table has, or else the plain table."""
    return next(export for export in _EXPORTS if all(_find(table, names) for names in export.markers))


def read_details(table: Table) -> list["pd.Series[str]"]:
    """Return the columns that tell one charge from another on the same day. A missing one is blank."""
    return [table.text(_find(table, names)) for names in (_PROVIDER, _ACCOUNT, *_DETAILS)]


def read_accounts(table: Table) -> "pd.Series[str]":
    """Return each row's billing account, or else its provider, or a blank."""
    return table.text(_find(table, _ACCOUNT) or _find(table, _PROVIDER))


def _find(table: Table, names: str) -> str | None:
    return table.find(*names.split(", "))
