"""Who counts as signed in, which team files are rejected, and what the launcher prints and opens."""

import os
import re
import stat
import time

import pytest

from costcore import InputError
from flopsheet.team import sign_ins, tokens
from flopsheet.team.actors import NOT_SIGNED_IN
from flopsheet.team.config import Team, read_team

SECRET = "0123456789abcdef" * 2
PEOPLE = 'leads = ["head@lab"]\nmembers = ["*@lab"]\n'
BY_HEADER = f'header = "X-User"\nproxy_secret = "{SECRET}"\n'
AUTH = f"""[auth]
redirect_uri = "x"
cookie_secret = "{SECRET}"
client_id = "x"
client_secret = "x"
server_metadata_url = "x"
"""


@pytest.fixture
def team_from(tmp_path):
    def read(text) -> Team:
        (tmp_path / "team.toml").write_text(text)
        return read_team(tmp_path / "team.toml")

    return read


@pytest.fixture(autouse=True)
def _nobody_has_signed_out(monkeypatch):
    monkeypatch.setattr(sign_ins, "_signed_out", {})


def claims(hours_ago=1, **changes):
    """A claim that is set to None is left out."""
    defaults = {"sub": "1", "email": "head@lab", "email_verified": True, "is_logged_in": True}
    merged = {**defaults, "iat": int(time.time() - 3600 * hours_ago), **changes}
    return {name: value for name, value in merged.items() if value is not None}


@pytest.mark.parametrize("secret", [None, "", "wrong", SECRET[:-1], f"{SECRET}0", "é"])
def test_a_header_counts_only_beside_the_proxys_secret(team_from, secret):
    team, named = team_from(PEOPLE + BY_HEADER), {"x-user": "head@lab"}
    assert team.proxied_actor(named | {"x-flopsheet-secret": SECRET}).leads_all
    sent = {} if secret is None else {"x-flopsheet-secret": secret}
    assert team.proxied_actor(named | sent) == NOT_SIGNED_IN


@pytest.mark.parametrize(
    ("changes", "by_default", "if_trusted"),
    [
        ({}, True, True),
        ({"email_verified": "true"}, True, True),
        ({"email_verified": None}, False, True),
        ({"email_verified": False}, False, False),
        ({"email_verified": "false"}, False, False),
        ({"email": None, "sub": "head@lab"}, False, False),
        ({"is_logged_in": False}, False, False),
        ({"iat": None}, False, False),
    ],
)
def test_a_provider_must_have_verified_the_address(team_from, changes, by_default, if_trusted):
    assert team_from(PEOPLE + AUTH).signed_in_actor(claims(**changes)).is_member == by_default
    trusting = team_from(f"{PEOPLE}trust_provider_emails = true\n{AUTH}")
    assert trusting.signed_in_actor(claims(**changes)).is_member == if_trusted


def test_a_sign_in_lasts_twelve_hours_unless_the_team_file_says_otherwise(team_from):
    team = team_from(PEOPLE + AUTH)
    assert [team.signed_in_actor(claims(hours)).is_member for hours in (11.9, 12.1)] == [True, False]
    assert team_from(f"{PEOPLE}sign_in_hours = 24\n{AUTH}").signed_in_actor(claims(23)).is_member


