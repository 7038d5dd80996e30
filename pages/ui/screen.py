"""Replaced by `browser`."""

from pages.ui.browser import is_phone as is_phone
