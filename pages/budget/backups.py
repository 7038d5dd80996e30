"""Controls to download a backup of the ledger, and to restore one."""

import io
from functools import partial

import streamlit as st

from costcore import InputError
from flopsheet.ledger.backup import backup_bytes, restore
from flopsheet.ledger.ledger import Ledger
from flopsheet.team.actors import LAB
from pages.ui import backend, layout, session, uploads
from pages.ui.inputs import button

_UPLOADED = "backup.uploaded"


def show_backups() -> None:
    """Show the download button, and the uploader or the confirmation for a restore."""
    ledger = backend.ledger()
    layout.caption("A backup contains all entries, edits, allocations and requests, and the import history.")
    ledger.actor.require_lead("back up or restore the ledger", LAB)
    layout.download("Download a backup", partial(backup_bytes, ledger), f"ledger-{ledger.today()}.db")
    if _UPLOADED not in st.session_state:
        uploads.upload("A backup to restore", "backup_file", backend.upload_limit(), _on_upload)
        return
    content, name = st.session_state[_UPLOADED]
    layout.warnings([f"{name} will replace everything in the ledger, for everyone who uses it."])
    with st.container(horizontal=True):
        button("Restore", "backup.restore", partial(_restore, content, name), icon=":material/restore:")
        button("Cancel", "backup.keep", _discard, type="tertiary")


def _on_upload(content: bytes, name: str) -> None:
    st.session_state[_UPLOADED] = (content, name)


def _discard() -> None:
    st.session_state.pop(_UPLOADED, None)


def _restore(content: bytes, name: str) -> None:
    if _UPLOADED not in st.session_state:
        return  # the second click of a double click
    ledger = backend.ledger()
    # A ledger in memory has no file to set aside.
    previous_bytes = b"" if ledger.database.path else backup_bytes(ledger)
    previous_path = restore(ledger, content, name)
    restored_hash = hash(backup_bytes(ledger))
    _discard()
    backend.announce_saved(f"Restored {name}.")

    def undo() -> None:
        """Restore the previous ledger, unless anyone has written to this one since."""
        if hash(backup_bytes(ledger)) != restored_hash:
            raise InputError(
                "The ledger has changed since the restore, and undoing would lose those changes."
            )
        if previous_path and not previous_path.is_file():
            raise InputError(
                f"{previous_path.name} is no longer in the ledger's folder. Nothing was changed."
            )
        # The copy on disk has every write up to the restore itself.
        with (
            previous_path.open("rb")
            if previous_path
            else io.BytesIO(previous_bytes or backup_bytes(Ledger())) as previous
        ):
            restore(backend.ledger(), previous, "The previous ledger")
        session.dismiss_undo()
        backend.announce_saved("Restored the previous ledger.")

    message = f"Restored {name}."
    if previous_path:
        message += f" The previous ledger is in {previous_path.name}."
    session.offer_undo(message, undo)
