import pytest
from pytest import approx

from costcore import Scenario
from costcore.planning.plan import Stage
from flopsheet.ledger.ledger import Ledger
from flopsheet.plans.request_files import request_from_file
from flopsheet.requests.drafts import review_in
from flopsheet.requests.memo import build_memo
from flopsheet.requests.request import Request
from flopsheet.requests.reviews import review
from flopsheet.state import examples, links
from flopsheet.state.request_sources import request_from_link
from tests.flopsheet.requests.stores import request_of
from tests.samples import EXAMPLES

RUN = "review --json --params 7B --tokens 200B --price 2 --gpus"
BLOCKING = {"over_budget", "does_not_fit", "mfu_implausible"}


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("64 --budget 1000", "over_budget"),
        ("1", "does_not_fit"),
        ("64 --mfu 90%", "mfu_implausible"),
        ("64 --mfu 15%", "mfu_low"),
        ("8192 --seq-len 256 --batch-sequences 8192", "oversized"),
        ("8192 --seq-len 256 --batch-sequences 8192 --mfu 40%", "oversized"),
        ("16 --seq-len 65536 --batch-sequences 8", "few_sequences"),
        ("64 --requested-gpu-hours 1000", "request_mismatch"),
        ("64 --deadline 5d", "deadline_at_risk"),
        ("64 --capacity spot --checkpoint-every 2d", "spot_risky"),
        ("64 --payoff-usd 50k --payoff-probability 10%", "poor_payoff"),
    ],
)
def test_each_finding_stands_alone_and_right_sizing_resolves_it(flopsheet, options, code):
    outcome = flopsheet(RUN, options, "--rerun-allowance 10%")
    (finding,) = (finding for finding in outcome.json["findings"] if finding["code"] != "pilot_first")
    assert (finding["code"], finding["severity"]) == (code, "blocking" if code in BLOCKING else "warning")
    assert outcome.status == (code in BLOCKING)
    if code not in ("over_budget", "poor_payoff", "few_sequences"):
        assert review(Request.build(**outcome.json["right_sized"])).findings == []


def test_a_sound_request_gets_only_the_note_about_search(flopsheet):
    result = flopsheet(
        RUN, "64 --budget 1M --deadline 30d --tokens-per-second 8000 --requested-gpu-hours 7500"
    ).json
    assert [(finding["code"], finding["severity"]) for finding in result["findings"]] == [
        ("no_search_allowance", "note")
    ]
    assert result["right_sized"] is None


def test_the_hours_asked_for_count_against_the_budget():
    result = review(request_of(runs=[Scenario(gpu_hours=100, price=2)], requested_gpu_hours=1000, budget=500))
    assert [finding.code for finding in result.findings] == ["over_budget", "request_mismatch"]
    assert (result.proposal.saving_usd, result.proposal.still_blocked) == (1800, [])


def test_right_sizing_is_measured_from_the_amount_that_was_asked_for():
    """300 of the 1,000 GPU-hours that it needs, at $2.50."""
    proposal = review(
        request_of(runs=[Scenario(gpu_hours=1000, price=2.5)], requested_gpu_hours=300)
    ).proposal
    assert proposal.saving_usd == -1750
    assert proposal.sentence.startswith("Right-sized, it asks for $2,500, which is $1,750 more")


def test_the_right_sized_amount_is_shown_to_the_cent():
    """1,000 and 300 GPU-hours at $12.3456."""
    request = request_of(runs=[Scenario(gpu_hours=1000, price=12.3456)], requested_gpu_hours=300)
    assert "asks for $12,345.60, which is $8,641.92 more" in review(request).proposal.sentence


def test_a_sweep_is_trimmed_to_the_ledgers_ceiling():
    ledger = Ledger()
    ledger.set_ceiling("llm", 300)
    result = review_in(ledger, request_of(project="LLM", sweeps=examples.DEFAULT_STATE.sweeps, budget=5000))
    assert (result.budget_usd, result.proposal.priced.cost_usd, result.proposal.saving_usd) == (300, 288, 432)


