"""Finds the cheapest changes that make a run fit in GPU memory."""

from collections import ChainMap
from dataclasses import dataclass
from itertools import combinations, product
from operator import attrgetter
from typing import Any

from costcore.base import display
from costcore.base.calculation import Step
from costcore.estimator import Estimate, estimate
from costcore.estimator.cautions import Caution
from costcore.estimator.conditions import DEGREES
from costcore.estimator.describe import OPTIMIZER_NAMES, RECOMPUTE_NAMES, layout_fields
from costcore.estimator.layouts import TIGHT_MEMORY
from costcore.estimator.moving import with_conditions, with_pin
from costcore.estimator.quantities import MAX_GPUS
from costcore.formulas.memory import OPTIMIZER_BYTES
from costcore.planning.recommendation import Counts
from flopsheet.advice.breakdown import cache_fills_gpu

Settings = dict[str, Any]  # values of a Scenario's fields

METHOD_NAMES = {"full": "Full training", "lora": "LoRA", "qlora": "QLoRA"}
_SETTING_NAMES = {
    "recompute": RECOMPUTE_NAMES["on"],
    "micro_batch": "a micro-batch of {}",
    "optimizer": OPTIMIZER_NAMES["adamw-8bit"],
    "method": "{}",
    "offload": "optimizer offloading",
    "zero": "ZeRO-{}",
    **{degree: f"{degree} {{}}" for degree in DEGREES},
}


