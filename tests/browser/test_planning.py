import json
import re

import pytest
from playwright.sync_api import expect

from benchmarks import browser as harness
from costcore import Scenario
from flopsheet.state import examples, links
from flopsheet.state.app_state import AppState
from flopsheet.state.example_runs import WHITEBOARD
from tests.browser.actions import (
    answer,
    choose,
    click_text,
    download,
    edit_cell,
    figure,
    go,
    press,
    type_in,
    upload,
)
from tests.samples import EXAMPLES, ROOT

LLAMA_2_7B = {
    "model_type": "llama",
    "hidden_size": 4096,
    "intermediate_size": 11008,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "vocab_size": 32000,
    "max_position_embeddings": 4096,
}


@pytest.mark.parametrize(
    ("command", "port_flag"),
    [(harness.FLOPSHEET, "--port"), (harness.streamlit_run(ROOT / "app.py"), "--server.port")],
    ids=["flopsheet", "streamlit run"],
)
def test_a_deep_link_works_as_the_first_visit(visit, command, port_flag):
    token = links.to_token(examples.DEFAULT_STATE.edit(**examples.GPUS["1, 8 and 32 GPUs, by hand"]))
    with harness.serve(command, port_flag) as cold:
        page = visit(f"{cold.address}/gpus?s={token}")
        expect(figure(page, "A day saved costs")).to_have_text("$37.46")
        expect(page.get_by_role("dialog")).to_have_count(0)
        go(page, "Estimate")
        expect(page.get_by_role("textbox", name="Parameters")).to_have_value("1B")
        assert links.from_link(page.url) == links.from_token(token)


def test_pricing_llama_2_and_the_whiteboard_run(visit, server):
    page = visit(server)
    type_in(page, "Parameters", "6.74B")
    type_in(page, "Tokens", "2T")
    choose(page, "GPU type", "A100 SXM 80GB")
    expect(answer(page)).to_contain_text("6.74B parameters on 2T tokens")
    expect(answer(visit(page.url))).to_have_text(answer(page).inner_text())
    assert download(page, "Data as CSV").startswith("params,likely_cost_usd,tokens")

    click_text(page, "1B on 1T, by hand")
    click_text(page, "Show calculation")
    expect(page.get_by_text("$22,222.22")).to_be_visible()
    expect(page.locator(".katex")).to_have_count(0)
    assert Scenario.from_json(download(page, "Save this scenario")) == WHITEBOARD


def test_trimming_a_sweep_in_the_grid(visit, server):
    page = visit(f"{server}/sweep")
    expect(figure(page, "Cost")).to_have_text("$720")
    click_text(page, "Name, add, trim or lock the axes")
    edit_cell(page, 0, 0.7, "3")
    expect(figure(page, "Cost")).to_have_text("$432")
    edit_cell(page, 2, 0.7, "2")
    expect(figure(page, "Cost")).to_have_text("$288")
    expect(page.get_by_text("That saves $432")).to_be_visible()
    edit_cell(page, 1, 0.5, "4,500")
    expect(figure(page, "Runs")).to_have_text("27,000")
    edit_cell(page, 1, 0.5, "many")
    expect(page.get_by_text("Values: 'many' is not understood")).to_be_visible()
    edit_cell(page, 1, 0.5, "25k")
    expect(figure(page, "Runs")).to_have_text("150,000")


def test_from_a_config_to_a_range_to_a_plan_for_14_days(visit, server):
    page = visit(server)
    upload(page, "any_file", EXAMPLES / "config.json")
    expect(answer(page)).to_contain_text("your llama model")
    expect(answer(page)).to_contain_text("80% range")
    go(page, "GPUs")
    press(page, "Cheapest setup", "tab")
    expect(answer(page)).to_contain_text("way to finish in 14 days")
    cost = figure(page, "Likely cost").inner_text()
    press(page, "Apply")
    go(page, "Estimate")
    expect(figure(page, "Likely cost")).to_have_text(cost)


def test_a_name_from_a_link_stays_text(visit, server):
    name = "![i](/x.png) www.a.io a@b.io :smile: $x$ <b>z</b> -> :red[y]"
    run = Scenario(params=7e9, tokens=1e12, gpu=name, peak_tflops=100, memory_gb=80, price=1)
    page = visit(f"{server}/?s={links.to_token(AppState(run=run))}")
    assert name in answer(page).inner_text()
    expect(page.get_by_test_id("stMain").locator("img, a, .katex")).to_have_count(0)


def test_one_config_after_another_leaves_the_last_model_at_its_assumed_speed(visit, server, tmp_path):
    page = visit(server)
    # One is named like a preset, and experts move the MFU's slider.
    for name, family in (("llama-3-70b", "llama"), ("sparse", "mixtral"), ("dense", "llama")):
        (tmp_path / f"{name}.json").write_text(json.dumps({**LLAMA_2_7B, "model_type": family}))
        upload(page, "any_file", tmp_path / f"{name}.json")
        type_in(page, "Tokens", f"{len(name)}T")
        expect(answer(page)).to_contain_text(f"Training {name} on {len(name)}T tokens")
        expect(page.get_by_text(re.compile(r"MFU: [\d.]+% \(assumed\)"))).to_be_visible()
