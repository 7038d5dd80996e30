"""A user's tables, curves and costs are read correctly, and are never mixed up with example data."""

import json

import pytest
from pytest import approx

from costcore import InputError
from costcore.base.example_data import EXAMPLE_PREFIX
from flopsheet.compare.column_names import default_axes, guess_meaning
from flopsheet.compare.curves import compare_curves
from flopsheet.compare.examples import DEFAULT_STUDY, FRONTIERS
from flopsheet.compare.frontier import compare
from flopsheet.compare.lifetime import compare_lifetime_costs
from flopsheet.compare.parts import Contract, Curve, Option
from flopsheet.compare.readers.curves import read_curves
from flopsheet.compare.readers.methods import read_study
from flopsheet.compare.report import study_report
from flopsheet.compare.study import Study
from flopsheet.files.conventions import ResultConventions
from flopsheet.files.questions import Question
from tests.samples import ROOT, SAMPLES, needs_samples

P95 = (
    "method,accuracy,p95_ms,train_cost_usd\nLarge,91,120,900\nBase,89,45,300\nSlow,88,50,350\nTiny,84,9,180\n"
)
UNITS = "method,accuracy,cost,latency\nA,91.2%,$900,0.12 s\nB,89.5%,$300,45\u00a0ms\nC,87%,$150,22ms\n"
SEEDS = "method,seed,step,accuracy\nX,0,100,50\nX,0,200,80\nX,1,100,48\nX,1,200,60\n"
SEEDS += "Y,0,100,55\nY,0,200,66\nY,1,100,57\nY,1,200,68\n"
OWN_CURVES = [Curve(name="Mine", x=(0, 10), y=(1, 2))]
OWN_OPTIONS = [Option(name="Mine", fixed=1, per_request=1)]


def uploaded(text, onto=DEFAULT_STUDY):
    return onto.with_file(read_study(text, "mine.csv"))


@pytest.mark.parametrize(
    ("study", "section"),
    [
        (uploaded(P95), "Methods"),
        (DEFAULT_STUDY.edit(curves=OWN_CURVES, curve_view={}), "Learning curves"),
        (DEFAULT_STUDY.edit(options=OWN_OPTIONS), "Lifetime cost"),
    ],
)
def test_a_report_of_user_data_has_no_example_data(study, section):
    report = study_report(study)
    assert [item.heading for item in report.sections] == [
        section,
        "Resource contract",
        "Gaps in the contract",
    ]
    assert "example" not in report.markdown().lower()
    assert "Distilled" not in study.without_examples.to_json()


def test_example_data_is_labeled_under_any_title():
    report = study_report(DEFAULT_STUDY.edit(title="Our results"))
    methods, curves, costs, *_ = report.sections
    texts = (
        report.lead,
        methods.heading,
        curves.paragraphs[0],
        costs.paragraphs[0],
        compare(DEFAULT_STUDY).sentence,
    )
    assert all(text.startswith(EXAMPLE_PREFIX) for text in texts)
    assert all(compare(item).as_dict()["invented"] == list(item.methods) for item in FRONTIERS.values())


def test_example_rows_among_user_rows_are_named():
    mixed = DEFAULT_STUDY.edit(options=[*DEFAULT_STUDY.options, *OWN_OPTIONS])
    assert study_report(mixed).lead.startswith("Partly example data (Distilled and Off the shelf): ")


def test_an_upload_drops_example_limits_and_rescales_user_limits():
    table = "method,Quality,Final run (GPU-h)\nP,{},1\nQ,{},2\n"
    assert uploaded(table.format(70, 90), FRONTIERS["Quality above 81"]).limits == ()
    own = uploaded(table.format(70, 90)).with_limits("quality >= 80%")
    assert [limit.value for limit in uploaded(table.format(0.7, 0.9), own).limits] == [0.8]


def test_an_example_or_a_file_replaces_the_table_alone():
    own = uploaded(P95).edit(title="Ours", contract=Contract(unit="ms"), curves=OWN_CURVES)
    for after in (own.with_methods_from(FRONTIERS["At most 50 ms"]), uploaded(UNITS, own)):
        assert (after.title, after.contract.unit, after.curves) == ("Ours", "ms", own.curves)


