"""Queue: when will my job start on a shared cluster?"""

from costcore import InputError
from flopsheet.cluster.outcome import LEFT_OUT
from flopsheet.cluster.setup import play
from pages.views.queue import setup, tabs
from pages.widgets import layout, sidebar, state

layout.title("When will my job start on a shared cluster?")
if state.sheet().queue.joins:
    sidebar.show()
queue, result, jobs = state.sheet().queue, state.result(), setup.jobs()
try:
    fates = state.remembered(
        "fates",
        (queue, jobs, result.run),
        lambda: {"A": play(queue, queue.first, jobs, result), "B": play(queue, queue.second, jobs, result)},
    )
except InputError as error:
    layout.problem(str(error))
    setup.details(jobs)
else:
    tabs.headline(fates, result)
    setup.switches()
    tabs.draw(fates, jobs, result)
    setup.details(jobs)
    steps = [step for fate in fates.values() for step in fate.outcome.working(result.usd_per_gpu_hour)]
    layout.working(steps, LEFT_OUT)
