import os
import warnings

import pytest

from benchmarks import browser as harness
from tests.browser.signing_in import mock_provider


@pytest.fixture(scope="package")
def chromium():
    if harness.chromium_path() is None:
        message = "No Chromium on PATH: the browser tests did not run. Install Debian's `chromium`."
        if os.environ.get("CI"):
            pytest.fail(message)
        warnings.warn(message, stacklevel=1)
        pytest.skip(message)
    with harness.chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def server(chromium):
    with harness.serve([*harness.FLOPSHEET, "--demo"]) as running:
        yield running.address


@pytest.fixture(scope="package")
def provider():
    with mock_provider() as port:
        yield port


@pytest.fixture(scope="package")
def idle_tab(chromium, server):
    """A tab that keeps one renderer process alive. A new process spends two seconds compiling JavaScript."""
    page = harness.new_page(chromium)
    page.goto(f"{server}/_stcore/health")
    return page


@pytest.fixture
def visit(chromium, idle_tab):
    """Opens an address as a new visitor. A script error, or a request to any other host, fails the test."""
    pages, faults = [], []
    shared_context = idle_tab.context

    def check_host(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:")):
            faults.append(request.url)

    def open_page(address, token=harness.TOKEN, viewport=None, color_scheme="light", **options):
        if pages or options:
            page = harness.new_page(chromium, **options)
        else:
            page = shared_context.new_page()
        pages.append(page)
        if viewport:
            page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=color_scheme)
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("request", check_host)
        return harness.load(page, address, token)

    yield open_page
    for context in {page.context for page in pages} - {shared_context}:
        context.close()
    for page in shared_context.pages[1:]:
        page.close()
    shared_context.clear_cookies()
    idle_tab.evaluate("localStorage.clear()")
    assert faults == []
