"""The Queue page's controls: policies, workload, pool and the user's own job."""

import streamlit as st

from costcore.base import display
from flopsheet.cluster.jobs import QueuedJob
from flopsheet.cluster.reader import Workload, read_jobs
from flopsheet.cluster.setup import SWITCHES, Queue, invented_jobs
from flopsheet.tables.conventions import Conventions
from pages.widgets import books, layout, state, uploads
from pages.widgets.inputs import Form, button, pills

QUEUE = Form("queue")
_UPLOADED = "queue.uploaded"


def _uploaded() -> Workload | None:
    workload: Workload | None = state.work().files.get(_UPLOADED)
    return workload


def jobs() -> list[QueuedJob]:
    workload = _uploaded()
    return workload.jobs if workload else invented_jobs(state.sheet().queue)


def switches() -> None:
    for side, field, column in zip("AB", ("first", "second"), st.columns(2, gap="medium"), strict=True):
        lit, names = list(getattr(state.sheet().queue, field)), {name: name for name in SWITCHES}
        with column.container(key=f"pills-policy-{side}"):
            pills(f"Policy {side}", QUEUE.key(field), names, lit, QUEUE.setter(field), selection_mode="multi")


def details(current: list[QueuedJob]) -> None:
    layout.fold("Your run in the queue", _own)
    layout.fold("The workload, the pool and quotas", lambda: _cluster(current))


def _own() -> None:
    QUEUE.toggle(
        "joins",
        "My run joins the queue",
        help="It asks for the sidebar's GPU count, for its likely wall time.",
    )
    QUEUE.texts("own_priority", "own_checkpoint_every", "own_submit", "own_team")


def _cluster(current: list[QueuedJob]) -> None:
    queue, workload = state.sheet().queue, _uploaded()

    def load(content: bytes, name: str, conventions: Conventions) -> None:
        read = read_jobs(content, name, conventions)
        QUEUE.set(
            quotas=None,
            gpus=min(max(job.gpus for job in read.jobs), int(Queue.quantity("gpus").high)),
            own_submit=0,
        )
        state.keep_file(_UPLOADED, read)
        state.tell("The pool is set to the largest job. Type its real size.")

    def drop() -> None:
        state.keep_file(_UPLOADED, None)
        state.change(queue=Queue(first=queue.first, second=queue.second))

    if workload:
        layout.note(
            f"Replaying {display.plural(len(workload.jobs), 'job')} from {workload.name}, which links do "
            f"not hold. {' '.join(workload.notes)}"
        )
        button(
            "Back to the invented workloads",
            "queue.drop",
            drop,
            f"Dropped {workload.name}.",
            icon=":material/undo:",
        )
    else:
        QUEUE.choice("workload", wrap=True)
    QUEUE.texts("gpus", "checkpoint_every", *(() if workload else ("seed",)))
    assumed = Queue.declared("quotas").show(queue.edit(quotas=None).quotas_for(current))
    QUEUE.text("quotas", placeholder=f"Assumed: {assumed[:200]}")
    label = "An sacct export, or a table of job_id, team, submit_s, duration_s, gpus and priority"
    uploads.table_upload(label, "jobs_file", books.upload_limit(), load)
