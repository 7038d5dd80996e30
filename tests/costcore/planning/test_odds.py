import random
from statistics import NormalDist

import numpy as np
import pytest
from pytest import approx

from costcore import Scenario, estimate, estimate_grid
from costcore.planning import odds
from tests.interrupted_jobs import simulate

RUN = Scenario(params=7e9, tokens=2e12, gpus=256, restarts_overhead=0)


def test_the_ends_of_the_80_percent_range_are_met_one_and_nine_times_in_ten():
    result = estimate(RUN)
    for spend, chance in ((result.low, 0.1), (result.likely, 0.5), (result.high, 0.9)):
        assert odds.chance_on_time(result, spend.wall_hours) == approx(chance)
        assert odds.done_by(estimate_grid(RUN), chance) == approx(spend.wall_hours)


@pytest.mark.parametrize(("speed", "ends"), [("known", (1, 1)), ("measured", (0.9, 1.35))])
def test_the_variance_of_interruptions_agrees_with_a_seeded_simulation(speed, ends):
    speeds = {"known": {"gpu_hours": 400}, "measured": {"samples": 1.44e6, "samples_per_second": 1}}
    run = Scenario(gpus=1, interrupt_every=6, checkpoint_every=8, downtime_overhead=0, **speeds[speed])
    rng, z = random.Random(7), NormalDist().inv_cdf(0.9)

    def one_run():
        draw = rng.gauss(0, 1)
        return simulate(50, 8.05, 0.25, 6, rng) * ends[draw > 0] ** (abs(draw) / z)

    times = [one_run() for _ in range(4000)]
    for share in (0.1, 0.25, 0.9):
        assert odds.chance_on_time(estimate(run), np.quantile(times, share)) == approx(share, abs=0.06)
