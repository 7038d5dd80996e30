"""Split the lines of sacct's two text layouts into cells. sacct escapes nothing, so a name can hold anything."""

import re
from collections import deque
from collections.abc import Iterator

from costcore.base.errors import InputError
from flopsheet.files.delimited import Row
from flopsheet.files.table import column_key

_FREE_TEXT = {
    "jobname",
    "workdir",
    "submitline",
    "constraints",
    "extra",
    "comment",
    "admincomment",
    "systemcomment",
}
_MAX_JOINED_CHARS = 10_000
# A line with no words, or a shell prompt that was copied along with the output.
_NOT_A_RECORD = re.compile(r"\W*$|[^|]{0,100}[$#>] (\w+=\S+ )?sacct\b|\D[^|]{0,100}@\S+ ?\S*[$#] *$")


class Parsable:
    """The layout of `sacct -P` or `-p`, with any delimiter."""

    def __init__(self, header: str, separator: str) -> None:
        self.separator = separator
        self.titles = [title.strip() for title in header.split(separator)]
        self.keys = [column_key(title) for title in self.titles]
        self.id_index = next((index for index, key in enumerate(self.keys) if key.startswith("jobid")), 0)
        self.record_start = re.compile(rf"\n(?=(?>.*?{re.escape(separator)}){{{len(self.keys) - 1}}})")
        self._last_named = max(index for index, key in enumerate(self.keys) if key)
        self._free_text = [index for index, key in enumerate(self.keys) if key in _FREE_TEXT]
        # The columns that can contain the separator. The rest of a comment may go to the job name after it,
        # since both are searched for a request's tag.
        self._can_overflow = [i for i in self._free_text if self.keys[i : i + 2] != ["comment", "jobname"]]
        if separator == "," and "alloctres" in self.keys:
            self._can_overflow = [self.keys.index("alloctres")]

    def split(self, record: str) -> list[str] | None:
        """Return a record's cells, or None for a line that is not a job. Raises ValueError."""
        cells, width = record.split(self.separator), len(self.keys)
        if len(cells) <= self._last_named:
            has_id = self.id_index < len(cells) and cells[self.id_index].lstrip()[:1].isdigit()
            # A remark, or the rest of a name in the last column.
            if not has_id and (len(cells) == 1 or self._last_named in self._free_text):
                return None
        if len(cells) > width and len(self._can_overflow) == 1:
            start = self._can_overflow[0]
            end = start + len(cells) - width + 1
            cells[start:end] = [self.separator.join(cells[start:end])]
        if not self._last_named < len(cells) <= width:
            raise ValueError(
                f"{len(cells)} cells under a header of {width}. The line is truncated, or a name in it contains "
                "the separator"
            )
        return cells

    def is_continued(self, record: str, next_line: str) -> bool:
        """Return whether the record stops inside a name, and the next line is not a whole record."""
        index = record.count(self.separator)
        stops_in_name = index < self._last_named and index in self._free_text
        return stops_in_name and next_line.count(self.separator) < len(self.keys) - 1


class FixedWidth:
    """The layout of plain `sacct`, whose line of dashes shows where the columns are."""

    separator = "|"

    def __init__(self, header: str, dashes: str) -> None:
        self._line_width = len(dashes)
        self._spans = [slice(*match.span()) for match in re.finditer("-+", dashes)]
        self.titles = [header[span].strip() for span in self._spans]
        self.keys = [column_key(title) for title in self.titles]
        self.record_start = re.compile(rf"\n(?=.{{{len(dashes.rstrip())}}})")
        self._free_text = [
            span for span, key in zip(self._spans, self.keys, strict=True) if key in _FREE_TEXT
        ]

    def split(self, record: str) -> list[str]:
        """Return a record's cells. Raises ValueError."""
        # sacct pads to a number of bytes, and an editor to a number of characters.
        encoded = record.encode(errors="replace")
        if self._is_aligned(encoded):
            return [encoded[span].decode(errors="ignore") for span in self._spans]
        if self._is_aligned(record) or not record.lstrip()[0].isdigit():
            return [record[span] for span in self._spans]
        raise ValueError("its cells do not line up with the dashes under the header")

    def is_continued(self, record: str, next_line: str) -> bool:
        """Return whether the record stops inside a name, and the next line fits in the remaining width."""
        stops_in_name = any(span.start <= len(record) < span.stop for span in self._free_text)
        return stops_in_name and len(record) + len(next_line) <= self._line_width

    def _is_aligned(self, record: str | bytes) -> bool:
        return not any(record[span.stop : span.stop + 1].strip() for span in self._spans[:-1])


Layout = Parsable | FixedWidth


def split_rows(block: str, first_line: int, layout: Layout, name: str) -> Iterator[Row]:
    """Yield the records in a block of lines. A record that a line break in a name split is joined again."""
    lines = deque(block.split("\n"))
    end_line = first_line + len(lines)
    while lines:
        line, record = end_line - len(lines), lines.popleft()
        while lines and 0 < len(record) < _MAX_JOINED_CHARS and layout.is_continued(record, lines[0]):
            record += " " + lines.popleft()
        if _NOT_A_RECORD.match(record):
            continue
        try:
            cells = layout.split(record)
        except ValueError as error:
            raise InputError(f"{name}, line {line}: {error}.") from None
        if cells:
            yield line, cells
