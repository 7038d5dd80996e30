"""The cheapest changes that make a run's expected peak fit in memory."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.errors import InputError
from costcore.estimator import Estimate, estimate
from costcore.estimator.cautions import Caution
from costcore.estimator.job import Job, resolve
from costcore.estimator.moving import on_gpus
from costcore.estimator.quantities import MAX_GPUS
from costcore.estimator.scenario import Scenario
from costcore.formulas import Array
from flopsheet.advice.breakdown import OPTIMISER_NAMES, RECOMPUTATION, assumed_savings, cache_fills_card

# How many combinations are listed, by whether they change what is trained.
_MOST_JOINT = {False: 3, True: 2}
_SMALLEST_OPTIMISER = "adamw-8bit"
_MICRO_BATCHES = (64, 32, 16, 8, 4, 2, 1)
_ADAPTERS = {"lora": "LoRA", "qlora": "QLoRA"}
# What each method can give way to.
_LEANER_METHODS = {"full": ("lora", "qlora"), "lora": ("qlora",), "qlora": ()}
# Every whole number of nodes up to here; beyond, counts grow by about a fifth.
_EVERY_NODE_UP_TO = 16


class Change(NamedTuple):
    field: str
    value: str | int
    words: str


@dataclass(frozen=True)
class Remedy:
    changes: tuple[Change, ...]
    before: Estimate
    after: Estimate  # as the page shows it once the changes are made
    # A stated speed knows nothing of new settings, so this corrects `after` by their modelled effect.
    # It is 1 where the kernel has priced them, and None where nothing can.
    correction: float | None

    @property
    def id(self) -> str:
        return "+".join(f"{change.field}={change.value}" for change in self.changes)

    @property
    def words(self) -> str:
        settings = display.listing([change.words for change in self.changes if change.field != "gpus"])
        count = [change.words for change in self.changes if change.field == "gpus"]
        return ", on ".join(filter(None, [settings, *count]))

    @property
    def name(self) -> str:
        return self.words[0].upper() + self.words[1:]

    @property
    def inputs(self) -> dict[str, str | int]:
        """All that must be given to get `after`. On another count, that includes a speed's pin."""
        run, given = self.after.run, {change.field: change.value for change in self.changes}
        if run.gpus and run.gpus != self.before.run.gpus:
            given["gpus"] = run.gpus
            if run.measured_on:
                given["measured_on"] = run.measured_on
        return given

    @property
    def changes_training(self) -> bool:
        return self.after.run.method != self.before.run.method

    @property
    def outdates_speed(self) -> bool:
        return bool(self.before.run.stated_speed) and any(change.field != "gpus" for change in self.changes)

    @property
    def cost_usd(self) -> float | None:
        return None if self.correction is None else self.after.likely.cost_usd * self.correction

    @property
    def wall_hours(self) -> float | None:
        return None if self.correction is None else self.after.likely.wall_hours * self.correction

    @property
    def cost_change(self) -> float | None:
        return None if self.cost_usd is None else self.cost_usd / self.before.likely.cost_usd - 1

    @property
    def peak(self) -> str:
        return display.gib(self.after.expected_memory_bytes or 0.0)

    @property
    def bill(self) -> str:
        if self.cost_usd is None or self.cost_change is None:
            return "bill not known"
        return self._against(display.usd(self.cost_usd), self.cost_change)

    @property
    def time(self) -> str:
        if self.wall_hours is None:
            return "time not known"
        change = self.wall_hours / self.before.likely.wall_hours - 1
        return self._against(display.duration(self.wall_hours), change)

    def _against(self, figure: str, change: float) -> str:
        by = display.signed(display.percent(round(change, 3))) if round(change, 3) else "no change modelled"
        return f"{'about ' if self.outdates_speed else ''}{figure} ({by})"

    @property
    def caveat(self) -> str:
        lean = assumed_savings(self.after.job)
        spared = RECOMPUTATION in assumed_savings(self.before.job) and RECOMPUTATION not in lean
        parts = [
            "changes what is trained" if self.changes_training else "",
            f"assumes {display.listing(lean)}" if lean else "",
            # This is how a change that slows a step can still lower the bill.
            f"no longer needs {RECOMPUTATION}" if spared else "",
            "the generation cache fills the card" if cache_fills_card(self.after) else "",
        ]
        return "; ".join(filter(None, parts))

    @property
    def step(self) -> Step:
        after, n = self.after, display.precise
        peak = " + ".join(
            f"{part} {display.gib(size)}" for part, size in after.expected_memory.items() if size
        )
        source = f"peak: {peak} = {self.peak}"
        if self.cost_usd is None or self.correction is None:
            return Step(self.name, self.bill, source=source)
        formula, values = "GPU-hours × price", f"{n(after.likely.gpu_hours)} × ${n(after.usd_per_gpu_hour)}"
        if self.outdates_speed:
            formula = "GPU-hours at your speed × price × modelled effect of the settings"
            values += f" × {n(self.correction)}"
        return Step(self.name, display.usd_exact(self.cost_usd), formula, values, source)

    def as_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "changes": self.inputs,
            "expected_memory_bytes": self.after.expected_memory_bytes,
            "cost_usd": self.cost_usd,
            "cost_change": self.cost_change,
            "wall_hours": self.wall_hours,
            "changes_training": self.changes_training,
            "outdates_speed": self.outdates_speed,
            "assumes": assumed_savings(self.after.job),
        }


