"""The table of stages, and the buttons that add, move, open and remove them."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from costcore import InputError, Scenario
from costcore.base import display
from costcore.catalog.accelerators import accelerators
from costcore.catalog.offers import Terms
from costcore.estimator.quantities import PRICE
from costcore.planning.plan import Stage
from costcore.planning.price_edits import HARDWARE_AND_PRICE
from costcore.planning.priced_plan import PricedStage, price_plan, stage_error
from flopsheet.plans.table import cells_of, typed_price, with_cells, with_gpu, with_typed_price
from flopsheet.requests.request import Request
from flopsheet.state import plan_edits
from flopsheet.state.app_state import AppState
from flopsheet.state.request_sources import sweep_stages
from pages.plan.ledger import at_ledger_prices
from pages.ui import layout, session
from pages.ui.editor import Rows, table_editor, text_column
from pages.ui.inputs import Form, box, button, select, widget_row

_COLUMNS = {
    "name": text_column("Stage", width=120),
    "runs": text_column("Runs", width=68, help="How many times it is run. In a sweep, its trials."),
    "parallel": text_column("At once", width=84, help="How many runs go at a time. By default, one."),
    "model": text_column(
        "Model", width=110, help="A size or a preset. For a ladder, several sizes: 100M, 300M, 1B."
    ),
    "tokens": text_column("Tokens", width=95, help="Such as 20B, or 20 per param."),
    "gpu": text_column("GPU", width=92, help="Such as a100 or h100."),
    "gpus": text_column("GPUs", width=70, help="For each run."),
    "known": text_column(
        "Known", width=82, help="The GPU-hours of one run if you know them, or a flat cost."
    ),
    "start": text_column(
        "Start", width=84, help="Such as 2027-04-01. By default, when the stage before it ends."
    ),
    "gpu_hours": text_column(
        "GPU-hours", width=82, disabled=True, alignment="right", help="Before the margin."
    ),
    "cost": text_column("Cost", width=62, disabled=True, alignment="right", help="Before the margin."),
    "kind": text_column("Kind", width=100, disabled=True),
}
_CAPACITY_LABELS: dict[Terms, str] = {"on_demand": "On demand", "spot": "On spot"}


def use_plan(plan: Request, **changes: object) -> None:
    """Replace the plan. If it cannot be priced, this raises an InputError and nothing changes."""
    session.use(plan_edits.with_plan(session.app_state(), plan, **changes))


def show_table() -> None:
    """Draw the editable table."""
    table_editor("plan.stages", _read_rows, _write_rows, _COLUMNS, num_rows="fixed", alt="The stages")


def _read_rows() -> Rows:
    plan = session.app_state().plan
    priced = price_plan(at_ledger_prices(plan))
    rows = []
    for stated, stage in zip(plan.stages, priced.stages, strict=True):
        results = {
            "name": stage.name,
            "kind": _describe_kind(stage),
            "gpu_hours": display.count(stage.gpu_hours) if stage.gpu_hours else None,
            "cost": display.usd(stage.cost_usd) if stage.cost_usd else None,
        }
        rows.append(cells_of(stated) | results | {"default_name": stage.name})
    return rows


def _describe_kind(priced: PricedStage) -> str:
    stage = priced.stage
    if stage.sizes:
        return f"Ladder, {display.plural(priced.runs, 'run')}"
    if stage.axes or priced.runs > stage.kept_runs:
        return f"Sweep, {display.plural(priced.runs, 'run')}"
    if stage.run and stage.is_modeled:
        return stage.run.kind.name[0].upper() + stage.run.kind.name[1:]
    return "Known hours" if priced.sweeps else "Flat cost"


def _write_rows(rows: Rows) -> None:
    plan = session.app_state().plan
    stages = []
    for number, (stage, row) in enumerate(zip(plan.stages, rows, strict=False), start=1):
        if row["name"] == row["default_name"]:
            row["name"] = stage.name
        try:
            stages.append(with_cells(stage, row))
        except InputError as error:
            raise stage_error(number, stage.name, InputError(str(error))) from None
    use_plan(plan.edit(stages=stages))


def show_stage_buttons(stages: tuple[PricedStage, ...]) -> None:
    """Draw the choice of a stage with its buttons, and the menu that adds one."""
    app_state = session.app_state()
    index = app_state.open_stage
    stage, name = app_state.plan.stages[index], stages[index].name
    names = {number: f"{number + 1}. {priced.name}" for number, priced in enumerate(stages)}
    with widget_row(vertical_alignment="bottom"):
        Form().select("open_stage", "Stage", names, width=240)
        is_flat = stage.cost_usd is not None
        _show_open_button("Estimate", plan_edits.with_stage_in_estimate, name, is_flat)
        _show_open_button("Sweep", plan_edits.with_stage_in_sweep, name, is_flat or bool(stage.sizes))
        options = {"type": "tertiary", "effect": f"{index} {name}"}
        button(
            "Up",
            "stage.up",
            partial(_move, -1),
            disabled=index == 0,
            icon=":material/arrow_upward:",
            **options,
        )
        is_last = index == len(stages) - 1
        button(
            "Down",
            "stage.down",
            partial(_move, 1),
            disabled=is_last,
            icon=":material/arrow_downward:",
            **options,
        )
        button("Copy", "stage.copy", _copy, icon=":material/content_copy:", **options)
        button("Remove", "stage.remove", _remove, f"Removed {name}.", icon=":material/delete:", **options)
        # A new key closes the menu once a stage has been added.
        with st.popover("Add a stage", icon=":material/add:", key=f"stage.add.{len(stages)}"):
            for label, build in _NEW_STAGES.items():
                button(label, f"stage.add.{label}", partial(_add, build), "Added a stage.", type="tertiary")


def _show_open_button(page: str, opened: Callable[[AppState], AppState], name: str, disabled: bool) -> None:
    def open_stage() -> None:
        """Go to the page, with the stage in place of its work."""
        session.use(opened(session.app_state()))
        layout.request_page(page.lower())

    button(f"Open in {page}", f"stage.{page.lower()}", open_stage, f"Opened {name}.", disabled=disabled)


def _move(step: int) -> None:
    app_state = session.app_state()
    stages = list(app_state.plan.stages)
    target = max(app_state.open_stage + step, 0)
    stages.insert(target, stages.pop(app_state.open_stage))
    use_plan(app_state.plan.edit(stages=stages), open_stage=target)


def _copy() -> None:
    plan, index = session.app_state().plan, session.app_state().open_stage
    stage = plan.stages[index]
    use_plan(plan.with_stage(index, stage, stage), open_stage=index + 1)


def _remove() -> None:
    plan, index = session.app_state().plan, session.app_state().open_stage
    use_plan(plan.with_stage(index), open_stage=index)


def _add(build: Callable[[AppState], list[Stage]]) -> None:
    app_state = session.app_state()
    plan = app_state.plan.edit(stages=[*app_state.plan.stages, *build(app_state)])
    use_plan(plan, open_stage=len(plan.stages) - 1)


def _on_plans_gpus(app_state: AppState, **fields: object) -> Scenario:
    """Return a new run on the GPU type, and at the price, of the plan's last run on GPUs."""
    runs = [stage.run for stage in app_state.plan.stages if stage.run and not stage.run.card.is_cpu]
    hardware = {field: getattr(runs[-1], field) for field in HARDWARE_AND_PRICE} if runs else {}
    return Scenario.build(**hardware, gpus=8, **fields)


