import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from costcore import InputError
from flopsheet.compare.curves import compare_curves
from flopsheet.compare.dominance import find_dominators
from flopsheet.compare.examples import DEFAULT_STUDY, FRONTIERS
from flopsheet.compare.frontier import compare
from flopsheet.compare.lifetime import compare_lifetime_costs, describe_break_even
from flopsheet.compare.parts import Contract, Curve, CurveView, Option
from flopsheet.compare.readers.curves import read_curves
from flopsheet.compare.readers.methods import read_study
from flopsheet.compare.report import contract_gaps, study_report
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
def test_example_frontiers(example, frontier, dominated_by, infeasible):
    result = compare(FRONTIERS[example]).as_dict()
    assert (result["frontier"], result["dominated_by"], result["infeasible"]) == (
        list(frontier),
        dominated_by,
        list(infeasible),
    )
    assert "best" not in result["claim"]


def test_b_buys_2_points_for_10_hours_and_search_adds_up():
    (step,) = compare(DEFAULT_STUDY).tradeoffs
    assert (step.name, step.values) == ("A to B", "10 / 2")
    assert compare(DEFAULT_STUDY, "search").values["Final run (GPU-h)"].tolist() == [15, 120, 15]


def test_warnings_for_another_boundary_and_for_a_near_limit():
    assert compare(DEFAULT_STUDY).warnings == []
    assert "the frontier is Plain" in compare(FRONTIERS["Search flips it"]).warnings[0]
    assert compare(DEFAULT_STUDY.with_limits("serving P95 (ms) <= 41")).warnings[0].endswith(": A.")


@given(
    st.integers(2, 4).flatmap(
        lambda axes: st.lists(st.tuples(*[st.integers(0, 4)] * axes), min_size=1, max_size=30)
    )
)
def test_dominance_against_brute_force_with_ties(rows):
    def beats(a, b):
        return a != b and all(x <= y for x, y in zip(a, b, strict=True))

    result = find_dominators(np.array(rows, dtype=float))
    for row, by in zip(rows, result, strict=True):
        assert (by >= 0) == any(beats(other, row) for other in rows)
        assert by < 0 or (beats(rows[by], row) and result[by] < 0)


def test_the_command(flopsheet, tmp_path):
    axes = "--json --max quality --min FINAL_GPU_HOURS"
    assert (
        flopsheet("compare", EXAMPLES / "methods.csv", axes, "--limit latency_ms<50").json.items()
        >= {"frontier": ["A"], "dominated": ["C"], "infeasible": ["B"]}.items()
    )
    (tmp_path / "m.csv").write_text(
        "id,name,quality,final_gpu_hours\n1,twin,80,10\n2,other twin,80,10\n3,unknown,99,\n"
    )
    result = flopsheet("compare", tmp_path / "m.csv", axes).json
    assert (result["frontier"], result["incomplete"]) == (["twin", "other twin"], ["unknown"])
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
    comparison = compare_curves(DEFAULT_STUDY)
    assert [60 * hours for hours in comparison.amounts] == approx([100, 80])
    assert (comparison.best_at_budget.name, comparison.first_to_target.name) == ("D", "E")
    assert [crossing.description for crossing in comparison.crossings] == ["D overtakes E"]
    assert (
        compare_curves(DEFAULT_STUDY.edit(curve_view=DEFAULT_STUDY.curve_view.edit(target=88))).amounts[1]
        is None
    )


def compare_lines(*ys, view=None, **rates):
    curves = [Curve.build(name=f"m{index}", x=range(len(y)), y=y, **rates) for index, y in enumerate(ys)]
    return compare_curves(Study(curves=curves, curve_view=view or CurveView()))


def test_every_crossing_is_found_and_touching_is_not_crossing():
    assert [crossing.amount for crossing in compare_lines([0, 2, 0, 2], [1, 1, 1, 1]).crossings] == [
        0.5,
        1.5,
        2.5,
    ]
    assert compare_lines([0, 1, 0], [1, 1, 1]).crossings == []
    assert [crossing.amount for crossing in compare_lines([0, 1, 2], [1, 1, 1]).crossings] == [1]


def test_a_falling_metric_and_a_budget_past_the_end():
    result = compare_lines([4, 2, 1], [4, 3], view=CurveView(direction="min", target=3, budget=2))
    assert (result.qualities, result.amounts) == ([1, None], [0.5, 1])


@pytest.mark.parametrize(
    ("resource", "end"), [("tokens", 200), ("flops", 2e9), ("wall_hours", 1), ("gpu_hours", 4), ("usd", 12)]
)
def test_each_axis(resource, end):
    rates = {"tokens_per_step": 100, "flops_per_step": 1e9, "seconds_per_step": 1800, "gpus": 4, "price": 3}
    assert compare_lines([1, 2, 3], view=CurveView(resource=resource), **rates).budget == end


def test_a_missing_rate_is_named():
    with pytest.raises(InputError, match="GPU count"):
        compare_lines([1, 2], view=CurveView(resource="gpu_hours"), resource="wall_hours")


def test_unfair_comparisons_are_warned_of():
    first, second = DEFAULT_STUDY.curves
    unfair = DEFAULT_STUDY.edit(
        curves=[first.edit(padding=0), second.edit(padding=0.4, search_gpu_hours=90)], curve_view=CurveView()
    )
    text = " ".join(compare_curves(unfair).warnings)
    assert all(
        words in text
        for words in ("65.5k to 131k tokens", "FLOPs", "Padding differs", "Search budgets differ")
    )
    assert compare_curves(DEFAULT_STUDY).warnings == []


