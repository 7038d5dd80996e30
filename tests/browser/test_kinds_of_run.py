"""Choosing a kind of run, as a person does."""

import pytest
from playwright.sync_api import expect

from benchmarks.browser import settle
from tests.browser.actions import answer, app_state_of, box, choose, hold, release, type_in
from tests.browser.test_drag import PHONE, follows, headline


def test_each_kind_keeps_its_typing_through_a_switch_a_reload_and_back(visit, server):
    page = visit(server)
    choose(page, "Training type", "SFT")
    box(page, "Examples").fill("25k")
    choose(page, "Training type", "GRPO")
    type_in(page, "Steps", "120")
    page = visit(page.url)
    choose(page, "Training type", "SFT")
    expect(answer(page)).to_contain_text("with SFT on 25k examples")
    page.go_back()
    settle(page)
    expect(answer(page)).to_contain_text("with GRPO for 120 steps")
    expect(page.get_by_role("combobox", name="Training type")).to_have_value("GRPO")


def test_a_preset_is_found_by_part_of_its_name_or_by_its_hugging_face_name(visit, server):
    page = visit(server)
    chooser = page.get_by_role("combobox", name="Model")
    typed = {"mixtral": "Mixtral 8x7B", "13B": "Any model, by size", "Qwen/Qwen3-8B": "Qwen3 8B"}
    for name, found in {**typed, "nobody/nothing": "Qwen3 8B"}.items():
        chooser.click()
        chooser.fill(name)
        chooser.press("Enter")
        settle(page)
        expect(chooser).to_have_value(found)
    expect(page.get_by_test_id("stSidebar").get_by_role("alert")).to_contain_text("is not a preset")
    assert app_state_of(page).run.model.name == "Qwen3 8B"


@pytest.mark.parametrize("screen", [{}, PHONE], ids=["laptop", "phone"])
def test_the_page_follows_an_rl_runs_own_slider(visit, server, screen):
    page = visit(server, **screen)
    place = page.get_by_test_id("stMain" if screen else "stSidebar")
    place.get_by_role("combobox", name="Training type").click()
    page.get_by_role("option", name="GRPO").click()
    settle(page)
    before = headline(page)
    hold(page, "Response tokens", right=25)
    follows(page)
    held = headline(page)
    release(page)
    assert before != held == headline(page)
    assert not screen or place.get_by_role("slider").count() == 5
