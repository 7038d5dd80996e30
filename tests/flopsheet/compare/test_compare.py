import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from costcore import InputError
from flopsheet.compare.curves import race
from flopsheet.compare.dominance import dominators
from flopsheet.compare.examples import ABC, FRONTIERS
from flopsheet.compare.frontier import compare
from flopsheet.compare.lifetime import cost, lifetime, relation
from flopsheet.compare.parts import Contract, Curve, CurveView, Option
from flopsheet.compare.readers.curves import read_curves
from flopsheet.compare.readers.methods import read_methods
from flopsheet.compare.report import gaps, study_report
from flopsheet.compare.study import Study
from tests.samples import EXAMPLES, SAMPLES, needs_samples


@pytest.mark.parametrize(
    ("example", "frontier", "dominated_by", "infeasible"),
    [
        ("Final run", "AB", {"C": "A"}, ""),
        ("At most 12 hours", "A", {}, "BC"),
        ("Quality above 81", "B", {}, "AC"),
        ("With search", "AB", {"C": "A"}, ""),
        ("Latency", "ABC", {}, ""),
        ("At most 50 ms", "AC", {}, "B"),
        ("U or V: fast", "V", {}, "U"),
        ("U or V: cheap", "U", {}, "V"),
    ],
)
def test_worked_frontiers(example, frontier, dominated_by, infeasible):
    found = compare(FRONTIERS[example]).as_dict()
    assert (found["frontier"], found["dominated_by"], found["infeasible"]) == (
        list(frontier),
        dominated_by,
        list(infeasible),
    )
    assert "best" not in found["claim"]


def test_b_buys_2_points_for_10_hours_and_search_adds_up():
    (step,) = compare(ABC).steps
    assert (step.name, step.values) == ("A to B", "10 / 2")
    assert compare(ABC, "search").values["Final run (GPU-h)"].tolist() == [15, 120, 15]


def test_a_changed_verdict_and_a_near_limit_are_said():
    assert compare(ABC).other_verdicts == []
    assert "the frontier is Plain" in compare(FRONTIERS["Search flips it"]).other_verdicts[0]
    assert "noise could decide it: A" in compare(ABC.with_limits("serving P95 (ms) <= 41")).warnings[0]


@given(
    st.integers(2, 4).flatmap(
        lambda axes: st.lists(st.tuples(*[st.integers(0, 4)] * axes), min_size=1, max_size=30)
    )
)
def test_dominance_against_brute_force_with_ties(rows):
    def beats(a, b):
        return a != b and all(x <= y for x, y in zip(a, b, strict=True))

    found = dominators(np.array(rows, dtype=float))
    for row, by in zip(rows, found, strict=True):
        assert (by >= 0) == any(beats(other, row) for other in rows)
        assert by < 0 or (beats(rows[by], row) and found[by] < 0)


def test_the_command(flopsheet, tmp_path):
    axes = "--json --max quality --min FINAL_GPU_HOURS"
    assert (
        flopsheet("compare", EXAMPLES / "methods.csv", axes, "--limit latency_ms<50").json.items()
        >= {"frontier": ["A"], "dominated": ["C"], "infeasible": ["B"]}.items()
    )
    (tmp_path / "m.csv").write_text(
        "id,name,quality,final_gpu_hours\n1,twin,80,10\n2,other twin,80,10\n3,unknown,99,\n"
    )
    found = flopsheet("compare", tmp_path / "m.csv", axes).json
    assert (found["frontier"], found["incomplete"]) == (["twin", "other twin"], ["unknown"])
    (tmp_path / "study.json").write_text(FRONTIERS["Search flips it"].to_json())
    assert flopsheet(
        "compare --json --boundary search", tmp_path / "study.json", "--report", tmp_path / "r.md"
    ).json["frontier"] == ["Plain"]
    assert "Gaps in the contract" in (tmp_path / "r.md").read_text(encoding="utf-8")
    for options, words in (
        ("--max quality", "two axes"),
        ("--max quality --min speed", "no column 'speed'"),
        (f"{axes} --limit x=3", "latency<=50"),
        ("--max quality --min name", "line 2"),
    ):
        flopsheet("compare", tmp_path / "m.csv", options).refused(words)


