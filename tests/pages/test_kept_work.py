"""What a visitor has typed outlives examples, uploads and reloads, and one control edits one value."""

import pytest

from pages.views.sweep.files import source_key
from tests.pages.driver import Visitor


def test_an_example_keeps_the_visitors_run_and_is_never_called_theirs():
    visitor = Visitor().set("kind", "sft").set("run.examples", "1234").set("run.price", "1.5")
    mine = visitor.answer
    visitor.set("examples.estimate", "7B GRPO").set("kind", "sft")
    assert (visitor.answer, "SFT, as you left it" in visitor.text) == (mine, True)
    assert "GRPO, on example data" in visitor.set("kind", "grpo").text


def test_the_models_budget_and_the_months_are_apart():
    visitor = (
        Visitor("scale_up").tab("scale_up", "The best model for a budget").set("model_budget", "$50,000")
    )
    best = visitor.answer
    assert visitor.go("sweep").figures["Share of the budget"] == "14.4%"  # $720 of $5,000
    visitor.set("budget", "900").go("scale_up")
    assert visitor.answer == best
    visitor.tab("scale_up", "From a pilot").set("examples.scale_up", "Double the model and its data")
    assert (visitor.sheet.budget, visitor.sheet.model_budget) == (900, 50_000)


GRID = "method: grid\nparameters: {a: {values: [1, 2, 3, 4, 5, 6]}, b: {min: 1, max: 10}}"
RANDOM = "method: random\nparameters: {a: {values: [1, 2, 3]}, lr: {min: 0.1, max: 0.9}}"
MORE = "More sweeps, more data and failed runs"


def on_sweep():
    return Visitor("sweep").unfold("Read a W&B, Hydra or sbatch file").unfold(MORE)


@pytest.mark.parametrize("example", ["Ten, on 10× the data", "Seven in a month"])
def test_an_examples_factors_do_not_apply_to_an_uploaded_sweep(example):
    visitor = on_sweep().set("examples.sweep", example).upload("sweep_file", "s.yaml", GRID)
    assert visitor.figures["Cost"] == "$720"  # 60 runs × 4 GPU-hours × $3


def test_typed_factors_apply_to_an_uploaded_sweep_and_are_in_view():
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
    visitor = Visitor("sweep", uploaded.sheet).set("sweeps.0.runs", "")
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
