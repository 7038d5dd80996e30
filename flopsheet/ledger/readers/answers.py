"""Turns a file's rows into records for the ledger. A missing price, date or GPU count is asked for, never zero."""

from dataclasses import replace
from datetime import date as Date
from decimal import Decimal, localcontext
from typing import Annotated

import pandas as pd
from pydantic import Field

from costcore.base import display
from costcore.base.documents import Inputs
from costcore.base.errors import InputError
from costcore.base.inputs import Choice, Day, Quantity, Text
from costcore.catalog.accelerators import accelerator
from costcore.catalog.prices import catalog_price
from costcore.estimator.quantities import PRICE
from flopsheet.files.conventions import Rate
from flopsheet.files.questions import Question, fields_to_replies
from flopsheet.files.text import unify_spellings
from flopsheet.ledger import money, totals
from flopsheet.ledger.entries import MAX_GPU_HOURS, PROJECT, STORED, UNASSIGNED, Batch, RecordType
from flopsheet.ledger.readers import keys, roles
from flopsheet.ledger.readers.usage import Usage
from flopsheet.ledger.verdicts import CHOICES
from flopsheet.slurm.gpu_names import match_site_gpu
from flopsheet.slurm.tres import gpu_shares

_PRICE = replace(PRICE, low=0, help="Dollars per GPU-hour, for rows that have no cost in the file.")
_MAX_JOB_DAYS = 30_000_000
_MAX_LABEL_LENGTH = 200


class Answers(Inputs):
    """What the user supplies where a file does not say."""

    project: Annotated[str | None, replace(PROJECT, help="Put every row in this project.")] = None
    price: Annotated[float | None, _PRICE] = None
    date: Annotated[Date | None, Day("Date", "The date for rows that have none.")] = None
    gpus_per_node: Annotated[
        int | None, Quantity("GPUs per node", "For a cluster that does not record GPUs.", "whole", 0, 1024)
    ] = None
    gpus_per_run: Annotated[
        int | None, Quantity("GPUs per run", "For a table of runs with no GPU count.", "whole", 0, 2**20)
    ] = None
    gpu: Annotated[
        str | None,
        Text("GPU type", "A catalog id for rows whose GPU type is unknown, for the carbon estimate."),
    ] = None
    gpu_prices: dict[str, Annotated[float, _PRICE]] = Field(default_factory=dict)
    rates: dict[str, Rate] = Field(default_factory=dict)
    source: Annotated[
        str | None,
        Text(
            "Source",
            "A name for the cluster or account that the file is from. Your answers are saved under it.",
            400,
            required=True,
        ),
    ] = None
    overlap: Annotated[
        str | None,
        Choice("Overlap", "What to do if the file overlaps an earlier import.", tuple(CHOICES)),
    ] = None


def build_batch(usage: Usage, answers: Answers) -> Batch:
    """Return the file's records with their GPU time, dates and costs in USD.

    Raises:
        Question: The file lacks a GPU count, a date, an exchange rate or a price, and so do the answers.
    """
    if answers.gpu and accelerator(answers.gpu).is_cpu:
        raise InputError("Work on CPU machines has no GPU type. Give it 0 GPUs per node or per run.", "gpu")
    frame = usage.frame.assign(gpu_ms=_gpu_ms(usage, answers))
    is_undated = frame["start"].isna() & frame["finish"].isna()
    needs_date = (is_undated & ((frame["gpu_hours"] != 0) | (frame["cost"] != ""))).any()
    if needs_date and answers.date is None:
        raise Question(
            f"{usage.file} has rows with no date. Give their date.", "date", example=str(Date.today())
        )
    frame["start"], frame["finish"] = _start_and_finish(frame, answers.date)
    if totals.days_spanned(frame).sum() > _MAX_JOB_DAYS:
        raise InputError(
            f"The jobs in {usage.file} span more than {_MAX_JOB_DAYS:,} days in total. Split the file."
        )

    rates = {
        code: _exchange_rate(usage, code, answers) for code in frame["currency"][frame["cost"] != ""].unique()
    }
    amounts = [money.split(usd) for usd in _costs_usd(usage.file, frame, rates, answers)]
    frame[["cents", "pico"]] = pd.DataFrame(amounts, frame.index, ["cents", "pico"], "int64")
    # A total over several currencies means nothing.
    stated_usd = None
    if usage.stated_total is not None and len(set(rates.values())) == 1:
        stated_usd = usage.stated_total * max(rates.values())

    for role in roles.LABELS:
        frame[role] = frame[role].astype("str").str.slice(0, _MAX_LABEL_LENGTH)
    frame["project"] = answers.project or unify_spellings(frame["project"], UNASSIGNED)
    if answers.gpu:
        unknown = [name for name in frame["gpu"].unique() if match_site_gpu(name) is None]
        frame["gpu"] = frame["gpu"].replace(unknown, accelerator(answers.gpu).id)
    distinguishing = {"project": answers.project, "date": needs_date and answers.date}.get(usage.keyed_by)
    if distinguishing:
        frame["key"] ^= keys.hash_rows(pd.Series([str(distinguishing)])).iloc[0]
    return Batch(
        usage.file,
        usage.format,
        frame.filter([*STORED, "unit_hours"]),
        {reason: count for reason, count in usage.ignored.items() if count},
        usage.notes,
        replace(usage.origin, replies=usage.origin.replies | fields_to_replies(dict(answers))),
        stated_usd,
        usage.ceilings,
        usage.lump_sums,
    )


