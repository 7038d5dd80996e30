"""The GPUs page."""
