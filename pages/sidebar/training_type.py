"""The training type, and the inputs that only some types have."""

from costcore import Scenario
from costcore.base import display
from costcore.estimator.workloads import WORKLOADS
from costcore.formulas.memory import ADAPTER_RANK
from flopsheet.state.input_modes import WHOLE_RUN_MODES, input_mode
from pages.sidebar.model import select_teacher, switch_type
from pages.sidebar.sliders import DATA_FIELDS, RUN, Sliders, draw_sliders
from pages.ui import session
from pages.ui.inputs import select, toggle

_NAMES = {id_: workload.title for id_, workload in WORKLOADS.items()}
_HELP = (
    "SFT fine-tunes on examples, DPO on pairs of a better and a worse response, and distillation on a "
    "teacher's logits. GRPO and PPO are reinforcement learning. Image and audio models have their own "
    "inputs. Each type keeps its own data and speed."
)
_METHODS = {"full": "Full", "lora": "LoRA", "qlora": "QLoRA"}


def select_type(run: Scenario, key: str = "kind", help: str | None = _HELP) -> None:
    """Draw the Training type box."""
    select("Training type", key, _NAMES, run.kind.id, _switch_type, help=help)


def select_method() -> None:
    """Draw the choice between full training and adapters."""
    RUN.choice("method", _METHODS, apply=_set_method)


def extra_fields(run: Scenario) -> list[str]:
    """Return the fields that `draw_inputs` shows besides the sliders."""
    if input_mode(run) in WHOLE_RUN_MODES or (run.kind.is_pretraining and run.method == "full"):
        return []
    fields = [
        "method",
        *{"prompt_tokens", "max_response_tokens", "overlap", "teacher"}.intersection(run.kind.inputs),
    ]
    if run.method != "full":
        fields.append("lora_rank")
    return fields


def draw_inputs(run: Scenario, sliders: Sliders) -> None:
    """Draw the training type's own inputs and its data sliders."""
    fields = extra_fields(run)
    if "teacher" in fields:
        select_teacher(run)
    if "method" in fields:
        select_method()
    if "lora_rank" in fields:
        _box_with_default(run, "lora_rank", ADAPTER_RANK)
    draw_sliders(sliders, *DATA_FIELDS)
    if "overlap" in fields:
        _box_with_default(run, "max_response_tokens", float(run.data.cap))
        _box_with_default(run, "prompt_tokens", float(run.data.prompt))
        overlap = run.declared("overlap")
        toggle(overlap.label, "run.overlap", run.overlap == "on", _set_overlap, help=overlap.help)


def _switch_type(workload: str) -> None:
    switch_type(session.app_state(), session.app_state().with_workload(workload))


def _box_with_default(run: Scenario, field: str, default: float) -> None:
    typed = getattr(run, field)
    RUN.text(field, typed or display.rounded(default, 6), assumed=not typed, inline=True)


def _set_method(method: str) -> None:
    # The default training type depends on the method, and must not change with it.
    RUN.set(workload=session.app_state().run.kind.id, method=method)


def _set_overlap(on: bool) -> None:
    RUN.set(overlap="on" if on else None)
