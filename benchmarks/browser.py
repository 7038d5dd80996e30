"""A local server and a real Chromium, for the benchmarks and the browser tests."""

import http.client
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

from flopsheet.team import tokens

ROOT = Path(__file__).resolve().parents[1]
FLOPSHEET = (sys.executable, "-m", "flopsheet", "--no-browser")
TOKEN = secrets.token_hex(24)
_CHROMIUM_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
    # Tabs of one context share a process, and so the JavaScript that it has already compiled.
    "--process-per-site",
)


@dataclass(frozen=True)
class Server:
    """A running server. `printed_address` is the address that its launcher printed."""

    port: int
    pid: int
    printed_address: str | None

    @property
    def address(self) -> str:
        """The server's base URL."""
        return f"http://127.0.0.1:{self.port}"


def chromium_path() -> str | None:
    """Return the path of a Chromium on PATH, or None."""
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    """Launch headless Chromium for the duration of the block."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=_CHROMIUM_FLAGS)


@contextmanager
def serve(
    command: Sequence[str],
    port_flag: str = "--port",
    cwd: Path = ROOT,
    port: int = 0,
    base: str = "",
    env: Mapping[str, str] = os.environ,
    token: str = TOKEN,
) -> Iterator[Server]:
    """Run a server on loopback. With an empty `token`, it makes its own, as it does for users."""
    port = port or free_port()
    env = {**env, "FLOPSHEET_TOKEN": token}
    with tempfile.TemporaryFile("a+") as log:
        process = subprocess.Popen(
            [*command, f"{port_flag}={port}"], cwd=cwd, stdout=log, stderr=log, env=env
        )
        try:
            deadline = time.monotonic() + 90
            while not is_up(port, base):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"The server did not start:\n{log.read()}")
                time.sleep(0.1)
            log.seek(0)
            printed = re.search(r"Flopsheet is at (\S+)", log.read())
            yield Server(port, process.pid, printed[1] if printed else None)
        finally:
            process.kill()
            process.wait()


def free_port() -> int:
    """Return a free port on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def is_up(port: int, base: str = "", any_answer: bool = False) -> bool:
    """Return whether the health check succeeds or, with `any_answer`, gets any response."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=2)
    try:
        connection.request("GET", f"{base}/_stcore/health")
        return connection.getresponse().status == 200 or any_answer
    except OSError:
        return False
    finally:
        connection.close()


def streamlit_run(script: Path) -> list[str]:
    """Return the command that serves a script on loopback with usage statistics off."""
    private = ("--server.address=127.0.0.1", "--browser.gatherUsageStats=false", "--server.headless=true")
    return [sys.executable, "-m", "streamlit", "run", str(script), *private]


def new_page(browser: Browser, **options: Any) -> Page:
    """Return a blank page in a browser context of its own. `options` go to Playwright's `new_context`."""
    context = browser.new_context(**{"viewport": {"width": 1366, "height": 900}, **options})
    context.add_init_script(path=Path(__file__).with_name("watch_activity.js"))
    return context.new_page()


def visit(browser: Browser, address: str, token: str = TOKEN, **options: Any) -> Page:
    """Return a new visitor's page, fully drawn. `options` go to Playwright's `new_context`."""
    return load(new_page(browser, **options), address, token)


def load(page: Page, address: str, token: str = TOKEN) -> Page:
    """Open the address, and return the page once it is fully drawn. A non-empty `token` is sent as a cookie."""
    if token:
        page.context.add_cookies(
            [{"name": tokens.COOKIE, "value": token, "domain": "127.0.0.1", "path": "/"}]
        )
    page.goto(address)
    page.wait_for_selector("[data-figure], [data-testid=stMetric]", timeout=60_000)
    # The first run leaves out the charts until the figures are painted, and the second writes the address.
    page.wait_for_function("!document.querySelector('flop-receipt') || location.search")
    settle(page)
    return page


def settle(page: Page) -> None:
    """Wait until a page from `new_page` has finished responding to the last action."""
    page.wait_for_function("isIdle()", polling="raf", timeout=60_000)
