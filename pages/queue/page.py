"""Queue: when will my job start on a shared cluster?"""

from costcore import InputError
from flopsheet.queue.own_run import compare_policies
from flopsheet.queue.reader import JobList
from flopsheet.queue.simulation import MODEL_LIMITS
from pages.queue import controls, tabs
from pages.sidebar import sidebar
from pages.ui import layout, session


def show_simulation(workload: JobList) -> None:
    """Show the workload under both policies, with the controls below."""
    on_cpu = session.app_state().run.card.is_cpu
    if queue.joins or on_cpu:
        sidebar.show()
    if on_cpu:
        raise InputError(
            "This page simulates a pool of GPUs, and your run is on a CPU machine. Choose a GPU."
        )
    result = session.result()
    try:
        comparison = session.cached(
            "queue comparison", (queue, result.run), lambda: compare_policies(queue, workload.jobs, result)
        )
    except InputError as error:
        layout.error(str(error))
        controls.show_settings(workload)
        return
    tabs.show_headline(comparison, result.usd_per_gpu_hour)
    controls.show_policies()
    tabs.show_tabs(comparison, workload.jobs)
    controls.show_settings(workload)
    steps = list(comparison.assumptions)
    for simulation in comparison.simulations.values():
        steps += simulation.list_steps(result.usd_per_gpu_hour)
    layout.show_calculation(steps, MODEL_LIMITS)


layout.title("When will my job start on a shared cluster?")
queue = session.app_state().queue
workload = controls.get_workload()
if workload:
    show_simulation(workload)
elif queue.trace:
    controls.ask_for_file(queue.trace)
