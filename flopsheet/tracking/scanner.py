"""A log's bytes in, in constant memory; its reading out.

Its start and its end are read line by line. Of each block between, only its banners and its last steps are.
"""

import codecs
import re
from collections import deque
from collections.abc import Iterator
from copy import deepcopy
from typing import IO

from costcore.base import display
from costcore.base.documents import check_size
from costcore.base.errors import InputError
from flopsheet.tables.text import read_json, wide_encoding
from flopsheet.tracking.formats import FORMATS
from flopsheet.tracking.marks import LAUNCH
from flopsheet.tracking.reading import Reading, reading_of
from flopsheet.tracking.tracker import Tracker

BLOCK_BYTES = 2**20
MAX_STATE_BYTES = 100_000_000
_WHOLE_AT_EACH_END = BLOCK_BYTES
_LONGEST_LINE = 2**16
_AROUND_STEP, _AROUND_BANNER = 2048, 8192
# If nothing is recognised by then, blocks are only sampled, so that a wrong file is refused quickly.
_SEARCHED_BYTES = 64 * BLOCK_BYTES
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\0\ufeff]+")
_LINE_END = re.compile(r"[\r\n]+")
_STATE = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*(?:```\w*\s*)?\{\s*"(?:best_\w+|epoch|global_step|max_steps|log_history)"'
)


class UnknownFormatError(InputError):
    def __init__(self, name: str, why: str = "has no line that Flopsheet knows") -> None:
        names = display.listing([each.name for each in FORMATS.values()])
        self.cause = f"{name} {why}. It reads {names}."
        super().__init__(f"{self.cause} For any other, give the steps done and the time that they took.")


class Scanner:
    def __init__(self, name: str) -> None:
        self.name = name
        self._trackers = [Tracker(each) for each in FORMATS.values() if each.reader]
        self._blocks: deque[bytes] = deque()  # the latest, which may turn out to be the end
        self._waiting = self._taken = self._place = 0
        self.start_file()

    def start_file(self) -> None:
        """What follows is the start of another file of the same run. A line that the last one cut is dropped."""
        self._head, self._rest = b"", b""
        self._decoder: codecs.IncrementalDecoder | None = None
        self._state: bytearray | None = None

    def feed(self, data: bytes) -> None:
        if not self._head and (encoding := wide_encoding(data)):
            self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        if self._decoder:
            data = self._decoder.decode(data).encode()
        if len(self._head) < 200:
            self._head += data[:200]
            if self._state is None and _STATE.match(self._head):
                self._state = bytearray(self._rest)
        if self._state is not None:
            self._state += data
            check_size(len(self._state), self.name, MAX_STATE_BYTES)
            return
        end = max(data.rfind(b"\n"), data.rfind(b"\r", max(data.rfind(b"\n"), 0))) + 1
        if end:
            self._queue(b"".join((self._rest, memoryview(data)[:end])))
        self._rest = (data[end:] if end else self._rest + data)[-_LONGEST_LINE:]

    def _queue(self, block: bytes) -> None:
        self._blocks.append(block)
        self._waiting += len(block)
        while self._waiting - len(self._blocks[0]) >= _WHOLE_AT_EACH_END:
            self._take(skim=self._taken >= _WHOLE_AT_EACH_END)

    def _take(self, skim: bool) -> None:
        block = self._blocks.popleft()
        self._waiting, self._taken = self._waiting - len(block), self._taken + len(block)
        leader = self._leader(self._trackers)
        trackers = [leader] if skim and leader and leader.has_steps else self._trackers
        searched = trackers if len(trackers) == 1 or self._taken < _SEARCHED_BYTES else []
        for piece in _samples(block, searched) if skim else [block]:
            self._read(piece, trackers)

    def _read(self, piece: bytes, trackers: list[Tracker], is_cut: bool = False) -> None:
        text = _ESCAPE.sub("", piece.decode(errors="replace"))
        lines = _LINE_END.split(text)
        for tracker in trackers:
            each = tracker.format
            if markers := [
                marker for marker in (*each.markers, *each.banner, *each.passing) if marker in text
            ]:
                wanted = sorted(
                    {place for marker in markers for place, line in enumerate(lines) if marker in line}
                )
                for place in wanted:
                    tracker.take(lines[place][-_LONGEST_LINE:], self._place + place, is_cut)
        self._place += len(lines)

    @staticmethod
    def _leader(trackers: list[Tracker]) -> Tracker | None:
        """The format that spoke last. With no step yet, it takes a line of its own or a banner with two facts."""
        heard = [each for each in trackers if each.has_steps] or [
            each for each in trackers if each.known_at >= 0 or len(each.facts.keys() - {LAUNCH}) >= 2
        ]
        return max(heard, key=lambda each: each.known_at, default=None)

    def reading(self) -> Reading:
        """Of all that was fed so far. More may follow."""
        if self._state is not None:
            return self._state_reading(bytes(self._state))
        while self._blocks:
            self._take(skim=False)
        trackers = deepcopy(self._trackers)
        self._read(self._rest, trackers, is_cut=True)
        if (leader := self._leader(trackers)) is None:
            if self._head.startswith((b"\x1f\x8b", b"PK\x03\x04")):
                raise UnknownFormatError(self.name, "is compressed, and must be unpacked first")
            raise UnknownFormatError(self.name, *([] if self._head.strip() or self._taken else ["is empty"]))
        leader.finish()
        return reading_of(leader, self.name)

    def _state_reading(self, content: bytes) -> Reading:
        (tracker,) = (Tracker(each) for each in FORMATS.values() if each.read_json)
        assert tracker.format.read_json
        state = read_json(content, self.name, MAX_STATE_BYTES)
        if isinstance(state, dict) and not state.keys() & {"global_step", "log_history"}:
            raise UnknownFormatError(self.name)
        tracker.add_all(tracker.format.read_json(state, self.name, tracker.facts))
        tracker.finish()
        return reading_of(tracker, self.name)


def _samples(block: bytes, trackers: list[Tracker]) -> Iterator[bytes]:
    """The whole lines around the block's last step, and around the last of each banner line."""
    spans = [(len(block) - _AROUND_STEP, len(block))]
    for each in (tracker.format for tracker in trackers):
        steps = [marker.encode() for marker in each.markers]
        if not any(marker in block[-_AROUND_STEP:] for marker in steps):
            spans += [(at - _AROUND_STEP, at) for marker in steps if (at := block.rfind(marker)) >= 0]
        for marker in map(str.encode, each.banner):
            # Searching forward is several times as fast, and mostly finds nothing.
            if marker in block:
                at = block.rfind(marker)
                spans.append((at, at + _AROUND_BANNER))
    reached = 0
    for first, last in sorted(spans):
        start, end = max(_line_start(block, max(first, 0)), reached), _line_end(block, last)
        if end > start:
            yield block[start:end]
            reached = end


def _line_start(block: bytes, at: int) -> int:
    return max(block.rfind(end, max(at - _LONGEST_LINE, 0), at) for end in (b"\n", b"\r")) + 1 or max(
        at - _LONGEST_LINE, 0
    )


def _line_end(block: bytes, at: int) -> int:
    ends = (found for end in (b"\n", b"\r") if (found := block.find(end, at, at + _LONGEST_LINE)) >= 0)
    return min(ends, default=min(at + _LONGEST_LINE, len(block)))


def read_log(file: IO[bytes], name: str) -> Reading:
    scanner = Scanner(name)
    while data := file.read(BLOCK_BYTES):
        scanner.feed(data)
    return scanner.reading()
