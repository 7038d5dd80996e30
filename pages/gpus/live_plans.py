"""Temporary: `cheapest` is in `pages.gpus.live`."""

from pages.gpus.live import cheapest as cheapest
