from pytest import approx

from costcore import Scenario, estimate
from flopsheet.workspace.ways_in import restated, way_of

RUN = Scenario(params=7e9, tokens=2e12, gpus=256)


def test_restating_a_run_keeps_its_cost():
    for way in ("tokens", "hours"):
        other = restated(RUN, way, RUN)
        assert way_of(other) == way
        assert estimate(other).likely.cost_usd == approx(estimate(RUN).likely.cost_usd, rel=0.005)
    assert restated(restated(RUN, "samples", RUN), "size", RUN) == RUN
