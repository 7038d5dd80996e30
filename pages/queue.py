"""Queue: when will my job start on a shared cluster?"""

from costcore import InputError
from costcore.cluster.outcome import LEFT_OUT
from costcore.cluster.setup import play
from pages.views import queue_setup, queue_tabs
from pages.widgets import layout, state

layout.title("When will my job start on a shared cluster?")
queue, result, jobs = state.sheet().queue, state.result(), queue_setup.jobs()
try:
    fates = state.remembered(
        "fates",
        (queue, jobs, result.run),
        lambda: {"A": play(queue, queue.first, jobs, result), "B": play(queue, queue.second, jobs, result)},
    )
except InputError as error:
    layout.problem(str(error))
    queue_setup.details(jobs)
else:
    queue_tabs.headline(fates, result)
    queue_setup.switches()
    queue_tabs.draw(fates, jobs, result)
    queue_setup.details(jobs)
    steps = [step for fate in fates.values() for step in fate.outcome.working(result.usd_per_gpu_hour)]
    layout.working(steps, LEFT_OUT)
