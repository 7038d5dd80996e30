"""The person who is reading or changing the ledger, and their permissions."""

import getpass
import os
from dataclasses import dataclass, replace

from costcore.base.errors import InputError, quoted
from costcore.base.inputs import Text

LAB = ""  # the project name that stands for all projects together
NAME = Text("Your name", "It is recorded with what you do, marked as unverified.", 200)


class NotAllowedError(InputError):
    """The actor does not have permission for this action."""


@dataclass(frozen=True)
class Actor:
    """A person and their permissions. As a string, it is the name to record in the ledger."""

    name: str
    is_member: bool = True
    is_verified: bool = True
    leads_all: bool = False
    projects: frozenset[str] = frozenset()  # the projects that they lead, in lowercase
    approves_own: bool = False
    acts_for_all: bool = False  # without sign-in, they may act as the sender of any request

    def __str__(self) -> str:
        if self.is_verified:
            return self.name
        return f"{self.name or 'someone'} (unverified)"

    def leads(self, project: str) -> bool:
        """Return whether the actor is a lead of this project, or of every project if it is `LAB`."""
        return self.is_member and (self.leads_all or project.casefold() in self.projects)

    def require_member(self) -> None:
        """Raise a NotAllowedError unless the actor is a member of the team."""
        if not self.is_member:
            raise NotAllowedError(
                f"{self.name} is not a member of this team." if self.name else "Sign in to use the ledger."
            )

    def require_lead(self, action: str, *projects: str) -> None:
        """Raise a NotAllowedError that names the `action`, unless the actor leads all of these projects."""
        self.require_member()
        for project in projects:
            if not self.leads(project):
                scope = "every project" if project == LAB else quoted(project)
                raise NotAllowedError(f"Only a lead of {scope} may {action}. Nothing was changed.")


NOT_SIGNED_IN = Actor("", is_member=False)
EXAMPLE_VISITOR = Actor("you", leads_all=True, approves_own=True, acts_for_all=True)  # of an example ledger


def owner() -> Actor:
    """Return the operating system's user, with every permission: they can write the ledger's file anyway."""
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        name = f"user {os.getuid()}"
    return Actor(name.encode(errors="replace").decode(), leads_all=True, approves_own=True, acts_for_all=True)


def unverified(name: str) -> Actor:
    """Return the actor for a visitor to a shared server without sign-in, under the name that they typed."""
    return replace(owner(), name=NAME.read(name), is_verified=False)
