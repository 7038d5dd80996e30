"""Fits the estimator's constants to published runs, scores the fit, and learns from a team's own runs."""
