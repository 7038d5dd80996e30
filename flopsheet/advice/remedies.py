"""Finds the cheapest changes that make a run fit in GPU memory."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np

from costcore.base import display
from costcore.base.calculation import Step
from costcore.base.errors import InputError
from costcore.estimator import Estimate, estimate
from costcore.estimator.cautions import Caution
from costcore.estimator.moving import on_gpus
from costcore.estimator.quantities import MAX_GPUS
from costcore.estimator.resolved import ResolvedRun, resolve
from costcore.estimator.scenario import Scenario
from costcore.formulas import Array
from flopsheet.advice.breakdown import OPTIMIZER_NAMES, RECOMPUTATION, assumed_savings, cache_fills_gpu

Settings = dict[str, Any]  # values of a Scenario's fields

METHOD_NAMES = {"full": "Full training", "lora": "LoRA", "qlora": "QLoRA"}
_SETTING_NAMES = {
    "recompute": RECOMPUTATION,
    "micro_batch": "a micro-batch of {}",
    "optimizer": OPTIMIZER_NAMES["adamw-8bit"],
    "method": "{}",
    "offload": "optimizer offloading",
}


@dataclass(frozen=True)
class Remedy:
    """New settings, more GPUs or both, with the estimates before and after the change."""

    settings: Settings
    adds_gpus: bool
    before: Estimate
    after: Estimate
    # A speed that the user entered does not reflect new settings. This factor on `after` is their modeled effect.
    # It is 1 if `after` already includes the effect, and None if the effect cannot be modeled.
    correction: float | None

    @property
    def changes(self) -> Settings:
        """The settings, and the GPU count if it is raised."""
        if self.adds_gpus:
            return self.settings | {"gpus": self.after.gpus}
        return self.settings

    @property
    def id(self) -> str:
        """A stable key, such as "method=lora+gpus=8"."""
        return "+".join(f"{field}={value}" for field, value in self.changes.items())

    @property
    def name(self) -> str:
        """The change in words, such as "LoRA, on 8 GPUs"."""
        text = display.listing(
            [
                _SETTING_NAMES[field].format(METHOD_NAMES.get(value, value))
                for field, value in self.settings.items()
            ]
        )
        if self.adds_gpus:
            text = f"{text}, on {display.plural(self.after.gpus, 'GPU')}".removeprefix(", on ")
        return text[0].upper() + text[1:]

    @property
    def inputs(self) -> Settings:
        """Every input needed to reproduce `after`, including the GPU count at which a speed was measured."""
        run, inputs = self.after.run, dict(self.changes)
        if run.gpus and run.gpus != self.before.run.gpus:
            inputs["gpus"] = run.gpus
            if run.measured_on:
                inputs["measured_on"] = run.measured_on
        return inputs

    @property
    def changes_training(self) -> bool:
        """Whether it trains adapters in place of the original weights."""
        return "method" in self.settings

    @property
    def outdates_speed(self) -> bool:
        """Whether the speed that the user entered was for other settings."""
        return bool(self.before.run.stated_speed and self.settings)

    @property
    def cost_usd(self) -> float | None:
        """The likely cost after the change, if it is known."""
        return self.correction and self.correction * self.after.likely.cost_usd

    @property
    def wall_hours(self) -> float | None:
        """The likely wall time after the change, if it is known."""
        return self.correction and self.correction * self.after.likely.wall_hours

    @property
    def cost_change(self) -> float | None:
        """The change in cost as a fraction, if it is known."""
        return self.cost_usd and self.cost_usd / self.before.likely.cost_usd - 1

    @property
    def effects(self) -> list[str]:
        """The peak memory, the cost and the time after the change, as text."""
        texts, before = [display.gib(self.after.expected_memory_bytes or 0.0)], self.before.likely
        if not (self.cost_usd and self.wall_hours):
            return [*texts, "cost unknown", "time unknown"]
        about = "about " if self.outdates_speed else ""
        for text, ratio in (
            (display.usd(self.cost_usd), self.cost_usd / before.cost_usd),
            (display.duration(self.wall_hours), self.wall_hours / before.wall_hours),
        ):
            change = round(ratio - 1, 3)
            texts.append(
                f"{about}{text} ({display.signed(display.percent(change)) if change else 'no change modeled'})"
            )
        return texts

    @property
    def caveat(self) -> str:
        """What else changes or is assumed, or ""."""
        savings = assumed_savings(self.after.resolved)
        old_savings = assumed_savings(self.before.resolved)
        caveats = {
            "changes what is trained": self.changes_training,
            f"assumes {display.listing(savings)}": savings,
            # This explains how a change that slows each step can still lower the cost.
            f"no longer needs {RECOMPUTATION}": RECOMPUTATION in old_savings and RECOMPUTATION not in savings,
            "the generation cache fills the GPU": cache_fills_gpu(self.after),
        }
        return "; ".join(caveat for caveat, applies in caveats.items() if applies)

    @property
    def step(self) -> Step:
        """The calculation of the cost and the peak memory."""
        after, precise = self.after, display.precise
        parts = " + ".join(
            f"{part} {display.gib(size)}" for part, size in after.expected_memory.items() if size
        )
        peak, cost, _ = self.effects
        source = f"peak: {parts} = {peak}"
        if not (self.cost_usd and self.correction):
            return Step(self.name, cost, source=source)
        formula = "GPU-hours × price"
        values = f"{precise(after.likely.gpu_hours)} × ${precise(after.usd_per_gpu_hour)}"
        if self.outdates_speed:
            formula = "GPU-hours at your speed × price × modeled effect of the settings"
            values += f" × {precise(self.correction)}"
        return Step(self.name, display.usd_exact(self.cost_usd), formula, values, source)

    def as_dict(self) -> dict[str, Any]:
        """Return the remedy as JSON-ready values."""
        return {
            "name": self.name,
            "changes": self.inputs,
            "expected_memory_bytes": self.after.expected_memory_bytes,
            "cost_usd": self.cost_usd,
            "cost_change": self.cost_change,
            "wall_hours": self.wall_hours,
            "changes_training": self.changes_training,
            "outdates_speed": self.outdates_speed,
            "assumes": assumed_savings(self.after.resolved),
        }


def needs_remedy(result: Estimate) -> bool:
    """Return whether the run does not fit in memory, or barely does."""
    return bool(result.cautions.keys() & {Caution.DOES_NOT_FIT, Caution.TIGHT_MEMORY})


def find_remedies(result: Estimate) -> list[Remedy]:
    """Return every single change that makes the run fit, and the smallest combinations that do, cheapest first."""
    if not needs_remedy(result):
        return []
    remedies = sorted(_search(result), key=lambda remedy: (len(remedy.changes), _cost_or_infinity(remedy)))
    single = [remedy for remedy in remedies if len(remedy.changes) == 1]
    combined = remedies[len(single) :]
    # Adapters are almost always cheapest, so they get their own quota and do not crowd out the rest.
    same_weights = [remedy for remedy in combined if not remedy.changes_training]
    adapters = [remedy for remedy in combined if remedy.changes_training]
    return sorted(single + same_weights[:3] + adapters[:2], key=_cost_or_infinity)


def remedy_notes(remedies: list[Remedy]) -> list[str]:
    """Return the notes to show under the remedies of a run that does not fit."""
    if not remedies:
        return [
            "No setting or GPU count makes it fit. Shorten the sequence, or choose a GPU with more memory."
        ]
    notes = []
    if any(remedy.changes_training for remedy in remedies):
        notes.append(
            "LoRA trains small adapters on frozen weights, and QLoRA also quantizes those weights to 4 bits. "
            "Both produce a different model, which may be worse."
        )
    if any(remedy.outdates_speed for remedy in remedies):
        notes.append(
            "Your speed is for the current settings, so the effect of new ones is modeled where possible. "
            "After you change them, the estimate still uses your speed: measure it again."
        )
    return notes


def _cost_or_infinity(remedy: Remedy) -> float:
    return remedy.cost_usd or np.inf


def _search(result: Estimate) -> list[Remedy]:
    """Return the cheapest remedy for each combination of options, unless a subset of it is enough."""
    options = _options(result.resolved)
    best: dict[frozenset[str], Remedy] = {}
    # More GPUs is one more option. Its value is the smallest count that fits with the other settings.
    for size in range(1, len(options) + 2):
        for names in combinations([*options, "gpus"], size):
            simpler = [remedy for subset, remedy in best.items() if subset < set(names)]
            if {"lora", "qlora"} <= set(names) or not all(remedy.adds_gpus for remedy in simpler):
                continue
            # Almost anything fits on enough GPUs, so a setting combined with more GPUs must at least halve them.
            max_gpus = min((remedy.after.gpus // 2 for remedy in simpler), default=MAX_GPUS)
            choices = product(*(options[name] for name in names if name != "gpus"))
            tried = (_try_settings(result, dict(choice), "gpus" in names, max_gpus) for choice in choices)
            fitting = [remedy for remedy in tried if remedy]
            if fitting:
                best[frozenset(names)] = min(fitting, key=_cost_or_infinity)
    return list(best.values())


def _options(resolved: ResolvedRun) -> dict[str, list[tuple[str, Any]]]:
    """Return each remaining way to save memory, with the (field, value) pairs to try for it."""
    run, footprint = resolved.run, resolved.footprint
    assert footprint
    options: dict[str, list[tuple[str, Any]]] = {}
    if run.recompute == "off":
        options["recompute"] = [("recompute", "on")]
    if footprint.micro_batch > 1 and not run.samples:
        options["micro_batch"] = [
            ("micro_batch", size) for size in (64, 32, 16, 8, 4, 2, 1) if size < footprint.micro_batch
        ]
    if "adamw-8bit" not in footprint.optimizers:
        options["optimizer"] = [("optimizer", "adamw-8bit")]
    if not run.kind.is_pretraining:
        for method in {"full": ("lora", "qlora"), "lora": ("qlora",)}.get(run.method, ()):
            options[method] = [("method", method)]
    if run.offload != "on":
        options["offload"] = [("offload", "on")]
    return options


def _try_settings(before: Estimate, settings: Settings, adds_gpus: bool, max_gpus: int) -> Remedy | None:
    """Return the remedy if the run fits with these settings, or else None."""
    # New settings can make the user's speed impossible.
    with suppress(InputError):
        resolved = resolve(before.run.edit(**settings))
        assert resolved.footprint
        counts = np.array([before.gpus])
        if adds_gpus:
            counts = _rentable_counts_above(before.gpus, resolved.card.node_size)
        fitting = counts[
            resolved.footprint.has_room(counts)
            & (resolved.footprint.min_gpus <= counts)
            & (counts <= max_gpus)
        ]
        if fitting.size:
            run, gpus = before.run, int(fitting[0])
            # An unset GPU count follows the settings, so set it only if it would come out differently.
            if adds_gpus or resolved.gpus != gpus:
                run = on_gpus(run, gpus)
            return Remedy(
                settings, adds_gpus, before, estimate(run.edit(**settings)), _speed_correction(run, settings)
            )
    return None


def _rentable_counts_above(gpus: int, node_size: int) -> Array:
    """Return powers of two within a node, every node count up to 16, and then steps of about a fifth."""
    many_nodes = [factor * 2**power for power in range(2, MAX_GPUS.bit_length()) for factor in (5, 6, 7, 8)]
    nodes = np.array([*range(1, 17), *many_nodes])
    counts = np.union1d(2 ** np.arange(node_size.bit_length()), nodes * node_size).astype(float)
    return counts[counts > gpus]


def _speed_correction(run: Scenario, settings: Settings) -> float | None:
    """Return the factor by which the settings change the run's time, beyond what its estimate shows."""
    # The effect of a setting depends on the tokens per step. Without them, it would appear to be free.
    if settings and run.total_tokens is None and (run.stated_speed or "offload" in settings):
        return None
    if not settings or run.stated_speed is None:
        return 1.0
    changes: Settings = {run.stated_speed: None, "speedups": None, "gpus": int(resolve(run).gpus)}
    # Timed steps may have no batch size, but the speed model needs one.
    if run.steps and not (run.kind.generates or run.data.step_is_known):
        changes["batch_tokens"] = float(run.data.batch)
    modeled, shown = (
        estimate(base.edit(**settings)).likely.gpu_hours / estimate(base).likely.gpu_hours
        for base in (run.edit(**changes), run)
    )
    return modeled / shown
