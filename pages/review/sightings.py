"""What the visitor last saw of a request, so that they are told when someone else has moved it."""

import streamlit as st

from flopsheet.requests.tickets import Event, Ticket, latest_move


def _state(ticket: Ticket) -> tuple[str, int]:
    return ticket.status, ticket.revision


def own_step(ticket: Ticket) -> None:
    """The visitor has just brought it to this state."""
    st.session_state[f"seen.{ticket.id}"] = (_state(ticket), None)


def overtaken_by(ticket: Ticket, events: list[Event]) -> Event | None:
    """The latest step of another's since the visitor first looked. It stays until their own next step."""
    seen, event = st.session_state.get(f"seen.{ticket.id}", (_state(ticket), None))
    found: Event | None = event if seen == _state(ticket) else latest_move(events)
    st.session_state[f"seen.{ticket.id}"] = (_state(ticket), found)
    return found
