"""What a reader returns: a file's rows, before the user's answers are applied."""

import math
from dataclasses import dataclass, field
from decimal import Decimal

import pandas as pd

from flopsheet.files.table import column_key
from flopsheet.ledger.entries import OUTCOMES, Ceiling, LumpSum, Provenance, RecordType
from flopsheet.ledger.money import EXACT

# The columns of `Usage.frame` besides `key`, each with its value where a reader leaves it out.
DEFAULTS = {
    "progress": 0,  # ranks the records of one job or charge: the highest counts
    "kind": "actual",
    "start": pd.NaT,
    "finish": pd.NaT,
    "seconds": math.nan,  # wall time, which places a record that lacks its start or its finish
    **dict.fromkeys(("project", "user", "name", "gpu"), ""),
    "outcome": "not stated",
    "gpu_hours": math.nan,
    "unit_hours": math.nan,  # node-hours or run-hours, for rows whose GPU count is unknown
    "cost": "",  # exact decimal text
    "currency": "",
    "actual_usd": math.nan,
}
_OUTCOME_BY_STATE = {
    **{column_key(outcome): outcome for outcome in OUTCOMES},
    **dict.fromkeys(
        ("complete", "finished", "done", "success", "succeeded", "ok", "cd", "resizing"), "completed"
    ),
    **dict.fromkeys(("crashed", "error", "fail", "failure", "bootfail"), "failed"),
    **dict.fromkeys(("canceled", "killed", "stopped", "aborted", "revoked"), "cancelled"),
    **dict.fromkeys(("suspended", "completing", "configuring", "pending"), "running"),
    **dict.fromkeys(("oom", "outofme"), "out of memory"),
    "nodefail": "node failure",
    "deadline": "timeout",
}


@dataclass(frozen=True)
class Usage:
    """The rows of a file of spend, and what the reader learned about the file."""

    file: str
    format: str
    record_type: RecordType
    frame: pd.DataFrame  # `key`, the columns of DEFAULTS, and any of OPTIONAL_COLUMNS
    jobs: int | None = None  # distinct Slurm jobs
    keyed_by: str = ""  # the answer, date or project, that tells this file's rows from another file's
    ignored: dict[str, int] = field(default_factory=dict)  # rows left out, by reason
    notes: list[str] = field(default_factory=list)
    # The column for each role. A format with its own reader lists only those that the user chose.
    columns: dict[str, str | None] = field(default_factory=dict)
    header: list[str] = field(default_factory=list)
    stated_total: Decimal | None = None  # from the file's total row, in the file's currency
    period: tuple[int, int] | None = None  # the time that a bill covers, in seconds since 1970
    ceilings: tuple[Ceiling, ...] = ()
    lump_sums: tuple[LumpSum, ...] = ()
    origin: Provenance = field(default_factory=Provenance)


def parse_outcome(state: str) -> str:
    """Return the ledger's outcome for a state such as `CANCELLED by 123`, `OUT_OF_ME+` or `crashed`."""
    first_word = state.partition(" ")[0]
    by_first_word = _OUTCOME_BY_STATE.get(column_key(first_word), "not stated")
    return _OUTCOME_BY_STATE.get(column_key(state), by_first_word)


def add_decimals(
    total: "pd.Series[str]", amounts: "pd.Series[str]", factor: Decimal | int
) -> "pd.Series[str]":
    """Return total + factor × amounts, as exact decimal text. It is blank where both are."""
    sums = [
        str(EXACT.fma(Decimal(amount), factor, Decimal(before or 0))) if amount else before
        for before, amount in zip(total.tolist(), amounts.tolist(), strict=True)
    ]
    return pd.Series(sums, total.index, "str")
