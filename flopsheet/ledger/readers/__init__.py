"""Readers for files of actual spend. `read_usage` parses a file, and `build_batch` applies the user's answers."""

import re
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import PurePath

import pandas as pd

from costcore.base.errors import InputError
from flopsheet.files.archives import unpack
from flopsheet.files.conventions import Conventions
from flopsheet.files.delimited import Progress
from flopsheet.files.json_records import is_json
from flopsheet.files.limits import MAX_TABLE_BYTES
from flopsheet.files.questions import Replies, fields_to_replies, replies_to_fields
from flopsheet.files.table import Table, column_key
from flopsheet.files.text import is_parquet
from flopsheet.ledger.entries import OPTIONAL_COLUMNS, Provenance, RecordType
from flopsheet.ledger.readers import (
    cost_explorer,
    focus,
    generic,
    known_exports,
    overrides,
    own_export,
    roles,
    sacct,
)
from flopsheet.ledger.readers.usage import DEFAULTS, Usage
from flopsheet.slurm.accounting import read_sacct_or_table

# The options that change how a file is parsed. The others are the fields of `Answers`.
READING_OPTIONS = (*Conventions.model_fields, "columns")

_HEADER_NAMES = (*roles.KNOWN_NAMES, *known_exports.KNOWN_NAMES, *cost_explorer.KNOWN_NAMES)


def read_usage(
    content: bytes | str, name: str, replies: Replies | None = None, progress: Progress | None = None
) -> Usage:
    """Read a file of spend, detecting its format from its content.

    Args:
        content: The file, which may be compressed.
        name: The file's name, for messages.
        replies: The user's answers by question key, such as `{"columns.cost": "Amount"}`.
        progress: Called with the fraction read so far.

    Raises:
        Question: The file is ambiguous, and `replies` does not resolve it.
    """
    if isinstance(content, bytes):
        content = unpack(content, name, MAX_TABLE_BYTES)
    table, columns = _read_table(content, name, replies or {}, progress)
    usage = _read_any_format(focus.add_gpu_hours(table), columns)
    if usage.frame.empty and usage.record_type is not RecordType.EXPORT:
        raise InputError(
            f"{name} has no rows of spend: only totals, job steps or jobs that have not started."
        )

    origin = Provenance(
        usage.record_type,
        digest=_digest(content),
        header_digest=header_fingerprint(content, name),
        replies=fields_to_replies(dict(table.conventions, columns=columns)),
        period=usage.period,
    )
    # The columns of the ledger's own export say nothing about the files that its records came from.
    if usage.record_type is not RecordType.EXPORT:
        origin = replace(origin, columns_digest=_digest(" ".join(sorted(map(column_key, table.columns)))))
    # Google's bills state when they were exported.
    if usage.record_type is RecordType.BILL:
        export_times = table.dates(table.find("export_time")).dropna()
        if len(export_times):
            origin = replace(origin, exported_at=export_times.max().isoformat())
    return replace(usage, frame=pd.DataFrame({**DEFAULTS, **OPTIONAL_COLUMNS, **usage.frame}), origin=origin)


def guess_columns(content: bytes, name: str, replies: Replies) -> tuple[roles.Columns, list[str]]:
    """Return the column for each role and the file's header, for a file that `read_usage` rejects."""
    table, columns = _read_table(content, name, replies)
    table = focus.add_gpu_hours(table)
    chosen: roles.Columns = {}
    # The error may be that a chosen column does not exist.
    with suppress(InputError):
        chosen = roles.resolve(table, columns)
    return roles.guess(table, chosen).columns, table.columns


def header_fingerprint(content: bytes | str, name: str) -> str:
    """Return a digest that one source's exports share: of the header, or of a binary file's name, without digits."""
    opening = content[:4096]
    if isinstance(opening, str):
        opening = opening.encode(errors="replace")
    if opening.startswith(b"PK") or is_parquet(opening):
        header = PurePath(name).name.encode(errors="replace")
    elif is_json(opening.decode("utf-8-sig", errors="replace")):
        header = b"".join(re.findall(rb'"[^"]*"(?=\s*:)', opening.partition(b"}")[0]))
    else:
        header = opening.partition(b"\n")[0]
    return _digest(re.sub(rb"\d", b"", header.strip()))


def _read_table(
    content: bytes | str, name: str, replies: Replies, progress: Progress | None = None
) -> tuple[Table, dict[str, str]]:
    """Return the file as a table of text, and the columns that the user chose, by role."""
    options = replies_to_fields(replies, READING_OPTIONS)
    columns = options.pop("columns", {})
    return read_sacct_or_table(content, name, Conventions.build(**options), _HEADER_NAMES, progress), columns


def _read_any_format(table: Table, columns: Replies) -> Usage:
    """Use the format's own reader, unless the user's column choices replace its way of counting."""
    chosen = roles.resolve(table, columns)
    if chosen.keys() <= overrides.ROLES:
        usage = own_export.read(table) or sacct.read(table, has_cost_column=bool(chosen.get("cost")))
        if usage:
            return overrides.apply(usage, table, chosen)
        usage = cost_explorer.read(table, chosen)
        if usage:
            return usage
    return generic.read(table, chosen)


def _digest(content: bytes | str) -> str:
    if isinstance(content, str):
        content = content.encode(errors="replace")
    return sha256(content).hexdigest()[:32]
