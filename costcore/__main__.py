"""`python -m costcore` is a released way to start the `flopsheet` command."""

from runpy import run_module

run_module("flopsheet", run_name="__main__")
