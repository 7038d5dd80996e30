"""Prices beyond those that ship: refreshed from gpuhunt's catalogs, or the team's own."""
