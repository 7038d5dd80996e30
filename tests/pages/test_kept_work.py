"""What a visitor has typed outlives examples, uploads and reloads, and one control edits one value."""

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
