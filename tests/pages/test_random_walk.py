"""Every control of every view at both its extremes, in a seeded order, so that the extremes also meet each other."""

import os
import random
import re
from types import SimpleNamespace

import pytest

import app
from costcore.base.documents import Inputs
from costcore.base.inputs import Quantity
from costcore.estimator.workloads import WORKLOADS
from flopsheet.compare.examples import DEFAULT_STUDY
from flopsheet.state.examples import DEFAULT_STATE, REQUEST
from pages.ui import layout
from tests.pages.driver import Visitor

pytestmark = [pytest.mark.slow, pytest.mark.walk]

# More seeds find more: FLOPSHEET_WALKS=20 make test-walks
SEEDS = range(int(os.environ.get("FLOPSHEET_WALKS", "1")))
EXAMPLES = {"request": REQUEST, "study": DEFAULT_STUDY}
KINDS = (
    "text_input",
    "selectbox",
    "multiselect",
    "toggle",
    "checkbox",
    "radio",
    "button_group",
    "button",
)
NONSENSE = re.compile(r"(?i)(?<![a-z])(nan|inf)(?![a-z])")
# A flag or a field's name.
CODE_WORD = re.compile(r"(?<!\S)--[a-z]|\b[a-z]+_[a-z]+\b(?!\.json)|'[a-z]+\.[a-z0-9]")
# Figures that are differences, or the user's own signed numbers.
MAY_BE_NEGATIVE = re.compile("Gap|saved|bias|Lead at|Spent|Approved")


def bounds_of(visitor, key):
    """The declared bounds behind a bound text box, or plain extremes for any other."""
    *path, field = key.split(".")
    try:
        node = visitor.app_state
        for step in path:
            node = node[int(step)] if step.isdigit() else getattr(node, step) or EXAMPLES[step]
        declared = node.declared(field) if isinstance(node, Inputs) else None
    except (AttributeError, KeyError, StopIteration):
        declared = None
    return (
        [declared.show(declared.low), declared.show(declared.high)]
        if isinstance(declared, Quantity)
        else ["1", "1e9"]
    )


def extremes(visitor, kind, widget):
    if kind in ("box", "text_input"):
        return [*bounds_of(visitor, widget.key), ""]
    if kind in ("toggle", "checkbox"):
        return [not widget.value, widget.value]
    return [None] if kind == "button" else [0, -1]


def apply(visitor, kind, widget, value):
    if kind == "box":
        visitor.set(widget.key, value)
        return
    if kind == "button":
        widget.click()
    elif kind in ("text_input", "toggle", "checkbox"):
        widget.set_value(value)
    elif widget.options:
        option = visitor.options[widget.key][value]
        widget.set_value([option] if isinstance(widget.value, list) else option)
    visitor.run()


def check(visitor, trail):
    specs = [chart.proto.spec.partition('"template"')[0] for chart in visitor.app.get("plotly_chart")]
    for text in (visitor.text, *visitor.figures.values(), *specs):
        assert not NONSENSE.search(text), (trail, text[:300])
    for message in visitor.errors:
        assert not CODE_WORD.search(message), (trail, message)
    for label, value in visitor.figures.items():
        assert not value.startswith("−") or MAY_BE_NEGATIVE.search(label), (trail, label, value)


def widgets_in(block, visitor):
    boxes = [
        SimpleNamespace(key=box["key"], disabled=False) for box in visitor.elements("flop-control", block)
    ]
    return [("box", box) for box in boxes] + [(kind, widget) for kind in KINDS for widget in block.get(kind)]


def name_of(widget):
    return widget.key.partition("@")[0]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("page", [file for file, _, _ in app.PAGES])
def test_no_exception_nan_or_negative_cost(page, seed, monkeypatch):
    monkeypatch.setattr(layout, "expander", lambda label, draw, *_, **__: drawn_open(draw))
    rng, visitor, trail = random.Random(f"{page} {seed}"), Visitor(page), []
    done = set()
    for tab in [tab.label for tab in visitor.app.tabs] or [""]:
        visitor.tab(page, tab)
        # The sidebar is walked in full once, and sampled on every other view.
        sidebar_share = 1 if page == "estimate" and not done else 0.2
        skipped = set()
        while True:
            present = [
                (kind, widget, block)
                for block in (visitor.app.main, visitor.app.sidebar)
                for kind, widget in widgets_in(block, visitor)
            ]
            moves = [
                (kind, widget, end, block)
                for kind, widget, block in present
                for end in range({"button": 1, "box": 3}.get(kind, 2))
                if widget.key
                and not widget.disabled
                and (name_of(widget), end) not in done | skipped
                and "request.open" not in widget.key
                and not re.search(r"\.(open|earlier)\.\w{8}$", widget.key)
            ]
            if not moves or len(trail) > 400:
                break
            kind, widget, end, block = rng.choice(moves)
            in_sidebar = block.type == "sidebar"
            (skipped if in_sidebar else done).add((name_of(widget), end))
            if in_sidebar and rng.random() > sidebar_share:
                continue
            value = extremes(visitor, kind, widget)[end]
            trail.append((widget.key, value))
            apply(visitor, kind, widget, value)
            check(visitor, trail[-8:])
    assert len(trail) >= 8 or page == "accuracy"  # It has tabs, and nothing to set.


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [id_ for id_, kind in WORKLOADS.items() if not kind.is_pretraining])
def test_every_control_of_a_kind_of_run(kind, seed, monkeypatch):
    monkeypatch.setattr(layout, "expander", lambda label, draw, *_, **__: drawn_open(draw))
    rng, visitor, trail = (
        random.Random(f"{kind} {seed}"),
        Visitor(app_state=DEFAULT_STATE.with_workload(kind)),
        [],
    )
    # Another way in hides most of the controls, so that choice comes last.
    for last in ({"kind", "way"}, {"kind"}):
        while moves := [
            (sort, widget)
            for sort, widget in widgets_in(visitor.app.sidebar, visitor)
            if name_of(widget) not in {*last, *(name for name, _ in trail)}
        ]:
            sort, widget = rng.choice(moves)
            values = extremes(visitor, sort, widget)
            value = rng.randrange(len(widget.options)) if values == [0, -1] else rng.choice(values)
            trail.append((name_of(widget), value))
            apply(visitor, sort, widget, value)
            check(visitor, trail[-8:])
            if name_of(widget) in ("model", "gpu"):
                # Another kind of model, or a CPU machine, changes the training type.
                visitor.set("kind", kind)
            assert visitor.app_state.run.kind.id == kind, trail[-8:]
    amount = "run.passes" if WORKLOADS[kind].is_image_or_audio else "amount"
    walked = {name for name, _ in trail}
    assert {"run.method", amount} <= walked
    assert "run.recompute" in walked or ("run.params", "") in trail  # Settings need a model's size.


def drawn_open(draw):
    with layout.show_errors_in_place():
        draw()
