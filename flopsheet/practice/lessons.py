"""Short lessons: a question, its explanation, and a link to the page with that example. All numbers are computed."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from costcore import Scenario, estimate
from costcore.base import display
from costcore.base.display import count, duration, percent, times, usd
from costcore.catalog import prices
from costcore.catalog.models import preset
from costcore.estimator.workloads import WORKLOADS
from costcore.planning.capacity import choose_capacity
from costcore.planning.scale_up import ScaleUp, forecast
from costcore.planning.sweep import price_sweep
from flopsheet.compare import examples as studies
from flopsheet.compare.curves import compare_curves
from flopsheet.compare.frontier import compare
from flopsheet.compare.lifetime import describe_break_even
from flopsheet.practice.questions import MultipleChoice
from flopsheet.queue.settings import Queue, example_jobs
from flopsheet.queue.simulation import simulate
from flopsheet.state import examples, links
from flopsheet.state.app_state import FIRST_SWEEP
from flopsheet.state.example_runs import WHITEBOARD, default_run
from flopsheet.state.examples import DEFAULT_STATE


class Lesson(NamedTuple):
    """A multiple-choice question with a title and a worked example."""

    title: str
    question: MultipleChoice
    address: str  # of the page with the lesson's example, relative to the dashboard's root


def _lesson(
    title: str,
    topic: str,
    text: str,
    options: Sequence[str],
    explanation: str,
    page: str = "",
    view: str | None = None,
    **changes: Any,
) -> Lesson:
    """Return a lesson. The right option starts with a star, and `changes` set up the page."""
    (solution,) = (option[1:] for option in options if option.startswith("*"))
    question = MultipleChoice(topic, text, [option.lstrip("*") for option in options], solution, explanation)
    return Lesson(title, question, links.to_address(page, DEFAULT_STATE.edit(**changes), view))


def _six_nd() -> Lesson:
    return _lesson(
        "Where 6ND comes from",
        "FLOPs",
        "A model has N weights. About how many floating-point operations does training spend on each token?",
        ("N", "2N", "*6N", "N²"),
        "In the forward pass, each weight takes one multiply and one add: 2N. The backward pass computes "
        "gradients for the activations and for the weights, and each is another 2N. "
        "Over D tokens that is 6ND, so 1B parameters on 1T tokens is "
        f"{display.flops(estimate(WHITEBOARD).flops or 0)}.",
        run=WHITEBOARD,
    )


def _one_b_on_one_t() -> Lesson:
    result = estimate(WHITEBOARD)
    return _lesson(
        "1B parameters on 1T tokens",
        "Time and cost",
        "One A100 sustains 150 TFLOP/s and rents for $2 an hour. What does it cost to train 1B "
        "parameters on 1T tokens?",
        ("About $200", "About $2,000", "*About $20,000", "About $200,000"),
        f"{display.flops(result.flops or 0)} at that speed is "
        f"{display.gpu_hours(result.textbook.gpu_hours)}: {duration(result.textbook.wall_hours)} and "
        f"{usd(result.textbook.cost_usd)}. That is the textbook estimate. With attention and downtime, the "
        f"cost would likely be {usd(result.likely.cost_usd)}.",
        view="Cost breakdown",
        run=WHITEBOARD,
    )


def _time_against_money() -> Lesson:
    example = examples.GPUS["1, 8 and 32 GPUs, by hand"]
    one, many = (estimate(example["run"].edit(gpus=gpus)).textbook for gpus in (1, 32))
    return _lesson(
        "Time versus cost",
        "Time and cost",
        "You move a run from 1 GPU to 32, and it goes 28 times as fast. What happens to the cost?",
        ("It falls to 1/28", "It stays the same", "*It rises by about 14%", "It is 32 times as much"),
        "You pay for GPU-hours. With perfect scaling they stay the same, so speed is free. The extra cost "
        "is the time lost to communication. Here "
        f"{duration(one.wall_hours)} become {duration(many.wall_hours)}, and {usd(one.cost_usd)} becomes "
        f"{usd(many.cost_usd)}.",
        "gpus",
        **example,
    )


def _cost_curves() -> Lesson:
    small = Scenario(params=7e9, tokens=1.4e11, gpus=64)
    large = small.edit(params=14e9, tokens=2.8e11)
    before, after = (estimate(run).textbook.cost_usd for run in (small, large))
    plan = ScaleUp(pilot_usd=display.rounded(before), scale=2, k=2, grows="Model and data")
    return _lesson(
        "Why cost grows faster than size",
        "Scaling",
        "You double a model's size, and keep its 20 tokens for each parameter. What happens to the cost?",
        ("It doubles", "It triples", "*It is four times as much"),
        "A larger model needs more data, and compute is the product of the two. From 7B to 14B, "
        f"{usd(before)} becomes {usd(after)}: cost grows as scale^2. "
        "Even a small exponent matters: at k = 1.2, ten times a $720 pilot is "
        f"{usd(forecast(ScaleUp(), 1).cost_usd)}, not $7,200.",
        "scale-up",
        scale_up=plan,
        budget=display.rounded(3 * before, 1),
    )


def _sweeps() -> Lesson:
    full, cut = price_sweep(FIRST_SWEEP), price_sweep(FIRST_SWEEP.trimmed_to((3, 4, 2)))
    return _lesson(
        "How sweeps use up a budget",
        "Sweeps",
        "A run costs $12. You try 5 learning rates, 4 regularization strengths and 3 seeds. What is the total cost?",
        ("$144", "$240", "*$720"),
        f"Axes multiply: {full.runs} runs, {usd(full.cost_usd)}. Seven such sweeps exceed a $5,000 budget, "
        "though none looks large. Cuts multiply too: "
        f"dropping two learning rates and one seed leaves {cut.runs} runs and {usd(cut.cost_usd)}.",
        "sweep",
        **examples.SWEEP["Seven in a month"],
    )


def _mfu() -> Lesson:
    slow, usual = (WHITEBOARD.edit(mfu=mfu) for mfu in (0.15, 0.45))
    return _lesson(
        "MFU versus GPU utilization",
        "Utilisation",
        "Two jobs do the same training, and both show their GPUs 100% busy. Can one cost three times the other?",
        ("*Yes", "No", "Only on different GPUs"),
        "Busy means that a kernel is running, even if it only moves memory or waits. MFU is the share of "
        "the peak FLOP/s that goes to the model's arithmetic. "
        f"1B on 1T costs {usd(estimate(slow).textbook.cost_usd)} at an MFU of 15%, and "
        f"{usd(estimate(usual).textbook.cost_usd)} at 45%.",
        view="MFU check",
        run=slow,
    )


def _spot() -> Lesson:
    job = examples.CAPACITY["100 hours, by hand"]["capacity"]
    never, best = (choose_capacity(job.edit(checkpoint_every=every)) for every in ("never", None))
    return _lesson(
        "When spot pays",
        "Capacity",
        "Spot costs 40% of on-demand, and is interrupted once a day. Your 100-hour job never "
        "checkpoints. How does its cost compare?",
        ("40% of on-demand", "About the same", "*About six times as much"),
        "Each interruption sends it back to the start, and 100 uninterrupted hours are rare: expect "
        f"{times(never.cost_ratio)} the on-demand cost. "
        f"Checkpoint every {duration(best.best_checkpoint_hours)} and it is {times(best.cost_ratio)}. Spot "
        "saves money only if you checkpoint.",
        "capacity",
        capacity=job.edit(checkpoint_every="never"),
    )


def _queue() -> Lesson:
    queue = Queue(first=("Priority",), second=("Priority", "Preemption", "Quotas"), joins=False)
    jobs, top_priority = example_jobs(queue), 2
    wait_hours, preempting_wait_hours = (
        simulate(jobs, queue.rules(policy, jobs)).mean_wait_by(lambda job: job.priority)[top_priority]
        for policy in (queue.first, ("Priority", "Preemption"))
    )
    return _lesson(
        "Priority, quota and preemption",
        "Capacity",
        "Your job has the top priority, and the cluster is full. When does it start?",
        (
            "At once",
            "*When running jobs end, unless it may preempt them",
            "After everything that was queued before it",
        ),
        "Priority orders the queue, but frees no GPUs. Preemption does, and the preempted jobs lose the work "
        "since their last checkpoint. A quota caps a team even "
        f"when GPUs are idle. In the example workload, top-priority jobs wait {duration(wait_hours)} without "
        f"preemption and {duration(preempting_wait_hours)} with it.",
        "queue",
        queue=queue,
    )


def _search_cost() -> Lesson:
    study = studies.FRONTIERS["Search flips it"]
    final, whole = (compare(study, boundary) for boundary in ("final", "search"))
    return _lesson(
        "The hidden cost of search",
        "Comparing",
        "Two methods, Tuned and Plain, reach the same quality. Tuned takes 8 GPU-hours after a search of 90 "
        "GPU-hours. Plain takes 12 after a search of 10. Which is cheaper?",
        ("Tuned", "Plain", "*That depends on whether you must repeat the search"),
        f"Counting only the final run, {final.names(final.frontier)[0]} is cheaper. With the search, "
        f"{whole.names(whole.frontier)[0]} is. Always say which you counted. Sharir et al. (2020) "
        "estimated that whole projects then cost about twenty times one run.",
        "compare",
        study=study,
    )


def _language_and_vision() -> Lesson:
    images = default_run(WORKLOADS["images"]).edit(gpu="a100", gpus=8)
    text = Scenario.build(
        model="bert-large", steps=10**6, batch_sequences=256, seq_len=512, gpu="a100", gpus=8
    )
    resnet, bert = estimate(images), estimate(text)
    sequences, image_count = (text.total_tokens or 0) / text.context, float(resnet.resolved.items or 0)
    flops_ratio = (bert.flops or 0) / (resnet.flops or 1)
    return _lesson(
        "Why language models cost more than vision models",
        "FLOPs",
        "ResNet-50 trains for 90 epochs on ImageNet's 1.28M images. BERT large trains for 1M steps, each of 256 "
        "sequences of 512 tokens. How do BERT's FLOPs compare with ResNet's?",
        ("About the same", "About ten times as many", "*About 100 times", "About 10,000 times"),
        f"BERT has {times(preset('bert-large').params_total / preset('resnet-50').params_total)} the parameters, "
        f"and uses each one for every token. One sequence takes {times(flops_ratio * image_count / sequences)} the "
        f"FLOPs of one image, and there are {times(sequences / image_count)} as many: {times(flops_ratio)} in all. On "
        f"{bert.hardware} that is {usd(bert.likely.cost_usd)} against {usd(resnet.likely.cost_usd)}, a smaller gap, "
        f"since ResNet waits for memory and reaches an MFU of only {resnet.mfu_text}. Text needs no labels and is "
        "plentiful, so language models and their data kept growing. A classifier runs out of labeled images first.",
        run=text,
        pinned=images,
    )


def _training_objective() -> Lesson:
    bert = Scenario.build(model="bert-base-uncased", tokens=1e10, seq_len=512)
    gpt = bert.edit(model="gpt2")
    first, second = (estimate(run).likely.cost_usd for run in (bert, gpt))
    return _lesson(
        "BERT, GPT-2 and ELECTRA",
        "FLOPs",
        "BERT base and GPT-2 are about the same size, and train on the same tokens. Suppose that BERT masks 15% "
        "of them. Which gets more training signal for a dollar?",
        ("BERT", "*GPT-2", "They are equal"),
        f"Both pay for every token: {usd(first)} and {usd(second)} for 10B. But BERT has a loss only on "
        "the masked tokens, and GPT-2 on every token: "
        f"{times(1 / 0.15)} as many. ELECTRA keeps BERT's bidirectional attention and predicts for every token "
        "whether it was replaced, at the cost of a small generator. The objective does not change 6ND. "
        "It changes how many tokens you need, which only an experiment can tell.",
        run=bert,
        pinned=gpt,
    )


def _efficiency_and_prices() -> Lesson:
    sparse = Scenario.build(model="mixtral-8x7b", tokens=1e12, gpus=512)
    model = preset("mixtral-8x7b")
    dense = sparse.edit(params=model.params_total, active_params=None)
    old, new = (estimate(WHITEBOARD.edit(gpu=gpu, mfu=0.4, price=None)) for gpu in ("a100", "b200"))
    return _lesson(
        "Sparse models and cheaper FLOPs",
        "Time and cost",
        f"A B200 rents for {usd(new.usd_per_gpu_hour)} an hour and an A100 for "
        f"{usd(old.usd_per_gpu_hour)}. At the same MFU, which trains a model for less?",
        ("The A100", "*The B200", "They are about equal"),
        f"An hour costs more on a newer GPU, but a FLOP costs less: 1B on 1T costs {usd(old.textbook.cost_usd)} "
        f"on the A100 and {usd(new.textbook.cost_usd)} on the B200. "
        "Architecture can also cut the FLOPs. Mixtral uses "
        f"{percent(model.params_active / model.params_total)} of its {count(model.params_total)} weights "
        "for each token, "
        f"so 1T tokens cost about {usd(estimate(sparse).likely.cost_usd)}, against "
        f"{usd(estimate(dense).likely.cost_usd)} for a dense model of its size.",
        run=sparse,
        pinned=dense,
    )


def _fair_comparison() -> Lesson:
    return _lesson(
        "A fair comparison",
        "Comparing",
        "Method E reaches 85% accuracy after 80 minutes, and method D after 100. Is E the better method?",
        ("Yes", "No", "*Only for that target, on that resource"),
        f"{compare_curves(studies.DEFAULT_STUDY).sentence} Since curves can cross, "
        "fix the resource and compare quality, or fix the "
        "quality and compare the resource, and say which you did.",
        "compare",
        "Learning curves",
        study=studies.DEFAULT_STUDY,
    )


def _break_even() -> Lesson:
    return _lesson(
        "Break-even",
        "Comparing",
        "A distilled model costs $500 to train and $0.001 per request. An off-the-shelf model costs $100 "
        "and $0.003 per request. Which is cheaper?",
        ("Distilled", "Off the shelf", "*That depends on the number of requests"),
        "Lifetime cost is training cost + requests × cost per request. "
        f"Here, {describe_break_even(*studies.DEFAULT_STUDY.options)}. Check first that both meet "
        "your requirements, and then whether your expected demand is above or below that point.",
        "compare",
        "Lifetime cost",
        study=studies.DEFAULT_STUDY,
    )


_LESSONS: dict[str, Callable[[], Lesson]] = {
    "6nd": _six_nd,
    "1b-on-1t": _one_b_on_one_t,
    "time-and-money": _time_against_money,
    "bending": _cost_curves,
    "sweeps": _sweeps,
    "mfu": _mfu,
    "spot": _spot,
    "queue": _queue,
    "search": _search_cost,
    "vision": _language_and_vision,
    "scheme": _training_objective,
    "prices": _efficiency_and_prices,
    "fair": _fair_comparison,
    "break-even": _break_even,
}


@cache
def lessons() -> dict[str, Lesson]:
    """Return every lesson by id. They use the shipped prices, since their right answers are fixed."""
    with prices.using(prices.SHIPPED):
        return {id_: build() for id_, build in _LESSONS.items()}
