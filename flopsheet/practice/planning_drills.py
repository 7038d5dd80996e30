"""Drills on scaling, sweeps, capacity and trade-offs."""

import math

from costcore import Scenario, estimate
from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.display import count, percent, precise, usd
from costcore.estimator.steps import Key
from costcore.planning.capacity import Capacity, choose_capacity
from costcore.planning.ownership import Ownership
from costcore.planning.plan import Stage
from costcore.planning.scale_up import ScaleUp, forecast
from costcore.planning.sweep import Axis, Sweep, price_sweep
from costcore.planning.sweep_month import SweepMonth
from flopsheet.advice.capacity import best_interval_step
from flopsheet.advice.scale_up import forecast_steps
from flopsheet.advice.sweep import share_step, sweep_steps
from flopsheet.compare import lifetime
from flopsheet.compare.parts import Demand, Option
from flopsheet.compare.study import Study
from flopsheet.practice.answer_units import DOLLARS, HOURS, PERCENT, Unit, count_unit
from flopsheet.practice.questions import Drill, PageLink, StableRandom
from flopsheet.practice.run_drills import PAID_WALL_HOURS, estimate_link
from flopsheet.requests.request import Request


def scaled_cost(rng: StableRandom) -> Drill:
    """Ask for the cost of a project, scaled up from a pilot."""
    plan = ScaleUp(
        pilot_usd=rng.pick(200, 500, 800, 1500), scale=rng.pick(4, 9, 16, 25, 100), k=rng.pick(1.5, 2)
    )
    result = forecast(plan, 1)
    text = (
        f"A pilot cost {usd(plan.pilot_usd)}, and cost grows as scale^{plan.k:g}. What does a project "
        f"{plan.scale:g} times as large cost?"
    )
    page = PageLink("Scale up", {"scale_up": plan})
    mistakes = {"scaled linearly, which is k = 1": result.straight_usd / result.cost_usd}
    return Drill("Scaling", text, result.cost_usd, DOLLARS, forecast_steps(result)[1:3], page, mistakes)


def scaling_exponent(rng: StableRandom) -> Drill:
    """Ask for the exponent that two pilots imply."""
    cost = rng.pick(100, 300, 500)
    scale, growth = rng.pick((4, 8), (3, 9), (9, 27), (2, 4), (8, 16))
    pilots: list[dict[str, object]] = [
        {"scale": 1, "cost_usd": cost},
        {"scale": scale, "cost_usd": cost * growth},
    ]
    plan, k = ScaleUp(scale=scale).with_pilots(pilots), math.log(growth, scale)
    text = (
        f"One pilot cost {usd(cost)}, and one {scale} times as large cost {usd(cost * growth)}. If "
        "cost grows as scale^k, what is k?"
    )
    step = Step("k", precise(k), "ln(cost ratio) / ln(scale ratio)", f"ln {growth} / ln {scale}")
    unit = Unit("a plain number", "number", display.number)
    return Drill("Scaling", text, k, unit, [step], PageLink("Scale up", {"scale_up": plan}))


def imperfect_scaling(rng: StableRandom) -> Drill:
    """Ask for a run's cost when its speedup is less than its GPU count."""
    hours, price, gpus = rng.pick(2000, 5000, 12_000), rng.pick(2, 3), rng.pick(32, 64, 128)
    speedup = gpus * rng.pick(0.5, 0.625, 0.75)
    result = estimate(Scenario(gpu_hours=hours, price=price, gpus=gpus, speedups=((gpus, speedup),)))
    text = (
        f"A run takes {hours:,} hours on one GPU at ${price} an hour. On {gpus} GPUs it is {speedup:g} "
        "times as fast. What does it then cost?"
    )
    steps = result.steps(Key.TEXTBOOK_TIME, Key.TEXTBOOK_COST)
    mistakes = {"assumed perfect scaling": speedup / gpus, PAID_WALL_HOURS: 1 / gpus}
    return Drill(
        "Scaling", text, result.textbook.cost_usd, DOLLARS, steps, estimate_link(result.run), mistakes
    )


def sweep_cost(rng: StableRandom) -> Drill:
    """Ask for the cost of a grid search."""
    return _sweep_drill(_random_sweep(rng), "What does it cost?")


def sweep_share(rng: StableRandom) -> Drill:
    """Ask what share of a monthly budget a grid search takes."""
    month = _random_sweep(rng)
    drill = _sweep_drill(month, f"What share of a {usd(month.budget_usd)} monthly budget does it take?")
    return drill._replace(answer=month.budget_share, unit=PERCENT, steps=[*drill.steps, share_step(month)])


def _random_sweep(rng: StableRandom) -> SweepMonth:
    axes = (
        Axis(name="learning rates", count=rng.pick(4, 5, 6)),
        Axis(name="batch sizes", count=rng.pick(2, 3, 4)),
        Axis(name="seeds", count=rng.pick(3, 5)),
    )
    sweep = Sweep(axes=axes, gpu_hours=rng.pick(2, 4, 6, 10), price=rng.pick(2, 3))
    return SweepMonth((price_sweep(sweep),), rng.pick(4000, 5000, 10_000))


