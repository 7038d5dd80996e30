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


@pytest.fixture
def visit(chromium):
    """Opens an address as a new visitor. A script error, or a request to any other host, fails the test."""
    pages, faults = [], []

    def watch(page):
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("http://127.0.0.1:", "blob:", "data:")) or faults.append(request.url)
            ),
        )

    def open_(address, **context):
        pages.append(harness.visit(chromium, address, watch, **context))
        return pages[-1]

    yield open_
    for page in pages:
        page.context.close()
    assert faults == []
