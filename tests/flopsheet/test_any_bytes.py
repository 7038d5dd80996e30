"""Any bytes give a result or a clear error. Damaged real files reach far deeper than random ones."""

import io
import json
import os
import signal
from contextlib import contextmanager

import psutil
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from costcore import InputError, Scenario, estimate
from flopsheet.calibration.history_table import read_history
from flopsheet.compare.examples import DEFAULT_STUDY
from flopsheet.compare.readers.curves import read_curves
from flopsheet.compare.readers.methods import read_study
from flopsheet.compare.report import study_report
from flopsheet.compare.study import Study
from flopsheet.files.model_config import read_config
from flopsheet.files.text import read_document
from flopsheet.ledger.ledger import Ledger
from flopsheet.ledger.readers import read_usage
from flopsheet.ledger.readers.answers import Answers, build_batch
from flopsheet.plans.request_files import request_from_file
from flopsheet.prices.price_list import read_price_list
from flopsheet.queue.reader import read_jobs
from flopsheet.requests.reviews import review
from flopsheet.state import links
from flopsheet.state.examples import DEFAULT_STATE
from flopsheet.state.file_kinds import identify
from flopsheet.sweeps import read_sweeps
from flopsheet.trainers.config import read_trainer_config
from flopsheet.trainers.dataset import read_dataset
from flopsheet.trainers.runs import ConfiguredRun
from tests.flopsheet.files.test_formats import FORMS, json_lines, parquet
from tests.flopsheet.files.test_table import SAVED
from tests.flopsheet.ledger.test_cloud_bills import AS_JSON, BIGQUERY, COMMITMENTS, bill
from tests.flopsheet.tracking.logs import LINES, launch, to_forecast
from tests.flopsheet.trainers.test_configs import NANOTRON, TITAN, TUNE, VERL
from tests.samples import EXAMPLES

ANSWERS = Answers(price=1, date="2026-01-01", gpus_per_node=1, gpus_per_run=1, rates={"EUR": 1})
JOB = {
    "job_id": 4,
    "state": {"current": ["RUNNING"]},
    "time": {"elapsed": 60, "start": 1700000000, "end": 0, "limit": {"set": True, "number": 5}},
    "tres": {"allocated": [{"type": "gres", "name": "gpu", "count": 2}]},
}
PIECES = [
    *b"\n,;|\"'[]{}():-+.%$#&*!=0 \t\\\x00\xff",
    b"1e999",
    b"-1",
    b"NaN",
    b"null",
    b"9" * 25,
    b"0.5",
    "٣²€".encode(),
    b"\\ud800",
    b"true",
    b"[]",
    b"Total",
    b"2:30",
    b" (k EUR)",
    b" PST",
    b"inf",
]


CPU_SECONDS, MORE_BYTES = 10, 2**30


@contextmanager
def capped():
    """A file of a few kilobytes must not take more. Processor time is counted, so a busy machine does no harm."""
    if not hasattr(psutil, "RLIMIT_DATA"):
        yield
        return
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_DATA)
    handler = signal.signal(signal.SIGPROF, lambda *_: pytest.fail(f"Still reading after {CPU_SECONDS} s"))
    process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + MORE_BYTES, before[1]))
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        process.rlimit(psutil.RLIMIT_DATA, before)


def example(name):
    return (EXAMPLES / name).read_bytes()


def to_ledger(content):
    return Ledger().import_batch(build_batch(read_usage(content, "f"), ANSWERS))


def to_configured_estimate(content):
    identify(content, "f")
    config = read_trainer_config([("f", content)])
    answers = {"gpu": "h100", "gpus": 8, "examples": 1000, "tokens_per_example": 100, "model": "gpt2"}
    answers |= {"prompt_tokens": 50, "response_tokens": 50}
    needs = ConfiguredRun(config, {}).needs
    run = ConfiguredRun(config, {field: answers[field] for field in needs.keys() & answers.keys()})
    return run.needs or config.is_side_file or estimate(run.to_scenario()).working


