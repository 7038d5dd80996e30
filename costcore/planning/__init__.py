"""Questions built on the estimate: scaling up, GPU counts, sweeps, capacity and the cheapest plan."""
