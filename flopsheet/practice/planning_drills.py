"""Drills on scaling, sweeps, capacity and trade-offs."""

from costcore import Scenario, estimate
from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.display import count, percent, precise, usd
from costcore.estimator.steps import Key
from costcore.planning.capacity import Capacity, choose_capacity
from costcore.planning.scale_up import ScaleUp, fit_pilots, forecast
from costcore.planning.sweep import Axis, Sweep, SweepMonth, price_sweep
from flopsheet.advice.ownership import Ownership, Tariff
from flopsheet.compare import lifetime
from flopsheet.compare.parts import Demand, Option
from flopsheet.compare.study import Study
from flopsheet.practice.questions import DOLLARS, HOURS, PERCENT, Dice, Drill, PageExample, Unit, counted
from flopsheet.practice.run_drills import BILLED_WALL, on_estimate, steps_of
from flopsheet.requests.costing import cost_request
from flopsheet.requests.request import Request


def bent_curve(dice: Dice) -> Drill:
    plan = ScaleUp(
        pilot_usd=dice.pick(200, 500, 800, 1500), scale=dice.pick(4, 9, 16, 25, 100), k=dice.pick(1.5, 2)
    )
    ahead = forecast(plan, 1)
    text = (
        f"A pilot cost {usd(plan.pilot_usd)}, and cost grows as scale^{plan.k:g}. What does a project "
        f"{plan.scale:g} times as large cost?"
    )
    return Drill(
        "Scaling",
        text,
        ahead.cost_usd,
        DOLLARS,
        ahead.working[1:3],
        {"drew a straight line, which is k = 1": ahead.straight_usd / ahead.cost_usd},
        PageExample("Scale up", {"scale_up": plan}),
    )


def exponent(dice: Dice) -> Drill:
    cost, (scale, growth) = dice.pick(100, 300, 500), dice.pick((4, 8), (3, 9), (9, 27), (2, 4), (8, 16))
    plan = ScaleUp(scale=scale).with_pilots(
        [{"scale": 1, "cost_usd": cost}, {"scale": scale, "cost_usd": cost * growth}]
    )
    fit = fit_pilots(plan.pilots)
    k = fit.k if fit else 0
    step = Step("k", precise(k), "ln(cost ratio) / ln(scale ratio)", f"ln {growth} / ln {scale}")
    text = (
        f"One pilot cost {usd(cost)}, and one {scale} times as large cost {usd(cost * growth)}. If "
        "cost grows as scale^k, what is k?"
    )
    return Drill(
        "Scaling",
        text,
        k,
        Unit("a plain number", "number", display.number),
        [step],
        page=PageExample("Scale up", {"scale_up": plan}),
    )


def imperfect_scaling(dice: Dice) -> Drill:
    hours, price, gpus = dice.pick(2000, 5000, 12_000), dice.pick(2, 3), dice.pick(32, 64, 128)
    speedup = gpus * dice.pick(0.5, 0.625, 0.75)
    result = estimate(Scenario(gpu_hours=hours, price=price, gpus=gpus, speedups=((gpus, speedup),)))
    text = (
        f"A run takes {hours:,} hours on one GPU at ${price} an hour. On {gpus} GPUs it is {speedup:g} "
        "times as fast. What does it then cost?"
    )
    steps = steps_of(result, Key.TEXTBOOK_TIME, Key.TEXTBOOK_COST)
    slips = {
        "assumed perfect scaling": speedup / gpus,
        BILLED_WALL: 1 / gpus,
    }
    return Drill("Scaling", text, result.textbook.cost_usd, DOLLARS, steps, slips, on_estimate(result.run))


def _some_sweep(dice: Dice) -> tuple[SweepMonth, str, float]:
    """A priced grid, its description, and what adding its axes would do to its size."""
    counts = {
        "learning rates": dice.pick(4, 5, 6),
        "batch sizes": dice.pick(2, 3, 4),
        "seeds": dice.pick(3, 5),
    }
    sweep = Sweep(
        axes=tuple(Axis(name=name, count=n) for name, n in counts.items()),
        gpu_hours=dice.pick(2, 4, 6, 10),
        price=dice.pick(2, 3),
    )
    grid = display.listing([f"{n} {name}" for name, n in counts.items()])
    text = f"A grid tries {grid}. Each run takes {sweep.gpu_hours:g} GPU-hours at ${sweep.price:g}."
    return (
        SweepMonth((price_sweep(sweep),), dice.pick(4000, 5000, 10_000)),
        text,
        sum(counts.values()) / sweep.full_runs,
    )


