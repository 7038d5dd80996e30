import os

import pytest

from tests.slurm import cluster


@pytest.fixture(scope="package")
def slurm():
    if reason := cluster.why_absent():
        if os.environ.get("CI"):
            pytest.fail(f"Slurm must run in CI, but {reason}.")
        pytest.skip(f"No Slurm to judge by: {reason}.")
    with cluster.started() as started:
        yield started
