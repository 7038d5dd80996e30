"""The plans that the Plan page offers as a start. Their sizes are illustrations, not recommendations."""

from functools import cache
from importlib.resources import files

from flopsheet.plans.reader import read_plan
from flopsheet.requests.request import Request

# Each template's file, by its name on the page. The page opens on the first.
TEMPLATES = {
    "Compute proposal": "proposal.yaml",
    "Fine-tuning project": "fine_tuning.yaml",
    "Pretraining project": "pretraining.yaml",
}


@cache
def template(name: str = next(iter(TEMPLATES))) -> Request:
    """Return a template's plan."""
    return read_plan(files(__name__).joinpath(TEMPLATES[name]).read_text(encoding="utf-8"), name)
