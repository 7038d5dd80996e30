"""Builds a request from the app state or a link."""

from urllib.parse import urlsplit

from costcore.estimator.pricing import with_price
from costcore.planning.plan import Stage
from flopsheet.plans.request_files import request_of_run
from flopsheet.requests.request import Request
from flopsheet.state import examples, links
from flopsheet.state.app_state import AppState


def sweep_stages(app_state: AppState) -> list[Stage]:
    """Return the user's sweeps as stages."""
    run = with_price(app_state.run)
    return [Stage.of_sweep(sweep, run) for sweep in app_state.sweeps]


def request_for_run(app_state: AppState) -> Request:
    """Return a request for the user's run, with their project, budget and deadline."""
    return _with_terms(request_of_run(with_price(app_state.run)), app_state)


def request_for_sweeps(app_state: AppState) -> Request:
    """Return a request for the user's sweeps, with their payoff, project, budget and deadline."""
    name = f"Sweep: {app_state.sweeps[0].name}"
    return _with_terms(
        Request.build(name=name, stages=sweep_stages(app_state), **dict(app_state.payoff)), app_state
    )


def _with_terms(request: Request, app_state: AppState) -> Request:
    fields: dict[str, object] = {"project": app_state.project}
    # The values of the opening example are not the user's own.
    if app_state.remaining_usd != examples.DEFAULT_STATE.budget:
        fields["budget"] = app_state.remaining_usd
    if app_state.search.deadline != examples.DEFAULT_STATE.search.deadline:
        fields["deadline"] = app_state.search.deadline
    return request.edit(**fields)


def request_from_link(address: str) -> Request:
    """Return the plan in a link. Without one, a link to Sweep asks for its sweeps, and any other for its run."""
    app_state = links.from_link(address)
    page = urlsplit(address.strip()).path.rstrip("/").rpartition("/")[2]
    if page == "sweep":
        return request_for_sweeps(app_state)
    if page == "plan":
        return app_state.plan
    return app_state.request or request_of_run(app_state.run).edit(project=app_state.project)
