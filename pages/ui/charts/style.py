"""A palette that is readable on both themes, and helpers for label text."""

import html

BLUE, ORANGE, TEAL, PURPLE, RED, GRAY = "#3587CC", "#D9731A", "#1A9A85", "#9370D8", "#DB4F5C", "#858C97"
SERIES = (BLUE, ORANGE, TEAL, PURPLE, "#B08A12", "#CF5FA0")
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")


def faint(color: str, opacity: float = 0.16) -> str:
    """Return a translucent version of a hex color."""
    red, green, blue = bytes.fromhex(color[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def swatch(color: str, shape: str = "●") -> str:
    """Return a colored symbol to put before a label, which ties the label to its line."""
    return f'<span style="color:{color}">{shape}</span> '


def literal(text: str, max_length: int = 40) -> str:
    """Shorten and escape a user's text, since Plotly interprets HTML tags, templates and LaTeX."""
    if len(text) > max_length:
        text = text[: max_length - 1] + "…"
    return html.escape(text, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")
