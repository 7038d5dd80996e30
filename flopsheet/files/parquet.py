"""Read Parquet as columns of text. A struct's fields become columns such as `project.id`; lists become JSON."""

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
    with _reporting_damage(name):
        while any(pa.types.is_struct(field.type) for field in table.schema):
            table = table.flatten()
        columns = [pa.chunked_array(map(_to_text, column.chunks), _TEXT) for column in table.columns]
        text = pa.table([pc.utf8_trim_whitespace(column) for column in columns], table.column_names)
    if len(set(text.column_names)) < text.num_columns:
        raise InputError(f"{name} has two columns of the same name.")
    cells = {title: pd.Series(text[title], dtype="str") for title in text.column_names}
    return pd.DataFrame(cells, copy=False).set_axis(range(1, len(text) + 1))


def read_arrow_table(content: bytes, name: str, limit: int, max_rows: int = MAX_ROWS) -> pa.Table:
    """Return the typed table, unless it would unpack to more than `limit` bytes.

    Repeated text stays encoded as a dictionary, so that its size is known before it is expanded.
    """
    with _reporting_damage(name):
        chunks = _column_chunks(pq.ParquetFile(pa.BufferReader(content)), name, limit, max_rows)
        # Arrow cannot read delta-encoded text as a dictionary.
        delta_encoded = {
            chunk.path_in_schema for chunk in chunks if "BYTE_ARRAY" in " ".join(chunk.encodings)
        }
        dictionary_columns = list({chunk.path_in_schema for chunk in chunks} - delta_encoded)
        file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=dictionary_columns)
        parts, size = [], 0
        for index in range(file.num_row_groups):
            parts.append(file.read_row_group(index))
            size += sum(_decoded_bytes(chunk) for column in parts[-1].columns for chunk in column.chunks)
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
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, KeyError) as error:
        reason = str(error).partition("\n")[0][:150]
        raise InputError(f"{name} is damaged, incomplete, or Parquet that cannot be read: {reason}") from None


def _decoded_bytes(values: pa.Array) -> int:
    """Return how many bytes these values take without dictionary encoding."""
    if isinstance(values, pa.DictionaryArray):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if isinstance(values, pa.StructArray):
        return sum(map(_decoded_bytes, values.flatten()))
    if pa.types.is_nested(values.type):
        return _decoded_bytes(values.values)
    if values.null_count == len(values):
        return 0
    return int(values.nbytes)


def _to_text(values: pa.Array) -> pa.Array:
    if pa.types.is_nested(values.type):
        return _to_json(values).fill_null("")
    if pa.types.is_timestamp(values.type):
        # Arrow stores a time with a zone in UTC.
        values = values.cast(pa.timestamp("s"), safe=False)
    if pa.types.is_duration(values.type):
        return _concat(values.cast(pa.duration("s"), safe=False).cast(_TEXT), "s").fill_null("")
    return values.cast(_TEXT).fill_null("")


def _to_json(values: pa.Array) -> pa.Array:
    """Return each value as JSON, with numbers as strings. A map becomes a list of keys and values."""
    if isinstance(values, pa.StructArray):
        members = [
            _concat(f"{json.dumps(field.name)}:", _to_json(child).fill_null("null"))
            for field, child in zip(values.type, values.flatten(), strict=True)
        ]
        return _concat("{", _concat(*members, separator=","), "}")
    if pa.types.is_nested(values.type):
        if isinstance(values, pa.FixedSizeListArray):
            values = values.cast(pa.list_(values.type.value_type))
        items = pa.LargeListArray.from_arrays(values.offsets, _to_json(values.values).fill_null("null"))
        return _concat("[", pc.binary_join(items, pa.scalar(",", _TEXT)), "]")
    distinct = _to_text(values).dictionary_encode()
    quoted = [json.dumps(text, ensure_ascii=False) for text in distinct.dictionary.to_pylist()]
    return pa.array(quoted, _TEXT).take(distinct.indices)


def _concat(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    """Join text arrays and constant strings, row by row."""
    texts = (pa.scalar(part, _TEXT) if isinstance(part, str) else part for part in (*parts, separator))
    return pc.binary_join_element_wise(*texts)
