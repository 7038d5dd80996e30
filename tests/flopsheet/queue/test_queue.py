import math
import random
from collections import Counter
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from costcore import Scenario, estimate
from flopsheet.queue.jobs import QueuedJob, Rules
from flopsheet.queue.own_run import simulate_options
from flopsheet.queue.settings import Queue
from flopsheet.queue.simulation import simulate
from tests.samples import EXAMPLES, SAMPLES, needs_samples


def starts(simulation):
    return {
        simulation.jobs[attempt.job].name: attempt.start_hours for attempt in reversed(simulation.attempts)
    }


def reasons(simulation):
    return dict(zip((job.name for job in simulation.jobs), simulation.wait_reasons, strict=True))


def test_waits_agree_with_erlang_c():
    servers, load, rng, clock, jobs = 4, 3.0, random.Random(3), 0.0, []
    for _ in range(60_000):
        clock += rng.expovariate(load)
        jobs.append(QueuedJob("", "t", clock, rng.expovariate(1), 1))
    queued = load**servers / math.factorial(servers) * servers / (servers - load)
    erlang_c = queued / (sum(load**n / math.factorial(n) for n in range(servers)) + queued)
    simulation = simulate(jobs, Rules(servers))
    assert simulation.mean_wait_hours == approx(erlang_c / (servers - load), rel=0.08)
    assert fmean(hours > 0 for hours in simulation.wait_hours) == approx(erlang_c, abs=0.02)
    assert simulation.utilization == approx(load / servers, abs=0.01)


workloads = st.lists(
    st.tuples(
        st.sampled_from("abc"), st.integers(0, 20), st.integers(0, 12), st.integers(1, 9), st.integers(0, 2)
    ),
    max_size=25,
).map(lambda rows: [QueuedJob(str(index), *row) for index, row in enumerate(rows)])
rules = st.builds(
    Rules,
    gpus=st.just(8),
    by_priority=st.booleans(),
    backfill=st.booleans(),
    preempt=st.booleans(),
    quotas=st.dictionaries(st.sampled_from("ab"), st.integers(0, 8)),
    checkpoint_hours=st.sampled_from([0.7, 3, math.inf]),
)


@settings(max_examples=400)
@given(workloads, rules)
def test_capacity_and_quotas_hold_and_work_is_conserved(jobs, rules):
    simulation = simulate(jobs, rules)
    for now in {attempt.start_hours for attempt in simulation.attempts}:
        in_use = Counter()
        for attempt in simulation.attempts:
            in_use[simulation.jobs[attempt.job].team] += simulation.jobs[attempt.job].gpus * (
                attempt.start_hours <= now < attempt.end_hours
            )
        assert in_use.total() <= 8
        assert all(in_use[team] <= quota for team, quota in rules.quotas.items())
    possible = [job for job in jobs if job.gpus <= min(8, rules.quotas.get(job.team, 8))]
    assert len(simulation.rejected) == len(jobs) - len(possible)
    assert simulation.gpu_hours == approx(sum(job.gpus * job.duration_hours for job in possible))
    assert sorted(attempt.job for attempt in simulation.attempts if not attempt.preempted) == list(
        range(len(possible))
    )
    assert all(
        attempt.start_hours >= simulation.jobs[attempt.job].submit_hours for attempt in simulation.attempts
    )


@settings(max_examples=300)
@given(
    workloads.map(
        lambda jobs: [job._replace(duration_hours=job.duration_hours + 1) for job in jobs if job.gpus <= 8]
    )
)
def test_backfill_gives_each_job_the_earliest_slot_that_delays_none_ahead(jobs):
    free, expected = [8] * 400, {}
    for job in sorted(jobs, key=lambda job: job.submit_hours):
        start = next(
            hour
            for hour in range(job.submit_hours, 400)
            if min(free[hour : hour + job.duration_hours]) >= job.gpus
        )
        free[start : start + job.duration_hours] = [
            gpus - job.gpus for gpus in free[start : start + job.duration_hours]
        ]
        expected[job.name] = start
    strict = starts(simulate(jobs, Rules(8)))
    assert starts(simulate(jobs, Rules(8, backfill=True))) == expected
    assert all(expected[name] <= strict[name] for name in expected)


