"""sacct's three layouts (parsable, fixed width and JSON), each turned into a Table."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from operator import itemgetter
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from costcore.base.errors import InputError
from flopsheet.tables.conventions import Conventions
from flopsheet.tables.delimited import Progress, Row, lines_of
from flopsheet.tables.table import MAX_ROWS, Table, build_table, check_line_count, column_key
from flopsheet.tables.text import read_json

COMMAND = (
    "TZ=UTC sacct -a -X -D -P -S {start} -E {end} -o "
    "JobID,Cluster,User,Account,State,Submit,Start,End,ElapsedRaw,Timelimit,NNodes,AllocTRES,JobName"
)
ADVICE = f"Export it again with: {COMMAND.format(start='YYYY-MM-DD', end='YYYY-MM-DD')}"
FIELDS = (
    *(
        "JobID",
        "JobIDRaw",
        "Cluster",
        "User",
        "Account",
        "Partition",
        "State",
        "Submit",
        "Eligible",
        "Start",
        "End",
    ),
    *(
        "Elapsed",
        "ElapsedRaw",
        "Timelimit",
        "TimelimitRaw",
        "NNodes",
        "AllocNodes",
        "AllocTRES",
        "AllocGRES",
        "JobName",
    ),
    "Priority",
)
MAX_JSON_BYTES = 200_000_000

_WANTED = {column_key(field) for field in FIELDS}
_FREE_TEXT = {
    "jobname",
    "workdir",
    "submitline",
    "comment",
    "admincomment",
    "systemcomment",
    "constraints",
    "extra",
}
_HEAD_LINES = 40
_LONG_CHARS = 100_000


def read(text: str, name: str, conventions: Conventions | None, progress: Progress | None) -> Table | None:
    """None for text that is none of them. A sacct export that a spreadsheet saved again is an ordinary table."""
    if re.match(r"\s*\{", text):
        return _from_json(text, name)
    head = text[:100_000].split("\n")[:_HEAD_LINES]
    for place, line in enumerate(head):
        words = {word.lower() for word in re.findall(r"\w+", line)}
        if (
            not (words & {"jobid", "jobidraw"} and len(words & _WANTED) > 1)
            or '"' in line
            or re.match(r"\W*(\w+=\S+ )?sacct\b|.*\bsacct -", line)
        ):
            continue
        check_line_count(text, name, MAX_ROWS)
        lines = enumerate(lines_of(text, progress), start=1)
        for _ in range(place):
            next(lines)
        if place + 1 < len(head) and re.fullmatch(r"\s*-+( +-+)*\s*", head[place + 1]):
            return build_table(_fixed_width(lines, head[place + 1]), name, conventions, "|", FIELDS)
        separator = re.search(r"\w *(\t|[^\w\s]+)", line)
        if (separator and separator[1] not in (",", ";", "\t")) or (separator and '"' not in text):
            tidy = None if place else _tidy(text, line, separator[1])
            if tidy is not None:
                return Table(name, tidy, conventions or Conventions(), separator[1])
            return build_table(
                _parsable(lines, line, separator[1], name), name, conventions, separator[1], FIELDS
            )
        return None
    if re.match(r"\s*\d[\w.+\[\]%-]*\|.*(gres/gpu|cpu=)", head[0]):
        raise InputError(f"{name} looks like sacct output without its header line. {ADVICE}")
    return None


def _tidy(text: str, header: str, separator: str) -> pd.DataFrame | None:
    """Twenty times faster than line by line, for a long file just as sacct wrote it. None for any other."""
    titles = [title.strip() for title in header.split(separator)]
    wanted = [title for title in titles if title in FIELDS]
    if (
        len(text) < _LONG_CHARS
        or len(separator) > 1
        or "AllocTRES" not in wanted
        or len(set(titles)) < len(titles)
    ):
        return None
    try:
        read = csv.read_csv(
            pa.py_buffer(text.encode()),
            csv.ReadOptions(column_names=titles, skip_rows=1, block_size=2**24),
            csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.large_string()),
                check_utf8=False,
            ),
        )
    except (pa.ArrowInvalid, ValueError):
        return None
    frame = pd.DataFrame(
        {title: pd.Series(read[title], dtype="str").str.strip() for title in wanted}, copy=False
    )
    frame.index = pd.RangeIndex(2, len(frame) + 2)
    ids = frame.get("JobID", frame.get("JobIDRaw"))
    # Blank lines and repeated headers need the careful reader, and so does a file past the limit.
    return frame if ids is not None and len(frame) <= MAX_ROWS and ids.str.match(r"\d").all() else None


def _fixed_width(lines: Iterator[tuple[int, str]], dashes: str) -> Iterator[Row]:
    spans = [slice(*match.span()) for match in re.finditer("-+", dashes)]
    return (
        (number, [line[span] for span in spans]) for number, line in lines if line.strip() != dashes.strip()
    )


def _parsable(lines: Iterator[tuple[int, str]], header: str, separator: str, name: str) -> Iterator[Row]:
    """Nothing is escaped, so extra separators are put back into the one column of free text."""
    keys = [column_key(cell) for cell in header.split(separator)]
    width = len(keys)
    free = [
        place for place, key in enumerate(keys) if key in ({"alloctres"} if separator == "," else _FREE_TEXT)
    ]
    known = [place for place, key in enumerate(keys) if key in _WANTED]
    # Only a table that is surely sacct's can do without its other columns.
    pick = itemgetter(*(known if {"alloctres", "allocgres"} & set(keys) else range(width)))
    shortest = width if keys[-1] else width - 1
    for number, line in lines:
        cells = line.split(separator)
        if len(cells) != width:
            if len(cells) == 1 and not line.lstrip()[:1].isdigit():
                continue
            extra = len(cells) - width
            if extra > 0 and len(free) == 1:
                cells[free[0] : free[0] + extra + 1] = [separator.join(cells[free[0] : free[0] + extra + 1])]
            elif len(cells) == shortest or not any(cells):
                cells = (cells + [""] * width)[:width]
            else:
                raise InputError(
                    f"{name}, line {number}: {len(cells)} cells under a header of {width}. The line is cut short, "
                    "or a name in it holds the separator or a line break."
                )
        yield number, list(pick(cells))


def _from_json(text: str, name: str) -> Table:
    document = read_json(text, name, MAX_JSON_BYTES)
    jobs = document.get("jobs")
    if not isinstance(jobs, list):
        raise InputError(f"{name} is JSON, but not sacct's: it has no list of jobs.")
    header = [
        "JobID",
        "Cluster",
        "User",
        "Account",
        "JobName",
        "State",
        "Submit",
        "Eligible",
        "Start",
        "End",
        "ElapsedRaw",
        "TimelimitRaw",
        "NNodes",
        "AllocTRES",
    ]

    def rows() -> Iterator[Row]:
        for place, job in enumerate(jobs, start=1):
            try:
                yield (
                    place,
                    [
                        "" if cell is None else str(cell).encode(errors="replace").decode()
                        for cell in _json_cells(job)
                    ],
                )
            except (AttributeError, LookupError, TypeError, ValueError, OverflowError, OSError):
                raise InputError(
                    f"{name}, job {place}: it lacks a job_id, state, time or tres as sacct --json writes them."
                ) from None

    return replace(build_table(chain([(0, header)], rows()), name, expected=FIELDS), row_noun="job")


def _number(value: Any) -> Any:
    """From Slurm 23.02 a number may come as {set, infinite, number}."""
    if isinstance(value, dict):
        value = value["number"] if value.get("set", True) and not value.get("infinite") else None
    return None if value is None else int(value)


def _json_cells(job: dict[str, Any]) -> list[Any]:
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
    ]
