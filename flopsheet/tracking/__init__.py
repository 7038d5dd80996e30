"""A training log in, a forecast of the whole run out."""
