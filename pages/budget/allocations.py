"""Setting allocations, always in the visitor's own ledger."""

from datetime import date
from functools import partial
from typing import NamedTuple

import streamlit as st

from costcore import InputError
from flopsheet.ledger.allocations import CeilingRows
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import PROJECT, LumpSum, allocated, scope_name
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.money import FundUnit
from flopsheet.ledger.month import ceiling_sentence
from flopsheet.team.actors import LAB
from pages.ui import backend, layout, session
from pages.ui.drafts import Draft
from pages.ui.inputs import button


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
_SEEN = "ceiling.seen"


def draw(month: Month) -> None:
    ledger = backend.ledger()
    projects: dict[str | None, str] = {name: name for name in backend.projects()}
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
    layout.caption(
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
    _note_ceilings(draft, ledger)

    def save(seen: CeilingRows, amount: float | None) -> None:
        project, unit, chosen = seen.project, seen.unit, draft.changes.get("start")
        start = Month.parse(chosen) if chosen else ledger.ceiling_starts(project, unit)
        after = backend.ledger().allocate_monthly(project, unit, amount, start, seen)
        backend.saved(ceiling_sentence(ledger, project, start, unit))
        if seen.rows:
            session.offer_undo(
                f"{scope_name(project)} had {seen.summary}.", partial(_undo_ceiling, seen, after)
            )

    unit = _kind(draft).unit
    draft.box("usd", "Monthly ceiling", placeholder=_EXAMPLES[unit], width=180)
    draft.select("start", "It holds", starts, width=200)
    draft.save_button(
        "Set the ceiling",
        lambda: save(_seen(ledger, _project(draft), _kind(draft).unit), _typed_ceiling(draft)),
    )
    if named is None or not (now := ledger.ceiling_rows(named, unit)).rows:
        return
    if now != _seen(ledger, named, unit):
        # A button of its own, so that a double click cannot overrule someone.
        draft.save_button(
            "Replace their change", lambda: save(now, _typed_ceiling(draft)), key="overrule", promise=str(now)
        )
    draft.save_button(
        "Lift the ceiling", partial(save, now, None), key="lift", promise=str(now), type="tertiary"
    )


def _typed_ceiling(draft: Draft) -> float:
    if not draft["usd"].strip():
        raise InputError("Type the monthly ceiling. Nothing was changed.")
    return allocated(_kind(draft).unit, draft["usd"])


def _note_ceilings(draft: Draft, ledger: Ledger) -> None:
    """Remember the ceilings that the page shows, until the visitor begins to fill in the form."""
    if not draft.changes or _SEEN not in st.session_state:
        scopes = {(ceiling.project, ceiling.unit) for ceiling in ledger.all_ceilings()}
        st.session_state[_SEEN] = {scope: ledger.ceiling_rows(*scope) for scope in scopes}


def _seen(ledger: Ledger, project: str, unit: FundUnit) -> CeilingRows:
    """Return a ceiling as it was when the visitor began to fill in the form."""
    seen: dict[tuple[str, FundUnit], CeilingRows] = st.session_state[_SEEN]
    project = ledger.spelling(project)
    return seen.get((project, unit), CeilingRows(project, unit, ()))


def _undo_ceiling(before: CeilingRows, after: CeilingRows) -> None:
    backend.ledger().undo_ceiling(before, after)
    session.accept_replacement()
    backend.saved(f"{scope_name(after.project)} has {before.summary} again.")


def _lump_sum(draft: Draft) -> None:
    def save() -> None:
        unit, days = _kind(draft).unit, {end: draft[end] for end in ("first", "last")}
        amount = allocated(unit, draft["usd"])
        lump = LumpSum.build(
            name=draft["title"] or "Lump sum", project=_project(draft), unit=unit, amount=amount, **days
        )
        lump_id = backend.ledger().add_lump_sum(lump)
        backend.saved(backend.ledger().lump_sums()[lump_id].sentence)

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
            layout.text(lump.sentence)
            button(
                "Remove",
                f"lump.{lump_id}.remove",
                partial(_remove, lump_id),
                type="tertiary",
                icon=":material/delete:",
            )


def _remove(lump_id: int) -> None:
    if lump_id not in backend.ledger().lump_sums():
        return  # the second click of a double click
    lump = backend.ledger().remove_lump_sum(lump_id)

    def put_back() -> None:
        if lump not in backend.ledger().lump_sums().values():  # A double click puts it back once.
            backend.ledger().add_lump_sum(lump)
        session.accept_replacement()
        backend.saved(lump.sentence)

    backend.saved("The lump sum is removed.")
    session.offer_undo(f"Removed: {lump.sentence}", put_back)


def _months(ledger: Ledger, shown: Month) -> dict[str | None, str]:
    now = Month.of(ledger.today())
    months = sorted({now, now.next, shown, *ledger.months()}, reverse=True)
    return {str(each): f"from {each.name}" for each in months}
