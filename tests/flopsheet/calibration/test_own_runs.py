"""A team's finished runs correct later estimates. Expected factors are calculated from docs/method.md."""

import base64
import json
import math
import zlib

import numpy as np
import pytest
from pytest import approx

from costcore import Scenario, estimate, estimate_grid
from flopsheet.calibration.history import build_past_run, with_uploaded_runs
from flopsheet.calibration.scores import stored_scores
from flopsheet.requests.bills import closed_runs, load_bills
from flopsheet.requests.sent_requests import Outcome
from flopsheet.state import links
from tests.flopsheet.ledger.ledgers import load
from tests.flopsheet.requests.stores import request_of, store_on
from tests.pages.driver import Visitor
from tests.samples import EXAMPLES, SAMPLES

RUN = Scenario(params=1e9, tokens=1e10, gpus=8, price=2)
FLAGS = "--params 1B --tokens 10B --gpus 8 --price 2"
HOURS = estimate(RUN).likely.gpu_hours


def slower_run(factor, name="earlier", **changes):
    run = RUN.edit(**changes)
    return build_past_run(name, run, factor * estimate(run).likely.gpu_hours)


def factor(*past, run=RUN):
    return estimate(with_uploaded_runs(run, past)).likely.gpu_hours / estimate(run).likely.gpu_hours


@pytest.mark.parametrize(
    ("changes", "weight"),
    [
        ({}, 1),
        ({"gpu": "a100"}, 0.3),
        ({"params": 1e9 * math.exp(1.5)}, 1 / math.e),
        ({"params": 1e9 / math.exp(1.5), "gpu": "h200"}, 0.3 / math.e),
        ({"tokens": 1e10 * math.exp(3)}, 1 / math.e),
    ],
)
def test_a_past_run_is_weighted_by_its_similarity(changes, weight):
    assert factor(slower_run(2, **changes)) == approx(2 ** (weight / (weight + 0.2)), rel=1e-3)


def test_one_outlier_does_not_outweigh_three_runs_that_agree():
    plain_mean = (1.2**3 * 6) ** (1 / 4.2)
    assert 1.2 < factor(*[slower_run(1.2)] * 3, slower_run(6)) < 1.35 < 1.7 < plain_mean


def test_a_correction_applies_only_to_an_unmeasured_run_of_its_type():
    slow = slower_run(2)
    for changes in ({"learn": "off"}, {"mfu": 0.4}, {"tokens_per_second": 9000}, {"workload": "sft"}):
        assert factor(slow, run=RUN.edit(**changes)) == 1
    tuning = RUN.edit(workload="sft")
    assert factor(slower_run(2, workload="sft"), run=tuning) == approx(2 ** (1 / 1.2), rel=1e-3)


def test_a_correction_never_exceeds_the_peak_speed():
    assert estimate(with_uploaded_runs(RUN, [slower_run(0.06)] * 5)).mfu == approx(1)


def test_a_chart_shows_what_each_size_would_be_estimated_at():
    run, sizes = (
        with_uploaded_runs(RUN, [slower_run(2), slower_run(0.7, params=2e10)]),
        np.geomspace(1e8, 1e11, 7),
    )
    grid = estimate_grid(run, params=sizes)
    for end in ("likely", "high"):
        expected = [getattr(estimate(run.edit(params=size)), end).cost_usd for size in sizes]
        assert getattr(grid, end).cost_usd == approx(expected)


def test_the_calculation_lists_each_run_and_its_factors_multiply_to_the_correction():
    result = estimate(with_uploaded_runs(RUN, [slower_run(1.1, "mild"), slower_run(2, "slow")]))
    moves = [step for step in result.working if step.key == "past_run"]
    assert [step.source.split()[0] for step in moves] == ["slow", "mild"]
    product = math.prod(float(step.result.removesuffix("×")) for step in moves)
    assert product == approx(result.likely.gpu_hours / HOURS, rel=1e-3)


def test_published_runs_are_predicted_better_with_their_organizations_others():
    corrected = stored_scores()["helped"]
    uncorrected = stored_scores()["run"].where(lambda run: run in corrected.runs)
    assert len(corrected.predictions) == len(uncorrected.predictions) == 70
    assert corrected.median_error < min(0.161, 0.8 * uncorrected.median_error)
    assert corrected.coverage >= 0.8


