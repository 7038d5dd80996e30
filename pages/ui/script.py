"""Replaced by `browser`."""

from functools import partial

from pages.ui import browser

element, reveal = browser.element, partial(browser.run_script, "scroll_into_view")
