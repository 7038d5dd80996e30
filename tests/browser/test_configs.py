"""Pricing a trainer's config in a real browser."""

from playwright.sync_api import expect

from tests.browser.actions import answer, box, press, type_in, upload, wait_for_redraw
from tests.samples import EXAMPLES


def test_a_dropped_config_survives_a_reload_and_back(visit, server):
    page = visit(server)
    upload(page, "any_file", EXAMPLES / "train.yaml")
    type_in(page, "GPU count", "8")
    expect(answer(page)).to_contain_text("still needs: examples and tokens per example")
    wait_for_redraw(page)
    page.reload()
    expect(box(page, "GPU count")).to_have_value("8")
    type_in(page, "Examples", "50k")
    type_in(page, "Tokens per example", "600")
    press(page, "Price it")
    expect(answer(page)).to_contain_text("Llama 3.1 8B with SFT and LoRA on 50k examples for 3 epochs")
    wait_for_redraw(page)
    page.go_back()
    expect(answer(page)).to_contain_text("7B parameters on 2T tokens")

    press(page, "Paste")
    page.get_by_role("textbox", name="A config, a launch command").fill(
        (EXAMPLES / "pretrain.sbatch").read_text()
    )
    press(page, "Read it")
    expect(answer(page)).to_contain_text("your 1.24B model on 21B tokens")
    expect(page.get_by_role("button", name="Read it")).to_have_count(0)
