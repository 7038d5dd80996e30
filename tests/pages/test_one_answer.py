"""Two seeded properties: the order of edits does not matter, and every page tells of one run alike."""

import random
import re

import pytest

from costcore import Scenario
from flopsheet.state.app_state import AppState
from pages.shared.open_request import PLAN_REVIEW
from tests.flopsheet.requests.stores import request_of
from tests.pages.driver import Visitor

SEEDS = range(6)
HARDWARE = {
    "gpu": ["a100-sxm-80", "h200", "b200"],
    "run.gpus": ["8", "64", "1024"],
    "run.price": ["2", "5.5"],
    "run.downtime_overhead": ["30%"],
    "run.interrupt_every": ["12h", "3d"],
    "run.checkpoint_every": ["1h"],
}
MODEL = {"run.params": ["1B", "3B"], "run.tokens": ["50B", "1T"], "run.seq_len": ["2048"]}
# A measured rate records the conditions in the boxes, so those are filled before it.
CONDITIONS = {"gpu": "h200", "run.gpus": "64", "run.params": "3B", "run.seq_len": "2048"}
WAYS = {
    "size": ({}, {**HARDWARE, **MODEL, "run.mfu": ["25", "40"], "run.batch_tokens": ["4M"]}),
    "hours": ({}, {**HARDWARE, "run.gpu_hours": ["1000"], "run.measured_on": ["", "16"]}),
    "tokens": (
        CONDITIONS,
        {
            **{key: values for key, values in (HARDWARE | MODEL).items() if key not in CONDITIONS},
            "run.tokens_per_second": ["7000"],
            "run.measured_on": ["", "16"],
        },
    ),
}


def opened(app_state=None):
    visitor = Visitor(app_state=app_state).tab("estimate", "Cost breakdown")
    return visitor.expand("More about the run").expand("Checkpoints and interruptions")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_any_order_of_the_same_edits_gives_the_same_answer(seed):
    rng, way = random.Random(seed), list(WAYS)[seed % len(WAYS)]
    first, choices = WAYS[way]
    edits = [(key, rng.choice(values)) for key, values in choices.items()]

    def answer(order, reload_after):
        visitor = opened().set("way", way)
        for place, (key, value) in enumerate([*first.items(), *order]):
            assert not visitor.set(key, value).errors
            if place == reload_after:
                visitor = opened(visitor.app_state)
        return visitor.answer, visitor.figures

    shuffled = rng.sample(edits, len(edits))
    assert answer(shuffled, None) == answer(shuffled[::-1], rng.randrange(len(edits)))


def some_run(rng):
    speed = rng.choice([{}, {"mfu": 0.3}, {"tokens_per_second": 2500, "measured_on": 8}])
    return Scenario(
        params=rng.choice([1e9, 7e9]),
        tokens=rng.choice([2e11, 1e12]),
        gpu=rng.choice(["a100", "h100", "b200"]),
        gpus=rng.choice([32, 64]),
        price=rng.choice([None, 1.25]),
        spot=True,
        interrupt_every=rng.choice([None, 6.0]),
        checkpoint_every=rng.choice([None, 2.0]),
        **speed,
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_every_page_gives_one_run_the_same_price_interruption_rate_and_odds(seed):
    run = some_run(random.Random(seed))
    visitor = Visitor(app_state=AppState(run=run))
    # A deadline of the likely time itself keeps the odds away from "under 1%" and "over 99%".
    deadline = visitor.figures["Wall time"]
    visitor.go("gpus").set("search.deadline", deadline)
    cost = visitor.go("estimate").figures["Likely cost"]
    rate = re.search(r"Spot interruptions: one every ([\d.]+ \w+)", visitor.text)[1]
    on_time = int(re.search(r"chance of finishing in .*? is (\d+)%", visitor.text)[1])

    assert f"and cost {cost}." in visitor.go("gpus").text
    assert f"is {on_time}%." in visitor.text

    assert f"expect {cost} and" in visitor.go("capacity").text
    assert f"interrupted every {rate} (" in visitor.text
    assert visitor.figures[f"Chance to miss {deadline}"] == f"{100 - on_time}%"

    # At these sizes more GPUs are always faster, so the search, held to the run's count, must find the run itself.
    app_state = visitor.app_state
    search = app_state.search.edit(only_this_gpu=True, capacity="spot", max_gpus=run.gpus, confidence=0.999)
    plans = Visitor("gpus", app_state.edit(search=search)).tab("gpus", "Cheapest setup")
    assert (plans.figures["Likely cost"], plans.figures["Chance on time"]) == (cost, f"{on_time}%")
    assert f"interrupted every {rate} (" in plans.app.main.caption[-1].value

    request = request_of(runs=[run], deadline=search.deadline)
    reviewed = Visitor("plan", app_state.edit(request=request)).expand(PLAN_REVIEW).expand("Show calculation")
    assert reviewed.figures["Likely cost"] == cost
    assert f"one every {rate}" in reviewed.text
    assert f"{deadline} is {on_time}%." in reviewed.text
