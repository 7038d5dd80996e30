"""Read the team file, which says how people sign in, who is a member, and who leads which project."""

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
from flopsheet.files.text import decode, read_file
from flopsheet.team import sign_ins, tokens
from flopsheet.team.actors import NOT_SIGNED_IN, Actor

SECRET_HEADER = "X-Flopsheet-Secret"
_MAX_BYTES = 1_000_000
_AUTH_KEYS = ("redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url")
_TABLES = {"projects", "auth"}

Person = Annotated[str, Text("A person", "An email address, or the name that the proxy gives.", 200, True)]
Project = Annotated[str, Text("A project", "", 200, True)]


class Team(Inputs):
    """The validated contents of a team file."""

    leads: tuple[Person, ...] = ()  # of every project
    projects: dict[Project, tuple[Person, ...]] = Field(default={})  # the leads of each project
    members: tuple[Person, ...] | None = None  # patterns, such as *@example.org
    approve_own: StrictBool = False
    header: str | None = None
    proxy_secret: str = Field(default="", repr=False)
    auth: dict[str, Any] | None = Field(default=None, repr=False)  # Streamlit reads this table itself
    trust_provider_emails: StrictBool = False  # for a provider that sends no email_verified claim
    sign_in_hours: float = Field(default=12, gt=0, le=720)

    @model_validator(mode="after")
    def _validate(self) -> Self:
        # TOML puts a key that is written below a table into that table, where it would do nothing.
        keys_in_tables = {*self.projects, *(self.auth or ())}
        misplaced = keys_in_tables & (Team.model_fields.keys() - _TABLES)
        if misplaced:
            raise InputError(f"Move {min(misplaced)} above the first [table].")
        if not self.leads and not any(self.projects.values()):
            raise InputError("It names no leads, so nobody could decide a request.")
        if (self.header is None) == (self.auth is None):
            raise InputError("It needs one way to sign in: an [auth] table, or a proxy's header.")
        if self.auth is None:
            self._check_proxy()
        else:
            _check_auth(self.auth)
        if self.members is None:
            raise InputError(
                'It needs a list of who may read the ledger, such as members = ["*@example.org"]. '
                "For the leads alone, write members = []."
            )
        return self

    def _check_proxy(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9-]+", self.header or ""):
            raise InputError(f"{quoted(self.header)} is not the name of a header, such as X-Forwarded-Email.")
        if not tokens.is_strong(self.proxy_secret):
            raise InputError(
                "Signing in by a header needs a proxy_secret of at least 32 random characters, which the "
                f"proxy sends in {SECRET_HEADER}. {tokens.HOW_TO_MAKE_A_SECRET}"
            )

    def proxied_actor(self, headers: Mapping[str, str]) -> Actor:
        """Return the person named in an HTTP request's headers, if they also carry the proxy's secret."""
        if not self.header or not tokens.matches(headers.get(SECRET_HEADER.lower(), ""), self.proxy_secret):
            return NOT_SIGNED_IN
        return self.actor(headers.get(self.header.lower(), ""))

    def signed_in_actor(self, claims: Mapping[str, Any]) -> Actor:
        """Return the person behind an OpenID sign-in, if it is current and their address is verified."""
        if not claims.get("is_logged_in") or not sign_ins.is_current(claims, self.sign_in_hours):
            return NOT_SIGNED_IN
        if not claims.get("email"):
            return Actor("An account with no email address", is_member=False)
        if claims.get("email_verified", self.trust_provider_emails) not in (True, "true"):
            return Actor(f"{claims['email']}, which the provider has not verified,", is_member=False)
        return self.actor(str(claims["email"]))

    def actor(self, identity: str) -> Actor:
        """Return the actor for a person who has already been authenticated."""
        name = _ascii_lower(identity.strip())
        if not name:
            return NOT_SIGNED_IN

        def is_listed(people: tuple[str, ...]) -> bool:
            """Return whether this person is one of these people."""
            return name in map(_ascii_lower, people)

        led_projects = frozenset(
            project.casefold() for project, leads in self.projects.items() if is_listed(leads)
        )
        is_lead = is_listed(self.leads) or bool(led_projects)
        matches_pattern = any(fnmatchcase(name, _ascii_lower(pattern)) for pattern in self.members or ())
        return Actor(
            name,
            is_member=is_lead or matches_pattern,
            leads_all=is_listed(self.leads),
            projects=led_projects,
            approves_own=self.approve_own,
        )


def _check_auth(auth: Mapping[str, Any]) -> None:
    missing = [key for key in _AUTH_KEYS if not auth.get(key)]
    if missing:
        raise InputError(f"Its [auth] table lacks {display.listing(missing)}.")
    if not tokens.is_strong(str(auth["cookie_secret"])):
        raise InputError(
            "Its cookie_secret must be at least 32 random characters, since whoever guesses it can sign in "
            f"as anyone. {tokens.HOW_TO_MAKE_A_SECRET}"
        )


def _ascii_lower(name: str) -> str:
    """Lowercase only A to Z, since folding other letters could merge two people's addresses."""
    return re.sub("[A-Z]", lambda letter: letter[0].lower(), name)


def read_team(path: str | Path) -> Team:
    """Return the team in a TOML file, or raise an InputError that says what to fix."""
    content = read_file(path, _MAX_BYTES)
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
    """Return the team in $FLOPSHEET_TEAM, or None. It is read on every call, so edits need no restart."""
    path = os.environ.get("FLOPSHEET_TEAM")
    return read_team(path) if path else None
