"""A file that waits to be imported, and what the visitor says about it."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from costcore import InputError
from costcore.catalog.accelerators import accelerators
from flopsheet.files.delimited import Progress
from flopsheet.files.questions import Question, fields_from
from flopsheet.ledger.entries import Batch
from flopsheet.ledger.overlap import is_named
from flopsheet.ledger.readers import READING_OPTIONS, look_of, read_replied
from flopsheet.ledger.readers.generic import ROLES
from flopsheet.ledger.readers.settle import Answers, gaps_in, settle, suggested_price
from flopsheet.ledger.readers.usage import MappingError, Usage
from flopsheet.ledger.verdicts import ADD, MERGE, REPLACE
from pages.ui import backend, session
from pages.ui.inputs import box, select
from pages.ui.questions import Interview

_LONG_FILE_BYTES = 2_000_000
_MOST_BOXES = 8
_ROLE_LABELS = {"gpu_hours": "GPU hours", "gpus": "GPUs", "gpu": "GPU"}


@dataclass
class Pending:
    """Kept apart from the uploader, so that a look at another tab loses nothing."""

    name: str
    content: bytes
    asked: Interview
    boxes: set[str] = field(default_factory=set)  # the questions that have a box of their own

    @classmethod
    def of(cls, content: bytes, name: str) -> "Pending":
        earlier = backend.ledger().replies_for(look_of(content, name))
        # Two teams' files look alike. The ledger keeps a source in its project by itself.
        earlier.pop("project", None)
        asked = Interview(f"import.{secrets.token_hex(4)}", earlier=earlier)
        for role in ROLES:
            asked.recall(f"columns.{role}")
        return cls(name, content, asked)

    @contextmanager
    def progress(self, doing: str) -> Iterator[Progress | None]:
        if len(self.content) < _LONG_FILE_BYTES:
            yield None
            return
        bar = st.progress(0.0, doing)

        def advance(share: float) -> None:
            bar.progress(share, f"{doing}: {share:.0%}")

        try:
            yield advance
        finally:
            bar.empty()

    def batch(self, row: DeltaGenerator) -> Batch:
        """Draws the column mapping, and the boxes in the `row`. Raises what is still open."""
        usage = self._usage()
        with row:
            self._draw_boxes(usage)
        replies = dict(self.asked.replies)
        answers = Answers.build(**fields_from(replies, Answers.model_fields))
        return session.cached("batch", (self.asked.key, replies), lambda: settle(usage, answers))

    def _usage(self) -> Usage:
        found = self._read()
        while isinstance(found, Question) and self.asked.recall(found.key):
            self.asked.add(found)
            found = self._read()
        if isinstance(found, Usage | MappingError) and found.columns:
            self._draw_columns(found.columns, found.header, is_refused=isinstance(found, MappingError))
        if isinstance(found, InputError):
            raise found.with_traceback(None)
        return found

    def _read(self) -> Usage | InputError:
        def read() -> Usage | InputError:
            with self.progress("Reading") as advance:
                try:
                    return read_replied(self.content, self.name, self.asked.replies, advance)
                except InputError as error:
                    return error

        told = fields_from(self.asked.replies, READING_OPTIONS)
        return session.cached("usage", (self.asked.key, told), read)

    def _draw_columns(self, columns: Mapping[str, str | None], header: list[str], is_refused: bool) -> None:
        is_corrected = bool(fields_from(self.asked.replies, ["columns"]))
        names = {"none": "None"} | {name: name for name in (*header, *columns.values()) if name}
        with (
            st.expander("Columns, as guessed", expanded=is_refused or is_corrected),
            st.container(horizontal=True),
        ):
            for role in ROLES:
                label, question = _ROLE_LABELS.get(role, role.capitalize()), f"columns.{role}"
                key, reply = f"{self.asked.key}.column.{role}", partial(self.asked.reply, question)
                select(label, key, names, columns.get(role) or "none", reply, width=170)

    def _draw_boxes(self, usage: Usage) -> None:
        gaps = session.cached("gaps", (self.asked.key, id(usage)), lambda: gaps_in(usage))
        if gaps.unit_hours:
            self._box(f"gpus_per_{usage.unit}", f"GPUs per {usage.unit}", "Needed")
        if gaps.undated:
            self._box("date", "Date", f"Needed, like {backend.ledger().today()}")
        if gaps.unpriced_gpus:
            self._box("price", "Price per GPU-hour", suggested_price(gaps.unpriced_gpus))
        if len(gaps.unpriced_gpus) > 1:
            for gpu in filter(None, gaps.unpriced_gpus[:_MOST_BOXES]):
                self._box(f"gpu_prices.{gpu}", f"Price of {gpu[:20]}", "If it differs")
        for code in gaps.currencies[:_MOST_BOXES]:
            self._box(f"rates.{code}", f"Dollars for one {code[:10]}", "Needed")
        if gaps.unknown_gpus:
            self._draw_cards()
        self._box("project", "Put it all in project", "As in the file")

    def _box(self, question: str, label: str, placeholder: str) -> None:
        self.boxes.add(question)
        self.asked.recall(question)
        key, text = f"{self.asked.key}.{question}", self.asked.replies.get(question, "")
        reply = partial(self.asked.reply, question)
        box(label, key, text, reply, placeholder=placeholder, width=200)

    def _draw_cards(self) -> None:
        self.asked.recall("gpu")
        cards = {card.id: card.name for card in accelerators().values()}
        self._choice("gpu", "GPU type, for carbon", {"": "Not known", **cards})

    def draw_source(self) -> None:
        sources = [done.source for done in backend.ledger().imports()]
        named = {"": "Choose, or type a name", **{name: name for name in sources if is_named(name)}}
        typed, help_ = partial(self.asked.reply, "source"), Answers.declared("source").help
        self._choice("source", "Its source", named, typed=typed, help=help_)
        if sources:
            ways = {"": "Work it out", REPLACE: "Replace", MERGE: "Merge", ADD: "Keep both"}
            self._choice("overlap", "Its overlap", ways, help=Answers.declared("overlap").help)

    def _choice(self, question: str, label: str, names: Mapping[str, str], **options: Any) -> None:
        """For what may be said unasked. Once it is asked, the question has the choices."""
        if question not in self.asked.asked:
            key, chosen = f"{self.asked.key}.{question}", self.asked.replies.get(question, "")
            reply = partial(self.asked.reply, question)
            select(label, key, {chosen: chosen, **names}, chosen, reply, width=200, **options)
