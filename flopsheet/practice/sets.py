"""Seeded sets of questions, the mock interview, the score and the printable sheet."""

import tomllib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import zip_longest
from pathlib import Path

from costcore.base import display
from flopsheet.files.report import Report, Section
from flopsheet.practice import planning_drills as planning
from flopsheet.practice import post_training_drills as post_training
from flopsheet.practice import run_drills as runs
from flopsheet.practice.questions import TOLERANCE, Concept, Dice, Drill, Question
from flopsheet.state.practice_settings import FIRST_TOPICS, TOPICS, DrawnSet

# Shared links depend on this order, and on each drill's draws. New drills make a new edition.
KINDS: tuple[Callable[[Dice], Drill], ...] = (
    lambda dice: runs.compute(runs.some_run(dice)),
    lambda dice: runs.gpu_time(runs.some_run(dice)),
    lambda dice: runs.wall_time(runs.some_run(dice)),
    lambda dice: runs.bill(runs.some_run(dice)),
    lambda dice: runs.gpus_for_deadline(runs.some_run(dice), dice.pick(3, 7, 14)),
    lambda dice: runs.training_state(runs.some_run(dice)),
    *(
        runs.experts,
        runs.lora,
        runs.tokens_from_steps,
        runs.utilisation,
        runs.starved,
        runs.sharded_state,
        runs.emissions,
    ),
    *(
        planning.bent_curve,
        planning.exponent,
        planning.imperfect_scaling,
        planning.sweep_cost,
        planning.sweep_share,
    ),
    *(
        planning.checkpoint_interval,
        planning.reserved_rate,
        planning.break_even_volume,
        planning.break_even_chance,
    ),
)
ADDED_KINDS = (
    post_training.adapter_state,
    post_training.preference_state,
    post_training.rl_compute,
    post_training.rl_bill,
)
_DRILLS_PER_CONCEPT = 2
# Enough to find every distinct question of a topic that has few.
_MOST_ROUNDS = 200
_LETTERS = "abcdef"


@cache
def concepts() -> list[Concept]:
    listed = tomllib.loads(Path(__file__).with_name("concepts.toml").read_text(encoding="utf-8"))["question"]
    return [Concept(solution=each["options"][0], **each) for each in listed]


def question_set(practice: DrawnSet) -> list[Question]:
    """Two drills and then a concept, in turn. A kind comes back only after all the others, with new numbers."""
    is_first_edition = practice.edition == 1 and set(practice.topics) <= set(FIRST_TOPICS)
    known, kinds = (FIRST_TOPICS, [*KINDS]) if is_first_edition else (TOPICS, [*KINDS, *ADDED_KINDS])
    topics, dice = practice.topics or known, Dice(f"set {practice.seed}")
    ideas = [
        replace(each, options=dice.shuffled(each.options))
        for each in dice.shuffled([each for each in concepts() if each.topic in known])
        if each.topic in topics
    ]
    drills: list[Drill] = []
    kinds = dice.shuffled(kinds)
    for _ in range(_MOST_ROUNDS):
        drawn = [(kind, kind(dice)) for kind in kinds]
        kinds = [kind for kind, drill in drawn if drill.topic in topics]
        # The first edition could ask a question twice, and its links must stay as they were.
        asked = () if is_first_edition else {drill.text for drill in drills}
        drills += [drill for _, drill in drawn if drill.topic in topics and drill.text not in asked]
        if len(drills) >= practice.questions:
            break
    groups = (
        drills[start : start + _DRILLS_PER_CONCEPT] for start in range(0, len(drills), _DRILLS_PER_CONCEPT)
    )
    mixed = [
        question
        for group, idea in zip_longest(groups, ideas)
        for question in (*(group or ()), idea)
        if question
    ]
    return mixed[: practice.questions]


def interview(seed: int) -> list[Drill]:
    """Five questions on one run, each building on the last answer."""
    dice = Dice(f"interview {seed}")
    result = runs.some_run(dice)
    first, hours = runs.compute(result), runs.gpu_time(result)
    faster = runs.gpus_for_deadline(result, display.rounded(result.textbook.wall_hours / 24 / 3, 1))
    return [
        replace(
            first, text=f"Your team plans to train {result.subject}. To start with: how many FLOPs is that?"
        ),
        replace(
            hours, text=f"So it is {first.solution}. You get {runs.speed_of(result)}. How many GPU-hours?"
        ),
        replace(
            runs.bill(result),
            text=f"Call it {hours.solution}. At {display.usd(result.usd_per_gpu_hour)} a GPU-hour on "
            f"{result.gpus} GPUs, what is the bill?",
        ),
        replace(
            runs.wall_time(result), text=f"And on those {result.gpus} GPUs, how many days will you wait?"
        ),
        replace(faster, text=f"That is too slow. {faster.text}"),
    ]


def score_by_topic(marks: Iterable[tuple[str, bool]]) -> dict[str, tuple[int, int]]:
    """Right and answered, from (topic, correct) pairs."""
    pairs = list(marks)
    return {topic: (pairs.count((topic, True)), sum(each == topic for each, _ in pairs)) for topic in TOPICS}


def printable(title: str, questions: Sequence[Question]) -> Report:
    asked, key = [], []
    for number, each in enumerate(questions, start=1):
        if isinstance(each, Concept):
            options = "  ".join(
                f"({letter}) {option}" for letter, option in zip(_LETTERS, each.options, strict=False)
            )
            asked.append((str(number), f"{each.text} {options}", "_" * 18))
            letter = _LETTERS[each.options.index(each.solution)]
            key.append((str(number), f"({letter}) {each.solution}", each.why))
        else:
            asked.append((str(number), each.text, f"{'_' * 18} {each.unit.name}"))
            key.append(
                (
                    str(number),
                    each.solution,
                    "; ".join(f"{step.name}: {step.equation}" for step in each.steps),
                )
            )
    lead = f"Estimate by hand. An answer within {display.percent(TOLERANCE - 1)} counts as right."
    return Report(
        title,
        lead,
        [
            Section("Questions", table=[("No.", "Question", "Your answer"), *asked]),
            Section("Key", table=[("No.", "Answer", "Working"), *key], new_page=True),
        ],
    )
