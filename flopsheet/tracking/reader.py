"""Reads a log of any size and format in constant memory, and returns its summary.

The first and last megabytes are read line by line. In each block between them, only banners and a few steps are read.
"""

import codecs
import json
import re
from collections import deque
from collections.abc import Sequence
from copy import deepcopy
from typing import IO

from costcore.base import display
from costcore.base.documents import check_size
from costcore.base.errors import InputError
from flopsheet.files.archives import is_compressed
from flopsheet.files.questions import Question
from flopsheet.files.text import read_json
from flopsheet.tracking.bars.choice import summarize_bars
from flopsheet.tracking.bars.parser import BarParser
from flopsheet.tracking.failures import FAILURES, Failure, find_failures, find_lines
from flopsheet.tracking.formats import FORMATS
from flopsheet.tracking.parser import LineParser
from flopsheet.tracking.sampling import MAX_LINE_BYTES, sample_block
from flopsheet.tracking.summary import LogSummary, summarize
from flopsheet.tracking.trainer_state import parse_trainer_state

BLOCK_BYTES = 2**20
MAX_STATE_BYTES = 100_000_000
# Once this many bytes have been sampled, the log is full of banners, and only the last of each block is read.
_MAX_SAMPLED_BYTES, _MAX_BANNERS = 4 * BLOCK_BYTES, 32
# If no format is recognized by then, only the end of each block is read, so that a wrong file is rejected quickly.
_MAX_SEARCHED_BYTES = 32 * BLOCK_BYTES
_HEAD_BYTES = 4096
# In a log of unknown format, no step can show that the run continued. Only a failure this near the end counts.
_LAST_LINES = 100
_ESCAPE_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# One JSON object. ms-swift's logging.jsonl has these keys too, but on its last line.
_STATE_FILE = re.compile(
    rb"(?s)(?:\xef\xbb\xbf)?\s*(?:```\w*\s*)?\{(?![^\n]*\n\{)"
    rb'.*"(?:log_history|best_metric|best_model_checkpoint|trial_params)"'
)
_PREVIEW_CHARS = 2**17
# A comment or a row of a dataset may quote a log.
_QUOTING_LINE = re.compile(
    r'(?m)^(?:[ \t]*# |\{.*"(?:text|content|value|prompt|input|output|question)": ?").*'
)


def read_log(file: IO[bytes], name: str) -> LogSummary:
    """Return the summary of a whole log. Raise a Question about `step` if its format is unknown."""
    reader = LogReader(name)
    while data := file.read(BLOCK_BYTES):
        reader.feed(data)
    return reader.finish()


def looks_like_log(text: str) -> bool:
    """Return whether the text is a trainer_state.json, or has a step in a known format near its start or end."""
    preview = f"{text[:_PREVIEW_CHARS]}\n{text[-_PREVIEW_CHARS:]}\n"
    if '"log_history"' in preview and _STATE_FILE.match(preview.encode(errors="replace")):
        return True
    return LogReader("").finds_progress(_QUOTING_LINE.sub("", preview))


