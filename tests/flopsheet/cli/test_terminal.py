"""How the commands behave in a terminal."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from benchmarks.browser import FLOPSHEET, free_port, is_up
from tests.samples import EXAMPLES

NAME = "p\x1b]0;title\x07\x1b[2J\x9b1A"
FILES = {
    "spend.csv": "date,project,name,cost\n"
    + "2026-03-01,ordinary,an ordinary row,1\n" * 20
    + f"2026-03-01,{NAME},{NAME},5\n",
    "methods.csv": "name,quality,cost\n" + "an ordinary method of training,1,9\n" * 20 + f"{NAME},2,1\n",
    "jobs.csv": "job_id,team,submit_s,duration_s,gpus\n"
    + "".join(f"an-ordinary-job-{number},an ordinary team,0,60,1\n" for number in range(20))
    + f"{NAME},{NAME},0,60,1\n",
    "sweep.yaml": json.dumps({"method": "grid", "parameters": {NAME: {"values": [1, 2, 3]}}}),
    "request.json": (EXAMPLES / "request.json").read_text().replace('"Tuning"', json.dumps(NAME)),
}


@pytest.mark.parametrize(
    "commands",
    [
        ["ledger import spend.csv", "ledger show"],
        ["ledger import spend.csv", "ledger list"],
        ["compare methods.csv --max quality --min cost"],
        ["queue jobs.csv --gpus 8"],
        ["sweep sweep.yaml --gpu-hours 1 --price 1 --budget 2 --working"],
        ["review request.json --working"],
    ],
    ids=lambda commands: commands[-1],
)
def test_names_cannot_send_control_codes_to_a_terminal(flopsheet, tmp_path, monkeypatch, commands):
    monkeypatch.chdir(tmp_path)
    for file, text in FILES.items():
        (tmp_path / file).write_text(text, encoding="utf-8")
    *_, shown = map(flopsheet, commands)
    printed = shown.out + shown.err
    assert "0;title" in printed
    assert printed.replace("\n", "").isprintable()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGINT to send.")
def test_the_dashboard_warns_of_a_ledger_that_cannot_be_written_and_stops_quietly(tmp_path):
    # Unlike a folder's permissions, a file in its way stops root too.
    (tmp_path / "file").touch()
    port = free_port()
    with subprocess.Popen(
        [*FLOPSHEET, f"--port={port}"],
        env=os.environ | {"FLOPSHEET_DB": str(tmp_path / "file" / "ledger.db")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A test run in the background would hand down a SIGINT that is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as server:
        try:
            deadline = time.monotonic() + 90
            while not is_up(port) and server.poll() is None and time.monotonic() < deadline:
                time.sleep(0.1)
            server.send_signal(signal.SIGINT)
            printed, _ = server.communicate(timeout=60)
        finally:
            server.kill()
    assert "cannot be written" in printed
    assert "Traceback" not in printed
    assert server.returncode == 0
