"""Questions that search the estimate: GPU counts, the odds of a deadline and the cheapest plan."""
