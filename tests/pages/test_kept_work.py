"""What a visitor has typed outlives examples, uploads and reloads, and one control edits one value."""

import random

import pytest

from pages.shared.sweep_file import source_key
from tests.pages.driver import Visitor


def test_an_example_keeps_the_visitors_run_and_is_never_called_theirs():
    visitor = Visitor().set("kind", "sft").set("run.examples", "1234").set("run.price", "1.5")
    mine = visitor.answer
    visitor.set("examples.estimate", "7B GRPO").set("kind", "sft")
    assert (visitor.answer, "SFT, as you left it" in visitor.text) == (mine, True)
    assert "GRPO, on example data" in visitor.set("kind", "grpo").text


def test_the_models_budget_and_the_months_are_apart():
    visitor = Visitor("best_model").set("best_model.budget", "$50,000")
    best = visitor.answer
    assert "14.4%" in visitor.go("sweep").answer  # $720 of $5,000
    visitor.set("budget", "900").go("best_model")
    assert visitor.answer == best
    visitor.go("scale_up").set("examples.scale_up", "Double the model and its data")
    assert (visitor.app_state.budget, visitor.app_state.best_model.budget) == (900, 50_000)


GRID = "method: grid\nparameters: {a: {values: [1, 2, 3, 4, 5, 6]}, b: {min: 1, max: 10}}"
RANDOM = "method: random\nparameters: {a: {values: [1, 2, 3]}, lr: {min: 0.1, max: 0.9}}"
MORE = "More sweeps, more data and failed runs"


def on_sweep():
    return Visitor("sweep").expand("Read a W&B, Hydra or sbatch file").expand(MORE)


@pytest.mark.parametrize("example", ["Ten, on 10× the data", "Seven in a month"])
def test_an_examples_multipliers_do_not_apply_to_an_uploaded_sweep(example):
    visitor = on_sweep().set("examples.sweep", example).upload("sweep_file", "s.yaml", GRID)
    assert visitor.figures["Cost"] == "$720"  # 60 runs × 4 GPU-hours × $3


def test_typed_multipliers_apply_to_an_uploaded_sweep_and_are_shown():
    typed = {"sweeps.0.failed_share": "25%", "sweeps.0.data_multiplier": "0.5", "sweeps.0.repeats": "2"}
    visitor = on_sweep().type(typed).upload("sweep_file", "s.yaml", GRID)
    assert visitor.figures["Cost"] == "$900"  # $720 × 1.25 × 0.5 × 2
    assert "includes 0.5× the data, 25% more for failed runs and 2 sweeps like it" in visitor.text


@pytest.mark.parametrize(
    "content",
    [
        f"{RANDOM}\nrun_cap: 40",
        "method: bayes\nrun_cap: 40\nparameters: {a: {min: 1, max: 100}}",
        "python t.py -m hydra/sweeper=optuna hydra.sweeper.n_trials=40 'a=range(1,100)'",
    ],
)
def test_the_runs_of_a_search_cannot_be_emptied_into_a_grid(content):
    uploaded = on_sweep().upload("sweep_file", "s.txt", content)
    visitor = Visitor("sweep", uploaded.app_state).set("sweeps.0.runs", "")
    assert (visitor.figures["Runs"], "How many runs" in visitor.errors[0]) == ("40", True)


def test_an_answered_count_cannot_be_emptied_but_a_grids_cap_can():
    visitor = on_sweep().upload("sweep_file", "s.yaml", RANDOM).set(f"{source_key(RANDOM)}.runs", "50")
    assert visitor.set("sweeps.0.runs", "").figures["Runs"] == "50"
    visitor.upload("sweep_file", "s.yaml", f"{GRID}\nrun_cap: 7")
    assert visitor.set("sweeps.0.runs", "").figures["Runs"] == "60"


