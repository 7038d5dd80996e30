"""Signing in through a real OpenID Connect provider on loopback."""

import http.client
import json
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlsplit

from playwright.sync_api import expect

from benchmarks import browser as harness


@contextmanager
def mock_provider():
    port = harness.free_port()
    command = [sys.executable, "-m", "oidc_provider_mock", "--host=127.0.0.1", f"--port={port}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + 60
            while status_of(port, "GET", "/.well-known/openid-configuration") != 200:
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            yield port
        finally:
            process.kill()


def status_of(port, method, path, body=None, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection, suppress(OSError):
        connection.request(method, path, body, {"Content-Type": "application/json", **headers})
        return connection.getresponse().status
    return None


@contextmanager
def at_sign_in_page(chromium, address, **context):
    page = harness.new_page(chromium, **context)
    with closing(page.context) as browser:
        # The provider's own page asks another host for its style sheet.
        browser.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        page.goto(address)
        expect(page.get_by_role("heading", name="Sign in to Flopsheet")).to_be_visible(timeout=60_000)
        yield page


def sign_in(page, name, **claims):
    """From the sign-in page. Unless `claims` are given, the provider has verified the address."""
    harness.settle(page)
    page.get_by_role("button", name="Sign in").click()
    page.locator("input[name=sub]").fill(name)
    account = json.dumps(claims or {"email": name, "email_verified": True})
    assert status_of(urlsplit(page.url).port, "PUT", f"/users/{name}", account) == 204
    page.get_by_role("button", name="Authorize").click()


@contextmanager
def signed_in(chromium, address, name, **claims):
    with at_sign_in_page(chromium, address) as page:
        sign_in(page, name, **claims)
        is_let_in = "example.org" in name and not claims
        page.wait_for_url(lambda url: url.startswith(address) or not is_let_in)
        expect(page.get_by_role("button", name="Sign out")).to_be_visible(timeout=60_000)
        harness.settle(page)
        yield page
