"""Queue: when will my job start on a shared cluster?"""

from costcore import InputError
from flopsheet.queue.fate import play
from flopsheet.queue.outcome import LEFT_OUT
from flopsheet.queue.workloads import JobList
from pages.queue import controls, tabs
from pages.sidebar import sidebar
from pages.ui import layout, session


def replay(workload: JobList) -> None:
    if queue.joins:
        sidebar.show()
    result, jobs = session.result(), workload.jobs
    try:
        fates = session.cached(
            "fates",
            (queue, result.run),
            lambda: {
                "A": play(queue, queue.first, jobs, result),
                "B": play(queue, queue.second, jobs, result),
            },
        )
    except InputError as error:
        layout.error(str(error))
        controls.details(workload)
        return
    tabs.headline(fates, workload, result)
    controls.switches()
    tabs.draw(fates, workload, result)
    controls.details(workload)
    steps = [step for fate in fates.values() for step in fate.outcome.working(result.usd_per_gpu_hour)]
    assumed = session.cached("queue assumptions", queue, lambda: queue.assumptions(jobs))
    layout.show_calculation([*assumed, *steps], LEFT_OUT)


layout.title("When will my job start on a shared cluster?")
queue = session.app_state().queue
if workload := controls.workload():
    replay(workload)
elif queue.trace:
    controls.ask_for(queue.trace)