def test_e_wins_the_85_percent_target_only():
    found = race(ABC)
    assert [(name, 60 * hours) for name, _, hours in found.results] == [("D", approx(100)), ("E", approx(80))]
    assert found.leader_at_budget[0] == "D"
    assert [(each.leader, each.overtaken) for each in found.crossings] == [("D", "E")]
    assert race(ABC.edit(curve_view=ABC.curve_view.edit(target=88))).rows[1][2] == "not reached"


def curves(*ys, view=None, **rates):
    made = [Curve.through(dict(enumerate(y)), name=f"m{place}", **rates) for place, y in enumerate(ys)]
    return race(Study(curves=made, curve_view=view or CurveView()))


def test_every_crossing_is_found_and_a_touch_is_none():
    assert [each.amount for each in curves([0, 2, 0, 2], [1, 1, 1, 1]).crossings] == [0.5, 1.5, 2.5]
    assert curves([0, 1, 0], [1, 1, 1]).crossings == []
    assert [each.amount for each in curves([0, 1, 2], [1, 1, 1]).crossings] == [1]


def test_a_falling_metric_and_a_budget_past_the_end():
    found = curves([4, 2, 1], [4, 3], view=CurveView(direction="min", target=3, budget=2))
    assert found.results == [("m0", 1, 0.5), ("m1", None, 1)]


@pytest.mark.parametrize(
    ("resource", "end"), [("tokens", 200), ("flops", 2e9), ("wall_hours", 1), ("gpu_hours", 4), ("usd", 12)]
)
def test_each_axis(resource, end):
    rates = {"tokens_per_step": 100, "flops_per_step": 1e9, "seconds_per_step": 1800, "gpus": 4, "price": 3}
    assert curves([1, 2, 3], view=CurveView(resource=resource), **rates).budget == end


def test_what_an_axis_lacks_is_asked_for():
    with pytest.raises(InputError, match="give its GPU count"):
        curves([1, 2], view=CurveView(resource="gpu_hours"), resource="wall_hours")


def test_unfair_comparisons_are_warned_of():
    first, second = ABC.curves
    unfair = ABC.edit(
        curves=[first.edit(padding=0), second.edit(padding=0.4, search_gpu_hours=90)], curve_view=CurveView()
    )
    text = " ".join(race(unfair).warnings)
    assert all(
        words in text
        for words in ("65.5k to 131k tokens", "FLOPs", "Padding differs", "Search budgets differ")
    )
    assert race(ABC).warnings == []


def test_lifetime_cost():
    found = lifetime(ABC)
    assert found.switches == approx([200_000])
    assert cost(ABC.options[0], 200_000) == approx(700)
    assert [option.name for option in found.cheapest(199_999)] == ["Off the shelf"]
    assert "No option wins" in found.sentence
    assert "Distilled is cheapest across" in lifetime(ABC.edit(demand={"low": 3e5, "high": 1e6})).sentence
    assert lifetime(ABC, infeasible=["Distilled"]).switches == []
    plain = Option(name="x", fixed=1, per_request=1)
    assert "identical" in relation(plain, plain.edit(name="y"))
    assert relation(plain.edit(name="y", fixed=2), plain) == "x is always cheaper than y"


def test_the_report_lists_gaps_and_owes_serving_conditions_only_for_serving():
    training = ABC.edit(
        options=(), contract=Contract(**dict.fromkeys(list(Contract.model_fields)[1:-1], "<b>stated</b>"))
    )
    assert gaps(training) == ["Unit"]
    assert gaps(training.with_limits("Serving p95 (ms)<50")) == ["Unit", "Serving conditions"]
    assert "&lt;b&gt;stated" in study_report(training).html()
    assert "counting the final run only" in study_report(training).lead


