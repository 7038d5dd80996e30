"""Print gpuhunt's published catalogs as JSON. It runs as its own process, because gpuhunt has no timeout."""

import http.client
import json
import logging
import os
import socket
import sys
import urllib.error
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import gpuhunt

_INSTANCE_FIELDS = (
    "instance_name",
    "location",
    "price",
    "gpu_name",
    "gpu_count",
    "gpu_memory",
    "spot",
    "flags",
)


class _FailureRecorder(logging.Handler):
    """Collects the error for each provider, which gpuhunt only logs before it goes on to the next."""

    def __init__(self) -> None:
        super().__init__()
        self.reasons: dict[str, str] = {}

    def emit(self, record: logging.LogRecord) -> None:
        """Record why a provider's catalog failed."""
        if record.exc_info and isinstance(record.args, tuple) and record.args:
            self.reasons[str(record.args[0])] = _describe_error(record.exc_info[1])


def _describe_error(error: object) -> str:
    match error:
        case urllib.error.HTTPError():
            return f"the server answered with error {error.code}"
        case urllib.error.URLError():
            return _describe_error(error.reason)
        case TimeoutError():
            return "the server timed out"
        case http.client.IncompleteRead() | zipfile.BadZipFile():
            return "the download was cut short, or is not a catalog"
        case OSError():
            return f"the catalog could not be reached ({error.strerror or error})"
    return "the answer is not a catalog"


def download_catalogs(providers: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Return each provider's catalog `version`, its `items`, and why it `failed`. No provider's own API is called."""
    catalog, failures = gpuhunt.Catalog(auto_reload=False), _FailureRecorder()
    logging.getLogger("gpuhunt").addHandler(failures)
    if "GPUHUNT_CATALOG_DIR" not in os.environ:
        with suppress(gpuhunt.GPUHuntError):  # All of them failed, and the recorder has each reason.
            catalog.load()
    results: dict[str, dict[str, Any]] = {}
    for provider in providers:
        try:
            items = catalog.query(provider=provider, min_gpu_count=1)
        except (OSError, ValueError) as error:
            items, failures.reasons[provider] = [], _describe_error(error)
        loaded = catalog.catalog.get(provider)
        results[provider] = {
            "version": loaded.version if loaded else "",
            "items": [{name: getattr(item, name) for name in _INSTANCE_FIELDS} for item in items],
            "failed": failures.reasons.get(provider),
        }
    return results


if __name__ == "__main__":
    socket.setdefaulttimeout(float(sys.argv[1]))
    json.dump(download_catalogs(sys.argv[2:]), sys.stdout)
