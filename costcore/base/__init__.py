"""Errors, units, display and input declarations: what every other part stands on."""
