import pytest


@pytest.fixture
def plan_file(tmp_path):
    """Call it with a plan's text, and it returns the path of a file with that text."""

    def write(text, name="plan.yaml"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write
