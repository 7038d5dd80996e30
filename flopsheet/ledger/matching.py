"""Which of a file's records are jobs or charges that the ledger already holds."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from flopsheet.ledger.entries import UNASSIGNED

# Time zones lie whole quarter hours apart, and at most 26 hours.
WIDEST_ZONE_GAP = 26 * 3600
_ZONE_STEP = 900
_LONGEST_WAIT = 14 * 86_400

# The records of the ledger and of the file, side by side: which of these pairs hold?
Check = Callable[[pd.DataFrame, pd.DataFrame], "pd.Series[bool]"]


class Rule(NamedTuple):
    equal: Sequence[str]
    checks: Sequence[Check] = ()


def unsaid(texts: "pd.Series[str]") -> "pd.Series[bool]":
    return texts.isin(("", UNASSIGNED, "not stated"))


def _agree(*names: str) -> Check:
    """Equal wherever both files say, and say it whole: sacct ends what it cuts short with a plus."""

    def check(old: pd.DataFrame, new: pd.DataFrame) -> "pd.Series[bool]":
        agreed = pd.Series(True, index=old.index)
        for ours, theirs in ((old[name], new[name]) for name in names):
            is_cut = ours.str.endswith("+") | theirs.str.endswith("+")
            agreed &= (ours.str.lower() == theirs.str.lower()) | unsaid(ours) | unsaid(theirs) | is_cut
        return agreed

    return check


def _either_runs(old: pd.DataFrame, new: pd.DataFrame) -> "pd.Series[bool]":
    return (old["outcome"] == "running") | (new["outcome"] == "running")


def _a_zone_apart(old: pd.DataFrame, new: pd.DataFrame) -> "pd.Series[bool]":
    return (old["start"] - new["start"]).abs() <= WIDEST_ZONE_GAP


def _a_wait_apart(old: pd.DataFrame, new: pd.DataFrame) -> "pd.Series[bool]":
    """An export with no start dates a job by when it was submitted."""
    return (old["start"] - new["start"]).abs() <= _LONGEST_WAIT


def _columns_differ(old: pd.DataFrame, new: pd.DataFrame) -> "pd.Series[bool]":
    return old["shape"] != new["shape"]


def _ids_differ_in_style(old: pd.DataFrame, new: pd.DataFrame) -> "pd.Series[bool]":
    """`100_3` is `104` as JobIDRaw. Format 1 kept no ids."""
    return (old["job"] == "") | (old["job"].str.isdigit() != new["job"].str.isdigit())


def _was_read_as_a_table(old: pd.DataFrame, new: pd.DataFrame) -> "pd.Series[bool]":
    return old["line"] != 0


def _same_owner(old: pd.DataFrame, new: pd.DataFrame) -> "pd.Series[bool]":
    """A record of format 1 may have been edited in place, so there the key alone decides."""
    return (old["job"] == "") | _agree("user")(old, new)


def _same_line(old: pd.DataFrame, new: pd.DataFrame) -> "pd.Series[bool]":
    return (old["line"] == new["line"]) | (old["line"] == 0) | (new["line"] == 0)


def _is_format_1_twin(old: pd.DataFrame, new: pd.DataFrame) -> "pd.Series[bool]":
    """Format 1 gave two teams' rows one key, if they had one id and day."""
    return (old["line"] == 0) & (
        _agree("project")(old, new) | (old["cents"] == new["cents"]) | _either_runs(old, new)
    )


_ONE_USER = _agree("user")
# Surest first. The later ones know a job again under other columns, another time zone or another style of id.
JOB_RULES = (
    Rule(["key"], [_same_owner]),
    Rule(["job", "start"], [_ONE_USER]),
    Rule(["job", "gpu_ms", "in_any_zone"], [_a_zone_apart, _agree("user", "outcome")]),
    Rule(["job", "in_any_zone"], [_a_zone_apart, _either_runs, _ONE_USER]),
    Rule(["job", "gpu_ms"], [_columns_differ, _agree("user", "name", "outcome")]),
    Rule(["job"], [_columns_differ, _either_runs, _a_wait_apart, _agree("user", "name")]),
    Rule(["start", "gpu_ms", "user"], [_ids_differ_in_style, _agree("name")]),
    Rule(["start", "gpu_ms"], [_ids_differ_in_style, _columns_differ, _agree("user", "name")]),
    Rule(["start", "user"], [_ids_differ_in_style, _either_runs, _agree("name")]),
    Rule(["start", "user"], [_was_read_as_a_table]),
)
LINE_RULES = (
    Rule(["line", "start", "cents", "gpu_ms"]),
    Rule(["key"], [_is_format_1_twin]),
    Rule(["line", "start"]),
    Rule(["start", "cents", "gpu_ms", "project"], [_columns_differ, _agree("user", "name")]),
    Rule(["start", "cents", "gpu_ms"], [_columns_differ, _agree("project", "user", "name")]),
)
# A run may be renamed, and only some exports have its id.
RUN_RULES = (
    *LINE_RULES,
    Rule(["start", "user", "name"], [_columns_differ]),
    Rule(["start", "user", "gpu_ms"]),
)
REWORDED_RULES = (Rule(["start", "cents", "gpu_ms"]),)
EXPORT_RULES = (Rule(["key"], [_same_line]), Rule(["source", "line", "job", "start", "cents"]))


def partners(old: pd.DataFrame, new: pd.DataFrame, rules: Sequence[Rule]) -> "pd.Series[int]":
    """For each new record that has one, the label of its old record. No record has two partners."""
    found = [pd.Series([], index=new.index[:0], dtype="int64")]
    old, new = (side.assign(in_any_zone=side["start"] % _ZONE_STEP) for side in (old, new))
    # Within an account first, so that another cluster's job does not stand in the way.
    scopes = [["account"], []] if len({*old["account"].unique(), *new["account"].unique()}) > 1 else [[]]
    for rule, scope in product(rules, scopes):
        if old.empty or new.empty:
            break
        equal = [*scope, *rule.equal]
        pairs = _numbered(old, equal).merge(_numbered(new, equal), on=[*equal, "nth"])
        if len(pairs):
            ours = old.loc[pairs["label_x"]].reset_index(drop=True)
            theirs = new.loc[pairs["label_y"]].reset_index(drop=True)
            holds = np.all([check(ours, theirs) for check in (_agree("account"), *rule.checks)], axis=0)
            found.append(pairs[holds].set_index("label_y")["label_x"])
            old, new = old.drop(found[-1].to_numpy()), new.drop(found[-1].index)
    return pd.concat(found)


def _numbered(side: pd.DataFrame, equal: list[str]) -> pd.DataFrame:
    """Records that look alike are paired off in their order."""
    return side[equal].assign(nth=side.groupby(equal, sort=False).cumcount(), label=side.index)
