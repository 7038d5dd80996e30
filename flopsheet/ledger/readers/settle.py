"""From what a file says to records for the ledger. What it leaves open is asked, never taken as zero."""

from dataclasses import dataclass, replace
from datetime import date as Date
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field

from costcore.base import display
from costcore.base.documents import Inputs
from costcore.base.errors import InputError
from costcore.base.inputs import Choice, Quantity, Text
from costcore.catalog.accelerators import accelerator
from costcore.catalog.prices import catalog_price
from costcore.estimator.quantities import PRICE
from flopsheet.files.conventions import Rate
from flopsheet.files.questions import Question, replies_from
from flopsheet.files.text import one_spelling
from flopsheet.ledger import money, totals
from flopsheet.ledger.entries import MAX_GPU_HOURS, PROJECT, STORED, UNASSIGNED, Batch, Day, Provenance
from flopsheet.ledger.readers.usage import Usage, keys_for
from flopsheet.ledger.verdicts import CHOICES
from flopsheet.slurm.cards import card_named
from flopsheet.slurm.tres import gpu_shares

_LEDGER_PRICE = replace(PRICE, low=0, help="Dollars for every GPU-hour that has no cost in the file.")
_MAX_DAY_PIECES = 30_000_000
_LONGEST_TEXT = 200


class Answers(Inputs):
    project: Annotated[str | None, replace(PROJECT, help="Put every row in this project.")] = None
    price: Annotated[float | None, _LEDGER_PRICE] = None
    date: Annotated[Date | None, Day("Date", "The day of a file that has no dates.")] = None
    gpus_per_node: Annotated[
        int | None, Quantity("GPUs per node", "For a cluster that does not record GPUs.", "whole", 0, 1024)
    ] = None
    gpus_per_run: Annotated[
        int | None, Quantity("GPUs per run", "For a table of runs with no GPU count.", "whole", 0, 2**20)
    ] = None
    gpu: Annotated[
        str | None, Text("GPU type", "A catalog id for rows whose GPU is not known. It gives their carbon.")
    ] = None
    gpu_prices: dict[str, Annotated[float, _LEDGER_PRICE]] = Field(default_factory=dict)
    rates: dict[str, Rate] = Field(default_factory=dict)
    source: Annotated[
        str | None,
        Text(
            "Source",
            "Your name for where the file is from. Its answers are kept under it.",
            400,
            required=True,
        ),
    ] = None
    overlap: Annotated[
        str | None,
        Choice("Overlap", "What the file is to a source that it overlaps.", tuple(CHOICES)),
    ] = None


@dataclass(frozen=True)
class Gaps:
    """What the file leaves open."""

    unit_hours: float  # node-hours or run-hours with no GPU count
    unpriced_gpus: list[str]  # the types, "" for unnamed, that have hours and no cost
    unknown_gpus: bool
    currencies: list[str]
    undated: bool


def gaps_in(usage: Usage) -> Gaps:
    frame = usage.frame
    uncounted, used = frame["gpu_hours"].isna(), frame["gpu_hours"] != 0
    return Gaps(
        unit_hours=float(frame["unit_hours"][uncounted].sum()),
        unpriced_gpus=sorted(
            {kind for gpu in frame["gpu"][used & (frame["cost"] == "")].unique() for kind in gpu_shares(gpu)}
        ),
        unknown_gpus=any(card_named(name) is None for name in frame["gpu"][used].unique()),
        currencies=sorted(set(frame["currency"][frame["cost"] != ""].unique()) - {"", "USD"}),
        undated=bool((frame["start"].isna() & frame["finish"].isna() & (used | (frame["cost"] != ""))).any()),
    )


def suggested_price(gpus: list[str]) -> str:
    """A hint beside the question. A site's own rate is rarely the catalog's, so it is never applied unasked."""
    card = card_named(gpus[0]) if len(gpus) == 1 else None
    listed = card and catalog_price(card.id)
    return f"Needed; rents for {display.usd(listed.usd_per_gpu_hour)}" if listed else "Needed"


def settle(usage: Usage, answers: Answers) -> Batch:
    frame, gaps = usage.frame, gaps_in(usage)
    per_unit = getattr(answers, f"gpus_per_{usage.unit}")
    if gaps.unit_hours and per_unit is None:
        raise Question(
            f"{usage.file} records no GPUs for {display.number(gaps.unit_hours)} {usage.unit}-hours, so its GPU-hours "
            f"are unknown. Give the GPUs per {usage.unit}.",
            f"gpus_per_{usage.unit}",
            example="8",
        )
    if gaps.undated and answers.date is None:
        raise Question(
            f"{usage.file} has rows with no date. Give the day that they belong to.",
            "date",
            example=str(Date.today()),
        )
    gpu_hours = frame["gpu_hours"].fillna(frame["unit_hours"].fillna(0) * (per_unit or 0))
    if not gpu_hours.between(0, MAX_GPU_HOURS).all() or gpu_hours.sum() > 100 * MAX_GPU_HOURS:
        raise InputError(
            f"{usage.file} has a row with GPU-hours outside 0 to {display.count(MAX_GPU_HOURS)}."
        )
    gpu_ms = (gpu_hours * money.MS_PER_HOUR).round().astype("int64")

    texts = {name: frame[name].str.slice(0, _LONGEST_TEXT) for name in ("project", "user", "name", "gpu")}
    texts["project"] = (
        pd.Series(answers.project, index=frame.index)
        if answers.project
        else one_spelling(texts["project"], UNASSIGNED)
    )
    if answers.gpu:
        unknown = [name for name in texts["gpu"].unique() if card_named(name) is None]
        texts["gpu"] = texts["gpu"].mask(texts["gpu"].isin(unknown), accelerator(answers.gpu).id)
    stored = frame.assign(
        gpu_ms=gpu_ms, **texts, **_times(frame, answers.date), **_costs(usage, gpu_ms, answers)
    )
    if (
        usage.keyed_by
        and (told := getattr(answers, usage.keyed_by))
        and (usage.keyed_by != "date" or gaps.undated)
    ):
        stored["key"] ^= keys_for(pd.Series([str(told)])).iloc[0]
    if totals.days_spanned(stored).sum() > _MAX_DAY_PIECES:
        raise InputError(
            f"The jobs in {usage.file} span more than {_MAX_DAY_PIECES:,} days in all, the limit. Split it."
        )
    ignored = {what: count for what, count in usage.ignored.items() if count}
    return Batch(
        usage.file,
        usage.format,
        stored.filter(STORED),
        ignored,
        usage.notes,
        _origin(usage, answers),
        _stated_usd(usage, answers),
        usage.ceilings,
        usage.lump_sums,
    )


