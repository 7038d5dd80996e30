"""`flopsheet` with no command: serve the dashboard."""

import argparse
import os
import re
import socket
import sys
import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path

from costcore.base.errors import InputError, quoted
from flopsheet.cli import COMMANDS
from flopsheet.cli.options import Answer, Parser, columns
from flopsheet.ledger.database import default_path
from flopsheet.team import startup, tokens
from flopsheet.team.config import served_team
from flopsheet.team.exposure import is_local, visitable

_FIRST_PORT, _PORTS_TRIED = 8501, 50


def add_options(parser: Parser) -> None:
    parser.description = "With no command, serves the dashboard."
    parser.epilog = "\n".join(["commands (each has its own --help):", *columns(list(COMMANDS.items()))])
    parser.add_argument("--host", default="127.0.0.1", help="The address to listen on. Default: 127.0.0.1.")
    parser.add_argument("--port", type=int, help=f"Default: the first free port from {_FIRST_PORT}.")
    parser.add_argument("--db", metavar="PATH", help="The ledger. Default: in your data folder.")
    parser.add_argument(
        "--demo", action="store_true", help="Keep each visitor's ledger in memory, and private."
    )
    parser.add_argument(
        "--team", metavar="FILE", help="Have people sign in. The file says how, and names the leads."
    )
    parser.add_argument("--no-browser", action="store_true", help="Do not open a browser.")
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="A host name that a proxy serves it under. Repeatable.",
    )
    parser.add_argument(
        "--base-path",
        default="",
        metavar="/PATH",
        help="The path that a proxy serves it under, if not the root.",
    )


def app_file() -> Path:
    """Inside the package when installed, one folder up in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return next(path for path in (package / "_app" / "app.py", package.parent / "app.py") if path.exists())


def streamlit_arguments(host: str, port: int, proxied_names: list[str]) -> list[str]:
    """Flags outrank any config file or environment variable, so these hold from every folder."""
    settings = [
        ("server.address", host),
        ("server.port", port),
        ("server.headless", "true"),
        ("browser.serverAddress", visitable(host)),
        ("browser.gatherUsageStats", "false"),
        ("logger.hideWelcomeMessage", "true"),
    ]
    # Beyond this machine, its names are unknown unless the user lists them.
    names = ["localhost", "127.0.0.1", host, *proxied_names] if proxied_names or is_local(host) else ["*"]
    settings += [("server.allowedHosts", name) for name in dict.fromkeys(names)]
    return ["run", str(app_file()), *(f"--{name}={value}" for name, value in settings)]


def answer(args: argparse.Namespace) -> Answer:
    import click
    from streamlit.web import cli

    port = _free_port(args.host, args.port)
    _choose_ledger(args.db, args.demo)
    sign_in = _sign_in_arguments(args.team)
    base = _base_path(args.base_path)
    startup.announce(args.host, port, base)
    os.environ["FLOPSHEET_LAUNCHED"] = "1"
    if not args.no_browser:
        # Other users can read a browser's command line, so the token in it works only once.
        address = startup.address_of(args.host, port, base, tokens.single_use_token())
        threading.Thread(
            target=_open_when_ready, args=(visitable(args.host), port, address), daemon=True
        ).start()
    under = [f"--server.baseUrlPath={base}"] if base else []
    # Click turns Ctrl+C into its own exception.
    with suppress(click.Abort):
        cli.main(
            [*streamlit_arguments(args.host, port, args.allow_host), *sign_in, *under], standalone_mode=False
        )
    return Answer()


def _sign_in_arguments(path: str | None) -> list[str]:
    if path is not None:
        os.environ["FLOPSHEET_TEAM"] = str(Path(path).expanduser().resolve())
    team = served_team()
    if team and team.auth:
        return [f"--secrets.files={os.environ['FLOPSHEET_TEAM']}"]
    return []


def _choose_ledger(path: str | None, demo: bool) -> None:
    """Pages read these variables, which also serve `streamlit run app.py`."""
    if demo and path:
        raise InputError("--demo keeps ledgers in memory, so it cannot use --db.")
    if demo:
        os.environ["FLOPSHEET_DEMO"] = "1"
        return
    if path:
        from flopsheet.ledger.ledger import Ledger

        Ledger.at(path).projects()  # A damaged or newer file is refused now, not on the first visit.
        os.environ["FLOPSHEET_DB"] = str(Path(path).expanduser().resolve())
    file = default_path()
    nearest = next(folder for folder in file.parents if os.access(folder, os.F_OK))
    # SQLite writes its journal beside the file, so the folder must be writable too.
    if not (
        nearest.is_dir()
        and all(os.access(each, os.W_OK) for each in (nearest, file) if os.access(each, os.F_OK))
    ):
        print(f"Warning: {file} cannot be written, so nothing can be saved. See --db.", file=sys.stderr)


def _base_path(typed: str) -> str:
    path = typed.strip("/")
    if path and not re.fullmatch(r"[\w~-][\w.~-]*(/[\w~-][\w.~-]*)*", path, re.ASCII):
        raise InputError(
            f"The base path looks like /flopsheet or /tools/costs, not {quoted(typed)}.", "base_path"
        )
    return path and f"/{path}"


def _free_port(host: str, wanted: int | None) -> int:
    if not host.strip():
        raise InputError("The host cannot be empty.", "host")
    if wanted is not None and not 1 <= wanted <= 65_535:
        raise InputError(f"The port must be between 1 and 65,535, not {wanted}.", "port")
    reason = ""
    for port in [wanted] if wanted else range(_FIRST_PORT, _FIRST_PORT + _PORTS_TRIED):
        try:
            socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            ).close()
        except (OSError, TypeError) as error:
            reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        else:
            return port
    raise InputError(
        f"Cannot listen on {quoted(host)}, port {wanted or _FIRST_PORT}: {reason}. Change --host or --port."
    )


def _open_when_ready(host: str, port: int, address: str) -> None:
    for _ in range(300):
        try:
            socket.create_connection((host, port), timeout=1).close()
        except OSError:
            time.sleep(0.1)
        else:
            webbrowser.open(address)
            return
