"""Runs many guard commands where they can reach the test cluster, and prints the results as JSON.

Usage: run_guards.py FOLDER LINE...

A line is `[NAME=VALUE ...] guard ARGUMENT ... [< FILE]`. Each runs in its own forked process, with its own ledger
and approved request, so Flopsheet is imported only once.
"""

import contextlib
import io
import json
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import flopsheet.cli.guard  # noqa: F401
from flopsheet.cli import main


def run_json(command):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main([*command.split(), "--json"]) == 0
    return json.loads(output.getvalue())


def create_request():
    """Return a new folder, and the id of an approved request in a new ledger there."""
    folder = Path(tempfile.mkdtemp(dir=Path.cwd()))
    os.environ.update(FLOPSHEET_DB=str(folder / "ledger.db"), FLOPSHEET_PRICES=str(folder / "prices"))
    return folder, run_json("request submit --approve --gpu-hours 890 --gpus 64 --price 2")["id"]


def run_guard(line):
    folder, request = create_request()
    line, _, stdin = line.partition(" < ")
    variables, _, arguments = line.partition("guard ")
    os.environ.update(os.path.expandvars(word).split("=", 1) for word in variables.split())
    with Path(stdin or os.devnull).open() as sys.stdin:
        for descriptor, name in ((1, "out"), (2, "err")):
            os.dup2(os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
        status = main(["guard", request, *arguments.split()])
    sys.stdout.flush()
    return {
        "request": request,
        "status": status,
        "out": (folder / "out").read_text(),
        "err": (folder / "err").read_text(),
        "launches": run_json(f"request show {request}")["launches"],
    }


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    os.environ["PWD"] = sys.argv[1]
    create_request()  # This loads the modules and the catalog before the forks.
    with multiprocessing.get_context("fork").Pool(8, maxtasksperchild=1) as pool:
        print(json.dumps(pool.map(run_guard, sys.argv[2:], chunksize=1)))
