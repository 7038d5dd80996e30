"""A request from a link, a request file or a scenario file."""

from costcore import estimate
from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.estimator.scenario import Scenario
from flopsheet.requests.request import Request
from flopsheet.tables.text import read_document, read_json
from flopsheet.workspace import links


def purpose_of(run: Scenario) -> str:
    """A first name for a request. Plans are known by name, so two requests should not share one."""
    return f"Train {estimate(run).subject}"


def _request_for(run: Scenario) -> Request:
    return Request(purpose=purpose_of(run), runs=(run,))


def request_from_link(address: str) -> Request:
    """A link with no request asks for its run."""
    sheet = links.from_link(address)
    return sheet.request or _request_for(sheet.run)


def request_from_file(content: bytes | str, name: str) -> Request:
    fields = read_json(content, name, MAX_DOCUMENT_BYTES)
    if isinstance(fields, dict) and fields.get("kind") == Scenario.noun:
        return _request_for(read_document(Scenario, content, name))
    return read_document(Request, content, name)
