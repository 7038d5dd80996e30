"""The access token that opens the real ledger on a server with no sign-in, and checks on secrets."""

import os
import re
import secrets

from costcore.base.errors import InputError

PARAMETER = "token"
COOKIE = "flopsheet-token"
HOW_TO_MAKE_A_SECRET = "Make one with 'openssl rand -hex 32'."

_generated = secrets.token_hex(24)
_single_use: set[str] = set()


def access_token() -> str:
    """Return FLOPSHEET_TOKEN if it is set, and otherwise a random token that lasts as long as this process."""
    chosen = os.environ.get("FLOPSHEET_TOKEN")
    if not chosen:
        return _generated
    if not re.fullmatch(r"[\w-]+", chosen, re.ASCII) or not is_strong(chosen):
        raise InputError(
            f"FLOPSHEET_TOKEN must be at least 32 random letters and digits. {HOW_TO_MAKE_A_SECRET}"
        )
    return chosen


def single_use_token() -> str:
    """Return a new token that `redeem` accepts once."""
    token = secrets.token_hex(24)
    _single_use.add(token)
    return token


def redeem(token: str) -> bool:
    """Return whether a token from an address gives access. A single-use token is then spent."""
    if token in _single_use:
        _single_use.remove(token)
        return True
    return matches(token, access_token())


def is_strong(secret: str) -> bool:
    """Return whether a secret looks random, and not like a phrase or a placeholder."""
    return len(secret) >= 32 and len(set(secret)) >= 8 and " " not in secret


def matches(given: str, secret: str) -> bool:
    """Return whether the given text equals the secret, comparing in constant time."""
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
