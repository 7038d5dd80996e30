"""What a usage file says, before the user has answered what it leaves open."""

import math
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from costcore.budget.entries import OUTCOMES, key_of
from costcore.errors import InputError
from costcore.readers.table import Table, column_key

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
    columns: dict[str, str | None] | None = None  # the mapping, for a table in no known format
    header: list[str] = field(default_factory=list)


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
    frame = pd.DataFrame({"key": keys, **_BLANK, **columns}, index=keys.index, copy=False)
    return frame.astype({"start": "datetime64[s]", "finish": "datetime64[s]"})


def keys_for(*parts: "pd.Series[Any] | str") -> "pd.Series[int]":
    """A key from what identifies each record. Equal rows are numbered, so a file's own repeats are all kept."""
    identity: Any = ""
    for part in parts:
        identity = identity + (part if isinstance(part, str) else _canonical(part)) + "\x1f"
    keys = pd.Series([key_of(each) for each in identity.to_numpy()], index=identity.index, dtype="int64")
    return numbered(keys)


def numbered(keys: "pd.Series[int]") -> "pd.Series[int]":
    return keys if keys.is_unique else keys ^ keys.groupby(keys).cumcount()


def _canonical(part: "pd.Series[Any]") -> "pd.Series[str]":
    """The same text however the file spelled the value. Stored keys depend on it, so it must never change."""
    if part.dtype.kind == "M":
        return part.astype("int64").astype("int64[pyarrow]").astype("str")
    if part.dtype.kind == "f":
        return part.map("{:.10g}".format).astype("str")
    return part.astype("str").str.lower()


def outcome_of(state: str) -> str:
    """`CANCELLED by 123`, `OUT_OF_ME+` and `crashed` in the ledger's words."""
    first_word = state.split()[0] if state.strip() else ""
    return _OUTCOME_WORDS.get(column_key(state)) or _OUTCOME_WORDS.get(column_key(first_word), "not stated")
