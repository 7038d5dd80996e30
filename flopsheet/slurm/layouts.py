"""sacct's output in any layout, turned into a Table. One file may hold several exports, end to end."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute, csv

from costcore.base.errors import InputError
from flopsheet.files.conventions import Conventions
from flopsheet.files.delimited import HEAD_ROWS, Progress
from flopsheet.files.json_records import is_json
from flopsheet.files.limits import MAX_ROWS, too_many_rows
from flopsheet.files.reading import check_line_count
from flopsheet.files.table import Table, column_key
from flopsheet.slurm import json_layout
from flopsheet.slurm.lines import FixedWidth, Parsable

COMMAND = (
    "TZ=UTC sacct -a -X -D -P -S {start} -E {end} -o "
    "JobID,Cluster,User,Account,State,Submit,Start,End,ElapsedRaw,Timelimit,NNodes,AllocTRES,Comment,JobName"
)
ADVICE = f"Export it again with: {COMMAND.format(start='YYYY-MM-DD', end='YYYY-MM-DD')}"
FIELDS = (
    *("JobID", "JobIDRaw", "Cluster", "User", "Account", "Partition", "State", "JobName", "Priority"),
    *("Submit", "Eligible", "Start", "End", "Elapsed", "ElapsedRaw", "Suspended"),
    *("Timelimit", "TimelimitRaw", "NNodes", "AllocNodes", "AllocTRES", "AllocGRES", "Comment"),
)
EXPORT = "Export number"  # a column that is added where a file holds several
MONEY = re.compile(r"(?i)cost|charge|amount|price|usd")  # in the name of a column that a site has added

_WANTED = {column_key(field) for field in FIELDS}
_RESOURCES = {"alloctres", "allocgres"}
# A block at a time, so that a large file is not held twice and an odd line slows only its own block.
_BLOCK_CHARS = 4_000_000
_MAX_EXPORTS = 10_000
_LINE = "line"


def read(text: str, name: str, conventions: Conventions | None, progress: Progress | None) -> Table | None:
    """None for text that is not sacct's. An export that a spreadsheet saved again is an ordinary table."""
    if is_json(text):
        return json_layout.read(text, name) if json_layout.is_sacct(text) else None
    starts = _header_starts(text, name)
    if not starts or (first := _layout(text, starts[0])) is None:
        if re.match(r"\s*\d[\w.+\[\]%-]*\|.*(gres/gpu|cpu=)", text[:10_000]):
            raise InputError(f"{name} looks like sacct output without its header line. {ADVICE}")
        return None
    kept, several = _kept(first), len(starts) > 1
    pieces, line = [], text.count("\n", 0, starts[0]) + 1
    for export, (start, end) in enumerate(pairwise([*starts, len(text)])):
        layout = _layout(text, start)
        if layout is None or _kept(layout).keys() != kept.keys():
            raise InputError(
                f"{name}, line {line}: an export with other columns starts here. Import each export on its own."
            )
        line += 1
        for low, high in _blocks(text, text.find("\n", start) + 1 or end, end, layout):
            piece, lines = _cells(text[low:high], line, layout, name)
            pieces.append(
                piece.append_column(EXPORT, pa.repeat(str(export), len(piece))) if several else piece
            )
            if (line := line + lines) > MAX_ROWS + HEAD_ROWS:
                raise too_many_rows(name, MAX_ROWS)
            if progress:
                progress(high / len(text))
    if not any(map(len, pieces)):
        raise InputError(f"{name} has a header and no rows.")
    whole = pa.concat_tables(pieces, promote_options="default")
    titles = {key: first.titles[place] for key, place in kept.items()}
    if several:
        titles[EXPORT] = EXPORT
    columns = {title: pd.Series(whole[key], dtype="str") for key, title in titles.items()}
    frame = pd.DataFrame(columns, copy=False).set_axis(pd.Index(whole[_LINE].to_numpy()))
    return Table(name, frame, conventions or Conventions(), first.separator)


