"""Lines of sacct's two text layouts, cut into cells. It escapes nothing, so a name may hold any character."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from itertools import pairwise

from costcore.base.errors import InputError
from flopsheet.files.delimited import Row
from flopsheet.files.table import column_key

_FREE_TEXT = {
    *("jobname", "workdir", "submitline", "constraints", "extra"),
    *("comment", "admincomment", "systemcomment"),
}
_LONGEST_BROKEN_RECORD = 10_000
# A line with no words, or a terminal's prompt.
_NO_RECORD = re.compile(r"\W*$|[^|]{0,100}[$#>] (\w+=\S+ )?sacct\b|\D[^|]{0,100}@\S+ ?\S*[$#] *$")


def _records(block: str, first: int, goes_on: Callable[[str, str], bool]) -> Iterator[tuple[int, str]]:
    """Lines, with those that a line break in a name split put together again."""
    lines = deque(enumerate(block.split("\n"), start=first))
    while lines:
        number, record = lines.popleft()
        while lines and 0 < len(record) < _LONGEST_BROKEN_RECORD and goes_on(record, lines[0][1]):
            record += " " + lines.popleft()[1]
        if not _NO_RECORD.match(record):
            yield number, record


class Parsable:
    """`sacct -P` or `-p`, with any delimiter."""

    def __init__(self, header: str, separator: str) -> None:
        self.separator = separator
        self.titles = [title.strip() for title in header.split(separator)]
        self.keys = [column_key(title) for title in self.titles]
        self.id_place = next((place for place, key in enumerate(self.keys) if key.startswith("jobid")), 0)
        self._last = max(place for place, key in enumerate(self.keys) if key)
        self._free = [place for place, key in enumerate(self.keys) if key in _FREE_TEXT]
        self.record_start = re.compile(rf"\n(?=(?>.*?{re.escape(separator)}){{{len(self.keys) - 1}}})")

    def rows(self, block: str, first: int, name: str) -> Iterator[Row]:
        width = len(self.keys)
        holders = (
            [self.keys.index("alloctres")]
            if self.separator == "," and "alloctres" in self.keys
            # A comment's overflow may go to the name that follows it: a tag is looked for in both.
            else [place for place in self._free if self.keys[place : place + 2] != ["comment", "jobname"]]
        )
        for number, record in _records(block, first, self._goes_on):
            cells = record.split(self.separator)
            if len(cells) <= self._last and self._is_aside(cells):
                continue
            if (extra := len(cells) - width) > 0 and len(holders) == 1:
                held = slice(holders[0], holders[0] + extra + 1)
                cells[held] = [self.separator.join(cells[held])]
            if not self._last < len(cells) <= width:
                raise InputError(
                    f"{name}, line {number}: {len(cells)} cells under a header of {width}. The line is cut short, "
                    "or a name in it holds the separator."
                )
            yield number, cells

    def _goes_on(self, record: str, line: str) -> bool:
        """It stops inside a name, and what follows is not a record in itself."""
        place = record.count(self.separator)
        return place < self._last and place in self._free and line.count(self.separator) < len(self.keys) - 1

    def _is_aside(self, cells: list[str]) -> bool:
        """A remark, or the rest of a name in the last column."""
        has_id = "".join(cells[self.id_place : self.id_place + 1]).lstrip()[:1].isdigit()
        return not has_id and (len(cells) == 1 or self._last in self._free)


class FixedWidth:
    """Plain `sacct`, whose line of dashes shows where the columns are."""

    separator = "|"

    def __init__(self, header: str, dashes: str) -> None:
        self._dashes = dashes
        self._spans = [slice(*match.span()) for match in re.finditer("-+", dashes)]
        self.titles = [header[span].strip() for span in self._spans]
        self.keys = [column_key(title) for title in self.titles]
        self._gaps = [left.stop for left, _ in pairwise(self._spans)]
        self._free = [span for span, key in zip(self._spans, self.keys, strict=True) if key in _FREE_TEXT]
        self.record_start = re.compile(rf"\n(?=.{{{len(dashes.rstrip())}}})")

    def rows(self, block: str, first: int, name: str) -> Iterator[Row]:
        for number, record in _records(block, first, self._goes_on):
            # sacct pads by bytes, and an editor by characters.
            as_bytes = record.encode(errors="replace").decode("latin-1")
            if self._fits(as_bytes):
                yield (
                    number,
                    [as_bytes[span].encode("latin-1").decode(errors="ignore") for span in self._spans],
                )
            elif self._fits(record) or not record.lstrip()[0].isdigit():
                yield number, [record[span] for span in self._spans]
            else:
                raise InputError(
                    f"{name}, line {number}: its cells do not line up with the dashes under the header."
                )

    def _fits(self, record: str) -> bool:
        return not any(record[gap : gap + 1].strip() for gap in self._gaps)

    def _goes_on(self, record: str, line: str) -> bool:
        """It stops inside a name, and what follows fits in the rest of the line."""
        in_name = any(span.start <= len(record) < span.stop for span in self._free)
        return in_name and len(record) + len(line) <= len(self._dashes)
