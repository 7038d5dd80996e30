"""The Draft tab: write a request beside its review, or open someone else's."""

from functools import partial

import streamlit as st

from costcore import InputError
from costcore.base import display
from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.base.example_data import EXAMPLE_PREFIX
from flopsheet.advice.unpriced import has_price
from flopsheet.requests.drafts import review_in
from flopsheet.requests.memo import build_memo
from flopsheet.requests.pricing import PricedRequest, price_request
from flopsheet.requests.request import Request, stated_inputs
from flopsheet.requests.reviews import Proposal, Review, review
from flopsheet.requests.sent_requests import SentRequest, latest_decision
from flopsheet.state import examples, links
from flopsheet.state.app_state import open_run_changes
from flopsheet.state.request_sources import (
    request_from_file,
    request_from_link,
    request_from_state,
    sweeps_for,
)
from pages.review.sections import show_review
from pages.shared import open_request, sending
from pages.ui import backend, layout, session, uploads
from pages.ui.inputs import ExampleForm, box, button, widget_row
from pages.ui.layout import Metric

_RIGHT_SIZED = "review.right_sized"  # the draft before and after it was last right-sized
# Each button's key and label, and whether it takes the user's run and their sweeps.
_NEW_REQUEST_BUTTONS = (
    ("run", "New, from my run", True, False),
    ("sweeps", "New, from my sweeps", False, True),
    ("both", "New, from both", True, True),
)


def show_draft() -> None:
    """Show the draft's review and its form."""
    layout.examples("review", examples.REVIEW, label="Examples")
    app_state = session.app_state()
    # With no draft, the form opens on the user's own run, so that no example data gets into their request.
    is_priced = has_price(app_state.run)
    form = ExampleForm(
        app_state.request or request_from_state(app_state, is_priced, not is_priced), "request"
    )
    request: Request = form.value
    try:
        # Example data is never checked against the ledger.
        result = review(request) if request.invented else review_in(backend.ledger(), request)
    except InputError:
        button("Start again", "review.reset", lambda: session.change(request=None), "Started again.")
        raise
    example_mark = EXAMPLE_PREFIX if request.invented else ""
    _show_headline(result, example_mark)
    show_button = partial(_show_proposal_button, request)
    with show_review(result, result.proposal, show_button, example_mark=example_mark):
        form.text("purpose")
        hours = {"requested_gpu_hours": "Optional"} if request.uses_gpus else {}
        form.texts(project="Optional", **hours, budget="Optional", deadline="Optional")
        if result.limit and result.limit.title and request.budget is not None:
            layout.caption("The review uses the ledger's allocation instead of this budget.")
    sender = _sender(request)
    with st.container(horizontal=True):
        sender.button(type="primary")
        layout.report_downloads("Memo", lambda: build_memo(result))
        layout.download("Save as a file", request.to_json, "request.json", mime="application/json")
    sender.panel()
    layout.expander("Its runs and sweeps", lambda: _show_items(form, result.priced))
    layout.expander("Start, capacity, reruns and payoff", lambda: _show_more_fields(form))
    layout.expander("Start another request, or open one", _show_sources)
    layout.show_calculation(result.priced.calculation)


def _show_headline(result: Review, example_mark: str) -> None:
    priced, revises = result.priced, session.app_state().revises
    request = priced.request
    state = f"A revision of request {revises}" if revises else "A draft"
    layout.caption(
        f"{', for '.join(filter(None, (request.purpose, request.project)))}. {state}, not yet sent."
    )
    layout.answer(example_mark + result.sentence)
    saving_usd = result.proposal.saving_usd if result.proposal else 0
    payoff, break_even = "not given", ""
    if priced.expected_payoff_usd is not None:
        payoff = display.usd(priced.expected_payoff_usd)
    if priced.break_even_probability and priced.break_even_probability <= 1:
        break_even = f"Breaks even at a {display.percent(priced.break_even_probability)} chance"
    layout.metrics(
        Metric(
            "Likely cost", display.usd(priced.cost_usd), result.estimate.cost_range or "From the hours given"
        ),
        _hours_metric(priced),
        Metric(
            "Right-sizing saves" if saving_usd >= 0 else "Right-sizing adds",
            display.usd_exact(abs(saving_usd)),
            "Compared with what it asks for",
        ),
        Metric(
            "Expected payoff", payoff, break_even, "The payoff × its probability. It should exceed the cost."
        ),
    )
    if priced.notes:
        layout.caption(" ".join(priced.notes))
    if revises:
        with layout.show_errors_in_place():
            _, events = backend.request_store().with_history(revises)
            decision = latest_decision(events)
            if decision:
                layout.warnings([decision.sentence])
    elif not request.invented:
        sending.show_sent_before(request, "review")


