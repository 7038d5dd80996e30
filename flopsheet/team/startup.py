"""Start-up checks and messages, for both the launcher and `streamlit run`."""

import os
import stat
import sys
from pathlib import Path

from costcore.base.errors import InputError
from flopsheet.team import exposure, tokens
from flopsheet.team.config import served_team


def dashboard_url(host: str, port: int, base_path: str, token: str) -> str:
    """Return the dashboard's URL. It includes the token only if the server uses one."""
    name = exposure.browser_host(host)
    if ":" in name:
        name = f"[{name}]"
    address = f"http://{name}:{port}{base_path}"
    if exposure.uses_token():
        address += f"/?{tokens.PARAMETER}={token}"
    return address


def announce(host: str, port: int, base_path: str) -> None:
    """Check the access settings, and print the address. Raises InputError if they cannot be used."""
    if served_team():
        _make_private(Path(os.environ["FLOPSHEET_TEAM"]))
    address = dashboard_url(host, port, base_path, tokens.access_token())
    print(f"Flopsheet is at {address} (Ctrl+C stops it).", flush=True)


def _make_private(team_file: Path) -> None:
    """Make a world-accessible team file private, since whoever reads its secret can sign in as anyone."""
    mode = stat.S_IMODE(team_file.stat().st_mode)
    if os.name != "posix" or not mode & stat.S_IRWXO:
        return
    try:
        team_file.chmod(mode & stat.S_IRWXU)
    except OSError as error:
        raise InputError(
            f"The team file {team_file} contains a secret, and every user of this machine can open it. "
            f"Its mode could not be changed ({error.strerror}), so set it to 600 or 640."
        ) from None
    print(f"The team file {team_file} contains a secret, so it is now private to its owner.", file=sys.stderr)
