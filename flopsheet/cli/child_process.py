"""Running another program with no shell, while passing on its output, its signals and its exit status."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, TextIO

SIGNALED = 128  # plus the signal's number, as in a shell
_ERROR_BYTES_KEPT = 65_536


class ChildProcess:
    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self.first_signal = 0
        self.errors = b""  # the start of its standard error, if that was read
        self._missed_signal = 0  # one that came while it was being started

    @contextmanager
    def receiving_signals(self) -> Iterator[None]:
        """Pass signals on to the child, so that this process outlives it and can record how it ended."""
        numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
        if threading.current_thread() is not threading.main_thread():
            numbers = []  # Python gives signals to the main thread alone.
        # Under nohup a hang-up is ignored, and the child inherits that.
        heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
        handlers = {number: signal.signal(number, self._pass_on) for number in heeded}
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def _pass_on(self, number: int, _frame: object) -> None:
        self.first_signal = self.first_signal or number
        if self.process is None:
            self._missed_signal = number
        # A terminal has sent Ctrl+C to the child already, and a second one cuts a trainer's last checkpoint short.
        elif not (number == signal.SIGINT and os.isatty(0)):
            self.process.send_signal(number)

    def run(
        self,
        words: list[str],
        environment: dict[str, str],
        *,
        stdin: bytes | None,
        on_output_line: Callable[[bytes], None] | None,
        reads_errors: bool,
    ) -> int:
        """Return the exit status, or raise OSError if it cannot start. It inherits the streams not given or read."""
        if self.first_signal:
            return SIGNALED + self.first_signal
        with ExitStack() as stack:
            input_file = None
            if stdin is not None:
                input_file = stack.enter_context(tempfile.TemporaryFile())
                input_file.write(stdin)
                input_file.seek(0)
            process = self.process = subprocess.Popen(
                words,
                env=environment,
                stdin=input_file,
                stdout=subprocess.PIPE if on_output_line else None,
                stderr=subprocess.PIPE if reads_errors else None,
            )
            stack.enter_context(process)
            if self._missed_signal:
                process.send_signal(self._missed_signal)
            if process.stderr:
                stack.enter_context(ThreadPoolExecutor(1)).submit(self._copy_errors, process.stderr)
            if process.stdout and on_output_line:
                for line in process.stdout:
                    on_output_line(line)
        return process.returncode if process.returncode >= 0 else SIGNALED - process.returncode

    def _copy_errors(self, pipe: IO[bytes]) -> None:
        """Copy by chunks, since a progress bar ends no line."""
        while chunk := os.read(pipe.fileno(), _ERROR_BYTES_KEPT):
            self.errors += chunk[: _ERROR_BYTES_KEPT - len(self.errors)]
            write_through(sys.stderr, chunk)


def write_through(stream: TextIO, content: bytes) -> None:
    """Write a child's output at once. A closed stream must not stop the child."""
    with suppress(OSError):
        stream.buffer.write(content)
        stream.flush()
