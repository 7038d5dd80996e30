"""The Queue page's controls: policies, workload, pool and the user's own job."""

import streamlit as st

from costcore.base import display
from flopsheet.files.conventions import Conventions
from flopsheet.queue.reader import read_jobs
from flopsheet.queue.setup import SWITCHES, Queue, invented_workload
from flopsheet.queue.workloads import JobFile, JobList
from pages.ui import backend, layout, session, uploads
from pages.ui.inputs import Form, box, button, pills

QUEUE = Form("queue")
_UPLOADED = "queue.uploaded"


def workload() -> JobList | None:
    """None if the link names a file that this visit has not read."""
    queue, uploaded = session.app_state().queue, session.work().files.get(_UPLOADED, {})
    found: JobList | None = uploaded.get(queue.trace.digest) if queue.trace else invented_workload(queue)
    return found


def ask_for(trace: JobFile) -> None:
    layout.answer(
        f"This link replays {display.plural(trace.jobs, 'job')} from {trace.name}, and links do not hold files. "
        "Upload it again: the pool, the policies and your run are kept."
    )
    _file()


def switches() -> None:
    for side, field, column in zip("AB", ("first", "second"), st.columns(2, gap="medium"), strict=True):
        lit, names = list(getattr(session.app_state().queue, field)), {name: name for name in SWITCHES}
        with column.container(key=f"pills-policy-{side}"):
            pills(f"Policy {side}", QUEUE.key(field), names, lit, QUEUE.setter(field), selection_mode="multi")


def details(current: JobList) -> None:
    layout.expander("Your run in the queue", lambda: _own(current))
    layout.expander("The workload, the pool and quotas", lambda: _cluster(current))


def _own(current: JobList) -> None:
    QUEUE.toggle(
        "joins",
        "My run joins the queue",
        help="It asks for the sidebar's GPU count, for its likely wall time.",
    )
    assumed = session.app_state().queue.edit(own_priority=None, own_submit=None)
    with st.container(horizontal=True):
        _assumed_box("own_priority", f"{assumed.priority_among(current.jobs):g}")
        _assumed_box("own_submit", display.duration(assumed.submit_among(current.jobs)))
        QUEUE.text("own_checkpoint_every", width=185)
        QUEUE.text("own_team", width=185)


def _assumed_box(field: str, assumed: str) -> None:
    """Emptied, it follows the workload."""
    declared, value = Queue.declared(field), getattr(session.app_state().queue, field)
    box(
        declared.label,
        QUEUE.key(field),
        "" if value is None else declared.show(value),
        lambda text: QUEUE.set(**{field: text or None}),
        help=declared.help,
        placeholder=f"Assumed: {assumed}",
        width=185,
    )


def _cluster(current: JobList) -> None:
    queue = session.app_state().queue
    if queue.trace:
        layout.caption(
            f"Replaying {display.plural(len(current.jobs), 'job')} from {current.name}, which links do "
            f"not hold. {' '.join(current.notes)}"
        )
    else:
        QUEUE.choice("workload", wrap=True)
    with st.container(horizontal=True):
        QUEUE.text("gpus", assumed=queue.pool_is_assumed, width=185)
        for field in ("checkpoint_every", *(() if queue.trace else ("seed",))):
            QUEUE.text(field, width=185)
    assumed = Queue.declared("quotas").show(queue.edit(quotas=None).quotas_for(current.jobs))
    QUEUE.text("quotas", placeholder=f"Assumed: {assumed[:200]}")
    _file()


def _file() -> None:
    def load(content: bytes, name: str, conventions: Conventions) -> None:
        read = read_jobs(content, name, conventions)
        trace = JobFile.of(read)
        session.change(queue=session.app_state().queue.replaying(trace, read.jobs))
        session.keep_file(_UPLOADED, {trace.digest: read})

    label = "An sacct export, or a table of job_id, team, submit_s, duration_s, gpus and priority"
    uploads.table_upload(label, "jobs_file", backend.upload_limit(), load)
    if trace := session.app_state().queue.trace:
        button(
            "Back to the invented workloads",
            "queue.drop",
            lambda: session.change(
                queue=Queue(**session.app_state().queue.model_dump(include={"first", "second"}))
            ),
            f"Dropped {trace.name}.",
            icon=":material/undo:",
        )
