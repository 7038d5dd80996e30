"""Under a path prefix, behind nginx, as docs/hosting.md sets it up."""

import pytest
from playwright.sync_api import expect

from benchmarks import browser as harness
from flopsheet.practice.sets import question_set
from flopsheet.state import links
from tests.browser.actions import answer, click_text, figure, go, hold, press, release, type_in, upload
from tests.browser.proxy import PASSWORD, PREFIX, SECRET, from_the_manual, nginx
from tests.browser.signing_in import signed_in
from tests.samples import EXAMPLES

BEHIND = [*harness.FLOPSHEET, "--base-path", PREFIX, "--allow-host", "flopsheet.example.org"]
TEACHER, STUDENT = "head@example.org", "student@example.org"


def as_(name):
    return {"http_credentials": {"username": name, "password": PASSWORD}}


@pytest.fixture
def proxied(chromium, tmp_path):
    people = f'leads = ["{TEACHER}"]\nmembers = ["*"]'
    (tmp_path / "team.toml").write_text(f'header = "X-Forwarded-Email"\nproxy_secret = "{SECRET}"\n{people}')
    with (
        harness.serve([*BEHIND, "--team", tmp_path / "team.toml"], base=PREFIX) as server,
        nginx(tmp_path, harness.free_port(), server.port, (TEACHER, STUDENT)) as address,
    ):
        yield address


def follows_a_dragged_slider(page):
    before = figure(page, "Likely cost").inner_text()
    hold(page, "Parameters", right=40)
    expect(figure(page, "Likely cost")).not_to_have_text(before)
    expect(page.locator("body")).to_have_attribute("data-frame", "shown")
    held = answer(page).inner_text()
    release(page)
    expect(answer(page)).to_have_text(held)


def test_a_class_link_and_a_solutions_link(visit, proxied):
    teacher = visit(f"{proxied}/practice?view=Drills", **as_(TEACHER))
    press(teacher, "New numbers")
    press(teacher, "Link for a class")
    link = teacher.get_by_test_id("stCode").inner_text()
    assert link.startswith(f"{proxied}/practice?")

    first, student = question_set(links.from_link(link).practice)[0], visit(link, **as_(STUDENT))
    expect(student.get_by_text(f"Signed in as {STUDENT}")).to_be_visible()
    type_in(student, f"Your estimate, in {first.unit.name}", first.solution)
    student.reload()
    expect(figure(student, "Right")).to_have_text("100%")
    solution = student.get_by_role("link", name="See it on").get_attribute("href")
    assert solution.startswith(f"{proxied}/")
    assert visit(solution, **as_(STUDENT)).title() == f"{first.page.name} · Flopsheet"


def test_an_upload_larger_than_nginx_takes_by_default(visit, proxied, tmp_path):
    rows = "".join(f"method number {n:090},{n},{n % 100}\n" for n in range(12_000))
    (tmp_path / "large.csv").write_text(f"name,quality,cost\n{rows}")
    page = visit(f"{proxied}/compare", **as_(STUDENT))
    click_text(page, "Edit or upload the methods")
    upload(page, "methods_file", tmp_path / "large.csv")
    expect(figure(page, "On the frontier")).to_have_text("100 methods")
    upload(page, "methods_file", EXAMPLES / "methods.csv")
    expect(figure(page, "On the frontier")).to_have_text("2 methods")
    page.reload()
    expect(figure(page, "On the frontier")).to_have_text("2 methods")
    expect(answer(page)).not_to_contain_text("Example data")


def test_a_drag_works_however_the_first_page_is_reached(visit, proxied):
    for address in (proxied, f"{proxied}/"):
        follows_a_dragged_slider(page := visit(address, **as_(STUDENT)))
    go(page, "GPUs")
    go(page, "Estimate")
    follows_a_dragged_slider(page)
    page.reload()
    harness.settle(page)
    follows_a_dragged_slider(page)


def test_signing_in_with_a_provider(chromium, provider, tmp_path):
    port = harness.free_port()
    team = from_the_manual("toml").replace("https://flopsheet.example.org", f"http://127.0.0.1:{port}")
    team = team.replace("https://id.example.org", f"http://127.0.0.1:{provider}")
    (tmp_path / "team.toml").write_text(team)
    with (
        harness.serve([*BEHIND, "--team", tmp_path / "team.toml"], base=PREFIX) as server,
        nginx(tmp_path, port, server.port) as address,
        signed_in(chromium, f"{address}/sweep", TEACHER) as page,
    ):
        press(page, "Send for approval")
        type_in(page, "Purpose", "Tune the baseline")
        press(page, "Send it")
        assert page.get_by_test_id("stCode").inner_text().startswith(f"{address}/review?request=")
        go(page, "Estimate")
        follows_a_dragged_slider(page)
        assert {each["name"]: each["secure"] for each in page.context.cookies()}["_streamlit_user"]
