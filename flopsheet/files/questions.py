"""The one way for a reader to ask the user about an ambiguous file."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from costcore.base.errors import InputError

Replies = Mapping[str, str]  # what the user answered, by each question's key
# `Table.reject_rows` for one column. It takes a mask of bad cells, the reason, and the option that would answer.
RejectCells = Callable[..., None]


class Question(InputError):
    """An error that the user can resolve with an answer, without changing the file.

    The message says what is unclear and where. The command line and the page each add how to answer.

    Attributes:
        field: The option that answers it.
        choices: The possible answers, each with its label. With none, the answer is typed.
        about: For an option that takes NAME=VALUE pairs, the name that is asked about.
        example: An example of a typed answer.
    """

    field: str

    def __init__(
        self,
        message: str,
        field: str,
        choices: Mapping[str, str] | Iterable[str] = (),
        *,
        about: str | None = None,
        example: str = "",
    ) -> None:
        super().__init__(message, field)
        if not isinstance(choices, Mapping):
            choices = {choice: choice for choice in choices}
        self.choices = dict(choices)
        self.about, self.example = about, example

    @property
    def key(self) -> str:
        """The key of this question's answer in `Replies`: `field`, or `field.about`."""
        if self.about is None:
            return self.field
        return f"{self.field}.{self.about}"


def replies_to_fields(replies: Replies, names: Iterable[str]) -> dict[str, Any]:
    """Return the replies to these options as model fields. Keys such as `rates.EUR` are nested in a dict."""
    fields: dict[str, Any] = {}
    for key, reply in replies.items():
        field, dot, about = key.partition(".")
        if dot:
            fields.setdefault(field, {})[about] = reply
        else:
            fields[field] = reply
    return {name: fields[name] for name in names if name in fields}


def fields_to_replies(fields: Mapping[str, Any]) -> dict[str, str]:
    """Return model fields as replies, reversing `replies_to_fields`. Fields that are None are left out."""
    flat: dict[str, object] = {}
    for name, value in fields.items():
        if isinstance(value, dict):
            flat |= {f"{name}.{about}": reply for about, reply in value.items()}
        else:
            flat[name] = value
    return {key: str(reply) for key, reply in flat.items() if reply is not None}
