"""`flopsheet queue`: replay a file of jobs on a simulated cluster."""

import argparse
from dataclasses import replace

from costcore.base import display
from flopsheet.cli.options import (
    Answer,
    Parser,
    calculation_lines,
    format_columns,
    given_values,
    parse_name_value_pairs,
    write_file,
)
from flopsheet.files.conventions import Conventions
from flopsheet.files.export import csv_of_columns
from flopsheet.files.limits import MAX_TABLE_BYTES
from flopsheet.files.text import read_file
from flopsheet.queue.reader import read_jobs
from flopsheet.queue.settings import Queue
from flopsheet.queue.simulation import MODEL_LIMITS, simulate

_MAX_TEAMS_PRINTED = 20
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
    """Add the command's options."""
    parser.add_argument(
        "file",
        metavar="JOBS.csv",
        help="An sacct export, or a table of job_id, team, submit_s, duration_s, gpus and (optionally) priority.",
    )
    parser.add_argument("--gpus", required=True, metavar="N", help="GPUs in the pool.")
    parser.add_argument(
        "--policy", choices=("fifo", "priority"), default="fifo", help="The queue's order. Default: fifo."
    )
    parser.add_argument(
        "--backfill", action="store_true", help="Start a later job early if that delays no job ahead."
    )
    parser.add_argument(
        "--preempt", action="store_true", help="Let the first waiting job preempt jobs of lower priority."
    )
    parser.add_argument(
        "--quota",
        dest="quotas",
        action="append",
        default=[],
        metavar="TEAM=N",
        help="The most GPUs that a team may use at once. Repeatable.",
    )
    parser.add_argument(
        "--checkpoint-every",
        metavar="T",
        help="A preempted job loses the work since its last checkpoint. Assumed: 1h.",
    )
    parser.add_argument(
        "--jobs-csv", metavar="FILE", help="Write each job's wait, reason for waiting and finish time."
    )
    parser.add_inputs(Conventions, _CONVENTIONS)
    parser.add_output()


def answer(args: argparse.Namespace) -> Answer:
    """Simulate the jobs, and return their waits and the pool's utilization."""
    queue = Queue.build(
        **given_values(args, ("gpus", "checkpoint_every")),
        quotas=dict(parse_name_value_pairs(args.quotas, "--quota", "research=64")),
    )
    conventions = Conventions.build(**given_values(args, _CONVENTIONS))
    jobs, notes = read_jobs(read_file(args.file, MAX_TABLE_BYTES), args.file, conventions)
    rules = replace(
        queue.rules(["Quotas"], jobs),
        by_priority=args.policy == "priority",
        backfill=args.backfill,
        preempt=args.preempt,
    )
    simulation = simulate(jobs, rules)
    if args.jobs_csv:
        write_file(args.jobs_csv, csv_of_columns(simulation.as_columns()))
    fields = simulation.as_dict()
    waits = list(fields["mean_wait_hours_by_team"].items())[:_MAX_TEAMS_PRINTED]
    lines = [
        simulation.summarize(),
        *format_columns([(team, f"waits {display.duration(hours)}") for team, hours in waits]),
        f"{display.gpu_hours(simulation.gpu_hours)} of work, {display.count(simulation.idle_gpu_hours)} idle, and "
        f"{display.count(simulation.lost_gpu_hours)} lost to {display.plural(simulation.preemptions, 'preemption')}.",
        *(f"Warning: {warning}" for warning in fields["warnings"] + notes),
        MODEL_LIMITS,
        *calculation_lines(args, simulation.list_steps()),
    ]
    return Answer(lines, {**fields, "notes": notes})
