"""The whole ledger, out to a file and back."""

import io
from functools import partial

import streamlit as st

from costcore import InputError
from flopsheet.ledger.backup import backup_of, restore
from flopsheet.ledger.ledger import Ledger
from flopsheet.team.actors import LAB
from pages.ui import backend, layout, session, uploads
from pages.ui.inputs import button

_HELD = "backup.held"


def draw() -> None:
    ledger = backend.ledger()
    layout.caption(
        "A backup holds every entry, correction, allocation and request, and the imports that can be undone."
    )
    ledger.actor.must_lead("back up or restore the ledger", LAB)
    layout.download("Download a backup", partial(backup_of, ledger), f"ledger-{ledger.today()}.db")
    if _HELD not in st.session_state:
        uploads.upload("A backup to restore", "backup_file", backend.upload_limit(), _hold)
        return
    content, name = st.session_state[_HELD]
    layout.warnings([f"{name} will take the place of all that is in the ledger now, for all who use it."])
    with st.container(horizontal=True):
        button("Restore it", "backup.restore", partial(_restore, content, name), icon=":material/restore:")
        button("Keep the ledger as it is", "backup.keep", _drop, type="tertiary")


def _hold(content: bytes, name: str) -> None:
    st.session_state[_HELD] = (content, name)


def _drop() -> None:
    st.session_state.pop(_HELD, None)


def _restore(content: bytes, name: str) -> None:
    if _HELD not in st.session_state:
        return  # the second click of a double click
    ledger = backend.ledger()
    # A ledger in memory has no file to set aside.
    before = b"" if ledger.database.path else backup_of(ledger)
    kept = restore(ledger, content, name)
    restored = hash(backup_of(ledger))
    _drop()
    backend.saved(f"Restored {name}.")

    def undo() -> None:
        if hash(backup_of(ledger)) != restored:
            raise InputError("The ledger has been written to since, and undoing would lose that.")
        if kept and not kept.is_file():
            raise InputError(f"{kept.name} is no longer beside the ledger. Nothing was changed.")
        # The set-aside copy has every write up to the restore itself.
        with kept.open("rb") if kept else io.BytesIO(before or backup_of(Ledger())) as earlier:
            restore(backend.ledger(), earlier, "The earlier ledger")
        session.accept_replacement()
        backend.saved("The earlier ledger is back.")

    session.offer_undo(
        f"Restored {name}." + (f" The ledger as it was is in {kept.name}." if kept else ""), undo
    )
