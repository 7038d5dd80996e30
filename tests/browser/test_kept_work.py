"""What a visitor has typed outlives an example, a reload and Back."""

from playwright.sync_api import expect

from benchmarks.browser import settle
from tests.browser.actions import answer, box, choose, click_text, figure, press, start_cell, type_in, upload
from tests.pages.test_kept_work import RANDOM, wide_table


def reload(page):
    page.reload()
    page.wait_for_selector("flop-receipt", state="attached")
    settle(page)


def test_an_sft_run_outlives_an_example_and_a_reload(visit, server):
    page = visit(server)
    choose(page, "Training type", "SFT")
    type_in(page, "Examples", "1234")
    type_in(page, "Price per GPU-hour", "1.5")
    mine = answer(page).inner_text()
    click_text(page, "7B GRPO")
    reload(page)
    choose(page, "Training type", "SFT")
    expect(answer(page)).to_have_text(mine)
    page.go_back()
    expect(answer(page)).to_contain_text("GRPO")
    settle(page)
    choose(page, "Training type", "SFT")
    expect(answer(page)).to_have_text(mine)


def test_a_large_table_is_asked_for_again_under_what_was_typed(visit, server, tmp_path):
    (table := tmp_path / "wide.csv").write_text(wide_table())
    page = visit(f"{server}/compare")
    click_text(page, "Edit or upload the methods")
    upload(page, "methods_file", table)
    type_in(page, "Limits", "latency <= 50 ms")
    for _ in range(2):
        reload(page)
        expect(answer(page)).to_contain_text("200 methods from wide.csv")
        upload(page, "methods_file", table)
        expect(figure(page, "Infeasible")).to_have_text("150 methods")
    expect(box(page, "Limits")).to_have_value("latency ≤ 50 ms")


def test_an_emptied_count_is_a_question_and_not_a_smaller_sweep(visit, server, tmp_path):
    (search := tmp_path / "search.yaml").write_text(f"{RANDOM}\nrun_cap: 40")
    page = visit(f"{server}/sweep")
    click_text(page, "Name, add, trim or lock the axes")
    # Emptying is a key press, which is lost if the cell's editor is still opening.
    editor = start_cell(page, 0, 0.35, "1")
    settle(page)
    editor.fill("")
    settle(page)
    editor.press("Enter")
    expect(page.get_by_text("How many values does")).to_be_visible()
    expect(figure(page, "Runs")).to_have_text("60")
    press(page, "Ten, on 10× the data", "radio")
    click_text(page, "Read a W&B, Hydra or sbatch file")
    upload(page, "sweep_file", search)
    reload(page)
    type_in(page, "Runs", "")
    expect(page.get_by_text("How many runs will")).to_be_visible()
    expect(figure(page, "Cost")).to_have_text("$480")  # 40 runs × 4 GPU-hours × $3
