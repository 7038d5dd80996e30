"""Replaced by `input_errors`."""

from pages.ui.input_errors import require_none as require_none
