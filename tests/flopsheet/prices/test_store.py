"""Price lists belong to the ledger, and the files of earlier releases are migrated into it."""

import json
import sqlite3
from contextlib import closing

import pytest

from costcore import InputError, Scenario, estimate
from costcore.planning.search import OwnOffer
from flopsheet.ledger.database import Database
from flopsheet.prices import store, updates
from flopsheet.team.actors import owner
from tests.flopsheet.calibration.test_own_runs import closed
from tests.flopsheet.requests.stores import store_on

RUN = "--gpu-hours 100 --gpus 8"
SHIPPED = 3.8723


def rate(flopsheet, *flags):
    return flopsheet("estimate --json", RUN, *flags).json["usd_per_gpu_hour"]


@pytest.fixture
def ours(tmp_path):
    (tmp_path / "ours.csv").write_text("gpu,price\nH100,1.25\n")
    return tmp_path / "ours.csv"


@pytest.fixture
def user(tmp_path, monkeypatch):
    """Call it to become a user with a data folder of their own, and any old price files in it."""

    def become(name, **files):
        folder = tmp_path / name
        folder.mkdir(exist_ok=True)
        monkeypatch.setenv("FLOPSHEET_PRICES", str(folder))
        for stem, (gpu, usd) in files.items():
            offer = {
                "provider": "AWS",
                "gpu": gpu,
                "on_demand": usd,
                "as_of": "2026-12-01",
                "source": "a.csv",
            }
            (folder / f"{stem}.json").write_text(
                json.dumps({"kind": "prices", "version": 2, "offers": [offer]})
            )
        return folder

    return become


def test_everyone_who_uses_a_ledger_has_its_prices(flopsheet, user, ours, tmp_path):
    db = ["--db", str(tmp_path / "team.db")]
    user("lead")
    flopsheet("prices set", ours, db)
    user("member")

    assert (rate(flopsheet, db), rate(flopsheet)) == (1.25, SHIPPED)
    assert flopsheet("prices show --gpu h100 --json", db).json["prices"][0]["usd_per_gpu_hour"] == 1.25
    hours = flopsheet("estimate --json", RUN).json["likely"]["gpu_hours"]
    assert f"${1.25 * hours:.0f}" in flopsheet("request submit --project p --purpose x", RUN, db).out


def test_a_backup_includes_the_prices(flopsheet, ours, tmp_path):
    flopsheet("prices set", ours)
    flopsheet("ledger backup", tmp_path / "copy.db")
    assert rate(flopsheet, "--db", tmp_path / "copy.db") == 1.25


@pytest.mark.parametrize("command", ["prices show", "prices clear team", f"estimate --learn off {RUN}"])
def test_a_mistyped_ledger_is_rejected(flopsheet, tmp_path, command):
    flopsheet(command, "--db", tmp_path / "typo.db").refused("typo.db")
    assert not (tmp_path / "typo.db").exists()


def test_old_files_are_migrated_once_and_reading_creates_no_ledger(flopsheet, user, tmp_path):
    folder = user("lead", team=("h100-sxm", 2), refreshed=("a10g", 5))
    assert (rate(flopsheet), rate(flopsheet, "--gpu a10g")) == (2, 5)
    assert not (tmp_path / "ledger.db").exists()

    flopsheet("ledger budget speech 100")
    assert "team.json now apply to everyone" in flopsheet("estimate", RUN).err
    assert flopsheet("estimate", RUN).err == ""
    user("member")
    assert (rate(flopsheet), rate(flopsheet, "--gpu a10g")) == (2, 5)

    flopsheet("prices clear team")
    user("lead")
    assert rate(flopsheet, "--gpu a10g") == 5
    assert rate(flopsheet) == SHIPPED
    assert (folder / "team.json").exists()


@pytest.mark.parametrize(("is_cleared", "expected"), [(False, 1.25), (True, SHIPPED)])
def test_a_members_old_file_does_not_override_the_team(flopsheet, user, ours, is_cleared, expected):
    flopsheet("prices set", ours)
    if is_cleared:
        flopsheet("prices clear team")
    folder = user("member", team=("h100-sxm", 9))

    first = flopsheet("estimate --json", RUN)

    assert first.json["usd_per_gpu_hour"] == expected
    assert f"flopsheet prices set {folder / 'team.json'}" in first.err
    flopsheet("prices set", folder / "team.json")
    assert rate(flopsheet) == 9


def test_a_damaged_old_file_is_named(flopsheet, user):
    (user("lead") / "team.json").write_text('{"offers": [')
    done = flopsheet("estimate --json", RUN)
    assert (done.json["usd_per_gpu_hour"], "team.json" in done.err) == (SHIPPED, True)


def test_a_damaged_list_is_named_and_can_be_set_again(flopsheet, ours, tmp_path):
    flopsheet("prices set", ours)
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as connection, connection:
        connection.execute("UPDATE price_lists SET document = '{'")
    assert "not in use" in flopsheet("estimate", RUN).err
    flopsheet("prices set", ours)
    assert (rate(flopsheet), flopsheet("estimate", RUN).err) == (1.25, "")


def test_undo_does_not_replace_a_later_change(tmp_path):
    database = Database(tmp_path / "ledger.db")
    first, _ = (
        updates.set_team_list(database, owner(), [OwnOffer(gpu="h100-sxm", on_demand=usd)], "ours.csv")
        for usd in (1, 2)
    )
    with pytest.raises(InputError, match="changed these prices since"):
        updates.undo(database, owner(), first)
    store.activate()
    assert estimate(Scenario(gpu_hours=1)).usd_per_gpu_hour == 2


def test_every_command_learns_from_the_same_ledger(flopsheet, tmp_path):
    run = "--params 1B --tokens 20B --gpus 8 --json"
    search = f"cheapest --deadline 90d --gpu h100 --capacity on-demand {run}"
    unaided = flopsheet("estimate", run).json["likely"]["cost_usd"]
    cheapest = flopsheet(search).json["plans"][0]["cost_usd"]
    flopsheet("estimate", run, "--save", tmp_path / "run.json")
    closed(store_on(path=tmp_path / "ledger.db"), ("COMPLETED", 2))

    learned = flopsheet("estimate", run).json["likely"]["cost_usd"]

    assert learned > 1.1 * unaided
    assert flopsheet(search).json["plans"][0]["cost_usd"] > 1.1 * cheapest
    assert flopsheet("estimate --learn off", run).json["likely"]["cost_usd"] == unaided
    saved = ("estimate --json --scenario", tmp_path / "run.json")
    assert flopsheet(*saved).json["likely"]["cost_usd"] == unaided
    assert flopsheet(*saved, "--learn on").json["likely"]["cost_usd"] == learned
