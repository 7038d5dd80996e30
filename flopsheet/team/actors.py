"""The person behind a change to the ledger, and their rights."""

import getpass
import os
from dataclasses import dataclass, replace

from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Text

LAB = ""  # in place of a project: all of them together
NAME = Text("Your name", "It is recorded with what you do, marked as unverified.", 200)


class NotAllowedError(InputError):
    """The action is somebody else's to take."""


@dataclass(frozen=True)
class Actor:
    name: str
    is_member: bool = True
    is_verified: bool = True
    leads_all: bool = False
    projects: frozenset[str] = frozenset()  # those that they lead, in lower case
    approves_own: bool = False
    acts_for_all: bool = False  # where nobody signs in, every request is theirs

    def __str__(self) -> str:
        return self.name if self.is_verified else f"{self.name or 'someone'} (unverified)"

    def leads(self, project: str) -> bool:
        return self.is_member and (self.leads_all or project.casefold() in self.projects)

    def must_be_a_member(self) -> None:
        if not self.is_member:
            raise NotAllowedError(
                f"{self.name} is not a member of this team." if self.name else "Sign in to use the ledger."
            )

    def must_lead(self, action: str, *projects: str) -> None:
        self.must_be_a_member()
        for project in projects:
            if not self.leads(project):
                whose = "every project" if project == LAB else quoted(project)
                raise NotAllowedError(f"Only a lead of {whose} may {action}. Nothing was changed.")


NOT_SIGNED_IN = Actor("", is_member=False)
A_VISITOR = Actor("you", leads_all=True, approves_own=True, acts_for_all=True)  # to a ledger that is not real


def owner() -> Actor:
    """The operating system's user. Whoever can write the ledger's file may do anything."""
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        name = f"user {os.getuid()}"
    return Actor(name.encode(errors="replace").decode(), leads_all=True, approves_own=True, acts_for_all=True)


def unverified(name: str) -> Actor:
    """A visitor to a shared server that has no sign-in. The name is only what they say."""
    return replace(owner(), name=NAME.read(name), is_verified=False)
