"""Compares methods by Pareto dominance, learning curves and lifetime cost. There is no composite score."""
