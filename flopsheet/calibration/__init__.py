"""Fits the estimator's few constants to published runs and benchmarks, and scores them honestly."""
