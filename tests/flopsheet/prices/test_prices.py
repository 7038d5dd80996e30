"""The real gpuhunt, against a catalog server on loopback."""

from datetime import date, timedelta

import pytest
from pytest import approx

from costcore import Scenario
from costcore.catalog import prices
from flopsheet.ledger.database import Database
from flopsheet.prices import store, updates
from flopsheet.state import links
from flopsheet.state.app_state import AppState
from flopsheet.team.actors import Actor, NotAllowedError
from tests.pages.driver import Visitor
from tests.price_server import HEADER, row

RUN = "--gpu-hours 100 --gpus 8"
TODAY = date.today().isoformat()


def rate(flopsheet, flags=""):
    return flopsheet("estimate --json", RUN, flags).json["usd_per_gpu_hour"]


def a10g(price):
    """Only AWS has this GPU, so its price is AWS's."""
    return row(price, gpu="A10G", memory=24)


def test_a_refresh_prices_runs_by_the_median_of_the_providers(flopsheet, price_server):
    before = rate(flopsheet)
    price_server.catalogs = {
        "aws": [
            row(48),
            row(64, location="west"),
            row(96, location="west", name="large"),
            row(16, spot=True),
        ],
        "lambdalabs": [row(2.5, count=1)],
        "nebius": [row(24)],
    }
    assert not price_server.asked

    refreshed = flopsheet("prices refresh --json")

    # AWS is the median of $6 and $8. With the 13 other dated offers, RunPod and Scaleway are in the middle.
    now = approx((3.29 + 3.8723) / 2)
    assert rate(flopsheet) == now
    assert rate(flopsheet, "--spot") / (2 / 7) == now
    assert {"gpu": "h100-sxm", "terms": "on_demand", "before_usd": before, "now_usd": now} in refreshed.json[
        "changes"
    ]
    # AWS's shipped T4 is still compared with its shipped H100.
    assert rate(flopsheet, "--gpu t4") / (0.978 / 6.88) == now
    offers = flopsheet("prices show --gpu h100 --json").json["offers"]
    (aws,) = [item for item in offers if item["tier"] == "refreshed" and item["provider"] == "AWS"]
    assert (aws["on_demand"], aws["as_of"], aws["source"]) == (7, TODAY, price_server.address)
    assert flopsheet("prices refresh --json").json["changes"] == []


@pytest.mark.parametrize(
    ("instance", "gpu"),
    [
        (row(1, 1, "H100", 80, name="NVIDIA H100 PCIe"), "h100-pcie"),
        (row(1, 1, "H100NVL", 94), "h100-nvl"),
        (row(1, 1, "A100", 40), "a100-sxm-40"),
        (row(1, 1, "A100", 80, name="Standard_NC24ads_A100_v4"), "a100-pcie-80"),
        (row(1, 1, "A6000", 48), "rtx-a6000"),
        (row(1, 1, "A10G", 22.35), "a10g"),
        (row(1, 1, "A10", 4), None),  # a sixth of a GPU
        (row(1, 1, "L40", 48), "l40"),  # not an L40S
        (row(1, 1, "H200NVL", 141), None),
        (row(1, 1, "v5p-8", 95), None),
        (row(1, 1, flags="gcp-dws-calendar-mode"), None),
        (row(0), None),
        (row("nan"), None),
    ],
)
def test_an_instance_counts_only_as_the_whole_gpu_that_it_is(flopsheet, monkeypatch, tmp_path, instance, gpu):
    monkeypatch.setenv("GPUHUNT_CATALOG_DIR", str(tmp_path))
    (tmp_path / "gcp.csv").write_text("\n".join([HEADER, instance, row(0.01, 1, "T4", 16)]))
    flopsheet("prices refresh")
    offers = flopsheet("prices show --json").json["offers"]
    refreshed = {offer["gpu"] for offer in offers if offer["tier"] == "refreshed"}
    assert refreshed - {"t4"} == ({gpu} if gpu else set())


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("silence", "timed out"),
        ("drip", "timed out"),
        ("error", "error 503"),
        ("web page", "not a catalog"),
        ("cut", "cut short"),
        ([], "empty"),
    ],
)
@pytest.mark.slow
def test_a_failed_refresh_leaves_the_old_prices(flopsheet, price_server, fault, words):
    price_server.catalogs = {"aws": [a10g(40)]}
    flopsheet("prices refresh")
    price_server.catalogs, price_server.others = {}, fault

    limit = "--timeout 2" if words == "timed out" else ""
    flopsheet("prices refresh", limit).refused(words)

    assert rate(flopsheet, "--gpu a10g") == 5


def test_a_provider_that_fails_keeps_its_own_old_prices(flopsheet, price_server):
    price_server.catalogs = {"aws": [a10g(40)], "gcp": [row(80)]}
    flopsheet("prices refresh")
    price_server.catalogs = {"aws": "cut", "gcp": [row(24)]}
    assert "cut short" in flopsheet("prices refresh --json").json["failures"]["AWS"]
    assert rate(flopsheet, "--gpu a10g") == 5


