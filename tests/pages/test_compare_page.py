from flopsheet.compare.examples import DEFAULT_STUDY, FRONTIERS
from flopsheet.compare.frontier import compare
from flopsheet.compare.parts import Option
from flopsheet.state.examples import DEFAULT_STATE
from pages.compare.charts import frontier_chart
from tests.pages.driver import Visitor


def test_every_comparison_loads_in_one_click_and_reaches_the_link():
    visitor = Visitor("compare")
    for name, study in FRONTIERS.items():
        assert visitor.set("examples.compare", name).app_state.study == study
    assert "the frontier is Plain" in visitor.text


def test_limits_are_typed_and_a_bad_one_is_named():
    visitor = Visitor("compare").set("limits", "quality > 81")
    assert visitor.figures["Infeasible"] == "2 methods"
    assert "no numeric column 'speed'" in visitor.set("limits", "speed < 3").errors[0]
    assert "two axes" in visitor.set("goals.min", []).answer


def test_a_table_too_large_for_a_link_is_compared_and_the_rest_stays_linked():
    rows = "".join(f"m{n},{n},{n % 100}\n" for n in range(12_000))
    visitor = Visitor().set("run.gpus", "32").go("compare").expand("Edit or upload the methods")
    visitor.upload("methods_file", "big.csv", f"name,quality,cost\n{rows}")
    assert visitor.figures["On the frontier"] == "100 methods"
    assert "Too large for a link" in visitor.text
    assert (visitor.app_state.study.methods, visitor.app_state.run.gpus) == ((), 32)
    assert "no room for the 12,000 methods from big.csv" in Visitor("compare", visitor.app_state).text


def test_an_example_is_marked_in_the_answer_the_chart_and_its_data():
    for tab in ("Frontier", "Learning curves", "Lifetime cost"):
        visitor = Visitor("compare").tab("compare", tab)
        assert visitor.answer.startswith("Example data: ")
        assert visitor.text.count("Example data: ") >= 2
    chart = frontier_chart(compare(FRONTIERS["Latency"]))
    assert chart.data["data"] == ["Example data"] * 3


def test_columns_of_unknown_meaning_are_a_question():
    visitor = Visitor("compare").expand("Edit or upload the methods")
    visitor.upload("methods_file", "m.csv", "name,foo,cost\nA,1,2\nB,2,1\n")
    assert (visitor.answer.startswith("What should be compared?"), visitor.errors) == (True, [])
    assert visitor.set("goals.max", ["foo"]).answer.startswith("B is alone on the frontier of higher foo")


def test_the_sentence_and_the_figure_give_one_break_even():
    study = DEFAULT_STUDY.edit(
        options=[*DEFAULT_STUDY.options, Option(name="Hosted", fixed=0, per_request=0.01)]
    )
    visitor = Visitor("compare", DEFAULT_STATE.edit(study=study)).tab("compare", "Lifetime cost")
    assert visitor.figures["Break-even"] == "200k requests"
    assert "200k requests" in visitor.answer
    assert [option.name for option in visitor.click("options.own").app_state.study.options] == ["Hosted"]


def test_curves_from_a_file_ask_for_what_an_axis_needs():
    visitor = Visitor("compare").tab("compare", "Learning curves").expand("Type or upload curves")
    visitor.upload("curves_file", "c.csv", "Step,a - loss,b - loss\n0,4,3\n10,1,2\n")
    assert visitor.figures["The curves cross"] == "1 time"
    assert "Seconds per step and GPU count" in visitor.set("curve.resource", "gpu_hours").errors[0]


def test_example_methods_are_removed_and_edited_ones_are_marked_as_the_users():
    study = DEFAULT_STUDY.edit(invented_methods=[True, "partly", False])
    visitor = Visitor("compare", DEFAULT_STATE.edit(study=study)).expand("Edit or upload the methods")
    study = visitor.click("methods.own").click("methods.claim").app_state.study
    assert (study.methods, study.columns["Quality"], study.invented_methods) == (("B", "C"), (82, 79), ())


def test_removing_the_example_curves_keeps_the_users():
    example, own = DEFAULT_STUDY.curves[0], DEFAULT_STUDY.curves[1].edit(invented=False)
    visitor = Visitor("compare", DEFAULT_STATE.edit(study=DEFAULT_STUDY.edit(curves=[example, own])))
    visitor.expand("Type or upload curves").tab("compare", "Learning curves")
    assert visitor.click("curves.own").app_state.study.curves == (own,)
