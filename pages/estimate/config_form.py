"""Asks for what a trainer's config does not say, and shows what was read from it."""

import io
from contextlib import suppress
from functools import partial
from pathlib import Path

import streamlit as st
from pydantic import ValidationError

from costcore import InputError, Scenario
from costcore.base import display
from costcore.catalog.accelerators import accelerators
from costcore.estimator.workloads import TEXT_WORKLOADS
from flopsheet.advice.config_record import describe_changes, describe_source
from flopsheet.state.app_state import open_run_changes
from flopsheet.state.config_draft import ConfigDraft, stamp_of
from flopsheet.trainers import lookups
from flopsheet.trainers.config import read_trainer_config
from flopsheet.trainers.config_files import NoConfigError
from flopsheet.trainers.dataset import Dataset, read_dataset
from flopsheet.trainers.runs import ESTIMATED, ConfiguredRun
from flopsheet.trainers.settings import MODEL_ROLES
from pages.ui import backend, draft_storage, input_errors, layout, session
from pages.ui.inputs import box, button, select, widget_row

_DRAFT = "config"
_DATASET = "config.dataset"  # the session key of the upload, which a tokenizer from the Hub counts again
_WAITING = "config.waiting"  # the session key of files that came before their config
_HEADER = ("Setting", "Value", "From")
_BOX_PX = 170


def _stored() -> ConfigDraft | None:
    text = draft_storage.fields(_DRAFT).get("json")
    with suppress(ValidationError):
        return session.cached(_DRAFT, text, lambda: ConfigDraft.model_validate_json(text) if text else None)
    return None


def open_draft() -> ConfigDraft | None:
    """Return the draft whose form is open, or None."""
    draft = _stored()
    return draft if draft and draft.replaces == stamp_of(session.app_state().run) else None


def related_draft() -> ConfigDraft | None:
    """Return the open draft, or else the one that the current run was made from, or None."""
    if draft := open_draft():
        return draft
    draft, run = _stored(), session.app_state().run
    if draft and draft.priced and draft.priced.config == run.config:
        return draft.reopened(run)
    return None


def save(draft: ConfigDraft) -> None:
    """Store the draft and open its form. If its files or answers cannot be read, nothing changes."""
    run = session.app_state().run
    draft.configured(run)  # It raises an InputError for a bad file or answer.
    draft_storage.fields(_DRAFT)["json"] = draft.edit(replaces=stamp_of(run)).model_dump_json()


def close(**changes: Scenario) -> None:
    """Close the form. Its answers are kept for the next version of the config."""
    if draft := _stored():
        draft_storage.fields(_DRAFT)["json"] = draft.edit(replaces=None, **changes).model_dump_json()


def open_files(files: list[tuple[str, str]]) -> None:
    """Start a draft from a config. A side file or a script without one joins the current draft, or else the next."""
    try:
        config = read_trainer_config(files)
        if config.is_side_file:
            raise NoConfigError(f"{config.name}: {config.notes[0]}")
    except NoConfigError:
        draft = related_draft()
        if draft is None:
            st.session_state[_WAITING] = files
            raise
        save(draft.with_files(files))
        return
    draft = ConfigDraft(files=tuple(st.session_state.pop(_WAITING, ()))).with_files(files)
    st.session_state.pop(_DATASET, None)
    session.dismiss_undo()
    earlier = related_draft() or _stored()
    save(draft.with_answers_of(earlier) if earlier else draft)


def price_if_complete() -> None:
    """Price the open draft at once, unless it holds answers that were given for another version of its config."""
    draft = open_draft()
    if draft and (draft.priced or not draft.answers.keys() - {"gpu"}):
        with suppress(InputError):
            _price()


def read_with_progress(
    content: bytes, name: str, tokenizer: Path | None = None, text_column: str | None = None
) -> Dataset:
    """Return an uploaded dataset, and show a progress bar while it is read."""
    with layout.progress_bar("Counting examples") as progress:
        return read_dataset(io.BytesIO(content), name, tokenizer, progress, text_column)


def count_dataset(draft: ConfigDraft, content: bytes, name: str) -> None:
    """Answer the draft's questions about its data from a dataset."""
    run = draft.configured(session.app_state().run)
    tokenizer = None
    if not backend.is_demo():  # Strangers may neither read the server's cache nor fill it with tokenizers.
        # A download never uses the server's Hugging Face token.
        tokenizer = lookups.find_tokenizer(run.config.model_name, draft.uses_hub, token=not draft.uses_hub)
    dataset = read_with_progress(content, name, tokenizer, run.config.get("text_column"))
    save(draft.with_found(lookups.measure_dataset(run, dataset)))
    st.session_state[_DATASET] = (content, name)