def test_signing_out_ends_that_sign_in_and_earlier_ones_but_not_the_next(team_from):
    team, earlier, ended, later = team_from(PEOPLE + AUTH), claims(3), claims(2), claims(1)
    sign_ins.end(ended)
    sign_ins.end(earlier)
    someone_else = claims(3, sub="2", email="member@lab")
    is_member = [team.signed_in_actor(sign_in).is_member for sign_in in (earlier, ended, later, someone_else)]
    assert is_member == [False, False, True, True]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (PEOPLE, "one way to sign in"),
        (BY_HEADER, "names no leads"),
        (f'leads = "a"\n{BY_HEADER}', "leads"),
        (f'lead = ["a"]\n{BY_HEADER}', "'lead' is not a known field"),
        (f'{BY_HEADER}[projects]\nllm = ["a"]\nmembers = ["b"]', "Move members above"),
        (f"{PEOPLE}{AUTH}trust_provider_emails = true", "Move trust_provider_emails above"),
        (f'{PEOPLE}[auth]\nclient_id = "x"', "lacks redirect_uri"),
        ("leads = [", "not valid TOML"),
        (f'leads = ["a"]\n{AUTH}', "members ="),
        (f'leads = ["a"]\n{BY_HEADER}', "members ="),
        (f'{PEOPLE}header = "X-User"', "needs a proxy_secret"),
        (PEOPLE + BY_HEADER.replace(SECRET, "secret"), "needs a proxy_secret"),
        (PEOPLE + AUTH.replace(SECRET, "a long random string"), "cookie_secret"),
        (PEOPLE + AUTH.replace(SECRET, "replace this with a long and random string"), "cookie_secret"),
        (PEOPLE + AUTH.replace(SECRET, "x" * 64), "cookie_secret"),
    ],
)
def test_a_team_file_that_cannot_work_is_rejected(team_from, text, words):
    with pytest.raises(InputError, match=words):
        team_from(text)


@pytest.fixture
def launch(flopsheet, monkeypatch):
    """Nothing listens: Streamlit's own start is replaced."""
    monkeypatch.setattr("streamlit.web.cli.main", lambda arguments, **_: None)
    monkeypatch.setattr("flopsheet.cli.launch._free_port", lambda host, port: 8501)
    monkeypatch.delenv("FLOPSHEET_TOKEN", raising=False)
    return flopsheet


@pytest.mark.parametrize(
    ("options", "address"),
    [
        ("", "http://127.0.0.1:8501/?token=TOKEN"),
        ("--host 0.0.0.0", "http://127.0.0.1:8501/?token=TOKEN"),
        ("--host ::1 --base-path costs", "http://[::1]:8501/costs/?token=TOKEN"),
        ("--demo", "http://127.0.0.1:8501"),
        ("--team TEAM", "http://127.0.0.1:8501"),
    ],
)
def test_the_address_has_a_token_if_there_is_a_real_ledger_and_no_sign_in(launch, tmp_path, options, address):
    (tmp_path / "team.toml").write_text(PEOPLE + BY_HEADER)
    printed = launch("--no-browser", options.replace("TEAM", str(tmp_path / "team.toml"))).out
    assert re.findall(r"http\S+", printed) == [address.replace("TOKEN", tokens.access_token())]


def test_the_token_on_the_browsers_command_line_works_once(launch, monkeypatch):
    class AtOnce:
        def __init__(self, target, args, daemon):
            self.start = lambda: opened.append(args[-1])

    opened = []
    monkeypatch.setattr("flopsheet.cli.launch.threading.Thread", AtOnce)
    launch()
    token = opened[0].partition("?token=")[2]
    assert [tokens.redeem(token), tokens.redeem(token)] == [True, False]
    assert [tokens.redeem(tokens.access_token()) for _ in range(2)] == [True, True]


def test_a_chosen_token_must_be_hard_to_guess(launch, monkeypatch):
    monkeypatch.setenv("FLOPSHEET_TOKEN", SECRET)
    assert f"?token={SECRET} " in launch("--no-browser").out
    monkeypatch.setenv("FLOPSHEET_TOKEN", "hunter2")
    launch("--no-browser").refused("FLOPSHEET_TOKEN")


@pytest.mark.skipif(os.name != "posix", reason="Windows has no file modes.")
@pytest.mark.parametrize(("before", "after"), [(0o644, 0o600), (0o640, 0o640)])
def test_other_users_cannot_read_the_team_files_secret(launch, tmp_path, before, after):
    file = tmp_path / "team.toml"
    file.write_text(PEOPLE + BY_HEADER)
    file.chmod(before)
    assert launch("--no-browser --team", file).status == 0
    assert stat.S_IMODE(file.stat().st_mode) == after
