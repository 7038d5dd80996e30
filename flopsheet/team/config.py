"""The team file: how people sign in, who is a member, and who leads what."""

import os
import re
import tomllib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, StrictBool, model_validator

from costcore.base import display
from costcore.base.documents import Inputs
from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Text
from flopsheet.tables.text import decode, read_file
from flopsheet.team.actors import NOT_SIGNED_IN, Actor

IDENTITY = "email"  # the field of Streamlit's user that a provider, or the proxy's header, fills
_MAX_BYTES = 1_000_000
_AUTH_KEYS = ("redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url")

Person = Annotated[str, Text("A person", "An e-mail address, or the name that the proxy gives.", 200, True)]
Project = Annotated[str, Text("A project", "", 200, True)]


class Team(Inputs):
    leads: tuple[Person, ...] = ()  # of every project
    projects: dict[Project, tuple[Person, ...]] = Field(default={})  # each with its own leads
    members: tuple[Person, ...] = ("*",)  # patterns, such as *@example.org
    approve_own: StrictBool = False
    header: str | None = None
    auth: dict[str, Any] | None = Field(default=None, repr=False)  # Streamlit reads this table itself

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if not self.leads and not any(self.projects.values()):
            raise InputError("It names no leads, so nobody could decide a request.")
        if (self.header is None) == (self.auth is None):
            raise InputError("It needs one way to sign in: an [auth] table, or a proxy's header.")
        if self.header is not None and not re.fullmatch(r"[A-Za-z0-9-]+", self.header):
            raise InputError(f"{quoted(self.header)} is not the name of a header, such as X-Forwarded-Email.")
        if self.auth is not None and (lacking := [key for key in _AUTH_KEYS if not self.auth.get(key)]):
            raise InputError(f"Its [auth] table lacks {display.listing(lacking)}.")
        # TOML puts a key that is written below a table into that table, where it would do nothing.
        for key in sorted(
            {*self.projects, *(self.auth or ())} & {"leads", "members", "approve_own", "header"}
        ):
            raise InputError(f"Move {key} above the first [table].")
        return self

    def actor(self, user: Mapping[str, Any]) -> Actor:
        """From what Streamlit knows of a visitor."""
        name = _lower(str(user.get(IDENTITY) or user.get("sub") or "").strip())
        if not name or not (self.header or user.get("is_logged_in")):
            return NOT_SIGNED_IN
        if user.get("email_verified") in (False, "false"):
            return Actor(f"{name}, which the provider has not verified,", is_member=False)

        def is_among(people: tuple[str, ...]) -> bool:
            return name in map(_lower, people)

        led = frozenset(project.casefold() for project, leads in self.projects.items() if is_among(leads))
        is_lead = is_among(self.leads) or bool(led)
        return Actor(
            name,
            is_member=is_lead or any(fnmatchcase(name, _lower(each)) for each in self.members),
            leads_all=is_among(self.leads),
            projects=led,
            approves_own=self.approve_own,
        )


def _lower(name: str) -> str:
    """Only A to Z: other letters would fold two people's addresses into one."""
    return re.sub("[A-Z]", lambda letter: letter[0].lower(), name)


def read_team(path: str | Path) -> Team:
    content = read_file(str(path), _MAX_BYTES)
    try:
        team = Team.build(**tomllib.loads(decode(content, "It", _MAX_BYTES)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"The team file {path} is not valid TOML: {error}.") from None
    except InputError as error:
        raise InputError(f"The team file {path} cannot be used. {error}") from None
    if team.auth and not _is_plain_utf8(content):
        raise InputError(f"Streamlit also reads {path}: save it as UTF-8, with no byte-order mark.")
    return team


def _is_plain_utf8(content: bytes) -> bool:
    text = content.decode(errors="replace")
    return text.encode() == content and not text.startswith("\ufeff") and "\0" not in text


def served_team() -> Team | None:
    """The dashboard's. It is read anew each time, so a change of leads needs no restart."""
    path = os.environ.get("FLOPSHEET_TEAM")
    return read_team(path) if path else None
