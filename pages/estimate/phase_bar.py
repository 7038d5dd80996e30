"""Where a run's hours go. It is one bar, drawn in HTML so that a held slider's frame can replace it whole."""

from collections.abc import Sequence

from costcore.estimator.workloads import Phase
from flopsheet.advice.breakdown import PhaseShare
from pages.ui.charts.base import BLUE, ORANGE, PURPLE, TEAL

PHASES = "phases"  # its slot
TITLE = "Where the GPU-hours likely go"
_LOOKS = {
    Phase.GENERATE: (ORANGE, "Sampling responses, and waiting for the longest."),
    Phase.SCORE: (TEAL, "Forward passes that train nothing, such as the reference model's."),
    Phase.TEACHER: (PURPLE, "The teacher's forward pass."),
    Phase.TRAIN: (BLUE, "Forward, backward and the optimiser's update."),
}


def phase_bar(phases: Sequence[PhaseShare]) -> str:
    """The labels stand in the bar's order, so they do not rely on colour."""
    parts, labels = [], []
    for phase in phases:
        (colour, meaning), name = _LOOKS[Phase(phase.name)], phase.name.capitalize()
        hours = f"{phase.shown_hours} GPU-hour{'' if phase.shown_hours == '1' else 's'}"
        parts.append(f'<span style="flex-grow:{1000 * phase.share:.1f};background:{colour}"></span>')
        labels.append(
            f'<li style="border-color:{colour}">{name} <strong>{phase.shown_share}</strong>'
            f'<span class="help" tabindex="0" role="note" aria-label="{meaning}"></span>'
            f"<small>{hours}</small></li>"
        )
    return (
        f'<figure class="phases"><figcaption>{TITLE}</figcaption>'
        f'<div aria-hidden="true">{"".join(parts)}</div><ul>{"".join(labels)}</ul></figure>'
    )


def phase_data(phases: Sequence[PhaseShare]) -> dict[str, list[object]]:
    return {
        "phase": [phase.name for phase in phases],
        "gpu_hours": [phase.gpu_hours for phase in phases],
        "share": [phase.share for phase in phases],
    }