def test_format_1_stored_its_examples_unmarked():
    stored = json.loads((ROOT / "tests/stored/v1/study.json").read_text(encoding="utf-8"))
    stored["columns"]["Quality"][0] = 60
    study = Study.from_json(json.dumps(stored))
    assert study.invented_methods == (False, True, True)
    assert all(item.invented for item in (*study.curves, *study.options))
    stored["columns"]["Mine"] = [1, 2, 3]
    assert Study.from_json(json.dumps(stored)).invented_methods == (False, True, True)


def test_latency_is_minimized_by_default():
    result = compare(uploaded(P95))
    assert result.sentence.startswith(
        "Large, Base and Tiny are on the frontier of higher accuracy and lower p95_ms"
    )


@pytest.mark.parametrize(
    ("direction", "names"),
    [
        (
            "min",
            "p99 ttft_ms eval/loss WER peak_mem_gb Params(M) kWh accuracy_loss timeToAccuracy usd_per_hour"
            " batch_time time_per_batch cost_per_trial train/batch_loss p95ms wall_s"
            " Speed(ms) toxicity_score cost_per_token sec/step step_sec",
        ),
        (
            "max",
            "top1 test_acc F1 tokens/s samples_per_second throughput MMLU pass@1 rougeL mAP"
            " tokens_sec tokens_per_dollar tok/$ ms_ssim MS_MARCO_MRR GSM8K R2",
        ),
    ],
)
def test_which_way_is_better(direction, names):
    assert {name: guess_meaning(name).direction for name in names.split()} == dict.fromkeys(
        names.split(), direction
    )


def test_the_default_axes_are_a_quality_and_a_resource_or_are_left_to_the_user():
    names = ["seed", "lr", "batch_size", "hidden", "train_acc", "val_acc", "Runtime"]
    assert default_axes(dict.fromkeys(names, (1, 2))) == {"val_acc": "max", "Runtime": "min"}
    assert default_axes({"foo": (1, 2), "cost": (1, 2), "seed": (1, 2)}) == {"cost": "min"}


@pytest.mark.parametrize(
    ("names", "quality", "resource"),
    [
        ("precision accuracy Runtime", "accuracy", "Runtime"),
        ("lr loss_scale bias acc tokens_per_sec cost_usd", "acc", "cost_usd"),
        ("epochs eval_loss eval_f1 eval_samples_per_second train_runtime", "eval_f1", "train_runtime"),
    ],
)
def test_a_trackers_settings_and_rates_do_not_displace_the_default_axes(names, quality, resource):
    assert default_axes(dict.fromkeys(names.split(), (1, 2))) == {quality: "max", resource: "min"}


@needs_samples
def test_a_tracker_export_opens_on_accuracy_against_size():
    study = uploaded((SAMPLES / "results/wandb_runs_metrics.csv").read_bytes())
    assert study.goals[0].column == "best_test_acc"
    assert study.goals[1].direction == "min"


