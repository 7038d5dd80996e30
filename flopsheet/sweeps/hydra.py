"""Hydra multiruns, with the basic or the Optuna sweeper."""

import re
from dataclasses import replace
from typing import Any

from costcore.base.errors import InputError, quoted
from flopsheet.sweeps.found import FoundSweep, ask_runs, first_text, whole_number
from flopsheet.sweeps.hydra_values import MAX_CHARS, check_length, may_sweep, values_in
from flopsheet.sweeps.launches import OVERRIDE, Command
from flopsheet.sweeps.shell_words import ONE, first_unknown, unknown

_OPTUNA_TRIALS = 20
_SWEEPERS = {
    "basic": "basic",
    "hydra._internal.core_plugins.basic_sweeper.BasicSweeper": "basic",
    "optuna": "optuna",
    "hydra_plugins.hydra_optuna_sweeper.optuna_sweeper.OptunaSweeper": "optuna",
}
_BASIC_SETTINGS = {"_target_", "max_batch_size", "params"}
_REFERENCE = re.compile(r"(?<!\\)\$\{([^{}]*)\}")
_MAX_REFERENCES = 100
_CONSTANT_RESOLVERS = ("now:", "hydra:")
_CONFIG_OPTION = re.compile(r"-c[npd]|--config-(name|path|dir)")
_OTHER_FILES = "Any hydra.sweeper.params in its config files would multiply this count."
# Config groups that, by custom, hold a sweep of their own.
_SEARCH = re.compile(r"\+*((hparams?_)?(search|sweeps?)|hpo)")


def from_config(config: dict[str, Any]) -> FoundSweep:
    resolver = _Resolver(config)
    sweeper = resolver.section(resolver.section(config, "hydra"), "sweeper")
    choices, included = _defaults(config.get("defaults"))
    values = {str(key): resolver.text(value) for key, value in resolver.section(sweeper, "params").items()}
    kind = first_text((sweeper.get("_target_"), choices.get("hydra/sweeper")), "")
    if not values and not kind and not sweeper.keys() - _BASIC_SETTINGS:
        raise InputError(
            "It has no hydra.sweeper.params. If the sweep is on the command line, paste that instead."
        )
    sampler = first_text(
        (resolver.section(sweeper, "sampler").get("_target_"), choices.get("hydra/sweeper/sampler")), ""
    )
    settings = {**sweeper, "n_trials": resolver.value(sweeper.get("n_trials"))}
    found = _sweep(first_text([sweeper.get("study_name")], "Hydra multirun"), values, kind, sampler, settings)
    if not included or settings["n_trials"] is not None:
        return found
    if (search := next(filter(_SEARCH.search, included), None)) or found.runs:
        raise ask_runs(f"It builds on {quoted(search or included[0])}, whose search is not in the file.")
    return replace(found, notes=[*found.notes, _OTHER_FILES])


def _defaults(listed: Any) -> tuple[dict[str, Any], list[str]]:
    """The choice made in each group, and the other configs that may set the sweeper."""
    choices: dict[str, Any] = {}
    included = []
    for entry in listed if isinstance(listed, list) else []:
        if isinstance(entry, dict):
            choices |= {str(key).removeprefix("override").strip(" /"): each for key, each in entry.items()}
        elif entry != "_self_":
            included.append(str(entry))
    return choices, included + [group for group in choices if choices[group] and _SEARCH.fullmatch(group)]


class _Resolver:
    """Follows ${a.b} within the file. OmegaConf would also call resolvers, which read this machine."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.config, self.followed = config, 0

    def section(self, parent: dict[str, Any], key: str) -> dict[str, Any]:
        section = self.value(parent.get(key))
        if source := first_unknown([section] if isinstance(section, str) else []):
            raise ask_runs(f"The sweep uses {quoted(source)}, whose value is not in the file.")
        return section if isinstance(section, dict) else {}

    def value(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if len(value) > MAX_CHARS:
            raise ask_runs(f"A value is longer than {MAX_CHARS:,} characters, the limit.")
        if whole := _REFERENCE.fullmatch(value):
            return self._target(whole[1])
        return _REFERENCE.sub(lambda match: self.text(match[0]), value)

    def text(self, value: Any) -> str:
        """A YAML list is one value, the opposite of W&B's `values`."""
        resolved = self.value(value)
        if isinstance(resolved, dict) and any(may_sweep(str(each)) for each in resolved.values()):
            return unknown("a nested mapping")
        return "[]" if isinstance(resolved, (list, dict)) else str(resolved).strip()

    def _target(self, path: str) -> Any:
        if path.startswith(_CONSTANT_RESOLVERS):
            return ONE
        self.followed += 1
        if self.followed > _MAX_REFERENCES:
            raise ask_runs(f"Its references form a loop, or are more than {_MAX_REFERENCES}, the limit.")
        found: Any = self.config
        for key in path.strip().split("."):
            found = found.get(key) if isinstance(found, dict) else None
        return unknown(f"${{{path}}}") if found in (None, "???") else self.value(found)


