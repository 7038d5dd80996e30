"""The Queue page's controls: policies, workload, pool and the user's own run."""

import streamlit as st

from costcore.base import display
from flopsheet.files.conventions import Conventions
from flopsheet.queue.jobs import QueuedJob
from flopsheet.queue.own_run import find_busy_hour, median_priority
from flopsheet.queue.reader import JobList, read_jobs
from flopsheet.queue.settings import SWITCHES, JobFile, Queue, describe_job_file, example_jobs
from pages.ui import backend, layout, session, uploads
from pages.ui.inputs import Form, box, button, pills

QUEUE = Form("queue")
_UPLOADED = "queue.uploaded"
_BOX_WIDTH = 185


def get_workload() -> JobList | None:
    """Return the jobs to simulate, or None if the link names a file that has not been uploaded in this session."""
    queue = session.app_state().queue
    if not queue.trace:
        return JobList(example_jobs(queue), [])
    uploaded: dict[str, JobList] = session.snapshot().files.get(_UPLOADED, {})
    return uploaded.get(queue.trace.digest)


def ask_for_file(trace: JobFile) -> None:
    """Ask the user to upload the file that the link names."""
    layout.answer(
        f"This link replays {display.plural(trace.jobs, 'job')} from {trace.name}, but links do not contain files. "
        "Upload it again: the pool, the policies and your run are kept."
    )
    _show_upload()


def show_policies() -> None:
    """Show the switches of policies A and B."""
    names = {name: name for name in SWITCHES}
    for side, field, column in zip("AB", ("first", "second"), st.columns(2, gap="medium"), strict=True):
        selected = list(getattr(QUEUE.model, field))
        with column.container(key=f"pills-policy-{side}"):
            pills(
                f"Policy {side}",
                QUEUE.key(field),
                names,
                selected,
                QUEUE.setter(field),
                selection_mode="multi",
            )


def show_settings(workload: JobList) -> None:
    """Show the expanders for the user's run and for the cluster."""
    layout.expander("Your run in the queue", lambda: _show_own_run(workload.jobs))
    layout.expander("The workload, the pool and quotas", lambda: _show_cluster(workload))


def _show_own_run(jobs: list[QueuedJob]) -> None:
    QUEUE.toggle(
        "joins", "My run joins the queue", help="It requests the sidebar's GPUs for its likely wall time."
    )
    with st.container(horizontal=True):
        _show_optional_box("own_priority", f"{median_priority(jobs):g}")
        _show_optional_box("own_submit", display.duration(find_busy_hour(jobs)))
        QUEUE.text("own_checkpoint_every", width=_BOX_WIDTH)
        QUEUE.text("own_team", width=_BOX_WIDTH)


def _show_optional_box(field: str, assumed: str) -> None:
    """Show a box that, when it is emptied, takes its value from the workload."""
    declared, value = Queue.declared(field), getattr(QUEUE.model, field)
    box(
        declared.label,
        QUEUE.key(field),
        "" if value is None else declared.show(value),
        lambda text: QUEUE.set(**{field: text or None}),
        help=declared.help,
        placeholder=f"Assumed: {assumed}",
        width=_BOX_WIDTH,
    )


def _show_cluster(workload: JobList) -> None:
    queue = session.app_state().queue
    if queue.trace:
        layout.caption(
            f"Replaying {display.plural(queue.trace.jobs, 'job')} from {queue.trace.name}. Links do not contain "
            f"the file. {' '.join(workload.notes)}"
        )
    else:
        QUEUE.choice("workload", wrap=True)
    with st.container(horizontal=True):
        QUEUE.text("gpus", assumed=queue.pool_is_assumed, width=_BOX_WIDTH)
        QUEUE.text("checkpoint_every", width=_BOX_WIDTH)
        if not queue.trace:
            QUEUE.text("seed", width=_BOX_WIDTH)
    default_quotas = Queue.declared("quotas").show(queue.edit(quotas=None).resolve_quotas(workload.jobs))
    QUEUE.text("quotas", placeholder=f"Assumed: {default_quotas[:200]}")
    _show_upload()


def _show_upload() -> None:
    label = "An sacct export, or a table of job_id, team, submit_s, duration_s, gpus and priority"
    uploads.table_upload(label, "jobs_file", backend.upload_limit(), _load_file)
    if trace := session.app_state().queue.trace:
        button(
            "Back to the example workloads",
            "queue.drop",
            lambda: session.change(queue=Queue(**QUEUE.model.model_dump(include={"first", "second"}))),
            f"Removed {trace.name}.",
            icon=":material/undo:",
        )


def _load_file(content: bytes, name: str, conventions: Conventions) -> None:
    workload = read_jobs(content, name, conventions)
    trace = describe_job_file(name, workload.jobs)
    session.change(queue=session.app_state().queue.with_trace(trace, workload.jobs))
    session.store_upload(_UPLOADED, {trace.digest: workload})
