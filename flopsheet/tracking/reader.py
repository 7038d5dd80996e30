"""A log's bytes in, in constant memory; its reading out.

Its start and its end are read line by line. Of each block between, only its banners and its last steps are.
"""

import codecs
import re
from collections import deque
from copy import deepcopy
from typing import IO

from costcore.base import display
from costcore.base.documents import check_size
from costcore.base.errors import InputError
from flopsheet.files.archives import is_compressed
from flopsheet.files.text import read_json, wide_encoding
from flopsheet.tracking.bars.choice import reading_of_bars
from flopsheet.tracking.bars.parser import BarTracker
from flopsheet.tracking.failures import FAILURES, Failure, failures_in
from flopsheet.tracking.formats import FORMATS
from flopsheet.tracking.parser import Tracker
from flopsheet.tracking.sampling import LONGEST_LINE, samples
from flopsheet.tracking.summary import Reading, reading_of

BLOCK_BYTES = 2**20
MAX_STATE_BYTES = 100_000_000
_WHOLE_AT_EACH_END = BLOCK_BYTES
# Once this much has been sampled, a log is all banners, and only the last of each block is read.
_SAMPLED_BYTES, _MOST_BANNERS = 4 * BLOCK_BYTES, 32
# If nothing is recognised by then, blocks are only sampled, so that a wrong file is refused quickly.
_SEARCHED_BYTES = 64 * BLOCK_BYTES
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\0\ufeff]+")
_LINE_END = re.compile(r"[\r\n]+")
_HEAD_BYTES = 4096
# In a log of no known format, no step can show that the run went on. Only a failure this near its end counts.
_LAST_LINES = 100
_STATE = re.compile(
    rb'(?s)(?:\xef\xbb\xbf)?\s*(?:```\w*\s*)?\{.*"(?:log_history|best_metric|best_model_checkpoint|trial_params)"'
)


class UnknownFormatError(InputError):
    def __init__(self, name: str, why: str = "has no line that Flopsheet knows") -> None:
        names = display.listing([each.name for each in FORMATS.values()], len(FORMATS))
        self.cause = f"{name} {why}."
        super().__init__(
            f"{self.cause} It reads {names}. For any other, give the steps done and the time that they took."
        )


class Scanner:
    def __init__(self, name: str) -> None:
        self.name = name
        self._trackers = [BarTracker(), *(Tracker(each) for each in FORMATS.values() if each.reader)]
        self._failures: dict[Failure, int] = {}  # the last line of each
        self._blocks: deque[bytes] = deque()  # the latest, which may turn out to be the end
        self._waiting = self._taken = self._sampled = self._place = 0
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
        if self._state is None and len(head := self._head) < _HEAD_BYTES:
            self._head += data[: _HEAD_BYTES - len(head)]
            self._state = bytearray(head) if _STATE.match(self._head) else None
        if self._state is not None:
            self._state += data
            check_size(len(self._state), self.name, MAX_STATE_BYTES)
            return
        end = max(data.rfind(b"\n"), data.rfind(b"\r", max(data.rfind(b"\n"), 0))) + 1
        if end:
            self._queue(b"".join((self._rest, memoryview(data)[:end])))
        self._rest = (data[end:] if end else self._rest + data)[-LONGEST_LINE:]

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
        most = _MOST_BANNERS if self._sampled < _SAMPLED_BYTES else 1
        for piece in samples(block, (each.format for each in searched), most) if skim else [block]:
            self._sampled += len(piece) if skim else 0
            self._read(piece, trackers, self._failures)

    def _read(
        self, piece: bytes, trackers: list[Tracker], failures: dict[Failure, int], is_cut: bool = False
    ) -> None:
        text = _ESCAPE.sub("", piece.decode(errors="replace"))
        lines = _LINE_END.split(text)
        crashes = set()
        for failure, index in failures_in(text, lines):
            failures[failure] = max(failures.get(failure, 0), self._place + index)
            crashes.add(index)
        for tracker in trackers:
            log_format = tracker.format
            markers = [m for m in (*log_format.markers, *log_format.banner, *log_format.passing) if m in text]
            wanted = {index for marker in markers for index, line in enumerate(lines) if marker in line}
            for index in sorted(wanted | crashes):
                tracker.take(lines[index][-LONGEST_LINE:], self._place + index, is_cut)
                if index in crashes and isinstance(tracker, BarTracker):
                    tracker.interrupt()
        self._place += len(lines)

    @staticmethod
    def _leader(trackers: list[Tracker]) -> Tracker | None:
        """The format that spoke last."""
        heard = [each for each in trackers if each.has_steps] or [
            each for each in trackers if each.is_recognized
        ]
        return max(heard, key=lambda each: each.known_at, default=None)

    def reading(self) -> Reading:
        """Of all that was fed so far. More may follow."""
        if self._state is not None:
            return self._state_reading(bytes(self._state))
        while self._blocks:
            self._take(skim=False)
        trackers, failures = deepcopy(self._trackers), dict(self._failures)
        self._read(self._rest, trackers, failures, is_cut=True)
        leader = self._leader(trackers)
        causes = [
            failure.cause
            for failure in FAILURES
            if (place := failures.get(failure)) is not None
            and not (leader.survived(failure, place) if leader else place < self._place - _LAST_LINES)
        ]
        if leader:
            leader.finish()
            reading = (
                reading_of_bars(leader, self.name)
                if isinstance(leader, BarTracker)
                else reading_of(leader, self.name)
            )
            return reading.edit(failure=causes[0]) if causes else reading
        if causes:
            return Reading.build(name=self.name[-300:], failure=causes[0])
        if is_compressed(self._head):
            raise UnknownFormatError(self.name, "is compressed, and must be unpacked first")
        if not self._head.strip():
            raise UnknownFormatError(self.name, "is empty")
        raise UnknownFormatError(self.name)

    def _state_reading(self, content: bytes) -> Reading:
        (tracker,) = (Tracker(each) for each in FORMATS.values() if each.read_json)
        assert tracker.format.read_json
        state = read_json(content, self.name, MAX_STATE_BYTES)
        for mark in tracker.format.read_json(state, self.name, tracker.facts):
            tracker.add(mark)
        tracker.finish()
        return reading_of(tracker, self.name)


def read_log(file: IO[bytes], name: str) -> Reading:
    scanner = Scanner(name)
    while data := file.read(BLOCK_BYTES):
        scanner.feed(data)
    return scanner.reading()
