"""Writes the tables that hold requests, their revisions and their events. `flopsheet.requests` has the rules."""

import secrets
import sqlite3
from dataclasses import dataclass
from datetime import datetime

from costcore.base.inputs import Text
from flopsheet.team.actors import Actor

NOTE = Text("Note", "It is saved with the decision. Approving despite a blocking finding needs one.", 2000)
# Characters that look alike, such as 1 and l, are left out.
_ID_LETTERS = "abcdefghjkmnpqrstuvwxyz"
_ID_DIGITS = "23456789"


@dataclass(frozen=True)
class RequestWriter:
    """Changes requests inside one write transaction, in the name of one person."""

    connection: sqlite3.Connection
    actor: Actor
    now: datetime

    def create(self) -> str:
        """Insert a request with no revision yet, and return its id.

        The id is random, so that another ledger's tag is never taken for ours. Letters and digits alternate,
        so it spells no word, no spreadsheet reads it as a number, and every cloud accepts it as a label.
        """
        sql = """INSERT OR IGNORE INTO requests (id, status, revision, requester, project, purpose, asked_usd,
            start, days) VALUES (?, 'submitted', 0, ?, '', '', 0, 0, 1)"""
        while True:
            request_id = "".join(secrets.choice(_ID_LETTERS) + secrets.choice(_ID_DIGITS) for _ in range(4))
            if self.connection.execute(sql, (request_id, str(self.actor))).rowcount:
                return request_id

    def update(self, request_id: str, **columns: object) -> None:
        """Set columns of a request's row."""
        sql = f"UPDATE requests SET {' = ?, '.join(columns)} = ? WHERE id = ?"
        self.connection.execute(sql, (*columns.values(), request_id))

    def set_status(self, request_id: str, status: str, note: str = "", detail: str = "") -> None:
        """Change a request's status, and add the event for it."""
        self.update(request_id, status=status)
        self.add_event(request_id, status, note, detail)

    def add_revision(self, request_id: str, document: str, figures: str) -> None:
        """Append a revision: what is asked for, and its estimate, both as JSON."""
        self.connection.execute("UPDATE requests SET revision = revision + 1 WHERE id = ?", (request_id,))
        sql = "INSERT INTO revisions SELECT id, revision, ?, ? FROM requests WHERE id = ?"
        self.connection.execute(sql, (document, figures, request_id))

    def add_event(
        self,
        request_id: str,
        action: str,
        note: str = "",
        detail: str = "",
        usd: float | None = None,
        gpu_hours: float | None = None,
    ) -> None:
        """Append an event to a request's history. The `note` is the actor's, and the `detail` is Flopsheet's."""
        at = self.now.astimezone().isoformat(timespec="seconds")
        event = self.connection.execute(
            """INSERT INTO events (action, actor, is_verified, at, note, usd, gpu_hours, detail, request, revision)
            SELECT ?, ?, ?, ?, ?, ?, ?, ?, id, revision FROM requests WHERE id = ?""",
            (
                action,
                str(self.actor),
                self.actor.is_verified,
                at,
                NOTE.read(note),
                usd,
                gpu_hours,
                detail,
                request_id,
            ),
        )
        self.update(request_id, last_event=event.lastrowid, is_stale=True)
