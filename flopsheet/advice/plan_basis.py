"""What a plan's figures rest on: its assumptions, each stated once, and its sources."""

from collections import defaultdict

from costcore.base import display
from costcore.base.origin import Source
from costcore.catalog import prices
from costcore.estimator.cautions import Caution
from costcore.estimator.steps import Key
from costcore.planning.priced_plan import PricedPlan, PricedStage
from flopsheet.advice.sweep import SHARED_ERRORS
from flopsheet.files.report import Section

_CAUTIONS = (Caution.OUTSIDE_DATA, Caution.DATA_LOADER)
_INPUTS = (
    *(
        Key.RUN_TIME,
        Key.FULL_TIME,
        Key.SPEED,
        Key.STEP_TIME,
        Key.LEARNED,
        Key.MFU,
        Key.PRICE,
        Key.INTERRUPTIONS,
    ),
    *(Key.SEQUENCE, Key.BATCH, Key.PRECISION, Key.GPUS, Key.DOWNTIME, Key.RESPONSE_CAP, Key.LAYOUT),
)
# A plan of more stages than this states the inputs of its largest ones.
_STAGES_STATED = 12


def basis_sections(priced: PricedPlan) -> list[Section]:
    """Return a memo's sections on assumptions and sources."""
    remarks = []
    for stage in priced.stages[:_STAGES_STATED]:
        cautions = stage.estimates[-1].cautions if stage.estimates else {}
        remarks += [
            f"{stage.name}: {text}" for text in (*map(cautions.get, _CAUTIONS), stage.stage.note) if text
        ]
    return [
        Section("Assumptions", bullets=[*assumptions(priced), *remarks]),
        Section("Sources", bullets=sources(priced)),
    ]


def assumptions(priced: PricedPlan, keys: tuple[Key, ...] = _INPUTS) -> list[str]:
    """Return sentences on the inputs with these keys. One that several stages share is stated once."""
    largest = sorted(priced.stages, key=lambda stage: (stage.gpu_hours, stage.cost_usd))[-_STAGES_STATED:]
    stages = [stage for stage in priced.stages if stage.sweeps and any(stage is other for other in largest)]
    names_by_input = defaultdict(list)
    for stage in stages:
        for text in _inputs(stage, tuple(key for key in keys if priced.has_price or key is not Key.PRICE)):
            names_by_input[text].append(stage.name)
    inputs_by_names = defaultdict(list)
    for text, names in names_by_input.items():
        inputs_by_names[tuple(names)].append(text)
    sentences = []
    for group, inputs in sorted(inputs_by_names.items(), key=lambda item: -len(item[0])):
        scope = "Throughout" if len(group) == len(stages) > 1 else display.listing(group, _STAGES_STATED)
        sentences.append(f"{scope}: {'; '.join(inputs)}.")
    if len(largest) < len(priced.stages):
        sentences.insert(0, f"These are the inputs of the {_STAGES_STATED} largest stages.")
    sentences.append(
        "Stages run in order unless they state a start. Only the flat costs that are listed are included."
    )
    return list(dict.fromkeys(sentences))


def _inputs(stage: PricedStage, keys: tuple[Key, ...]) -> list[str]:
    """Return a stage's inputs with their origins. A ladder's are those of its last size."""
    sweep = stage.sweeps[-1]
    if sweep.run:
        return [
            f"{step.name} {step.result} ({step.origin.brief})".removesuffix(" (typed)")
            for step in sweep.run.steps(*keys)
            if step.origin
        ]
    inputs = [
        f"{display.billed_hours(sweep.gpu_hours / sweep.runs, sweep.machine_hours / sweep.runs)} per run"
    ]
    if sweep.usd_per_hour:
        inputs.append(display.rate(sweep.usd_per_hour, sweep.billed_unit))
    return inputs


def sources(priced: PricedPlan) -> list[str]:
    """Return sentences on the method and the data behind the estimates."""
    modeled = [run.run for run in priced.runs if run.flops is not None or not run.run.hours_are_known]
    sentences = ["The hours and prices are those that the plan states."]
    if modeled:
        evidence = display.listing(list(dict.fromkeys(run.kind.evidence for run in modeled)))
        sentences = [
            "FLOPs and MFU are counted as in PaLM (arXiv 2204.02311), interruptions by Daly 2006, and memory by ZeRO "
            "and Korthikanti et al. (arXiv 2205.05198).",
            f"The default speed and the 80% range are fitted to published {evidence} runs. The range assumes that "
            f"{SHARED_ERRORS}.",
        ]
    origins = [run.resolved.price_origin for run in priced.runs]
    if any(origin and origin.kind is Source.CATALOG for origin in origins):
        sentences.append(prices.CREDIT)
    return sentences
