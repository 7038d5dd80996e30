"""Advice based on an estimate: how to make a run fit, what to cut or buy, and whether its speed is good."""
