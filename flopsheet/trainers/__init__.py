"""Readers of trainers' configs and launch scripts, and of the datasets that they name."""
