"""A request from a link, a request file or a scenario file."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from costcore import estimate
from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.estimator.pricing import with_price
from costcore.estimator.scenario import Scenario
from costcore.estimator.workloads import WORKLOADS
from costcore.planning.sweep import Sweep, price_sweep
from flopsheet.advice.unpriced import estimate_for, has_price
from flopsheet.files.text import read_document, read_json
from flopsheet.requests.request import Request, standing_alone
from flopsheet.state import examples, kinds, links
from flopsheet.state.app_state import AppState
from flopsheet.state.left_runs import is_example


def purpose_of(run: Scenario) -> str:
    """A first name for a request."""
    return f"Train {estimate(run).subject}"


def _request_for(run: Scenario) -> Request:
    return Request(purpose=purpose_of(run), runs=(run,))


def sweeps_beside(app_state: AppState, runs: Sequence[Scenario]) -> list[Sweep]:
    """A sweep may lean on a request's first run only if that is the sheet's run."""
    sweeps = [sweep.without_file() for sweep in app_state.sweeps]
    if runs and with_price(runs[0]) == with_price(app_state.run):
        return sweeps
    result = estimate_for(sweeps, app_state.run)
    return [standing_alone(price_sweep(sweep, result)) for sweep in sweeps]


def request_from_sheet(app_state: AppState, with_run: bool, with_sweeps: bool) -> Request:
    """The project comes along, and so do a budget and a deadline that are not the opening example's."""
    runs = [with_price(app_state.run)] if with_run else []
    left, deadline = app_state.left_usd, app_state.search.deadline
    return Request.build(
        purpose=purpose_of(app_state.run) if with_run else f"Sweep: {app_state.sweeps[0].name}",
        project=app_state.project,
        runs=runs,
        capacity="spot" if with_run and app_state.run.terms == "spot" else "on-demand",
        sweeps=sweeps_beside(app_state, runs) if with_sweeps else (),
        budget=None if left == examples.OPENING.budget else left,
        deadline=None if deadline == examples.OPENING.search.deadline else deadline,
    )


def other_runs(app_state: AppState) -> dict[str, Scenario]:
    """By name, what else the visitor has priced: the pinned run, and the other kinds that they set up."""
    runs = {
        left.run.kind.name: with_price(kinds.switched(app_state, left.run.kind.id).run)
        for left in app_state.other_kinds
        if left.run.kind != app_state.run.kind and not is_example(left.run)
    }
    if app_state.pinned and with_price(app_state.pinned) not in (with_price(app_state.run), *runs.values()):
        runs["The pinned run"] = with_price(app_state.pinned)
    return {name: run for name, run in runs.items() if has_price(run)}


def with_runs(request: Request, others: Sequence[Scenario]) -> Request:
    """In the order in which the stages of training follow each other."""
    if not others:
        return request
    for run in others:
        request = request.with_run(run)
    runs = sorted(request.runs, key=lambda run: list(WORKLOADS).index(run.kind.id))
    return request.edit(
        runs=runs, purpose=", then ".join(map(purpose_of, runs)).replace("then Train", "then")[:300]
    )


def request_from_link(address: str) -> Request:
    """A link to Sweep asks for its sweeps. Any other with no request asks for its run."""
    app_state = links.from_link(address)
    if urlsplit(address.strip()).path.rstrip("/").rpartition("/")[2] == "sweep":
        return request_from_sheet(app_state, with_run=False, with_sweeps=True)
    return app_state.request or _request_for(app_state.run).edit(project=app_state.project)


def request_from_file(content: bytes | str, name: str) -> Request:
    fields = read_json(content, name, MAX_DOCUMENT_BYTES)
    if isinstance(fields, dict) and fields.get("kind") == Scenario.noun:
        return _request_for(read_document(Scenario, content, name))
    return read_document(Request, content, name)
