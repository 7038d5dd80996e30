"""Advice built on the core's answers: what to cut, what to buy, and whether a speed is good."""
