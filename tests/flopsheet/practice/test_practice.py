import hashlib
import math
import re

import pytest
from pytest import approx

from costcore import InputError, Scenario, estimate
from costcore.base import units
from flopsheet.practice import run_drills
from flopsheet.practice.answer_units import (
    DAYS,
    DOLLARS,
    FLOPS,
    GIGABYTES,
    GPU_HOURS,
    KILOGRAMS,
    PERCENT,
    count_unit,
)
from flopsheet.practice.lessons import lessons
from flopsheet.practice.questions import Drill, MultipleChoice, StableRandom
from flopsheet.practice.score import Score, encode_answer, typed_text
from flopsheet.practice.sets import DRILLS, interview, multiple_choice_questions, question_set, worksheet
from flopsheet.state import links
from flopsheet.state.practice_settings import FIRST_TOPICS, LATEST_EDITION, TOPICS, Practice

RUN = estimate(Scenario(params=1e9, tokens=1e12, gpu="a100", gpus=32, mfu=0.4, price=2))


def numbers_in(text):
    return [
        units.parse(word, "usd") for word in re.findall(r"(?<![A-Z\d₂])\d+(?:,\d{3})*(?:\.\d+)?[kMBT]?", text)
    ]


# Each drill's answer, calculated by hand from the numbers in its question, in the order of DRILLS.
BY_HAND = (
    lambda n, d: 6 * n * d,
    lambda n, d, peak, mfu: 6 * n * d / (peak * 1e12 * mfu / 100) / 3600,
    lambda n, d, gpus, peak, mfu: 6 * n * d / (peak * 1e12 * mfu / 100) / 3600 / gpus,
    lambda n, d, gpus, peak, mfu, price: 6 * n * d / (peak * 1e12 * mfu / 100) / 3600 * price,
    lambda hours, days: hours / days / 24,
    lambda n: 16 * n / 1e9,
    lambda _, active, d: 6 * active * d,
    lambda n, d: 4 * n * d,
    lambda steps, batch, length: steps * batch * length,
    lambda n, rate, peak: 6 * n * rate / (peak * 1e12),
    lambda slow, cost, fast: cost * (1 - slow / fast),
    lambda n, gpus: 16 * n / 1e9 / gpus,
    lambda hours, watts, pue, grams: hours * watts * pue * grams / 1e6,
    lambda pilot, k, scale: pilot * scale**k,
    lambda small, scale, large: math.log(large / small, scale),
    lambda hours, price, gpus, speedup: hours * price * gpus / speedup,
    lambda a, b, c, hours, price: a * b * c * hours * price,
    lambda a, b, c, hours, price, month: a * b * c * hours * price / month,
    lambda every, minutes: (2 * every * minutes / 60) ** 0.5,
    lambda price, used: price / used * 100,
    lambda f1, s1, f2, s2: (f2 - f1) / (s1 - s2),
    lambda cost, value: cost / value,
    lambda n, bits, share: n * (bits / 8 + 16 * share / 100) / 1e9,
    lambda n, gpus: 18 * n / gpus / 1e9,
    lambda n, steps, samples, prompts, prompt, response: (
        12 * n * steps * samples * prompts * (prompt + response)
    ),
    lambda seconds, gpus, steps, price: seconds * gpus * steps * price / 3600,
)


@pytest.mark.parametrize("index", range(len(DRILLS)))
def test_each_drill_can_be_solved_from_its_text_and_knows_its_common_mistakes(index):
    drills = [DRILLS[index](StableRandom(str(seed))) for seed in range(25)]
    assert len({drill.text for drill in drills}) > 5
    for drill in drills:
        assert drill.answer == approx(
            BY_HAND[index](*numbers_in(drill.text.replace("6ND", ""))),
            rel=0.06 if "checkpoint" in drill.text else 0.01,
        )
        assert drill.steps
        assert drill.grade(drill.solution).correct
        for ratio in drill.mistakes.values():
            if not 0.8 < ratio < 1.2:
                mistaken = drill.answer * ratio / drill.unit.scale
                grade = drill.grade(
                    f"{100 * mistaken:.3f}%" if drill.unit.name == "percent" else f"{mistaken:e}"
                )
                assert not grade.correct
                assert "It looks as if" in grade.feedback


@pytest.mark.parametrize(
    ("drill", "typed"),
    [
        *((run_drills.training_flops, text) for text in ("6e21", "6 x 10^21 FLOPs", "~5.5e21")),
        *((run_drills.wall_time, text) for text in ("17", "18 days", "420h", "about 2.5 weeks")),
        *((run_drills.training_cost, text) for text in ("$27k", "26,700", "25000 dollars")),
        *((run_drills.gpu_hours, text) for text in ("13k GPU-hours", "13,400 hours")),
    ],
)
def test_typed_estimates(drill, typed):
    assert drill(RUN).grade(typed).correct


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("5.8", "2N"),
        ("7", "MFU × peak"),
        ("8.7", "sparsity"),
        ("556 days", "divide by the GPU count"),
        ("1740", "powers of ten"),
    ],
)
def test_the_common_mistakes_are_named(typed, words):
    grade = run_drills.wall_time(RUN).grade(typed)
    assert not grade.correct
    assert words in grade.feedback


def test_total_for_active_parameters_is_named():
    drill = run_drills.moe_flops(StableRandom("1"))
    total, _, tokens = numbers_in(drill.text)
    assert "total parameters" in drill.grade(f"{6 * total * tokens:e}").feedback


def test_an_unreadable_answer_is_not_graded():
    with pytest.raises(InputError, match="in days"):
        run_drills.wall_time(RUN).grade("a while")


