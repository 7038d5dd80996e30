"""Fair comparisons of methods: dominance, learning curves and lifetime cost. There is no composite score."""
