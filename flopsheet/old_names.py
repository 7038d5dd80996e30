"""Where every name of an earlier release lives now. Nothing in Flopsheet itself uses an old name."""

import sys
from functools import partial
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

# A package's row covers all that is inside it. A colon marks a single name that moved or was renamed.
MOVED = {
    "costcore.architecture": "costcore.catalog.architecture",
    "costcore.budget": "flopsheet.budget",
    "costcore.budget.records.ImportResult": "flopsheet.budget.reconciliation:ImportResult",
    "costcore.budget.records.compare": "flopsheet.budget.importing:compare",
    "costcore.budget.records.outcome_of": "flopsheet.budget.reconciliation:outcome_of",
    "costcore.budget.records.store": "flopsheet.budget.reconciliation:store",
    "costcore.calibration": "flopsheet.calibration",
    "costcore.calibration.benchmarks.Table": "flopsheet.calibration.benchmarks:BenchmarkColumns",
    "costcore.calibration.runs.POOLING_ORGS": "flopsheet.old_names:POOLING_ORGS",
    "costcore.cli": "flopsheet.cli",
    "costcore.cluster": "flopsheet.cluster",
    "costcore.cluster.jobs.Job": "flopsheet.cluster.jobs:QueuedJob",
    "costcore.cluster.outcome.Outcome": "flopsheet.cluster.outcome:Simulation",
    "costcore.cluster.setup.Fate": "flopsheet.cluster.fate:Fate",
    "costcore.cluster.setup.play": "flopsheet.cluster.fate:play",
    "costcore.cluster.setup.what_ifs": "flopsheet.cluster.fate:what_ifs",
    "costcore.compare": "flopsheet.compare",
    "costcore.compare.study.BOUNDARIES": "flopsheet.compare.parts:BOUNDARIES",
    "costcore.compare.study.MAX_POINTS": "flopsheet.compare.parts:MAX_POINTS",
    "costcore.compare.study.RESOURCES": "flopsheet.compare.parts:RESOURCES",
    "costcore.compare.study.wanted_direction": "flopsheet.compare.meanings:wanted_direction",
    "costcore.display": "costcore.base.display",
    "costcore.documents": "costcore.base.documents",
    "costcore.errors": "costcore.base.errors",
    "costcore.estimator.differences": "flopsheet.advice.differences",
    "costcore.estimator.explain": "costcore.estimator.steps",
    "costcore.estimator.explain.explain": "flopsheet.old_names:explain",
    "costcore.estimator.explain.speed_basis": "flopsheet.old_names:speed_basis",
    "costcore.estimator.job.TYPICAL_VOCAB": "costcore.estimator.shape:TYPICAL_VOCAB",
    "costcore.estimator.job.fp8_gain": "costcore.estimator.pace:fp8_gain",
    "costcore.estimator.result.with_price": "costcore.estimator.pricing:with_price",
    "costcore.estimator.result.with_speed_as_mfu": "costcore.estimator.moving:with_speed_as_mfu",
    "costcore.estimator.warnings": "costcore.estimator.cautions",
    "costcore.estimator.warnings.memory_problem": "flopsheet.old_names:memory_problem",
    "costcore.estimator.warnings.warnings_for": "flopsheet.old_names:warnings_for",
    "costcore.examples": "flopsheet.workspace.examples",
    "costcore.export": "flopsheet.tables.export",
    "costcore.formulas.dominance": "flopsheet.compare.dominance",
    "costcore.inputs": "costcore.base.inputs",
    "costcore.links": "flopsheet.workspace.links",
    "costcore.planning.capacity": "flopsheet.planning.capacity",
    "costcore.planning.capacity.ASSUMED_SPOT_SHARE": "costcore.estimator.pricing:ASSUMED_SPOT_SHARE",
    "costcore.planning.cheapest.NODE_RECLAIMED_EVERY_HOURS": "costcore.estimator.pricing:NODE_RECLAIMED_EVERY_HOURS",
    "costcore.planning.cheapest.assumed_interrupt_hours": "costcore.estimator.pricing:assumed_interrupt_hours",
    "costcore.planning.cuts": "flopsheet.advice.cuts",
    "costcore.planning.mfu_check": "flopsheet.advice.mfu_check",
    "costcore.planning.optimal": "flopsheet.advice.optimal",
    "costcore.planning.ownership": "flopsheet.advice.ownership",
    "costcore.planning.scale_up": "flopsheet.planning.scale_up",
    "costcore.planning.sizes": "flopsheet.advice.sizes",
    "costcore.planning.sweep": "flopsheet.planning.sweep",
    "costcore.practice": "flopsheet.practice",
    "costcore.practice.settings": "flopsheet.workspace.practice_settings",
    "costcore.quantities": "costcore.estimator.quantities",
    "costcore.readers": "flopsheet.tables",
    "costcore.readers.curves": "flopsheet.compare.readers.curves",
    "costcore.readers.jobs": "flopsheet.cluster.reader",
    "costcore.readers.jobs.Workload": "flopsheet.cluster.workloads:JobList",
    "costcore.readers.methods": "flopsheet.compare.readers.methods",
    "costcore.readers.model_config": "flopsheet.runs.model_config",
    "costcore.readers.numbers.CURRENCY_CODES": "flopsheet.tables.currencies:CURRENCY_CODES",
    "costcore.readers.numbers.CURRENCY_SIGNS": "flopsheet.tables.currencies:CURRENCY_SIGNS",
    "costcore.readers.numbers.currencies_in": "flopsheet.tables.headings:currencies_in",
    "costcore.readers.price_list": "flopsheet.runs.price_list",
    "costcore.readers.sweeps": "flopsheet.sweeps",
    "costcore.readers.sweeps.overrides.count_values": "flopsheet.old_names:count_values",
    "costcore.readers.sweeps.shell.multirun_commands": "flopsheet.old_names:multirun_commands",
    "costcore.readers.table.MAX_CELLS": "flopsheet.tables.reading:MAX_CELLS",
    "costcore.readers.table.MAX_COLUMNS": "flopsheet.tables.reading:MAX_COLUMNS",
    "costcore.readers.table.MAX_ROWS": "flopsheet.tables.reading:MAX_ROWS",
    "costcore.readers.table.MAX_TABLE_BYTES": "flopsheet.tables.reading:MAX_TABLE_BYTES",
    "costcore.readers.table.build_table": "flopsheet.tables.reading:build_table",
    "costcore.readers.table.check_line_count": "flopsheet.tables.reading:check_line_count",
    "costcore.readers.table.read_table": "flopsheet.tables.reading:read_table",
    "costcore.readers.usage": "flopsheet.budget.readers",
    "costcore.readers.usage.sacct_layouts": "flopsheet.slurm.layouts",
    "costcore.readers.usage.tres": "flopsheet.slurm.tres",
    "costcore.readers.usage.tres.Allocation": "flopsheet.slurm.tres:Tres",
    "costcore.readers.workbook.workbook_rows": "flopsheet.old_names:workbook_rows",
    "costcore.readers.yaml_text": "flopsheet.sweeps.yaml_text",
    "costcore.report": "flopsheet.tables.report",
    "costcore.review": "flopsheet.requests",
    "costcore.review.sources": "flopsheet.workspace.request_sources",
    "costcore.review.verdict.Ranked": "flopsheet.requests.ranking:Ranked",
    "costcore.review.verdict.rank": "flopsheet.requests.ranking:rank",
    "costcore.scenario": "costcore.estimator.scenario",
    "costcore.scenario.MAX_TOKENS": "costcore.estimator.fields:MAX_TOKENS",
    "costcore.sheet": "flopsheet.workspace.sheet",
    "costcore.units": "costcore.base.units",
    "costcore.ways_in": "flopsheet.workspace.ways_in",
    "costcore.working": "costcore.base.working",
    "pages.charts.axes.Axis": "pages.charts.axes:ChartAxis",
    "pages.charts.estimate.cost_by_size": "pages.views.released:cost_by_size",
    "pages.charts.sweep.month_cells": "pages.views.released:month_cells",
    "pages.views.bending": "pages.views.scale_up.bending",
    "pages.views.budget_buys": "pages.views.scale_up.budget_buys",
    "pages.views.budget_tabs": "pages.views.budget.tabs",
    "pages.views.ceilings": "pages.views.budget.allocations",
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
    "pages.views.planning.add_plans": "pages.views.released:add_plans",
    "pages.views.planning.plan_button": "pages.views.released:plan_button",
    "pages.views.plans": "pages.views.gpus.plans",
    "pages.views.queue_setup": "pages.views.queue.setup",
    "pages.views.queue_tabs": "pages.views.queue.tabs",
    "pages.views.ranking": "pages.views.review.inbox",
    "pages.views.request_editor": "pages.views.review.request_editor",
    "pages.views.request_editor.REQUEST": "pages.views.released:REQUEST",
    "pages.views.scenarios": "pages.views.estimate.scenarios",
    "pages.views.spot": "pages.views.capacity.spot",
    "pages.views.study": "pages.views.compare.study",
    "pages.views.sweep_cuts": "pages.views.sweep.cuts",
    "pages.views.sweep_editor": "pages.views.sweep.editor",
    "pages.views.sweep_files": "pages.views.sweep.files",
    "pages.views.verdict": "pages.views.review.verdict",
    "pages.views.verdict.current": "pages.views.released:current",
    "pages.views.verdict.left_by_project": "pages.views.released:left_by_project",
    "pages.widgets.books.month_so_far": "pages.views.released:month_so_far",
    "pages.widgets.editor.number_column": "pages.widgets.released:number_column",
    "pages.widgets.exponent": "pages.views.released",
    "pages.widgets.inputs.bound": "pages.widgets.released:bound",
    "pages.widgets.inputs.log_steps": "pages.widgets.released:log_steps",
    "pages.widgets.state.LINK": "pages.widgets.address:LINK",
    "pages.widgets.state.Path": "flopsheet.workspace.edits:Path",
    "pages.widgets.state.edited": "flopsheet.workspace.edits:edited",
    "pages.widgets.state.open_link": "pages.widgets.address:open_link",
    "pages.widgets.state.write_link": "pages.widgets.address:write_link",
    "pages.widgets.uploads.chosen_conventions": "pages.widgets.released:chosen_conventions",
    "pages.widgets.uploads.conventions": "pages.widgets.released:conventions",
}

