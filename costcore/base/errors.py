"""The error for bad input. Any other exception is a bug."""


class InputError(ValueError):
    """Bad input. The message names the cause, and `field` names the input that would fix it."""

    def __init__(self, message: str, field: str | None = None) -> None:
        # Messages quote users' text, which may hold anything: keep them to one printable line.
        super().__init__("".join(char if char.isprintable() else " " for char in message))
        self.field = field


def quoted(value: object, limit: int = 60) -> str:
    """Return a user's value in quotes, shortened and on one line, for use in a message."""
    text = " ".join(str(value).split())
    return f"'{text if len(text) <= limit else text[:limit] + '…'}'"
