"""Hydra multiruns, with the basic or the Optuna sweeper."""

from dataclasses import replace
from typing import Any

from costcore.base.errors import InputError, quoted
from flopsheet.sweeps.found import FoundSweep, first_text, whole_number
from flopsheet.sweeps.overrides import count_values
from flopsheet.sweeps.shell import Command

_OPTUNA_TRIALS = 20
_MAX_OVERRIDES = 1000
_PARAMS = "hydra.sweeper.params."


def from_config(config: dict[str, Any]) -> FoundSweep:
    sweeper = _section(_section(config, "hydra"), "sweeper")
    listed = config.get("defaults")
    defaults = {
        str(key).removeprefix("override").strip(" /"): value
        for entry in (listed if isinstance(listed, list) else [])
        if isinstance(entry, dict)
        for key, value in entry.items()
    }
    kind = first_text((sweeper.get("_target_"), defaults.get("hydra/sweeper")), "basic")
    sampler = first_text(
        (_section(sweeper, "sampler").get("_target_"), defaults.get("hydra/sweeper/sampler")), ""
    )
    # Only text can be a sweep: a YAML list here is one value.
    values = {
        str(key): value if isinstance(value, str) else "0"
        for key, value in _section(sweeper, "params").items()
    }
    if not values and "optuna" not in kind.lower():
        raise InputError(
            "It has no hydra.sweeper.params. If the sweep is on the command line, paste that instead."
        )
    name = first_text([sweeper.get("study_name")], "Hydra multirun")
    return _sweep(name, values, kind, sampler, sweeper.get("n_trials"))


def _section(parent: dict[str, Any], key: str) -> dict[str, Any]:
    section = parent.get(key)
    return section if isinstance(section, dict) else {}


def from_command(command: Command) -> FoundSweep:
    values: dict[str, str] = {}
    for override in command.overrides:
        key, _, value = override.partition("=")
        if key.lstrip("+").startswith(_PARAMS):
            key, value = key.lstrip("+").removeprefix(_PARAMS), value.strip("'\"")
        values[key] = "0" if key.startswith("~") else value
    settings = {
        key.lstrip("+"): values.pop(key) for key in list(values) if key.lstrip("+").startswith("hydra")
    }
    name = f"Hydra multirun, line {command.line}" if command.line > 1 else "Hydra multirun"
    if command.doubt:
        return FoundSweep(name, {}, unbounded=command.doubt)
    found = _sweep(
        name,
        values,
        settings.get("hydra/sweeper", "basic"),
        settings.get("hydra/sweeper/sampler", ""),
        settings.get("hydra.sweeper.n_trials"),
    )
    notes = [*found.notes, "Any hydra.sweeper.params in its config files would multiply this count."]
    return replace(found, notes=notes)


def _sweep(name: str, values: dict[str, str], kind: str, sampler: str, trials: Any) -> FoundSweep:
    optuna = "optuna" in kind.lower()
    if not optuna and "basic" not in kind.lower():
        raise InputError(
            f"The sweeper {quoted(kind)} has rules of its own, which Flopsheet does not know. Type the "
            "run count instead."
        )
    if len(values) > _MAX_OVERRIDES:
        raise InputError(f"It has more than {_MAX_OVERRIDES:,} overrides, the limit.")
    axes = {}
    for key, value in values.items():
        try:
            axes[key] = count_values(value, optuna)
        except InputError as error:
            raise InputError(f"The value of {quoted(key)} {error}.") from None
        if axes[key] == 0:
            raise InputError(f"The range of {quoted(key)} is empty, so this sweep has 0 runs.")
    found = FoundSweep(name, axes)
    if not optuna:
        return found
    runs = _OPTUNA_TRIALS if trials is None else whole_number(trials, "n_trials")
    if "grid" in sampler.lower() and axes and (found.grid_size or runs) < runs:
        return replace(found, notes=[f"Optuna's grid ends before its {runs:,} trials."])
    default = ", its default" if trials is None else ""
    return replace(found, runs=runs, notes=[f"Optuna runs {runs:,} trials{default}."])
