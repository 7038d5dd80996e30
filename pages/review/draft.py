"""The draft: writing a request beside its review, or opening someone else's."""

from datetime import date
from functools import partial

import streamlit as st

from costcore.base import display
from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.estimator.pricing import with_price
from flopsheet.advice.unpriced import has_price
from flopsheet.requests.costing import Costing, cost_request
from flopsheet.requests.memo import memo
from flopsheet.requests.request import Request, stated_inputs
from flopsheet.requests.verdict import Review
from flopsheet.state import examples, links
from flopsheet.state.app_state import another_run
from flopsheet.state.request_sources import (
    request_from_file,
    request_from_link,
    request_from_sheet,
    sweeps_beside,
)
from pages.review.sections import findings, headline, sender
from pages.shared import open_request
from pages.shared.sending import list_findings
from pages.ui import layout, session, uploads
from pages.ui.inputs import ExampleForm, box, button, button_row

# Each button's label, and whether it takes the run on Estimate and the sweeps on Sweep.
_STARTS = {
    "run": ("New, from my run", True, False),
    "sweeps": ("New, from my sweeps", False, True),
    "both": ("New, from both", True, True),
}


def _form() -> ExampleForm:
    """With no draft it opens on the visitor's own run, so that nothing invented gets into their request."""
    app_state = session.app_state()
    is_priced = has_price(app_state.run)
    return ExampleForm(
        app_state.request or request_from_sheet(app_state, is_priced, not is_priced), "request"
    )


def use(request: Request) -> None:
    cost_request(request)  # One that cannot be priced is refused here, and the open one is kept.
    session.change(request=request.edit(runs=[with_price(run) for run in request.runs]))


def _start(with_run: bool, with_sweeps: bool) -> None:
    use(request_from_sheet(session.app_state(), with_run, with_sweeps))


def draw() -> None:
    layout.examples("review", examples.REVIEW, label="Invented examples")
    form = _form()
    request: Request = form.whole
    found = headline(request)
    findings(found)
    form.text("purpose")
    form.texts(project="Optional", requested_gpu_hours="Optional", budget="Optional", deadline="Optional")
    if found.limit and found.limit.title and request.budget is not None:
        layout.caption("The ledger's allocation is used, and not the budget above.")
    with st.container(horizontal=True):
        sender(request).button(type="primary")
        layout.report_downloads("Memo", lambda: memo(found, date.today()))
        layout.download("Save as a file", request.to_json, "request.json", mime="application/json")
    sender(request).panel()
    layout.expander("Its runs and sweeps", lambda: _items(form, found.costing))
    layout.expander("Start, capacity, reruns and payoff", lambda: _extras(form, found))
    layout.expander("Start another request, or open one", _open)
    layout.show_calculation(found.costing.working)


def _items(form: ExampleForm, costing: Costing) -> None:
    request = costing.request
    labels = {
        "runs": [f"{run.subject}, {run.hardware}" for run in costing.runs],
        "sweeps": [f"{each.sweep.name}, {display.plural(each.runs, 'run')}" for each in costing.sweeps],
    }
    for kind, names in labels.items():
        items = getattr(request, kind)
        for place, name in enumerate(names):
            with st.container(horizontal=True, vertical_alignment="center"):
                layout.text(name)
                if kind == "runs" and st.button(
                    "Open in Estimate", key=f"request.open.{place}", type="tertiary"
                ):
                    with session.undoable("Your run is now the request's."):
                        session.change(**another_run(costing.runs[place].run))
                    layout.switch_to("estimate")
                if kind == "runs":
                    mine = partial(_put_my_run, request, place)
                    button(
                        "Use my run instead",
                        f"request.mine.{place}",
                        mine,
                        f"Replaced {name}.",
                        type="tertiary",
                    )
                button(
                    "Remove",
                    f"request.{kind}.{place}",
                    partial(form.set, **{kind: items[:place] + items[place + 1 :]}),
                    replaces=f"Removed {name}.",
                    type="tertiary",
                )
            if kind == "runs":
                layout.caption(stated_inputs(items[place]))
    with st.container(horizontal=True):
        button(
            "Add my run",
            "request.add_run",
            lambda: use(request.with_run(session.app_state().run)),
            icon=":material/add:",
        )
        button(
            "Add my sweeps",
            "request.add_sweeps",
            lambda: form.set(sweeps=[*request.sweeps, *sweeps_beside(session.app_state(), request.runs)]),
            icon=":material/add:",
        )


def _put_my_run(request: Request, place: int) -> None:
    *runs, mine = request.with_run(session.app_state().run).runs
    use(request.edit(runs=[*runs[:place], mine, *runs[place + 1 :]]))


def _extras(form: ExampleForm, found: Review) -> None:
    form.choice(
        "capacity",
        {"on-demand": "On-demand", "spot": "Spot"},
        apply=lambda capacity: use(form.whole.on(capacity)),
    )
    list_findings([each for each in found.findings if each.code == "sweep_not_on_spot"])
    form.texts("rerun_allowance", starts="At once", payoff_usd="Optional", payoff_probability="Optional")


def _open() -> None:
    def open_link(link: str) -> None:
        if sent := links.request_id_in(link):
            open_request.show(sent)
        elif link:
            with session.undoable("Opened the link's request."):
                use(request_from_link(link))

    with button_row():
        for name, (label, with_run, with_sweeps) in _STARTS.items():
            start = partial(_start, with_run, with_sweeps)
            button(label, f"request.new_{name}", start, "Started a new request.", icon=":material/add:")
    box("A request's link", "request.link", "", open_link)
    uploads.upload(
        "A request file",
        "request_file",
        MAX_DOCUMENT_BYTES,
        lambda content, name: use(request_from_file(content, name)),
    )
