"""Replaced by `inputs.slider_data`."""

from pages.ui.inputs import slider_data

track = slider_data
