"""A real nginx on loopback, with the configuration that the manual gives."""

import base64
import hashlib
import os
import re
import secrets
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest

from benchmarks.browser import is_up
from tests.samples import ROOT

PREFIX, PASSWORD, SECRET = "/flopsheet", "invented", secrets.token_hex(32)
_AROUND = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    {folders}
    server {{ listen 127.0.0.1:{port}; {manual} }}
}}
"""


def from_the_manual(language):
    """With a real secret in place of the manual's placeholder."""
    (block,) = re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs/hosting.md").read_text("utf-8"), re.DOTALL
    )
    return block.replace("YOUR_SECRET", SECRET)


@contextmanager
def nginx(folder, port, upstream, people=()):
    """With no `people`, it leaves out the lines that the manual says are for signing in by a header."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No nginx. Install Debian's `nginx-light`.")
    secret = base64.b64encode(hashlib.sha1(PASSWORD.encode()).digest()).decode()
    (folder / "flopsheet.htpasswd").write_text("".join(f"{name}:{{SHA}}{secret}\n" for name in people))
    manual = from_the_manual("nginx").replace(":8501", f":{upstream}")
    if not people:
        manual = re.sub(r".*(auth_basic|\$remote_user|X-Flopsheet-Secret).*\n", "", manual)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{kind}_temp_path {folder / kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(_AROUND.format(port=port, manual=manual, folders=folders))
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            deadline = time.monotonic() + 30
            while not is_up(port, any_answer=True):
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}{PREFIX}"
        finally:
            process.kill()
