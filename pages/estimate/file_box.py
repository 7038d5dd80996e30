"""The box that takes any file or pasted text, and sends it to the right place."""

import streamlit as st

from costcore import InputError, Scenario
from flopsheet.files.model_config import read_config
from flopsheet.files.text import decode, read_document
from flopsheet.plans.request_files import request_from_file
from flopsheet.state.app_state import open_run_changes
from flopsheet.state.file_kinds import identify
from flopsheet.state.plan_edits import with_plan
from flopsheet.trainers import lookups
from flopsheet.trainers.config_files import MAX_FILE_BYTES
from flopsheet.trainers.settings import Setting
from pages.estimate import config_form
from pages.shared import sweep_file
from pages.shared.log_file import load_log
from pages.sidebar.model import use_model
from pages.ui import backend, layout, session, uploads
from pages.ui.inputs import button

_PASTED = "any_text.text"
_LABEL = "Drop a trainer config, config.json, dataset, scenario, sweep, plan or log"


def draw() -> None:
    """Draw the box, after opening any files that another page sent here."""
    if uploads.FORWARDED in st.session_state:
        with layout.show_errors_in_place(), session.undoable("Loaded the config."):
            _open(st.session_state.pop(uploads.FORWARDED))
    with st.container(key="file-box", horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        uploads.upload_several(
            _LABEL, "any_file", backend.upload_limit(), _open, label_visibility="collapsed"
        )
        # A new key closes the popover once its text has been read.
        key = f"any_text.{session.stored('any_text.count', 0)}"
        with st.popover("Paste", icon=":material/content_paste:", key=key):
            st.text_area(
                "A config, a launch command, a sweep or a log",
                key=_PASTED,
                height=220,
                width=520,
                max_chars=MAX_FILE_BYTES,
                persist_state="session",
                placeholder="trl sft --model_name_or_path Qwen/Qwen3-8B --packing --max_steps 500",
            )
            button("Read it", "any_text.read", _open_pasted, "Read the pasted text.", type="primary")


def _open_pasted() -> None:
    _open([("The pasted text", st.session_state[_PASTED].encode(errors="replace"))])
    st.session_state["any_text.count"] += 1


def _open(files: list[tuple[str, bytes]]) -> None:
    """Open the files. A config comes first, so that a model and a dataset beside it answer its questions."""
    by_kind: dict[str, list[tuple[str, bytes]]] = {}
    for name, content in files:
        by_kind.setdefault(identify(content, name), []).append((name, content))
    configs = by_kind.pop("trainer", [])
    has_others = by_kind.keys() - {"model", "dataset"}
    if any(len(same) > 1 for same in by_kind.values()) or (has_others and len(files) > 1):
        raise InputError("Give one file at a time, or a trainer's config with the files that go with it.")
    if configs:
        config_form.open_files([(name, decode(content, name, MAX_FILE_BYTES)) for name, content in configs])
    for kind, open_file in _OPENERS.items():
        for name, content in by_kind.get(kind, ()):
            open_file(content, name)
    config_form.price_if_complete()


def _open_model(content: bytes, name: str) -> None:
    model, draft = read_config(content, name), config_form.open_draft()
    if draft is None:
        use_model(model)
        return
    role = "teacher" if "teacher" in draft.questions and "model" not in draft.questions else "model"
    named = draft.config.settings.get(role)
    config_form.save(draft.with_found({role: Setting(model, named.text if named else model.name, name)}))


def _open_dataset(content: bytes, name: str) -> None:
    draft = config_form.related_draft()
    if draft:
        config_form.count_dataset(draft, content, name)
        return
    run = session.app_state().run
    dataset = config_form.read_with_progress(content, name)
    session.change("run", **lookups.measure_for_run(dataset, run.kind, run.seq_len))


def _open_scenario(content: bytes, name: str) -> None:
    session.change(**open_run_changes(read_document(Scenario, content, name)))
    config_form.close()


def _open_sweep(content: bytes, name: str) -> None:
    if not sweep_file.read_file(content, name):
        session.notify(f"{name} needs an answer, further down this page.")
    layout.open_expander(sweep_file.TITLE)
    layout.request_page("sweep")


def _open_plan(content: bytes, name: str) -> None:
    session.use(with_plan(session.app_state(), request_from_file(content, name), revises=None, open_stage=0))
    layout.request_page("plan")


def _open_log(content: bytes, name: str) -> None:
    load_log(content, name)
    layout.request_page("track")


_OPENERS = {
    "model": _open_model,
    "dataset": _open_dataset,
    "scenario": _open_scenario,
    "sweep": _open_sweep,
    "plan": _open_plan,
    "log": _open_log,
}
