"""Determine who can reach a server, and whether it has a real ledger to protect."""

import ipaddress
import os
from collections.abc import Iterable


def is_demo() -> bool:
    """Return whether FLOPSHEET_DEMO is on. Any value but a clear no counts, so a typo never exposes a ledger."""
    return os.environ.get("FLOPSHEET_DEMO", "").strip().lower() not in ("", "0", "false", "no", "off")


def uses_token() -> bool:
    """Return whether the server has a real ledger and no sign-in."""
    return not is_demo() and not os.environ.get("FLOPSHEET_TEAM")


def is_local(host: str) -> bool:
    """Return whether a host name or address is loopback."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_shared(address: str | None, host_names: Iterable[str]) -> bool:
    """Return whether other machines can reach the server. With no address, Streamlit listens on all of them."""
    return not address or not all(map(is_local, [address, *host_names]))


def browser_host(host: str) -> str:
    """Return the host to open in a browser on this machine, for a server that listens on `host`."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