def test_providers_that_fail_a_first_refresh_keep_their_shipped_prices(flopsheet, price_server):
    price_server.catalogs, price_server.others = {"azure": [row(88.488)], "gcp": [row(80)]}, "error"
    assert "Warning: Kept the old prices for AWS" in flopsheet("prices refresh").out
    assert rate(flopsheet) == 3.8723


def test_the_teams_list_wins_until_it_is_cleared(flopsheet, price_server, tmp_path):
    (tmp_path / "ours.csv").write_text("gpu;price\nH100;1,25\n")
    assert flopsheet("prices set", tmp_path / "ours.csv").status == 0
    price_server.catalogs = {"aws": [row(40), a10g(16)]}
    flopsheet("prices refresh")

    assert (rate(flopsheet), rate(flopsheet, "--gpu a10g"), rate(flopsheet, "--price 9")) == (1.25, 2, 9)
    assert "the team's price list" in flopsheet("estimate", RUN).out
    plans = flopsheet(
        "cheapest --params 1B --tokens 10B --deadline 9d --gpu h100 --capacity on-demand --json"
    )
    assert plans.json["plans"][0]["usd_per_gpu_hour"] == 1.25
    flopsheet("prices clear team")
    assert rate(flopsheet) == approx((3.8723 + 3.9) / 2)


@pytest.mark.parametrize(("days", "is_old"), [(90, False), (91, True)])
def test_a_price_is_flagged_after_90_days_wherever_it_is_used(flopsheet, tmp_path, days, is_old):
    (tmp_path / "ours.csv").write_text(f"gpu,price,as_of\nh100,5,{date.today() - timedelta(days)}\n")
    flopsheet("prices set", tmp_path / "ours.csv")
    commands = [
        f"estimate {RUN}",
        f"review {RUN}",
        "cheapest --params 1B --tokens 10B --deadline 9d --gpu h100 --capacity on-demand",
        "prices show --gpu h100 --json",
    ]
    *outputs, shown = map(flopsheet, commands)
    assert ["over 90 days old" in item.out for item in outputs] == [is_old] * 3
    assert shown.json["prices"][0]["is_old"] is is_old
    assert ("over 90 days old" in Visitor().text) is is_old
    assert "days old" not in flopsheet("estimate --price 2", RUN).out


def test_a_saved_run_keeps_its_price_and_shows_its_cost_at_todays_price(flopsheet, price_server, tmp_path):
    price_server.catalogs = {"aws": [a10g(40)]}
    flopsheet("prices refresh")
    flopsheet("estimate --gpu a10g", RUN, "--save", tmp_path / "run.json")
    with prices.using(store.load(Database(tmp_path / "ledger.db")).book):
        token = links.to_token(AppState(run=Scenario(gpu_hours=100, gpus=8, gpu="a10g")))
    assert flopsheet("estimate --json --scenario", tmp_path / "run.json").json["at_todays_price"] is None
    price_server.catalogs = {"aws": [a10g(32)]}
    flopsheet("prices refresh")

    saved = flopsheet("estimate --json --scenario", tmp_path / "run.json").json
    assert (saved["likely"]["cost_usd"], saved["at_todays_price"]["cost_usd"]) == approx((500, 400))
    visitor = Visitor(token=token)
    assert visitor.figures["Likely cost"] == "$500"
    assert f"saved with a price of $5/GPU-hour (as of {TODAY})" in visitor.text
    assert "would cost $400 instead of $500" in visitor.text
    assert visitor.click("prices.today").figures["Likely cost"] == "$400"
    assert visitor.click("undo.replacement").figures["Likely cost"] == "$500"


def test_the_button_refreshes_for_every_visitor_and_can_be_undone(price_server):
    price_server.catalogs = {"aws": [row(40)]}
    lead, other = Visitor().tab("estimate", "Prices"), Visitor()
    before = other.figures["Likely cost"]
    assert not price_server.asked

    lead.click("prices.refresh")

    assert "This run pays $3.89/GPU-hour" in lead.text
    assert other.run().figures["Likely cost"] == lead.figures["Likely cost"] != before
    assert lead.click("undo.replacement").figures["Likely cost"] == before


def test_only_a_lead_of_every_project_sets_prices(price_server, tmp_path):
    with pytest.raises(NotAllowedError):
        updates.refresh(
            Database(tmp_path / "ledger.db"), Actor("a lead of one", projects=frozenset({"vision"}))
        )
    assert not price_server.asked


def test_a_teams_list_keeps_its_own_dates(flopsheet, tmp_path):
    (tmp_path / "ours.csv").write_text("gpu,price,as_of\nA100 80GB,1,2024-01-01\nh100,2,\n")
    flopsheet("prices set", tmp_path / "ours.csv")
    origins = [
        flopsheet("estimate --json --gpu", gpu, RUN).json["origins"]["price"] for gpu in ("a100", "h100")
    ]
    assert [item["date"] for item in origins] == ["2024-01-01", TODAY]