def from_command(command: Command) -> FoundSweep:
    name = f"Hydra multirun, line {command.line}" if command.line > 1 else "Hydra multirun"
    if command.doubt:
        return FoundSweep(name, {}, unbounded=command.doubt)
    try:
        found = _from_words(name, command.overrides)
    except InputError as error:
        return FoundSweep(name, {}, unbounded=f"Line {command.line}: {error}")
    return replace(found, notes=[*found.notes, _OTHER_FILES])


def _from_words(name: str, arguments: list[str]) -> FoundSweep:
    values, params, settings, configs = {}, {}, {}, []
    words = iter(arguments)
    for word in words:
        key, equals, value = word.partition("=")
        plain = key.lstrip("+")
        if _CONFIG_OPTION.fullmatch(key):
            configs.append(value if equals else next(words, ""))
        elif re.match(r"hydra[./](?!sweeper)", plain):
            continue  # Hydra's own settings cannot be swept
        elif source := first_unknown([key]):
            raise InputError(f"The file does not settle the value of {quoted(source)}.")
        elif not OVERRIDE.fullmatch(word):
            raise InputError(f"{quoted(word)} is not a Hydra override.")
        elif _SEARCH.fullmatch(key):
            raise InputError(f"{quoted(word)} names a config, whose search is not in the file.")
        elif plain.startswith("hydra.sweeper.params."):
            params[plain.removeprefix("hydra.sweeper.params.")] = value.strip("'\"")
        elif re.match(r"hydra[./]", plain):
            settings[plain.removeprefix("hydra.sweeper.")] = value
        else:
            values[key] = value
            configs += [value] if plain == "experiment" else []
    if "params" in settings:
        raise InputError("It sets hydra.sweeper.params as a whole, which Flopsheet does not read.")
    kind = settings.pop("hydra/sweeper", "") or settings.get("_target_", "")
    sampler = settings.get("hydra/sweeper/sampler", "") or settings.get("sampler._target_", "")
    found = _sweep(name, params | values, kind, sampler, settings)
    if found.runs and configs and "n_trials" not in settings:
        raise InputError(f"Its n_trials may be set in {quoted(configs[0])}, which is not in the file.")
    if found.runs is None and found.grid_size == 1 and (configs or not found.axes):
        raise InputError("The multirun takes its grid from a config, which is not in the file.")
    return found


def _sweep(
    name: str, values: dict[str, str], kind: str, sampler: str, settings: dict[str, Any]
) -> FoundSweep:
    trials = settings.get("n_trials")
    if source := first_unknown([kind, sampler, str(trials)]):
        raise ask_runs(f"The sweeper's settings use {quoted(source)}, whose value is not in the file.")
    if kind and kind not in _SWEEPERS:
        raise ask_runs(f"The sweeper {quoted(kind)} has rules of its own, which Flopsheet does not know.")
    optuna = _SWEEPERS[kind] == "optuna" if kind else trials is not None
    foreign = [key for key, value in settings.items() if key not in _BASIC_SETTINGS and value is not None]
    if foreign and not optuna:
        raise ask_runs(f"The setting {quoted(foreign[0])} is for a sweeper that the file does not name.")
    check_length(values.values())
    found = FoundSweep(name, {key: _axis(key, value, optuna) for key, value in values.items()})
    if not optuna:
        return found
    runs = _OPTUNA_TRIALS if trials is None else whole_number(trials, "n_trials")
    if "grid" in sampler.lower():
        if not values or not found.grid_size:
            raise ask_runs(f"Optuna's grid, whose size is not in params, may end before its {runs:,} trials.")
        if found.grid_size < runs:
            return replace(found, notes=[f"Optuna's grid ends before its {runs:,} trials."])
    default = ", its default" if trials is None else ""
    return replace(found, runs=runs, notes=[f"Optuna runs {runs:,} trials{default}."])


def _axis(key: str, value: str, optuna: bool) -> int | None:
    if source := first_unknown([value]):
        if optuna:
            return None
        raise ask_runs(f"The values of {quoted(key)} come from {quoted(source)}, which cannot be counted.")
    try:
        count = values_in(value, optuna)
    except InputError as error:
        raise ask_runs(f"The value of {quoted(key)}, {quoted(value)}, {error}.") from None
    if count == 0:
        raise InputError(f"The range of {quoted(key)} is empty, so this sweep has 0 runs.")
    return count