# A setting of a fit that is no longer made.
POOLING_ORGS = 5


# Functions that became attributes.
def explain(result: Any) -> Any:
    return result.working


def speed_basis(job: Any) -> str:
    return str(job.speed_origin)


def warnings_for(result: Any) -> Any:
    return result.warnings


def memory_problem(result: Any) -> Any:
    return result.memory_problem


# The sweep readers' earlier steps.
def count_values(text: str, optuna: bool = False, depth: int = 0) -> Any:
    return resolve_name("flopsheet.sweeps.overrides:values_in")(text, optuna)


def multirun_commands(text: str) -> Any:
    commands, _ = resolve_name("flopsheet.sweeps.shell:follow")(text)
    return [command for command in commands if command.multirun]


def workbook_rows(content: bytes, name: str, expected: set[str], key: Any) -> Any:
    book = import_module("flopsheet.tables.workbook").Workbook(content, name)
    return book.rows(book.chosen("all", expected, key)[0])


def _new_module(old: str) -> str | None:
    if old in MOVED:
        return None if ":" in MOVED[old] else MOVED[old]
    package, _, name = old.rpartition(".")
    parent = _new_module(package) if package else None
    if parent and "__path__" in vars(import_module(parent)) and find_spec(f"{parent}.{name}"):
        return f"{parent}.{name}"
    return None


