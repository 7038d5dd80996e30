"""The one way in which a reader asks what a file leaves open."""

from collections.abc import Iterable, Mapping
from typing import Any

from costcore.base.errors import InputError

Replies = Mapping[str, str]  # what the user answered, by each question's key


class Question(InputError):
    """A refusal that the user can settle without changing the file.

    `field` is the option that answers it. An option that takes NAME=VALUE pairs is asked `about` one name.
    `choices` are the possible answers, each with what it means. With none, the answer is typed, like `example`.
    The message says what is unclear and where; the command line and the page each add how to answer.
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
        self.choices = dict(choices) if isinstance(choices, Mapping) else {each: each for each in choices}
        self.about, self.example = about, example

    @property
    def key(self) -> str:
        return self.field if self.about is None else f"{self.field}.{self.about}"


def fields_from(replies: Replies, names: Iterable[str]) -> dict[str, Any]:
    """The replies to these options, ready for a model. Those about a name are gathered into a dict."""
    fields: dict[str, Any] = {}
    for key, reply in replies.items():
        field, dot, about = key.partition(".")
        fields[field] = {**fields.get(field, {}), about: reply} if dot else reply
    return {name: fields[name] for name in names if name in fields}


def replies_from(fields: Mapping[str, Any]) -> dict[str, str]:
    """The reverse of `fields_from`. None is no reply."""
    flat: dict[str, object] = {}
    for name, value in fields.items():
        if isinstance(value, dict):
            flat |= {f"{name}.{about}": each for about, each in value.items()}
        else:
            flat[name] = value
    return {key: str(reply) for key, reply in flat.items() if reply is not None}