def test_a_corrected_script_replaces_all_the_sweeps_of_the_first():
    script = "python a.py -m x=1,2\npython a.py -m y=1,2,3"
    visitor = on_sweep().upload("sweep_file", "s.sh", script)
    assert visitor.upload("sweep_file", "s.sh", f"{script},4").figures["Runs"] == "6"


def wide_table():
    """Method n has quality n and cost n, beside 20 columns of noise that do not compress."""
    draw = random.Random(1).random
    rows = [f"m{n},{n},{n} ms," + ",".join(str(draw()) for _ in range(20)) for n in range(1, 201)]
    return "\n".join(["name,quality,latency," + ",".join(f"x{n}" for n in range(20)), *rows])


def with_a_large_table():
    visitor = Visitor("compare").expand("Edit or upload the methods").expand("Fill in the contract")
    visitor.upload("methods_file", "wide.csv", wide_table()).set("limits", "latency <= 0.05 s; quality > 10")
    return visitor.tab("compare", "Contract and report").set("study.contract.hardware", "One A100")


def test_a_reload_keeps_what_was_typed_about_a_large_table_and_asks_for_its_file():
    again = Visitor("compare", Visitor("compare", with_a_large_table().app_state).app_state)
    assert "200 methods from wide.csv" in again.answer
    again.upload("methods_file", "wide.csv", wide_table())
    assert (again.figures["On the frontier"], again.figures["Infeasible"]) == ("40 methods", "160 methods")
    assert "One A100" in again.tab("compare", "Contract and report").text
    assert "had no room" not in again.text


def test_a_saved_study_fills_in_the_missing_table_under_what_was_typed_since():
    visitor = with_a_large_table()
    saved = visitor.app.session_state["app_state"].study.without_examples.to_json()
    visitor.set("study.contract.hardware", "Two H100s")
    again = (
        Visitor("compare", visitor.app_state)
        .expand("Open a saved study")
        .tab("compare", "Contract and report")
    )
    assert "Two H100s" in again.upload("study_file", "study.json", saved).text
    assert again.tab("compare", "Frontier").figures["On the frontier"] == "40 methods"


def long_curve(name, seed):
    draw = random.Random(seed).random
    return "method,step,loss\n" + "".join(f"{name},{step},{draw()}\n" for step in range(2000))


def test_a_reload_keeps_the_names_rates_and_target_of_long_curves():
    visitor = Visitor("compare").expand("Type or upload curves").tab("compare", "Learning curves")
    visitor.upload("curves_file", "a.csv", long_curve("A", 1)).set("study.curve_view.target", "0.25")
    visitor.upload("curves_file", "b.csv", long_curve("B", 2))
    app_state = visitor.app.session_state["app_state"]
    first, second = app_state.study.curves
    study = app_state.study.edit(curves=[first.edit(name="Renamed", gpus=8), second])
    assert study.curve_view.target == 0.25
    visitor.app.session_state["app_state"] = app_state.edit(study=study)

    again = Visitor("compare", visitor.run().app_state).tab("compare", "Learning curves")
    assert "points of Renamed and B" in again.answer
    assert "points of B." in again.upload("curves_file", "a.csv", long_curve("A", 1)).answer
    again.upload("curves_file", "b.csv", long_curve("B", 2))
    assert again.app.session_state["app_state"].study == study


def test_another_trace_keeps_what_was_typed_for_the_first():
    jobs = "job_id,team,submit_s,duration_s,gpus\n1,red,0,3600,8\n2,{},60,3600,8"
    visitor = Visitor("queue").expand("The workload, the pool and quotas").expand("Your run in the queue")
    visitor.upload("jobs_file", "monday.csv", jobs.format("blue"))
    visitor.type({"queue.quotas": "red=8, blue=16", "queue.own_priority": "7", "queue.own_submit": "2h"})
    queue = visitor.upload("jobs_file", "tuesday.csv", jobs.format("green")).app_state.queue
    assert (queue.trace.name, queue.quotas) == ("tuesday.csv", {"red": 8})
    assert (queue.own_priority, queue.own_submit) == (7, 2)
