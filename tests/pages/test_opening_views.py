import pytest

from tests.pages.driver import Visitor


@pytest.mark.parametrize(
    ("page", "tab", "charts"),
    [
        *(("compare", tab, 1) for tab in ("Frontier", "Learning curves", "Lifetime cost")),
        ("compare", "Contract and report", 0),
        *(("queue", tab, 2) for tab in ("Timeline", "Waits")),
        ("queue", "Your options", 0),
        *(("practice", tab, 0) for tab in ("Lessons", "Drills", "Mock interview")),
        ("practice", "Score by topic", 1),
    ],
)
def test_every_view_opens_on_an_example(page, tab, charts):
    visitor = Visitor(page).tab(page, tab)
    assert (visitor.errors, len(visitor.charts)) == ([], charts)
