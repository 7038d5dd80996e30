"""Adding, editing and deleting entries, and matching plans to what they cost."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

import streamlit as st

from costcore import InputError
from costcore.base import display
from flopsheet.files.export import markdown_text
from flopsheet.ledger.entries import OUTCOMES, Entry, StoredEntry
from flopsheet.ledger.export import export_lines
from pages.budget.view import View
from pages.ui import backend, layout
from pages.ui.drafts import Draft
from pages.ui.inputs import button, remembered_choice

_EXAMPLE_NOTE = "The example cannot be changed. What you add goes into your own ledger."
_TYPED = ("project", "name", "cost_usd", "gpu_hours", "user", "gpu")
_KINDS = ("actual", "planned")


def _note(view: View, text: str) -> None:
    layout.caption(f"{text} {_EXAMPLE_NOTE}" if view.is_example else text)


def listing(view: View) -> None:
    search = st.text_input("Find by name or user", key="entries.search", width=300)
    found = view.ledger.entries(view.report.month, view.project, search.strip())
    labels = {
        "Day": "day",
        "Project": "project",
        "Name": "name",
        "User": "user",
        "Kind": "kind",
        "Outcome": "outcome",
        "GPU-hours": "gpu_hours",
        "Cost (USD)": "cost_usd",
        **({"Request": "request"} if any(each.entry.request for each in found) else {}),
    }
    if found:
        rows = [
            {"Entry": each.id, **{label: getattr(each.entry, field) for label, field in labels.items()}}
            for each in found
        ]
        formats = {"GPU-hours": "%,.1f", "Cost (USD)": "dollar"}
        columns = {label: st.column_config.NumberColumn(format=each) for label, each in formats.items()}
        layout.table(rows, height=min(36 + 33 * len(rows), 300), column_config=columns)
    _note(view, f"The latest {len(found):,} that start in {view.report.month.name}.")
    editable = {} if view.is_example else {each.id: each for each in (*found, *_being_edited(found))}
    names = {0: "Add a new entry"} | {id_: f"Edit {_described(each)}" for id_, each in editable.items()}
    chosen = remembered_choice("Add or edit", "entries.chosen", names, 0, width=420)
    _form(editable[chosen] if chosen else None)
    plans(view)
    ledger = backend.ledger()
    if deleted := ledger.deleted():
        _deleted(deleted)
    layout.download(
        "Export entries and allocations as CSV",
        lambda: "".join(export_lines(ledger)).encode("utf-8-sig"),
        "ledger.csv",
        mime="text/csv",
    )


def _being_edited(found: list[StoredEntry]) -> list[StoredEntry]:
    """The entry whose form has changes, if an import, or someone else, has taken it off the list."""
    held = st.session_state.get("entries.chosen.chosen")
    if not held or not Draft(f"entry.{held}", lasting=False).changes or held in [each.id for each in found]:
        return []
    try:
        return [replace(backend.ledger().entry(held), id=held)]
    except InputError:
        layout.warnings(
            [f"Entry {held} was taken out of the ledger. Your changes wait here until it is back."]
        )
        return []


def _draft(stored: StoredEntry | None) -> Draft:
    if stored is None:
        blank: dict[str, Any] = dict.fromkeys(_TYPED, "")
        return Draft("entry.new", **blank, day=backend.ledger().today(), outcome=OUTCOMES[0], kind=_KINDS[0])
    texts = {field: stored.entry.text_of(field) for field in _TYPED}
    # After a reload, it would not be known whose version these changes were meant to replace.
    return Draft(f"entry.{stored.id}", lasting=False, **{**dict(stored.entry), **texts})


def _entry_of(fields: Mapping[str, Any]) -> Entry:
    """An empty box brings back its default, where it has one."""
    given = {name: value for name, value in fields.items() if value != "" or name in ("project", "cost_usd")}
    return Entry.build(**given)


def _add(draft: Draft) -> None:
    entry = _entry_of(draft.opening | draft.changes)
    backend.ledger().add(entry)
    backend.saved("The entry is saved.", entry.day)


def _changing(draft: Draft, stored: StoredEntry) -> None:
    """A field follows the ledger until the visitor changes it. What it showed then is what they mean to replace."""
    key, now = f"{draft.key}.opened", stored.entry
    seen = st.session_state.get(key, now)
    opened = st.session_state[key] = now.model_copy(
        update={name: getattr(seen, name) for name in draft.changes}
    )

    def save(over: Entry) -> None:
        entry = _entry_of(dict(over) | draft.changes)
        backend.ledger().update(stored.id, entry, over)
        backend.saved("The entry is saved.", entry.day)

    def revert() -> None:
        backend.ledger().revert(stored.id, now)
        draft.changes.clear()
        backend.saved(f"Entry {stored.id} is as it was before any edit.")

    draft.save_button("Save the entry", partial(save, opened), icon=":material/check:")
    if theirs := [
        now.text_of(name) or "nothing" for name in draft.changes if getattr(seen, name) != getattr(now, name)
    ]:
        # A button of its own, so that a double click cannot overrule someone.
        label = markdown_text(f"Save over their {display.listing(theirs)}")
        draft.save_button(label, partial(save, now), key="overrule")
    if stored.is_edited:
        button("Withdraw its edits", f"{draft.key}.revert", revert, icon=":material/undo:")
    button("Delete it", f"{draft.key}.delete", partial(_delete, stored), icon=":material/delete:")


def _form(stored: StoredEntry | None) -> None:
    draft = _draft(stored)
    with st.container(border=True):
        with st.container(horizontal=True):
            for field in _TYPED:
                draft.box(field, Entry.declared(field).label, help=Entry.declared(field).help, width=170)
            draft.day("day", "Day", date(1970, 1, 1), date(2200, 12, 31), width=170)
            draft.select("outcome", "Outcome", {each: each for each in OUTCOMES}, width=170)
            draft.select("kind", "Kind", {each: each for each in _KINDS}, width=170)
        with st.container(horizontal=True):
            if stored:
                _changing(draft, stored)
            else:
                draft.save_button("Save the entry", partial(_add, draft), icon=":material/check:")


def _delete(stored: StoredEntry) -> None:
    entry_id = backend.ledger().entry(stored.id).id
    backend.ledger().delete(entry_id)
    _draft(stored).changes.clear()
    backend.saved(f"Entry {entry_id} is deleted. To put it back, see Deleted entries, under Entries.")


def _deleted(found: list[StoredEntry]) -> None:
    names = {each.id: f"{_described(each)}, {display.usd_exact(each.entry.cost_usd)}" for each in found}

    def put_back(entry_id: int) -> None:
        backend.ledger().undelete(entry_id)
        backend.saved(f"Entry {entry_id} is back.")

    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = remembered_choice("Deleted entries", "entries.deleted", names, found[0].id, width=420)
        button("Put it back", f"entry.{chosen}.undelete", partial(put_back, chosen), icon=":material/undo:")


def _described(stored: StoredEntry) -> str:
    return f"{stored.id}: {stored.entry.name or stored.entry.project}, {stored.entry.day}"


def plans(view: View) -> None:
    found = [
        each for each in view.ledger.plans(view.report.month) if view.project in (None, each.entry.project)
    ]
    if not found:
        return
    rows = [
        (
            each.entry.name,
            each.entry.project,
            display.usd_exact(each.entry.cost_usd),
            "still to come" if each.actual_usd is None else display.usd_exact(each.actual_usd),
            "" if each.miss is None else display.signed(display.percent(each.miss)),
        )
        for each in found
    ]
    layout.text_table(("Plan", "Project", "Estimate", "Actual", "Off by"), rows)
    layout.caption(
        "A plan is an entry of the kind 'planned', and counts as approved. Requests are on Review."
    )
    if view.is_example:
        return
    by_id = {each.id: each for each in found}
    names = {id_: f"{each.entry.name} ({each.entry.project})" for id_, each in by_id.items()}
    _match(by_id[remembered_choice("Plan", "plans.chosen", names, found[0].id, width=420)])


def _match(plan: StoredEntry) -> None:
    ledger = backend.ledger()

    def settle(jobs: list[str]) -> None:
        with ledger.writing():
            if (now := ledger.entry(plan.id)).actual_usd is not None:
                raise InputError(f"This plan is already matched: {now.sentence} Nothing was saved.")
            ledger.match_jobs(plan.id, jobs)
        backend.saved(ledger.entry(plan.id).sentence)

    def reopen() -> None:
        ledger.match(plan.id, None)
        backend.saved(ledger.entry(plan.id).sentence)

    if plan.actual_usd is not None:
        button("Reopen it", f"plan.{plan.id}.reopen", reopen, icon=":material/undo:")
        return
    costs = ledger.candidates(plan)
    chosen = st.multiselect(
        "The jobs that carried it out, by name",
        list(costs),
        [name for name in costs if name == plan.entry.name],
        format_func=lambda name: f"{name or '(no name)'}: {display.usd_exact(costs[name])}",
        key=f"plan.{plan.id}.jobs",
        placeholder="Choose" if costs else "Import or add its jobs first",
    )
    with st.container(horizontal=True):
        button(
            "Match",
            f"plan.{plan.id}.match",
            lambda: settle(chosen),
            disabled=not chosen,
            icon=":material/link:",
        )
        button("Drop the plan", f"plan.{plan.id}.drop", partial(_delete, plan), icon=":material/delete:")
