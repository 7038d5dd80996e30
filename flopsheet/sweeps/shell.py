"""Hydra multirun commands in shell text. The text is split into words and never run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from costcore.base.errors import InputError, quoted
from costcore.planning.sweep import MAX_SWEEPS

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*) | (?P<end>[\n;|&]) | (?P<space>(?:[^\S\n]|\\[ \t]*\n)+)
      | (?P<word>(?:'[^']*'|"(?:\\.|[^"\\])*+"|\\[^\n]|[^\s'"\\;|&])++) | (?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)
_PIECE = re.compile(
    r"""'(?P<single>[^']*)'|"(?P<double>(?:\\.|[^"\\])*+)"|\\(?P<escaped>.)|(?P<bare>[^'"\\]+)""", re.DOTALL
)
_VARIABLE = re.compile(
    r"\\(?P<escaped>[$`\"\\])|\$\{(?P<braced>\w+)\}|\$(?P<name>\w+)|(?P<other>\$[(@*]|\$\{\w+(?::-|\[)|`)"
)
_OVERRIDE = re.compile(r"~[\w./@-]+|[+~]{0,2}[\w.][\w./@-]*=.*", re.DOTALL)
_ONE_VALUE = re.compile("SLURM_.*|HOME|PWD|USER|SCRATCH|TMPDIR")
# After these, -m names a Python module.
_RUNS_MODULES = re.compile(r"(.*/)?(python[\d.]*|torchrun|-[uOB]+)|\$\{?PYTHON\}?")
_MAX_WORD = 100_000


@dataclass(frozen=True)
class Command:
    line: int
    overrides: list[str]
    doubt: str  # why its count cannot be read from the text


def multirun_commands(text: str) -> list[Command]:
    if not re.search(r"(?:^|\s)(?:-m|--multirun)(?:\s|$)|hydra\.mode=", text):
        return []
    commands = []
    variables: dict[str, str] = {}
    loops = 0
    for line, raw in _statements(text):
        if raw[0] in ("for", "while", "until"):
            loops += 1
        elif raw[0] == "done":
            loops -= 1
        unknown: list[str] = []
        words = [_expanded(word, variables, unknown) for word in raw]
        assigned = words[1:] if raw[0] == "export" else words
        if len(assigned) == 1 and (assignment := re.fullmatch(r"(\w+)=(.*)", assigned[0])):
            variables.pop(assignment[1], None)
            if not unknown:
                variables[assignment[1]] = assignment[2]
        if not _is_multirun(words):
            continue
        # Assignments before the program are its environment.
        first = next((place for place, word in enumerate(words) if "=" not in word), 0)
        unknown.clear()
        arguments = [
            word
            for word in raw[first:]
            if "=" in word or word.lstrip("'\"").startswith("~") or word is not raw[first]
        ]
        overrides = [
            each for word in arguments if _OVERRIDE.fullmatch(each := _expanded(word, variables, unknown))
        ]
        doubt = ""
        if loops > 0:
            doubt = f"The command on line {line} is in a shell loop, which is not run to be counted."
        elif unknown:
            doubt = f"The command on line {line} uses {quoted(unknown[0])}, whose value is not in the file."
        commands.append(Command(line, overrides, doubt))
        if len(commands) > MAX_SWEEPS:
            raise InputError(f"It has more than {MAX_SWEEPS} multirun commands, the limit.")
    return commands


def _statements(text: str) -> Iterator[tuple[int, list[str]]]:
    words: list[str] = []
    line = start = 1
    for token in _TOKEN.finditer(text + "\n"):
        if token.lastgroup == "stray":
            raise InputError(f"Line {line} has a quote that is never closed.")
        if token.lastgroup == "word":
            start = start if words else line
            words.append(token[0])
        elif token.lastgroup == "end" and words:
            yield start, words
            words = []
        line += token[0].count("\n")
    if words:
        yield start, words


def _expanded(word: str, variables: dict[str, str], unknown: list[str]) -> str:
    """The word without its shell quoting, and with the variables that the script itself sets."""
    size = 0

    def value(match: re.Match[str]) -> str:
        nonlocal size
        name = match["braced"] or match["name"]
        if name in variables:
            size += len(variables[name])
            if size > _MAX_WORD:
                raise InputError(f"A shell variable grows past {_MAX_WORD:,} characters, the limit.")
            return variables[name]
        if not match["escaped"] and not (name and _ONE_VALUE.fullmatch(name)):
            unknown.append(match[0])
        return match["escaped"] or match[0]

    def piece(match: re.Match[str]) -> str:
        text = match[str(match.lastgroup)]
        return _VARIABLE.sub(value, text) if match.lastgroup in ("double", "bare") else text

    return _PIECE.sub(piece, word)


def _is_multirun(words: list[str]) -> bool:
    return any(
        word == "--multirun"
        or word.upper() == "HYDRA.MODE=MULTIRUN"
        or (word == "-m" and not _RUNS_MODULES.fullmatch(before))
        for before, word in zip(["", *words], words, strict=False)
    ) and any(_OVERRIDE.fullmatch(word) for word in words)
