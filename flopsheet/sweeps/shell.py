"""Follows a shell script to list every command that launches work. Nothing is run."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from decimal import Decimal
from itertools import dropwhile

from tree_sitter import Node

from costcore.base.errors import quoted
from flopsheet.sweeps.found import ask_runs
from flopsheet.sweeps.launches import Command, command_of, inner_script, is_argument
from flopsheet.sweeps.shell_syntax import by_line, by_word, line_of, parse, substitutions, text_of
from flopsheet.sweeps.shell_words import ONE, Expander, any_of, first_unknown, shown, unknown

_MAX_SEQ = 10_000
_TESTS = ("test", "[", "false", "grep", "command", "which", "type", "ls", "diff", "let", "read")
_SETS_VARIABLES = ("read", "mapfile", "readarray", "getopts", "let", "printf -v")
# What is sourced or evaluated to set up an environment. A file of the user's own may also set any variable.
_TOOLS_OWN = re.compile(r"activate|conda|mamba|pyenv|modules?\b|lmod|spack|bashrc|profile")
_ENVIRONMENT = re.compile(
    rf"{_TOOLS_OWN.pattern}|(\b|_|set)(env|environment|setup|config|settings|vars|paths?|secrets)(\.sh)?$"
)
_PRINTS_ONE = re.compile(
    r"(\$\(|`)\s*(cd .*(&&|;)\s*)?(date|pwd|hostname|dirname|basename|realpath|mktemp|nproc)\b[^|;&*]*"
)
_COUNTING = re.compile(
    r"for\s*\(\(\s*(?P<name>\w+)\s*=(?P<first>[^;]+);(?P<test>[^;]+);"
    r"\s*(\1\+\+|\+\+\1|\1\s*\+=(?P<step>[^;)]+))\s*\)\)"
)
_SEQ = re.compile(
    r"seq (?:-w )?(?:-s ?(.) )?(?:(N) (?:(N) )?)?(N)".replace("N", r"[0-9]{1,9}(?:\.[0-9]{1,9})?")
)


def follow(text: str) -> tuple[list[Command], list[str]]:
    """The launches in order, and the variables that were taken to be unset."""
    shell = _Shell()
    if re.match(r"#!.*\bzsh", text):
        shell.forget("IFS")  # it splits an unquoted variable by other rules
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
        # Why what follows may not run exactly once, each after the keyword at fault.
        self.doubts: list[tuple[str, str]] = []
        self.shadowed: dict[str, list[str] | None] = {}  # what the running function's locals hide
        self.succeeded = True  # false after a test, which may go either way
        self.line, self.in_string = 1, False

    @property
    def doubt(self) -> str:
        return ", and ".join(why for _, why in self.doubts[:2])

    def in_doubt(self, keyword: str) -> bool:
        return any(each == keyword for each, _ in self.doubts)

    def run(self, node: Node) -> None:
        self.expander.spend(20)
        self.line = self.line if self.in_string else line_of(node)
        _HANDLERS.get(node.type, _Shell.children)(self, node)

    def run_text(self, text: str) -> None:
        if first_unknown(text.split()[:1]):
            self.hidden(shown(text))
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
            self.expander.has_sourced = True

    @contextmanager
    def scope(self, keyword: str, why: str = "") -> Iterator[None]:
        """The doubts that this keyword raises end here. `why` is one to start with."""
        start = len(self.doubts)
        if why:
            self.doubts.append((keyword, why))
        yield
        self.doubts[start:] = [each for each in self.doubts[start:] if each[0] != keyword]

    @contextmanager
    def apart(self) -> Iterator[None]:
        """A subshell, whose variables and exits end with it."""
        self.expander.spend(len(self.expander.variables))
        variables, doubts = dict(self.expander.variables), list(self.doubts)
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

    def case(self, node: Node) -> None:
        with self.scope("if", f"is inside the case of line {self.line}, whose outcome is not in the file"):
            self.children(node)

    def branches(self, node: Node) -> None:
        why = f"is inside the if of line {self.line}, whose outcome is not in the file"
        then = [child.type for child in node.children].index("then")
        for condition in node.children[:then]:
            self.run(condition)
        clauses = [child for child in node.children if child.type.endswith("_clause")]
        body = [child for child in node.children[then:] if not child.type.endswith("_clause")]
        start, arms = len(self.commands), []
        with self.scope("if", why):
            for arm in (body, *(clause.children for clause in clauses)):
                before = len(self.commands)
                for child in arm:
                    self.run(child)
                arms.append(self.commands[before:])
        # Whichever way it goes, as in "resume, or else start", it makes the same single launches.
        if (
            clauses
            and clauses[-1].type == "else_clause"
            and len({tuple((each.program, each.runs) for each in arm) for arm in arms}) == 1
            and all(
                each.doubt == f"Line {each.line} {why}." and not each.multirun
                for each in self.commands[start:]
            )
        ):
            self.commands[start:] = [replace(each, doubt="") for each in arms[0]]

    def chain(self, node: Node) -> None:
        left, *_, right = node.named_children
        self.run(left)
        if not self.succeeded:
            with self.scope("if", "depends on a test, which is not run to be counted"):
                self.run(right)
            self.succeeded = False
        elif any(child.type == "||" for child in node.children):
            with self.apart(), self.scope("if", "runs only if the command before it fails"):
                self.run(right)
            self.succeeded = True
        else:
            self.run(right)

    def redirected(self, node: Node) -> None:
        # The grammar takes words after `> log` for more files, where bash gives them to the command.
        late = any(len(by_word(each.children_by_field_name("destination"))) > 1 for each in node.children)
        with self.scope("if", "has arguments after a redirection" if late else ""):
            self.children(node)

    def loop(self, node: Node) -> None:
        why = f"is in the shell loop of line {self.line}, whose length is not in the file"
        with self.scope("break"):
            if not (self.listing_loop(node) or self.counting_loop(node)):
                with self.scope("if", why), self.scope("continue"):
                    self.children(node)

    def listing_loop(self, node: Node) -> bool:
        """Follows `for NAME in WORDS`, if that is what it is and the words are known."""
        if not (variable := node.child_by_field_name("variable")):
            return False
        listed = node.children_by_field_name("value")
        values = self.words(listed) if listed else self.expander.words('"$@"')
        if node.children[0].type != "for" or first_unknown(values):
            self.forget(text_of(variable))
            return False
        for value in values:
            self.turn(node, text_of(variable), value)
        return True

    def counting_loop(self, node: Node) -> bool:
        """Follows `for ((i=0; i<N; i++))` for as long as its numbers are known."""
        if not (head := _COUNTING.match(text_of(node, end=200))):
            return False
        name, number = head["name"], self.expander.number
        self.assign(name, [number(head["first"])])
        while (more := number(head["test"])) == "1":
            self.turn(node, name, number(name))
            self.assign(name, [number(f"{name} + {head['step'] or 1}")])
        return more == "0"

    def turn(self, loop: Node, name: str, value: str) -> None:
        self.assign(name, [value])
        with self.scope("continue"):
            self.run(loop.children[-1])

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
        name, value = text_of(node.children[0]), node.children_by_field_name("value")
        if is_array := any(each.type == "array" for each in value):
            values = self.words(each for each in value[0].named_children if each.type != "comment")
        else:
            values = [self.expander.text(self.word(value))]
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
        options = "".join(text_of(each) for each in node.named_children if text_of(each).startswith("-"))
        for part in (each for each in node.named_children if not text_of(each).startswith("-")):
            name = text_of(part).partition("=")[0].rstrip("+")
            if keyword in ("local", "declare", "typeset") and "g" not in options:
                self.shadowed.setdefault(name, self.expander.variables.get(name))
            self.run(part)
            is_plain = part.type == "variable_assignment" or (keyword == "export" and name.isidentifier())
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
        self.subshell(node)
        if node.type == "arithmetic_expansion":
            if re.search(r"=|\+\+|--", source):
                self.forget(source, ONE)
            return self.expander.number(source[2:-1])
        inside = [each.type for each in node.named_children]
        if inside == ["command"] and re.match(r"(\$\(|`)\s*seq ", source):
            return _seq(self.words(node.named_children[0].named_children)) or unknown(source)
        return ONE if len(source) < 300 and _PRINTS_ONE.fullmatch(source) else unknown(source)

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
        for setting in settings:
            self.run(setting)
        self.expander.variables["@"] = words[1:]
        with self.scope("return"), self.scope("if", doubt):
            self.children(definition)
            self.succeeded &= not self.in_doubt("return")
        for name, before in self.shadowed.items():
            self.expander.variables.pop(name, None)
            if before is not None:
                self.expander.variables[name] = before
        self.shadowed = outer

    def simple(self, words: list[str]) -> None:
        name, arguments = words[0], words[1:]
        if name in ("exit", "return", "break", "continue"):
            self.jump(name, arguments)
        elif name in ("source", "."):
            self.hidden(shown(" ".join(arguments[:1])))
        elif name == "eval":
            self.run_text(" ".join(arguments))
        elif name == "trap" and arguments and not is_argument(arguments[0]):
            with self.apart(), self.scope("if", "runs on a signal"):
                self.run_text(arguments[0])
        elif name in _SETS_VARIABLES or " ".join(words[:2]) in _SETS_VARIABLES:
            self.forget(" ".join(arguments))
        elif name == "shift" or (name == "set" and "--" in arguments):
            given = self.expander.variables.get("@", [unknown("$@")])
            self.assign("@", [unknown("$@")] if arguments or first_unknown(given) else given[1:])
        elif (script := inner_script(words)) is not None:
            with self.apart():
                self.expander.variables = {}
                self.run_text(script)
        elif command := command_of(words, self.line, self.doubt):
            self.commands.append(command)
            if name == "exec":
                self.jump(name, [])

    def jump(self, keyword: str, arguments: list[str]) -> None:
        guards_against_error = keyword == "exit" and self.in_doubt("if") and arguments != ["0"]
        # `break 2` reaches past its own loop.
        scope = "exit" if arguments and keyword in ("break", "continue") else keyword
        if not guards_against_error and not self.in_doubt(scope):
            self.doubts.append((scope, f"may be skipped by the {keyword} on line {self.line}"))


def _seq(words: list[str]) -> str | None:
    """What `seq [-s SEPARATOR] [FIRST [STEP]] LAST` prints."""
    if not (match := _SEQ.fullmatch(" ".join(words))):
        return None
    first, step, last = (Decimal(each or 1) for each in match.groups()[1:])
    if not step or not 0 <= (last - first) / step < _MAX_SEQ:
        return None
    return (match[1] or "\n").join(f"{first + n * step:f}" for n in range(int((last - first) / step) + 1))


_HANDLERS: dict[str, Callable[[_Shell, Node], None]] = {
    "command": _Shell.command,
    "variable_assignment": _Shell.assignment,
    "declaration_command": _Shell.declaration,
    "unset_command": _Shell.declaration,
    "function_definition": _Shell.define,
    "if_statement": _Shell.branches,
    "case_statement": _Shell.case,
    "list": _Shell.chain,
    "pipeline": _Shell.pipeline,
    "compound_statement": _Shell.block,
    "redirected_statement": _Shell.redirected,
    **dict.fromkeys(("subshell", "command_substitution", "process_substitution"), _Shell.subshell),
    **dict.fromkeys(("test_command", "negated_command"), _Shell.test),
    **dict.fromkeys(("for_statement", "c_style_for_statement", "while_statement"), _Shell.loop),
}
