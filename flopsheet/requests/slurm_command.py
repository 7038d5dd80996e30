"""An sbatch, srun or salloc command, read as Slurm reads it."""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

from costcore.base.errors import InputError, quoted
from flopsheet.files.text import read_file
from flopsheet.ledger.entries import TAG
from flopsheet.sweeps.slurm_options import Options, components, from_environment, from_words, leading_options
from flopsheet.sweeps.slurm_programs import SBATCH, SRUN, Program

_MAX_SCRIPT_BYTES = 4 * 2**20  # Slurm's default for max_script_size
_ANY_TAG = re.compile(rf"(?i)\s*\b{TAG}:\w*")


class Segment(NamedTuple):
    """A command line up to a `:`, which starts the next part of a heterogeneous job."""

    option_words: list[list[str]]
    options: Options
    rest: list[str]  # the script or command, and the colon


class Script(NamedTuple):
    text: str = ""
    path: str = ""
    piped: bytes | None = None  # what was taken from standard input, and must be passed on to sbatch


@dataclass(frozen=True)
class SlurmCommand:
    program: Program
    segments: list[Segment]
    script: Script
    parts: list[Options]  # the options in force for each part of the job

    @classmethod
    def read(cls, program: Program, arguments: list[str]) -> Self:
        """Return the command with its script and environment. The command line beats both, and variables the script."""
        segments = list(_segments(arguments, program))
        script = _script(segments) if program is SBATCH else Script()
        directives, _ = components(script.text)
        environment = from_environment(os.environ, program)
        # The last segment also applies to every further part of the script.
        count = max(len(segments), len(directives))
        directives += [{}] * (count - len(directives))
        given = segments + segments[-1:] * (count - len(segments))
        parts = [
            part | environment | segment.options for part, segment in zip(directives, given, strict=True)
        ]
        return cls(program, segments, script, parts)

    def has(self, *names: str) -> bool:
        """Return whether any part of the job has one of these options."""
        return any(name in part for part in self.parts for name in names)

    @property
    def is_quiet_sbatch(self) -> bool:
        """Whether the user asked sbatch not to print the job's id. A directive cannot ask that."""
        return self.program is SBATCH and any("quiet" in segment.options for segment in self.segments)

    def arguments_with(self, tag: str, added: list[str]) -> list[str]:
        """Return the arguments with the tag after each part's own comment, and with these options added."""
        arguments, comment = [], ""
        for segment, part in zip(self.segments, self.parts, strict=False):
            if "comment" in part:
                comment = _ANY_TAG.sub("", part["comment"].value)
            for words in segment.option_words:
                arguments += _without_quiet(words) if self.is_quiet_sbatch else words
            arguments += [*added, f"--comment={f'{comment} {tag}'.strip()}", *segment.rest]
        return arguments


def _segments(arguments: list[str], program: Program) -> Iterator[Segment]:
    while True:
        option_words = list(leading_options(arguments, program))
        options = from_words(chain.from_iterable(option_words), program)
        rest = arguments[sum(map(len, option_words)) :]
        # Each of srun's parts may have a command. After another program's, a colon is that command's argument.
        searched = rest if program is SRUN else rest[: 1 + (rest[:1] == ["--"])]
        if ":" not in searched:
            yield Segment(option_words, options, rest)
            return
        end = rest.index(":") + 1
        yield Segment(option_words, options, rest[:end])
        arguments = rest[end:]


def _without_quiet(words: list[str]) -> list[str]:
    """Return one option's words without -Q, which would hide the job's id from the guard."""
    options = from_words(words, SBATCH)
    if options.pop("quiet", None):
        return [option.word for option in options.values()]
    return words


def _script(segments: list[Segment]) -> Script:
    options = {name: option for segment in segments for name, option in segment.options.items()}
    name = next((word for word in segments[-1].rest if word != "--"), None)
    if "wrap" in options:
        return Script(options["wrap"].value)
    if options.keys() & {"help", "usage", "version"}:
        return Script()
    if name is None:
        piped = sys.stdin.buffer.read()
        return Script(piped.decode(errors="replace"), piped=piped)
    path = _find_script(name, options["chdir"].value if "chdir" in options else "")
    if path.is_fifo() or path.is_char_device():
        raise InputError(
            f"{quoted(name)} can be read only once. Save the script as a file, or pipe it in with no name."
        )
    return Script(read_file(str(path), _MAX_SCRIPT_BYTES).decode(errors="replace"), name)


def _find_script(name: str, job_directory: str) -> Path:
    """Return the file that sbatch reads: it looks in the job's directory, on the PATH, and in its own directory."""
    folders = [] if name.startswith(".") else [job_directory, *os.get_exec_path()]
    candidates = (Path(folder, name) for folder in folders)
    return next((path for path in candidates if os.access(path, os.R_OK)), Path(name))