def _new_ladder(app_state: AppState) -> list[Stage]:
    run = _on_plans_gpus(app_state, params=1e9, tokens=2e10)
    return [Stage(name="Ladder", run=run, sizes=(1e8, 3e8, 1e9), tokens_per_param=20)]


_NEW_STAGES: dict[str, Callable[[AppState], list[Stage]]] = {
    "A run": lambda state: [Stage(name="Run", run=_on_plans_gpus(state, params=1e9, tokens=2e10))],
    "A ladder of sizes": _new_ladder,
    "Known hours": lambda state: [Stage(name="Known hours", run=_on_plans_gpus(state, gpu_hours=100))],
    "A flat cost": lambda _: [Stage(name="Flat cost", cost_usd=100)],
    "The run on Estimate": lambda state: [Stage(run=state.run)],
    "The sweeps on Sweep": sweep_stages,
}


def show_hardware() -> None:
    """Draw the controls that give every stage the same GPU type, price or capacity."""
    plan = session.app_state().plan
    gpus = {stage.run.gpu for stage in plan.stages if stage.run and stage.uses_gpus}
    prices = {typed_price(stage) for stage in plan.stages if stage.uses_gpus}
    gpu = next(iter(gpus)) if len(gpus) == 1 else None
    price = next(iter(prices)) if len(prices) == 1 else None
    names: dict[str | None, str] = {gpu: gpu or "As in the table"}
    names.update((card.id, card.name) for card in accelerators().values())
    with widget_row(vertical_alignment="bottom"):
        select("GPU type", "plan.gpu", names, gpu, partial(_change_every_stage, with_gpu), width=220)
        box(
            "Price per GPU-hour",
            "plan.price",
            PRICE.show(price) if price else "",
            partial(_change_every_stage, with_typed_price),
            placeholder="The catalog's" if prices == {None} else "Several",
            width=160,
        )
        for terms, label in _CAPACITY_LABELS.items():
            button(
                label, f"plan.{terms}", partial(_use_capacity, terms), f"Every run is now {label.lower()}."
            )


def _use_capacity(terms: Terms) -> None:
    use_plan(session.app_state().plan.on(terms))


def _change_every_stage(change: Callable[[Stage, str | None], Stage], text: str | None) -> None:
    plan = session.app_state().plan
    with session.undoable("Changed every stage."):
        use_plan(
            plan.edit(
                stages=[change(stage, text or None) if stage.uses_gpus else stage for stage in plan.stages]
            )
        )
