"""Builds a request from the app state, a link, a request file or a scenario file."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from costcore import estimate
from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.estimator.pricing import with_price
from costcore.estimator.scenario import Scenario
from costcore.estimator.workloads import WORKLOADS
from costcore.planning.sweep import Sweep, price_sweep
from flopsheet.advice.unpriced import estimate_for_sweeps, has_price
from flopsheet.files.text import read_document, read_json
from flopsheet.requests.request import Request, standalone_sweep
from flopsheet.state import examples, links
from flopsheet.state.app_state import AppState
from flopsheet.state.saved_runs import is_example


def default_purpose(run: Scenario) -> str:
    """Return a purpose such as "Train 7B parameters on 200B tokens"."""
    return f"Train {estimate(run).subject}"


def _request_for(run: Scenario) -> Request:
    return Request(purpose=default_purpose(run), runs=(run,))


def sweeps_for(app_state: AppState, runs: Sequence[Scenario]) -> list[Sweep]:
    """Return the user's sweeps for a request with these runs.

    A sweep keeps following the first run only if that is the user's current run. Otherwise its values are written in.
    """
    sweeps = [sweep.without_file() for sweep in app_state.sweeps]
    if runs and with_price(runs[0]) == with_price(app_state.run):
        return sweeps
    result = estimate_for_sweeps(sweeps, app_state.run)
    return [standalone_sweep(price_sweep(sweep, result)) for sweep in sweeps]


def request_from_state(app_state: AppState, with_run: bool, with_sweeps: bool) -> Request:
    """Return a request for the user's run, sweeps or both, with their project, budget and deadline."""
    fields: dict[str, object] = {
        "project": app_state.project,
        "purpose": f"Sweep: {app_state.sweeps[0].name}",
    }
    runs = []
    if with_run:
        runs = [with_price(app_state.run)]
        fields |= {"runs": runs, "purpose": default_purpose(app_state.run)}
        if app_state.run.terms == "spot":
            fields["capacity"] = "spot"
    if with_sweeps:
        fields["sweeps"] = sweeps_for(app_state, runs)
    # The values of the opening example are not the user's own.
    if app_state.remaining_usd != examples.DEFAULT_STATE.budget:
        fields["budget"] = app_state.remaining_usd
    if app_state.search.deadline != examples.DEFAULT_STATE.search.deadline:
        fields["deadline"] = app_state.search.deadline
    return Request.build(**fields)


def other_runs(app_state: AppState) -> dict[str, Scenario]:
    """Return, by name, the user's other priced runs: the pinned one, and those of other training types."""
    runs = {
        saved.run.kind.name: with_price(app_state.with_workload(saved.run.kind.id).run)
        for saved in app_state.other_kinds
        if saved.run.kind != app_state.run.kind and not is_example(saved.run)
    }
    if app_state.pinned and with_price(app_state.pinned) not in (with_price(app_state.run), *runs.values()):
        runs["The pinned run"] = with_price(app_state.pinned)
    return {name: run for name, run in runs.items() if has_price(run)}


def with_runs(request: Request, others: Sequence[Scenario]) -> Request:
    """Return the request with more runs, sorted in the order of the training stages."""
    if not others:
        return request
    for run in others:
        request = request.with_run(run)
    runs = sorted(request.runs, key=lambda run: list(WORKLOADS).index(run.kind.id))
    return request.edit(
        runs=runs, purpose=", then ".join(map(default_purpose, runs)).replace("then Train", "then")[:300]
    )


def request_from_link(address: str) -> Request:
    """Return the request in a link. Without one, a link to Sweep asks for its sweeps, and any other for its run."""
    app_state = links.from_link(address)
    if urlsplit(address.strip()).path.rstrip("/").rpartition("/")[2] == "sweep":
        return request_from_state(app_state, with_run=False, with_sweeps=True)
    return app_state.request or _request_for(app_state.run).edit(project=app_state.project)


def request_from_file(content: bytes | str, name: str) -> Request:
    """Return the request in a request file, or a request for the run in a scenario file."""
    fields = read_json(content, name, MAX_DOCUMENT_BYTES)
    if isinstance(fields, dict) and fields.get("kind") == Scenario.noun:
        return _request_for(read_document(Scenario, content, name))
    return read_document(Request, content, name)
