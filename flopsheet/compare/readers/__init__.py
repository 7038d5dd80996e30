"""Readers for tables of methods and learning curves, as papers and experiment trackers export them."""
