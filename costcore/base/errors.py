"""The one error that means "the input is wrong", as opposed to "the program is"."""


class InputError(ValueError):
    """Bad input. The message names the cause; `field` names the input that would settle it."""

    def __init__(self, message: str, field: str | None = None) -> None:
        # Messages quote users' text, which may hold anything: keep them to one printable line.
        super().__init__("".join(char if char.isprintable() else " " for char in message))
        self.field = field


def quoted(value: object, limit: int = 60) -> str:
    """A user's value, short and on one line, for use inside a message."""
    text = " ".join(str(value).split())
    return f"'{text if len(text) <= limit else text[:limit] + '…'}'"
