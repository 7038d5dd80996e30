"""Read sacct's output in any layout as a Table. One file may contain several exports, one after another."""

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
from flopsheet.files.limits import check_line_count, check_shape
from flopsheet.files.table import Table, column_key
from flopsheet.slurm.json_layout import is_sacct_json, read_sacct_json
from flopsheet.slurm.lines import FixedWidth, Layout, Parsable, split_rows

SACCT_COMMAND = (
    "TZ=UTC sacct -a -X -D -P -S {start} -E {end} -o "
    "JobID,Cluster,User,Account,State,Submit,Start,End,ElapsedRaw,Timelimit,NNodes,AllocTRES,Comment,JobName"
)
EXPORT_ADVICE = f"Export it again with: {SACCT_COMMAND.format(start='YYYY-MM-DD', end='YYYY-MM-DD')}"
FIELDS = (
    *("JobID", "JobIDRaw", "Cluster", "User", "Account", "Partition", "State", "JobName", "Priority"),
    *("Submit", "Eligible", "Start", "End", "Elapsed", "ElapsedRaw", "Suspended"),
    *("Timelimit", "TimelimitRaw", "NNodes", "AllocNodes", "AllocTRES", "AllocGRES", "Comment"),
)
EXPORT_COLUMN = "Export number"  # added when a file contains several exports
MONEY_COLUMN = re.compile(r"(?i)cost|charge|amount|price|usd")  # a column that a site has added

_FIELD_KEYS = set(map(column_key, FIELDS))
_RESOURCE_KEYS = {"alloctres", "allocgres"}
# Text is parsed in blocks, so that a large file is not in memory twice and an odd line slows only its own block.
_BLOCK_CHARS = 4_000_000
_MAX_EXPORTS = 10_000
_LINE_COLUMN = "line number"  # cannot equal a column key, which has no spaces
_TWO_LINES = re.compile(r"(.{0,50000})\n?(.{0,50000})")


def read_sacct(
    text: str, name: str, conventions: Conventions | None, progress: Progress | None
) -> Table | None:
    """Return sacct's output as a table, or None for other text, including an export that a spreadsheet saved."""
    if is_json(text):
        return read_sacct_json(text, name) if is_sacct_json(text) else None
    starts = _find_headers(text, name)
    first = _detect_layout(text, starts[0]) if starts else None
    if first is None:
        if re.match(r"\s*\d[\w.+\[\]%-]*\|.*(gres/gpu|cpu=)", text[:10_000]):
            raise InputError(f"{name} looks like sacct output without its header line. {EXPORT_ADVICE}")
        return None
    check_line_count(text, name)
    titles = {key: first.titles[index] for key, index in _useful_columns(first).items()}
    blocks, line = [], text.count("\n", 0, starts[0]) + 1
    for export, (start, end) in enumerate(pairwise([*starts, len(text)])):
        layout = _detect_layout(text, start)
        if layout is None or _useful_columns(layout).keys() != titles.keys():
            raise InputError(
                f"{name}, line {line}: an export with other columns starts here. Import each export on its own."
            )
        line += 1
        for block_start, block_end in _block_spans(text, start, end, layout):
            block, line_count = _parse_block(text[block_start:block_end], line, layout, name)
            if len(starts) > 1:
                block = block.append_column(EXPORT_COLUMN, pa.repeat(str(export), len(block)))
            blocks.append(block)
            line += line_count
            check_shape(line - HEAD_ROWS, 1, name)
            if progress:
                progress(block_end / len(text))
    if not any(map(len, blocks)):
        raise InputError(f"{name} has a header and no rows.")
    records = pa.concat_tables(blocks, promote_options="default")
    if len(starts) > 1:
        titles[EXPORT_COLUMN] = EXPORT_COLUMN
    columns = {title: pd.Series(records[key], dtype="str") for key, title in titles.items()}
    frame = pd.DataFrame(columns, copy=False).set_axis(records[_LINE_COLUMN].to_numpy())
    return Table(name, frame, conventions or Conventions(), first.separator)


def _is_header(line: str) -> bool:
    words = set(re.findall(r"\w+", line.lower()))
    is_command = re.search(r"\bsacct(\s|$)", line)
    return bool(words & {"jobid", "jobidraw"}) and len(words & _FIELD_KEYS) > 1 and not is_command


