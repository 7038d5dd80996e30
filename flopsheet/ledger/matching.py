"""Pairs a file's records with the same jobs or charges in the ledger."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import pandas as pd

from flopsheet.ledger.entries import UNASSIGNED

# Time zones are whole quarter hours apart, and at most 26 hours.
WIDEST_ZONE_GAP = 26 * 3600
_ZONE_STEP = 900
_MAX_QUEUE_SECONDS = 14 * 86_400


def is_blank(texts: "pd.Series[str]") -> "pd.Series[bool]":
    """Mark the values that a file did not state."""
    return texts.isin(("", UNASSIGNED, "not stated"))


class Pairs(NamedTuple):
    """Candidate pairs: the ledger's records and the file's, row by row. Each method marks the pairs that pass."""

    old: pd.DataFrame
    new: pd.DataFrame

    def agree(self, column: str) -> "pd.Series[bool]":
        """Pass if the values are equal, or one is blank or truncated. sacct ends a truncated value with a plus."""
        old, new = self.old[column], self.new[column]
        is_truncated = old.str.endswith("+") | new.str.endswith("+")
        return (old.str.lower() == new.str.lower()) | is_blank(old) | is_blank(new) | is_truncated

    def either_running(self) -> "pd.Series[bool]":
        """Pass if one record is of a job that had not finished."""
        return (self.old["outcome"] == "running") | (self.new["outcome"] == "running")

    def within_time_zones(self) -> "pd.Series[bool]":
        """Pass if a change of time zone can explain the difference in start."""
        return (self.old["start"] - self.new["start"]).abs() <= WIDEST_ZONE_GAP

    def within_queue_time(self) -> "pd.Series[bool]":
        """Pass if one start may be the submit time, which an export with no Start column uses instead."""
        return (self.old["start"] - self.new["start"]).abs() <= _MAX_QUEUE_SECONDS

    def headers_differ(self) -> "pd.Series[bool]":
        """Pass if the two files have different columns."""
        return self.old["columns_digest"] != self.new["columns_digest"]

    def id_styles_differ(self) -> "pd.Series[bool]":
        """Pass if the job ids cannot be compared: JobID `100_3` may be JobIDRaw `104`."""
        return (self.old["job"] == "") | (self.old["job"].str.isdigit() != self.new["job"].str.isdigit())

    def old_has_line_hash(self) -> "pd.Series[bool]":
        """Pass if the ledger's record came through the generic reader."""
        return self.old["line"] != 0

    def same_user(self) -> "pd.Series[bool]":
        """Pass if the users agree. A record with no job id is matched by its key alone."""
        return (self.old["job"] == "") | self.agree("user")

    def same_line(self) -> "pd.Series[bool]":
        """Pass if the line hashes are equal, or one is missing."""
        return (self.old["line"] == self.new["line"]) | (self.old["line"] == 0) | (self.new["line"] == 0)

    def same_without_line(self) -> "pd.Series[bool]":
        """Pass if the ledger has no line hash, and these are not two teams' rows that share an id and a date."""
        is_alike = self.agree("project") | (self.old["cents"] == self.new["cents"]) | self.either_running()
        return (self.old["line"] == 0) & is_alike


class Rule(NamedTuple):
    """Conditions under which two records are of the same job or charge."""

    equal: Sequence[str]  # columns that must be equal
    agree: Sequence[str] = ()  # columns that must pass `Pairs.agree`
    checks: Sequence[Callable[[Pairs], "pd.Series[bool]"]] = ()


# The most certain come first. The others allow for different columns, time zones and styles of id.
JOB_RULES = (
    Rule(["key"], checks=[Pairs.same_user]),
    Rule(["job", "start"], ["user"]),
    Rule(["job", "gpu_ms", "start_in_any_zone"], ["user", "outcome"], [Pairs.within_time_zones]),
    Rule(["job", "start_in_any_zone"], ["user"], [Pairs.within_time_zones, Pairs.either_running]),
    Rule(["job", "gpu_ms"], ["user", "name", "outcome"], [Pairs.headers_differ]),
    Rule(["job"], ["user", "name"], [Pairs.headers_differ, Pairs.either_running, Pairs.within_queue_time]),
    Rule(["start", "gpu_ms", "user"], ["name"], [Pairs.id_styles_differ]),
    Rule(["start", "gpu_ms"], ["user", "name"], [Pairs.id_styles_differ, Pairs.headers_differ]),
    Rule(["start", "user"], ["name"], [Pairs.id_styles_differ, Pairs.either_running]),
    Rule(["start", "user"], checks=[Pairs.old_has_line_hash]),
)
LINE_RULES = (
    Rule(["line", "start", "cents", "gpu_ms"]),
    Rule(["key"], checks=[Pairs.same_without_line]),
    Rule(["line", "start"]),
    Rule(["start", "cents", "gpu_ms", "project"], ["user", "name"], [Pairs.headers_differ]),
    Rule(["start", "cents", "gpu_ms"], ["project", "user", "name"], [Pairs.headers_differ]),
)
# A run may be renamed, and only some exports have its id.
RUN_RULES = (
    *LINE_RULES,
    Rule(["start", "user", "name"], checks=[Pairs.headers_differ]),
    Rule(["start", "user", "gpu_ms"]),
)
REWORDED_RULES = (Rule(["start", "cents", "gpu_ms"]),)
EXPORT_RULES = (
    Rule(["key"], checks=[Pairs.same_line]),
    Rule(["source", "line", "job", "start", "cents"]),
    # Two releases may have given one row different keys.
    Rule(["line", "start", "cents", "project"], checks=[Pairs.old_has_line_hash]),
)


def pair_records(old: pd.DataFrame, new: pd.DataFrame, rules: Sequence[Rule]) -> "pd.Series[int]":
    """Return the index in `old` for each record of `new` that has a match. No record is matched twice."""
    matches = [pd.Series([], new.index[:0], "int64")]
    old, new = (side.assign(start_in_any_zone=side["start"] % _ZONE_STEP) for side in (old, new))
    # Match within an account first, so that another cluster's job with the same id does not get in the way.
    scopes: list[list[str]] = [[]]
    if len({*old["account"].unique(), *new["account"].unique()}) > 1:
        scopes.insert(0, ["account"])
    for rule, scope in product(rules, scopes):
        if old.empty or new.empty:
            break
        equal = [*scope, *rule.equal]
        merged = _number_duplicates(old, equal).merge(_number_duplicates(new, equal), on=[*equal, "nth"])
        if merged.empty:
            continue
        pairs = Pairs(old.loc[merged["row_x"]].reset_index(), new.loc[merged["row_y"]].reset_index())
        results = [*map(pairs.agree, ["account", *rule.agree]), *(check(pairs) for check in rule.checks)]
        match = merged[pd.concat(results, axis=1).all(axis=1)].set_index("row_y")["row_x"]
        old, new = old.drop(match.to_numpy()), new.drop(match.index)
        matches.append(match)
    return pd.concat(matches)


def _number_duplicates(records: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Add a running count among records that are equal in these columns, so that they pair up in order."""
    return records[columns].assign(nth=records.groupby(columns, sort=False).cumcount(), row=records.index)
