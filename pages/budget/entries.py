"""The Entries tab: list, add, edit, delete and export entries and plans."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

import streamlit as st

from costcore import InputError
from costcore.base import display
from flopsheet.files.export import escape_markdown
from flopsheet.ledger.entries import OUTCOMES, Entry, StoredEntry
from flopsheet.ledger.export import export_lines
from pages.budget.view import View
from pages.shared import open_request
from pages.ui import backend, layout
from pages.ui.drafts import Draft
from pages.ui.inputs import button, remembered_choice

_TEXT_FIELDS = ("project", "name", "cost_usd", "gpu_hours", "user", "gpu")
_TABLE_FIELDS = ("day", "project", "name", "user", "kind", "outcome", "gpu_hours", "cost_usd", "request")
_NUMBER_FORMATS = {
    "GPU-hours": st.column_config.NumberColumn(format="%,.1f"),
    "Cost": st.column_config.NumberColumn(format="dollar"),
}


def show_entries(view: View) -> None:
    """Show the month's latest entries, and the form to add or edit one."""
    search = st.text_input("Find by name or user", key="entries.search", width=300)
    listed = view.ledger.entries(view.month, view.project, search.strip())
    rows = [
        {"Entry": stored.id}
        | {Entry.declared(field).label: getattr(stored.entry, field) for field in _TABLE_FIELDS}
        for stored in listed
    ]
    if rows:
        layout.table(rows, height=min(36 + 33 * len(rows), 300), column_config=_NUMBER_FORMATS)
    layout.caption(f"The latest {len(listed):,} entries, actual or planned, that start in {view.month.name}.")
    editable = {}
    if view.example_mark:
        layout.caption("The example cannot be changed. What you add goes into your own ledger.")
    else:
        editable = _with_unsaved_entry({stored.id: stored for stored in listed})
    names = {0: "Add a new entry"} | {
        entry_id: f"Edit {_label(stored)}" for entry_id, stored in editable.items()
    }
    _show_form(editable.get(remembered_choice("Add or edit", "entries.chosen", names, 0, width=420)))
    _show_deleted()
    ledger = backend.ledger()
    layout.download(
        "Export entries and allocations as CSV",
        lambda: "".join(export_lines(ledger)).encode("utf-8-sig"),
        "ledger.csv",
        mime="text/csv",
    )


def _label(stored: StoredEntry) -> str:
    entry = stored.entry
    return f"{stored.id}: {entry.name or entry.project}, {entry.day}"


def _with_unsaved_entry(listed: dict[int, StoredEntry]) -> dict[int, StoredEntry]:
    """Add the entry that has unsaved changes, if an import or someone else has taken it off the list."""
    entry_id = st.session_state.get("entries.chosen.chosen")
    if entry_id and entry_id not in listed and Draft(f"entry.{entry_id}", lasting=False).changes:
        try:
            listed[entry_id] = replace(backend.ledger().entry(entry_id), id=entry_id)
        except InputError:
            layout.warnings(
                [f"Entry {entry_id} was removed from the ledger. Your changes are kept until it is restored."]
            )
    return listed


def _show_form(stored: StoredEntry | None) -> None:
    if stored:
        values = dict(stored.entry) | {field: stored.entry.field_text(field) for field in _TEXT_FIELDS}
        # A reload discards the draft, because the version that it was based on would be unknown.
        draft = Draft(f"entry.{stored.id}", lasting=False, **values)
    else:
        blank: dict[str, Any] = dict.fromkeys(_TEXT_FIELDS, "")
        draft = Draft("entry.new", **blank, day=backend.ledger().today(), outcome="completed", kind="actual")
    with st.container(border=True):
        with st.container(horizontal=True):
            for field in _TEXT_FIELDS:
                draft.box(field, Entry.declared(field).label, help=Entry.declared(field).help, width=170)
            draft.day("day", "Day", date(1970, 1, 1), date(2200, 12, 31), width=170)
            draft.select("outcome", "Outcome", {outcome: outcome for outcome in OUTCOMES}, width=170)
            draft.select("kind", "Kind", {"actual": "actual", "planned": "planned"}, width=170)
        with st.container(horizontal=True):
            if stored:
                _show_edit_buttons(draft, stored)
            else:
                draft.save_button("Save the entry", partial(_add, draft), icon=":material/check:")


def _build_entry(fields: Mapping[str, Any]) -> Entry:
    """Validate the form. An empty box takes its field's default, if the field has one."""
    return Entry.build(
        **{name: value for name, value in fields.items() if value != "" or name in ("project", "cost_usd")}
    )


def _add(draft: Draft) -> None:
    entry = _build_entry(draft.initial | draft.changes)
    backend.ledger().add(entry)
    backend.announce_saved("Saved the entry.", entry.day)


def _show_edit_buttons(draft: Draft, stored: StoredEntry) -> None:
    # A field follows the ledger until the user changes it. The value that it had then is the one to replace.
    current = stored.entry
    seen = st.session_state.get(f"{draft.key}.opened", current)
    opened = current.model_copy(update={name: getattr(seen, name) for name in draft.changes})
    st.session_state[f"{draft.key}.opened"] = opened

    def save(base: Entry) -> None:
        """Save the changes, unless the same fields no longer have the values in `base`."""
        entry = _build_entry(dict(base) | draft.changes)
        backend.ledger().update(stored.id, entry, base)
        backend.announce_saved("Saved the entry.", entry.day)

    def revert() -> None:
        """Undo the entry's edits."""
        backend.ledger().revert(stored.id, current)
        draft.changes.clear()
        backend.announce_saved(f"Undid the edits of entry {stored.id}.")

    def delete() -> None:
        """Delete the entry."""
        backend.ledger().delete(stored.id)
        draft.changes.clear()
        backend.announce_saved("Deleted the entry. You can restore it under Deleted entries.")

    draft.save_button("Save the entry", partial(save, opened), icon=":material/check:")
    conflicting = [
        current.field_text(name) or "nothing" for name, value in current if value != getattr(opened, name)
    ]
    if conflicting:
        # A separate button, so that a double click cannot overwrite someone else's change.
        label = escape_markdown(f"Save over their {display.listing(conflicting)}")
        draft.save_button(label, partial(save, current), key="overrule")
    if stored.is_edited:
        button("Undo its edits", f"{draft.key}.revert", revert, icon=":material/undo:")
    button("Delete it", f"{draft.key}.delete", delete, icon=":material/delete:")
    if stored.plan_request:
        open_request.show_button(stored.plan_request, draft.key, "Match it to jobs")


def _show_deleted() -> None:
    names = {
        stored.id: f"{_label(stored)}, {display.usd_exact(stored.entry.cost_usd)}"
        for stored in backend.ledger().deleted()
    }
    if not names:
        return

    def restore() -> None:
        """Restore the chosen entry."""
        backend.ledger().undelete(chosen)
        backend.announce_saved(f"Restored entry {chosen}.")

    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = remembered_choice("Deleted entries", "entries.deleted", names, next(iter(names)), width=420)
        button("Restore it", f"entry.{chosen}.undelete", restore, icon=":material/undo:")
