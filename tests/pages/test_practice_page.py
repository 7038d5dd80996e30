import re
from urllib.parse import parse_qs

import pytest

from costcore.base import units
from flopsheet.practice.answer_units import PERCENT
from flopsheet.practice.lessons import lessons
from flopsheet.practice.questions import StableRandom
from flopsheet.practice.sets import DRILLS, interview
from flopsheet.state import links
from flopsheet.state.examples import DEFAULT_STATE
from flopsheet.state.practice_settings import Practice
from tests.pages.driver import Visitor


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
    assert lessons()["6nd"].question.explanation[:30] not in visitor.text
    visitor.app.radio(key="question.lesson.6nd.answer").set_value("6N")
    assert lessons()["6nd"].question.explanation[:30] in visitor.click("question.lesson.6nd.check").text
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
    numbers = re.findall(r"\d[\d,]*(?:\.\d+)?(?:e\d+|×10[⁰¹²³⁴⁵⁶⁷⁸⁹]+|[kMBT]\b)?", text)
    return [units.parse(number.rstrip(","), "count") for number in numbers]


@pytest.mark.parametrize("build", DRILLS)
def test_each_drills_link_opens_a_page_that_shows_its_answer(build):
    # Estimate keeps QLoRA's embeddings in 16 bits, which a drill leaves out.
    drills = (build(StableRandom("link" * count)) for count in range(1, 9))
    drill = next(drill for drill in drills if "with QLoRA" not in drill.text)
    visitor = opened(drill.page.address)
    assert visitor.errors == []
    wanted = drill.answer * (100 if drill.unit is PERCENT else 1)
    # A count of GPUs is rounded up.
    assert pytest.approx(wanted, rel=0.07 if drill.unit.name == "GPUs" else 0.012) in numbers_in(visitor.text)


def test_new_numbers_behind_a_class_link_have_a_way_back():
    visitor = Visitor("practice", DEFAULT_STATE.edit(practice=Practice(seed=7))).tab("practice", "Drills")
    before = visitor.text
    assert visitor.click("new_set").click("new_set").text != before
    assert Visitor("practice", visitor.app_state).tab("practice", "Drills").click("first_set").text == before