def test_a_table_corrects_the_command_line_and_leaves_out_what_failed(flopsheet, tmp_path):
    table = tmp_path / "runs.csv"
    table.write_text(
        "Name;Size;Tokens;GPU;GPUs;GPU hours;State\n"
        f"ours;1B;10.000.000.000;H100 80GB;8;{2 * HOURS:.3f};Completed\n".replace(
            f"{2 * HOURS:.3f}", f"{2 * HOURS:.2f}".replace(".", ",")
        )
        + "crash;1B;10B;h100;8;1;failed\n"
    )
    done = flopsheet("estimate --json", FLAGS, "--history", table)
    assert done.json["likely"]["gpu_hours"] == approx(HOURS * 2 ** (1 / 1.2), rel=1e-3)
    assert "left out 1 run" in done.err
    assert flopsheet("estimate --json --learn off", FLAGS, "--history", table).json["correction"] == 1
    assert "since you gave a speed" in flopsheet("estimate --mfu 0.4", FLAGS, "--history", table).out


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("1B,10B,z9000,8,50", "not a GPU in the catalog"),
        ("1B,,h100,8,50", "is required"),
        ("1B,10B,h100,8,n/a", "is required"),
        ("1B,10B,h100,8,0.1", "Check the units"),
        ("7,10B,h100,8,500", "line 2"),
        ("1B,10B,h100,8,-5", "GPU-hours must be"),
    ],
)
def test_an_implausible_row_is_rejected(flopsheet, tmp_path, row, words):
    (tmp_path / "runs.csv").write_text(f"params_total,tokens,gpu,gpu_count,gpu_hours\n{row}\n")
    flopsheet("estimate", FLAGS, "--history", tmp_path / "runs.csv").refused("--history", "line 2", words)


def test_the_reference_table_is_read_whole(flopsheet):
    if not (table := SAMPLES.parent / "data" / "published_runs.csv").exists():
        pytest.skip("There is no reference folder beside the repository.")
    working = flopsheet("estimate --json", FLAGS, "--history", table).json["working"]
    assert sum(step["key"] == "past_run" for step in working) == 86


def closed(store, *jobs, outcome=None, run=RUN, gpu="h100", **fields):
    """Each job is a state, and its GPU-hours as a multiple of the estimate."""
    ticket = store.submit_and_approve(request_of(name="Baseline", project="llm", runs=[run], **fields))
    rows = [
        f"{ticket.id[1::2]}{day}|{state}|2026-03-0{day}T00:00:00|{round(share * HOURS * 3600 / 8)}|"
        f"gres/gpu:{gpu}=8|{ticket.tag}"
        for day, (state, share) in zip((1, 5), jobs, strict=False)
    ]
    if rows:
        load(
            store.ledger,
            "\n".join(["JobID|State|Start|ElapsedRaw|AllocTRES|Comment", *rows, ""]),
            price=2,
        )
    return store.close(ticket.id, outcome=outcome)


@pytest.mark.parametrize(
    ("jobs", "more", "miss"),
    [
        ([("COMPLETED", 1.5)], {}, 1.5),
        ([("FAILED", 0.7), ("COMPLETED", 1.5)], {}, 1.5),
        ([("TIMEOUT", 1), ("COMPLETED", 0.5)], {}, 1.5),
        ([("COMPLETED", 1.5)], {"run": RUN.edit(mfu=0.2)}, 1.5),
        ([("TIMEOUT", 1.5)], {"outcome": Outcome.FINISHED}, 1.5),
        ([("COMPLETED", 0.3)], {"outcome": Outcome.FINISHED}, 0.3),
        ([], {}, "imported yet"),
        ([("FAILED", 1)], {}, "not known to have completed"),
        ([("COMPLETED", 0.6), ("CANCELLED", 0.2)], {}, "not known to have completed"),
        ([("COMPLETED", 0.02)], {}, "may not be the planned work"),
        ([("FAILED", 0.9), ("COMPLETED", 0.1)], {"outcome": Outcome.FINISHED}, "look faster"),
        ([("FAILED", 0.55), ("COMPLETED", 0.45)], {}, "look faster"),
        ([("COMPLETED", 1)], {"outcome": Outcome.ABANDONED}, "was abandoned"),
        ([("COMPLETED", 1), ("COMPLETED", 1)], {"margin": 1}, "reruns"),
        ([("COMPLETED", 2)], {"gpu": "a100"}, "another GPU"),
        ([("COMPLETED", 1)], {"run": Scenario(gpu_hours=50, price=2)}, "no model"),
    ],
)
def test_only_a_request_that_did_its_planned_work_corrects_estimates(jobs, more, miss):
    store = store_on()
    ticket = closed(store, *jobs, **more)
    (bill,) = load_bills(store.ledger)
    assert ticket.spent_usd == approx(2 * HOURS * sum(share for _, share in jobs), abs=0.02)
    if isinstance(miss, str):
        assert (closed_runs(store.ledger), miss in bill.correction_sentence) == ([], True)
    else:
        assert bill.past.miss == approx(miss, rel=1e-3)