@dataclass(frozen=True)
class Remedy:
    """New settings, more GPUs or both, with the estimates before and after the change."""

    settings: Settings
    adds_gpus: bool
    before: Estimate
    after: Estimate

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
        """Every input needed to reproduce `after`, including the conditions that a stated speed is for."""
        run, inputs = self.after.run, dict(self.changes)
        if run.gpus and run.gpus != self.before.run.gpus:
            inputs["gpus"] = run.gpus
            if run.measured_on:
                inputs["measured_on"] = run.measured_on
        if run.measured_with and not self.before.run.measured_with:
            inputs["measured_with"] = run.measured_with.model_dump(exclude_none=True)
        return inputs

    @property
    def changes_training(self) -> bool:
        """Whether it trains adapters in place of the original weights."""
        return "method" in self.settings

    @property
    def rescales_speed(self) -> bool:
        """Whether the user's speed was for other settings, so that the effect of the new ones is modeled."""
        return bool(self.before.run.stated_speed and self.settings)

    @property
    def cost_usd(self) -> float:
        """The likely cost after the change."""
        return self.after.likely.cost_usd

    @property
    def effects(self) -> list[str]:
        """The peak memory, the cost and the time after the change, as text."""
        before, after, about = self.before.likely, self.after.likely, "about " if self.rescales_speed else ""
        texts = [display.gib(self.after.expected_memory_bytes or 0.0)]
        for text, ratio in (
            (display.usd(after.cost_usd), after.cost_usd / before.cost_usd),
            (display.duration(after.wall_hours), after.wall_hours / before.wall_hours),
        ):
            change = round(ratio - 1, 3)
            texts.append(
                f"{about}{text} ({display.signed(display.percent(change)) if change else 'no change modeled'})"
            )
        return texts

    @property
    def caveat(self) -> str:
        """What else changes or is assumed, or ""."""
        savings = self.after.needed_savings
        dropped = [saving for saving in self.before.needed_savings if saving not in savings]
        caveats = {
            "changes what is trained": self.changes_training,
            f"assumes {display.listing(savings)}": savings,
            # This explains how a change that slows each step can still lower the cost.
            f"no longer needs {display.listing(dropped)}": dropped,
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
        values = f"{precise(after.likely.gpu_hours)} × ${precise(after.usd_per_gpu_hour)}"
        source = f"peak: {parts} = {self.effects[0]}"
        return Step(self.name, display.usd_exact(self.cost_usd), "GPU-hours × price", values, source)

    def as_dict(self) -> dict[str, Any]:
        """Return the remedy as JSON-ready values."""
        return {
            "name": self.name,
            "changes": self.inputs,
            "expected_memory_bytes": self.after.expected_memory_bytes,
            "cost_usd": self.cost_usd,
            "cost_change": self.cost_usd / self.before.likely.cost_usd - 1,
            "wall_hours": self.after.likely.wall_hours,
            "changes_training": self.changes_training,
            "outdates_speed": self.rescales_speed,
            "assumes": self.after.needed_savings,
        }


def needs_remedy(result: Estimate) -> bool:
    """Return whether the run does not fit in memory, or barely does."""
    return bool(result.cautions.keys() & {Caution.DOES_NOT_FIT, Caution.TIGHT_MEMORY})


def find_remedies(result: Estimate) -> list[Remedy]:
    """Return every single change that makes the run fit, and the smallest combinations that do, cheapest first."""
    if not needs_remedy(result):
        return []
    found = sorted(_search(result).items(), key=lambda item: (len(item[0]), item[1].cost_usd))
    single = [remedy for options, remedy in found if len(options) == 1]
    combined = [remedy for options, remedy in found if len(options) > 1]
    # Adapters are almost always cheapest, so they get their own quota and do not crowd out the rest.
    same_weights = [remedy for remedy in combined if not remedy.changes_training]
    adapters = [remedy for remedy in combined if remedy.changes_training]
    return sorted(single + same_weights[:3] + adapters[:2], key=attrgetter("cost_usd"))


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
    if any(remedy.rescales_speed for remedy in remedies):
        notes.append(
            "Your speed is for the current settings, so the effect of new ones is modeled. Measure it again."
        )
    return notes


def _search(result: Estimate) -> dict[frozenset[str], Remedy]:
    """Return the cheapest remedy for each combination of options, unless a subset of it is enough."""
    options = _options(result)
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
            tried = (
                _try_settings(result, dict(ChainMap(*choice[::-1])), "gpus" in names, max_gpus)
                for choice in choices
            )
            fitting = [remedy for remedy in tried if remedy]
            if fitting:
                best[frozenset(names)] = min(fitting, key=attrgetter("cost_usd"))
    return best


def _options(result: Estimate) -> dict[str, list[Settings]]:
    """Return each remaining way to save memory, with the settings to try for it."""
    run = result.run
    options: dict[str, list[Settings]] = {}
    if run.recompute in ("off", "selective"):
        options["recompute"] = [{"recompute": "on"}]
    if run.micro_batch and run.micro_batch > 1:
        options["micro_batch"] = [
            {"micro_batch": size} for size in (64, 32, 16, 8, 4, 2, 1) if size < run.micro_batch
        ]
    stated = [field for field in (*DEGREES, "zero") if getattr(run, field) is not None]
    if stated:
        options["layout"] = [{"zero": 3}] if run.zero in (0, 1, 2) else []
        chosen = estimate(run.edit(**dict.fromkeys(stated), gpus=result.gpus)).step
        assert chosen
        fields = layout_fields(chosen.work, chosen.layout)
        options["layout"].append({field: fields[field] for field in ("tp", "pp", *stated)})
    if result.step and result.step.layout.optimizer_bytes > OPTIMIZER_BYTES["adamw-8bit"]:
        options["optimizer"] = [{"optimizer": "adamw-8bit"}]
    if not run.kind.is_pretraining:
        for method in {"full": ("lora", "qlora"), "lora": ("qlora",)}.get(run.method, ()):
            options[method] = [{"method": method}]
    if run.offload != "on":
        options["offload"] = [{"offload": "on"}]
    return options


def _try_settings(before: Estimate, settings: Settings, adds_gpus: bool, max_gpus: int) -> Remedy | None:
    """Return the remedy if the run fits with these settings, or else None."""
    base = with_conditions(before.run) if settings else with_pin(before.run)
    # The GPU count stays, even if it was assumed: new settings must not change it unseen.
    run = base.edit(**settings, gpus=before.gpus)
    if adds_gpus:
        counts = Counts.of(run, max_gpus)
        enough = counts.gpus[counts.runs & ~counts.is_tight & (counts.gpus > before.gpus)]
        if not enough.size or enough[0] > max_gpus:
            return None
        run = run.edit(gpus=enough[0])
    after = estimate(run)
    return (
        None
        if after.step is None or after.step.memory_share > TIGHT_MEMORY
        else Remedy(settings, adds_gpus, before, after)
    )
