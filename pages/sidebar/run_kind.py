"""The kind of run, and the inputs that are that kind's own."""

from costcore import Scenario
from costcore.base import display
from costcore.estimator.workloads import WORKLOADS
from costcore.formulas.memory import ADAPTER_RANK
from flopsheet.state import kinds
from flopsheet.state.left_runs import has_example_data, is_example
from flopsheet.state.ways_in import way_of
from pages.sidebar import run_model, run_sliders
from pages.ui import session
from pages.ui.inputs import Form, select, toggle

RUN = Form("run")

_KINDS = {id_: kind.name[0].upper() + kind.name[1:] for id_, kind in WORKLOADS.items()}
_KINDS_HELP = (
    "SFT fine-tunes on examples, DPO on pairs of a better and a worse response, and distillation on a "
    "teacher's logits. GRPO and PPO are reinforcement learning. Each kind keeps its own data and speed."
)
_METHODS = {"full": "Full", "lora": "LoRA", "qlora": "QLoRA"}


def choose(run: Scenario, copy: str = "") -> None:
    select("Training type", f"{copy}kind", _KINDS, run.kind.id, _switch, help=None if copy else _KINDS_HELP)


def _switch(kind: str) -> None:
    app_state = session.app_state()
    switched = kinds.switched(app_state, kind)
    how = "on example data" if has_example_data(switched.run) else "as you left it"
    set_aside = "" if is_example(app_state.run) else f" Your {app_state.run.kind.name} run is set aside."
    with session.undoable(f"{_KINDS[kind]}, {how}.{set_aside}"):
        session.use(switched)


def boxes_of(run: Scenario) -> list[str]:
    """The fields that `inputs` shows besides its sliders."""
    if way_of(run) == "hours" or run.kind.is_pretraining:
        return []
    own = ("prompt_tokens", "max_response_tokens", "overlap", "teacher")
    rank = [] if run.method == "full" else ["lora_rank"]
    return ["method", *rank, *(field for field in own if field in run.kind.inputs)]


def inputs(run: Scenario, sliders: run_sliders.Sliders) -> None:
    fields, data = boxes_of(run), run.data
    if "teacher" in fields:
        run_model.choose_teacher(run)
    if "method" in fields:
        RUN.choice("method", _METHODS, apply=_choose_method)
    if "lora_rank" in fields:
        _assumable(run, "lora_rank", ADAPTER_RANK)
    run_sliders.draw(sliders, *run_sliders.AMOUNTS)
    if "overlap" in fields:
        _assumable(run, "max_response_tokens", float(data.cap))
        _assumable(run, "prompt_tokens", float(data.prompt))
        overlap = run.declared("overlap")
        toggle(overlap.label, RUN.key("overlap"), run.overlap == "on", _overlap, help=overlap.help)


def _assumable(run: Scenario, field: str, assumed: float) -> None:
    stated = getattr(run, field)
    RUN.text(field, stated or display.rounded(assumed, 6), assumed=not stated, inline=True)


def _choose_method(method: str) -> None:
    # A run that is SFT only by its adapters must stay SFT without them.
    kind = session.app_state().run.kind
    if not kind.is_pretraining:
        RUN.set(workload=kind.id, method=method)


def _overlap(on: bool) -> None:
    RUN.set(overlap="on" if on else None)
