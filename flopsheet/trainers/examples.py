"""Find the prompt and the replies in one row of a dataset, and count their tokens."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from costcore.base import display
from costcore.base.errors import InputError, quoted

# ChatML and Llama 3 both wrap a message in five tokens: its role, its delimiters and line breaks.
TEMPLATE_TOKENS_PER_MESSAGE = 5

# Of the columns in each group, the first that a row has is read.
_SYSTEM = ("system", "system_prompt")
_PROMPT = ("prompt", "instruction", "question", "query", "problem")
_INPUT = ("input", "context")
_REPLY = ("completion", "output", "response", "solution", "answer")
_CHAT = ("messages", "conversations", "conversation")
KNOWN_COLUMNS = {*_PROMPT, *_REPLY, *_CHAT, "text", "chosen"}
_READ_COLUMNS = {*KNOWN_COLUMNS, *_SYSTEM, *_INPUT, "rejected"}
_LONG_TEXT_CHARS = 200
_FORMS = (
    "chat (messages or conversations), instruction (such as prompt and completion, or instruction and output), "
    "preference (chosen and rejected), plain text (text) and prompts (prompt)"
)

Parts = list[str | dict[str, Any]]  # plain strings and chat messages


@dataclass(frozen=True)
class Example:
    """A prompt, which may be empty, and what follows it: one reply, or the two of a preference pair."""

    form: str
    prompt: Parts
    replies: list[Parts]
    skipped: tuple[str, ...] = ()  # the columns with a long text that was not counted


def read_example(row: Any, text_column: str | None = None) -> Example:
    """Return the example in a row, or in a line of JSON. A `text_column` that a config names is its whole text."""
    if isinstance(row, bytes):
        row = _parse(row, "not valid JSON in UTF-8.")
    if not isinstance(row, dict):
        raise InputError('an example must be an object, such as {"text": "…"}.')
    cells = {column.strip().lower(): value for column, value in row.items() if value is not None}
    if text_column and isinstance(text := cells.get(text_column.lower()), str):
        return Example("plain text", [], [[text]])
    example = _read_cells(cells)
    if example.form == "plain text":
        return example
    others = {column: cells[column] for column in cells if column not in _READ_COLUMNS}
    skipped = [
        column for column, value in others.items() if isinstance(value, str) and len(value) > _LONG_TEXT_CHARS
    ]
    return replace(example, skipped=tuple(skipped))


def _read_cells(cells: dict[str, Any]) -> Example:
    system, question, chat = _parts(cells, _SYSTEM), _parts(cells, _PROMPT), _parts(cells, _CHAT)
    prompt = system + question + _parts(cells, _INPUT)
    if isinstance(history := cells.get("history"), list):  # Alpaca's earlier turns, as pairs of strings
        prompt += [str(text) for turn in history if isinstance(turn, list) for text in turn]
    if "chosen" in cells and "rejected" in cells:
        chosen, rejected = _parts(cells, ("chosen",)), _parts(cells, ("rejected",))
        # Whole conversations already include the prompt, even if it also has a column.
        if len(chosen) > 1 and chosen[:-1] == rejected[:-1]:
            return Example("preference", chosen[:-1], [chosen[-1:], rejected[-1:]])
        return Example("preference", prompt if question else prompt + chat, [chosen, rejected])
    if chat:
        last = chat[-1]
        if isinstance(last, dict) and last.get("role", last.get("from")) in ("user", "human"):
            return Example("chat", system + chat, [[]])
        return Example("chat", system + chat[:-1], [[last]])
    if prompt and not cells.keys().isdisjoint(_REPLY):
        return Example("instruction", prompt, [_parts(cells, _REPLY)])
    if "text" in cells:
        return Example("plain text", [], [_parts(cells, ("text",))])
    if question:
        return Example("prompts", prompt, [[]])
    # The first line of a text file is not a column's name.
    strings = [column for column, value in cells.items() if isinstance(value, str)]
    has_lists = any(isinstance(value, list) for value in cells.values())
    if len(strings) == 1 and strings[0].isidentifier() and not has_lists:
        return Example("plain text", [], [[cells[strings[0]]]])
    found = display.listing([quoted(column) for column in cells] or ["none"])
    raise InputError(f"the columns ({found}) fit no known form. The forms are {_FORMS}.")


def count_tokens(parts: Parts, count: Callable[[str], float]) -> float:
    """Return the tokens in these parts, with an allowance for the chat template. `count` measures one string."""
    plain = "".join(part for part in parts if isinstance(part, str))
    messages = [_message_text(part) for part in parts if isinstance(part, dict)]
    return count(plain) + sum(count(text) + TEMPLATE_TOKENS_PER_MESSAGE for text in messages)


def count_sequence(parts: Parts, count: Callable[[str], float]) -> float:
    """Return the tokens in a whole sequence. It ends with EOS, which a chat template already includes."""
    ends_with_message = bool(parts) and isinstance(parts[-1], dict)
    return count_tokens(parts, count) + (not ends_with_message)


def _parts(cells: dict[str, Any], columns: tuple[str, ...]) -> Parts:
    """Return the text or the messages in the first of these columns that the row has."""
    column = next((column for column in columns if column in cells), None)
    if column is None:
        return []
    value = cells[column]
    if column in _CHAT and isinstance(value, str):
        value = _parse(value, f"{quoted(column)} is not a list of messages in JSON.")
    if isinstance(value, dict):
        value = [value]
    if not isinstance(value, list):
        return [str(value)]
    if not all(isinstance(item, dict) and item.keys() & {"content", "value", "tool_calls"} for item in value):
        raise InputError(f"{quoted(column)} is not text, or a list of messages with role and content.")
    return value


def _message_text(message: dict[str, Any]) -> str:
    """Return a message's text, reasoning and tool calls. Images and audio are left out."""
    content = message.get("content") or message.get("value") or ""
    if isinstance(content, list):
        content = "".join(str(part.get("text") or "") for part in content if isinstance(part, dict))
    return f"{message.get('reasoning_content') or ''}{content}{message.get('tool_calls') or ''}"


def _parse(text: str | bytes, problem: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(problem) from None
