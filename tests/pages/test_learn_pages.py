import re
from urllib.parse import parse_qs

import pytest

from costcore.base import units
from flopsheet.compare.examples import ABC, FRONTIERS
from flopsheet.compare.frontier import compare
from flopsheet.compare.parts import Option
from flopsheet.practice.lessons import lessons
from flopsheet.practice.questions import PERCENT, Dice
from flopsheet.practice.sets import ADDED_KINDS, KINDS, interview
from flopsheet.state import links
from flopsheet.state.examples import OPENING
from flopsheet.state.practice_settings import Practice
from pages.compare.charts import frontier
from tests.pages.driver import Visitor


@pytest.mark.parametrize(
    ("page", "tab", "charts"),
    [
        *(("compare", tab, 1) for tab in ("Frontier", "Learning curves", "Lifetime cost")),
        ("compare", "Contract and report", 0),
        *(("queue", tab, 2) for tab in ("Timeline", "Waits")),
        ("queue", "Your options", 0),
        *(("practice", tab, 0) for tab in ("Lessons", "Drills", "Mock interview")),
        ("practice", "Score by topic", 1),
    ],
)
def test_every_view_opens_on_an_example(page, tab, charts):
    visitor = Visitor(page).tab(page, tab)
    assert (visitor.errors, len(visitor.charts)) == ([], charts)


def test_every_comparison_loads_in_one_click_and_reaches_the_link():
    visitor = Visitor("compare")
    for name, study in FRONTIERS.items():
        assert visitor.set("examples.compare", name).app_state.study == study
    assert "The verdict changes with the boundary" in visitor.text


def test_limits_are_typed_and_a_bad_one_is_named():
    visitor = Visitor("compare").set("limits", "quality > 81")
    assert visitor.figures["Infeasible"] == "2 methods"
    assert "no numeric column 'speed'" in visitor.set("limits", "speed < 3").errors[0]
    assert "two axes" in visitor.set("goals.min", []).answer


def test_a_table_too_large_for_a_link_is_compared_and_the_rest_stays_linked():
    rows = "".join(f"m{n},{n},{n % 100}\n" for n in range(12_000))
    visitor = Visitor().set("run.gpus", "32").go("compare").unfold("Edit or upload the methods")
    visitor.upload("methods_file", "big.csv", f"name,quality,cost\n{rows}")
    assert visitor.figures["On the frontier"] == "100 methods"
    assert "Too large for a link" in visitor.text
    assert (visitor.app_state.study.methods, visitor.app_state.run.gpus) == ((), 32)
    assert "no room for the 12,000 methods from big.csv" in Visitor("compare", visitor.app_state).text


def test_an_example_is_marked_in_the_answer_the_chart_and_its_data():
    for tab in ("Frontier", "Learning curves", "Lifetime cost"):
        visitor = Visitor("compare").tab("compare", tab)
        assert visitor.answer.startswith("Invented example: ")
        assert visitor.text.count("Invented example: ") >= 2
    chart = frontier(compare(FRONTIERS["Latency"]))
    assert chart.data["data"] == ["Invented example"] * 3
    assert Visitor("scale_up").set("examples.scale_up", "Three invented pilots").answer.startswith("Invented")


def test_columns_of_unknown_meaning_are_a_question():
    visitor = Visitor("compare").unfold("Edit or upload the methods")
    visitor.upload("methods_file", "m.csv", "name,foo,cost\nA,1,2\nB,2,1\n")
    assert (visitor.answer.startswith("What should be compared?"), visitor.errors) == (True, [])
    assert visitor.set("goals.max", ["foo"]).answer.startswith("B is alone on the frontier of higher foo")


def test_the_sentence_and_the_figure_give_one_break_even():
    study = ABC.edit(options=[*ABC.options, Option(name="Hosted", fixed=0, per_request=0.01)])
    visitor = Visitor("compare", OPENING.edit(study=study)).tab("compare", "Lifetime cost")
    assert visitor.figures["Break-even"] == "200k requests"
    assert "200k requests" in visitor.answer
    assert [each.name for each in visitor.click("options.own").app_state.study.options] == ["Hosted"]


def test_curves_from_a_file_ask_for_what_an_axis_needs():
    visitor = Visitor("compare").tab("compare", "Learning curves").unfold("Type or upload curves")
    visitor.upload("curves_file", "c.csv", "Step,a - loss,b - loss\n0,4,3\n10,1,2\n")
    assert visitor.figures["The curves cross"] == "1 time"
    assert "Seconds per step and GPU count" in visitor.set("curve.resource", "gpu_hours").errors[0]


def opened(address):
    page, _, query = address.partition("?")
    parameters = {name: value for name, (value,) in parse_qs(query).items()}
    page = page.replace("-", "_") or "estimate"
    visitor = Visitor(page, token=parameters[links.PARAMETER])
    if view := parameters.get(links.VIEW_PARAMETER):
        assert view in [tab.label for tab in visitor.app.tabs]
        visitor.tab(page, view)
    return visitor


@pytest.mark.parametrize("lesson", lessons())
def test_each_lesson_opens_its_real_page(lesson):
    visitor = opened(lessons()[lesson].address)
    assert len(visitor.figures) >= 3
    assert not visitor.errors


def test_a_lesson_reveals_only_after_a_guess():
    visitor = Visitor("practice")
    assert "Make a guess" in visitor.click("question.lesson.6nd.check").errors[0]
    assert "Going forward" not in visitor.text
    visitor.app.radio(key="question.lesson.6nd.answer").set_value("6N")
    assert "Going forward" in visitor.click("question.lesson.6nd.check").text
    assert visitor.click("next_lesson").app_state.practice.lesson == "1b-on-1t"


def test_a_mock_interview_to_its_end():
    visitor = Visitor("practice").tab("practice", "Mock interview")
    for number, question in enumerate(interview(1), start=1):
        assert len(visitor.app.text_input) == 1
        visitor.app.text_input[0].set_value("1" if number == 5 else question.solution)
        visitor.click(f"question.interview.1.{number}.check")
    assert (visitor.figures["Answered"], visitor.figures["Right"]) == ("5 questions", "80%")


def numbers_in(text):
    text = re.sub(r" × 10([⁰¹²³⁴⁵⁶⁷⁸⁹]+)", r"×10\1", text)
    found = re.findall(r"\d[\d,]*(?:\.\d+)?(?:e\d+|×10[⁰¹²³⁴⁵⁶⁷⁸⁹]+|[kMBT]\b)?", text)
    return [units.parse(each.rstrip(","), "count") for each in found]


@pytest.mark.parametrize("kind", range(len(KINDS) + len(ADDED_KINDS)))
def test_each_drills_link_opens_a_page_that_shows_its_answer(kind):
    drill = (*KINDS, *ADDED_KINDS)[kind](Dice("link"))
    visitor = opened(drill.page.address)
    assert visitor.errors == []
    wanted = drill.answer * (100 if drill.unit is PERCENT else 1)
    # A count of GPUs is rounded up.
    assert pytest.approx(wanted, rel=0.07 if drill.unit.name == "GPUs" else 0.012) in numbers_in(visitor.text)


def test_new_numbers_behind_a_class_link_have_a_way_back():
    visitor = Visitor("practice", OPENING.edit(practice=Practice(seed=7))).tab("practice", "Drills")
    before = visitor.text
    assert visitor.click("new_set").click("new_set").text != before
    assert Visitor("practice", visitor.app_state).tab("practice", "Drills").click("first_set").text == before
