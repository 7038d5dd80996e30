"""Expire OpenID sign-ins. Streamlit's cookie alone would last 30 days, even after signing out."""

import time
from collections.abc import Mapping
from typing import Any

# For each subject, the issue time of the latest ID token that was signed out. It is by the provider's clock.
_signed_out: dict[str, float] = {}


def is_current(claims: Mapping[str, Any], max_hours: float) -> bool:
    """Return whether the sign-in with these ID token claims is recent, and has not been signed out."""
    issued = _issue_time(claims)
    is_recent = time.time() - issued < max_hours * 3600
    return is_recent and issued > _signed_out.get(str(claims.get("sub")), 0)


def end(claims: Mapping[str, Any]) -> None:
    """End this sign-in, and the same person's earlier ones, which other tabs may still be using."""
    subject = str(claims.get("sub"))
    _signed_out[subject] = max(_issue_time(claims), _signed_out.get(subject, 0))


def _issue_time(claims: Mapping[str, Any]) -> float:
    return float(claims.get("iat", 0))
