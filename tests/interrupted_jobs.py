"""An independent check on the formulas for interruptions."""


def simulate(segments, length, restart, mean_between, rng):
    """Return the wall time of one job, simulated failure by failure."""
    clock = 0.0
    for _ in range(segments):
        needed = length
        while (lasts := rng.expovariate(1 / mean_between)) < needed:
            clock += lasts
            needed = restart + length
        clock += needed
    return clock