@pytest.mark.parametrize(
    ("table", "limit", "infeasible"),
    [
        *((UNITS, f"latency <= {most}", "A") for most in ("50ms", "0.045 s", "45", "0.001m")),
        *((UNITS, f"accuracy >= {least}", "C") for least in ("88%", "88", "0.88")),
        (UNITS, "cost < $0.5k", "A"),
        ("m,quality,cost\nA,85,2\nB,75,1", "quality >= 80%", "B"),
        ("m,quality,cost\nA,0.85,2\nB,0.75,1", "quality >= 80%", "B"),
        ("m,error (%),cost\nA,0.3,2\nB,0.7,1", "error (%) < 0.5%", "B"),
        ("m,acc,p95_ms\nA,1,70\nB,2,71", "p95_ms <= 0.07s", "B"),
        ("m,acc,memory\nA,1,512 MB\nB,2,1.5GB", "memory < 1GB", "B"),
        ("m,acc,inference time\nA,1,40 ms\nB,2,60 ms", "inference time < 50", "B"),
        ("m,acc,gpu_hours\nA,1,1\nB,2,2", "gpu_hours < 90 min", "B"),
        ("m,acc,memory\nA,1,1 GB\nB,2,3 GB", "memory <= 2G", "B"),
        ("m,acc,latency_ms_min\nA,1,40\nB,2,60", "latency_ms_min <= 50ms", "B"),
        ("m,acc,latency\nA,1,40 ms ± 3 ms\nB,2,60 ± 3 ms", "latency <= 0.05 s", "B"),
        ("m,acc,inference_time\nA,1,0.2s\nB,2,1.2s", "inference_time <= 1", "B"),
        ("m,acc,flops\nA,1,900M\nB,2,2G", "flops <= 1G", "B"),
        ("m,acc,speed\nA,1,1.2k tok/s\nB,2,900 tok/s", "speed >= 1.1k tok/s", "B"),
        ("m,acc,speed\nA,1,900 tok/s\nB,2,80 tok/s", "speed > 100 tok/s", "B"),
    ],
)
def test_units_in_cells_and_limits_are_read(table, limit, infeasible, flopsheet, tmp_path):
    result = compare(uploaded(table).with_limits(limit))
    assert result.as_dict()["infeasible"] == [infeasible]
    assert result.study.with_limits(*map(str, result.study.limits)) == result.study
    (path := tmp_path / "m.csv").write_text(table)
    axes = [f"--{goal.direction}={goal.column}" for goal in result.study.goals]
    assert flopsheet("compare --json", path, [*axes, f"--limit={limit}"]).json["infeasible"] == [infeasible]


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("cost < 5 ms", "has no unit"),
        ("latency < 5GB", "is in ms"),
        ("latency < 5%", "not a percentage"),
    ],
)
def test_a_limit_in_an_incompatible_unit_is_rejected(limit, cause):
    with pytest.raises(InputError, match=cause):
        uploaded(UNITS).with_limits(limit)


@pytest.mark.parametrize(("cell", "cause"), [("45", "has no unit"), ("45 GB", "cannot be converted to ms")])
def test_an_unreadable_column_is_reported(cell, cause):
    study = read_study(f"m,acc,latency\nA,1,20 ms\nB,2,30 ms\nC,3,{cell}", "t")
    assert cause in study.notes[0]


def test_a_name_that_starts_with_a_number_is_still_a_name():
    assert read_study("acc,model,cost\n1,7B-chat,2\n2,13B-chat,3", "t").methods == ("7B-chat", "13B-chat")


def test_seeds_are_averaged_unless_a_setting_also_differs():
    table = "m,seed,lr,acc\nX,0,1,80\nX,1,{},60\nY,0,1,66\nY,1,1,68"
    study = read_study(table.format(1), "t")
    assert (study.methods, study.columns["acc"]) == (("X", "Y"), (70, 67))
    assert "up to 20 in acc" in study.notes[0]
    for setting in ("lr", "dataset", "anything"):
        apart = read_study(table.format(2).replace("lr", setting), "t")
        assert apart.methods == ("X (line 2)", "X (line 3)", "Y (line 4)", "Y (line 5)")
        assert setting in apart.notes[0]


def test_seeds_give_a_mean_and_its_spread():
    result = compare_curves(Study(curves=read_curves(SEEDS, "t")))
    assert result.best_at_budget == ("X", 70)
    assert "70 (the mean of 2 seeds, from 60 to 80) for X, against 67" in result.sentence
    assert "could be luck" in result.warnings[0]
    apart = compare_curves(Study(curves=read_curves(SEEDS.replace("X,1,200,60", "X,1,200,78"), "t")))
    assert "luck" not in " ".join(apart.warnings)


def test_seeds_logged_at_other_steps_are_averaged_where_all_have_points():
    (curve,) = read_curves("run,seed,step,loss\nX,a,0,4\nX,a,20,2\nX,a,40,0\nX,b,10,5\nX,b,30,3", "t")
    assert (curve.x, curve.y, curve.spread.is_cut) == ((10, 20, 30), (4, 3, 2), True)
    with pytest.raises(InputError, match="seed a has 0 to 0 and seed b has 10 to 10"):
        read_curves("run,seed,step,loss\nX,a,0,4\nX,b,10,5", "t")


