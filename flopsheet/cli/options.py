"""What all commands share: the argument parser, flags for declared inputs, and the form of the output."""

import argparse
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from costcore.base.calculation import Step
from costcore.base.documents import Inputs
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Choice, Quantity
from flopsheet.cli.outputs import check_outputs
from flopsheet.files import atomic
from flopsheet.files.export import escape_control_codes

_BAR_WIDTH = 30
_METAVARS = {"count": "N", "whole": "N", "usd": "USD", "fraction": "F", "hours": "T", "number": "X"}


@dataclass(frozen=True)
class Answer:
    """A command's result: `lines` to print, `fields` for --json, and whether its checks `passed`."""

    lines: Sequence[str] = ()
    fields: dict[str, Any] = field(default_factory=dict)
    passed: bool = True
    status: int | None = None  # an exit status other than 0 or 1, such as a child process's


class Parser(argparse.ArgumentParser):
    """An argument parser that raises InputError, and makes flags from the declarations of a model's inputs."""

    def __init__(self, **settings: Any) -> None:
        # No abbreviations: a script that used one would break when a new flag shared its prefix.
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **settings)
        self.subcommands: list[Parser] = []
        self.sections: dict[str, argparse._ArgumentGroup] = {}
        self.takes_a_command = False

    def read(self, words: list[str]) -> argparse.Namespace:
        """Return the parsed arguments. With `takes_a_command`, the words after `--` become `args.command`."""
        if not self.takes_a_command:
            parse = self.parse_args if self.subcommands else self.parse_intermixed_args
            args = parse(_join_negative_values(words))
            check_outputs(self.prog, args)
            return args
        split = words.index("--") if "--" in words else len(words)
        command = words[split + 1 :]
        if not command and not {"-h", "--help"} & set(words):
            self.error("give the command to run after --")
        return self.parse_args(_join_negative_values(words[:split]), argparse.Namespace(command=command))

    def error(self, message: str) -> NoReturn:
        """Raise an InputError, where argparse would exit."""
        raise InputError(f"{message}. See '{self.prog} --help'.")

    @cached_property
    def _subparsers_action(self) -> "argparse._SubParsersAction[Parser]":
        return self.add_subparsers(required=True, metavar="ACTION")

    def add_subcommand(self, name: str, run: Callable[..., "Answer"], help_: str) -> "Parser":
        """Add a subcommand, and return its parser. `run` becomes `args.run`."""
        sub = self._subparsers_action.add_parser(name, help=help_, description=help_)
        sub.set_defaults(run=run)
        self.subcommands.append(sub)
        return sub

    def flag_for(self, field: str | None) -> str | None:
        """Return the flag that sets a field, given the field's path, such as `run.tokens` or `axes.2`."""
        flags = {
            action.dest: action.option_strings
            for parser in (self, *self.subcommands)
            for action in parser._actions
        }
        return next((flags[part][0] for part in reversed((field or "").split(".")) if flags.get(part)), None)

    def section(self, title: str) -> argparse._ArgumentGroup:
        """Return the group of flags under this heading in --help, creating it if needed."""
        if title not in self.sections:
            self.sections[title] = self.add_argument_group(title)
        return self.sections[title]

    def add_inputs(
        self,
        model: type[Inputs],
        fields: Iterable[str],
        title: str | None = None,
        also: Mapping[str, str] = {},
    ) -> None:
        """Add a flag for each of these fields of the model, under the heading `title` in --help.

        `also` has a second flag for some of the fields.
        """
        group = self.section(title) if title else self
        for name in fields:
            declared, default = model.declared(name), model.model_fields[name].default
            metavar = "TEXT"
            if isinstance(declared, Choice):
                metavar = "|".join(declared.options)
            elif isinstance(declared, Quantity):
                metavar = _METAVARS[declared.kind]
            help_ = f"{declared.label}. {declared.help}"
            if isinstance(default, str | float | int) and default != "":
                help_ += f" Default: {declared.show(default)}."
            flags = filter(None, (also.get(name), flag_name(name)))
            group.add_argument(*flags, dest=name, metavar=metavar, help=help_.replace("%", "%%"))

    def add_output(self, working: bool = True) -> None:
        """Add --json, and --working if the command can show its calculation."""
        self.add_argument(
            "--json", action="store_true", help="Print one JSON object, with unrounded numbers."
        )
        if working:
            self.add_argument("--working", action="store_true", help="Show every formula with its values.")


def flag_name(field: str) -> str:
    """Return a field's flag: `--gpu-hours` for `gpu_hours`."""
    return f"--{field.replace('_', '-')}"


def given_values(args: argparse.Namespace, fields: Iterable[str]) -> dict[str, Any]:
    """Return the values of those fields whose flags were given."""
    return {name: getattr(args, name) for name in fields if getattr(args, name, None) is not None}


def parse_name_value_pairs(pairs: Iterable[str], flag: str, example: str) -> list[tuple[str, str]]:
    """Return the name and value in each use of a repeatable NAME=VALUE flag."""
    values = []
    for pair in pairs:
        name, _, value = pair.rpartition("=")
        if not name:
            raise InputError(f"{flag}: {quoted(pair)} must look like {example}.")
        values.append((name, value))
    return values


def format_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the rows as indented lines with aligned columns."""
    rows = [[escape_control_codes(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def calculation_lines(args: argparse.Namespace, steps: Iterable[Step]) -> list[str]:
    """Return the lines of the calculation if --working was given, and none otherwise."""
    return ["", *map(str, steps)] if args.working else []


def progress_bar(label: str) -> Callable[[float], None]:
    """Return a function that draws a fraction as a bar on a terminal, and erases the bar at 1."""

    def draw(done: float) -> None:
        """Redraw the bar."""
        if sys.stderr.isatty():
            bar = f"{label} [{'#' * round(done * _BAR_WIDTH):{_BAR_WIDTH}}] {done:.0%}"
            print(f"\x1b[K{bar if done < 1 else ''}", end="\r", file=sys.stderr, flush=True)

    return draw


def write_file(path: str, text: str | bytes) -> None:
    """Write an output file atomically, or raise an InputError."""
    try:
        atomic.write(Path(path), text)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def _join_negative_values(words: Sequence[str]) -> list[str]:
    """Rewrite `--params -7B` as `--params=-7B`, since argparse would take `-7B` for a flag."""
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(r"--[\w-]+", joined[-1]) and re.match(r"-([\d.$]|inf)", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
