"""Accuracy: how far off is the estimate?"""

from costcore import Estimate, InputError
from costcore.base.display import percent, plural, times
from flopsheet.calibration.evidence import published_runs
from flopsheet.calibration.post_training_scores import constants_working, stored_scores
from flopsheet.calibration.scores import score, stored_predictions
from pages.accuracy import own_runs, tabs
from pages.ui import layout, session
from pages.ui.layout import Figure

predictions = stored_predictions()
scores, later = score(predictions), stored_scores()
pairs = list(zip(published_runs(), predictions, strict=False))
tuning, memory, rl = (later[kind].ordinary for kind in ("fine-tuning", "memory", "rl"))

layout.title("How far off is the estimate?")
layout.answer(scores.sentence)
layout.figures(
    Figure(
        "Pretraining, median error",
        percent(scores.median_error),
        f"{percent(scores.coverage)} inside the range",
        "In the GPU-hours of a whole run.",
    ),
    Figure(
        "Fine-tuning",
        percent(tuning.median_error),
        f"{percent(tuning.coverage or 0)} inside the range",
        "The median error in time for each token.",
    ),
    Figure(
        "Peak memory",
        percent(memory.median_error),
        f"Of {plural(len(memory.pairs), 'fine-tune')}",
        "The median error in the expected peak for each GPU.",
    ),
    Figure(
        "RL step time",
        times(rl.median_factor),
        f"{percent(rl.coverage or 0)} inside the range",
        "The median factor by which a step is missed, either way.",
    ),
    key="figures-fixed",
)
try:
    own: Estimate | None = session.result() if session.app_state().run.kind.is_pretraining else None
except InputError:
    own = None
layout.tabs(
    "accuracy",
    {
        "Pretraining": lambda: tabs.pretraining(pairs, scores, own),
        "Fine-tuning": lambda: tabs.post_training(later["fine-tuning"], later["memory"]),
        "RL": lambda: tabs.post_training(later["rl"]),
        "Your team's runs": lambda: own_runs.draw(scores),
        "Data and dates": tabs.sources,
    },
    renamed={"Peak memory": "Fine-tuning", "Whole projects": "Data and dates"},
)
layout.show_calculation([*scores.working, *constants_working()])