class LogReader:
    """Feeds a log to one parser per format. The format that was recognized last wins."""

    def __init__(self, name: str) -> None:
        self.name = name[-300:]
        self._parsers = [
            BarParser(),
            *(LineParser(log_format) for log_format in FORMATS.values() if log_format.step_pattern),
        ]
        self._failures: dict[Failure, int] = {}  # the last line number of each
        self._blocks: deque[bytes] = deque()  # not parsed yet, because they may be the end of the log
        self._queued_bytes = self._parsed_bytes = self._sampled_bytes = self._line_count = 0
        self.start_file()

    def start_file(self) -> None:
        """Prepare for another file of the same run. An unfinished last line of the previous file is dropped."""
        self._head = self._unfinished_line = b""
        self._decoder: codecs.IncrementalDecoder | None = None
        self._state_file: bytearray | None = None

    def feed(self, data: bytes) -> None:
        """Take the next bytes of the log."""
        # This recognizes UTF-16 and UTF-32 from the first bytes of any text, not only JSON.
        encoding = json.detect_encoding(data)
        if not self._head and not encoding.startswith("utf-8"):
            self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        if self._decoder:
            data = self._decoder.decode(data).encode()
        head = self._head
        if self._state_file is None and len(head) < _HEAD_BYTES:
            self._head += data[: _HEAD_BYTES - len(head)]
            if _STATE_FILE.match(self._head):
                self._state_file = bytearray(head)
        if self._state_file is not None:
            self._state_file += data
            check_size(len(self._state_file), self.name, MAX_STATE_BYTES)
            return

        last_newline = data.rfind(b"\n")
        end = max(last_newline, data.rfind(b"\r", last_newline + 1)) + 1
        if end:
            self._blocks.append(b"".join((self._unfinished_line, memoryview(data)[:end])))
            self._queued_bytes += len(self._blocks[-1])
            self._unfinished_line = b""
            while self._queued_bytes - len(self._blocks[0]) >= BLOCK_BYTES:
                self._parse_block(sample=self._parsed_bytes >= BLOCK_BYTES)
        self._unfinished_line = (self._unfinished_line + data[end:])[-MAX_LINE_BYTES:]

    def finds_progress(self, text: str) -> bool:
        """Read whole lines, and return whether any format has found a step or a trainer's message."""
        self._parse(text.encode(errors="replace"), self._parsers)
        return any(parser.has_steps or parser.recognized_line >= 0 for parser in self._parsers)

    def peek(self) -> LogSummary:
        """Return the summary so far. More bytes may follow."""
        self._parse_queued_blocks()
        return deepcopy(self).finish()

    def finish(self) -> LogSummary:
        """Return the summary. The reader cannot be used afterward."""
        if self._state_file is not None:
            state = read_json(bytes(self._state_file), self.name, MAX_STATE_BYTES)
            return summarize(parse_trainer_state(state, self.name), self.name)
        self._parse_queued_blocks()
        self._parse(self._unfinished_line, self._parsers, may_be_cut=True)
        parser = self._best_parser()
        failure = self._find_fatal_failure(parser)
        if parser:
            parser.flush()
            if isinstance(parser, BarParser):
                return summarize_bars(parser, self.name).edit(failure=failure)
            return summarize(parser, self.name).edit(failure=failure)
        if failure:
            return LogSummary.build(name=self.name, failure=failure)
        if is_compressed(self._head):
            raise InputError(f"{self.name} is compressed. Unpack it first.")
        problem = "has no line that Flopsheet recognizes" if self._head.strip() else "is empty"
        formats = display.listing([log_format.name for log_format in FORMATS.values()], len(FORMATS))
        raise Question(
            f"{self.name} {problem}. Flopsheet reads {formats}. "
            "For any other format, give the steps done and the time so far.",
            "step",
        )

    def _parse_queued_blocks(self) -> None:
        while self._blocks:
            self._parse_block(sample=False)

    def _parse_block(self, sample: bool) -> None:
        block = self._blocks.popleft()
        self._queued_bytes -= len(block)
        self._parsed_bytes += len(block)
        if not sample:
            self._parse(block, self._parsers)
            return
        parsers = searched = self._parsers
        best = self._best_parser()
        if best and best.has_steps:
            parsers = searched = [best]
        elif self._parsed_bytes >= _MAX_SEARCHED_BYTES:
            searched = []
        max_banners = _MAX_BANNERS if self._sampled_bytes < _MAX_SAMPLED_BYTES else 1
        for piece in sample_block(block, (parser.format for parser in searched), max_banners):
            self._sampled_bytes += len(piece)
            self._parse(piece, parsers)

    def _parse(self, data: bytes, parsers: Sequence[LineParser], may_be_cut: bool = False) -> None:
        text = data.decode(errors="replace").replace("\0", "").replace("\ufeff", "").replace("\xa0", " ")
        text = _ESCAPE_CODE.sub("", text)
        lines = [line for line in text.splitlines() if line]
        crashes = set()
        for failure, index in find_failures(text, lines):
            self._failures[failure] = max(self._failures.get(failure, 0), self._line_count + index)
            crashes.add(index)
        for parser in parsers:
            markers = (*parser.format.markers, *parser.format.banner, *parser.format.messages)
            for index in sorted(find_lines(markers, text, lines) | crashes):
                parser.parse_line(lines[index][-MAX_LINE_BYTES:], self._line_count + index, may_be_cut)
                if index in crashes:
                    parser.interrupt()
        self._line_count += len(lines)

    def _best_parser(self) -> LineParser | None:
        """Return the parser that recognized a line last. Those that have found a trainer's steps come first."""
        candidates = [parser for parser in self._parsers if parser.has_steps or parser.is_recognized]
        return max(
            candidates,
            key=lambda parser: (parser.has_steps, parser.is_main_trainer, parser.recognized_line),
            default=None,
        )

    def _find_fatal_failure(self, parser: LineParser | None) -> str:
        """Return the cause of the failure that ended the run, or "" if there is none."""
        for failure in FAILURES:
            if failure not in self._failures:
                continue
            line_number = self._failures[failure]
            survived = line_number < self._line_count - _LAST_LINES
            if parser:
                survived = parser.survived(failure, line_number)
            if not survived:
                return failure.cause
        return ""
