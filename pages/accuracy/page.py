"""Accuracy: how far off is the estimate?"""

from contextlib import suppress

from costcore import InputError
from costcore.base.display import percent, plural, times
from flopsheet.calibration.scores import stored_scores
from pages.accuracy import calculation, own_runs, tabs
from pages.ui import layout, session
from pages.ui.layout import Metric

pretraining, tuning, memory, rl = (
    stored_scores()[kind].ordinary for kind in ("run", "fine-tuning", "memory", "rl")
)

layout.title("How far off is the estimate?")
layout.answer(
    f"On {len(pretraining.runs)} published pretraining runs, the median error is {percent(pretraining.median_error)}, "
    f"and {percent(pretraining.coverage)} are inside the 80% range. Every run on this page is predicted without "
    "the data of its own organization or, for layouts, of its own model size."
)
layout.metrics(
    Metric(
        "Pretraining, median error",
        percent(pretraining.median_error),
        f"{percent(pretraining.coverage)} inside the range",
        "The median error in the GPU-hours of a whole run.",
    ),
    Metric(
        "Fine-tuning",
        percent(tuning.median_error),
        f"{percent(tuning.coverage)} inside the range",
        "The median error in time per token.",
    ),
    Metric(
        "Peak memory",
        percent(memory.median_error),
        f"On {plural(len(memory.runs), 'fine-tune')}",
        "The median error in peak memory per GPU.",
    ),
    Metric(
        "RL step time",
        times(rl.median_factor),
        f"{percent(rl.coverage)} inside the range",
        "The median factor by which the predicted step time is off, in either direction.",
    ),
    key="figures-fixed",
)
own_estimate = None
if session.app_state().run.kind.is_pretraining and not session.app_state().run.run_time:
    with suppress(InputError):
        own_estimate = session.result()
layout.tabs(
    "accuracy",
    {
        "Pretraining": lambda: tabs.show_scores("run", own_estimate=own_estimate),
        "Layouts": tabs.show_layouts,
        "Fine-tuning": lambda: tabs.show_scores("fine-tuning", "memory"),
        "RL": lambda: tabs.show_scores("rl"),
        "Images": tabs.show_images,
        "Your team's runs": own_runs.show_tab,
        "Data and dates": tabs.show_sources,
    },
    renamed={"Peak memory": "Fine-tuning", "Whole projects": "Data and dates"},
)
layout.show_calculation(calculation.list_steps())