def test_seeds_in_a_wide_table_and_in_a_wandb_chart():
    wide = read_curves("seed,step,X,Y\n0,1,80,66\n1,1,60,68", "t")
    assert [(item.name, item.y) for item in wide] == [("X", (70,)), ("Y", (67,))]
    (chart,) = read_curves("Step,X - acc,X - acc__MIN,X - acc__MAX\n1,70,60,80", "t")
    assert (chart.spread.low, chart.spread.high) == ((60,), (80,))


def test_a_setting_splits_a_methods_curves():
    result = read_curves("method,lr,step,loss\nX,0.1,1,4\nX,0.1,2,3\nX,0.2,1,5\nX,0.2,2,1", "t")
    assert [(item.name, item.y) for item in result] == [("X, lr 0.1", (4, 3)), ("X, lr 0.2", (5, 1))]


@pytest.mark.parametrize(("reply", "y"), [("seeds", (70,)), ("last", (60,))])
def test_two_values_at_one_step_are_a_question(reply, y):
    text = "method,step,acc\nX,1,80\nX,1,60"
    with pytest.raises(Question, match="line 3"):
        read_curves(text, "t")
    assert read_curves(text, "t", ResultConventions(repeated_points=reply))[0].y == y


def test_each_break_even_is_named():
    study = DEFAULT_STUDY.edit(
        options=[*DEFAULT_STUDY.options, Option(name="Hosted", fixed=0, per_request=0.01)]
    )
    # 100 / (0.01 - 0.003), and 400 / (0.003 - 0.001)
    assert [item.requests for item in compare_lifetime_costs(study).break_evens] == approx(
        [100 / 0.007, 200_000]
    )
    assert "14.3k" not in compare_lifetime_costs(study).sentence
    wide = compare_lifetime_costs(study.edit(demand={"low": 0, "high": 1e6})).sentence
    assert (
        "Hosted is cheapest up to a break-even at 14.3k requests, Off the shelf up to 200k, and Distilled"
        in wide
    )


def test_three_lines_through_one_point_are_one_break_even():
    costs = ((999, 0.001), (1000, 0), (998.7, 0.0013))
    options = [
        Option(name=f"o{index}", fixed=fixed, per_request=item) for index, (fixed, item) in enumerate(costs)
    ]
    ((at, before, after),) = compare_lifetime_costs(Study(options=options)).break_evens
    assert (at, before.name, after.name) == (approx(1000), "o2", "o1")


@pytest.mark.parametrize(
    ("columns", "metrics"),
    [
        ("A_loss,B_loss", ["loss", "loss"]),
        ("LoRA,Full precision", ["quality"] * 2),
        ("loss,acc", ["loss", "acc"]),
    ],
)
def test_what_the_columns_of_a_wide_table_measure(columns, metrics):
    assert [item.metric for item in read_curves(f"step,seed,{columns}\n1,0,3,3", "t")] == metrics


@pytest.mark.parametrize("run", ["seed", "trial"])
def test_runs_with_other_settings_are_not_seeds_of_one_curve(run):
    text = f"method,{run},lr,step,acc\nX,1,0.1,1,4\nX,1,0.1,2,5\nX,2,0.2,1,6\nX,2,0.2,2,7"
    assert [item.y for item in read_curves(text, "t") if item.metric == "acc"] == [(4, 5), (6, 7)]


def test_a_limit_without_a_unit_keeps_its_columns_unit_and_is_rejected_if_ambiguous():
    before = uploaded(UNITS).with_limits("latency <= 50")
    assert uploaded("m,accuracy,latency\nA,1,0.2 s", before).limits[0].value == 0.05
    with pytest.raises(InputError, match="1% or 100%"):
        uploaded("m,error,cost\nA,0.5%,1\nB,2%,2").with_limits("error <= 1")


def test_editing_a_point_keeps_the_spread_of_the_others():
    curve = read_curves(SEEDS, "t")[0].with_points({100: 10, 200: 70})
    assert (curve.spread.low, curve.spread.high) == ((10, 60), (10, 80))


def test_no_near_limit_warning_for_a_method_that_clearly_fails_another_limit():
    study = uploaded("m,acc,latency,cost\nA,1,49,9\nB,2,51,1").with_limits("latency <= 50", "cost < 5")
    assert compare(study).warnings[0].endswith(": B.")
