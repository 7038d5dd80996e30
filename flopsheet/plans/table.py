"""A stage as the cells of an editable table, and the stage that edited cells describe."""

import re
from collections.abc import Mapping
from typing import Any

from costcore.base import display
from costcore.base.errors import InputError
from costcore.estimator.pricing import own_price
from costcore.estimator.quantities import PARAMS
from costcore.estimator.scenario import Scenario
from costcore.planning.plan import Stage
from costcore.planning.price_edits import for_other_gpu

_PER_PARAM = re.compile(r"(.*?)\s*(?:[x×]|(?:per|/) ?param\w*)", re.IGNORECASE)
_GPU_HOURS = re.compile(r"\s*(?:gpu[- ]?)?h(?:ours?)?$", re.IGNORECASE)
# A comma between two digits is inside a number.
_SIZE_SEPARATOR = re.compile(r"\s*(?:;|(?<!\d),|,(?!\d))\s*")

Cells = dict[str, str | None]


def cells_of(stage: Stage) -> Cells:
    """Return what a stage states, as text by column. What it leaves to be assumed is empty."""
    run = None if stage.own_hours else stage.run
    gpus = run.gpus if run else stage.gpus
    cells = {
        "name": stage.name,
        "runs": f"{stage.kept_runs:,}",
        "parallel": stage.parallel and f"{stage.parallel:,}",
        "model": run and _model_cell(stage, run),
        "tokens": run and run.total_tokens and display.count(run.total_tokens),
        "gpu": run and run.gpu,
        "gpus": gpus and f"{gpus:,}",
        "known": _known_cell(stage),
        "start": stage.start and stage.start.isoformat(),
    }
    if stage.tokens_per_param:
        cells["tokens"] = f"{display.number(stage.tokens_per_param)} per param"
    return {column: str(text) if text else None for column, text in cells.items()}


def _model_cell(stage: Stage, run: Scenario) -> str | None:
    if stage.sizes:
        return ", ".join(map(PARAMS.show, stage.sizes))
    return run.shown("model") or run.shown("params")


def _known_cell(stage: Stage) -> str | None:
    if stage.cost_usd is not None:
        return Stage.declared("cost_usd").show(stage.cost_usd)
    hours = stage.own_hours or (stage.run and stage.run.gpu_hours)
    if hours:
        return f"{display.number(hours, 6)} {'hours' if stage.on_cpu else 'GPU-h'}"
    return None


def with_cells(stage: Stage, cells: Mapping[str, Any]) -> Stage:
    """Return the stage with the cells that differ from its own."""
    for column, shown in cells_of(stage).items():
        text = (cells[column] or "").strip() or None
        if text != shown:
            stage = _with_cell(stage, column, text)
    return stage


def _with_cell(stage: Stage, column: str, text: str | None) -> Stage:
    if column == "name":
        return stage.edit(name=text or "")
    if column in ("runs", "parallel", "start"):
        return stage.edit(**{column: text})
    if column == "known":
        return _with_known_amount(stage, text)
    if column == "gpus" and stage.gpu_hours:
        return stage.edit(gpus=text)
    run = stage.run
    if run is None or stage.own_hours:
        raise InputError("This stage is an amount, with no run behind it. Add a run as a new stage.")
    if column == "gpus":
        return stage.edit(run=run.with_gpus(text))
    if text is None:
        raise InputError("This cell cannot be empty. To change the run in other ways, open it in Estimate.")
    if column == "gpu":
        return with_gpu(stage, text)
    if not stage.is_modeled:
        raise InputError(
            "This stage's hours are given, so its model and tokens change nothing. Add a run instead."
        )
    return _with_model(stage, run, text) if column == "model" else _with_tokens(stage, run, text)


def with_gpu(stage: Stage, gpu: str | None) -> Stage:
    """Return the stage on another GPU type, at that type's price. Hours without a run stay as they are."""
    if stage.run is None or stage.own_hours or gpu is None:
        return stage
    run = for_other_gpu(stage.run, gpu).edit(gpu=gpu)
    return stage.edit(run=run, price=stage.price if run.gpu == stage.run.gpu else None)


def typed_price(stage: Stage) -> float | None:
    """Return the price that the user gave a stage, if any."""
    if stage.price or stage.run is None:
        return stage.price
    return own_price(stage.run, stage.run.terms)


def with_typed_price(stage: Stage, price: str | None) -> Stage:
    """Return the stage at this price. None restores the catalog's, if the stage has a run."""
    if stage.run is None:
        return stage.edit(price=price or stage.price)
    return stage.edit(run=stage.run.edit(price=price), price=None)


def split_sizes(text: str) -> list[str]:
    """Return the sizes in text such as "100M, 1,500M"."""
    return list(filter(None, _SIZE_SEPARATOR.split(text)))


def _with_model(stage: Stage, run: Scenario, text: str) -> Stage:
    """Return the stage with a preset, one size, or a ladder of several."""
    if text[0].isalpha():
        return stage.edit(run=run.edit(model=text), sizes=(), tokens_per_param=None)
    sizes = list(map(PARAMS.read, split_sizes(text)))
    run = stage.run_at(run, max(sizes, default=0))
    if len(sizes) == 1:
        return stage.edit(run=run, sizes=(), tokens_per_param=None)
    return stage.edit(run=run, sizes=sizes)


def _with_tokens(stage: Stage, run: Scenario, text: str) -> Stage:
    """Return the stage with a number of tokens, or with a number for each parameter."""
    per_param = _PER_PARAM.fullmatch(text)
    if per_param is None:
        return stage.edit(run=run.edit(tokens=text), tokens_per_param=None)
    ratio = Stage.read_field("tokens_per_param", per_param[1])
    size = run.total_params or 0
    return stage.edit(run=run.edit(tokens=ratio * size), tokens_per_param=ratio if stage.sizes else None)


def _with_known_amount(stage: Stage, text: str | None) -> Stage:
    """Return the stage with another flat cost, or with the hours of one run given or cleared."""
    if stage.cost_usd is not None:
        return stage.edit(cost_usd=text)
    if text and "$" in text:
        raise InputError("This stage is counted in hours. For dollars, add a flat cost as a new stage.")
    hours = text and _GPU_HOURS.sub("", text)
    if stage.own_hours or stage.run is None:
        return stage.edit(**{"machine_hours" if stage.machine_hours else "gpu_hours": hours})
    return stage.edit(run=stage.run.edit(gpu_hours=hours))
