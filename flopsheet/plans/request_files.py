"""Opens any file that holds a request: a plan that a person wrote, a saved request, or a scenario."""

from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.estimator.scenario import Scenario
from costcore.planning.plan import Stage
from flopsheet.advice.unpriced import UnpricedEstimate
from flopsheet.files.text import decode, read_document, read_json
from flopsheet.plans.reader import BuildRun, build_run, is_json, looks_like_plan, read_plan
from flopsheet.requests.request import Request


def request_of_run(run: Scenario) -> Request:
    """Return a request for one run, named after it."""
    return Request(name=f"Train {UnpricedEstimate.of(run).result.subject}", stages=(Stage(run=run),))


def request_from_file(content: bytes | str, name: str, build: BuildRun = build_run) -> Request:
    """Return the request in a plan file or a saved request, or a request for the run in a scenario file."""
    text = decode(content, name, MAX_DOCUMENT_BYTES)
    if not is_json(text):
        return read_plan(text, name, build)
    fields = read_json(text, name, MAX_DOCUMENT_BYTES)
    # Flopsheet writes a version into every file that it saves. A plan that a person wrote has none.
    if "version" not in fields and looks_like_plan(text):
        return read_plan(text, name, build)
    if fields.get("kind") == Scenario.noun:
        return request_of_run(read_document(Scenario, text, name))
    return read_document(Request, text, name)
