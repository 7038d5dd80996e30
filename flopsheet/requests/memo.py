"""The one-page memo of a review."""

from datetime import date

from costcore.base import display
from costcore.catalog import prices
from costcore.estimator.cautions import Caution
from costcore.estimator.steps import Key
from flopsheet.files.report import Report, Section
from flopsheet.requests.costing import Costing
from flopsheet.requests.request import stated_inputs
from flopsheet.requests.run_checks import Finding
from flopsheet.requests.verdict import Review

ITEM_HEADER = ("Item", "GPU-hours", "Wall time", "Likely cost")
_SHOWN_AS_ASSUMPTIONS = (
    *(Key.SPEED, Key.LEARNED, Key.MFU, Key.PRICE, Key.INTERRUPTIONS),
    *(Key.SEQUENCE, Key.BATCH, Key.PRECISION, Key.GPUS, Key.DOWNTIME),
    *(Key.RESPONSE_CAP, Key.STEP_TIME, Key.MICRO_BATCH, Key.RECOMPUTE, Key.OPTIMISER),
)


def memo(review: Review, today: date) -> Report:
    """Of a draft."""
    return Report(
        f"Review: {review.request.purpose}",
        review.sentence,
        [
            request_section(review.costing, today),
            findings_section(review.findings),
            Section("Right-sized", [review.proposal.sentence] if review.proposal else []),
            *basis_sections(review.costing),
        ],
    )


def findings_section(findings: list[Finding]) -> Section:
    return Section(
        "Findings",
        bullets=[f"{each.severity.capitalize()}: {each.message}" for each in findings] or ["None."],
    )


def request_section(costing: Costing, reviewed: date | None = None) -> Section:
    request = costing.request
    facts = {
        "Data": request.invented and "an invented example",
        "Project": request.project,
        "Starts on": request.starts,
        "Asked for": request.requested_gpu_hours and display.gpu_hours(request.requested_gpu_hours),
        "Deadline": request.deadline and display.duration(request.deadline),
        "Capacity": request.capacity,
        "Payoff": request.payoff_usd and display.usd(request.payoff_usd),
        "Chance of success": request.payoff_probability is not None
        and display.percent(request.payoff_probability),
        "Break-even chance": costing.break_even_probability
        and display.percent(costing.break_even_probability),
        "Reviewed": reviewed,
    }
    stated = [f"{run.subject}, as stated: {stated_inputs(run.run)}" for run in costing.runs]
    told = ". ".join(f"{name}: {fact}" for name, fact in facts.items() if fact) + "."
    return Section("The request", [told, *stated], table=[ITEM_HEADER, *costing.items])


def basis_sections(costing: Costing) -> list[Section]:
    assumptions = [
        "; ".join(
            f"{step.name} {step.result} ({step.origin.brief})"
            for step in run.steps(*_SHOWN_AS_ASSUMPTIONS)
            if step.origin
        )
        + "."
        for run in costing.runs
    ]
    assumptions += filter(None, (run.cautions.get(Caution.OUTSIDE_DATA) for run in costing.runs))
    assumptions += [
        f"{each.sweep.name}: {display.gpu_hours(each.gpu_hours_per_run)} a run at "
        f"{display.rate(each.usd_per_gpu_hour)}. {each.sweep.note}"
        for each in costing.sweeps
    ]
    assumptions.append(
        "Runs go one after another, with sweeps beside them. Storage, network fees and people's time are left out."
    )
    evidence = display.listing([*dict.fromkeys(run.run.kind.evidence for run in costing.runs)] or ["no"])
    sources = [
        "FLOPs and MFU as in PaLM (arXiv 2204.02311); interruptions by Daly 2006; memory by ZeRO and "
        "Korthikanti et al. (arXiv 2205.05198).",
        f"The default speed and the 80% range are fitted to published {evidence} runs: see Flopsheet's Accuracy page.",
        prices.CREDIT,
    ]
    return [
        Section("Assumptions", bullets=list(dict.fromkeys(assumptions))),
        Section("Sources", bullets=sources if costing.runs else ["The request's own figures."]),
    ]
