"""Follows a log that is still being written, and may be truncated or rotated."""

from pathlib import Path
from typing import IO

from costcore.base.errors import InputError
from flopsheet.files.questions import Question
from flopsheet.tracking.reader import BLOCK_BYTES, LogReader
from flopsheet.tracking.summary import LogSummary

_REMEMBERED_BYTES = 256


class LogFollower:
    """Keeps the summary of a growing file up to date. Lines that were read before a rotation still count."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.summary: LogSummary | None = None
        self.problem = f"{path} is empty."  # why there is no summary
        self._reader = LogReader(str(path))
        self._file: IO[bytes] | None = None
        self._offset, self._last_bytes = 0, b""

    def poll(self) -> bool:
        """Read what was added since the last call, and return whether there was anything."""
        has_grown = False
        try:
            has_grown = self._read_latest_file()
            if has_grown:
                self.summary = self._reader.peek()
        except OSError as error:
            self.summary, self.problem = None, f"{self.path} cannot be read: {error.strerror}."
        except Question:
            self.summary, self.problem = None, f"{self.path} has no line that Flopsheet recognizes yet."
        except InputError as error:  # A state file may be half written.
            self.summary, self.problem = None, str(error)
        return has_grown

    def close(self) -> None:
        """Close the file."""
        if self._file:
            self._file.close()

    def _read_latest_file(self) -> bool:
        try:
            latest = self.path.open("rb", buffering=0)
        except FileNotFoundError:
            return self._read_open_file()  # The log is being rotated.
        has_grown = False
        if not self._is_continuation(latest):
            # A renamed file may have received more lines before its writer switched to the new one.
            has_grown = self._read_open_file()
            self._reader.start_file()
            self._offset, self._last_bytes = 0, b""
        self.close()
        self._file = latest
        return self._read_open_file() or has_grown

    def _is_continuation(self, file: IO[bytes]) -> bool:
        """Return whether the file has the last bytes that were read, and if so leave its position after them.

        Its size would not tell: a file may be truncated and outgrow its old size, or be replaced by a longer copy.
        """
        file.seek(self._offset - len(self._last_bytes))
        return file.read(len(self._last_bytes)) == self._last_bytes

    def _read_open_file(self) -> bool:
        start = self._offset
        if self._file and self._is_continuation(self._file):
            while data := self._file.read(BLOCK_BYTES):
                self._reader.feed(data)
                self._offset += len(data)
                self._last_bytes = (self._last_bytes + data[-_REMEMBERED_BYTES:])[-_REMEMBERED_BYTES:]
        return self._offset > start
