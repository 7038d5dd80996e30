"""Hydra multiruns, from a config or a command, with the basic or the Optuna sweeper."""

import re
from dataclasses import replace
from typing import Any

from costcore.base.errors import InputError, quoted
from flopsheet.sweeps.hydra_values import MAX_CHARS, check_length, count_values, may_sweep
from flopsheet.sweeps.launches import OVERRIDE, Launch
from flopsheet.sweeps.parsed_sweep import ParsedSweep, ask_runs, first_text, read_count
from flopsheet.sweeps.shell_words import SINGLE_VALUE, find_unknown, mark_unknown

_DEFAULT_OPTUNA_TRIALS = 20
_BASIC_SWEEPER = ("basic", "hydra._internal.core_plugins.basic_sweeper.BasicSweeper")
_OPTUNA_SWEEPER = ("optuna", "hydra_plugins.hydra_optuna_sweeper.optuna_sweeper.OptunaSweeper")
_BASIC_SETTINGS = ("_target_", "max_batch_size", "params")
_INTERPOLATION = re.compile(r"(?<!\\)\$\{([^{}]*)\}")
_MAX_INTERPOLATIONS = 100
_CONFIG_OPTION = re.compile(r"-c[npd]|--config-(name|path|dir)")
_OTHER_CONFIGS_NOTE = "Any hydra.sweeper.params in its config files would multiply this count."
# Config groups that by convention define a sweep of their own.
_SEARCH_GROUP = re.compile(r"\+*((hparams?_)?(search|sweeps?)|hpo)")


def read_config(config: dict[str, Any]) -> ParsedSweep:
    """Return the sweep in a config's `hydra.sweeper` section."""
    resolver = _Resolver(config)
    sweeper = resolver.get_section(resolver.get_section(config, "hydra"), "sweeper")
    choices, included = _read_defaults(config.get("defaults"))
    params = resolver.get_section(sweeper, "params")
    overrides = {str(key): resolver.to_override(value) for key, value in params.items()}
    sweeper_name = first_text(sweeper.get("_target_"), choices.get("hydra/sweeper"))
    if not overrides and not sweeper_name and not sweeper.keys() - _BASIC_SETTINGS:
        raise InputError(
            "It has no hydra.sweeper.params. If the sweep is on the command line, paste the command instead."
        )
    sampler_target = resolver.get_section(sweeper, "sampler").get("_target_")
    sampler = first_text(sampler_target, choices.get("hydra/sweeper/sampler"))
    trials = resolver.resolve(sweeper.get("n_trials"))
    name = first_text(sweeper.get("study_name"), "Hydra multirun")
    sweep = _count_runs(name, overrides, sweeper_name, sampler, sweeper | {"n_trials": trials})
    if not included or trials is not None:
        return sweep
    search = next(filter(_SEARCH_GROUP.search, included), None)
    if search or sweep.runs:
        raise ask_runs(f"It includes {quoted(search or included[0])}, whose search is not in the file.")
    return replace(sweep, notes=[*sweep.notes, _OTHER_CONFIGS_NOTE])


def _read_defaults(defaults: Any) -> tuple[dict[str, Any], list[str]]:
    """Return the choice for each config group, and the included configs that may set the sweeper."""
    if not isinstance(defaults, list):
        return {}, []
    choices = {}
    included = []
    for entry in defaults:
        if isinstance(entry, dict):
            for group, choice in entry.items():
                choices[str(group).removeprefix("override").strip(" /")] = choice
        elif entry != "_self_":
            included.append(str(entry))
    included += [group for group in choices if choices[group] and _SEARCH_GROUP.fullmatch(group)]
    return choices, included


class _Resolver:
    """Resolves ${a.b} within the file. OmegaConf would also call resolvers that read this machine's environment."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.config = config
        self.lookups = 0

    def get_section(self, parent: dict[str, Any], key: str) -> dict[str, Any]:
        """Return the mapping under a key, or an empty one."""
        section = self.resolve(parent.get(key))
        if isinstance(section, dict):
            return section
        _check_known(str(section))
        return {}

    def resolve(self, value: Any) -> Any:
        """Return the value with its interpolations replaced."""
        if not isinstance(value, str):
            return value
        if len(value) > MAX_CHARS:
            raise ask_runs(f"A value exceeds the limit of {MAX_CHARS:,} characters.")
        if whole := _INTERPOLATION.fullmatch(value):
            return self._look_up(whole[1])
        return _INTERPOLATION.sub(lambda match: self.to_override(match[0]), value)

    def to_override(self, value: Any) -> str:
        """Return the value as the text of an override. A YAML list is one value, unlike W&B's `values`."""
        resolved = self.resolve(value)
        if isinstance(resolved, dict) and any(may_sweep(str(item)) for item in resolved.values()):
            return mark_unknown("a nested mapping")
        if isinstance(resolved, (list, dict)):
            return "[]"
        return str(resolved).strip()

    def _look_up(self, path: str) -> Any:
        if path.startswith(("now:", "hydra:")):
            return SINGLE_VALUE
        self.lookups += 1
        if self.lookups > _MAX_INTERPOLATIONS:
            raise ask_runs(f"Its interpolations form a loop, or exceed the limit of {_MAX_INTERPOLATIONS}.")
        value: Any = self.config
        for key in path.strip().split("."):
            if not isinstance(value, dict) or value.get(key) in (None, "???"):
                return mark_unknown("${" + path + "}")
            value = value[key]
        return self.resolve(value)


