"""Sections and charts that several pages use."""
