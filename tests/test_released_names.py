"""A program written against a release keeps working.

Each line of a file in released/ is a module of that release, then its public names with their arguments.
"""

import inspect
import pickle
import subprocess
import sys
from importlib import import_module

import pytest

import costcore
from flopsheet.budget import database
from flopsheet.cluster.jobs import QueuedJob
from tests.samples import ROOT

MODULES = [
    line.split()
    for release in sorted((ROOT / "tests" / "released").glob("*.txt"))
    for line in release.read_text(encoding="utf-8").splitlines()
]


def python(*arguments):
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, encoding="utf-8", check=True, cwd=ROOT
    ).stdout


def fields_of(kind):
    return {*getattr(kind, "model_fields", ()), *getattr(kind, "__dataclass_fields__", ())}


def is_required(parameter):
    named = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return named and parameter.default is parameter.empty and parameter.name != "self"


def lacking(module, entry):
    """What a program that uses this name would miss, if anything."""
    path, _, arguments = entry.rstrip(")").partition("(")
    found = module
    for name in path.split("."):
        if name in fields_of(found):
            return None
        if not hasattr(found, name):
            return entry
        found = getattr(found, name)
    if not arguments:
        return None
    wanted = arguments.split(",")
    parameters = list(inspect.signature(found).parameters.values())
    taken = [each.name for each in parameters if each.name in wanted or is_required(each)]
    return None if taken == wanted else entry


def test_every_released_module_name_and_argument_is_still_there():
    missing = {
        module: gaps
        for module, *entries in MODULES
        for loaded in [import_module(module)]
        if (gaps := [entry for entry in entries if lacking(loaded, entry)])
    }
    assert missing == {}


def test_an_old_name_is_the_new_thing_and_not_a_copy():
    from costcore.budget import database as old_database
    from costcore.cluster.jobs import Job

    assert Job is QueuedJob
    assert costcore.errors.InputError is costcore.InputError
    assert pickle.loads(b"ccostcore.scenario\nScenario\n.") is costcore.Scenario
    assert old_database is database


@pytest.mark.parametrize("statement", ["import costcore.nothing", "from costcore.budget import nothing"])
def test_a_name_that_never_existed_is_still_an_error(statement):
    with pytest.raises(ImportError):
        exec(statement, {})


def test_the_table_loads_only_when_an_old_name_is_asked_for():
    loaded = "print('flopsheet.old_names' in sys.modules)"
    code = f"import sys, app, flopsheet.cli.review; {loaded}; import costcore.links; {loaded}"
    assert python("-c", code).split() == ["False", "True"]


def test_the_released_ways_to_start():
    assert "6,738,415,616" in python("-m", "costcore", "model", "llama-2-7b")
    assert "--write" in python("-m", "costcore.calibration", "--help")
