"""Follows a log's progress bars, and decides which of them is the training run."""