def _is_header(line: str) -> bool:
    words = set(re.findall(r"\w+", line.lower()))
    is_command = re.search(r"\bsacct(\s|$)", line)
    return bool(words & {"jobid", "jobidraw"}) and len(words & _WANTED) > 1 and not is_command


def _header_starts(text: str, name: str) -> list[int]:
    head = text[:100_000].split("\n")[:HEAD_ROWS]
    place = next((place for place, line in enumerate(head) if _is_header(line)), None)
    if place is None:
        return []
    starts = [after := sum(len(line) + 1 for line in head[:place])]
    while (after := text.find("\n", after)) >= 0 and (after := text.find("JobID", after)) >= 0:
        start = text.rfind("\n", 0, after) + 1
        # A job's name may hold anything, but its id has digits, and a header has none.
        if _is_header(line := _lines_at(text, start)[0]) and not re.search(r"\d", line):
            starts.append(start)
        if len(starts) > _MAX_EXPORTS:
            raise InputError(f"{name} holds more than {_MAX_EXPORTS:,} exports, the limit. {ADVICE}")
    return starts


def _lines_at(text: str, start: int) -> tuple[str, str]:
    both = re.compile(r"(.{0,50000})\n?(.{0,50000})").match(text, start)
    return (both[1], both[2]) if both else ("", "")


def _layout(text: str, start: int) -> FixedWidth | Parsable | None:
    header, below = _lines_at(text, start)
    if re.fullmatch(r" *-+( +-+)+\s*", below):
        return FixedWidth(header, below)
    separator = re.search(r"\w *(\t|[^\w\s]+)", header)
    if not separator or '"' in header or (separator[1] in ",;\t" and '"' in text):
        return None
    layout = Parsable(header, separator[1])
    return layout if _RESOURCES & set(layout.keys) else None


def _kept(layout: FixedWidth | Parsable) -> dict[str, int]:
    """Each column's place. Only a table that is surely sacct's can do without its other columns."""
    wanted = _WANTED if _RESOURCES & set(layout.keys) else set(layout.keys) - {_LINE}
    return {key: layout.keys.index(key) for key in layout.keys if key in wanted or MONEY.search(key)}


def _blocks(text: str, start: int, end: int, layout: FixedWidth | Parsable) -> Iterator[tuple[int, int]]:
    while start < end:
        boundary = layout.record_start.search(text, start + _BLOCK_CHARS, end)
        yield start, (start := boundary.end() if boundary else end)


def _cells(block: str, line: int, layout: FixedWidth | Parsable, name: str) -> tuple[pa.Table, int]:
    """The block's records with their line numbers, and how many lines it has."""
    kept = _kept(layout)
    if isinstance(layout, Parsable) and (tidy := _tidy(block, layout, kept)) is not None:
        return tidy.append_column(_LINE, pa.array(np.arange(len(tidy)) + line)), len(tidy)
    check_line_count(block, name, MAX_ROWS)
    rows = list(layout.rows(block, line, name))
    columns = {
        key: pa.array([cells[place].strip() for _, cells in rows], pa.large_string())
        for key, place in kept.items()
    }
    columns[_LINE] = pa.array([number for number, _ in rows], pa.int64())
    return pa.table(columns), block.count("\n")


def _tidy(block: str, layout: Parsable, kept: dict[str, int]) -> pa.Table | None:
    """Many times faster than line by line, for a block just as sacct wrote it. None for any other."""
    wanted = [str(place) for place in kept.values()]
    with suppress(pa.ArrowInvalid, ValueError):
        table = csv.read_csv(
            pa.py_buffer(block.encode()),
            csv.ReadOptions(column_names=list(map(str, range(len(layout.keys))))),
            csv.ParseOptions(delimiter=layout.separator, quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.large_string()),
                check_utf8=False,
            ),
        )
        table = pa.table([compute.ascii_trim_whitespace(column) for column in table.columns], list(kept))
        if not compute.any(compute.equal(table[layout.keys[layout.id_place]], "")).as_py():
            return table
    return None
