"""Who can reach a server, and whether it has a real ledger to protect."""

import ipaddress
import os
from collections.abc import Iterable


def is_demo() -> bool:
    """Any value but a plain no, so that a slip never shows a real ledger."""
    return os.environ.get("FLOPSHEET_DEMO", "").strip().lower() not in ("", "0", "false", "no", "off")


def uses_token() -> bool:
    """Return whether the server has a real ledger and no sign-in."""
    return not is_demo() and not os.environ.get("FLOPSHEET_TEAM")


def is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_shared(address: str | None, host_names: Iterable[str]) -> bool:
    """Return whether other machines can reach it. With no address, Streamlit listens on every one."""
    return not address or not all(map(is_local, [address, *host_names]))


def visitable(host: str) -> str:
    """Return the host to open in a browser on this machine, for a server that listens on `host`."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
