"""Whether others can reach a server, and what to say if they can with no sign-in."""

import ipaddress
import os
from collections.abc import Iterable

from costcore.base import display


def is_demo() -> bool:
    """Any value but a plain no, so that a slip never shows a real ledger."""
    return os.environ.get("FLOPSHEET_DEMO", "").strip().lower() not in ("", "0", "false", "no", "off")


def is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def reach(address: str | None, host_names: Iterable[str]) -> str:
    """How others reach it, or nothing if they cannot. With no address, Streamlit listens on every one."""
    if not address or not is_local(address):
        return f"listens on {address or 'every address'}, beyond this machine"
    proxied = [name for name in host_names if not is_local(name)]
    return f"is served as {display.listing(proxied, 3)}" if proxied else ""


def without_sign_in(how: str) -> str:
    if is_demo():
        return (
            f"This server {how}, and has no login. Each visitor's ledger is private, and ends with their tab."
        )
    return (
        f"This server {how}, and has no login. Everyone who can reach it can read and change its ledger, "
        "and is recorded as unverified. To have people sign in, start it with --team."
    )
