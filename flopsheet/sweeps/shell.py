"""Follows a shell script, without running it, to list every command that launches work."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from itertools import dropwhile
from typing import NamedTuple

from tree_sitter import Node

from costcore.base import display
from costcore.base.errors import quoted
from flopsheet.sweeps.launches import Launch, is_argument, is_inline_script, parse_launch
from flopsheet.sweeps.parsed_sweep import ask_runs
from flopsheet.sweeps.shell_syntax import (
    find_substitutions,
    get_line,
    get_text,
    group_by_line,
    group_by_word,
    parse_shell,
)
from flopsheet.sweeps.shell_words import (
    SINGLE_VALUE,
    Expander,
    find_unknown,
    mark_unknown,
    merge_alternatives,
    show_word,
)

_MAX_SEQ_LENGTH = 10_000
# Commands whose exit status is used as a condition.
_TEST_COMMANDS = ("test", "[", "false", "grep", "command", "which", "type", "ls", "diff", "let", "read")
# Files that are sourced to set up an environment. The user's own may also set any variable.
_TOOL_ENVIRONMENT = re.compile(r"activate|conda|mamba|pyenv|modules?\b|lmod|spack|bashrc|profile")
_USER_ENVIRONMENT = re.compile(
    r"(\b|_|set)(env|environment|setup|config|settings|vars|paths?|secrets)(\.sh)?$"
)
_PRINTS_ONE_VALUE = re.compile(
    r"(\$\(|`)\s*(cd .*(&&|;)\s*)?(date|pwd|hostname|dirname|basename|realpath|mktemp|nproc)\b[^|;&*]*"
)
_COUNTING_LOOP = re.compile(
    r"for\s*\(\(\s*(?P<name>\w+)\s*=(?P<first>[^;]+);(?P<test>[^;]+);"
    r"\s*(\1\+\+|\+\+\1|\1\s*\+=(?P<step>[^;)]+))\s*\)\)"
)
_SEQ = re.compile(
    r"seq (?:-w )?(?:-s ?(.) )?(?:(N) (?:(N) )?)?(N)".replace("N", r"[0-9]{1,9}(?:\.[0-9]{1,9})?")
)


def list_launches(text: str, environment: Mapping[str, str] | None = None) -> tuple[list[Launch], list[str]]:
    """Return a script's launches in order, and notes on what was assumed."""
    interpreter = _Interpreter()
    interpreter.variables |= {name: [value] for name, value in (environment or {}).items()}
    if re.match(r"#!.*\bzsh", text):
        interpreter.forget("IFS")  # zsh splits an unquoted variable by other rules.
    try:
        interpreter.visit(parse_shell(text))
    except RecursionError:
        raise ask_runs(f"Line {interpreter.line} is nested too deeply to follow.") from None
    names = [f"${name}" for name in interpreter.assumed_unset]
    if len(names) > 1:
        return interpreter.launches, [
            f"{display.listing(names)} are assumed to be unset, so their defaults are used."
        ]
    return interpreter.launches, [f"{name} is assumed to be unset, so its default is used." for name in names]


class _Condition(NamedTuple):
    """A reason why the current command may not run exactly once."""

    keyword: str  # if, break, continue, return or exit; it decides where the condition ends
    reason: str


