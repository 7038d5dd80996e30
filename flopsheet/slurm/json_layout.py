"""`sacct --json`, turned into the table that `sacct -P` would have printed."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from costcore.base.errors import InputError
from flopsheet.files.delimited import Row
from flopsheet.files.limits import MAX_JSON_BYTES
from flopsheet.files.reading import build_table
from flopsheet.files.table import Table
from flopsheet.files.text import read_json

_HEADER = [
    *("JobID", "Cluster", "User", "Account", "JobName", "State", "Submit", "Eligible", "Start", "End"),
    *("ElapsedRaw", "TimelimitRaw", "NNodes", "AllocTRES", "Comment"),
]


def is_sacct(text: str) -> bool:
    """Return whether this JSON is an object with Slurm's list of jobs, which may be empty."""
    jobs = re.search(r'"jobs"\s*:\s*\[\s*(\])?', text) if re.match(r"\s*\{", text) else None
    return jobs is not None and (bool(jobs[1]) or ('"job_id"' in text and '"tres' in text))


def read(text: str, name: str) -> Table:
    document = read_json(text, name, MAX_JSON_BYTES)
    jobs = document.get("jobs")
    if not isinstance(jobs, list):
        raise InputError(f"{name} is JSON, but not sacct's: it has no list of jobs.")

    def rows() -> Iterator[Row]:
        for place, job in enumerate(jobs, start=1):
            try:
                yield (
                    place,
                    [
                        "" if cell is None else str(cell).encode(errors="replace").decode()
                        for cell in _cells(job)
                    ],
                )
            except (AttributeError, LookupError, TypeError, ValueError, OverflowError, OSError):
                raise InputError(
                    f"{name}, job {place}: it lacks a job_id, state, time or tres as sacct --json writes them."
                ) from None

    return replace(build_table(chain([(0, _HEADER)], rows()), name, expected=_HEADER), row_noun="job")


def _number(value: Any) -> Any:
    """From Slurm 23.02 a number may come as {set, infinite, number}."""
    if isinstance(value, dict):
        value = value["number"] if value.get("set", True) and not value.get("infinite") else None
    return None if value is None else int(value)


def _cells(job: dict[str, Any]) -> list[Any]:
    time, array, het, state = (
        job["time"],
        job.get("array") or {},
        job.get("het") or {},
        job["state"]["current"],
    )
    job_id = _number(job["job_id"])
    if _number(array.get("job_id")) and _number(array.get("task_id")) is not None:
        job_id = f"{_number(array['job_id'])}_{_number(array['task_id'])}"
    elif _number(het.get("job_id")):
        job_id = f"{_number(het['job_id'])}+{_number(het.get('job_offset')) or 0}"
    moments = (_number(time.get(part)) for part in ("submission", "eligible", "start", "end"))
    resources = (
        f"{each['type']}{'/' + each['name'] if each.get('name') else ''}={_number(each['count'])}"
        for each in job["tres"]["allocated"]
    )
    return [
        job_id,
        *(job.get(part) for part in ("cluster", "user", "account", "name")),
        state[0] if isinstance(state, list) else state,
        *(
            f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%S}"
            if moment and moment < 2**32 - 2
            else ""
            for moment in moments
        ),
        _number(time["elapsed"]),
        _number(time.get("limit")),
        _number(job.get("allocation_nodes")),
        ",".join(resources),
        comment.get("job") if isinstance(comment := job.get("comment"), dict) else comment,
    ]