def test_lifetime_cost():
    costs = compare_lifetime_costs(DEFAULT_STUDY)
    assert [change.requests for change in costs.break_evens_in_range] == approx([200_000])
    assert DEFAULT_STUDY.options[0].cost_usd(200_000) == approx(700)
    assert [option.name for option in costs.cheapest(199_999)] == ["Off the shelf"]
    assert "No option wins" in costs.sentence
    for low in (2e5, 3e5):
        assert (
            "Distilled is cheapest across"
            in compare_lifetime_costs(DEFAULT_STUDY.edit(demand={"low": low, "high": 1e6})).sentence
        )
    plain = Option(name="x", fixed=1, per_request=1)
    assert "identical" in describe_break_even(plain, plain.edit(name="y"))
    assert describe_break_even(plain.edit(name="y", fixed=2), plain) == "x is always cheaper than y"


def test_an_option_named_like_an_infeasible_method_is_excluded():
    costs = compare_lifetime_costs(
        DEFAULT_STUDY.edit(methods=["Distilled", "B", "C"]).with_limits("Quality > 81")
    )
    assert (costs.excluded, costs.break_evens) == (["Distilled"], [])


def test_serving_conditions_are_a_gap_only_if_serving_is_compared():
    training = DEFAULT_STUDY.edit(
        options=(), contract=Contract(**dict.fromkeys(list(Contract.model_fields)[1:-1], "<b>stated</b>"))
    )
    assert contract_gaps(training) == ["Unit"]
    assert contract_gaps(training.with_limits("Serving p95 (ms)<50")) == ["Unit", "Serving conditions"]
    assert "&lt;b&gt;stated" in study_report(training).html()
    assert "counting the final run only" in study_report(training).lead


def sample_file(name):
    return (SAMPLES / "results" / name).read_bytes(), name


@needs_samples
def test_sample_trainer_states():
    train, evaluation = read_curves(*sample_file("hf_trainer_state_checkpoint.json"))
    assert (len(train.x), train.x[-1], train.y[-1], train.seconds_per_step) == (8, 4000, 3.9725, None)
    assert (len(evaluation.x), min(evaluation.y), 4000 * train.flops_per_step) == (
        4,
        3.975112199783325,
        approx(6.3162e15, rel=1e-4),
    )
    (train,) = read_curves(*sample_file("hf_trainer_state_finished.json"))
    assert (len(train.x), train.y[-1], 25_800 * train.seconds_per_step) == (51, 0.1636, approx(5938.5496))


@needs_samples
def test_sample_tracker_exports():
    result = read_curves(*sample_file("wandb_chart_curves.csv"))
    assert [len(curve.x) for curve in result] == [51, 57, 166, 150, 128, 386, 118, 128]
    assert [curve.y[-1] for curve in result] == approx(
        [3.7748, 3.8689, 12.2328, 4.2385, 6.9626, 3.2849, 3.3651, 6.898], abs=5e-5
    )
    runs = read_study(*sample_file("wandb_runs_metrics.csv"))
    assert len(set(runs.methods)) == 54
    for dataset, top in {"CiteSeer": 0.786, "Cora": 0.86, "PubMed": 0.883}.items():
        assert max(
            value
            for name, value in zip(runs.methods, runs.columns["best_test_acc"], strict=True)
            if name.startswith(dataset)
        ) == approx(top)
    mlflow = read_study((SAMPLES / "usage" / "mlflow_ui_runs.csv").read_bytes(), "mlflow")
    assert (mlflow.methods[0], 3600 * sum(mlflow.columns["Duration (hours)"])) == (
        "ridge_reg_test",
        approx(18.6),
    )


def test_long_tables_and_a_trainer_state_with_nan():
    long = read_curves("method;minutes;accuracy\nD;0;50\nE;30;70,5\nD;60;80\n", "t")
    assert [(curve.name, curve.resource, curve.x, curve.y) for curve in long] == [
        ("D", "wall_hours", (0, 1), (50, 80)),
        ("E", "wall_hours", (0.5,), (70.5,)),
    ]
    history = read_curves(
        "Run,Run ID,metric,step,timestamp,value\nr,a1,loss,0,1700000000,2\nr,a1,acc,0,1700000000,'-0.5\n", "t"
    )
    assert [(curve.metric, curve.y) for curve in history] == [("loss", (2,)), ("acc", (-0.5,))]
    state = {
        "global_step": 2,
        "log_history": [
            {"step": 1, "loss": 3.0},
            {"step": 2, "loss": float("nan")},
            {"step": 2, "train_loss": 9},
        ],
    }
    assert [curve.y for curve in read_curves(json.dumps(state), "t")] == [(3,)]


@pytest.mark.parametrize(
    "text",
    [
        "method,step,loss\nD,1,3\nD,2,2\nE,1,4\nE,2,1\nTotal,6,10\n",
        "Step,D - loss,E - loss,Notes\n1,3,4,checked\n2,2,1,checked\n",
        "step,D,E,remark\n1,3,4,\n2,2,1,restarted here\n",
    ],
)
def test_totals_and_notes_are_not_curves(text):
    assert [(curve.name, curve.x, curve.y) for curve in read_curves(text, "t")] == [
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
def test_an_unreadable_curve_is_rejected_with_its_cause(text, name, cause):
    with pytest.raises(InputError, match=cause):
        read_curves(text, name)
