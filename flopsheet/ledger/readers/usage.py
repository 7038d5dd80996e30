"""What a usage file says, before the user has answered what it leaves open."""

import math
from dataclasses import dataclass, field
from decimal import Decimal
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from costcore.base.errors import InputError
from flopsheet.files.table import Table, column_key
from flopsheet.ledger.entries import OUTCOMES, Ceiling, LumpSum, Nature, Provenance

_BLANK: dict[str, Any] = {
    "progress": 0,
    "kind": "actual",
    "start": pd.NaT,
    "finish": pd.NaT,
    "seconds": math.nan,  # wall time, to place a record that lacks one of its ends
    **dict.fromkeys(("project", "user", "name", "gpu"), ""),
    "outcome": "not stated",
    "gpu_hours": math.nan,
    "unit_hours": math.nan,  # node-hours or run-hours, where the GPU count is unknown
    "cost": "",  # exact decimal text
    "currency": "",
    "actual_usd": math.nan,
    # How a later export knows the record again: see `budget/matching.py`.
    "account": "",  # the cluster or billing account, where the file says
    "job": "",  # a Slurm job's id
    "line": 0,  # for any other record, `line_of` what it is for
    "request": "",  # the id in its tag
    "seconds_left": 0,  # until a running job's time limit
}
_OUTCOME_WORDS = {
    **{column_key(outcome): outcome for outcome in OUTCOMES},
    **dict.fromkeys(("complete", "finished", "done", "success", "succeeded", "ok", "cd"), "completed"),
    **dict.fromkeys(("crashed", "error", "fail", "failure", "bootfail"), "failed"),
    **dict.fromkeys(("canceled", "killed", "stopped", "aborted", "revoked"), "cancelled"),
    **dict.fromkeys(("suspended", "completing", "configuring", "pending"), "running"),
    **dict.fromkeys(("oom", "outofme"), "out of memory"),
    "nodefail": "node failure",
    "deadline": "timeout",
    "resizing": "completed",
}
# A finished record outranks any running one.
FINISHED = 10**12
_FRESH_HASH = blake2b(digest_size=8)


@dataclass(frozen=True)
class Usage:
    file: str
    format: str
    frame: pd.DataFrame  # `key`, and the columns of _BLANK
    unit: str = "run"  # what `unit_hours` counts
    jobs: int | None = None
    keyed_by: str = ""  # the user's answer, date or project, without which two files' rows could look alike
    ignored: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # The column of each role. A format with its own reader lists only the user's corrections.
    columns: dict[str, str | None] | None = None
    header: list[str] = field(default_factory=list)
    nature: Nature = Nature.TABLE
    stated_total: Decimal | None = None  # what the file's own total row says, in its own currency
    period: tuple[pd.Timestamp, pd.Timestamp] | None = None  # what a bill covers, if its rows do not show it
    ceilings: tuple[Ceiling, ...] = ()
    lump_sums: tuple[LumpSum, ...] = ()
    origin: Provenance = field(
        default_factory=Provenance
    )  # `read_usage` starts it, and `settle` completes it


class Identity(NamedTuple):
    """The keys that match each row to earlier imports, and a rank that picks its newest version."""

    key: "pd.Series[int]"
    line: "pd.Series[int]"
    progress: "pd.Series[int] | int"


class MappingError(InputError):
    """A refusal that correcting the column mapping may settle."""

    def __init__(self, cause: InputError, columns: dict[str, str | None], header: list[str]) -> None:
        super().__init__(str(cause), cause.field)
        self.columns, self.header = columns, header


def records(table: Table, keys: "pd.Series[int]", **columns: Any) -> pd.DataFrame:
    if keys.empty:
        raise InputError(
            f"{table.name} has no rows of spend: only totals, job steps or jobs that have not started."
        )
    return frame_of(keys, **columns)


def frame_of(keys: "pd.Series[int]", **columns: Any) -> pd.DataFrame:
    frame = pd.DataFrame({"key": keys, **_BLANK, **columns}, index=keys.index, copy=False)
    return frame.astype({"start": "datetime64[s]", "finish": "datetime64[s]"})


def keys_for(*parts: "pd.Series[Any] | str") -> "pd.Series[int]":
    """A key from what identifies each record. Equal rows are numbered, so a file's own repeats are all kept."""
    return numbered(line_of(*parts))


def line_of(*parts: "pd.Series[Any] | str") -> "pd.Series[int]":
    """One number for each record's values. Records with equal values share it."""
    index = next(part.index for part in parts if not isinstance(part, str))
    keys = np.zeros(len(index), dtype=np.uint64)
    for part in parts:
        keys = _mixed(keys + _hashed(part))
    return pd.Series(keys.view(np.int64), index=index).astype("int64")


def _mixed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values


def numbered(keys: "pd.Series[int]") -> "pd.Series[int]":
    return keys if keys.is_unique else keys ^ keys.groupby(keys).cumcount()


def _hashed(part: "pd.Series[Any] | str") -> NDArray[np.uint64]:
    """The same however the file spelled the value. Stored keys depend on this, so it must never change."""
    if isinstance(part, str):
        part = pd.Series([part])
    if part.dtype.kind == "M":
        return part.to_numpy("datetime64[s]").view(np.uint64)
    text = part.map("{:.10g}".format) if part.dtype.kind == "f" else part
    codes, distinct = pd.factorize(text.astype("str").str.lower())
    return np.frombuffer(b"".join(map(_digest, distinct.to_numpy().tolist())), dtype="<u8")[codes]


def _digest(text: str) -> bytes:
    state = _FRESH_HASH.copy()  # a third faster than making a new one
    state.update(text.encode())
    return state.digest()


def outcome_of(state: str) -> str:
    """`CANCELLED by 123`, `OUT_OF_ME+` and `crashed` in the ledger's words."""
    first_word = state.split()[0] if state.strip() else ""
    return _OUTCOME_WORDS.get(column_key(state)) or _OUTCOME_WORDS.get(column_key(first_word), "not stated")
