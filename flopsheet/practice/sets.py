"""Seeded question sets, the mock interview, and the printable version of either."""

import tomllib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from string import ascii_lowercase

from costcore.base import display
from flopsheet.files.report import Report, Section
from flopsheet.practice import planning_drills, post_training_drills, run_drills
from flopsheet.practice.questions import TOLERANCE_TEXT, Drill, MultipleChoice, Question, StableRandom
from flopsheet.practice.run_drills import random_run
from flopsheet.state.practice_settings import FIRST_TOPICS, TOPICS, QuestionSet

# Shared links depend on this order and on each drill's random draws. New drills need a new edition.
FIRST_DRILLS: tuple[Callable[[StableRandom], Drill], ...] = (
    lambda rng: run_drills.training_flops(random_run(rng)),
    lambda rng: run_drills.gpu_hours(random_run(rng)),
    lambda rng: run_drills.wall_time(random_run(rng)),
    lambda rng: run_drills.training_cost(random_run(rng)),
    lambda rng: run_drills.gpus_for_deadline(random_run(rng), rng.pick(3, 7, 14)),
    lambda rng: run_drills.training_state(random_run(rng)),
    run_drills.moe_flops,
    run_drills.lora_flops,
    run_drills.tokens_from_steps,
    run_drills.mfu_from_throughput,
    run_drills.mfu_savings,
    run_drills.sharded_state,
    run_drills.emissions,
    planning_drills.scaled_cost,
    planning_drills.scaling_exponent,
    planning_drills.imperfect_scaling,
    planning_drills.sweep_cost,
    planning_drills.sweep_share,
    planning_drills.checkpoint_interval,
    planning_drills.reserved_rate,
    planning_drills.break_even_volume,
    planning_drills.break_even_chance,
)
DRILLS = (
    *FIRST_DRILLS,
    post_training_drills.adapter_state,
    post_training_drills.dpo_state,
    post_training_drills.rl_flops,
    post_training_drills.rl_cost,
)
# Enough to find every distinct question of a topic that has few.
_MAX_ROUNDS = 200
_BLANK = "_" * 18


@cache
def multiple_choice_questions() -> list[MultipleChoice]:
    """Return the multiple-choice questions, each with its right option first."""
    text = Path(__file__).with_name("multiple_choice.toml").read_text(encoding="utf-8")
    return [MultipleChoice(solution=row["options"][0], **row) for row in tomllib.loads(text)["question"]]


def question_set(settings: QuestionSet) -> list[Question]:
    """Return a set's questions: two drills, then a multiple-choice question, and so on.

    A type of drill is repeated, with new numbers, only after all the others.
    """
    is_first_edition = settings.edition == 1 and set(settings.topics) <= set(FIRST_TOPICS)
    all_topics, builders = (FIRST_TOPICS, FIRST_DRILLS) if is_first_edition else (TOPICS, DRILLS)
    topics, rng = settings.topics or all_topics, StableRandom(f"set {settings.seed}")
    multiple_choice = [
        choice._replace(options=rng.shuffled(choice.options))
        for choice in rng.shuffled(
            [choice for choice in multiple_choice_questions() if choice.topic in all_topics]
        )
        if choice.topic in topics
    ]
    questions: list[Question] = []
    remaining = rng.shuffled(builders)
    for _ in range(_MAX_ROUNDS):
        asked = {question.text for question in questions}
        for build in list(remaining):
            drill = build(rng)
            if drill.topic not in topics:
                remaining.remove(build)
            # The first edition could ask a question twice, and its links must not change.
            elif is_first_edition or drill.text not in asked:
                questions.append(drill)
        if len(questions) >= settings.questions:
            break
    for index, choice in enumerate(multiple_choice):
        questions.insert(3 * index + 2, choice)
    return questions[: settings.questions]


def interview(seed: int) -> list[Drill]:
    """Return five questions about one run, each building on the previous answer."""
    result = random_run(StableRandom(f"interview {seed}"))
    flops, hours = run_drills.training_flops(result), run_drills.gpu_hours(result)
    faster = run_drills.gpus_for_deadline(result, display.rounded(result.textbook.wall_hours / 24 / 3, 1))
    return [
        flops._replace(
            text=f"Your team plans to train {result.subject}. To start with: how many FLOPs is that?"
        ),
        hours._replace(
            text=f"So it is {flops.solution}. You get {run_drills.describe_speed(result)}. How many GPU-hours?"
        ),
        run_drills.training_cost(result)._replace(
            text=f"Call it {hours.solution}. At {display.usd(result.usd_per_gpu_hour)} per GPU-hour on "
            f"{result.gpus} GPUs, what does it cost?"
        ),
        run_drills.wall_time(result)._replace(
            text=f"And on those {result.gpus} GPUs, how many days does it take?"
        ),
        faster._replace(text=f"That is too slow. {faster.text}"),
    ]


def worksheet(title: str, questions: Sequence[Question]) -> Report:
    """Return the questions as a printable report, with the answer key on a page of its own."""
    asked, key = [("No.", "Question", "Your answer")], [("No.", "Answer", "Calculation")]
    for number, question in enumerate(questions, start=1):
        if isinstance(question, Drill):
            calculation = "; ".join(f"{step.name}: {step.equation}" for step in question.steps)
            asked.append((f"{number}", question.text, f"{_BLANK} {question.unit.name}"))
            key.append((f"{number}", question.solution, calculation))
        else:
            lettered = {
                option: f"({ascii_lowercase[index]}) {option}"
                for index, option in enumerate(question.options)
            }
            asked.append((f"{number}", f"{question.text} {'  '.join(lettered.values())}", _BLANK))
            key.append((f"{number}", lettered[question.solution], question.explanation))
    sections = [Section("Questions", table=asked), Section("Answer key", table=key, new_page=True)]
    return Report(title, f"Estimate by hand. An answer within {TOLERANCE_TEXT} counts as right.", sections)
