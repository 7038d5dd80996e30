"""An uploaded file that is not yet imported, and the controls for reading it."""

import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from costcore import InputError
from costcore.catalog.accelerators import accelerators
from flopsheet.files.questions import Question, replies_to_fields
from flopsheet.ledger.entries import Batch
from flopsheet.ledger.overlap import is_named
from flopsheet.ledger.readers import READING_OPTIONS, guess_columns, header_fingerprint, read_usage, roles
from flopsheet.ledger.readers.answers import Answers, build_batch
from flopsheet.ledger.readers.usage import Usage
from flopsheet.ledger.verdicts import ADD, MERGE, REPLACE
from flopsheet.slurm.gpu_names import match_site_gpu
from flopsheet.slurm.tres import gpu_shares
from pages.ui import backend, layout, session
from pages.ui.inputs import box, select
from pages.ui.questions import QuestionForm

T = TypeVar("T")

_MAX_PRICE_BOXES = 8
_ROLE_LABELS = {"gpu_hours": "GPU-hours", "gpus": "GPU count", "gpu": "GPU type", "id": "ID"}


class PendingImport:
    """A file and the answers about it. It lives outside the uploader, so that it survives a change of tab."""

    def __init__(self, content: bytes, name: str) -> None:
        self.content, self.name = content, name
        earlier = backend.ledger().replies_for(header_fingerprint(content, name))
        # Two teams' files look alike, and the ledger already keeps each source in its project.
        earlier.pop("project", None)
        self.questions = QuestionForm(f"import.{secrets.token_hex(4)}", earlier=earlier)
        for role in roles.ROLES:
            self.questions.recall(f"columns.{role}")

    def build_batch(self, row: DeltaGenerator) -> Batch:
        """Show the column mapping and, in `row`, the file's options. Return its records, or raise what is wrong."""
        replies = self.questions.replies
        usage = self._run("usage", READING_OPTIONS, self._read)
        if isinstance(usage, InputError):
            with suppress(InputError):
                guess = partial(guess_columns, self.content, self.name, replies)
                self._show_columns(*session.cached("columns", usage, guess), has_error=True)
            raise usage.with_traceback(None)
        if usage.columns:
            self._show_columns(usage.columns, usage.header, has_error=False)
        with row:
            self._show_options(usage)
        batch = self._run(
            "batch",
            (*READING_OPTIONS, *Answers.model_fields),
            lambda: build_batch(usage, Answers.build(**replies_to_fields(replies, Answers.model_fields))),
        )
        if isinstance(batch, InputError):
            raise batch.with_traceback(None)
        return batch

    def show_source(self) -> None:
        """Show the controls for the file's source, and for its overlap with earlier imports."""
        sources = [earlier.source for earlier in backend.ledger().imports()]
        names = {"": "Choose or type a name", **{name: name for name in sources if is_named(name)}}
        self._select("source", names, typed=partial(self.questions.reply, "source"))
        if sources:
            self._select("overlap", {"": "Automatic", REPLACE: "Replace", MERGE: "Merge", ADD: "Keep both"})

    def _run(self, name: str, options: tuple[str, ...], step: Callable[[], T]) -> T | InputError:
        """Return a step's result or error, cached by these options. Answer its questions as for the last file."""

        def attempt() -> T | InputError:
            """Return the error instead of raising it, so that it is cached too."""
            try:
                return step()
            except InputError as error:
                return error

        while True:
            inputs = (self.questions.key, replies_to_fields(self.questions.replies, options))
            result = session.cached(name, inputs, attempt)
            if not (isinstance(result, Question) and self.questions.recall(result.key)):
                return result
            self.questions.add(result)

    def _read(self) -> Usage:
        with layout.progress_bar("Reading") as show:
            return read_usage(self.content, self.name, self.questions.replies, show)

    def _show_columns(self, columns: roles.Columns, header: list[str], has_error: bool) -> None:
        is_edited = bool(replies_to_fields(self.questions.replies, ["columns"]))
        names = {roles.NONE: "None"} | {name: name for name in (*header, *columns.values()) if name}
        with st.expander("Column mapping", expanded=has_error or is_edited), st.container(horizontal=True):
            for role in roles.ROLES:
                label, key = _ROLE_LABELS.get(role, role.capitalize()), f"{self.questions.key}.column.{role}"
                reply = partial(self.questions.reply, f"columns.{role}")
                select(label, key, names, columns.get(role) or roles.NONE, reply, width=170)

    def _show_options(self, usage: Usage) -> None:
        """Show the optional answers. Those that the file needs are asked for as questions."""
        frame = usage.frame
        has_hours = frame["gpu_hours"] != 0
        unpriced = frame["gpu"][has_hours & (frame["cost"] == "")].unique()
        gpu_types = sorted({gpu_type for gpu in unpriced for gpu_type in gpu_shares(gpu)})
        if len(gpu_types) > 1:
            for gpu_type in filter(None, gpu_types[:_MAX_PRICE_BOXES]):
                self._box(f"gpu_prices.{gpu_type}", f"Price of {gpu_type[:20]}", "If it differs")
        if not all(map(match_site_gpu, frame["gpu"][has_hours].unique())):
            self.questions.recall("gpu")
            self._select("gpu", {"": "Unknown", **{gpu.id: gpu.name for gpu in accelerators().values()}})
        self._box("project", "Put it all in project", "As in the file")

    def _box(self, question: str, label: str, placeholder: str) -> None:
        self.questions.recall(question)
        key, text = f"{self.questions.key}.{question}", self.questions.replies.get(question, "")
        box(label, key, text, partial(self.questions.reply, question), placeholder=placeholder, width=200)

    def _select(self, field: str, names: Mapping[str, str], **options: Any) -> None:
        """Show a dropdown for an optional answer, unless it is already shown as a question."""
        if field not in self.questions.asked:
            declared, key = Answers.declared(field), f"{self.questions.key}.{field}"
            value, reply = self.questions.replies.get(field, ""), partial(self.questions.reply, field)
            select(
                declared.label,
                key,
                {value: value, **names},
                value,
                reply,
                help=declared.help,
                width=200,
                **options,
            )
