"""The Plan page: what will the whole project cost?"""

from datetime import date
from functools import partial
from typing import Any

import streamlit as st

from costcore import InputError
from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.planning.plan import UNITS
from costcore.planning.priced_plan import in_unit
from flopsheet.advice.plan import Unit
from flopsheet.plans.export import FORMATS, export_plan
from flopsheet.plans.request_files import request_from_file
from flopsheet.plans.templates import TEMPLATES, template
from flopsheet.requests.pricing import PricedRequest
from flopsheet.requests.request import Request
from flopsheet.state import links
from flopsheet.state.file_kinds import is_trainer_config
from flopsheet.state.request_sources import request_from_link
from pages.plan import ledger, stages
from pages.plan.live import plan_view
from pages.shared import open_request
from pages.shared.live_panel import LivePanel
from pages.ui import layout, session, uploads
from pages.ui.inputs import ExampleForm, box, button, toggle, widget_row


class PlanForm(ExampleForm):
    """The plan's own fields. A change that leaves the plan without a price is rejected."""

    def set(self, **changes: Any) -> None:
        """Change these fields."""
        stages.use_plan(self.value.edit(**changes))


def show_controls(form: PlanForm, priced: PricedRequest) -> None:
    """Draw the sliders, the unit and the limit, beside the chart."""
    plan, unit, index = form.value, Unit.of(priced), session.app_state().open_stage
    form.slider("margin")
    stage, name = plan.stages[index], priced.stages[index].name
    stage_form = ExampleForm(template(), "request", "stages", index)
    stage_form.slider(
        "runs", stage.kept_runs, label=f"{name[:24]}: runs", help="For the stage chosen below the table."
    )
    units = [name for name in UNITS if priced.has_price or name != "dollars"]
    form.choice(
        "unit",
        {name: name[0].upper() + name[1:] for name in units},
        plan.unit if plan.unit in units else units[0],
        apply=lambda name: stages.use_plan(in_unit(form.value, name)),
    )
    with widget_row(vertical_alignment="bottom"):
        if unit.amount == "cost_usd" or plan.budget is not None:
            form.text("budget", placeholder="Optional", width=130)
        if unit.amount == "gpu_hours" or plan.allocation is not None:
            hours = "node-hours" if plan.unit == "node-hours" else "GPU-hours"
            form.text("allocation", label=f"Allocation, {hours}", placeholder="Optional", width=180)
    declared = Request.declared("no_price")
    toggle(
        declared.label,
        form.key("no_price"),
        plan.no_price == "on",
        form.setter("no_price"),
        help=declared.help,
    )


def show_terms(form: PlanForm) -> None:
    """Draw the plan's less used inputs."""
    form.texts(
        deadline="Optional",
        payoff_usd="Optional",
        payoff_probability="Optional",
        gpus_per_node="The catalog's",
    )


def open_file(content: bytes, name: str) -> None:
    """Open a plan or a request. A trainer's config goes to Estimate, which asks for what it does not say."""
    if is_trainer_config(content, name):
        st.session_state[uploads.FORWARDED] = [(name, content)]
        session.notify("Check the run, and then press Add to plan.")
        layout.request_page("estimate")
    else:
        stages.use_plan(request_from_file(content, name), revises=None, open_stage=0)


def open_link(link: str) -> None:
    """Open the sent request or the plan that a link points to."""
    if links.request_id_in(link):
        open_request.show(links.request_id_in(link))
        layout.request_page("review")
    elif link:
        with session.undoable("Opened the link's plan."):
            stages.use_plan(request_from_link(link), revises=None, open_stage=0)


def build_export(priced: PricedRequest, file_name: str) -> bytes:
    """Return an export. CSV gets the byte-order mark that Excel needs."""
    return export_plan(priced, file_name, date.today()).encode(
        "utf-8-sig" if file_name.endswith(".csv") else "utf-8"
    )


def show_sources() -> None:
    """Draw the boxes that open a file or a link."""
    label = "A plan in YAML or JSON, a saved request, or a trainer's config to add as a stage"
    uploads.upload(label, "plan_file", MAX_DOCUMENT_BYTES, open_file)
    box("A plan's or a request's link", "plan.link", "", open_link)


layout.title("What will the whole project cost?")
layout.examples(
    "plan",
    {name: {"request": template(name).with_prices(), "revises": None} for name in TEMPLATES},
    "Templates",
)
form = PlanForm(template(), "request")
plan: Request = form.value
try:
    shown, allocation = ledger.with_allocation(ledger.at_ledger_prices(plan))
    # The untouched example stays out of the state, which marks it as an example.
    from_ledger = {"request": shown} if session.app_state().request else {}
    panel = LivePanel(plan_view, session.app_state().model_copy(update=from_ledger), uses_plan=True)
except InputError:
    button("Count it in GPU-hours alone", "plan.unpriced", lambda: form.set(no_price="on"))
    raise
priced = panel.result
panel.headline()
ledger.show_status(plan)
layout.warnings(priced.memory_problems)
chart_column, controls = st.container(key="picture-and-sliders").columns([5, 3], gap="medium")
with controls, st.container(key="sliders"):
    show_controls(form, priced)
    if allocation:
        layout.caption(f"The ledger sets the limit: {allocation.summary}.")
with chart_column:
    panel.chart()
stages.show_table()
stages.show_stage_buttons(priced.stages)
if priced.notes:
    layout.caption(" ".join(priced.notes))
with widget_row():
    form.text("name", width=330)
    form.text("start", placeholder="Today", width=140)
    form.text("project", placeholder="Optional", width=185)
sender = ledger.sender(plan)
with st.container(horizontal=True):
    sender.button(type="primary")
    for extension, label in FORMATS.items():
        file_name = f"plan{extension}"
        layout.download(label, partial(build_export, priced, file_name), file_name, key=f"export{extension}")
    layout.download(
        "Save as a file", lambda: plan.with_prices().to_json(), "plan.json", mime="application/json"
    )
sender.panel()
layout.expander(open_request.PLAN_REVIEW, ledger.show_review, icon=":material/fact_check:")
layout.expander("One GPU type, price or capacity for every stage", stages.show_hardware)
layout.expander("Deadline, payoff and nodes", partial(show_terms, form))
layout.expander("Open a plan, or add a config", show_sources, icon=":material/upload_file:")
# A large plan's calculation would take most of a rerun, so it is built only while it is open.
layout.expander(
    "Show calculation", lambda: layout.steps(priced.calculation, "plan"), icon=":material/function:"
)