def needs_remedy(result: Estimate) -> bool:
    return bool(result.cautions.keys() & {Caution.DOES_NOT_FIT, Caution.TIGHT_MEMORY})


def remedies_for(result: Estimate) -> list[Remedy]:
    """Every single change that is enough, and the smallest combinations that are. Cheapest first."""
    if not needs_remedy(result):
        return []
    found = _search(result)
    kept = [remedy for remedy in found if len(remedy.changes) == 1]
    joint = sorted(
        (remedy for remedy in found if len(remedy.changes) > 1),
        key=lambda remedy: (len(remedy.changes), _cost(remedy)),
    )
    # Adapters are nearly always cheapest, and must not crowd out the ways to train the same weights.
    for adapted, most in _MOST_JOINT.items():
        kept += [remedy for remedy in joint if remedy.changes_training == adapted][:most]
    return sorted(kept, key=_cost)


def notes_on(remedies: list[Remedy]) -> list[str]:
    """What a reader must know beside the list, for a run that needs one."""
    if not remedies:
        return ["No setting or GPU count makes it fit. Shorten the sequence, or choose a larger GPU."]
    notes = []
    if any(remedy.changes_training for remedy in remedies):
        notes.append(
            "LoRA trains small adapters on frozen weights, and QLoRA also rounds those weights to 4 bits. "
            "Either gives another model, which may be a worse one."
        )
    if any(remedy.outdates_speed for remedy in remedies):
        notes.append(
            "Your speed was given for the present settings, so the effect of new ones is modelled where it can be. "
            "Once you change them the estimate still uses your speed: measure it again."
        )
    return notes


def _cost(remedy: Remedy) -> float:
    return np.inf if remedy.cost_usd is None else remedy.cost_usd