def result(name):
    return (SAMPLES / "results" / name).read_bytes(), name


@needs_samples
def test_sample_trainer_states():
    train, evaluation = read_curves(*result("hf_trainer_state_checkpoint.json"))
    assert (len(train.x), train.x[-1], train.y[-1], train.seconds_per_step) == (8, 4000, 3.9725, None)
    assert (len(evaluation.x), min(evaluation.y), 4000 * train.flops_per_step) == (
        4,
        3.975112199783325,
        approx(6.3162e15, rel=1e-4),
    )
    (train,) = read_curves(*result("hf_trainer_state_finished.json"))
    assert (len(train.x), train.y[-1], 25_800 * train.seconds_per_step) == (51, 0.1636, approx(5938.5496))


@needs_samples
def test_sample_tracker_exports():
    found = read_curves(*result("wandb_chart_curves.csv"))
    assert [len(curve.x) for curve in found] == [51, 57, 166, 150, 128, 386, 118, 128]
    assert [curve.y[-1] for curve in found] == approx(
        [3.7748, 3.8689, 12.2328, 4.2385, 6.9626, 3.2849, 3.3651, 6.898], abs=5e-5
    )
    runs = read_methods(*result("wandb_runs_metrics.csv"))
    assert len(set(runs.names)) == 54
    for dataset, top in {"CiteSeer": 0.786, "Cora": 0.86, "PubMed": 0.883}.items():
        assert max(
            value
            for name, value in zip(runs.names, runs.columns["best_test_acc"], strict=True)
            if name.startswith(dataset)
        ) == approx(top)
    mlflow = read_methods((SAMPLES / "usage" / "mlflow_ui_runs.csv").read_bytes(), "mlflow")
    assert (mlflow.names[0], 3600 * sum(mlflow.columns["Duration (hours)"])) == (
        "ridge_reg_test",
        approx(18.6),
    )


def test_long_tables_and_a_trainer_state_with_nan():
    long = read_curves("method;minutes;accuracy\nD;0;50\nE;30;70,5\nD;60;80\n", "t")
    assert [(each.name, each.resource, each.x, each.y) for each in long] == [
        ("D", "wall_hours", (0, 1), (50, 80)),
        ("E", "wall_hours", (0.5,), (70.5,)),
    ]
    history = read_curves(
        "Run,Run ID,metric,step,timestamp,value\nr,a1,loss,0,1700000000,2\nr,a1,acc,0,1700000000,'-0.5\n", "t"
    )
    assert [(each.metric, each.y) for each in history] == [("loss", (2,)), ("acc", (-0.5,))]
    state = {
        "global_step": 2,
        "log_history": [
            {"step": 1, "loss": 3.0},
            {"step": 2, "loss": float("nan")},
            {"step": 2, "train_loss": 9},
        ],
    }
    assert [each.y for each in read_curves(json.dumps(state), "t")] == [(3,)]


@pytest.mark.parametrize(
    "text",
    [
        "method,step,loss\nD,1,3\nD,2,2\nE,1,4\nE,2,1\nTotal,6,10\n",
        "Step,D - loss,E - loss,Notes\n1,3,4,checked\n2,2,1,checked\n",
        "step,D,E,remark\n1,3,4,\n2,2,1,restarted here\n",
    ],
)
def test_totals_and_notes_are_not_curves(text):
    assert [(each.name, each.x, each.y) for each in read_curves(text, "t")] == [
        ("D", (1, 2), (3, 2)),
        ("E", (1, 2), (4, 1)),
    ]


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("Step,D - loss,E - loss\n1,3,4 min\n2,2,1 min\n", "t.csv", "line 2, column 'E - loss'"),
        ('// note\n{"log_history": []}', "t.json", "line 1, column 1: not valid JSON"),
        ("[1]", "t.json", "no log_history"),
    ],
)
def test_an_unreadable_curve_is_refused_with_its_cause(text, name, cause):
    with pytest.raises(InputError, match=cause):
        read_curves(text, name)