READERS = {
    "trainer": (
        to_configured_estimate,
        [example("train.yaml"), example("pretrain.sbatch"), *map(str.encode, (NANOTRON, TITAN, TUNE, VERL))],
    ),
    "dataset": (
        lambda content: read_dataset(io.BytesIO(content), "f").measure(20, "truncate"),
        [example("chats.jsonl"), b'prompt,completion\n"a, b",c\n', b'[{"text": "a"}, {"text": "b"}]'],
    ),
    "config": (lambda content: read_config(content), [example("config.json")]),
    "scenario": (
        lambda content: estimate(read_document(Scenario, content, "f")).working,
        [example("scenario.json")],
    ),
    "request": (lambda content: review(request_from_file(content, "f")).as_dict(), [example("request.json")]),
    "study": (
        lambda content: study_report(read_document(Study, content, "f")).html(),
        [json.dumps(json.loads(DEFAULT_STUDY.to_json())).encode()],
    ),
    "link": (
        lambda content: links.from_link(content.decode("latin-1")),
        [f"http://h/?s={links.to_token(DEFAULT_STATE)}".encode()],
    ),
    "sweep": (
        lambda content: [each.as_sweep(runs=1) for each in read_sweeps(content, "f")],
        [
            example("sweep.yaml"),
            example("array.sbatch"),
            b"X=1,2\npython a.py -m a=$X 'b=range(0,1,0.5)' c=sort(choice(1,2))",
            b"defaults: [{override hydra/sweeper: optuna}]\nhydra: {sweeper: {n_trials: 3, params: {x: 'choice(1,2)'}}}",
        ],
    ),
    "spend": (
        to_ledger,
        [
            example("sacct.txt"),
            example("spend.csv"),
            SAVED["accountant"].encode(),
            SAVED["workbook"],
            b"Project,User,Cost ($k),Tax ($k),Total ($k)\na,x,1,1,2\na,y,2,0,2\na Total,,3,1,4\n,,3,1,4\n",
            b"Month,Nodes,GPUs (per node),Hours\nMar-26,2,8,2:30\n3 Mai 2026 10:00 CET,1,8,1:00\n",
            json.dumps({"jobs": [JOB]}).encode(),
            b"JobID   Elapsed  AllocTRES\n----- --------- ----------\n1      01:00:00 gres/gpu=2\n",
            b'BilledCost,ChargePeriodStart,Tags\n1.5,2026-02-01 10:00:00,"{""project"": ""a""}"\n',
            *(FORMS[form] for form in ("gzip", "zip", "Parquet", "JSON in an envelope")),
            parquet(pa.Table.from_pylist(BIGQUERY)),
            json_lines(AS_JSON),
            *(bill(shared, purchase, *usage).encode() for shared, purchase, usage in COMMITMENTS.values()),
            b"Service,EC2($),Total costs($)\nService total,3,3\n2026-02-01,3,3\n",
            b"start,end,runtime,gpus,rate\n1 Mar 2026 10:00,2026-03-02T00:00:00+01:00,3.5min,2,1.5\n",
            b"start,end,project,user,name,outcome,gpu,kind,gpu_hours,cost_usd,matched_usd,ledger_key\n2026-03-01T00:00:00,2026-03-02T00:00:00,a,,,completed,,planned,1,2,3,k00000000000000ff-0\n",
        ],
    ),
    "prices": (lambda content: read_price_list(content, "f"), [b"gpu,provider,price,spot\nh100,a,2.5,1\n"]),
    "methods": (
        lambda content: read_study(content, "f"),
        [example("methods.csv"), b"Run ID,Name,Duration,loss\n1a,x,3.5min,'-0.5\n"],
    ),
    "curves": (
        lambda content: read_curves(content, "f"),
        [
            b"Step,a - loss,a - loss__MIN\n0,4,4\n10,1,1\n",
            b"method,minutes,acc\nD,0,50\nD,5,60\n",
            b'{"global_step": 2, "total_flos": 8, "log_history": [{"step": 1, "loss": 3.0}, {"step": 2, "train_runtime": 4}]}',
        ],
    ),
    "history": (lambda content: read_history(content, "f"), [example("runs.csv")]),
    "log": (
        to_forecast,
        [
            *(2 * launch(name, [9, 2, 2, 2], total=20).encode() for name in LINES),
            b'{"global_step": 4, "max_steps": 9, "log_history": [{"step": 2, "train_runtime": 4}, {"step": 4, "train_runtime": 8, "train_loss": 1, "train_steps_per_second": 0.2}]}',
        ],
    ),
    "jobs": (lambda content: read_jobs(content, "f"), [example("jobs.csv"), example("sacct.txt")]),
}


@st.composite
def damaged(draw, originals):
    content = draw(st.sampled_from(originals))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, 2**32)) * 2_654_435_761 % (len(content) + 1)
        piece = draw(st.sampled_from(PIECES))
        content = (
            content[:start]
            + (bytes([piece]) if isinstance(piece, int) else piece)
            + content[start + draw(st.sampled_from([0, 1, 2, 4, 12, 10**6])) :]
        )
    return content


@pytest.mark.parametrize("reader", READERS)
def test_the_undamaged_files_are_read(reader):
    read, originals = READERS[reader]
    assert all(read(content) for content in originals)


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.slow
@settings(max_examples=int(os.environ.get("FLOPSHEET_FUZZ", "120")))
@given(data=st.data())
def test_any_bytes_give_a_result_or_an_error(reader, data):
    read, originals = READERS[reader]
    content = data.draw(st.binary(max_size=200) if data.draw(st.integers(0, 9)) == 9 else damaged(originals))
    try:
        with capped():
            read(content)
    except InputError as error:
        message = str(error)
        assert 10 < len(message) < 3000
        assert "\n" not in message


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_DATA"), reason="This system cannot cap a process's memory.")
def test_the_memory_limit_is_enforced():
    with pytest.raises(MemoryError), capped():
        bytes(2 * MORE_BYTES)
