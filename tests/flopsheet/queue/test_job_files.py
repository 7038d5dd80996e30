import pytest

from costcore import InputError
from flopsheet.queue.reader import read_jobs
from flopsheet.queue.settings import Queue

TWO_SPELLINGS = "job_id,team,submit_s,duration_s,gpus\n1,research,0,3600,8\n2,Research,0,3600,8\n"


def test_letter_case_does_not_split_a_team(flopsheet, tmp_path):
    (tmp_path / "jobs.csv").write_text(TWO_SPELLINGS)
    # The quota holds one job at a time, so the second waits an hour.
    assert (
        flopsheet("queue", tmp_path / "jobs.csv", "--gpus 16 --quota RESEARCH=8 --json").json[
            "mean_wait_hours"
        ]
        == 0.5
    )
    assert Queue(own_team="RESEARCH").match_own_team(read_jobs(TWO_SPELLINGS, "f").jobs) == "research"


def test_a_qualifier_in_a_heading_is_not_dropped():
    with pytest.raises(InputError, match="per node"):
        read_jobs(TWO_SPELLINGS.replace("gpus", "gpus (per node)"), "f")
