"""Where every name of an earlier release lives now. Nothing in Flopsheet itself uses an old name."""

import sys
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pkgutil import resolve_name
from types import CodeType, ModuleType
from typing import Any

# A package's row covers all that is inside it. A colon marks a single name that moved or was renamed.
MOVED = {
    "costcore.architecture": "costcore.catalog.architecture",
    "costcore.budget": "flopsheet.budget",
    "costcore.calibration": "flopsheet.calibration",
    "costcore.calibration.benchmarks.Table": "flopsheet.calibration.benchmarks:BenchmarkColumns",
    "costcore.cli": "flopsheet.cli",
    "costcore.cluster": "flopsheet.cluster",
    "costcore.cluster.jobs.Job": "flopsheet.cluster.jobs:QueuedJob",
    "costcore.cluster.outcome.Outcome": "flopsheet.cluster.outcome:Simulation",
    "costcore.compare": "flopsheet.compare",
    "costcore.display": "costcore.base.display",
    "costcore.documents": "costcore.base.documents",
    "costcore.errors": "costcore.base.errors",
    "costcore.examples": "flopsheet.workspace.examples",
    "costcore.export": "flopsheet.tables.export",
    "costcore.inputs": "costcore.base.inputs",
    "costcore.links": "flopsheet.workspace.links",
    "costcore.practice": "flopsheet.practice",
    "costcore.practice.settings": "flopsheet.workspace.practice_settings",
    "costcore.quantities": "costcore.estimator.quantities",
    "costcore.readers": "flopsheet.tables",
    "costcore.readers.curves": "flopsheet.compare.readers.curves",
    "costcore.readers.jobs": "flopsheet.cluster.reader",
    "costcore.readers.methods": "flopsheet.compare.readers.methods",
    "costcore.readers.model_config": "flopsheet.runs.model_config",
    "costcore.readers.price_list": "flopsheet.runs.price_list",
    "costcore.readers.sweeps": "flopsheet.sweeps",
    "costcore.readers.usage": "flopsheet.budget.readers",
    "costcore.readers.usage.sacct_layouts": "flopsheet.slurm.layouts",
    "costcore.readers.usage.tres": "flopsheet.slurm.tres",
    "costcore.readers.yaml_text": "flopsheet.sweeps.yaml_text",
    "costcore.report": "flopsheet.tables.report",
    "costcore.review": "flopsheet.requests",
    "costcore.review.sources": "flopsheet.workspace.request_sources",
    "costcore.scenario": "costcore.estimator.scenario",
    "costcore.sheet": "flopsheet.workspace.sheet",
    "costcore.units": "costcore.base.units",
    "costcore.ways_in": "flopsheet.workspace.ways_in",
    "costcore.working": "costcore.base.working",
    "pages.charts.axes.Axis": "pages.charts.axes:ChartAxis",
    "pages.views.bending": "pages.views.scale_up.bending",
    "pages.views.budget_buys": "pages.views.scale_up.budget_buys",
    "pages.views.budget_tabs": "pages.views.budget.tabs",
    "pages.views.ceilings": "pages.views.budget.ceilings",
    "pages.views.contract": "pages.views.compare.contract",
    "pages.views.drills": "pages.views.practice.drills",
    "pages.views.entries": "pages.views.budget.entries",
    "pages.views.estimate_tabs": "pages.views.estimate.tabs",
    "pages.views.importing": "pages.views.budget.importing",
    "pages.views.learning_curves": "pages.views.compare.learning_curves",
    "pages.views.lifetime_cost": "pages.views.compare.lifetime_cost",
    "pages.views.marks": "pages.views.practice.marks",
    "pages.views.method_table": "pages.views.compare.method_table",
    "pages.views.methods": "pages.views.compare.methods",
    "pages.views.more_gpus": "pages.views.gpus.more_gpus",
    "pages.views.owning": "pages.views.capacity.owning",
    "pages.views.planning": "pages.widgets.planning",
    "pages.views.plans": "pages.views.gpus.plans",
    "pages.views.queue_setup": "pages.views.queue.setup",
    "pages.views.queue_tabs": "pages.views.queue.tabs",
    "pages.views.ranking": "pages.views.review.ranking",
    "pages.views.request_editor": "pages.views.review.request_editor",
    "pages.views.scenarios": "pages.views.estimate.scenarios",
    "pages.views.spot": "pages.views.capacity.spot",
    "pages.views.study": "pages.views.compare.study",
    "pages.views.sweep_cuts": "pages.views.sweep.cuts",
    "pages.views.sweep_editor": "pages.views.sweep.editor",
    "pages.views.sweep_files": "pages.views.sweep.files",
    "pages.views.verdict": "pages.views.review.verdict",
}


def _new_module(old: str) -> str | None:
    if old in MOVED:
        return None if ":" in MOVED[old] else MOVED[old]
    package, _, name = old.rpartition(".")
    parent = _new_module(package) if package else None
    if parent and hasattr(import_module(parent), "__path__") and find_spec(f"{parent}.{name}"):
        return f"{parent}.{name}"
    return None


def find_module(old: str) -> ModuleSpec | None:
    if (new := _new_module(old)) is None or (spec := find_spec(new)) is None:
        return None
    is_package = spec.submodule_search_locations is not None
    return ModuleSpec(old, _OldLoader(spec), origin=spec.origin, is_package=is_package)


def find_attribute(module: str, name: str) -> Any:
    old = f"{module}.{name}"
    if _new_module(old):
        return import_module(old)
    if old in MOVED:
        return resolve_name(MOVED[old])
    if new := _new_module(module):
        return getattr(import_module(new), name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _OldModule(ModuleType):
    """Reads from the new module and writes to it, so that a patched name takes effect."""

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [each for each in dir(self) if not each.startswith("_")]
        if name.startswith("__"):
            raise AttributeError(name)
        return find_attribute(self.__name__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        # The import system's own writes belong to this stand-in.
        if name.startswith("__") or isinstance(value, _OldModule):
            super().__setattr__(name, value)
        else:
            setattr(_behind(self), name, value)

    def __delattr__(self, name: str) -> None:
        delattr(_behind(self), name)

    def __dir__(self) -> list[str]:
        moved = (old.rpartition(".") for old, new in MOVED.items() if ":" in new)
        return [*dir(_behind(self)), *(name for module, _, name in moved if module == self.__name__)]


def _behind(old: ModuleType) -> ModuleType:
    return sys.modules[str(_new_module(old.__name__))]


class _OldLoader(Loader):
    def __init__(self, new: ModuleSpec) -> None:
        self.new = new

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _OldModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        module.__doc__ = import_module(self.new.name).__doc__

    def get_code(self, _name: str) -> CodeType:
        """For `python -m costcore.calibration`."""
        loader: Any = self.new.loader
        code: CodeType = loader.get_code(self.new.name)
        return code
