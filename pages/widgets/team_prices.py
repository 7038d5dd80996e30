"""The prices that this visitor's estimates use."""

from flopsheet.prices import store
from pages.widgets import layout


def activate() -> None:
    layout.warnings(store.activate())