def _origin(usage: Usage, answers: Answers) -> Provenance:
    period = usage.period and (int(usage.period[0].timestamp()), int(usage.period[1].timestamp()))
    replies = usage.origin.replies | replies_from(dict(answers))
    return replace(usage.origin, nature=usage.nature, period=period, replies=replies)


def _stated_usd(usage: Usage, answers: Answers) -> Decimal | None:
    """A total over several currencies means nothing."""
    if usage.stated_total is None:
        return None
    rates = {
        _rate(usage, currency, answers)
        for currency in usage.frame["currency"][usage.frame["cost"] != ""].unique()
    }
    return usage.stated_total * rates.pop() if len(rates) == 1 else None


def _times(frame: pd.DataFrame, day: Date | None) -> dict[str, Any]:
    """Seconds since 1970. A missing end follows from the length; a row with neither end sits on one day."""
    start, finish = ((frame[end] - pd.Timestamp(0)).dt.total_seconds() for end in ("start", "finish"))
    length = frame["seconds"].fillna(0).clip(0, 1e9)
    start, finish = start.fillna(finish - length).clip(lower=0), finish.fillna(start + length)
    # Without a date from the user, only rows of no hours and no cost are still undated.
    fallback = pd.Timestamp(day or Date.today()).timestamp() if day or start.isna().all() else start.min()
    start = start.fillna(fallback)
    return {"start": start.astype("int64"), "finish": np.maximum(finish.fillna(start), start).astype("int64")}


def _costs(usage: Usage, gpu_ms: "pd.Series[int]", answers: Answers) -> dict[str, Any]:
    frame = usage.frame
    priced = (frame["cost"] != "").to_numpy()
    parts = np.zeros((len(frame), 2), dtype=np.int64)
    for currency in frame["currency"][priced].unique():
        rate, rows = _rate(usage, currency, answers), priced & (frame["currency"] == currency).to_numpy()
        dollars = (money.EXACT.multiply(Decimal(cost), rate) for cost in frame["cost"][rows].to_numpy())
        parts[rows] = _split(np.array([money.to_pico(each) for each in dollars], dtype=object), usage.file)
    unpriced = ~priced & (gpu_ms > 0).to_numpy()
    for gpu in frame["gpu"][unpriced].unique():
        pico, rows = _pico_per_hour(gpu, answers), unpriced & (frame["gpu"] == gpu).to_numpy()
        if pico is None:
            hours = display.gpu_hours(float(gpu_ms[rows].sum()) / money.MS_PER_HOUR)
            on_gpu = f" on {gpu[:40]}" if gpu else ""
            raise Question(
                f"{usage.file} has {hours}{on_gpu} with no cost. Give a price per GPU-hour.",
                "price",
                example="2.50",
            )
        # Many jobs share a length, so the exact arithmetic is done once for each.
        codes, lengths = pd.factorize(gpu_ms.to_numpy()[rows])
        per_hour = money.MS_PER_HOUR * pico.denominator
        exact = (lengths.astype(object) * pico.numerator + per_hour // 2) // per_hour
        parts[rows] = _split(exact, usage.file)[codes]
    return {"cents": parts[:, 0], "pico": parts[:, 1]}


def _rate(usage: Usage, currency: str, answers: Answers) -> Decimal:
    rates = {"": 1.0, "USD": 1.0, **{name.upper(): rate for name, rate in answers.rates.items()}}
    if currency not in rates:
        code = currency[:20]
        raise Question(
            f"{usage.file} has costs in {code}. Give the dollars for one {code}.",
            "rates",
            about=currency,
            example="DOLLARS",
        )
    return Decimal(repr(rates[currency]))


def _pico_per_hour(gpu: str, answers: Answers) -> Fraction | None:
    """A job on several types of GPU pays each type's price for its share."""
    prices = {name.lower(): price for name, price in answers.gpu_prices.items()}
    total = Fraction(0)
    for kind, share in gpu_shares(gpu).items():
        price = prices.get(kind.lower(), answers.price)
        if price is None:
            return None
        total += share * money.to_pico(price)
    return total


def _split(pico: NDArray[np.object_], file: str) -> NDArray[np.int64]:
    if np.abs(pico).max() > money.to_pico(money.MAX_USD):
        raise InputError(f"{file} has a row that costs more than {display.usd(money.MAX_USD)}, the limit.")
    return np.column_stack([pico // money.PICO_PER_CENT, pico % money.PICO_PER_CENT]).astype(np.int64)
