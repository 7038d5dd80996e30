"""The bar of GPU-hours by phase. It is HTML, so that it can be replaced whole while a slider is dragged."""

from collections.abc import Sequence

from costcore.estimator.workloads import Phase
from flopsheet.advice.breakdown import PhaseShare
from pages.ui.charts import BLUE, ORANGE, PURPLE, TEAL

PHASES_SLOT = "phases"
TITLE = "GPU-hours by phase"
_COLORS_AND_HELP = {
    Phase.GENERATE: (ORANGE, "Sampling responses, and waiting for the longest."),
    Phase.SCORE: (TEAL, "Forward passes without training, such as the reference model's."),
    Phase.TEACHER: (PURPLE, "The teacher's forward pass."),
    Phase.TRAIN: (BLUE, "The forward pass, the backward pass and the optimizer step."),
}


def phase_bar_html(shares: Sequence[PhaseShare]) -> str:
    """Return the bar and its labels. The labels are in the bar's order, so they do not rely on color."""
    segments = labels = ""
    for share in shares:
        color, help_ = _COLORS_AND_HELP[Phase(share.phase)]
        unit = "GPU-hour" if share.hours_text == "1" else "GPU-hours"
        segments += f'<span style="flex-grow:{1000 * share.share:.1f};background:{color}"></span>'
        labels += (
            f'<li style="border-color:{color}">{share.phase.capitalize()} <strong>{share.share_text}</strong>'
            f'<span class="help" tabindex="0" role="note" aria-label="{help_}"></span>'
            f"<small>{share.hours_text} {unit}</small></li>"
        )
    return (
        f'<figure class="phases"><figcaption>{TITLE}</figcaption>'
        f'<div aria-hidden="true">{segments}</div><ul>{labels}</ul></figure>'
    )
