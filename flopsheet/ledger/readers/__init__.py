"""Records of real spend, recognised by content. `read_usage` reads; `settle` fills in the user's answers."""

import re
from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256
from pathlib import PurePath

from flopsheet.files.archives import unpack
from flopsheet.files.conventions import Conventions
from flopsheet.files.delimited import Progress
from flopsheet.files.json_records import is_json
from flopsheet.files.limits import MAX_TABLE_BYTES
from flopsheet.files.questions import Replies, fields_from, replies_from
from flopsheet.files.table import Table, column_key
from flopsheet.files.text import is_parquet
from flopsheet.ledger.entries import Nature, Provenance
from flopsheet.ledger.readers import cost_explorer, own_export, sacct
from flopsheet.ledger.readers import generic as mapped
from flopsheet.ledger.readers import overrides as corrections
from flopsheet.ledger.readers.usage import Usage
from flopsheet.slurm.accounting import table_of

READING_OPTIONS = (*Conventions.model_fields, "columns")  # the replies that `read_replied` takes


def read_usage(
    content: bytes | str,
    name: str,
    conventions: Conventions | None = None,
    columns: Mapping[str, str | None] | None = None,
    progress: Progress | None = None,
) -> Usage:
    """`columns` corrects which column has each role. A known format keeps the rest of its rules."""
    if isinstance(content, bytes):
        content = unpack(content, name, MAX_TABLE_BYTES)
    table = table_of(content, name, conventions, (*mapped.KNOWN_NAMES, *cost_explorer.KNOWN_NAMES), progress)
    corrected = {role: each or "" for role, each in (columns or {}).items()}
    origin = Provenance(
        digest=_digest(content),
        shape=_digest(" ".join(sorted(map(column_key, table.columns)))),
        look=look_of(content, name),
        replies=replies_from(dict(conventions or Conventions(), columns=corrected)),
    )
    del content
    usage = _read(table, columns or {})
    if usage.nature is Nature.BILL:
        origin = replace(origin, exported_at=_export_time(table))
    # An export's columns say nothing of the files that its records came from.
    return replace(usage, origin=replace(origin, shape="") if usage.nature is Nature.EXPORT else origin)


def read_replied(content: bytes, name: str, replies: Replies, progress: Progress | None = None) -> Usage:
    """With the user's replies, by question."""
    told = fields_from(replies, READING_OPTIONS)
    columns = told.pop("columns", None)
    return read_usage(content, name, Conventions.build(**told), columns, progress)


def look_of(content: bytes | str, name: str) -> str:
    """Return a digest that one source's exports share: of their header, or else their name, without digits."""
    opening = content[:4096] if isinstance(content, bytes) else content[:4096].encode(errors="replace")
    if opening.startswith(b"PK") or is_parquet(opening):
        telling = PurePath(name).name.encode(errors="replace")
    elif is_json(opening.decode("utf-8-sig", errors="replace")):
        telling = b"".join(re.findall(rb'"[^"]*"(?=\s*:)', opening.partition(b"}")[0]))
    else:
        telling = opening.partition(b"\n")[0]
    return _digest(re.sub(rb"\d", b"", telling.strip()))


def _export_time(table: Table) -> str:
    """Return the latest `export_time`, which Google's bills have, or an empty string."""
    times = table.dates(table.find("export_time")).dropna()
    return "" if times.empty else times.max().isoformat()


def _digest(content: bytes | str) -> str:
    return sha256(content.encode(errors="replace") if isinstance(content, str) else content).hexdigest()[:32]


def _read(table: Table, columns: Mapping[str, str | None]) -> Usage:
    if columns.keys() <= corrections.ROLES:
        if usage := own_export.read(table) or sacct.read(table, is_priced=bool(columns.get("cost"))):
            return corrections.apply(usage, table, columns) if columns else usage
        if usage := cost_explorer.read(table, columns):
            return usage
    return mapped.read(table, columns)
