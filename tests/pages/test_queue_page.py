import pytest

from tests.pages.driver import Visitor
from tests.samples import EXAMPLES, SAMPLES, needs_samples

EXPANDER = "The workload, the pool and quotas"
JOBS = (EXAMPLES / "jobs.csv").read_bytes()
# Nothing runs from hour 1 to hour 10. From then on, eight GPUs are wanted by up to four jobs.
RUSH = "job_id,team,submit_s,duration_s,gpus,priority\n0,a,0,3600,1,0\n" + "".join(
    f"{n},a,{36_000 + n},36000,8,5\n" for n in range(1, 5)
)


def upload_jobs(content, visitor=None):
    return (visitor or Visitor("queue")).expand(EXPANDER).upload("jobs_file", "jobs.csv", content)


def test_only_the_example_cluster_is_labeled_as_example_data():
    visitor = Visitor("queue")
    assert visitor.answer.startswith("Example data: Under policy A, your run starts after")
    assert "Example data" not in upload_jobs(JOBS, visitor).text


def test_a_run_larger_than_the_pool_is_the_answer():
    visitor = upload_jobs(JOBS).set("queue.gpus", "100")
    assert visitor.answer == "Your run can never start: it asks for 256 GPUs, and the pool has 100."


def test_an_upload_is_replayed():
    assert upload_jobs(JOBS).set("queue.second", ["Backfill"]).figures["Mean wait, B"] == "4.75 hours"


def test_a_reload_asks_for_the_file_and_then_gives_the_same_answer():
    first = upload_jobs(RUSH).set("queue.gpus", "16").set("run.gpus", "8").set("queue.quotas", "a=8")
    again = Visitor("queue", first.app_state)
    assert ("5 jobs from jobs.csv" in again.answer, again.figures) == (True, {})
    again.upload("jobs_file", "renamed.csv", RUSH)
    assert (again.answer, again.figures, again.app_state.queue.quotas) == (
        first.answer,
        first.figures,
        {"a": 8},
    )
    assert Visitor("queue", first.app_state).click("queue.drop").answer.startswith("Example data")


def test_the_run_joins_a_busy_moment_at_the_usual_priority():
    visitor = upload_jobs(RUSH).set("run.gpus", "8")
    # It comes with the third of the four, so it waits for three jobs of ten hours.
    assert visitor.answer.count("starts after 30 hours") == 2
    assert "pool is assumed" in visitor.text
    assert "pool is assumed" not in visitor.set("queue.gpus", "8").text


@pytest.mark.parametrize("pool_first", [True, False])
def test_the_pool_and_the_file_in_either_order(pool_first):
    visitor = Visitor("queue").expand(EXPANDER)
    steps = [lambda: visitor.set("queue.gpus", "512"), lambda: upload_jobs(RUSH, visitor)]
    for step in steps if pool_first else steps[::-1]:
        step()
    assert visitor.app_state.queue.gpus == 512


@needs_samples
def test_a_real_trace_keeps_the_run_waiting():
    visitor = upload_jobs((SAMPLES / "traces/helios_venus_2groups.csv").read_bytes())
    assert "at once" not in visitor.set("queue.gpus", "176").set("run.gpus", "64").answer


def test_every_job_is_listed_with_the_longest_wait_first():
    visitor = upload_jobs(JOBS).set("queue.second", []).tab("queue", "Waits").expand("Every job")
    assert visitor.app.dataframe[0].value["Wait (hours)"].tolist() == [10.5, 10, 9, 0]
