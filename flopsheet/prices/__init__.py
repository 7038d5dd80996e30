"""Prices other than the shipped ones: refreshed from gpuhunt's catalogs, or set by the team."""
