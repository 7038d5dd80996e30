"""The hashes and ranks by which a later import recognizes a row. Ledgers store them, so they must never change."""

from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# Added to the rank of a finished record, so that it outranks any running one.
_FINISHED = 10**12
# The shift and the multiplier of each step of SplitMix64's finalizer.
_MIXING_STEPS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))


def hash_rows(*columns: "pd.Series[Any] | str") -> "pd.Series[int]":
    """Return a 64-bit hash of each row. A string stands for a column with that value in every row."""
    index = next(column.index for column in columns if not isinstance(column, str))
    hashes = np.zeros(len(index), np.uint64)
    for column in columns:
        hashes += _hash_values(pd.Series(column))
        for shift, multiplier in _MIXING_STEPS:
            hashes = (hashes ^ (hashes >> shift)) * multiplier
    return pd.Series(hashes.view(np.int64), index, "int64")


def make_unique(hashes: "pd.Series[int]") -> "pd.Series[int]":
    """Mix a running count into equal hashes, so that identical rows within one file are all kept."""
    return hashes ^ hashes.groupby(hashes).cumcount()


def rank_progress(seconds: "pd.Series[float]", is_running: "pd.Series[bool]") -> "pd.Series[int]":
    """Return each record's rank among the records of one job: finished beats running, then longer beats shorter."""
    return seconds.clip(upper=_FINISHED - 1).astype("int64") + _FINISHED * ~is_running


def _hash_values(values: "pd.Series[Any]") -> NDArray[np.uint64]:
    """Return a hash of each value that ignores case, and the way that a file writes its numbers and dates."""
    if values.dtype.kind == "M":
        return values.to_numpy("datetime64[s]").view(np.uint64)
    if values.dtype.kind == "f":
        values = values.map("{:.10g}".format)
    codes, distinct = pd.factorize(values.astype("str").str.lower())
    digests = b"".join(blake2b(text.encode(), digest_size=8).digest() for text in distinct.tolist())
    return np.frombuffer(digests, "<u8")[codes]
