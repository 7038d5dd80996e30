"""A model of a scheduler on one pool of GPUs."""
