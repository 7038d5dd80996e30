"""Follows a shell script to list every command that launches work. Nothing is run."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import dropwhile

from tree_sitter import Node

from costcore.base.errors import quoted
from flopsheet.sweeps.found import ask_runs
from flopsheet.sweeps.launches import Command, command_of, inner_script, is_argument
from flopsheet.sweeps.syntax import by_line, by_word, line_of, parse, substitutions, text_of
from flopsheet.sweeps.words import ONE, UNKNOWN, Expander, any_of, first_unknown, unknown

_MAX_SEQ = 10_000
_TESTS = ("test", "[", "false", "grep", "command", "which", "type", "ls", "diff", "let", "read")
_SETS_VARIABLES = ("read", "mapfile", "readarray", "getopts", "let", "printf -v")
# What is sourced or evaluated to set up an environment. A file of the user's own may also set any variable.
_TOOLS_OWN = re.compile(r"activate|conda|mamba|pyenv|modules?\b|lmod|spack|bashrc|profile")
_ENVIRONMENT = re.compile(rf"{_TOOLS_OWN.pattern}|(\b|_|set)(env|environment|setup)(\.sh)?$")
_PRINTS_ONE = re.compile(r"(\$\(|`)\s*(\(|(date|pwd|cd|hostname|dirname|basename|realpath|mktemp|nproc)\b)")


def follow(text: str) -> tuple[list[Command], list[str]]:
    """The launches in order, and the variables that were taken to be unset."""
    shell = _Shell()
    try:
        shell.run(parse(text))
    except RecursionError:
        raise ask_runs(f"Line {shell.line} is nested too deeply to follow.") from None
    return shell.commands, list(shell.expander.defaulted)


class _Shell:
    """Commands are taken to succeed. No condition is evaluated: what depends on one is in doubt."""

    def __init__(self) -> None:
        self.expander = Expander()
        self.commands: list[Command] = []
        self.functions: dict[str, tuple[Node, str]] = {}  # each with the doubt about its definition
        self.doubts: dict[str, str] = {}  # why what follows may not run exactly once, by the keyword at fault
        self.shadowed: dict[str, list[str] | None] = {}  # what the running function's locals hide
        self.succeeded = True  # false after a test, which may go either way
        self.line, self.in_string = 1, False

    @property
    def doubt(self) -> str:
        return next(iter(self.doubts.values()), "")

    def run(self, node: Node) -> None:
        self.expander.spend(20)
        self.line = self.line if self.in_string else line_of(node)
        _HANDLERS.get(node.type, _Shell.children)(self, node)

    def run_text(self, text: str) -> None:
        if source := first_unknown([text]):
            self.hidden(source)
            return
        self.expander.spend(200 + 20 * len(text))
        outer, self.in_string = self.in_string, True
        self.run(parse(text))
        self.in_string = outer

    def hidden(self, source: str) -> None:
        """Shell text that is not in this file."""
        if not _ENVIRONMENT.search(source):
            doubt = f"Line {self.line} runs {quoted(source)}, whose commands are not in the file."
            self.commands.append(Command(self.line, [], doubt, source, multirun=False))
        elif not _TOOLS_OWN.search(source):
            self.forget(" ".join(self.expander.variables.keys() - {"IFS", "PYTHON"}))

    @contextmanager
    def unsure(self, why: str) -> Iterator[None]:
        outermost = bool(why) and "if" not in self.doubts
        if outermost:
            self.doubts["if"] = why
        yield
        if outermost:
            del self.doubts["if"]

    @contextmanager
    def apart(self) -> Iterator[None]:
        """A subshell, whose variables and exits end with it."""
        self.expander.spend(len(self.expander.variables))
        variables, doubts = dict(self.expander.variables), dict(self.doubts)
        yield
        self.expander.variables, self.doubts = variables, doubts

    # Statements

    def children(self, node: Node) -> None:
        for child in node.named_children:
            self.run(child)

    def subshell(self, node: Node) -> None:
        with self.apart():
            self.children(node)

    def pipeline(self, node: Node) -> None:
        for child in node.named_children:
            with self.apart():
                self.run(child)

    def test(self, node: Node) -> None:
        self.children(node)
        self.succeeded = False

    def block(self, node: Node) -> None:
        if node.children[0].type == "((":
            self.forget(text_of(node), ONE)
            self.test(node)
        else:
            self.children(node)

    def branches(self, node: Node) -> None:
        with self.unsure(
            f"is inside the {node.children[0].type} of line {self.line}, whose outcome is not in the file"
        ):
            self.children(node)

    def chain(self, node: Node) -> None:
        left, *_, right = node.named_children
        self.run(left)
        if not self.succeeded:
            with self.unsure("depends on a test, which is not run to be counted"):
                self.run(right)
            self.succeeded = False
        elif any(child.type == "||" for child in node.children):
            with self.apart(), self.unsure("runs only if the command before it fails"):
                self.run(right)
            self.succeeded = True
        else:
            self.run(right)

    def redirected(self, node: Node) -> None:
        # The grammar takes words after `> log` for more files, where bash gives them to the command.
        late = any(len(by_word(each.children_by_field_name("destination"))) > 1 for each in node.children)
        with self.unsure("has arguments after a redirection" if late else ""):
            self.children(node)

    def loop(self, node: Node) -> None:
        line, listed = self.line, node.children_by_field_name("value")
        values = self.words(listed) if listed else self.expander.words('"$@"')
        variable, body = node.child_by_field_name("variable"), node.children[-1]
        name = text_of(variable) if variable else ""
        if node.children[0].type == "for" and name and not first_unknown(values):
            for value in values:
                self.assign(name, [value])
                self.run(body)
        else:
            self.forget(name)
            with self.unsure(f"is in the shell loop of line {line}, whose length is not in the file"):
                self.children(node) if not name else self.run(body)
        for jump in ("break", "continue"):
            self.doubts.pop(jump, None)

    def define(self, node: Node) -> None:
        name = text_of(node.named_children[0])
        self.functions[name] = (node, self.doubt if name in self.functions else "")

    # Variables

    def assign(self, name: str, values: list[str]) -> None:
        before = self.expander.variables.get(name, values)
        if self.doubts and (name not in self.expander.variables or before != values):
            single = len(before) == len(values) == 1
            values = [any_of(before + values, f"${name}") if single else unknown(f"${name}")]
        self.expander.variables[name] = values

    def forget(self, text: str, value: str = "") -> None:
        for name in re.findall(r"[A-Za-z_]\w*", text):
            self.expander.variables[name] = [value or unknown(f"${name}")]

    def assignment(self, node: Node) -> None:
        name, value = text_of(node.children[0]), node.child_by_field_name("value")
        is_array = value is not None and value.type == "array"
        if value is not None and is_array:
            values = self.words(each for each in value.named_children if each.type != "comment")
        else:
            values = [self.expander.text(self.word([value] if value else []))]
        before = self.expander.variables.get(name, [] if is_array else [unknown(f"${name}")])
        if node.children[1].type == "+=":
            values = before + values if is_array else ["".join(before[:1] + values)]
        self.expander.spend(sum(map(len, values)) + len(before))
        self.assign(name, values if is_array else values + before[1:])
        if "[" in name:
            self.forget(name.partition("[")[0])
        self.succeeded = True

    def declaration(self, node: Node) -> None:
        keyword = node.children[0].type
        parts = [each for each in node.named_children if not text_of(each).startswith("-")]
        options = "".join(text_of(each) for each in node.named_children if text_of(each).startswith("-"))
        for part in parts:
            name = text_of(part).partition("=")[0].rstrip("+")
            if keyword in ("local", "declare", "typeset") and "g" not in options:
                self.shadowed.setdefault(name, self.expander.variables.get(name))
            self.run(part)
            is_plain = part.type == "variable_assignment" or (keyword, part.type) == (
                "export",
                "variable_name",
            )
            # Integers, references and tables follow rules of their own, and `local` fails outside a function.
            if options.strip("-agrx") or not is_plain or (keyword == "local" and "@" not in self.shadowed):
                self.forget(name)

    # Commands

    def words(self, nodes: Iterable[Node]) -> list[str]:
        return [each for word in by_word(nodes) for each in self.expander.words(self.word(word))]

    def word(self, nodes: list[Node]) -> str:
        """Its text, with a variable in place of each substitution."""
        text = ""
        for node in nodes:
            done = 0
            for inner in substitutions(node):
                name = f"__output{inner.id}"
                self.expander.variables[name] = [self.output(inner)]
                # The grammar may count the spaces before it as its own.
                start = inner.end_byte - len((inner.text or b"").lstrip()) - node.start_byte
                text += f"{text_of(node, done, start)}${{{name}}}"
                done = inner.end_byte - node.start_byte
            text += text_of(node, done)
        return text

    def output(self, node: Node) -> str:
        source = text_of(node).strip()
        self.expander.spend(len(source))
        if node.type == "arithmetic_expansion" and re.search(r"=|\+\+|--", source):
            self.forget(source, ONE)
        self.subshell(node)
        if re.match(r"(\$\(|`)\s*seq ", source) and [each.type for each in node.named_children] == [
            "command"
        ]:
            return _seq(self.words(node.named_children[0].named_children)[1:]) or unknown(source)
        return ONE if _PRINTS_ONE.match(source) else unknown(source)

    def command(self, node: Node) -> None:
        for parts in by_line(node):
            self.line = line = self.line if self.in_string else line_of(parts[0])
            settings = [each for each in parts if each.type == "variable_assignment"]
            words = self.words(
                each for each in parts if not each.type.endswith(("assignment", "redirect", "comment"))
            )
            if words and is_argument(words[0]):
                # Pasted overrides, the first of which look like settings.
                words = self.words(settings) + words
            words = list(dropwhile("time".__eq__, words))
            if words and words[0] in self.functions:
                self.call(words, settings)
                continue
            with self.apart() if words else nullcontext():
                for setting in settings:
                    self.run(setting)
            if words:
                self.line = line
                self.simple(words)
                self.succeeded = words[0] not in _TESTS

    def call(self, words: list[str], settings: list[Node]) -> None:
        definition, doubt = self.functions[words[0]]
        names = ["@", *(text_of(each.children[0]) for each in settings)]
        outer, self.shadowed = self.shadowed, {name: self.expander.variables.get(name) for name in names}
        returned = self.doubts.get("return")
        for setting in settings:
            self.run(setting)
        self.expander.variables["@"] = words[1:]
        with self.unsure(doubt):
            self.children(definition)
        for name, before in self.shadowed.items():
            self.expander.variables.pop(name, None)
            if before is not None:
                self.expander.variables[name] = before
        self.shadowed = outer
        if not returned and "return" in self.doubts:
            del self.doubts["return"]
            self.succeeded = False

    def simple(self, words: list[str]) -> None:
        name, arguments = words[0], words[1:]
        if name in ("exit", "return", "break", "continue"):
            self.jump(name, arguments)
        elif name in ("source", "."):
            self.hidden(" ".join(arguments[:1]).replace(UNKNOWN, ""))
        elif name == "eval":
            self.run_text(" ".join(arguments))
        elif name == "trap":
            with self.apart(), self.unsure("runs on a signal"):
                self.run_text(
                    "" if is_argument((arguments or ["-"])[0]) else arguments[0].replace(UNKNOWN, "")
                )
        elif name in _SETS_VARIABLES or " ".join(words[:2]) in _SETS_VARIABLES:
            self.forget(" ".join(arguments))
        elif (
            name == "shift"
            and not arguments
            and not first_unknown(self.expander.variables.get("@", [UNKNOWN * 2]))
        ):
            self.assign("@", self.expander.variables.get("@", [unknown("$@")] * 2)[1:])
        elif name == "shift" or (name == "set" and "--" in arguments):
            self.expander.variables["@"] = [unknown("$@")]
        elif (script := inner_script(words)) is not None:
            with self.apart():
                self.expander.variables = {}
                self.run_text(script)
        elif command := command_of(words, self.line, self.doubt):
            self.commands.append(command)
            if name == "exec":
                self.jump(name, [])

    def jump(self, keyword: str, arguments: list[str]) -> None:
        guards_against_error = keyword == "exit" and "if" in self.doubts and arguments != ["0"]
        if not guards_against_error:
            # `break 2` reaches past its own loop.
            scope = "exit" if arguments and keyword in ("break", "continue") else keyword
            self.doubts.setdefault(scope, f"may be skipped by the {keyword} on line {self.line}")


def _seq(arguments: list[str]) -> str | None:
    """What `seq [-s SEPARATOR] [FIRST [STEP]] LAST` prints, for whole numbers."""
    match = re.fullmatch(r"(?:-s ?(.) )?(?:(\d{1,9}) (?:([1-9]\d{0,8}) )?)?(\d{1,9})", " ".join(arguments))
    numbers = range(int(match[2] or 1), int(match[4]) + 1, int(match[3] or 1)) if match else range(0)
    return (match[1] or "\n").join(map(str, numbers)) if match and len(numbers) <= _MAX_SEQ else None


_HANDLERS: dict[str, Callable[[_Shell, Node], None]] = {
    "command": _Shell.command,
    "variable_assignment": _Shell.assignment,
    "declaration_command": _Shell.declaration,
    "unset_command": _Shell.declaration,
    "function_definition": _Shell.define,
    "list": _Shell.chain,
    "pipeline": _Shell.pipeline,
    "compound_statement": _Shell.block,
    "redirected_statement": _Shell.redirected,
    **dict.fromkeys(("subshell", "command_substitution", "process_substitution"), _Shell.subshell),
    **dict.fromkeys(("test_command", "negated_command"), _Shell.test),
    **dict.fromkeys(("if_statement", "case_statement"), _Shell.branches),
    **dict.fromkeys(("for_statement", "c_style_for_statement", "while_statement"), _Shell.loop),
}
