"""Reads progress bars, and decides which of a log's bars is the training run."""