def _on_sweep(month: SweepMonth) -> PageExample:
    return PageExample("Sweep", {"sweeps": [month.sweeps[0].sweep], "budget": month.budget_usd})


def sweep_cost(dice: Dice) -> Drill:
    month, text, added = _some_sweep(dice)
    return Drill(
        "Sweeps",
        f"{text} What does it cost?",
        month.cost_usd,
        DOLLARS,
        month.sweeps[0].working,
        {"added the axes, which multiply": added},
        _on_sweep(month),
    )


def sweep_share(dice: Dice) -> Drill:
    month, text, added = _some_sweep(dice)
    text += f" What share of a {usd(month.budget_usd)} month does it take?"
    return Drill(
        "Sweeps",
        text,
        month.budget_share,
        PERCENT,
        month.working[:-1],
        {"added the axes, which multiply": added},
        _on_sweep(month),
    )


def checkpoint_interval(dice: Dice) -> Drill:
    every, minutes = dice.pick(8, 12, 24, 48), dice.pick(1, 2, 3, 6)
    choice = choose_capacity(
        Capacity(
            work=1000, gpus=1, price=2, spot_price=1, interrupt_every=every, checkpoint_takes=minutes / 60
        )
    )
    rough = Step(
        "At a whiteboard",
        "within a few percent of the line below",
        "√(2 × checkpoint time × time between interruptions)",
        f"√(2 × {minutes}/60 × {every})",
        "Young's rule",
    )
    text = (
        f"A job is interrupted every {every} hours on average, and a checkpoint takes {minutes} min. "
        "How many hours should lie between checkpoints?"
    )
    steps = [rough, choice.best_interval_step]
    return Drill(
        "Capacity",
        text,
        choice.best_checkpoint_hours,
        HOURS,
        steps,
        {"left out the 2 under the root": 0.5**0.5},
        PageExample("Capacity", {"capacity": choice.inputs}),
    )


def reserved_rate(dice: Dice) -> Drill:
    price, used = dice.pick(1.2, 1.5, 2, 2.4), dice.pick(0.25, 0.4, 0.5, 0.6)
    rate = float(Tariff("Reserved", price, 0).per_used_hour(used))
    text = (
        f"A reserved GPU costs {usd(price)} an hour, used or not. You use it {percent(used)} of the "
        "time. What does an hour of work cost?"
    )
    step = Step("A used hour", usd(rate), "price / share used", f"{usd(price)} / {used}")
    return Drill(
        "Capacity",
        text,
        rate,
        DOLLARS,
        [step],
        {"left out the idle hours": used, "multiplied by the share used": used**2},
        PageExample(
            "Capacity", {"ownership": Ownership(share_used=used, reserved_price=price)}, "Reserved or owned"
        ),
    )


def break_even_volume(dice: Dice) -> Drill:
    plain = Option(
        name="the plain model", fixed=dice.pick(100, 200, 1000), per_request=dice.pick(0.003, 0.004, 0.006)
    )
    lean = Option(
        name="the distilled model",
        fixed=plain.fixed + dice.pick(400, 1500, 6000),
        per_request=dice.pick(0.001, 0.002),
    )
    text = (
        f"One model costs {usd(plain.fixed)} to train and {usd(plain.per_request)} a request; another, "
        f"{usd(lean.fixed)} and "
        f"{usd(lean.per_request)}. After how many requests do they cost the same?"
    )
    requests = lifetime.break_even(lean, plain) or 0
    demand = Demand(low=0, high=display.rounded(2 * requests, 1))
    study = Study(options=(lean.edit(invented=True), plain.edit(invented=True)), demand=demand)
    return Drill(
        "Comparing",
        text,
        requests,
        counted("requests"),
        lifetime.Lifetime([lean, plain], [], 0, 1).working[:1],
        page=PageExample("Compare", {"study": study}, "Lifetime cost"),
    )


def break_even_chance(dice: Dice) -> Drill:
    cost, value = dice.pick(500, 2000, 5000), dice.pick(10_000, 25_000, 40_000)
    run = Scenario(gpu_hours=cost, price=1)
    request = Request(purpose="Invented example: an experiment", runs=(run,), payoff_usd=value, invented=True)
    costing = cost_request(request)
    text = (
        f"An experiment costs {usd(cost)}, and success is worth ${count(value)}. Above what chance of "
        "success does it pay?"
    )
    return Drill(
        "Comparing",
        text,
        costing.break_even_probability or 0,
        PERCENT,
        costing.working[1:2],
        page=PageExample("Review", {"request": request}),
    )
