"""Sentences and calculation steps for deadlines and for the cheapest-setup search."""

from collections.abc import Iterator
from itertools import compress

from costcore import estimate
from costcore.base import display
from costcore.base.calculation import Step
from costcore.catalog.offers import TERMS_IN_WORDS
from costcore.estimator.cautions import Caution
from costcore.estimator.pricing import ASSUMED_RATE, own_price
from costcore.estimator.scenario import ONLY_TIMED, OTHER_TERMS, Scenario
from costcore.planning.setups import Setup, Setups

CHANCE_BASIS = "the error is log-normal, from the run's 80% range and the variance of interruptions"
_TIGHT_MEMORY = "its memory is tight"
_UNDATED_PRICE = "its price is undated"


def chance_step(wall_hours: float, deadline_hours: float, chance: float) -> Step:
    """Return the step for the chance of meeting a deadline."""
    values = f"P({display.duration(wall_hours)} × error ≤ {display.duration(deadline_hours)})"
    return Step("Chance on time", display.chance(chance), "P(wall time ≤ deadline)", values, CHANCE_BASIS)


def setup_label(setup: Setup) -> str:
    """Return a label such as "64 × H100 SXM on spot"."""
    return f"{setup.gpus:,} × {setup.gpu_name} on {setup.capacity.removeprefix('on_')}"


def setup_remarks(setup: Setup) -> list[str]:
    """Return the setup's interruption rate, if it is on spot, and the reasons to check it."""
    if not (setup.interrupt_every_hours and setup.interrupt_origin):
        return _caveats(setup)
    every = display.duration(setup.interrupt_every_hours)
    return [f"interrupted every {every} ({setup.interrupt_origin.kind})", *_caveats(setup)]


def _caveats(setup: Setup) -> list[str]:
    reasons = (_TIGHT_MEMORY, _UNDATED_PRICE, "too few published runs cover this hardware")
    caveats = list(compress(reasons, (setup.tight_memory, setup.price_origin.is_undated, setup.outside_data)))
    kind = setup.base.kind
    if kind.is_image_or_audio and Caution.DATA_LOADER in (result := estimate(setup.run)).cautions:
        rate = display.count(float(result.bill.rate or 0))
        caveats.append(f"the data loader must deliver {rate} {kind.example}s per second for each GPU")
    return caveats


def describe_losses(setup: Setup, run: Scenario) -> Iterator[str]:
    """Yield a sentence for each of the user's own values that applying the setup would replace."""
    for terms in OTHER_TERMS:
        price = own_price(run, terms)
        if price and price != own_price(setup.base, terms):
            yield f"Your {TERMS_IN_WORDS[terms]} price of {display.usd(price)} for the {run.card.name} is dropped."


def describe_setups(setups: Setups) -> str:
    """Return the recommended setup, or the reason that there is none."""
    best, search = setups.best, setups.search
    if best is None:
        return f"No setup qualifies. {describe_limit(setups)}"
    goal = f"{display.duration(search.deadline)} with {display.percent(search.confidence)} confidence"
    summary = f"{setup_label(best)}: {display.usd(best.cost_usd)}, likely {display.duration(best.wall_hours)}"
    if setups.limit:
        return f"No setup finishes in {goal}. {describe_limit(setups)} The nearest is {summary}."
    adjective = "cheapest" if best is setups.setups[0] else "recommended"
    sentence = f"The {adjective} way to finish in {goal} is {summary}."
    if _caveats(best):
        sentence += f" Check it first: {display.listing(_caveats(best))}."
    return sentence


def describe_limit(setups: Setups) -> str | None:
    """Return why no setup is on time, or None if one is."""
    max_gpus = display.plural(setups.search.max_gpus, "GPU")
    if setups.limit == "confidence" and setups.nearest:
        chance = display.chance(setups.nearest.on_time_probability)
        return f"The confidence is too high: the best chance of being on time is {chance}."
    if setups.limit == "deadline" and setups.resolved.run.is_only_timed:
        return ONLY_TIMED
    return {
        "price": "No allowed GPU has both this precision and a price on this capacity.",
        "memory": f"The model does not fit in memory on {max_gpus} of any type that has a price.",
        "network": "It needs more GPUs than one machine has, and the allowed types are not rented as clusters.",
        "deadline": "The deadline is too short: more GPUs stop helping before it is met.",
        "max_gpus": f"The deadline is too short for the limit of {max_gpus}.",
    }.get(str(setups.limit))


def reason_left_out(setups: Setups, setup: Setup) -> str:
    """Return why a cheaper setup is not the recommended one."""
    card = setup.base.card
    if not setup.can_be_rented:
        return f"the {card.name} is rented one machine ({display.plural(card.node_size, 'GPU')}) at a time"
    reasons = (
        _TIGHT_MEMORY,
        "spot capacity may not last for a run this long",
        _UNDATED_PRICE,
        "it is another vendor's hardware",
        f"it has no {setups.resolved.precision}",
    )
    return display.listing(list(compress(reasons, setups.drawbacks(setup))))


def describe_left_out(setups: Setups, setup: Setup) -> str:
    """Return a cheaper setup, and why it is not the recommended one, as a sentence."""
    return f"{setup_label(setup)} would cost {display.usd(setup.cost_usd)}, but {reason_left_out(setups, setup)}."


def search_notes(setups: Setups) -> Iterator[str]:
    """Yield the assumptions behind a search."""
    resolved, run, search = setups.resolved, setups.resolved.run, setups.search
    if any(searched.terms == "spot" for searched in setups.searched):
        every = search.interrupt_every or run.interrupt_every
        if every:
            yield f"Spot setups use your rate of one interruption every {display.duration(every)}."
        else:
            yield f"Assumption: on spot, {ASSUMED_RATE.note}. Larger jobs are interrupted more often."
    if run.stated_speed and any(searched.gpu != run.gpu for searched in setups.searched):
        yield f"Assumption: on other GPU types, your speed on the {run.card.name} keeps its ratio to the modeled one."
    elif not search.only_this_gpu and resolved.flops_per_item is None:
        yield "Only this GPU type was searched, because its speed cannot be converted without the model's size."
    yield "Assumption: PCIe and consumer cards are rented one machine at a time. Availability is not checked."
