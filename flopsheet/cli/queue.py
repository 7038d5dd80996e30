"""`flopsheet queue`"""

import argparse

from costcore.base import display
from flopsheet.cli.options import Answer, Parser, columns, given, named_values, working_lines, write_file
from flopsheet.files.conventions import Conventions
from flopsheet.files.export import csv_of_columns
from flopsheet.files.limits import MAX_TABLE_BYTES
from flopsheet.files.text import read_file
from flopsheet.queue.outcome import LEFT_OUT, simulate
from flopsheet.queue.reader import read_jobs
from flopsheet.queue.setup import PolicyPart, Queue

_TEAMS_PRINTED = 20
_CONVENTIONS = (
    "decimal",
    "date_order",
    "utc_offset",
    "sheet",
    "stray_quotes",
    "shards_per_gpu",
    "mps_per_gpu",
)


def add_options(parser: Parser) -> None:
    parser.add_argument(
        "file",
        metavar="JOBS.csv",
        help="job_id, team, submit_s, duration_s, gpus and optionally priority; or an sacct export.",
    )
    parser.add_argument("--gpus", required=True, metavar="N", help="GPUs in the pool.")
    parser.add_argument(
        "--policy", choices=("fifo", "priority"), default="fifo", help="The queue's order. Default: fifo."
    )
    parser.add_argument(
        "--backfill", action="store_true", help="Start a later job early if that delays no job ahead."
    )
    parser.add_argument(
        "--preempt", action="store_true", help="Let the job at the head evict lower priorities."
    )
    parser.add_argument(
        "--quota",
        dest="quotas",
        action="append",
        default=[],
        metavar="TEAM=N",
        help="The most GPUs that a team may hold. Repeatable.",
    )
    parser.add_argument(
        "--checkpoint-every", metavar="T", help="A preempted job loses the work since then. Assumed: 1h."
    )
    parser.add_argument(
        "--jobs-csv", metavar="FILE", help="Write each job's wait, its reason and its finish."
    )
    parser.add_inputs(Conventions, _CONVENTIONS)
    parser.add_output()


def answer(args: argparse.Namespace) -> Answer:
    queue = Queue.build(
        **given(args, ("gpus", "checkpoint_every")),
        quotas=dict(named_values(args.quotas, "--quota", "research=64")),
    )
    conventions = Conventions.build(**given(args, _CONVENTIONS))
    workload = read_jobs(read_file(args.file, MAX_TABLE_BYTES), args.file, conventions)
    on = {
        PolicyPart.PRIORITY: args.policy == "priority",
        PolicyPart.BACKFILL: args.backfill,
        PolicyPart.PREEMPTION: args.preempt,
        PolicyPart.QUOTAS: True,
    }
    outcome = simulate(workload.jobs, queue.rules([name for name in on if on[name]], workload.jobs))
    if args.jobs_csv:
        write_file(args.jobs_csv, csv_of_columns(outcome.per_job()))
    fields = outcome.as_dict()
    waits = list(fields["mean_wait_hours_by_team"].items())[:_TEAMS_PRINTED]
    lines = [
        outcome.sentence,
        *columns([(team, f"waits {display.duration(hours)}") for team, hours in waits]),
        f"{display.gpu_hours(outcome.gpu_hours)} of work, {display.count(outcome.idle_gpu_hours)} idle, and "
        f"{display.count(outcome.lost_gpu_hours)} lost to {display.plural(outcome.preemptions, 'preemption')}.",
        *(f"Warning: {warning}" for warning in (*outcome.warnings, *workload.notes)),
        LEFT_OUT,
        *working_lines(args, outcome.working()),
    ]
    return Answer(lines, {**fields, "notes": workload.notes})