def draw_form(draft: ConfigDraft) -> None:
    """Draw every question at once, and below them what was read."""
    current = session.app_state().run
    run = draft.configured(current)
    missing = [_label(field, run).lower().replace("gpu", "GPU") for field in run.needs]
    state = f"A price still needs: {display.listing(missing)}." if missing else "It is ready to be priced."
    layout.answer(f"{run.config.name} is for {run.config.entry['name']}, and runs {run.kind.name}. {state}")
    with widget_row():
        if draft.workload_is_unclear:
            names = {id_: kind.name for id_, kind in TEXT_WORKLOADS.items() if id_ != "pretrain"}
            select(
                "Training type",
                "config.workload",
                names,
                run.kind.id,
                partial(_answer, "workload"),
                width=_BOX_PX,
            )
        names = {current.gpu: current.card.name} | {id_: gpu.name for id_, gpu in accelerators().items()}
        select("GPU type", "config.gpu", names, draft.gpu(current), partial(_answer, "gpu"), width=_BOX_PX)
        for field, reason in draft.questions.items():
            if field != "gpu":
                _draw_question(draft, run, field, reason)
    if run.needs_dataset:
        layout.caption("To count the examples and their length, drop the dataset in the box above.")
    with widget_row():
        button("Price it", "config.price", _price_if_valid, f"Priced {run.config.name}.", type="primary")
        if run.can_use_hub or _could_be_tokenized(draft):
            button("Look up on the Hugging Face Hub", "config.hub", _look_up, icon=":material/public:")
        button("Cancel", "config.cancel", close, type="tertiary")
    layout.warnings(run.notes)
    layout.caption(f"Read for {run.trainer_name}:")
    layout.text_table(_HEADER, run.values)


def show_record(run: Scenario) -> None:
    """Show what was read from the run's config, and what has been changed since."""
    record = run.config
    if record is None:
        return

    def draw() -> None:
        """Draw the table."""
        layout.caption(" ".join([f"{describe_source(record)}.", *describe_changes(run)]))
        layout.text_table(_HEADER, record.values)
        if draft := related_draft():
            button("Change the answers", "config.reopen", partial(save, draft), type="tertiary")

    layout.expander("What was read from the config", draw, icon=":material/description:")


def _label(field: str, run: ConfiguredRun) -> str:
    return f"{run.kind.example.capitalize()}s" if field == "examples" else Scenario.label(field)


def _draw_question(draft: ConfigDraft, run: ConfiguredRun, field: str, reason: str) -> None:
    placeholder = "A preset or a size" if field in MODEL_ROLES else ""
    if field in draft.found:
        placeholder = draft.found[field][1]
    with st.container(width=_BOX_PX, gap="xxsmall"):
        text = draft.answers.get(field, "")
        box(_label(field, run), f"config.{field}", text, partial(_answer, field), placeholder=placeholder)
        if field in draft.found and not text:
            reason = f"from {draft.found[field][2]}"
        layout.caption(f"{reason[0].upper()}{reason[1:]}.")


def _answer(field: str, text: str) -> None:
    if draft := open_draft():
        answers = {name: answer for name, answer in (draft.answers | {field: text}).items() if answer}
        save(draft.edit(answers=answers))


def _could_be_tokenized(draft: ConfigDraft) -> bool:
    is_estimated = any(ESTIMATED in source for _, _, source in draft.found.values())
    is_possible = "/" in draft.config.model_name and _DATASET in st.session_state and not backend.is_demo()
    return is_estimated and is_possible and not draft.uses_hub


def _look_up() -> None:
    """Fetch what is missing. Whatever was found is kept if a later look-up fails."""
    current = session.app_state().run
    for fetch in (lookups.fetch_models, lookups.fetch_examples):
        if draft := open_draft():
            save(draft.with_found(fetch(draft.configured(current), token=False)).edit(uses_hub=True))
    if (draft := open_draft()) and _DATASET in st.session_state:
        count_dataset(draft, *st.session_state[_DATASET])


def _price_if_valid() -> None:
    input_errors.require_none()
    _price()


def _price() -> None:
    draft, current = open_draft(), session.app_state().run
    if draft is None:
        return
    run = draft.configured(current)
    if run.needs:
        raise InputError(f"Fill in {display.listing([_label(field, run) for field in run.needs])} first.")
    session.change(**open_run_changes(draft.to_run(current)))
    st.session_state.pop(_DATASET, None)
    close(priced=run.to_scenario())
