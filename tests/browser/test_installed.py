"""Installed from a wheel and from a git URL, and run from another folder."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from datetime import date

import pytest
from playwright.sync_api import expect

from app import PAGES
from benchmarks import browser as harness
from flopsheet.cli import COMMANDS
from tests.browser.actions import ADDRESSES, figure, go, press, type_in, upload
from tests.browser.test_planning import LLAMA_2_7B
from tests.samples import EXAMPLES, ROOT


def environment():
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, env=environment(), **options)
    assert done.returncode == 0, (command, done.stderr)
    return done.stdout


@pytest.fixture(scope="module", params=["wheel", "git"])
def folder(request, tmp_path_factory):
    """It borrows our libraries, so it needs no network. The checkout's own .pth file is not followed."""
    folder = tmp_path_factory.mktemp(request.param)
    run(sys.executable, "-m", "venv", "--without-pip", folder / "env")
    (packages,) = folder.glob("env/lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    if request.param == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
        (source,) = folder.glob("*.whl")
    elif (ROOT / ".git").exists():
        source = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("This copy is no git repository.")
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed")
    run(folder / "env/bin/python", "-m", "pip", "install", *offline, source, cwd=folder)
    found = run(folder / "env/bin/python", "-c", "import costcore; print(costcore.__file__)", cwd=folder)
    assert found.startswith(str(packages))
    shutil.copytree(EXAMPLES, folder / "examples")
    return folder


def test_every_command_runs(folder):
    def flopsheet(line):
        return run(folder / "env/bin/flopsheet", *shlex.split(line), cwd=folder)

    manual = "".join(page.read_text("utf-8") for page in sorted((ROOT / "docs").glob("*.md")))
    lines = {line.split()[0]: line for line in re.findall(r"^\$ flopsheet (.*)$", manual, re.MULTILINE)[::-1]}
    sent = json.loads(flopsheet("request submit --params 1B --tokens 10B --json"))["id"]
    lines |= {"request": f"request approve {sent}", "prices": "prices show"}
    lines |= {"guard": f"guard {sent} --gpu-hours 1 -- echo launched"}
    assert all(flopsheet(lines[name]) for name in COMMANDS)


def test_every_page_opens_and_the_printed_address_prices_a_config_and_imports_a_bill(visit, folder):
    with harness.serve(
        [folder / "env/bin/flopsheet", "--no-browser"], cwd=folder, env=environment(), token=""
    ) as installed:
        # The server's first request is for a page other than the home page.
        page = visit(f"{installed.address}/{ADDRESSES[-1]}", token="")
        for _, title, _ in PAGES:
            go(page, title)
            expect(page).to_have_title(f"{title} · Flopsheet")
            expect(page.locator("[data-figure]").first).to_be_visible()
            expect(page.get_by_test_id("stException")).to_have_count(0)
        harness.load(page, installed.printed_address, token="")
        expect(page.get_by_test_id("stApp")).to_have_css("background-color", "rgb(252, 251, 248)")
        (folder / "config.json").write_text(json.dumps(LLAMA_2_7B))
        upload(page, "any_file", folder / "config.json")
        type_in(page, "MFU (utilization)", "40%")
        type_in(page, "Price per GPU-hour", "2")
        # 6 × 6,738,415,616 × 2e12 FLOPs / (40% of 989 TFLOP/s) = 56,778 hours, at $2.
        expect(page.get_by_text("Textbook: $114k")).to_be_visible()

        (folder / "bill.csv").write_text(f"BilledCost,ChargePeriodStart\n330,{date.today()}\n")
        go(page, "Budget")
        press(page, "Import", "tab")
        upload(page, "usage_file", folder / "bill.csv")
        press(page, "Save to the ledger")
        expect(figure(page, "Spent")).to_have_text("$330")
    assert run(folder / "env/bin/flopsheet", "ledger", "show", cwd=folder).startswith("$330 and")
