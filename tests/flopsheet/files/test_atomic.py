"""A file is written whole, or stays as it was."""

import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from flopsheet.files import atomic


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (file := tmp_path / "memo.md").write_text("old")

    def write_half():
        with atomic.replacing(file) as temporary:
            temporary.write_text("ne")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "old")


def test_a_link_is_followed_and_the_mode_is_kept(tmp_path):
    (file := tmp_path / "memo.md").write_text("old")
    file.chmod(0o640)
    (link := tmp_path / "link").symlink_to(file)
    atomic.write(link, "new")
    assert (link.is_symlink(), file.read_text(), stat.S_IMODE(file.stat().st_mode)) == (True, "new", 0o640)


def test_a_new_file_has_the_mode_of_any_other(tmp_path):
    atomic.write(longest := tmp_path / ("x" * 255), "text")
    (plain := tmp_path / "plain").write_text("text")
    assert longest.stat().st_mode == plain.stat().st_mode


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(pipe.read_text)
        atomic.write(pipe, "text")
    assert (reading.result(), pipe.is_fifo()) == ("text", True)


def test_redirected_standard_output_keeps_what_comes_before_and_after(tmp_path):
    code = """
from pathlib import Path
from flopsheet.files import atomic
print("one", flush=True)
atomic.write(Path("/dev/stdout"), "two\\n")
print("three")
"""
    with (file := tmp_path / "out").open("w") as out:
        subprocess.run([sys.executable, "-c", code], stdout=out, check=True)
    assert file.read_text() == "one\ntwo\nthree\n"