def _find_headers(text: str, name: str) -> list[int]:
    """Return the offset of each export's header line. The first one must be near the top."""
    position = 0
    for line in text[:100_000].split("\n")[:HEAD_ROWS]:
        if _is_header(line):
            break
        position += len(line) + 1
    else:
        return []
    starts = [position]
    while (position := text.find("\n", position)) >= 0 and (position := text.find("JobID", position)) >= 0:
        start = text.rfind("\n", 0, position) + 1
        line, _ = _two_lines_at(text, start)
        # A job's name can look like a header, but its id has digits, and a header has none.
        if _is_header(line) and not re.search(r"\d", line):
            starts.append(start)
        if len(starts) > _MAX_EXPORTS:
            raise InputError(
                f"{name} contains more than {_MAX_EXPORTS:,} exports, the limit. {EXPORT_ADVICE}"
            )
    return starts


def _two_lines_at(text: str, start: int) -> tuple[str, ...]:
    return next(_TWO_LINES.finditer(text, start)).groups()


def _detect_layout(text: str, start: int) -> Layout | None:
    """Return the layout of the export whose header is at `start`, or None if sacct did not write it."""
    header, next_line = _two_lines_at(text, start)
    if re.fullmatch(r" *-+( +-+)+\s*", next_line):
        return FixedWidth(header, next_line)
    separator = re.search(r"\w *(\t|[^\w\s]+)", header)
    # sacct never quotes, so quotes mean that a spreadsheet saved the file.
    if not separator or '"' in header or (separator[1] in ",;\t" and '"' in text):
        return None
    layout = Parsable(header, separator[1])
    return layout if _RESOURCE_KEYS & set(layout.keys) else None


def _useful_columns(layout: Layout) -> dict[str, int]:
    """Return the index of each column to keep, by key. A table without resources may not be sacct's: keep all."""
    wanted = _FIELD_KEYS if _RESOURCE_KEYS & set(layout.keys) else layout.keys
    return {key: layout.keys.index(key) for key in layout.keys if key in wanted or MONEY_COLUMN.search(key)}


def _block_spans(text: str, header_start: int, end: int, layout: Layout) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each block below a header. Blocks end between records."""
    start = text.find("\n", header_start) + 1 or end
    while start < end:
        boundary = layout.record_start.search(text, start + _BLOCK_CHARS, end)
        block_end = boundary.end() if boundary else end
        yield start, block_end
        start = block_end


def _parse_block(block: str, first_line: int, layout: Layout, name: str) -> tuple[pa.Table, int]:
    """Return a block's records with their line numbers, and its number of lines."""
    indexes = _useful_columns(layout)
    if isinstance(layout, Parsable):
        # Arrow is many times faster, but reads a block only if every line is one whole record.
        with suppress(ValueError):
            records = _parse_with_arrow(block, layout, indexes)
            lines = pa.array(np.arange(len(records)) + first_line)
            return records.append_column(_LINE_COLUMN, lines), len(records)
    rows = list(split_rows(block, first_line, layout, name))
    columns = {
        key: pa.array([cells[index].strip() for _, cells in rows], pa.large_string())
        for key, index in indexes.items()
    }
    columns[_LINE_COLUMN] = pa.array([line for line, _ in rows], pa.int64())
    return pa.table(columns), block.count("\n")


def _parse_with_arrow(block: str, layout: Parsable, indexes: dict[str, int]) -> pa.Table:
    """Return the columns at these indexes. Raises ValueError for a block with any irregular line."""
    wanted = [f"f{index}" for index in indexes.values()]
    records = csv.read_csv(
        pa.py_buffer(block.encode()),
        csv.ReadOptions(column_names=[f"f{index}" for index in range(len(layout.keys))]),
        csv.ParseOptions(delimiter=layout.separator, quote_char=False, ignore_empty_lines=False),
        csv.ConvertOptions(
            include_columns=wanted, column_types=dict.fromkeys(wanted, pa.large_string()), check_utf8=False
        ),
    )
    records = pa.table([compute.ascii_trim_whitespace(column) for column in records.columns], list(indexes))
    if compute.any(compute.equal(records[layout.keys[layout.id_index]], "")).as_py():
        raise ValueError("A line has no job id.")
    return records