def test_spot_is_priced_as_spot():
    run = Scenario(params=1e9, tokens=1e10, gpu="a100")
    on_demand, spot = (
        review(request_of(runs=[run]).on(terms)).priced.cost_usd for terms in ("on_demand", "spot")
    )
    assert spot < 0.7 * on_demand


def test_files_links_and_memos(flopsheet, tmp_path):
    from_file = flopsheet("review", EXAMPLES / "request.json", "--json --memo", tmp_path / "memo.html").json
    request = Request.from_json((EXAMPLES / "request.json").read_bytes())
    link = f"http://127.0.0.1:8501/review?s={links.to_token(examples.DEFAULT_STATE.edit(request=request))}"
    assert flopsheet("review --json", link, "--memo", tmp_path / "memo.md").json == from_file
    for name in ("memo.html", "memo.md"):
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert all(words in text for words in ("80% range", "Findings", "Assumptions", "Sources"))
    assert flopsheet("review", EXAMPLES / "request.json", "--budget 10").status == 1
    assert flopsheet("review", EXAMPLES / "scenario.json").status == 0
    flopsheet("estimate --scenario", EXAMPLES / "request.json").refused("'request' file")
    flopsheet("review").refused("Give a request")


def test_users_text_stays_text_in_a_memo():
    hostile = '<script>x</script><img src="http://127.0.0.1/i"> ![i](u) | $1 $2'
    report = build_memo(
        review(
            examples.REQUEST.edit(
                name=hostile,
                project=hostile,
                stages=[Stage(name=hostile, run=examples.REQUEST.stages[0].run)],
            )
        ),
    )
    assert not any(tag in report.html() for tag in ("<script", "<img", "<link", "url("))
    assert not any(mark in report.markdown() for mark in (" <img", "><img", "![i](", " $1"))


def test_a_bare_run_is_named_alike_from_a_file_and_a_link():
    run = Scenario(params=7e9, tokens=2e11, price=2)
    link = links.to_address("", examples.DEFAULT_STATE.edit(run=run))
    requests = (request_from_file(run.to_json(), "run.json"), request_from_link(f"http://127.0.0.1/{link}"))
    assert [request.name for request in requests] == ["Train 7B parameters on 200B tokens"] * 2


def test_a_saved_spot_request_outlives_a_price_update(flopsheet, tmp_path, raise_prices):
    file = tmp_path / "request.json"
    saved = flopsheet(
        "review --json --params 7B --tokens 200B --gpu a100 --gpus 64 --capacity spot --save", file
    )
    raise_prices()
    assert flopsheet("review --json", file).json["cost_usd"] == saved.json["cost_usd"]
    assert saved.json["cost_usd"] / saved.json["gpu_hours"] == approx(0.732987)


def test_switching_a_requests_capacity_keeps_a_typed_price_with_its_terms():
    request = request_of(runs=[Scenario(params=7e9, tokens=2e11, gpu="a100", price=3)]).on("spot")
    prices = [
        review(capacity).priced.runs[0].usd_per_gpu_hour for capacity in (request, request.on("on_demand"))
    ]
    assert prices == [approx(0.732987), 3]


def test_the_capacity_flag_moves_a_saved_requests_runs_as_the_page_does(flopsheet, tmp_path):
    run, file = Scenario(gpu_hours=100, gpus=8, price=2), tmp_path / "request.json"
    file.write_text(request_of(runs=[run]).on("spot").to_json())
    assert flopsheet("review", file, "--capacity On-Demand --json").json["cost_usd"] == 200
    on_spot = flopsheet("review", file, "--json").json["cost_usd"]
    file.write_text(request_of(runs=[run]).to_json())
    assert flopsheet("review", file, "--capacity spot --json").json["cost_usd"] == on_spot > 109