def _hours_metric(priced: PricedRequest) -> Metric:
    if not priced.gpu_hours:
        return Metric("Machine-hours", display.count(priced.machine_hours), "No GPU-hours")
    detail = f"Asked for: {display.count(priced.asked_gpu_hours)}"
    if priced.machine_hours:
        detail += f", and {display.billed_hours(0, priced.machine_hours)}"
    return Metric("GPU-hours", display.count(priced.gpu_hours), detail)


def _show_proposal_button(old: Request, proposal: Proposal) -> None:
    def right_size() -> None:
        """Replace the draft, also in a link's list of drafts."""
        new = proposal.priced.request
        st.session_state[_RIGHT_SIZED] = (old, new)
        others = [new if other == old else other for other in session.app_state().other_requests]
        session.change(request=new, other_requests=others)

    button(
        "Use the right-sized request",
        "right_size",
        right_size,
        undo_message="Right-sized the request.",
        effect=proposal.sentence,
        icon=":material/check:",
    )


def _sender(request: Request) -> sending.Sender:
    def open_sent(sent: SentRequest) -> None:
        """Clear the draft, and show the request that it became."""
        session.change(request=None, revises=None)
        open_request.show(sent.id)
        open_request.mark_seen(sent)

    made_from = []
    before, after = st.session_state.get(_RIGHT_SIZED, (None, None))
    if after and (after.runs, after.sweeps) == (request.runs, request.sweeps):
        made_from = [before]
    return sending.Sender(
        "send.draft",
        lambda: session.app_state().request or request,
        revises=session.app_state().revises,
        made_from=made_from,
        on_sent=open_sent,
    )


def _set_draft(request: Request) -> None:
    price_request(request)  # A request that cannot be priced is rejected here, and the current draft stays.
    session.change(request=request.with_prices())


def _show_items(form: ExampleForm, priced: PricedRequest) -> None:
    request = priced.request

    def show_remove_button(field: str, index: int, name: str) -> None:
        """Show the button that removes one of the request's "runs" or "sweeps"."""
        items = getattr(request, field)
        remove = partial(form.set, **{field: items[:index] + items[index + 1 :]})
        button("Remove", f"request.{field}.{index}", remove, f"Removed {name}.", type="tertiary")

    for index, run in enumerate(priced.runs):
        name = f"{run.subject}, {run.hardware}"
        with st.container(horizontal=True, vertical_alignment="center"):
            layout.text(name)
            if st.button("Open in Estimate", key=f"request.open.{index}", type="tertiary"):
                with session.undoable("Replaced your run with the request's."):
                    session.change(**open_run_changes(run.run))
                layout.switch_to("estimate")
            use_own = partial(_replace_with_own_run, request, index)
            button(
                "Use my run instead", f"request.mine.{index}", use_own, f"Replaced {name}.", type="tertiary"
            )
            show_remove_button("runs", index, name)
        layout.caption(stated_inputs(request.runs[index]))
    for index, sweep in enumerate(priced.sweeps):
        name = f"{sweep.sweep.name}, {display.plural(sweep.runs, 'run')}"
        with st.container(horizontal=True, vertical_alignment="center"):
            layout.text(name)
            show_remove_button("sweeps", index, name)
    with st.container(horizontal=True):
        button(
            "Add my run",
            "request.add_run",
            lambda: _set_draft(request.with_run(session.app_state().run)),
            icon=":material/add:",
        )
        button(
            "Add my sweeps",
            "request.add_sweeps",
            lambda: form.set(sweeps=[*request.sweeps, *sweeps_for(session.app_state(), request.runs)]),
            icon=":material/add:",
        )


def _replace_with_own_run(request: Request, index: int) -> None:
    *runs, own_run = request.with_run(session.app_state().run).runs
    runs[index] = own_run
    _set_draft(request.edit(runs=runs))


def _show_more_fields(form: ExampleForm) -> None:
    form.choice(
        "capacity",
        {"on-demand": "On-demand", "spot": "Spot"},
        apply=lambda capacity: _set_draft(form.value.on(capacity)),
    )
    form.texts("rerun_allowance", starts="On approval", payoff_usd="Optional", payoff_probability="Optional")


def _show_sources() -> None:
    def start(with_run: bool, with_sweeps: bool) -> None:
        """Start a request from the user's own inputs."""
        _set_draft(request_from_state(session.app_state(), with_run, with_sweeps))

    def open_link(link: str) -> None:
        """Open the sent request or the draft that a link points to."""
        if links.request_id_in(link):
            open_request.show(links.request_id_in(link))
        elif link:
            with session.undoable("Opened the link's request."):
                _set_draft(request_from_link(link))

    with widget_row():
        for key, label, with_run, with_sweeps in _NEW_REQUEST_BUTTONS:
            action = partial(start, with_run, with_sweeps)
            button(label, f"request.new_{key}", action, "Started a new request.", icon=":material/add:")
    box("A request's link", "request.link", "", open_link)
    uploads.upload(
        "A request file",
        "request_file",
        MAX_DOCUMENT_BYTES,
        lambda content, name: _set_draft(request_from_file(content, name)),
    )
