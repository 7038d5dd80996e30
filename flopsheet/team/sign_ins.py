"""When an OpenID sign-in ends. Streamlit's cookie alone would last 30 days, and outlive signing out."""

import time
from collections.abc import Mapping
from typing import Any

# For each subject, the issue time of the latest ID token that was signed out. It is the provider's clock.
_ended: dict[str, float] = {}


def is_current(claims: Mapping[str, Any], max_hours: float) -> bool:
    """Return whether the sign-in with these ID token claims is recent, and has not been signed out."""
    issued = _issue_time(claims)
    is_recent = time.time() - issued < max_hours * 3600
    return is_recent and issued > _ended.get(str(claims.get("sub")), 0)


def end(claims: Mapping[str, Any]) -> None:
    """End this sign-in, and the same person's earlier ones, which other tabs may still hold."""
    subject = str(claims.get("sub"))
    _ended[subject] = max(_issue_time(claims), _ended.get(subject, 0))


def _issue_time(claims: Mapping[str, Any]) -> float:
    return float(claims.get("iat", 0))
