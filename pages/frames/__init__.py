"""Computes and serves the frames that a page shows while a slider is dragged."""
