"""The Allocations tab, which always changes the user's own ledger and never the example."""

from functools import partial

import streamlit as st

from costcore import InputError
from flopsheet.ledger.allocations import CeilingHistory
from flopsheet.ledger.calendar import Month
from flopsheet.ledger.entries import PROJECT, LumpSum, parse_allocation, scope_name
from flopsheet.ledger.money import FundUnit
from flopsheet.team.actors import LAB
from pages.ui import backend, layout, session
from pages.ui.drafts import Draft
from pages.ui.inputs import button

_CEILINGS = {"Dollars a month": FundUnit.USD, "GPU-hours a month": FundUnit.GPU_HOURS}
_UNITS = _CEILINGS | {"A lump sum of dollars": FundUnit.USD, "A lump sum of GPU-hours": FundUnit.GPU_HOURS}
_PLACEHOLDERS = {FundUnit.USD: "$5,000", FundUnit.GPU_HOURS: "20k"}
_CEILINGS_SEEN = "ceiling.seen"


def show_allocations(month: Month) -> None:
    """Show the form for a ceiling or lump sum, and list the existing ones."""
    ledger = backend.ledger()
    projects: dict[str | None, str] = {name: name for name in backend.projects()}
    projects |= {LAB: scope_name(LAB), None: "A new project…"}
    draft = Draft(
        "ceiling",
        project=None,
        name="",
        kind="Dollars a month",
        usd="",
        title="",
        first=str(ledger.today()),
        last="",
    )
    histories = {
        (ceiling.project, ceiling.unit): ledger.ceiling_history(ceiling.project, ceiling.unit)
        for ceiling in ledger.all_ceilings()
    }
    # Remember the ceilings that the page shows, until the user begins to fill in the form.
    if not draft.changes or _CEILINGS_SEEN not in st.session_state:
        st.session_state[_CEILINGS_SEEN] = histories
    with st.container(horizontal=True, vertical_alignment="bottom"):
        draft.select("project", "Project to cap", projects, width=200)
        if draft["project"] is None:
            draft.box("name", "Project name", width=160)
        draft.select("kind", "Type", {name: name for name in _UNITS}, width=220)
        if draft["kind"] in _CEILINGS:
            _show_ceiling_form(draft, month)
        else:
            _show_lump_sum_form(draft)
    for sentence in sorted((history.sentence for history in histories.values()), key=str.casefold):
        layout.text(sentence)
    for lump_id, lump in ledger.lump_sums().items():
        with st.container(horizontal=True, vertical_alignment="center"):
            layout.text(lump.sentence)
            remove = partial(_remove_lump_sum, lump_id)
            button("Remove", f"lump.{lump_id}.remove", remove, type="tertiary", icon=":material/delete:")
    layout.caption(
        "Changes go to your own ledger, never to the example. A ceiling applies until its next change. Each ceiling "
        "is a separate limit, and lump sums of one project and unit add up."
    )


def _chosen_project(draft: Draft) -> str:
    project: str | None = draft["project"]
    return PROJECT.read(draft["name"]) if project is None else project


def _show_ceiling_form(draft: Draft, shown_month: Month) -> None:
    ledger, unit = backend.ledger(), _UNITS[draft["kind"]]
    this_month = Month.of(ledger.today())
    current = None
    if draft["project"] is not None or draft["name"].strip():
        current = ledger.ceiling_history(_chosen_project(draft), unit)
    months = sorted({this_month, this_month.next, shown_month, *ledger.months()}, reverse=True)
    starts: dict[str | None, str] = {str(month): f"from {month.name}" for month in months}
    draft.initial["start"] = str(this_month)
    # Once a project has had a ceiling, one for every month would rewrite its past.
    if not (current and current.rows):
        draft.initial["start"] = None
        starts = {None: "in every month", **starts}

    def save(expected: CeilingHistory | None = None, remove: bool = False) -> None:
        """Set or remove the ceiling, if it is still as `expected`. By default that is as the user first saw it."""
        expected = expected or _ceiling_seen(draft)
        amount = None
        if not remove:
            if not draft["usd"].strip():
                raise InputError("Type the monthly ceiling. Nothing was changed.")
            amount = parse_allocation(expected.unit, draft["usd"])
        start = ledger.ceiling_starts(expected.project, expected.unit)
        if draft.changes.get("start"):
            start = Month.parse(draft["start"])
        after = backend.ledger().set_ceiling(expected.project, amount, start, expected.unit, expected)
        backend.announce_saved(after.sentence)
        if expected.rows:
            message = f"{scope_name(expected.project)} had {expected.summary}."
            session.offer_undo(message, partial(_undo_ceiling, expected, after))

    draft.box("usd", "Monthly ceiling", placeholder=_PLACEHOLDERS[unit], width=180)
    draft.select("start", "Applies", starts, width=200)
    draft.save_button("Set the ceiling", save)
    if not (current and current.rows):
        return
    if current != _ceiling_seen(draft):
        # A separate button, so that a double click cannot overwrite someone else's change.
        draft.save_button("Replace their change", partial(save, current), key="overrule", effect=str(current))
    remove = partial(save, current, remove=True)
    draft.save_button("Remove the ceiling", remove, key="lift", effect=str(current), type="tertiary")


def _ceiling_seen(draft: Draft) -> CeilingHistory:
    """Return the chosen ceiling as it was when the user began to fill in the form."""
    scope = (backend.ledger().spelling(_chosen_project(draft)), _UNITS[draft["kind"]])
    seen: CeilingHistory = st.session_state[_CEILINGS_SEEN].get(scope, CeilingHistory(*scope))
    return seen


def _undo_ceiling(before: CeilingHistory, after: CeilingHistory) -> None:
    backend.ledger().undo_ceiling(before, after)
    session.dismiss_undo()
    backend.announce_saved(before.sentence)


def _show_lump_sum_form(draft: Draft) -> None:
    def save() -> None:
        """Add the lump sum."""
        unit = _UNITS[draft["kind"]]
        lump = LumpSum.build(
            name=draft["title"] or "Lump sum",
            project=_chosen_project(draft),
            unit=unit,
            amount=parse_allocation(unit, draft["usd"]),
            first=draft["first"],
            last=draft["last"],
        )
        lump_id = backend.ledger().add_lump_sum(lump)
        backend.announce_saved(backend.ledger().lump_sums()[lump_id].sentence)

    draft.box("usd", "Amount", placeholder=_PLACEHOLDERS[_UNITS[draft["kind"]]], width=130)
    draft.box("title", "Name", placeholder="A grant, credits, an award", width=220)
    for field in ("first", "last"):
        declared = LumpSum.declared(field)
        draft.box(field, declared.label, help=declared.help, placeholder="YYYY-MM-DD", width=140)
    draft.save_button("Add the lump sum", save, key="add")


def _remove_lump_sum(lump_id: int) -> None:
    if lump_id not in backend.ledger().lump_sums():
        return  # the second click of a double click
    lump = backend.ledger().remove_lump_sum(lump_id)

    def restore() -> None:
        """Add the lump sum again, but only once after a double click."""
        if lump not in backend.ledger().lump_sums().values():
            backend.ledger().add_lump_sum(lump)
        session.dismiss_undo()
        backend.announce_saved(lump.sentence)

    backend.announce_saved("Removed the lump sum.")
    session.offer_undo(f"Removed: {lump.sentence}", restore)