def test_a_closed_request_corrects_the_next_until_its_outcome_is_changed(flopsheet, tmp_path):
    db = tmp_path / "ledger.db"
    ticket = closed(store_on(path=db), ("COMPLETED", 2))
    commands = {
        "estimate": lambda output: output["likely"]["gpu_hours"],
        "request submit --project llm": lambda output: output["estimated_gpu_hours"],
    }

    def factors():
        return [
            hours(flopsheet(command, FLAGS, "--json --db", db).json) / HOURS
            for command, hours in commands.items()
        ]

    assert factors() == approx([2 ** (1 / 1.2)] * 2, rel=1e-3)
    for command in ("request submit", "review --learn on", "estimate --learn on"):
        assert "1 earlier run moves the estimate by +78.2%: Baseline" in flopsheet(command, FLAGS).out
    assert "it was abandoned" in flopsheet("request outcome", ticket.id, "abandoned --db", db).out
    assert factors() == approx([1, 1])


def test_a_link_gives_the_same_cost_with_any_ledger(tmp_path, monkeypatch):
    before = Visitor()
    plain = before.figures["Likely cost"]
    closed(store_on(path=tmp_path / "ledger.db"), ("COMPLETED", 2))

    member = Visitor()
    corrected = member.figures["Likely cost"]
    assert corrected != plain
    assert "Baseline" in member.text
    old_link = Visitor(app_state=before.app_state)
    assert old_link.figures["Likely cost"] == plain
    assert old_link.click("run.learn_more").figures["Likely cost"] == corrected
    assert old_link.set("run.learn", False).figures["Likely cost"] == plain
    assert Visitor(app_state=old_link.app_state).figures["Likely cost"] == plain
    assert member.set("examples.estimate", "Llama 2 7B").app_state.run.past_runs

    monkeypatch.setenv("FLOPSHEET_DB", str(tmp_path / "elsewhere.db"))
    assert (
        Visitor(
            token=links.to_token(Visitor(app_state=old_link.app_state).set("run.learn", True).app_state)
        ).figures["Likely cost"]
        == corrected
    )


def test_links_and_saved_files_hold_the_correction_but_not_the_names(flopsheet, tmp_path):
    db, saved = tmp_path / "ledger.db", tmp_path / "saved.json"
    closed(store_on(path=db), ("COMPLETED", 2))
    member = Visitor()
    assert "Baseline" in member.text
    token = member.app.query_params["s"]
    assert b"Baseline" not in zlib.decompress(base64.urlsafe_b64decode(token[2:] + "=="))
    reloaded = Visitor(token=token)
    assert (reloaded.figures, "run.learn_more" in reloaded.buttons) == (member.figures, False)

    flopsheet("estimate", FLAGS, "--db", db, "--save", saved)
    assert estimate(Scenario.from_json(saved.read_text())).correction == approx(2 ** (1 / 1.2), rel=1e-3)
    files = [saved, *(tmp_path / name for name in ("draft.json", "draft.md", "sent.json", "sent.md"))]
    flopsheet("review", FLAGS, "--db", db, "--save", files[1], "--memo", files[2])
    sent = flopsheet("request submit --project llm --json", FLAGS, "--db", db).json["id"]
    flopsheet("request show", sent, "--db", db, "--save", files[3], "--memo", files[4])
    assert [file.name for file in files if "Baseline" in file.read_text()] == []


def test_a_file_that_holds_names_still_opens_with_them():
    stored = json.loads(with_uploaded_runs(RUN, [slower_run(2)]).to_json())
    stored["past_runs"][0]["name"] = "Baseline"
    assert Scenario.from_json(json.dumps(stored)).past_runs[0].name == "Baseline"


def test_the_accuracy_page_compares_the_teams_estimates_with_its_bills(tmp_path):
    store = store_on(path=tmp_path / "ledger.db")
    closed(store, ("COMPLETED", 1.25))
    closed(store, ("FAILED", 0.1))
    visitor = Visitor("accuracy").tab("accuracy", "Your team's runs")
    assert (
        "On 1 finished request, the estimate missed the bill by a median 20%. Its range held 1"
        in visitor.text
    )
    assert [trace.name for trace in visitor.charts[0].data if trace.name] == [
        "In range",
        "Not known to have finished",
    ]

    visitor.upload("history", "runs.csv", (EXAMPLES / "runs.csv").read_bytes())
    assert len(visitor.app_state.run.past_runs) == 1 + 3
    assert len(visitor.click("history.clear").app_state.run.past_runs) == 1
