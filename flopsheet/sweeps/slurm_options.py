"""Slurm's options, from #SBATCH lines, a command line or the environment, by Slurm's own rules."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from costcore.base import display
from costcore.base.errors import InputError, quoted
from flopsheet.sweeps.slurm_programs import SBATCH, SRUN, Program

_MAX_CHARS = 20_000
_ALIASES = {"tasks-per-node": "ntasks-per-node", "ntasks-per-tres": "ntasks-per-gpu"}
_DIRECTIVE = re.compile(r"#SBATCH|#SLURM(?=\s+-)")
_QUOTED = r""""(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'"""
_WORD = re.compile(rf"""\s*+((?:{_QUOTED}|\\\S?|[^\s#"'\\])*+)""")


class SbatchOption(NamedTuple):
    name: str
    value: str
    line: int  # 0 for the command line or the environment

    @property
    def word(self) -> str:
        """The option as one word of a command line."""
        return f"--{self.name}={self.value}" if self.value else f"--{self.name}"

    def __str__(self) -> str:
        return f"{quoted(self.word)} {_place(self.line)}"


Options = dict[str, SbatchOption]


class Unclear(Exception):
    """Why the directives do not give a figure. The user can then give it."""

    @classmethod
    def value_of(cls, option: SbatchOption) -> "Unclear":
        return cls(f"{option} cannot be read as a count. Variables are not expanded in directives.")


def takes_value(word: str) -> bool:
    """Return whether the next word is the value of this option of srun."""
    name = SRUN.short_options.get(word.removeprefix("-"), word.removeprefix("--"))
    return SRUN.needs_value.get(name, False)


def components(text: str) -> tuple[list[Options], list[int]]:
    """The options of each part of the job, and the #SBATCH lines that Slurm takes for comments."""
    parts: list[deque[tuple[str, int]]] = [deque()]
    ignored: list[int] = []
    in_body, room = False, _MAX_CHARS
    for number, line in enumerate(text.split("\n"), start=1):
        in_body = in_body or line.lstrip()[:1] not in ("", "#")
        if in_body or not (directive := _DIRECTIVE.match(line)):
            if _DIRECTIVE.match(line.lstrip()):
                ignored.append(number)
            continue
        if (room := room - len(line)) < 0:
            raise InputError(f"Its directives are longer than {_MAX_CHARS:,} characters, the limit.")
        for word in _words(line[directive.end() :], number):
            if word.lower() in ("hetjob", "packjob"):
                parts.append(deque())
                break
            parts[-1].append((word, number))
    # A later option replaces an earlier one.
    return [{option.name: option for option in _options(words, SBATCH)} for words in parts], ignored


def leading_options(words: Sequence[str], program: Program) -> Iterator[list[str]]:
    """Yield the options that a command line starts with: one word each, or two if the value is separate."""
    remaining = deque(words)
    while remaining and re.match(r"-[^-]|--.", remaining[0]):
        word = remaining.popleft()
        if remaining and _owns_next_word(word, remaining[0], program):
            yield [word, remaining.popleft()]
        else:
            yield [word]


def _owns_next_word(word: str, next_word: str, program: Program) -> bool:
    if not word.startswith("--"):
        # Short flags may be joined, and the first that can have a value takes the rest of the word.
        flags, last = word[1:-1], word[-1]
        needs_value = program.needs_value.get(program.short_options.get(last, ""), False)
        return needs_value and program.letters_with_value.isdisjoint(flags)
    if "=" in word:
        return False
    name = _spelled_out(word[2:], 0, program)
    if name not in program.needs_value and not next_word.startswith("-"):
        raise InputError(
            f"{quoted(word)} is not one of {program.name}'s own options, so {quoted(next_word)} may be its "
            f"value. If it is, join the two with =. If not, put -- between them."
        )
    return program.needs_value.get(name, False)


def from_words(words: Iterable[str], program: Program) -> Options:
    """Return the options in these words of a command line. A later one replaces an earlier one."""
    return {option.name: option for option in _options(deque((word, 0) for word in words), program)}


def from_environment(variables: Mapping[str, str], program: Program) -> Options:
    """Return the options that the program takes from environment variables."""
    return {
        name: SbatchOption(name, variables[variable], 0)
        for variable, name in program.variables.items()
        if variable in variables
    }


def _place(line: int) -> str:
    return f"on line {line}" if line else "in the command or its environment"


def _words(text: str, line: int) -> Iterator[str]:
    """A backslash escapes within either quote, and # starts a comment even within a word."""
    for match in _WORD.finditer(text):
        if text[match.end() : match.end() + 1] in ("'", '"'):
            raise InputError(f"Line {line} has a quote that is never closed.")
        bare = re.sub(rf"\\.|({_QUOTED})", lambda piece: piece[1][1:-1] if piece[1] else piece[0], match[1])
        if not (word := re.sub(r"\\(.?)", r"\1", bare)):
            return
        yield word


def _options(words: deque[tuple[str, int]], program: Program) -> Iterator[SbatchOption]:
    while words:
        word, line = words.popleft()
        if long := re.fullmatch(r"--([^=]+)(?:=(.*))?", word, re.DOTALL):
            name, value = _spelled_out(long[1], line, program), long[2]
        elif word.startswith("-") and word[1:2] in program.short_options:
            name, value = program.short_options[word[1]], word[2:] or None
            if value and word[1] not in program.letters_with_value:
                words.appendleft((f"-{value}", line))
                value = None
        else:
            raise InputError(
                f"{quoted(word)} {_place(line)} is no option, so {program.name} would refuse it."
            )
        # A plugin's option is taken to own a word that follows it.
        if value is None and program.needs_value.get(name, bool(words) and not words[0][0].startswith("-")):
            if not words:
                raise InputError(f"{quoted(word)} {_place(line)} has no value.")
            value = words.popleft()[0]
        yield SbatchOption(_ALIASES.get(name, name), value or "", line)


def _spelled_out(name: str, line: int, program: Program) -> str:
    """Return the option that starts with this name. Any other name stays, since a site's plugins add options."""
    if name in program.needs_value:
        return name
    fitting = [option for option in program.needs_value if option.startswith(name)]
    if len(fitting) > 1:
        meanings = display.listing([f"--{option}" for option in fitting], 8)
        raise InputError(
            f"--{name} {_place(line)} is the start of {meanings}, so {program.name} would refuse it."
        )
    return fitting[0] if fitting else name