def test_a_seed_gives_everyone_the_same_set():
    first, again, other = (question_set(Practice(seed=seed, questions=30)) for seed in (5, 5, 6))
    assert (
        [question.text for question in first]
        == [question.text for question in again]
        != [question.text for question in other]
    )
    assert len(first) == 30
    assert any(isinstance(question, MultipleChoice) for question in first)
    for topic in TOPICS:
        assert {question.topic for question in question_set(Practice(topics=[topic], questions=12))} == {
            topic
        }


def test_the_interview_builds_on_its_own_answers():
    questions = interview(3)
    assert len(questions) == 5
    assert questions[0].solution in questions[1].text
    assert questions[1].solution in questions[2].text


def test_the_printed_key_has_every_answer_on_a_page_of_its_own():
    questions = question_set(Practice())
    asked, key = worksheet("Set", questions).html().split("<hr />")
    assert all(question.solution in key for question in questions)
    assert "Calculation" not in asked


def test_every_lesson_has_a_guess_and_a_link_that_opens():
    assert len(lessons()) >= 13
    for lesson in lessons().values():
        assert [lesson.question.grade(option).correct for option in lesson.question.options].count(True) == 1
        assert links.from_link(f"http://127.0.0.1/{lesson.address}").run
    assert {question.topic for question in multiple_choice_questions()} == set(TOPICS)


def fingerprint(question):
    """Identify a question without its wording: by its answer, or by its place in the file and its options' order."""
    if isinstance(question, Drill):
        return f"{question.topic} {question.answer:.6g}"
    index = [original.text for original in multiple_choice_questions()].index(question.text)
    return (
        f"{index} {[multiple_choice_questions()[index].options.index(option) for option in question.options]}"
    )


@pytest.mark.parametrize(
    ("edition", "topics", "digest"), [(1, FIRST_TOPICS, "a18f5dd6e1efc938"), (2, TOPICS, "330c05ae915c815d")]
)
def test_shared_links_keep_their_questions(edition, topics, digest):
    """The digests were computed with the released code of each edition's drills."""
    sets = [Practice(seed=seed, questions=40, edition=edition) for seed in range(3)]
    sets += [Practice(questions=10, topics=[topic], edition=edition) for topic in topics]
    asked = "\n".join(fingerprint(question) for settings in sets for question in question_set(settings))
    assert hashlib.sha256(asked.encode()).hexdigest()[:16] == digest


@pytest.mark.parametrize("topic", TOPICS)
def test_a_set_asks_nothing_twice(topic):
    for seed, length in ((1, 10), (2, 10), (3, 40)):
        questions = question_set(
            Practice(seed=seed, topics=[topic], questions=length, edition=LATEST_EDITION)
        )
        assert len({question.text for question in questions}) == length


def test_new_numbers_have_the_new_drills_and_a_way_back():
    class_set = Practice(seed=7, questions=40)
    other = class_set.redraw(seed=8).redraw(seed=9)
    assert {"Fine-tuning", "RL"} <= {question.topic for question in question_set(other)}
    assert other.restore_first() == class_set


@pytest.mark.parametrize(
    ("unit", "answer", "texts"),
    [
        (
            GIGABYTES,
            48,
            "48G|48 GB|48gb.|44.7 GiB|0.048 TB|48,000 MB|48e9 bytes|48 GB per GPU|48 GB each|~48 G",
        ),
        (KILOGRAMS, 1820, "1.82 t|1.82t|1.82 tonnes|1,820 kg CO2e|1.82 tCO₂e|1.82k|1.82e6 g"),
        (count_unit("tokens"), 1.82e12, "1.82 t|1.82T tokens|1.82 trillion"),
        (DAYS, 240, "10.|10|10 days.|240h|20/2|20/2 days"),
        (PERCENT, 0.125, "12.5 percent|12.5 per cent|1/8|1 / 8|12.5|0.125|12.5%"),
        (DOLLARS, 6, "$6/hour|$6 an hour|6 per GPU-hour|$6/h|6 dollars per hour|$6.|$6/GPU-hr|$6/GPU/hour"),
        (FLOPS, 6e21, "6 ZFLOPs|6000 exaflops|6e9 TFLOP|C = 6e21"),
        (GPU_HOURS, 2400, "100 GPU-days|2,400 GPU hours|2.4k GPU-h|2400h|2400 H100-hours"),
        (count_unit("GPUs"), 48, "48 H100s|48 GPUs|48 A100"),
    ],
)
def test_an_answer_as_people_write_it(unit, answer, texts):
    drill = Drill("", "", answer, unit, [], None)
    assert {text: drill.parse(text) for text in texts.split("|")} == approx(
        dict.fromkeys(texts.split("|"), answer), 1e-3
    )


@pytest.mark.parametrize("typed", ["1/0", "/", ".", "per hour", "GB"])
def test_an_answer_with_no_number_is_rejected(typed):
    with pytest.raises(InputError, match="not understood"):
        Drill("", "", 1, GIGABYTES, [], None).parse(typed)


def test_the_key_is_in_the_questions_unit_and_has_the_choices_letter():
    short = Drill("", "How many days?", 36, DAYS, [], None)
    choice = MultipleChoice("", "Which?", ["this", "that"], "that", "")
    key = worksheet("Set", [short, choice]).sections[1].table
    assert [row[1] for row in key[1:]] == ["1.5 days", "(b) that"]


def test_a_stored_answer_keeps_its_text_and_its_grade():
    question = MultipleChoice("FLOPs", "Which?", ["6|7", "8"], "6|7", "")
    right, wrong = encode_answer(question, "6|7"), encode_answer(question, "8")
    assert (right, typed_text(right)) == ("FLOPs|1|6|7", "6|7")
    assert Score({"first": right, "second": wrong}).share_right("FLOPs") == 0.5
