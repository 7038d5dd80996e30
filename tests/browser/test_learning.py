from playwright.sync_api import expect

from flopsheet.practice.questions import Drill
from flopsheet.practice.sets import question_set
from flopsheet.state import links
from tests.browser.actions import answer, click_text, download, edit_cell, figure, press, type_in, upload
from tests.samples import EXAMPLES


def test_compare_from_an_upload_to_a_report(visit, server):
    page = visit(f"{server}/compare")
    click_text(page, "Edit or upload the methods")
    upload(page, "methods_file", EXAMPLES / "methods.csv")
    type_in(page, "Limits", "latency_ms <= 50")
    expect(answer(page)).to_contain_text("A is alone on the frontier")
    edit_cell(page, 2, 0.35, "90")
    expect(answer(page)).to_contain_text("A and C are on the frontier")
    press(page, "Contract and report", "tab")
    click_text(page, "Fill in the contract")
    type_in(page, "Hardware", "One A100")
    report = download(page, "Report, Markdown")
    assert "| Hardware | One A100 |" in report
    assert "Not stated: Unit, Budget, Precision" in report


def test_a_higher_priority_starts_sooner_in_the_queue(visit, server):
    page = visit(f"{server}/queue")
    expect(answer(page)).to_contain_text("Under B, it starts after")
    click_text(page, "Your run in the queue")
    type_in(page, "Your priority", "5")
    expect(answer(page)).to_contain_text("Under B, it starts at once")


def test_a_class_gets_one_set_and_each_student_a_score(visit, server):
    teacher = visit(f"{server}/practice")
    press(teacher, "Drills", "tab")
    press(teacher, "New numbers")
    assert "Answer key" in download(teacher, "Printable sheet and key")
    press(teacher, "Link for a class")
    link = teacher.get_by_test_id("stCode").inner_text()
    first = question_set(links.from_link(link).practice)[0]
    assert isinstance(first, Drill)

    quick, slow = visit(link), visit(link)
    type_in(quick, f"Your estimate, in {first.unit.name}", first.solution)
    expect(figure(quick, "Right")).to_have_text("100%")
    slow.reload()
    expect(slow.get_by_text(first.text[:30]).first).to_be_visible()
    expect(figure(slow, "Answered")).to_have_text("0 questions")


def test_an_example_is_mine_once_all_its_figures_are(visit, server):
    page = visit(f"{server}/compare?view=Lifetime+cost")
    edit_cell(page, 0, 0.4, "900")
    expect(answer(page)).to_contain_text("Partly example data (Distilled and Off the shelf)")
    edit_cell(page, 0, 0.65, "0.0005")
    expect(answer(page)).to_contain_text("Partly example data (Off the shelf)")
    edit_cell(page, 1, 0.4, "50")
    press(page, "Mark the edited options as mine")
    press(page, "Contract and report", "tab")
    report = download(page, "Report, Markdown")
    # (900 - 50) / (0.003 - 0.0005)
    assert ("break-even at 340k" in report, "xample data" in report, "frontier" in report) == (
        True,
        False,
        False,
    )


def test_a_percentage_is_typed_as_its_column_shows_it(visit, server, tmp_path):
    (tmp_path / "m.csv").write_text("method,accuracy,latency\nA,80%,10 ms\nB,70%,20 ms")
    page = visit(f"{server}/compare")
    click_text(page, "Edit or upload the methods")
    upload(page, "methods_file", tmp_path / "m.csv")
    edit_cell(page, 1, 0.5, "85")
    expect(page.get_by_text("accuracy = 85%; latency (ms) = 20").first).to_be_visible()