def _gpu_ms(usage: Usage, answers: Answers) -> "pd.Series[int]":
    """Return each row's GPU time in milliseconds, using the GPUs per node or per run where the file has none."""
    frame = usage.frame
    unit = "node" if usage.record_type is RecordType.JOBS else "run"
    gpus_per_unit = getattr(answers, f"gpus_per_{unit}")
    unit_hours = frame["unit_hours"].where(frame["gpu_hours"].isna()).fillna(0)
    if unit_hours.any() and gpus_per_unit is None:
        raise Question(
            f"{usage.file} records no GPUs for {display.number(unit_hours.sum())} {unit}-hours, so its GPU-hours "
            f"are unknown. Give the GPUs per {unit}, or 0 for CPU machines.",
            f"gpus_per_{unit}",
            example="8",
        )
    gpu_hours = frame["gpu_hours"].fillna(unit_hours * (gpus_per_unit or 0))
    if not gpu_hours.between(0, MAX_GPU_HOURS).all() or gpu_hours.sum() > 100 * MAX_GPU_HOURS:
        raise InputError(
            f"{usage.file} has a row with GPU-hours outside 0 to {display.count(MAX_GPU_HOURS)}."
        )
    return (gpu_hours * money.MS_PER_HOUR).round().astype("int64")


def _start_and_finish(frame: pd.DataFrame, day: Date | None) -> tuple["pd.Series[int]", "pd.Series[int]"]:
    """Return both in seconds since 1970. A missing one follows from the duration, or else from `day`."""
    start, finish = ((frame[name] - pd.Timestamp(0)).dt.total_seconds() for name in ("start", "finish"))
    duration = frame["seconds"].fillna(0).clip(0, 1e9)
    start, finish = start.fillna(finish - duration).clip(lower=0), finish.fillna(start + duration)
    if day is None:
        # Only rows with no hours and no cost can still be undated, so any date will do.
        start = start.fillna(start.min())
    start = start.fillna(pd.Timestamp(day or Date.today()).timestamp())
    return start.astype("int64"), finish.fillna(start).clip(lower=start).astype("int64")


def _costs_usd(file: str, frame: pd.DataFrame, rates: dict[str, Decimal], answers: Answers) -> list[Decimal]:
    """Return each row's exact cost: the file's own, converted to USD, or else its GPU time × the price."""
    unpriced = frame[(frame["cost"] == "") & (frame["gpu_ms"] > 0)]
    unpriced_ms = unpriced.groupby("gpu", sort=False)["gpu_ms"].sum()
    rows = zip(*(frame[name].tolist() for name in ("cost", "currency", "gpu", "gpu_ms")), strict=True)
    with localcontext(money.EXACT):
        prices = {gpu: _usd_per_gpu_hour(file, gpu, unpriced_ms[gpu], answers) for gpu in unpriced_ms.index}
        costs = [
            Decimal(cost) * rates[currency]
            if cost
            else prices.get(gpu, Decimal(0)) * gpu_ms / money.MS_PER_HOUR
            for cost, currency, gpu, gpu_ms in rows
        ]
    if any(abs(usd) > money.MAX_USD for usd in costs):
        raise InputError(f"{file} has a row that costs more than the limit of {display.usd(money.MAX_USD)}.")
    return costs


def _exchange_rate(usage: Usage, currency: str, answers: Answers) -> Decimal:
    """Return the USD for one unit of a currency."""
    rates = {"": 1.0, "USD": 1.0, **{code.upper(): rate for code, rate in answers.rates.items()}}
    if currency not in rates:
        message = f"{usage.file} has costs in {currency[:20]}. Give the dollars for one {currency[:20]}."
        raise Question(message, "rates", about=currency, example="DOLLARS")
    return Decimal(repr(rates[currency]))


def _usd_per_gpu_hour(file: str, gpu: str, gpu_ms: int, answers: Answers) -> Decimal:
    """Return the price for a job's GPUs. A job on several types pays each type's price for its share."""
    prices = {gpu_type.lower(): price for gpu_type, price in answers.gpu_prices.items()}
    total = Decimal(0)
    for gpu_type, share in gpu_shares(gpu).items():
        price = prices.get(gpu_type.lower(), answers.price)
        if price is None:
            hours = display.gpu_hours(gpu_ms / money.MS_PER_HOUR)
            on_gpu = f" on {gpu[:40]}" if gpu else ""
            message = (
                f"{file} has {hours}{on_gpu} with no cost. Give a price per GPU-hour.{_price_hint(gpu_type)}"
            )
            raise Question(message, "price", example="2.50")
        total += Decimal(repr(price)) * share.numerator / share.denominator
    return total


def _price_hint(gpu_type: str) -> str:
    """Return the catalog's price as a sentence. It is never applied, because a site's own rate usually differs."""
    gpu = match_site_gpu(gpu_type)
    price = gpu and catalog_price(gpu.id)
    if not price:
        return ""
    return f" Clouds charge about {display.usd(price.usd_per_gpu_hour)}."
