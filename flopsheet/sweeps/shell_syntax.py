"""Shell text as a syntax tree, from tree-sitter's grammar of bash."""

import re
import time
from collections.abc import Iterable, Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from flopsheet.sweeps.found import ask_runs

_BASH = Language(tree_sitter_bash.language())
_MAX_BYTES = 200_000
_MAX_PIPES = 1000
_MAX_CPU_SECONDS = 0.4
_CHUNK = 256
# The grammar splits words such as $a/$b-$c, and rejects the range(3) and ${a.b} that people paste unquoted.
# So the signs in these reach it as letters, and `text_of` turns them back.
_MISREAD = re.compile(r"(?<!\$)\$(?=\w)|=[a-z_]+\([^\n'\"`;&|]{0,500}?\)(?=\s|$)|\$\{\w+\.[\w.]+\}")
_MASKS = {sign: f"__x{ord(sign)}__" for sign in "$(){}"}
# A copied prompt or notebook cell, and spaces after the backslash that continues a line.
_PASTED = re.compile(r"^\$ |^!(?=\w)|(?<=\\)[ \t]+$", re.MULTILINE)


def parse(text: str) -> Node:
    table = str.maketrans(_MASKS)
    source = _MISREAD.sub(lambda match: match[0].translate(table), _PASTED.sub("", text) + "\n").encode()
    if not _is_tractable(source):
        raise ask_runs("It is too long or too tangled to read as a shell script.")
    root = node = Parser(_BASH).parse(source).root_node
    if not root.has_error:
        return root
    while broken := next((child for child in node.children if child.has_error), None):
        node = broken
    # An error may wrap the sound statements before it.
    node = next((child for child in node.children if not child.is_named and child.type != ";"), node)
    raise ask_runs(f"Line {line_of(node)} cannot be read as shell. Is a quote or a bracket never closed?")


def _is_tractable(source: bytes) -> bool:
    """The parser takes quadratic time on some nonsense, and quadratic memory on a long pipeline that breaks off.

    So it has a trial, whose input ends when time is up. That tree is of no use, since it reads its text lazily.
    """
    if len(source) > _MAX_BYTES or source.replace(b"||", b"").count(b"|") > _MAX_PIPES:
        return False
    deadline = time.thread_time() + _MAX_CPU_SECONDS
    Parser(_BASH).parse(lambda at, _: source[at : at + _CHUNK] if time.thread_time() < deadline else b"")
    return time.thread_time() < deadline


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def text_of(node: Node, start: int = 0, end: int | None = None) -> str:
    text = (node.text or b"")[start:end].decode(errors="replace")
    for sign, mask in _MASKS.items():
        text = text.replace(mask, sign)
    return text


def by_word(nodes: Iterable[Node]) -> list[list[Node]]:
    """Nodes that touch are one word, even across a continued line."""
    words: list[list[Node]] = []
    for node in nodes:
        if words and node.start_byte - words[-1][-1].end_byte == (0 if node.start_point[1] else len("\\\n")):
            words[-1].append(node)
        else:
            words.append([node])
    return words


def by_line(node: Node) -> list[list[Node]]:
    """A command's parts. The grammar sometimes runs one on past the end of its line, as after `A=1 B=2`."""
    lines: list[list[Node]] = []
    source, end = node.text or b"", 0
    for child in node.named_children:
        if not lines or b"\n" in source[end : child.start_byte - node.start_byte].replace(b"\\\n", b""):
            lines.append([child])
        else:
            lines[-1].append(child)
        end = child.end_byte - node.start_byte
    return lines


def substitutions(node: Node) -> Iterator[Node]:
    """The outermost $(...), <(...) and $((...)) in a word."""
    if node.type in ("command_substitution", "process_substitution", "arithmetic_expansion"):
        yield node
    else:
        for child in node.named_children:
            yield from substitutions(child)