def test_preemption_loses_the_work_since_the_last_checkpoint():
    jobs = [
        QueuedJob("low", "a", 0, 10, 6, 0),
        QueuedJob("spared", "a", 1, 10, 2, 0),
        QueuedJob("high", "b", 2.5, 1, 6, 1),
    ]
    simulation = simulate(jobs, Rules(8, by_priority=True, preempt=True, checkpoint_hours=1))
    assert (simulation.preemptions, simulation.lost_gpu_hours, simulation.finish_hours) == (
        1,
        3,
        [3.5, 11.5, 11],
    )
    assert reasons(simulation) == {"high": "", "low": "no free GPUs", "spared": ""}


def test_each_wait_has_its_reason():
    jobs = [
        QueuedJob("running", "a", 0, 10, 6),
        QueuedJob("capped", "a", 1, 1, 1),
        QueuedJob("large", "b", 2, 1, 8),
        QueuedJob("behind", "c", 3, 20, 1),
    ]
    assert reasons(simulate(jobs, Rules(8, quotas={"a": 6}))) == {
        "running": "",
        "capped": "quota",
        "large": "no free GPUs",
        "behind": "outranked",
    }
    passed = [
        QueuedJob("first", "a", 0, 5, 8, 1),
        QueuedJob("low", "a", 1, 1, 8, 0),
        QueuedJob("high", "a", 1.5, 1, 8, 1),
    ]
    assert reasons(simulate(passed, Rules(8, by_priority=True)))["low"] == "outranked"


def test_a_quota_holds_back_only_its_own_team():
    jobs = [QueuedJob("one", "a", 0, 5, 2), QueuedJob("two", "a", 0, 5, 2), QueuedJob("other", "b", 1, 1, 2)]
    assert starts(simulate(jobs, Rules(8, quotas={"a": 2}))) == {"one": 0, "two": 5, "other": 1}


def test_what_the_owner_of_a_run_can_change():
    jobs = [QueuedJob("first", "a", 0, 10, 6, 5), QueuedJob("urgent", "a", 25, 1, 8, 5)]
    queue = Queue(gpus=8, own_submit=0, own_checkpoint_every=20)
    options = simulate_options(
        queue, ["Priority", "Preemption"], jobs, estimate(Scenario(gpu_hours=80, gpus=4))
    )
    assert {name: (option.start_hours, option.finish_hours) for name, option in options.items()} == {
        "Unchanged": (10, 46),
        "On 2 GPUs": (0, approx(46, abs=0.5)),
        "At the top priority": (0, 20),
        "Checkpoint every 2 hours": (10, 32),
    }


def test_the_command(flopsheet, tmp_path):
    def queue(options):
        return flopsheet("queue --json", EXAMPLES / "jobs.csv", options)

    # Strictly in order, the four jobs wait 0, 9, 10.5 and 10 hours; backfill starts the third at once.
    assert (queue("--gpus 16").json["mean_wait_hours"], queue("--gpus 16").json["gpu_hours"]) == (
        29.5 / 4,
        196,
    )
    assert queue("--gpus 16 --backfill").json["mean_wait_hours"] == 19 / 4
    assert queue("--gpus 16 --policy priority --preempt").json["preemptions"] == 1
    assert [job["job_id"] for job in queue("--gpus 16 --quota Product=8").json["rejected"]] == ["invented-2"]
    assert queue("--gpus 1").json["jobs"] == 0
    queue("--gpus 16 --quota nobody=8").refused("nobody", "research")
    queue("--gpus 0").refused("--gpus")
    assert flopsheet("queue --json --gpus 32", EXAMPLES / "sacct.txt").json["gpu_hours"] == approx(598)
    (tmp_path / "bad.csv").write_text("job_id,team,submit_s,duration_s,gpus\n1,a,0,-5,1\n")
    flopsheet("queue --gpus 8", tmp_path / "bad.csv").refused("line 2", "duration_s")


@needs_samples
@pytest.mark.parametrize("options", ["", "--backfill --quota vcvGl=160 --quota vcvlY=16"])
def test_the_helios_slice(flopsheet, options):
    result = flopsheet(
        "queue --json --gpus 176", SAMPLES / "traces" / "helios_venus_2groups.csv", options
    ).json
    assert (result["jobs"], result["gpu_hours"]) == (1867, approx(118_317.809, abs=0.001))
