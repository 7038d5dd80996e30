"""Runs another program with no shell, passing on its output, signals and exit status."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, TextIO

_SIGNAL_STATUS = 128  # plus the signal's number, as in a shell
_FORWARDED_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")  # by name, since Windows has no SIGHUP
_MAX_STDERR_BYTES = 65_536


class ChildProcess:
    """One run of a program. `process` stays None if it never started."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self.stderr_head = b""  # the start of its standard error, if that was captured
        self._early_signal = 0  # one that arrived before the child existed

    @contextmanager
    def forward_signals(self) -> Iterator[None]:
        """Pass signals on to the child, so that this process outlives it and can record how it ended."""
        previous_handlers = {}
        # Only the main thread may set handlers.
        if threading.current_thread() is threading.main_thread():
            for number in signal.Signals:
                # Under nohup, SIGHUP is ignored, and the child must inherit that.
                if number.name in _FORWARDED_SIGNALS and signal.getsignal(number) != signal.SIG_IGN:
                    previous_handlers[number] = signal.signal(number, self._forward)
        try:
            yield
        finally:
            for number, handler in previous_handlers.items():
                signal.signal(number, handler)

    def _forward(self, number: int, _frame: object) -> None:
        if self.process is None:
            self._early_signal = number
        # A terminal has already sent Ctrl+C to the child, and a second one would cut its last checkpoint short.
        elif not (number == signal.SIGINT and os.isatty(0)):
            self.process.send_signal(number)

    def run(
        self,
        words: list[str],
        environment: dict[str, str],
        stdin: bytes | None = None,
        on_output_line: Callable[[bytes], None] | None = None,
        capture_stderr: bool = False,
    ) -> int:
        """Return the exit status, or raise OSError if the program cannot start. Other streams are inherited."""
        if self._early_signal:
            return _SIGNAL_STATUS + self._early_signal
        with ExitStack() as stack:
            streams: dict[str, Any] = {}
            if stdin is not None:
                input_file = streams["stdin"] = stack.enter_context(tempfile.TemporaryFile())
                input_file.write(stdin)
                input_file.seek(0)
            if on_output_line:
                streams["stdout"] = subprocess.PIPE
            if capture_stderr:
                streams["stderr"] = subprocess.PIPE
            process = self.process = stack.enter_context(subprocess.Popen(words, env=environment, **streams))
            if self._early_signal:
                process.send_signal(self._early_signal)
            if process.stderr:
                stack.enter_context(ThreadPoolExecutor(1)).submit(self._copy_stderr, process.stderr)
            if process.stdout and on_output_line:
                for line in process.stdout:
                    on_output_line(line)
        if process.returncode < 0:
            return _SIGNAL_STATUS - process.returncode
        return process.returncode

    def _copy_stderr(self, pipe: IO[bytes]) -> None:
        """Copy in chunks, since a progress bar never ends its line."""
        while chunk := os.read(pipe.fileno(), _MAX_STDERR_BYTES):
            self.stderr_head += chunk[: _MAX_STDERR_BYTES - len(self.stderr_head)]
            write_unbuffered(sys.stderr, chunk)


def write_unbuffered(stream: TextIO, content: bytes) -> None:
    """Write a child's output at once. A closed stream is ignored, so that it does not stop the child."""
    with suppress(OSError):
        stream.buffer.write(content)
        stream.flush()
