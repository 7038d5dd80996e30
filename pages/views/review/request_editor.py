"""Writing a request, or opening someone else's."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from costcore import Scenario
from costcore.base import display
from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.estimator.pricing import with_price
from costcore.planning.sweep import Sweep, price_sweep
from flopsheet.advice.unpriced import estimate_for
from flopsheet.requests.costing import cost_request
from flopsheet.requests.request import Request, stated_inputs
from flopsheet.workspace import examples
from flopsheet.workspace.request_sources import purpose_of, request_from_file, request_from_link
from flopsheet.workspace.sheet import another_run
from pages.views.review.verdict import current, headline, open_request
from pages.widgets import layout, state, uploads
from pages.widgets.inputs import ExampleForm, box, button

REQUEST = ExampleForm(examples.REQUEST, "request")
_STARTED = "Started a new request."


def use(request: Request) -> None:
    cost_request(request)  # One that cannot be priced is refused here, and the open one is kept.
    state.change(request=request.edit(runs=[with_price(run) for run in request.runs]))


def _my_sweeps(runs: Sequence[Scenario]) -> list[Sweep]:
    """A sweep may lean on the request's first run only if that is the run on Estimate."""
    sheet = state.sheet()
    if runs and with_price(runs[0]) == with_price(sheet.run):
        return list(sheet.sweeps)
    result = estimate_for(sheet.sweeps, sheet.run)
    priced = [price_sweep(each, result) for each in sheet.sweeps]
    return [each.sweep.edit(gpu_hours=each.base_gpu_hours, price=each.usd_per_gpu_hour) for each in priced]


def _start(with_run: bool, with_sweeps: bool) -> None:
    """A budget and a deadline that were typed on other pages come along."""
    sheet = state.sheet()
    runs = [sheet.run] if with_run else []
    left, deadline = sheet.left_usd, sheet.search.deadline
    request = Request.build(
        purpose=purpose_of(sheet.run) if with_run else f"Sweep: {sheet.sweeps[0].name}",
        project=sheet.project,
        runs=runs,
        capacity="spot" if with_run and sheet.run.terms == "spot" else "on-demand",
        sweeps=_my_sweeps(runs) if with_sweeps else (),
        budget=None if left == examples.OPENING.budget else left,
        deadline=None if deadline == examples.OPENING.search.deadline else deadline,
    )
    use(request)


def draw() -> None:
    headline()
    request = open_request()
    with st.container(horizontal=True):
        button(
            "New, from my run",
            "request.new_run",
            lambda: _start(True, False),
            replaces=_STARTED,
            icon=":material/add:",
            help="The run on the Estimate page.",
        )
        button(
            "New, from my sweeps",
            "request.new_sweeps",
            lambda: _start(False, True),
            replaces=_STARTED,
            icon=":material/add:",
            help="The sweeps on the Sweep page.",
        )
        button(
            "New, from both", "request.new_both", lambda: _start(True, True), _STARTED, icon=":material/add:"
        )
        layout.download("Save as a file", request.to_json, "request.json", mime="application/json")
    layout.note("To send this request, copy the address bar.")
    REQUEST.text("purpose")
    REQUEST.texts(project="Optional", requested_gpu_hours="Optional", budget="Optional", deadline="Optional")
    if current().budget_usd != request.budget:
        layout.note(
            f"The ledger says that {request.project} has {display.usd(current().budget_usd or 0)} left, "
            "and that is used."
        )
    layout.fold("Its runs and sweeps", lambda: _items(request))
    layout.fold("Capacity, reruns and payoff", _extras)
    layout.fold("Open a request from a link or a file", _open)


def _items(request: Request) -> None:
    costing = current().costing
    labels = {
        "runs": [f"{run.subject}, {run.hardware}" for run in costing.runs],
        "sweeps": [f"{each.sweep.name}, {display.plural(each.runs, 'run')}" for each in costing.sweeps],
    }
    for kind, names in labels.items():
        items = getattr(request, kind)
        for place, name in enumerate(names):
            with st.container(horizontal=True, vertical_alignment="center"):
                layout.say(name)
                if kind == "runs" and st.button(
                    "Open in Estimate", key=f"request.open.{place}", type="tertiary"
                ):
                    with state.undoable("Your run is now the request's."):
                        state.change(**another_run(costing.runs[place].run))
                    layout.switch_to("estimate")
                button(
                    "Remove",
                    f"request.{kind}.{place}",
                    partial(REQUEST.set, **{kind: items[:place] + items[place + 1 :]}),
                    replaces=f"Removed {name}.",
                    type="tertiary",
                )
            if kind == "runs":
                layout.note(stated_inputs(items[place]))
    with st.container(horizontal=True):
        button(
            "Add my run",
            "request.add_run",
            lambda: use(request.with_run(state.sheet().run)),
            icon=":material/add:",
        )
        button(
            "Add my sweeps",
            "request.add_sweeps",
            lambda: REQUEST.set(sweeps=[*request.sweeps, *_my_sweeps(request.runs)]),
            icon=":material/add:",
        )


def _extras() -> None:
    REQUEST.choice(
        "capacity",
        {"on-demand": "On-demand", "spot": "Spot"},
        apply=lambda capacity: use(open_request().on(capacity)),
    )
    REQUEST.texts("rerun_allowance", payoff_usd="Optional", payoff_probability="Optional")


def _open() -> None:
    def open_link(link: str) -> None:
        if link:
            with state.undoable("Opened the link's request."):
                use(request_from_link(link))

    box("A request's link", "request.link", "", open_link)
    uploads.upload(
        "A request file",
        "request_file",
        MAX_DOCUMENT_BYTES,
        lambda content, name: use(request_from_file(content, name)),
    )
