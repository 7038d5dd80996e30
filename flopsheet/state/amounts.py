"""The ways to say how much a run trains on: tokens, steps, a dataset or examples."""

from costcore.estimator.scenario import AMOUNTS, Scenario
from costcore.estimator.workloads import OWN_INPUTS, Workload

# Stands in for the length of an example, when tokens are first given as examples.
EXAMPLE_TOKENS = 600.0
_WITH = {"dataset_tokens": ("passes",), "examples": ("tokens_per_example", "passes")}
_ROLLOUT = ("prompts_per_step", "samples_per_prompt", "response_tokens")


def amounts_for(kind: Workload) -> list[str]:
    return [amount for amount in AMOUNTS if amount in kind.inputs or amount not in OWN_INPUTS]


def amount_of(run: Scenario) -> str:
    """For a run that has tokens."""
    return next(amount for amount in AMOUNTS if getattr(run, amount))


def main_amounts(run: Scenario) -> tuple[str, ...]:
    """The fields that get a slider. Pretraining is thought of in tokens, however they were multiplied out."""
    amount = amount_of(run)
    if run.kind.is_pretraining and not (run.examples or run.seconds_per_step):
        return ("tokens",)
    return (amount, *_WITH.get(amount, ()), *(_ROLLOUT if run.kind.generates else ()))


def with_tokens_as(run: Scenario, field: str, batch_tokens: float) -> Scenario:
    """The same tokens, as nearly as whole steps or examples allow."""
    tokens = run.total_tokens or 1.0
    if field == "steps":
        return _as_steps(run, tokens, batch_tokens)
    # The batch that was written in for the steps goes with them.
    batch = {"batch_sequences": None} if run.batch_is_assumed else {}
    amount = tokens if field == "tokens" else tokens / (run.passes or 1.0)
    if field != "examples":
        return run.edit(**{field: amount}, **batch)
    length = run.tokens_per_example or min(EXAMPLE_TOKENS, run.context)
    examples = max(round(amount / (length * run.kind.sequences_per_example)), 1)
    return run.edit(examples=examples, tokens_per_example=length, **batch)


def _as_steps(run: Scenario, tokens: float, batch_tokens: float) -> Scenario:
    if run.kind.generates:
        return run.edit(steps=max(round(tokens / batch_tokens), 1))
    row = float(run.data.row)
    sequences = max(round(batch_tokens / row), 1)
    steps = max(round(tokens / (sequences * row)), 1)
    return run.edit(batch_sequences=sequences, steps=steps, batch_is_assumed=run.stated_batch_tokens is None)


def with_a_batch(run: Scenario) -> Scenario:
    """Timed steps need no batch. Before they lose their time, the assumed one is written in."""
    if not run.steps or run.kind.generates or run.stated_batch_tokens:
        return run
    sequences = max(round(float(run.data.batch / run.data.row)), 1)
    return run.edit(batch_sequences=sequences, batch_is_assumed=True)
