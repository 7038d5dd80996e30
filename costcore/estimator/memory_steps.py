"""The steps behind one run's memory figures, and the settings that were assumed for them."""

from costcore.base import display
from costcore.base.calculation import Calculation, Step
from costcore.base.display import gib
from costcore.base.origin import TYPED, assumed
from costcore.estimator.footprint import MICRO_BATCH_SHARE, MICRO_BATCH_TOKENS, SPARED_BYTES, Footprint
from costcore.estimator.resolved import ResolvedRun
from costcore.estimator.steps import Key, n
from costcore.formulas import memory

_USUAL_MICRO_BATCH = assumed(
    f"what {MICRO_BATCH_SHARE:.1%} of GPU memory beyond {SPARED_BYTES / 1e9:g} GB holds with recomputation, "
    f"up to {MICRO_BATCH_TOKENS:,.0f} tokens"
)


def note_memory(resolved: ResolvedRun, expected: dict[str, float], work: Calculation) -> None:
    """Record the steps of the memory calculation in `work`."""
    if (held := resolved.footprint) is None:
        return
    run, card = resolved.run, f"of the GPU's {gib(resolved.card.memory_bytes)}"
    work.note(lambda: _least(resolved, held, card))
    work.note(lambda: _optimizer(resolved, held))
    work.note(
        lambda: Key.EXPECTED_MEMORY.step(
            f"{gib(sum(expected.values()))}, {card}",
            " + ".join(expected).replace("optimiser", "optimizer"),
            " + ".join(map(gib, expected.values())),
            "activations, logits and workspace are fitted to the peaks of published fine-tunes",
        )
    )
    if run.method != "full":
        rank = TYPED if run.lora_rank else assumed(f"rank {memory.ADAPTER_RANK:g}")
        share = display.percent(float(held.trained_share))
        work.note(lambda: Key.ADAPTERS.step(f"{share} of the weights, on every linear layer", source=rank))
    if not run.samples:
        micro = TYPED if run.micro_batch else _USUAL_MICRO_BATCH
        recompute = TYPED if run.recompute else assumed("on only where the run would not fit without it")
        work.note(
            lambda: Key.MICRO_BATCH.step(
                f"{n(round(float(held.micro_batch), 1))} at once, on each GPU", source=micro
            )
        )
        work.note(
            lambda: Key.RECOMPUTE.step("on" if held.recomputes(resolved.gpus) else "off", source=recompute)
        )
        work.note(lambda: _activations(resolved, held))


def _optimizer(resolved: ResolvedRun, held: Footprint) -> Step:
    name = held.optimizers[int(held.optimizer_on(resolved.gpus))]
    origin = (
        TYPED if resolved.run.optimizer else assumed("" if name == "adamw" else "a larger one would not fit")
    )
    where = ", kept in CPU memory" if resolved.run.offload == "on" else ""
    size = sum(memory.state_bytes("full", 1.0, name))
    return Key.OPTIMISER.step(f"{name}: {size:g} bytes for each trained weight{where}", source=origin)


def _activations(resolved: ResolvedRun, held: Footprint) -> Step:
    shape, (tokens, kept, vocab) = held.shape, held.leanest
    guessed = "; vocabulary assumed" if vocab and not resolved.run.model else ""
    return Key.ACTIVATIONS.step(
        gib(float(held.least_activations)),
        f"sequence × (width × ({kept:g} × layers + 34) + 2 × vocabulary) bytes",
        f"{n(tokens)} × ({n(shape.hidden)} × ({kept:g} × {n(shape.layers)} + 34) + 2 × {n(vocab)})",
        f"Korthikanti et al., arXiv 2205.05198{guessed if vocab else '; the loss can be computed in chunks'}",
    )


def _least(resolved: ResolvedRun, held: Footprint, card: str) -> Step:
    activations, total = float(held.least_activations), held.shape.total
    per_weight = (resolved.total_memory_bytes - activations) * resolved.gpus / total
    leanest = "" if resolved.run.kind.is_pretraining else ", the smallest optimizer, offloaded if it must be"
    return Key.MEMORY.step(
        f"{gib(resolved.total_memory_bytes)}, {card}",
        "bytes per parameter × parameters / GPUs + activations",
        f"{n(per_weight)} × {n(total)} / {n(resolved.gpus)} + {gib(activations)}",
        f"a lower bound: full sharding, a micro-batch of 1, full recomputation{leanest}; unless you state otherwise",
    )