def find_module(old: str) -> ModuleSpec | None:
    if (new := _new_module(old)) is None or (spec := find_spec(new)) is None:
        return None
    is_package = spec.submodule_search_locations is not None
    return ModuleSpec(old, _OldLoader(spec), origin=spec.origin, is_package=is_package)


def find_attribute(module: str, name: str, behind: ModuleType | None = None) -> Any:
    """A name that the module lacks. `behind` is the new package that an old one stands for."""
    old = f"{module}.{name}"
    if _new_module(old):
        return import_module(old)
    if old in MOVED:
        return resolve_name(MOVED[old])
    if behind and not name.startswith("__"):
        return getattr(behind, name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _OldLoader(Loader):
    def __init__(self, new: ModuleSpec) -> None:
        self.new = new

    def exec_module(self, module: ModuleType) -> None:
        old, new = module.__name__, import_module(self.new.name)
        if hasattr(module, "__path__"):
            # A stand-in with no files: under the real package, its modules would load a second time.
            public = [name for name in vars(new) if not name.startswith("_")]
            vars(module).update(__getattr__=partial(find_attribute, old, behind=new), __all__=public)
        else:
            # The new module itself, so that a patched name takes effect.
            vars(new)["__getattr__"] = partial(find_attribute, old)
            sys.modules[old] = new

    def get_code(self, _name: str) -> Any:
        """For `python -m costcore.calibration`."""
        loader: Any = self.new.loader
        return loader.get_code(self.new.name)