class _Interpreter(Expander):
    """Walks a syntax tree as Bash would run it.

    Commands are assumed to succeed. Tests are never evaluated, so a launch that depends on one is uncertain.
    """

    def __init__(self) -> None:
        super().__init__()
        self.launches: list[Launch] = []
        # Each function's definition, and why it may not be the one in force.
        self.functions: dict[str, tuple[Node, str]] = {}
        self.conditions: list[_Condition] = []
        self.shadowed: dict[str, list[str] | None] = {}  # the values that the current function's locals hide
        self.last_succeeded = True  # false after a test, which may go either way
        self.line = 1
        self.in_string = False  # inside eval, trap or bash -c, whose line numbers are not the file's

    @property
    def uncertainty(self) -> str:
        """Why the current command may not run exactly once, or an empty string."""
        return ", and ".join(condition.reason for condition in self.conditions[:2])

    def is_under(self, keyword: str) -> bool:
        """Return whether the current command depends on a condition from this keyword."""
        return any(condition.keyword == keyword for condition in self.conditions)

    @contextmanager
    def scope(self, keyword: str, reason: str = "") -> Iterator[None]:
        """Remove this keyword's conditions at the end of the block. With a reason, start the block under one."""
        start = len(self.conditions)
        if reason:
            self.conditions.append(_Condition(keyword, reason))
        yield
        self.conditions[start:] = [item for item in self.conditions[start:] if item.keyword != keyword]

    @contextmanager
    def subshell(self) -> Iterator[None]:
        """Undo the block's assignments and exits at its end."""
        self.count_work(len(self.variables))
        variables, conditions = dict(self.variables), list(self.conditions)
        yield
        self.variables, self.conditions = variables, conditions

    # Statements

    def visit(self, node: Node) -> None:
        """Follow one node of the syntax tree."""
        self.count_work(20)
        self._move_to(node)
        match node.type:
            case "command":
                for nodes in group_by_line(node):
                    self._visit_command(nodes)
            case "variable_assignment":
                self._visit_assignment(node)
            case "declaration_command" | "unset_command":
                self._visit_declaration(node)
            case "function_definition":
                name = get_text(node.named_children[0])
                self.functions[name] = (node, self.uncertainty if name in self.functions else "")
            case "if_statement":
                self._visit_if(node)
            case "case_statement":
                with self.scope(
                    "if", f"is inside the case on line {self.line}, whose outcome is not in the file"
                ):
                    self._visit_all(node.named_children)
            case "list":
                self._visit_and_or(node)
            case "for_statement" | "c_style_for_statement" | "while_statement":
                self._visit_loop(node)
            case "pipeline":
                for child in node.named_children:
                    with self.subshell():
                        self.visit(child)
            case "subshell" | "command_substitution" | "process_substitution":
                with self.subshell():
                    self._visit_all(node.named_children)
            case "redirected_statement" if _has_words_after_redirect(node):
                with self.scope("if", "has arguments after a redirection"):
                    self._visit_all(node.named_children)
            case "test_command" | "negated_command":
                self._visit_all(node.named_children)
                self.last_succeeded = False
            case "compound_statement" if node.children[0].type == "((":
                self.forget(get_text(node), SINGLE_VALUE)
                self._visit_all(node.named_children)
                self.last_succeeded = False
            case _:
                self._visit_all(node.named_children)

    def _visit_all(self, nodes: list[Node]) -> None:
        for node in nodes:
            self.visit(node)

    def _move_to(self, node: Node) -> None:
        if not self.in_string:
            self.line = get_line(node)

    def _visit_string(self, text: str) -> None:
        """Follow the shell text given to eval, trap or bash -c."""
        if find_unknown(text.split()[:1]):
            self._source(show_word(text))
            return
        self.count_work(200 + 20 * len(text))
        was_in_string, self.in_string = self.in_string, True
        self.visit(parse_shell(text))
        self.in_string = was_in_string

    def _source(self, name: str) -> None:
        """Account for shell text that is not in this file."""
        if _TOOL_ENVIRONMENT.search(name):
            return
        if _USER_ENVIRONMENT.search(name):
            self.forget(" ".join(self.variables.keys() - {"IFS", "PYTHON"}))
            self.has_sourced_file = True
        else:
            uncertainty = f"runs {quoted(name)}, whose commands are not in the file"
            self.launches.append(Launch(self.line, name, [], uncertainty))

    def _visit_if(self, node: Node) -> None:
        reason = f"is inside the if on line {self.line}, whose outcome is not in the file"
        then = [child.type for child in node.children].index("then")
        self._visit_all(node.children[:then])
        clauses = [child for child in node.children if child.type.endswith("_clause")]
        body = [child for child in node.children[then:] if not child.type.endswith("_clause")]
        start = len(self.launches)
        outcomes = set()
        with self.scope("if", reason):
            for branch in (body, *(clause.children for clause in clauses)):
                branch_start = len(self.launches)
                self._visit_all(branch)
                last_branch = self.launches[branch_start:]
                outcomes.add(tuple((launch.program, launch.runs) for launch in last_branch))
        # The count is certain if every branch makes the same single launches, as in "resume, or else start".
        has_else = clauses and clauses[-1].type == "else_clause"
        are_plain = all(
            launch.uncertainty == reason and not launch.is_multirun for launch in self.launches[start:]
        )
        if has_else and len(outcomes) == 1 and are_plain:
            self.launches[start:] = [replace(launch, uncertainty="") for launch in last_branch]

    def _visit_and_or(self, node: Node) -> None:
        left, *_, right = node.named_children
        self.visit(left)
        if not self.last_succeeded:
            with self.scope("if", "depends on a test, whose outcome is not in the file"):
                self.visit(right)
            self.last_succeeded = False
        elif any(child.type == "||" for child in node.children):
            with self.subshell(), self.scope("if", "runs only if the command before it fails"):
                self.visit(right)
            self.last_succeeded = True
        else:
            self.visit(right)

    def _visit_loop(self, node: Node) -> None:
        reason = f"is inside the loop on line {self.line}, whose length is not in the file"
        with self.scope("break"):
            if not (self._unroll_word_loop(node) or self._unroll_counting_loop(node)):
                with self.scope("if", reason), self.scope("continue"):
                    self._visit_all(node.named_children)

    def _unroll_word_loop(self, node: Node) -> bool:
        """Follow `for NAME in WORDS`. Return False for another kind of loop, or if the words are unknown."""
        variable = node.child_by_field_name("variable")
        if not variable:
            return False
        listed = node.children_by_field_name("value")
        values = self._expand_nodes(listed) if listed else self.expand_words('"$@"')
        if node.children[0].type != "for" or find_unknown(values):
            self.forget(get_text(variable))
            return False
        for value in values:
            self._visit_iteration(node, get_text(variable), value)
        return True

    def _unroll_counting_loop(self, node: Node) -> bool:
        """Follow `for ((i=0; i<N; i++))`. Return False for another kind of loop, or once a number is unknown."""
        header = _COUNTING_LOOP.match(get_text(node, end=200))
        if not header:
            return False
        name = header["name"]
        self._assign(name, [self.calculate(header["first"])])
        while (test := self.calculate(header["test"])) == "1":
            self._visit_iteration(node, name, self.calculate(name))
            self._assign(name, [self.calculate(f"{name} + {header['step'] or 1}")])
        return test == "0"

    def _visit_iteration(self, loop: Node, name: str, value: str) -> None:
        self._assign(name, [value])
        with self.scope("continue"):
            self.visit(loop.children[-1])

    # Variables

    def forget(self, text: str, value: str = "") -> None:
        """Make every variable named in the text unknown, or give it this value."""
        for name in re.findall(r"[A-Za-z_]\w*", text):
            self.variables[name] = [value or mark_unknown("$" + name)]

    def _assign(self, name: str, values: list[str]) -> None:
        """Set a variable. Under a condition, it may have either its old or its new value."""
        if self.conditions and self.variables.get(name) != values:
            previous = self.variables.get(name, values)
            if len(previous) == len(values) == 1:
                values = [merge_alternatives(previous + values, "$" + name)]
            else:
                values = [mark_unknown("$" + name)]
        self.variables[name] = values

    def _visit_assignment(self, node: Node) -> None:
        name, value = get_text(node.children[0]), node.children_by_field_name("value")
        appends = node.children[1].type == "+="
        if any(part.type == "array" for part in value):
            values = self._expand_nodes(item for item in value[0].named_children if item.type != "comment")
            if appends:
                values = self.variables.get(name, []) + values
        else:
            # Assigning to an array's name sets its first element.
            text = self.expand_text(self._substitute(value))
            previous = self.variables.get(name, [mark_unknown("$" + name)])
            if appends:
                text = "".join(previous[:1]) + text
            values = [text, *previous[1:]]
        self.count_work(sum(map(len, values)) + len(values))
        self._assign(name, values)
        if "[" in name:
            self.forget(name.partition("[")[0])
        self.last_succeeded = True

    def _visit_declaration(self, node: Node) -> None:
        """Follow export, local, declare, typeset, readonly or unset."""
        keyword = node.children[0].type
        flags = ""
        for part in node.named_children:
            text = get_text(part)
            if text.startswith("-"):
                flags += text
                continue
            name = text.partition("=")[0].rstrip("+")
            if keyword in ("local", "declare", "typeset") and "g" not in flags:
                self.shadowed.setdefault(name, self.variables.get(name))
            self.visit(part)
            is_plain = part.type == "variable_assignment" or (keyword == "export" and name.isidentifier())
            # Integers, references and associative arrays have other rules, and `local` fails outside a function.
            if flags.strip("-agrx") or not is_plain or (keyword == "local" and "@" not in self.shadowed):
                self.forget(name)

    # Commands

    def _expand_nodes(self, nodes: Iterable[Node]) -> list[str]:
        return [word for group in group_by_word(nodes) for word in self.expand_words(self._substitute(group))]

    def _substitute(self, nodes: list[Node]) -> str:
        """Return a word's text, with each $(...) replaced by a variable that holds its output."""
        text = ""
        for node in nodes:
            offset = 0
            for substitution in find_substitutions(node):
                name = f"__output{substitution.id}"
                self.variables[name] = [self._predict_output(substitution)]
                end = substitution.end_byte - node.start_byte
                # The grammar may include the spaces before a substitution in its node.
                start = end - len((substitution.text or b"").lstrip())
                text += get_text(node, offset, start) + "${" + name + "}"
                offset = end
            text += get_text(node, offset)
        return text

    def _predict_output(self, node: Node) -> str:
        """Follow a substitution, and return its output as far as that is known."""
        source = get_text(node).strip()
        self.count_work(len(source))
        with self.subshell():
            self._visit_all(node.named_children)
        if node.type == "arithmetic_expansion":
            if re.search(r"=|\+\+|--", source):
                self.forget(source, SINGLE_VALUE)
            return self.calculate(source[2:-1])
        is_one_command = [child.type for child in node.named_children] == ["command"]
        if is_one_command and re.match(r"(\$\(|`)\s*seq ", source):
            words = self._expand_nodes(node.named_children[0].named_children)
            return _predict_seq(words) or mark_unknown(source)
        if len(source) < 300 and _PRINTS_ONE_VALUE.fullmatch(source):
            return SINGLE_VALUE
        return mark_unknown(source)

    def _visit_command(self, nodes: list[Node]) -> None:
        assignments = [node for node in nodes if node.type == "variable_assignment"]
        words = self._expand_nodes(
            node for node in nodes if not node.type.endswith(("assignment", "redirect", "comment"))
        )
        if words and is_argument(words[0]):
            # These are pasted Hydra overrides, the first of which look like assignments.
            words = self._expand_nodes(assignments) + words
        words = list(dropwhile(lambda word: word == "time", words))
        if not words:
            self._visit_all(assignments)
        elif words[0] in self.functions:
            self._call_function(words, assignments)
        else:
            with self.subshell():
                self._visit_all(assignments)
                variables = self.variables
            self._move_to(nodes[0])
            self._run_command(words, variables)
            self.last_succeeded = words[0] not in _TEST_COMMANDS

    def _call_function(self, words: list[str], assignments: list[Node]) -> None:
        definition, uncertainty = self.functions[words[0]]
        local_names = ["@", *(get_text(node.children[0]) for node in assignments)]
        outer_shadowed = self.shadowed
        self.shadowed = {name: self.variables.get(name) for name in local_names}
        self._visit_all(assignments)
        self.variables["@"] = words[1:]
        with self.scope("return"), self.scope("if", uncertainty):
            self._visit_all(definition.named_children)
            self.last_succeeded &= not self.is_under("return")
        for name, previous in self.shadowed.items():
            self.variables.pop(name, None)
            if previous is not None:
                self.variables[name] = previous
        self.shadowed = outer_shadowed

    def _run_command(self, words: list[str], variables: dict[str, list[str]]) -> None:
        """Follow a shell builtin, or record a launch."""
        name, *arguments = words
        if name in ("exit", "return", "break", "continue"):
            self._jump(name, arguments)
        elif name in ("source", "."):
            self._source(show_word("".join(arguments[:1])))
        elif name == "eval":
            self._visit_string(" ".join(arguments))
        elif name == "trap" and arguments and not is_argument(arguments[0]):
            with self.subshell(), self.scope("if", "runs on a signal"):
                self._visit_string(arguments[0])
        elif name in ("read", "mapfile", "readarray", "getopts", "let") or words[:2] == ["printf", "-v"]:
            self.forget(" ".join(arguments))
        elif words == ["shift"] and "@" in self.variables and not find_unknown(self.variables["@"]):
            self._assign("@", self.variables["@"][1:])
        elif name == "shift" or (name == "set" and "--" in arguments):
            self._assign("@", [mark_unknown("$@")])
        elif is_inline_script(words):
            with self.subshell():
                self.variables = {}
                self._visit_string(words[-1])
        elif launch := parse_launch(words, self.line, self.uncertainty):
            self.launches.append(replace(launch, words=words, variables=variables))
            if name == "exec":
                self._jump(name, [])

    def _jump(self, keyword: str, arguments: list[str]) -> None:
        """Mark what follows an exit, return, break, continue or exec as uncertain."""
        if keyword == "exit" and self.is_under("if") and arguments != ["0"]:
            return  # An error check is assumed to pass.
        reason = f"may be skipped by the {keyword} on line {self.line}"
        if arguments and keyword in ("break", "continue"):
            keyword = "exit"  # `break 2` reaches past its own loop.
        if not self.is_under(keyword):
            self.conditions.append(_Condition(keyword, reason))


def _has_words_after_redirect(node: Node) -> bool:
    """Return whether words follow `> log`. Bash gives them to the command, but the grammar reads them as files."""
    return any(len(group_by_word(child.children_by_field_name("destination"))) > 1 for child in node.children)


def _predict_seq(words: list[str]) -> str | None:
    """Return what `seq [-s SEPARATOR] [FIRST [STEP]] LAST` prints, or None for any other form."""
    match = _SEQ.fullmatch(" ".join(words))
    if not match:
        return None
    first, step, last = (Decimal(number or 1) for number in match.groups()[1:])
    if not step or not 0 <= (last - first) / step < _MAX_SEQ_LENGTH:
        return None
    return (match[1] or "\n").join(f"{first + n * step:f}" for n in range(int((last - first) / step) + 1))
