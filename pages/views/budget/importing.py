"""Importing a file of real spend: read, ask, preview, save."""

import secrets
from datetime import date, timedelta
from functools import partial
from typing import Any, NamedTuple

import streamlit as st

from costcore import InputError
from costcore.base import display
from costcore.catalog.accelerators import accelerators
from flopsheet.budget.calendar import Month
from flopsheet.budget.entries import Batch, day_of
from flopsheet.budget.readers import read_usage
from flopsheet.budget.readers.found import MappingError, Usage
from flopsheet.budget.readers.mapped import ROLES
from flopsheet.budget.readers.settle import Answers, gaps_in, settle, suggested_price
from flopsheet.slurm.layouts import COMMAND
from flopsheet.tables.export import markdown_text
from pages.widgets import books, layout, state, uploads
from pages.widgets.inputs import button, select
from pages.widgets.layout import Figure

_LONG_FILE_BYTES = 2_000_000
_MOST_QUESTIONS = 8
_PENDING = "import.pending"


class _File(NamedTuple):
    """Kept apart from the uploader, so that a look at another tab loses nothing."""

    name: str
    content: bytes
    id: str


_ROLE_LABELS = {"gpu_hours": "GPU hours", "gpus": "GPUs", "gpu": "GPU"}


def _hold(content: bytes, name: str) -> None:
    st.session_state[_PENDING] = _File(name, content, secrets.token_hex(4))


def _discard() -> None:
    st.session_state.pop(_PENDING, None)
    state.forget("usage", "batch")


def draw() -> None:
    label = "Slurm sacct, a FOCUS or AWS Cost Explorer CSV, or any CSV or xlsx table"
    if file := st.session_state.get(_PENDING):
        with st.container(horizontal=True, vertical_alignment="center"):
            layout.heading(file.name)
            button("Discard it", "import.discard", _discard, type="tertiary", icon=":material/close:")
        with layout.contained():
            _preview(file)
    else:
        uploads.upload(label, "usage_file", books.upload_limit(), _hold)
        last = Month.of(date.today().replace(day=1) - timedelta(1))
        layout.note(
            "On a Slurm cluster, this exports last month and this one so far. Overlapping exports are safe."
        )
        st.code(f"{COMMAND.format(start=last.day(1), end='now')} > sacct.txt", "bash", wrap_lines=True)
    for done in books.ledger().imports()[:10]:
        with st.container(horizontal=True, vertical_alignment="center"):
            layout.note(f"{done.imported_at}: {done.file}, {done.added:,} new and {done.updated:,} updated")
            button(
                "Undo", f"undo.{done.id}", partial(_undo, done.id), type="tertiary", icon=":material/undo:"
            )


def _undo(import_id: int) -> None:
    books.saved(f"The import of {books.ledger().undo_import(import_id).file} is undone.")


def _preview(file: _File) -> None:
    prefix = f"import.{file.id}"
    usage = _read(file, prefix)
    answers = _ask(usage, prefix)
    try:
        batch = state.remembered("batch", (id(usage), file.id, answers), lambda: settle(usage, answers))
    except InputError as error:
        if error.field is None:
            raise
        st.info(markdown_text(str(error)), icon=":material/help:")
        return
    outcome = books.ledger().preview(batch)
    layout.say(batch.sentence)
    layout.figures(
        Figure("Cost in the file", display.usd_exact(float(batch.cost_usd))),
        Figure("GPU-hours in the file", display.number(batch.gpu_hours, 6)),
        Figure(
            "New records",
            f"{outcome.added:,}",
            f"{outcome.updated:,} updated, {outcome.skipped:,} already there",
        ),
        key="figures-import",
    )
    layout.warnings(batch.notes)
    layout.table(batch.first_rows(5))
    if st.button(
        "Save to the ledger",
        key="import.save",
        disabled=not (outcome.added or outcome.updated),
        icon=":material/check:",
    ):
        _save(batch)


def _read(file: _File, prefix: str) -> Usage:
    conventions = uploads.chosen_conventions(prefix)
    corrections: dict[str, str | None] = st.session_state.setdefault(f"{prefix}.corrections", {})

    def read() -> Usage | InputError:
        bar = st.progress(0.0, "Reading") if len(file.content) > _LONG_FILE_BYTES else None
        try:
            return read_usage(
                file.content,
                file.name,
                conventions,
                corrections,
                (lambda share: _advance(bar, share, "Reading")) if bar else None,
            )
        except InputError as error:
            return error
        finally:
            if bar:
                bar.empty()

    found = state.remembered("usage", (file.id, conventions, dict(corrections)), read)
    refused = isinstance(found, InputError)
    if isinstance(found, Usage | MappingError) and found.columns:
        with (
            st.expander("Columns, as guessed", expanded=refused or bool(corrections)),
            st.container(horizontal=True),
        ):
            names: dict[str | None, str] = {None: "None", **{name: name for name in found.header}}
            for role in ROLES:
                label, key = _ROLE_LABELS.get(role, role.capitalize()), f"{prefix}.column.{role}"
                select(
                    label, key, names, found.columns[role], partial(corrections.__setitem__, role), width=170
                )
    asked = found.field if isinstance(found, InputError) else None
    uploads.conventions(prefix, *(field for field, chosen in conventions if chosen or field == asked))
    if isinstance(found, InputError):
        raise found.with_traceback(None)
    return found


def _advance(bar: Any, share: float, doing: str) -> None:
    bar.progress(share, f"{doing}: {share:.0%}")


def _ask(usage: Usage, prefix: str) -> Answers:
    gaps = gaps_in(usage)

    def box(name: str, label: str, placeholder: str) -> str | None:
        return (
            st.text_input(
                markdown_text(label),
                key=f"{prefix}.{name}",
                placeholder=placeholder,
                width=200,
                persist_state="session",
            ).strip()
            or None
        )

    fields: dict[str, Any] = {}
    with st.container(horizontal=True):
        if gaps.unit_hours:
            fields[f"gpus_per_{usage.unit}"] = box("gpus", f"GPUs per {usage.unit}", "Needed")
        if gaps.undated:
            fields["date"] = box("date", "Date", f"Needed, like {date.today()}")
        if gaps.unpriced_gpus:
            fields["price"] = box("price", "Price per GPU-hour", suggested_price(gaps.unpriced_gpus))
        named = [gpu for gpu in gaps.unpriced_gpus if gpu and len(gaps.unpriced_gpus) > 1][:_MOST_QUESTIONS]
        prices = {gpu: box(f"price.{gpu}", f"Price of {gpu[:20]}", "If it differs") for gpu in named}
        rates = {
            code: box(f"rate.{code}", f"Dollars for one {code[:10]}", "Needed")
            for code in gaps.currencies[:_MOST_QUESTIONS]
        }
        if gaps.unknown_gpus:
            cards = accelerators()
            fields["gpu"] = st.selectbox(
                "GPU type, for carbon",
                list(cards),
                None,
                lambda id_: cards[id_].name,
                f"{prefix}.gpu",
                placeholder="Not known",
                width=200,
                persist_state="session",
            )
        fields["project"] = box("project", "Put it all in project", "As in the file")
    answered = [{name: value for name, value in typed.items() if value} for typed in (prices, rates)]
    return Answers.build(**fields, gpu_prices=answered[0], rates=answered[1])


def _save(batch: Batch) -> None:
    bar = st.progress(0.0, "Saving")
    outcome = books.ledger().import_batch(batch, lambda share: _advance(bar, share, "Saving"))
    _discard()
    books.saved(outcome.sentence, day_of(int(batch.frame["start"].median())))
    st.rerun()
