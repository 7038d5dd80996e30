"""Parquet to columns of text. A struct's fields become columns such as `project.id`; lists and maps become JSON."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from costcore.base.documents import check_size
from costcore.base.errors import InputError
from flopsheet.files.limits import MAX_ROWS, MAX_TABLE_BYTES, check_shape

_TEXT = pa.large_string()


def read_frame(content: bytes, name: str, max_rows: int) -> pd.DataFrame:
    """Return the file's cells as text, indexed by row number."""
    table = read_arrow_table(content, name, MAX_TABLE_BYTES, max_rows)
    with _refusing_damage(name):
        while any(pa.types.is_struct(field.type) for field in table.schema):
            table = table.flatten()
        columns = [pa.chunked_array(map(_as_text, column.chunks), _TEXT) for column in table.columns]
        text = pa.table([pc.utf8_trim_whitespace(column) for column in columns], table.column_names)
    if len(set(text.column_names)) < text.num_columns:
        raise InputError(f"{name} has two columns of the same name.")
    cells = {title: pd.Series(text[title], dtype="str") for title in text.column_names}
    return pd.DataFrame(cells, copy=False).set_axis(pd.Index(range(1, len(text) + 1), dtype="int64"))


def read_arrow_table(content: bytes, name: str, limit: int, max_rows: int = MAX_ROWS) -> pa.Table:
    """Return the typed table, unless it would unpack to more than `limit` bytes.

    Repeated text stays encoded as a dictionary, so that its size is known before it is spelled out.
    """
    with _refusing_damage(name):
        chunks = _column_chunks(pq.ParquetFile(pa.BufferReader(content)), name, limit, max_rows)
        # Arrow cannot read delta-encoded text as a dictionary.
        is_delta = {chunk.path_in_schema for chunk in chunks if "BYTE_ARRAY" in " ".join(chunk.encodings)}
        encoded = list({chunk.path_in_schema for chunk in chunks} - is_delta)
        file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=encoded)
        parts, size = [], 0
        for index in range(file.num_row_groups):
            parts.append(file.read_row_group(index))
            size += sum(_size(chunk) for column in parts[-1].columns for chunk in column.chunks)
            check_size(size, f"{name}, unpacked,", limit)
        return pa.concat_tables(parts)


def _column_chunks(
    file: pq.ParquetFile, name: str, limit: int, max_rows: int
) -> list[pq.ColumnChunkMetaData]:
    """Return the metadata of each column in each row group, if the sizes that it states are within the limits."""
    metadata = file.metadata
    check_shape(metadata.num_rows, metadata.num_columns, name, max_rows)
    if not metadata.num_rows or not metadata.num_columns:
        raise InputError(f"{name} has no rows.")
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    check_size(sum(group.total_byte_size for group in groups), f"{name}, unpacked,", limit)
    # On damaged metadata, `group.column` aborts the whole process. A scan raises an error instead.
    file.scan_contents(batch_size=1024)
    chunks = [group.column(index) for group in groups for index in range(metadata.num_columns)]
    check_size(sum(chunk.num_values for chunk in chunks), f"{name}, unpacked,", limit)
    return chunks


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, KeyError) as error:
        reason = str(error).partition("\n")[0][:150]
        raise InputError(f"{name} is damaged, incomplete, or Parquet that cannot be read: {reason}") from None


def _size(values: pa.Array) -> int:
    """Return the bytes that these values take once every repeat is spelled out."""
    if isinstance(values, pa.DictionaryArray):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if isinstance(values, pa.StructArray):
        return sum(map(_size, values.flatten()))
    if pa.types.is_nested(values.type):
        return _size(values.values)
    return int(values.nbytes) if values.null_count < len(values) else 0


def _as_text(values: pa.Array) -> pa.Array:
    if pa.types.is_nested(values.type):
        return _as_json(values).fill_null("")
    if pa.types.is_timestamp(values.type):
        # Arrow holds a time with a zone in UTC.
        values = values.cast(pa.timestamp("s"), safe=False)
    if pa.types.is_duration(values.type):
        return _joined(values.cast(pa.duration("s"), safe=False).cast(_TEXT), "s").fill_null("")
    return values.cast(_TEXT).fill_null("")


def _as_json(values: pa.Array) -> pa.Array:
    """Return each value as JSON, with numbers as strings. A map becomes a list of keys and values."""
    if isinstance(values, pa.StructArray):
        members = [
            _joined(f"{json.dumps(field.name)}:", _as_json(child).fill_null("null"))
            for field, child in zip(values.type, values.flatten(), strict=True)
        ]
        return _joined("{", _joined(*members, separator=","), "}")
    if pa.types.is_nested(values.type):
        if isinstance(values, pa.FixedSizeListArray):
            values = values.cast(pa.list_(values.type.value_type))
        items = pa.LargeListArray.from_arrays(values.offsets, _as_json(values.values).fill_null("null"))
        return _joined("[", pc.binary_join(items, pa.scalar(",", _TEXT)), "]")
    distinct = _as_text(values).dictionary_encode()
    quoted = [json.dumps(text, ensure_ascii=False) for text in distinct.dictionary.to_pylist()]
    return pa.array(quoted, _TEXT).take(distinct.indices)


def _joined(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    texts = (pa.scalar(part, _TEXT) if isinstance(part, str) else part for part in (*parts, separator))
    return pc.binary_join_element_wise(*texts)
