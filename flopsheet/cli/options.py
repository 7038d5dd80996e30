"""What every command shares: flags made from declared inputs, and the shape of an answer."""

import argparse
import re
from collections.abc import Callable, Iterable, Sequence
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

_METAVARS = {"count": "N", "whole": "N", "usd": "USD", "fraction": "F", "hours": "T", "number": "X"}


@dataclass(frozen=True)
class Answer:
    lines: Sequence[str] = ()
    fields: dict[str, Any] = field(default_factory=dict)
    passed: bool = True
    status: int | None = None  # another program's, to pass on


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # No abbreviations: a script that used one would break when a new flag shared its prefix.
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **settings)
        self.subcommands: list[Parser] = []
        self.sections: dict[str, argparse._ArgumentGroup] = {}
        self.takes_a_command = False

    def read(self, words: list[str]) -> argparse.Namespace:
        """A command to run follows the first `--`, and stays word for word as it is."""
        if not self.takes_a_command:
            args = self.parse_args(_join_negative_values(words))
            check_outputs(self.prog, args)
            return args
        split = words.index("--") if "--" in words else len(words)
        if not (command := words[split + 1 :]) and not {"-h", "--help"} & set(words):
            self.error("give the command to run after --")
        return self.parse_args(_join_negative_values(words[:split]), argparse.Namespace(command=command))

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")

    @cached_property
    def _choices(self) -> "argparse._SubParsersAction[Parser]":
        return self.add_subparsers(required=True, metavar="ACTION")

    def add_action(self, name: str, run: Callable[..., "Answer"], help_: str) -> "Parser":
        """A subcommand, whose function arrives as `args.run`."""
        sub = self._choices.add_parser(name, help=help_, description=help_)
        sub.set_defaults(run=run)
        self.subcommands.append(sub)
        return sub

    def flag_for(self, field: str | None) -> str | None:
        """The flag that sets a field, given its path such as `run.tokens` or `axes.2`."""
        flags = {
            action.dest: action.option_strings
            for parser in (self, *self.subcommands)
            for action in parser._actions
        }
        return next((flags[part][0] for part in reversed((field or "").split(".")) if flags.get(part)), None)

    def section(self, title: str) -> argparse._ArgumentGroup:
        """The group of flags under this heading in --help."""
        if title not in self.sections:
            self.sections[title] = self.add_argument_group(title)
        return self.sections[title]

    def add_inputs(self, model: type[Inputs], fields: Iterable[str], title: str | None = None) -> None:
        group = self.section(title) if title else self
        for name in fields:
            declared, default = model.declared(name), model.model_fields[name].default
            metavar = "TEXT"
            if isinstance(declared, Quantity | Choice):
                metavar = (
                    "|".join(declared.options) if isinstance(declared, Choice) else _METAVARS[declared.kind]
                )
            shown = (
                f" Default: {declared.show(default)}."
                if isinstance(default, str | float | int) and default != ""
                else ""
            )
            help_ = f"{declared.label}. {declared.help}{shown}".replace("%", "%%")
            group.add_argument(flag_of(name), metavar=metavar, help=help_)

    def add_output(self, working: bool = True) -> None:
        self.add_argument(
            "--json", action="store_true", help="Print one JSON object, with unrounded numbers."
        )
        if working:
            self.add_argument("--working", action="store_true", help="Show every formula with its values.")


def flag_of(field: str) -> str:
    return f"--{field.replace('_', '-')}"


def given(args: argparse.Namespace, fields: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(args, name) for name in fields if getattr(args, name, None) is not None}


def read_input(model: type[Inputs], name: str, text: object) -> Any:
    """One flag's value on its own, checked as the model would check it."""
    try:
        return model.declared(name).read(text)
    except InputError as error:
        raise InputError(str(error), name) from None


def named_values(pairs: Iterable[str], flag: str, example: str) -> list[tuple[str, str]]:
    """Repeated NAME=VALUE flags."""
    split = [(pair, *pair.rpartition("=")) for pair in pairs]
    for pair, name, _, _ in split:
        if not name:
            raise InputError(f"{flag}: {quoted(pair)} must look like {example}.")
    return [(name, value) for _, name, _, value in split]


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    rows = [[escape_control_codes(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def working_lines(args: argparse.Namespace, steps: Iterable[Step]) -> list[str]:
    return ["", *map(str, steps)] if args.working else []


inert = escape_control_codes


def write_file(path: str, text: str | bytes) -> None:
    try:
        atomic.write(Path(path), text)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def _join_negative_values(words: Sequence[str]) -> list[str]:
    """argparse takes `-7B` for an option; as `--params=-7B` it gets the message that it deserves."""
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(r"--[\w-]+", joined[-1]) and re.match(r"-([\d.$]|inf)", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
