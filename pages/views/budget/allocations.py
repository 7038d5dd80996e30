"""Setting allocations, always in the visitor's own ledger."""

from datetime import date
from functools import partial
from typing import NamedTuple

import streamlit as st

from flopsheet.budget.calendar import Month
from flopsheet.budget.entries import PROJECT, LumpSum, allocated, scope_name
from flopsheet.budget.ledger import Ledger
from flopsheet.budget.money import FundUnit
from flopsheet.budget.month import ceiling_sentence
from flopsheet.team.actors import LAB
from pages.widgets import books, layout, state
from pages.widgets.drafts import Draft
from pages.widgets.inputs import button


class _Kind(NamedTuple):
    unit: FundUnit
    is_monthly: bool


_KINDS = {
    "Dollars a month": _Kind(FundUnit.USD, True),
    "GPU-hours a month": _Kind(FundUnit.GPU_HOURS, True),
    "A lump sum of dollars": _Kind(FundUnit.USD, False),
    "A lump sum of GPU-hours": _Kind(FundUnit.GPU_HOURS, False),
}
_EXAMPLES = {FundUnit.USD: "$5,000", FundUnit.GPU_HOURS: "20k"}


def draw(month: Month) -> None:
    ledger = books.ledger()
    projects: dict[str | None, str] = {name: name for name in books.projects()}
    projects |= {LAB: scope_name(LAB), None: "A new project…"}
    today = ledger.today()
    draft = Draft(
        "ceiling", project=None, name="", kind=next(iter(_KINDS)), usd="", title="", first=str(today), last=""
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        draft.select("project", "Project to cap", projects, width=200)
        if draft["project"] is None:
            draft.box("name", "Its name", width=160)
        draft.select("kind", "Kind", {name: name for name in _KINDS}, width=220)
        _monthly(draft, ledger, month) if _kind(draft).is_monthly else _lump_sum(draft)
    _listing(ledger)
    layout.note(
        "This is your own ledger, never the example. A ceiling holds until its next change. Every ceiling is a limit "
        "of its own, and lump sums of one project and unit add up."
    )


def _kind(draft: Draft) -> _Kind:
    return _KINDS[draft["kind"]]


def _project(draft: Draft) -> str:
    chosen: str | None = draft["project"]
    return PROJECT.read(draft["name"]) if chosen is None else chosen


def _monthly(draft: Draft, ledger: Ledger, month: Month) -> None:
    named = draft["name"] or None if draft["project"] is None else draft["project"]
    usual = None if named is None else ledger.ceiling_starts(named, _kind(draft).unit)
    draft.opening["start"] = usual and str(usual)
    # Once a project has had a ceiling, one for every month would rewrite its past.
    starts = ({} if usual else {None: "in every month"}) | _months(ledger, month)

    def save() -> None:
        project, unit = _project(draft), _kind(draft).unit
        chosen = draft.changes.get("start")
        start = Month.parse(chosen) if chosen else ledger.ceiling_starts(project, unit)
        books.ledger().allocate_monthly(
            project, unit, allocated(unit, draft["usd"]) if draft["usd"] else None, start
        )
        books.saved(ceiling_sentence(ledger, project, start, unit))

    draft.box(
        "usd", "Monthly ceiling", placeholder=f"{_EXAMPLES[_kind(draft).unit]}; empty lifts it", width=180
    )
    draft.select("start", "It holds", starts, width=200)
    draft.save_button("Set the ceiling", save)


def _lump_sum(draft: Draft) -> None:
    def save() -> None:
        unit, days = _kind(draft).unit, {end: draft[end] for end in ("first", "last")}
        amount = allocated(unit, draft["usd"])
        lump = LumpSum.build(
            name=draft["title"] or "Lump sum", project=_project(draft), unit=unit, amount=amount, **days
        )
        books.ledger().add_lump_sum(lump)
        books.saved(lump.sentence)

    draft.box("usd", "Amount", placeholder=_EXAMPLES[_kind(draft).unit], width=130)
    draft.box("title", "What it is", placeholder="A grant, credits, an award", width=220)
    for end in ("first", "last"):
        declared = LumpSum.declared(end)
        draft.box(
            end, declared.label, help=declared.help, placeholder=f"{date.today().year + 1}-06-30", width=140
        )
    draft.save_button("Add the lump sum", save, key="add")


def _listing(ledger: Ledger) -> None:
    if rows := [
        (
            scope_name(each.project),
            f"from {Month.parse(each.from_month).name}" if each.from_month else "from the start",
            "none" if each.cents is None else each.unit.show(each.cents / 100),
        )
        for each in sorted(ledger.all_ceilings(), key=lambda each: each.project.casefold())
    ]:
        layout.text_table(("Project", "Holds", "Monthly ceiling"), rows)
    for lump_id, lump in ledger.lump_sums().items():
        with st.container(horizontal=True, vertical_alignment="center"):
            layout.say(lump.sentence)
            button(
                "Remove",
                f"lump.{lump_id}.remove",
                partial(_remove, lump_id),
                type="tertiary",
                icon=":material/delete:",
            )


def _remove(lump_id: int) -> None:
    if lump_id not in books.ledger().lump_sums():
        return  # the second click of a double click
    lump = books.ledger().remove_lump_sum(lump_id)

    def put_back() -> None:
        books.ledger().add_lump_sum(lump)
        state.accept_replacement()
        books.saved(lump.sentence)

    books.saved("The lump sum is removed.")
    state.offer_undo(f"Removed: {lump.sentence}", put_back)


def _months(ledger: Ledger, shown: Month) -> dict[str | None, str]:
    now = Month.of(ledger.today())
    months = sorted({now, now.next, shown, *ledger.months()}, reverse=True)
    return {str(each): f"from {each.name}" for each in months}
