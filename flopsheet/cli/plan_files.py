"""Reads a plan or a request for a command, with the configs and models that its stages name."""

import argparse
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from costcore.base.documents import MAX_DOCUMENT_BYTES
from costcore.base.errors import InputError, quoted
from costcore.estimator.scenario import Scenario
from flopsheet.cli.options import Parser
from flopsheet.cli.outputs import check_not_an_output
from flopsheet.cli.run_options import add_run_options, ledger_history, run_from_args
from flopsheet.files.text import read_file
from flopsheet.ledger.database import Database, existing_ledger_path
from flopsheet.plans.reader import FILE_OPTIONS, Options
from flopsheet.plans.request_files import request_from_file
from flopsheet.requests.import_prices import at_import_prices
from flopsheet.requests.request import Request

_RUN_FLAG = re.compile(r"(?<= )--(?!hub)([a-z][a-z-]+)")
_REPEATABLE = ("config", "measured_with")


def read_request_file(source: str, args: argparse.Namespace) -> Request:
    """Return the request in a link, a saved file or a plan file.

    A plan file's runs are read as flags are, so the finished runs in the ledger of `args` correct them too.
    """
    if re.search(r"[?&](s|request)=", source):
        return _read_link(source)

    def build(options: Options) -> Scenario:
        """Return a stage's run. Its paths are relative to the plan file."""
        flags = _empty_flags() | {"hub": args.hub} | options
        for key in options.keys() & {*FILE_OPTIONS, "model", "teacher"}:
            values = options[key] if isinstance(options[key], list) else [options[key]]
            if len(values) != 1 and key not in _REPEATABLE:
                raise InputError(f"Give one value, not {quoted(values)}.", key)
            found = [_beside(source, str(value), args) for value in values]
            flags[key] = found if key in _REPEATABLE else found[0]
        try:
            run = run_from_args(argparse.Namespace(**flags))
        except InputError as error:
            # What a config still needs is given as keys here, not as flags.
            message = _RUN_FLAG.sub(lambda flag: flag[1].replace("-", "_"), str(error))
            raise InputError(message, error.field) from None
        return run if "scenario" in options else with_history(run)

    with_history = ledger_history(args.db)
    return request_from_file(read_file(source, MAX_DOCUMENT_BYTES), source, build)


def _read_link(address: str) -> Request:
    # These load every page's inputs, which is slow.
    from flopsheet.state import links
    from flopsheet.state.request_sources import request_from_link

    sent_id = links.request_id_in(address)
    if sent_id:
        raise InputError(
            f"That link is to a request that has been sent. See 'flopsheet request show {sent_id}'."
        )
    return request_from_link(address)


@cache
def _empty_flags() -> Options:
    parser = Parser()
    add_run_options(parser)
    return vars(parser.parse_args([]))


def _beside(plan_path: str, value: str, args: argparse.Namespace) -> str:
    """Return the path of a file beside the plan, or the value itself if there is no such file."""
    path = Path(plan_path).parent / value
    with suppress(OSError):
        if path.exists():
            check_not_an_output(str(path), args)
            return str(path)
    return value


def with_ledger_prices(request: Request, path: str | None) -> Request:
    """Return the request at the prices of the imports in the ledger at `path`, or in the default one."""
    with Database(existing_ledger_path(path)).reading() as connection:
        return at_import_prices(connection, request)
