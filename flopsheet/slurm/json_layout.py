"""Convert the output of `sacct --json` to the table that `sacct -P` would have printed."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from costcore.base.errors import InputError
from flopsheet.files.conventions import Conventions
from flopsheet.files.json_records import build_frame
from flopsheet.files.limits import MAX_JSON_BYTES, MAX_ROWS
from flopsheet.files.table import Table
from flopsheet.files.text import read_json

_NO_VALUE = 2**32 - 2  # Slurm's NO_VAL. The next number is INFINITE.


def is_sacct_json(text: str) -> bool:
    """Return whether this JSON is an object with Slurm's list of jobs, which may be empty."""
    jobs = re.match(r"\s*\{", text) and re.search(r'"jobs"\s*:\s*\[\s*(\])?', text)
    return bool(jobs and (jobs[1] or ('"job_id"' in text and '"tres' in text)))


def read_sacct_json(text: str, name: str) -> Table:
    """Return a table with one row for each job."""
    jobs = read_json(text, name, MAX_JSON_BYTES).get("jobs")
    if not isinstance(jobs, list):
        raise InputError(f"{name} is JSON, but not sacct's: it has no list of jobs.")
    return Table(name, build_frame(_iter_rows(jobs, name), name, MAX_ROWS), Conventions(), row_noun="job")


def _iter_rows(jobs: list[Any], name: str) -> Iterator[dict[str, Any]]:
    for number, job in enumerate(jobs, start=1):
        try:
            yield _job_row(job)
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError, OSError):
            raise InputError(
                f"{name}, job {number}: it lacks a job_id, state, time or tres as sacct --json writes them."
            ) from None


def _job_row(job: dict[str, Any]) -> dict[str, Any]:
    time, state, comment = job["time"], job["state"]["current"], job.get("comment")
    resources = (
        f"{tres['type']}/{tres.get('name') or ''}".rstrip("/") + f"={_number(tres['count'])}"
        for tres in job["tres"]["allocated"]
    )
    return {
        "JobID": _job_id(job),
        "Cluster": job.get("cluster"),
        "User": job.get("user"),
        "Account": job.get("account"),
        "JobName": job.get("name"),
        "State": state[0] if isinstance(state, list) else state,
        "Submit": _iso_time(time.get("submission")),
        "Eligible": _iso_time(time.get("eligible")),
        "Start": _iso_time(time.get("start")),
        "End": _iso_time(time.get("end")),
        "ElapsedRaw": _number(time["elapsed"]),
        "TimelimitRaw": _number(time.get("limit")),
        "NNodes": _number(job.get("allocation_nodes")),
        "AllocTRES": ",".join(resources),
        "Comment": comment.get("job") if isinstance(comment, dict) else comment,
    }


def _job_id(job: dict[str, Any]) -> str | int | None:
    """Return the id as sacct prints it: `7`, `7_3` for an array task, or `7+1` in a heterogeneous job."""
    array, heterogeneous = job.get("array") or {}, job.get("het") or {}
    if _number(array.get("job_id")) and _number(array.get("task_id")) is not None:
        return f"{_number(array['job_id'])}_{_number(array['task_id'])}"
    if _number(heterogeneous.get("job_id")):
        return f"{_number(heterogeneous['job_id'])}+{_number(heterogeneous.get('job_offset')) or 0}"
    return _number(job["job_id"])


def _iso_time(value: Any) -> str:
    seconds = _number(value)
    if not seconds or seconds >= _NO_VALUE:
        return ""
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}"


def _number(value: Any) -> int | None:
    """Return a plain number, or one that Slurm 23.02 and later wrap as {set, infinite, number}."""
    if isinstance(value, dict):
        if not value.get("set", True) or value.get("infinite"):
            return None
        value = value["number"]
    return None if value is None else int(value)
