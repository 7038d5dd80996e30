"""One parser for Slurm's options, whether they are on #SBATCH lines or on a command line.

Slurm uses GNU getopt_long. Python's getopt and argparse cannot read options such as `--exclusive[=user]`, whose
value is optional and must be in the same word.
"""

import re
import shlex
from collections import deque
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.sweeps.slurm_programs import SBATCH, Program

ON_COMMAND_LINE = "on the command line"

_MAX_DIRECTIVE_CHARS = 20_000
_ALIASES = {"tasks-per-node": "ntasks-per-node", "ntasks-per-tres": "ntasks-per-gpu"}
_DANGLING_BACKSLASH = re.compile(r"(?<!\\)((?:\\\\)*+)\\(?!\S)")
_DIRECTIVE = re.compile(r"#SBATCH|#SLURM(?=\s+-)")


class SlurmOption(NamedTuple):
    """An option under its full long name. `location` is a phrase for messages, such as "on line 3"."""

    name: str
    value: str
    location: str

    @property
    def word(self) -> str:
        """The option as one word of a command line."""
        if self.value or SBATCH.needs_value.get(self.name):
            return f"--{self.name}={self.value}"
        return f"--{self.name}"

    def __str__(self) -> str:
        return f"{quoted(self.word)} {self.location}"


Options = dict[str, SlurmOption]  # by long name
Words = deque[tuple[str, str]]  # each word with its location


def parse_directives(script: str) -> tuple[list[Options], list[int]]:
    """Return the options of each component of a job, and the numbers of the #SBATCH lines that Slurm ignores.

    Only a heterogeneous job has more than one component.
    """
    components: list[Words] = [deque()]
    ignored_lines = []
    in_body, chars = False, 0
    for number, line in enumerate(script.split("\n"), start=1):
        in_body = in_body or line.lstrip()[:1] not in ("", "#")
        directive = _DIRECTIVE.match(line)
        if in_body or not directive:
            if _DIRECTIVE.match(line.lstrip()):
                ignored_lines.append(number)
            continue
        chars += len(line)
        if chars > _MAX_DIRECTIVE_CHARS:
            raise InputError(f"Its directives exceed the limit of {_MAX_DIRECTIVE_CHARS:,} characters.")
        for word in _split_directive(line[directive.end() :], number):
            if word.lower() in ("hetjob", "packjob"):
                components.append(deque())
                break
            components[-1].append((word, f"on line {number}"))
    # A later option replaces an earlier one.
    options = [{option.name: option for option in take_options(words, SBATCH)} for words in components]
    for leftover in components:
        if leftover:
            word, location = leftover[0]
            raise InputError(f"{quoted(word)} {location} is not an option, so sbatch would reject it.")
    return options, ignored_lines


def _split_directive(text: str, line_number: int) -> Iterator[str]:
    """Yield the words of a directive. Unlike a shell, sbatch cannot escape a space, and stops at an empty word."""
    lexer = shlex.shlex(_DANGLING_BACKSLASH.sub(r'\1""', text), posix=True)
    lexer.whitespace_split = True
    lexer.whitespace += "\f\v"
    lexer.escapedquotes = "'\""
    try:
        yield from takewhile(bool, lexer)
    except ValueError:
        raise InputError(f"Line {line_number} has a quote that is never closed.") from None


def take_options(words: Words, program: Program) -> Iterator[SlurmOption]:
    """Yield the options at the start of `words`, removing them from it."""
    while words and re.match(r"-[^-]|--.", words[0][0]):
        word, location = words.popleft()
        if word.startswith("--"):
            prefix, _, value = word[2:].partition("=")
            name = _expand_prefix(prefix, location, program)
            has_value = "=" in word
        elif word[1] in program.short_options:
            name, value = program.short_options[word[1]], word[2:]
            if value and word[1] not in program.letters_with_value:  # joined flags, as in -vH
                words.appendleft((f"-{value}", location))
                value = ""
            has_value = bool(value)
        else:
            raise InputError(f"{quoted(word)} {location} is not an option of {program.name}.")
        # A plugin's option takes the next word, unless that is another option.
        is_plugin_value = bool(words) and not words[0][0].startswith("-")
        if not has_value and program.needs_value.get(name, is_plugin_value):
            if not words:
                raise InputError(f"{quoted(word)} {location} has no value.")
            value, _ = words.popleft()
            if name not in program.needs_value and location == ON_COMMAND_LINE:
                raise InputError(
                    f"{quoted(word)} is not one of {program.name}'s own options, so {quoted(value)} may be its "
                    "value. If it is, join the two with =. If not, put -- between them."
                )
        yield SlurmOption(_ALIASES.get(name, name), value, location)


def _expand_prefix(prefix: str, location: str, program: Program) -> str:
    """Return the option that this abbreviates. An unknown name is kept, since a site's plugins add options."""
    matches = [name for name in program.needs_value if name.startswith(prefix)]
    if prefix in matches or not matches:
        return prefix
    if len(matches) > 1:
        meanings = display.listing([f"--{name}" for name in matches], 8, last="or")
        raise InputError(f"--{prefix} {location} could mean {meanings}, so {program.name} would reject it.")
    return matches[0]
