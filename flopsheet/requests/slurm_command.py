"""An sbatch, srun or salloc command, read as Slurm reads it."""

import os
import re
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from costcore.base.errors import InputError, quoted
from flopsheet.files.text import read_file
from flopsheet.ledger.entries import TAG
from flopsheet.sweeps.slurm_options import (
    ON_COMMAND_LINE,
    Options,
    SlurmOption,
    parse_directives,
    take_options,
)
from flopsheet.sweeps.slurm_programs import SBATCH, SRUN, Program

_MAX_SCRIPT_BYTES = 4 * 2**20  # Slurm's default max_script_size
_REQUEST_TAG = re.compile(rf"(?i)\s*\b{TAG}:\w*")


class _Segment(NamedTuple):
    """A command line up to a `:`, which starts the next component of a heterogeneous job."""

    option_words: list[str]
    options: Options
    rest: list[str]  # the script or command, and the colon


class SlurmCommand:
    """A Slurm command with its script and environment.

    Attributes:
        components: The options in force for each component of the job. The command line overrides the
            environment, which overrides the script.
        script: The text of sbatch's script.
        script_path: The script's name on the command line, if it is a file.
        piped_script: What was read from standard input, and must be passed on to sbatch.
        is_quiet: Whether the user told sbatch not to print the job's id. A directive cannot do that.
    """

    def __init__(self, program: Program, arguments: list[str]) -> None:
        self.program = program
        self.script = self.script_path = ""
        self.piped_script: bytes | None = None
        self._segments = list(_split_segments(arguments, program))
        typed = {name: option for segment in self._segments for name, option in segment.options.items()}
        self.is_quiet = program is SBATCH and "quiet" in typed
        if program is SBATCH and not typed.keys() & {"help", "usage", "version"}:
            self._read_script(typed)
        environment = {
            name: SlurmOption(name, os.environ[variable], f"from ${variable}")
            for variable, name in program.variables.items()
            if variable in os.environ
        }
        directives, _ = parse_directives(self.script)
        directives += [{}] * (len(self._segments) - len(directives))
        # The last segment also applies to any further components in the script.
        segments = self._segments + self._segments[-1:] * len(directives)
        self.components = [
            options | environment | segment.options
            for options, segment in zip(directives, segments, strict=False)
        ]

    def has_option(self, *names: str) -> bool:
        """Return whether any component has one of these options."""
        return any(name in options for options in self.components for name in names)

    def build_arguments(self, tag: str, extra_options: list[str]) -> list[str]:
        """Return the arguments, with the tag added to each component's comment and with these extra options."""
        arguments, comment = [], ""
        for segment, options in zip(self._segments, self.components, strict=False):
            if "comment" in options:
                comment = _REQUEST_TAG.sub("", options["comment"].value)
            tagged = f"{comment} {tag}".strip()
            arguments += [*segment.option_words, *extra_options, f"--comment={tagged}", *segment.rest]
        return arguments

    def _read_script(self, typed: Options) -> None:
        """Read the script from --wrap, the named file or standard input."""
        name = next((word for word in self._segments[-1].rest if word != "--"), None)
        if "wrap" in typed:
            self.script = typed["wrap"].value
        elif name is None:
            self.piped_script = sys.stdin.buffer.read()
            self.script = self.piped_script.decode(errors="replace")
        else:
            path = _find_script(name, typed["chdir"].value if "chdir" in typed else "")
            if path.is_fifo() or path.is_char_device():
                raise InputError(
                    f"{quoted(name)} can be read only once. Save the script as a file, or pipe it in with no name."
                )
            self.script = read_file(str(path), _MAX_SCRIPT_BYTES).decode(errors="replace")
            self.script_path = name


def _split_segments(arguments: list[str], program: Program) -> Iterator[_Segment]:
    has_more = True
    while has_more:
        remaining = deque((word, ON_COMMAND_LINE) for word in arguments)
        options = list(take_options(remaining, program))
        end = len(arguments) - len(remaining)
        option_words, rest = arguments[:end], arguments[end:]
        if program is SBATCH and any(option.name == "quiet" for option in options):
            # -Q would hide the job's id from the guard. It may be joined to other flags, so all are rewritten.
            option_words = [option.word for option in options if option.name != "quiet"]
        # Each srun component may have a command. For the others, a colon after the command is its argument.
        has_more = rest[:1] == [":"] or rest[:2] == ["--", ":"] or (program is SRUN and ":" in rest)
        if has_more:
            end = rest.index(":") + 1
            rest, arguments = rest[:end], rest[end:]
        yield _Segment(option_words, {option.name: option for option in options}, rest)


def _find_script(name: str, job_directory: str) -> Path:
    """Return the file that sbatch reads. It looks in the job's directory, on the PATH, and in the current one."""
    if not name.startswith("."):
        for folder in (job_directory, *os.get_exec_path()):
            if os.access(Path(folder, name), os.R_OK):
                return Path(folder, name)
    return Path(name)
