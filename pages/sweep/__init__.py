"""Sweep: how much of the month does this grid take?"""
