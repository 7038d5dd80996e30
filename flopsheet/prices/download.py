"""Prints gpuhunt's published catalogs as JSON. It runs as a process of its own, since gpuhunt has no time-out."""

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

_KEPT = ("instance_name", "location", "price", "gpu_name", "gpu_count", "gpu_memory", "spot", "flags")


class _Failures(logging.Handler):
    """gpuhunt logs why a provider's catalog failed, and goes on with the others."""

    def __init__(self) -> None:
        super().__init__()
        self.reasons: dict[str, str] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and isinstance(record.args, tuple) and record.args:
            self.reasons[str(record.args[0])] = _reason(record.exc_info[1])


def _reason(error: object) -> str:
    match error:
        case urllib.error.HTTPError():
            return f"the server answered with error {error.code}"
        case urllib.error.URLError():
            return _reason(error.reason)
        case TimeoutError():
            return "the server timed out"
        case http.client.IncompleteRead() | zipfile.BadZipFile():
            return "the download was cut short, or is not a catalog"
        case OSError():
            return f"the catalog could not be reached ({error.strerror or error})"
    return "the answer is not a catalog"


def catalogs(providers: Sequence[str]) -> dict[str, dict[str, Any]]:
    """By provider: its `version` and `items`, or why it `failed`. No provider's own API is asked."""
    catalog, failures = gpuhunt.Catalog(auto_reload=False), _Failures()
    logging.getLogger("gpuhunt").addHandler(failures)
    if "GPUHUNT_CATALOG_DIR" not in os.environ:
        with suppress(gpuhunt.GPUHuntError):  # All of them failed, and each one's reason is noted.
            catalog.load()
    found: dict[str, dict[str, Any]] = {}
    for provider in providers:
        try:
            items = catalog.query(provider=provider, min_gpu_count=1)
        except (OSError, ValueError) as error:
            items, failures.reasons[provider] = [], _reason(error)
        loaded = catalog.catalog.get(provider)
        found[provider] = {
            "version": loaded.version if loaded else "",
            "items": [{name: getattr(item, name) for name in _KEPT} for item in items],
            "failed": failures.reasons.get(provider),
        }
    return found


if __name__ == "__main__":
    socket.setdefaulttimeout(float(sys.argv[1]))
    json.dump(catalogs(sys.argv[2:]), sys.stdout)
