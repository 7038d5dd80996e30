"""Adding, editing and deleting entries, and matching plans to what they cost."""

from datetime import date
from functools import partial

import streamlit as st

from costcore.base import display
from flopsheet.budget.entries import OUTCOMES, Entry, StoredEntry
from flopsheet.budget.export import export_lines
from pages.views.budget.tabs import View
from pages.widgets import books, layout
from pages.widgets.drafts import Draft
from pages.widgets.inputs import button, remembered_choice

_EXAMPLE_NOTE = "The example cannot be changed. What you add goes into your own ledger."
_TYPED = ("project", "name", "cost_usd", "gpu_hours", "user", "gpu")
_KINDS = ("actual", "planned")


def _note(view: View, text: str) -> None:
    layout.note(f"{text} {_EXAMPLE_NOTE}" if view.is_example else text)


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
    editable = {} if view.is_example else {each.id: each for each in found}
    names = {0: "Add a new entry"} | {
        id_: f"Edit {id_}: {each.entry.name or each.entry.project}, {each.entry.day}"
        for id_, each in editable.items()
    }
    chosen = remembered_choice("Add or edit", "entries.chosen", names, 0, width=420)
    _form(editable[chosen] if chosen else None)
    ledger = books.ledger()
    layout.download(
        "Export your whole ledger",
        lambda: "".join(export_lines(ledger)).encode("utf-8-sig"),
        "ledger.csv",
        mime="text/csv",
    )


def _draft(stored: StoredEntry | None) -> Draft:
    if stored is None:
        blank = dict.fromkeys(_TYPED, "")
        return Draft("entry.new", **blank, day=date.today(), outcome=OUTCOMES[0], kind=_KINDS[0])
    texts = {field: Entry.declared(field).show(getattr(stored.entry, field)) for field in _TYPED}
    return Draft(f"entry.{stored.id}", **{**dict(stored.entry), **texts})


def _form(stored: StoredEntry | None) -> None:
    ledger, draft = books.ledger(), _draft(stored)

    def save() -> None:
        given = [field for field in draft.opening if draft[field] != "" or field in ("project", "cost_usd")]
        changed = Entry.build(**{field: draft[field] for field in given})
        if stored:
            ledger.update(stored.id, changed)
        else:
            ledger.add(changed)
        draft.changes.clear()
        books.saved("The entry is saved.", changed.day)

    def delete(entry_id: int) -> None:
        ledger.delete(entry_id)
        draft.changes.clear()
        books.saved(f"Entry {entry_id} is deleted.")

    with st.container(border=True):
        with st.container(horizontal=True):
            for field in _TYPED:
                draft.box(field, Entry.declared(field).label, help=Entry.declared(field).help, width=170)
            draft.day("day", "Day", date(1970, 1, 1), date(2200, 12, 31), width=170)
            draft.select("outcome", "Outcome", {each: each for each in OUTCOMES}, width=170)
            draft.select("kind", "Kind", {each: each for each in _KINDS}, width=170)
        with st.container(horizontal=True):
            button("Save the entry", f"{draft.key}.save", save, icon=":material/check:")
            if stored:
                button(
                    "Delete it", f"{draft.key}.delete", partial(delete, stored.id), icon=":material/delete:"
                )


def plans(view: View) -> None:
    found = [
        each for each in view.ledger.plans(view.report.month) if view.project in (None, each.entry.project)
    ]
    if found:
        rows = [
            (
                each.entry.name,
                each.entry.project,
                display.usd(each.entry.cost_usd),
                "still to come" if each.actual_usd is None else display.usd(each.actual_usd),
                "" if each.miss is None else display.signed(display.percent(each.miss)),
            )
            for each in found
        ]
        layout.text_table(("Plan", "Project", "Estimate", "Actual", "Off by"), rows)
    _note(view, "Add a plan with one click on Estimate, Sweep or Review.")
    if view.is_example or not found:
        return
    by_id = {each.id: each for each in found}
    names = {id_: f"{each.entry.name} ({each.entry.project})" for id_, each in by_id.items()}
    _match(by_id[remembered_choice("Plan", "plans.chosen", names, found[0].id, width=420)])


def _match(plan: StoredEntry) -> None:
    ledger = books.ledger()

    def settle(jobs: list[str]) -> None:
        ledger.match_jobs(plan.id, jobs)
        books.saved(ledger.entry(plan.id).sentence)

    def reopen() -> None:
        ledger.match(plan.id, None)
        books.saved(ledger.entry(plan.id).sentence)

    if plan.actual_usd is not None:
        button("Reopen it", f"plan.{plan.id}.reopen", reopen, icon=":material/undo:")
        return
    costs = ledger.candidates(plan)
    chosen = st.multiselect(
        "The jobs that carried it out, by name",
        list(costs),
        [name for name in costs if name == plan.entry.name],
        format_func=lambda name: f"{name or '(no name)'}: {display.usd(costs[name])}",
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
        button(
            "Drop the plan", f"plan.{plan.id}.drop", lambda: ledger.delete(plan.id), icon=":material/delete:"
        )
