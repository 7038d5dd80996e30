"""Shell text as a syntax tree, from tree-sitter's Bash grammar."""

import re
import time
from collections.abc import Iterable, Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from flopsheet.sweeps.parsed_sweep import ask_runs

_BASH = Language(tree_sitter_bash.language())
_MAX_BYTES = 200_000
_MAX_PIPES = 1000
_MAX_CPU_SECONDS = 0.4
_CHUNK_BYTES = 256
# The grammar splits words such as $a/$b-$c, and rejects the unquoted range(3) and ${a.b} that people paste.
# Their special characters are masked as letters before parsing, and `get_text` restores them.
_MISPARSED = re.compile(r"(?<!\$)\$(?=\w)|=[a-z_]+\([^\n'\"`;&|]{0,500}?\)(?=\s|$)|\$\{\w+\.[\w.]+\}")
_MASKS = {char: f"__x{ord(char)}__" for char in "$(){}"}
# A copied shell prompt, a notebook's "!", and spaces after a line-continuation backslash.
_PASTE_ARTIFACTS = re.compile(r"^\$ |^!(?=\w)|(?<=\\)[ \t]+$", re.MULTILINE)


def parse_shell(text: str) -> Node:
    """Return the root of the script's syntax tree. Raise a Question that names the line of a syntax error."""
    masks = str.maketrans(_MASKS)
    cleaned = _PASTE_ARTIFACTS.sub("", text) + "\n"
    source = _MISPARSED.sub(lambda match: match[0].translate(masks), cleaned).encode()
    if not _parses_quickly(source):
        raise ask_runs("It is too long or too complex to read as a shell script.")
    node = Parser(_BASH).parse(source).root_node
    if not node.has_error:
        return node
    while broken := next((child for child in node.children if child.has_error), None):
        node = broken
    # An error node may include the valid statements before the error.
    node = next((child for child in node.children if not child.is_named and child.type != ";"), node)
    raise ask_runs(
        f"Line {get_line(node)} is not valid shell. Look for a quote or a bracket that is never closed."
    )


def _parses_quickly(source: bytes) -> bool:
    """Return whether a trial parse ends in time.

    The parser takes quadratic time on some invalid text, and quadratic memory on a long unfinished pipeline.
    The trial's input is cut off at the deadline. Its tree cannot be reused, since it reads its text lazily.
    """
    if len(source) > _MAX_BYTES or source.replace(b"||", b"").count(b"|") > _MAX_PIPES:
        return False
    deadline = time.thread_time() + _MAX_CPU_SECONDS
    Parser(_BASH).parse(
        lambda at, _: source[at : at + _CHUNK_BYTES] if time.thread_time() < deadline else b""
    )
    return time.thread_time() < deadline


def get_line(node: Node) -> int:
    """Return the line on which a node starts, counting from 1."""
    return node.start_point[0] + 1


def get_text(node: Node, start: int = 0, end: int | None = None) -> str:
    """Return a node's source text, or the part between two byte offsets."""
    text = (node.text or b"")[start:end].decode(errors="replace")
    for char, mask in _MASKS.items():
        text = text.replace(mask, char)
    return text


def group_by_word(nodes: Iterable[Node]) -> list[list[Node]]:
    """Group the nodes that form one word: those that touch, even across a line continuation."""
    words: list[list[Node]] = []
    for node in nodes:
        gap = 0 if node.start_point[1] else len("\\\n")
        if not words or node.start_byte - words[-1][-1].end_byte != gap:
            words.append([])
        words[-1].append(node)
    return words


def group_by_line(command: Node) -> list[list[Node]]:
    """Group a command's nodes by logical line. The grammar can run past the end of a line, as after `A=1 B=2`."""
    lines: list[list[Node]] = []
    source, end = command.text or b"", 0
    for child in command.named_children:
        gap = source[end : child.start_byte - command.start_byte]
        if not lines or b"\n" in gap.replace(b"\\\n", b""):
            lines.append([])
        lines[-1].append(child)
        end = child.end_byte - command.start_byte
    return lines


def find_substitutions(node: Node) -> Iterator[Node]:
    """Yield the outermost $(...), <(...) and $((...)) in a word."""
    if node.type in ("command_substitution", "process_substitution", "arithmetic_expansion"):
        yield node
    else:
        for child in node.named_children:
            yield from find_substitutions(child)