def _search(result: Estimate) -> list[Remedy]:
    """The cheapest way for each set of levers, unless fewer of them do as well."""
    levers = _levers(result.job)
    found: dict[frozenset[str], Remedy] = {}
    for size in range(1, len(levers) + 1):
        for chosen in map(frozenset, combinations(levers, size)):
            simpler = {fewer: remedy for fewer, remedy in found.items() if fewer < chosen}
            if _ADAPTERS.keys() <= chosen or any("gpus" not in fewer for fewer in simpler):
                continue
            # Enough GPUs hold nearly anything, so a setting beside them must at least halve their number.
            most_gpus = min((remedy.after.gpus // 2 for remedy in simpler.values()), default=MAX_GPUS)
            ways = product(*(changes for name, changes in levers.items() if name in chosen))
            if fitting := [remedy for way in ways if (remedy := _tried(result, way, most_gpus))]:
                found[chosen] = min(fitting, key=_cost)
    return list(found.values())


def _levers(job: Job) -> dict[str, list[Change]]:
    """What is left to change, each with the values to try. The peak may already assume some savings."""
    run, held = job.run, job.footprint
    assert held
    levers = {}
    if run.recompute == "off":
        levers["recompute"] = [Change("recompute", "on", RECOMPUTATION)]
    if (micro := int(held.micro_batch)) > 1 and not run.samples:
        smaller = [size for size in _MICRO_BATCHES if size < micro]
        levers["micro_batch"] = [
            Change("micro_batch", size, f"a micro-batch of {size:,}") for size in smaller
        ]
    if held.optimizers[-1] != _SMALLEST_OPTIMISER:
        levers["optimizer"] = [Change("optimizer", _SMALLEST_OPTIMISER, OPTIMISER_NAMES[_SMALLEST_OPTIMISER])]
    for method in () if run.kind.is_pretraining else _LEANER_METHODS[run.method]:
        levers[method] = [Change("method", method, _ADAPTERS[method])]
    if run.offload != "on":
        levers["offload"] = [Change("offload", "on", "offloading the optimiser")]
    # Last, since the count is found for the settings before it.
    return {**levers, "gpus": [Change("gpus", 0, "more GPUs")]}


def _tried(before: Estimate, changes: tuple[Change, ...], most_gpus: int) -> Remedy | None:
    """None unless the run then fits."""
    settings = [change for change in changes if change.field != "gpus"]
    edits, adds_gpus = {change.field: change.value for change in settings}, len(settings) < len(changes)
    # New settings can make a stated speed impossible.
    with suppress(InputError):
        job = resolve(before.run.edit(**edits))
        counts = _counts_above(before.gpus, job.card.node_size) if adds_gpus else np.array([before.gpus])
        if not (enough := counts[_fits(job, counts) & (counts <= most_gpus)]).size:
            return None
        gpus = int(enough[0])
        # An assumed count follows the settings, so it is stated only where it would come out otherwise.
        base = on_gpus(before.run, gpus) if adds_gpus or job.gpus != gpus else before.run
        more = [Change("gpus", gpus, display.plural(gpus, "GPU"))] if adds_gpus else []
        return Remedy((*settings, *more), before, estimate(base.edit(**edits)), _correction(base, edits))
    return None


def _fits(job: Job, gpus: Array) -> NDArray[np.bool_]:
    assert job.footprint
    return job.footprint.has_room(gpus) & (gpus >= job.footprint.min_gpus)


def _counts_above(gpus: int, node_size: int) -> Array:
    """Those that can be rented: a power of two within a node, or whole nodes."""
    many = [each * 2**power for power in range(2, MAX_GPUS.bit_length()) for each in (5, 6, 7, 8)]
    nodes = np.array([*range(1, _EVERY_NODE_UP_TO + 1), *many])
    counts = np.union1d(2 ** np.arange(node_size.bit_length()), nodes * node_size).astype(float)
    return counts[(counts > gpus) & (counts <= MAX_GPUS)]


def _correction(run: Scenario, edits: dict[str, str | int]) -> float | None:
    # Settings are priced by the tokens of a step. Without those, the kernel would show them as free.
    if edits and run.total_tokens is None and (run.stated_speed or "offload" in edits):
        return None
    if not edits or run.stated_speed is None:
        return 1.0
    # Steps that came with their own time may have no batch, which the model needs.
    lacks_batch = run.steps and not (run.kind.generates or run.data.step_is_known)
    batch = {"batch_tokens": float(run.data.batch)} if lacks_batch else {}
    modelled = run.edit(**{run.stated_speed: None, "speedups": None, "gpus": int(resolve(run).gpus), **batch})

    def effect(on: Scenario) -> float:
        return estimate(on.edit(**edits)).likely.gpu_hours / estimate(on).likely.gpu_hours

    return effect(modelled) / effect(run)
