"""The manual's commands run, and print what it says they do."""

import re
import secrets
import shlex
import shutil

import pytest

from flopsheet.cli import main
from tests.samples import EXAMPLES, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in text_of(page)], ids=lambda page: page.name
)
def test_commands_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    monkeypatch.chdir(tmp_path)
    shown = re.findall(r"^\$ flopsheet (.*)\n(.*)$", text_of(page), re.MULTILINE)
    assert shown
    for command, first_line in shown:
        assert main(shlex.split(command)) == 0, command
        assert capsys.readouterr().out.splitlines()[0] == first_line


def test_the_python_example_runs(capsys):
    (code,) = re.findall(r"```python\n(.*?)```", text_of(ROOT / "docs" / "cli.md"), re.DOTALL)
    exec(code, {})
    assert len(capsys.readouterr().out.split()) == 2


def test_the_hosting_commands_are_accepted(monkeypatch, tmp_path, capsys):
    started = []
    monkeypatch.setattr("streamlit.web.cli.main", lambda arguments, **_: started.append(arguments))
    monkeypatch.setattr("flopsheet.cli.launch._free_port", lambda host, port: 8501)
    monkeypatch.setenv("FLOPSHEET_DEMO", "")
    (team,) = re.findall(r"```toml\n(.*?)```", text_of(ROOT / "docs" / "hosting.md"), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "team.toml").write_text(team)
    commands = re.findall(r"\| `flopsheet( --.*)` \|", text_of(ROOT / "docs" / "hosting.md"))
    assert main(shlex.split(commands[0])) == 2
    assert "cookie_secret" in capsys.readouterr().err
    (tmp_path / "team.toml").write_text(team.replace("YOUR_SECRET", secrets.token_hex(32)))
    assert [main(shlex.split(command)) for command in commands] == [0, 0]
    assert "--server.allowedHosts=flopsheet.example.org" in started[0]
    assert "--server.baseUrlPath=/flopsheet" in started[0]


def test_the_requests_walk_through_runs(flopsheet, tmp_path, monkeypatch, capsys):
    (commands,) = re.findall(r"```sh\n(.*?)```", text_of(ROOT / "docs" / "requests.md"), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sacct.txt").symlink_to(EXAMPLES / "sacct.txt")
    (tmp_path / "train.sh").write_text("#!/bin/sh\n#SBATCH --gpus=32 --time=4:00:00\n")
    (tmp_path / "sbatch").symlink_to(shutil.which("true"))
    monkeypatch.setenv("PATH", str(tmp_path))
    request_id = ""
    for line in commands.splitlines():
        assert main(shlex.split(line.replace(" ID", f" {request_id}"))[1:]) == 0, line
        printed = capsys.readouterr().out
        request_id = request_id or printed.split()[1]
    assert flopsheet("request show --json", request_id).json["approved_usd"] == 1500


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_make_targets_exist(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text_of(page)):
        assert (page.parent / target).exists()
    for target in re.findall(r"(?:`|^)make (\w+)", text_of(page), re.MULTILINE):
        assert f"\n{target}:" in text_of(ROOT / "Makefile")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_files_that_are_named_exist(page):
    named = re.findall(
        r"`((?:costcore|flopsheet|pages|tests)[a-z0-9_/]*(?:/|\.py|\.csv|\.toml))`", text_of(page)
    )
    assert [path for path in named if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_to_a_heading_finds_it_and_none_leaves_the_repository(page):
    assert "../" not in text_of(page)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", text_of(page)):
        headings = re.findall(r"^#+ (.*)", text_of(page.parent / target if target else page), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
