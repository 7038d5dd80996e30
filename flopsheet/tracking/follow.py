"""A log that is still being written, and may be truncated or rotated."""

import os
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO

from costcore.base.errors import InputError
from flopsheet.tracking.reader import BLOCK_BYTES, Scanner, UnknownFormatError
from flopsheet.tracking.summary import Reading

_REMEMBERED_BYTES = 256


class GrowingLog:
    """It only ever reads. What was read before a rotation still counts."""

    def __init__(self, path: Path) -> None:
        self.path, self.scanner = path, Scanner(str(path))
        self._file: IO[bytes] | None = None
        self._offset, self._last_read = 0, b""

    def catch_up(self) -> bool:
        """Whether there was anything new."""
        try:
            latest = self.path.open("rb", buffering=0)
        except FileNotFoundError:
            return self._drain()  # It is being rotated, or the trainer has not begun.
        has_news = False
        if not self._goes_on_in(latest):
            # A renamed file may have had more lines before its writer turned to the new one.
            has_news = self._drain()
            self.scanner.start_file()
            self._offset, self._last_read = 0, b""
        self.close()
        self._file = latest
        return self._drain() or has_news

    def _goes_on_in(self, file: IO[bytes]) -> bool:
        """By content: a file may be truncated and outgrow its old size, or be replaced by a longer copy."""
        file.seek(self._offset - len(self._last_read), os.SEEK_SET)
        return file.read(len(self._last_read)) == self._last_read

    def _drain(self) -> bool:
        before = self._offset
        if self._file and self._goes_on_in(self._file):
            while data := self._file.read(BLOCK_BYTES):
                self.scanner.feed(data)
                self._offset += len(data)
                self._last_read = (self._last_read + data[-_REMEMBERED_BYTES:])[-_REMEMBERED_BYTES:]
        return self._offset > before

    def close(self) -> None:
        if self._file:
            self._file.close()


def readings_of(path: Path, every_seconds: float) -> Iterator[tuple[Reading | str, float]]:
    """Without end, and each with the seconds since the file last grew.

    In place of a reading, why there is none yet: a trainer is starting, or a file is half written.
    """
    found: Reading | str | None = None
    quiet = 0.0
    with closing(GrowingLog(path)) as log:
        while True:
            try:
                if log.catch_up() or found is None:
                    quiet = 0.0
                    found = log.scanner.reading()
            except OSError as error:
                found = f"{path} cannot be read: {error.strerror}."
            except UnknownFormatError as error:
                found = error.cause
            except InputError as error:
                found = str(error)
            yield found, quiet
            time.sleep(every_seconds)
            quiet += every_seconds
