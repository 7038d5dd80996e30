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
from flopsheet.cli.options import Answer, Parser, format_columns
from flopsheet.ledger.database import default_path
from flopsheet.team import startup, tokens
from flopsheet.team.config import served_team
from flopsheet.team.exposure import browser_host, is_local

_FIRST_PORT, _PORTS_TRIED = 8501, 50


def add_options(parser: Parser) -> None:
    """Add the dashboard's flags, and list the other commands in --help."""
    parser.description = "With no command, serves the dashboard."
    parser.epilog = "\n".join(
        ["commands (each has its own --help):", *format_columns(list(COMMANDS.items()))]
    )
    parser.add_argument("--host", default="127.0.0.1", help="The address to listen on. Default: 127.0.0.1.")
    parser.add_argument("--port", type=int, help=f"Default: the first free port from {_FIRST_PORT}.")
    parser.add_argument("--db", metavar="PATH", help="The ledger. Default: in your data folder.")
    parser.add_argument("--demo", action="store_true", help="Give each visitor a private ledger in memory.")
    parser.add_argument(
        "--team", metavar="FILE", help="Require sign-in. The file configures it, and names the leads."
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


def _app_path() -> Path:
    """Return the path of app.py: inside the package when installed, and one folder up in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return next(path for path in (package / "_app" / "app.py", package.parent / "app.py") if path.exists())


def streamlit_arguments(host: str, port: int, proxied_names: list[str]) -> list[str]:
    """Return the arguments for `streamlit`. Flags override config files and the environment, so these always apply."""
    settings = [
        ("server.address", host),
        ("server.port", port),
        ("server.headless", "true"),
        ("browser.serverAddress", browser_host(host)),
        ("browser.gatherUsageStats", "false"),
        ("logger.hideWelcomeMessage", "true"),
    ]
    names = ["localhost", "127.0.0.1", host, *proxied_names]
    if not proxied_names and not is_local(host):
        names = ["*"]  # The names by which other machines know this one are unknown.
    settings += [("server.allowedHosts", name) for name in dict.fromkeys(names)]
    return ["run", str(_app_path()), *(f"--{name}={value}" for name, value in settings)]


def answer(args: argparse.Namespace) -> Answer:
    """Serve the dashboard until it is interrupted."""
    import click
    from streamlit.web import cli

    port = _free_port(args.host, args.port)
    _set_ledger_environment(args.db, args.demo)
    arguments = streamlit_arguments(args.host, port, args.allow_host)
    if args.team is not None:
        os.environ["FLOPSHEET_TEAM"] = str(Path(args.team).expanduser().resolve())
    team = served_team()
    if team and team.auth:
        arguments.append(f"--secrets.files={os.environ['FLOPSHEET_TEAM']}")
    base = _parse_base_path(args.base_path)
    if base:
        arguments.append(f"--server.baseUrlPath={base}")
    startup.announce(args.host, port, base)
    os.environ["FLOPSHEET_LAUNCHED"] = "1"
    if not args.no_browser:
        # Other users can read a browser's command line, so the token in it works only once.
        address = startup.dashboard_url(args.host, port, base, tokens.single_use_token())
        threading.Thread(
            target=_open_when_ready, args=(browser_host(args.host), port, address), daemon=True
        ).start()
    # Click turns Ctrl+C into its own exception.
    with suppress(click.Abort):
        cli.main(arguments, standalone_mode=False)
    return Answer()


def _set_ledger_environment(path: str | None, demo: bool) -> None:
    """Set FLOPSHEET_DEMO or FLOPSHEET_DB, which the pages read, and warn if the ledger is not writable."""
    if demo and path:
        raise InputError("--demo keeps ledgers in memory, so it cannot use --db.")
    if demo:
        os.environ["FLOPSHEET_DEMO"] = "1"
        return
    if path:
        from flopsheet.ledger.ledger import Ledger

        Ledger.at(path).projects()  # A damaged or newer file is reported now, not on the first visit.
        os.environ["FLOPSHEET_DB"] = str(Path(path).expanduser().resolve())
    file = default_path()
    folder = next(filter(os.path.exists, file.parents))
    # SQLite writes its journal beside the file, so the folder must be writable too.
    existing = filter(os.path.exists, (folder, file))
    if not folder.is_dir() or not all(os.access(part, os.W_OK) for part in existing):
        print(f"Warning: {file} cannot be written, so nothing can be saved. See --db.", file=sys.stderr)


def _parse_base_path(text: str) -> str:
    path = text.strip("/")
    if path and not re.fullmatch(r"[\w~-][\w.~-]*(/[\w~-][\w.~-]*)*", path, re.ASCII):
        raise InputError(
            f"The base path looks like /flopsheet or /tools/costs, not {quoted(text)}.", "base_path"
        )
    return path and f"/{path}"


def _free_port(host: str, requested: int | None) -> int:
    if not host.strip():
        raise InputError("The host cannot be empty.", "host")
    if requested is not None and not 1 <= requested <= 65_535:
        raise InputError(f"The port must be between 1 and 65,535, not {requested}.", "port")
    reason = ""
    for port in [requested] if requested else range(_FIRST_PORT, _FIRST_PORT + _PORTS_TRIED):
        try:
            socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            ).close()
        except (OSError, TypeError) as error:
            reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        else:
            return port
    raise InputError(
        f"Cannot listen on {quoted(host)}, port {requested or _FIRST_PORT}: {reason}. Change --host or --port."
    )


def _open_when_ready(host: str, port: int, address: str) -> None:
    """Open the address in a browser once the server accepts connections, waiting up to 30 seconds."""
    for _ in range(300):
        try:
            socket.create_connection((host, port), timeout=1).close()
        except OSError:
            time.sleep(0.1)
        else:
            webbrowser.open(address)
            return
