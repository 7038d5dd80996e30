"""Errors, units, number formatting and input declarations, used by every other package."""
