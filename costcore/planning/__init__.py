"""The math of planning: scale-up, GPU counts, sweeps, capacity and the cheapest setup."""