def _sweep_drill(month: SweepMonth, question: str) -> Drill:
    sweep = month.sweeps[0].sweep
    grid = display.listing([f"{axis.count} {axis.name}" for axis in sweep.axes])
    text = (
        f"A grid tries {grid}. Each run takes {sweep.gpu_hours:g} GPU-hours at ${sweep.price:g}. {question}"
    )
    page = PageLink("Sweep", {"sweeps": [sweep], "budget": month.budget_usd})
    mistakes = {
        "added the axes instead of multiplying them": sum(axis.count for axis in sweep.axes) / sweep.full_runs
    }
    return Drill("Sweeps", text, month.cost_usd, DOLLARS, sweep_steps(month.sweeps[0]), page, mistakes)


def checkpoint_interval(rng: StableRandom) -> Drill:
    """Ask for the best time between checkpoints."""
    hours, minutes = rng.pick(8, 12, 24, 48), rng.pick(1, 2, 3, 6)
    job = Capacity(
        work=1000, gpus=1, price=2, spot_price=1, interrupt_every=hours, checkpoint_takes=minutes / 60
    )
    result = choose_capacity(job)
    text = (
        f"A job is interrupted every {hours} hours on average, and a checkpoint takes {minutes} min. "
        "What is the best number of hours between checkpoints?"
    )
    approximation = Step(
        "By hand",
        "within a few percent of the line below",
        "√(2 × checkpoint time × time between interruptions)",
        f"√(2 × {minutes}/60 × {hours})",
        "Young's rule",
    )
    steps, page = [approximation, best_interval_step(result)], PageLink("Capacity", {"capacity": job})
    mistakes = {"left out the 2 under the square root": 0.5**0.5}
    return Drill("Capacity", text, result.best_checkpoint_hours, HOURS, steps, page, mistakes)


def reserved_rate(rng: StableRandom) -> Drill:
    """Ask what an hour of work costs on a reserved GPU that is partly idle."""
    price, share_used = rng.pick(1.2, 1.5, 2, 2.4), rng.pick(0.25, 0.4, 0.5, 0.6)
    rate = price / share_used
    text = (
        f"A reserved GPU costs {usd(price)} an hour, used or not. You use it {percent(share_used)} of the "
        "time. What does an hour of work cost?"
    )
    step = Step("Cost per hour used", usd(rate), "price / share used", f"{usd(price)} / {share_used}")
    ownership = Ownership(share_used=share_used, reserved_price=price)
    page = PageLink("Capacity", {"ownership": ownership}, "Reserved or owned")
    mistakes = {"left out the idle hours": share_used, "multiplied by the share used": share_used**2}
    return Drill("Capacity", text, rate, DOLLARS, [step], page, mistakes)


def break_even_volume(rng: StableRandom) -> Drill:
    """Ask after how many requests two models have cost the same."""
    training_usd = rng.pick(100, 200, 1000)
    plain = Option(
        name="the plain model", fixed=training_usd, per_request=rng.pick(0.003, 0.004, 0.006), invented=True
    )
    distilled = plain.edit(
        name="the distilled model",
        fixed=training_usd + rng.pick(400, 1500, 6000),
        per_request=rng.pick(0.001, 0.002),
    )
    text = (
        f"One model costs {usd(plain.fixed)} to train and {usd(plain.per_request)} per request. Another costs "
        f"{usd(distilled.fixed)} and {usd(distilled.per_request)}. After how many requests do they cost the same?"
    )
    requests = lifetime.break_even(distilled, plain) or 0
    steps = lifetime.LifetimeCosts([distilled, plain], [], 0, 1).calculation[:1]
    study = Study(options=(distilled, plain), demand=Demand(low=0, high=display.rounded(2 * requests, 1)))
    page = PageLink("Compare", {"study": study}, "Lifetime cost")
    return Drill("Comparing", text, requests, count_unit("requests"), steps, page)


def break_even_chance(rng: StableRandom) -> Drill:
    """Ask above what chance of success an experiment is worth its cost."""
    cost, payoff = rng.pick(500, 2000, 5000), rng.pick(10_000, 25_000, 40_000)
    text = (
        f"An experiment costs {usd(cost)}, and success is worth ${count(payoff)}. Above what chance of "
        "success does it pay?"
    )
    step = Step("Break-even chance", percent(cost / payoff), "cost / payoff", f"{usd(cost)} / {usd(payoff)}")
    run = Scenario(gpu_hours=cost, price=1)
    request = Request(
        name="Example: an experiment", stages=(Stage(run=run),), payoff_usd=payoff, invented=True
    )
    return Drill("Comparing", text, cost / payoff, PERCENT, [step], PageLink("Plan", {"request": request}))