def read_command(launch: Launch) -> ParsedSweep:
    """Return the sweep of a command such as `python train.py -m lr=1e-4,3e-4`."""
    overrides, params, settings, configs = {}, {}, {}, []
    words = iter(launch.arguments)
    for word in words:
        full_key, equals, value = word.partition("=")
        key = full_key.lstrip("+")
        if _CONFIG_OPTION.fullmatch(full_key):
            configs.append(value if equals else next(words, ""))
            continue
        if re.match(r"hydra[./](?!sweeper)", key):
            continue  # Hydra's own settings cannot be swept.
        _check_known(key)
        if not OVERRIDE.fullmatch(word):
            raise ask_runs(f"{quoted(word)} is not a Hydra override.")
        if _SEARCH_GROUP.fullmatch(key):
            raise ask_runs(f"{quoted(word)} names a config, whose search is not in the file.")
        if key.startswith("hydra.sweeper.params."):
            params[key.removeprefix("hydra.sweeper.params.")] = value.strip("'\"")
        elif re.match(r"hydra[./]", key):
            settings[key.removeprefix("hydra.sweeper.")] = value
        else:
            overrides[full_key] = value
        if key == "experiment":
            configs.append(value)
    if "params" in settings:
        raise ask_runs("It sets hydra.sweeper.params as a whole, which Flopsheet does not read.")
    sweeper_name = first_text(settings.pop("hydra/sweeper", ""), settings.get("_target_"))
    sampler = first_text(settings.get("hydra/sweeper/sampler"), settings.get("sampler._target_"))
    name = "Hydra multirun"
    if launch.line > 1:
        name += f", line {launch.line}"
    sweep = _count_runs(name, params | overrides, sweeper_name, sampler, settings)
    if sweep.runs and configs and "n_trials" not in settings:
        raise ask_runs(f"Its n_trials may be set in {quoted(configs[0])}, which is not in the file.")
    if sweep.runs is None and sweep.grid_size == 1 and (configs or not sweep.axes):
        raise ask_runs("The multirun takes its grid from a config, which is not in the file.")
    return replace(sweep, notes=[*sweep.notes, _OTHER_CONFIGS_NOTE])


def _check_known(*values: str) -> None:
    if source := find_unknown(values):
        raise ask_runs(f"The sweep's settings use {quoted(source)}, whose value is not in the file.")


def _count_runs(
    name: str, overrides: dict[str, str], sweeper: str, sampler: str, settings: dict[str, Any]
) -> ParsedSweep:
    """Return the sweep that a sweeper makes of these overrides. `sweeper` is empty if the file names none."""
    trials = settings.get("n_trials")
    _check_known(sweeper, sampler, str(trials))
    is_optuna = sweeper in _OPTUNA_SWEEPER or (not sweeper and trials is not None)
    if not is_optuna:
        if sweeper and sweeper not in _BASIC_SWEEPER:
            raise ask_runs(
                f"The sweeper {quoted(sweeper)} has rules of its own, which Flopsheet does not know."
            )
        for key, value in settings.items():
            if key not in _BASIC_SETTINGS and value is not None:
                raise ask_runs(f"The setting {quoted(key)} is for a sweeper that the file does not name.")
    check_length(overrides.values())
    sweep = ParsedSweep(name, {key: _count_axis(key, value, is_optuna) for key, value in overrides.items()})
    if not is_optuna:
        return sweep
    if trials is None:
        runs, note = _DEFAULT_OPTUNA_TRIALS, "Optuna runs its default of {:,} trials."
    else:
        runs, note = read_count(trials, "n_trials"), "Optuna runs {:,} trials."
    if "grid" in sampler.lower():
        if not overrides or not sweep.grid_size:
            raise ask_runs(f"Optuna's grid, whose size is not in params, may end before its {runs:,} trials.")
        if sweep.grid_size < runs:
            return replace(sweep, notes=[f"Optuna's grid ends before its {runs:,} trials."])
    return replace(sweep, runs=runs, notes=[note.format(runs)])


def _count_axis(key: str, value: str, is_optuna: bool) -> int | None:
    source = find_unknown([value])
    if source and is_optuna:
        return None
    if source:
        raise ask_runs(f"The values of {quoted(key)} come from {quoted(source)}, which cannot be counted.")
    try:
        count = count_values(value, is_optuna)
    except InputError as error:
        raise ask_runs(f"The value of {quoted(key)}, {quoted(value)}, {error}.") from None
    if count == 0:
        raise InputError(f"The range of {quoted(key)} is empty, so this sweep has 0 runs.")
    return count
