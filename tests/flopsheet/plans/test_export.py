"""A plan as CSV, Markdown and LaTeX."""

import csv
import json
import os
import shutil
import subprocess

import pytest
from pytest import approx

from tests.samples import EXAMPLES

HOSTILE = [
    r"\input{secret} 50% & $x_1^2$ #1 ~{",
    "[2cm] =SUM(A1) | <img src=x> ![i](u)",
    "*Größe — 日本語 Жук 🚀",
    "=1+1",
]


@pytest.fixture
def hostile_plan(plan_file):
    stages = [{"name": name, "gpu_hours": 100.4, "price": 2} for name in HOSTILE]
    return plan_file(json.dumps({"name": HOSTILE[0], "margin": "10%", "stages": stages}), "plan.json")


def test_csv_has_numbers_a_total_row_and_no_formula(flopsheet, hostile_plan, tmp_path):
    flopsheet("plan", hostile_plan, "--export", tmp_path / "out.csv")
    *rows, total = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [row["stage"] for row in rows] == [*HOSTILE[:3], "'=1+1", "Margin"]
    assert (total["stage"], float(total["cost_usd"])) == ("Total", approx(4 * 100.4 * 2 * 1.1))
    assert sum(float(row["gpu_hours"]) for row in rows) == approx(float(total["gpu_hours"]))


def test_markdown_adds_up_and_states_each_assumption_once(flopsheet, tmp_path):
    flopsheet("plan", EXAMPLES / "plan.yaml", "--export", tmp_path / "out.md")
    text = (tmp_path / "out.md").read_text(encoding="utf-8")
    assert all(
        text.count(words) == 1 for words in ("Method.", "Scaling efficiency.", "Margin. 20%", "Price \\$2")
    )
    table = [
        line.split(" | ") for line in text.partition("## Justification")[0].splitlines() if line[:1] == "|"
    ]
    *parts, total = (float(row[-1].strip("\\$| ").replace(",", "")) for row in table[2:])
    assert (table[-1][0], sum(parts)) == ("| Total", total)


def test_users_text_stays_text_in_markdown(flopsheet, hostile_plan, tmp_path):
    flopsheet("plan", hostile_plan, "--export", tmp_path / "out.md")
    text = (tmp_path / "out.md").read_text(encoding="utf-8")
    assert not any(mark in text for mark in (" <img", "![i](", " $x"))


def test_an_export_never_replaces_the_plan_or_takes_an_unknown_format(flopsheet, plan_file, tmp_path):
    path = plan_file("stages: [{cost_usd: 1}]", "plan.md")
    flopsheet("plan", path, "--export", path).refused("--export", "left as it is")
    flopsheet("plan", path, "--export", tmp_path / "out.pdf").refused("--export", ".tex")


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("pdflatex") or os.environ.get("CI")), reason="needs pdflatex")
@pytest.mark.parametrize("kind", ["example", "hostile", "long"])
def test_latex_compiles(flopsheet, hostile_plan, plan_file, tmp_path, kind):
    long_plan = plan_file(
        "unit: node-hours\nstages:\n" + "  - {params: 1T, tokens: 1e16, gpus: 8192}\n" * 200
    )
    path = {"example": EXAMPLES / "plan.yaml", "hostile": hostile_plan, "long": long_plan}[kind]
    (tmp_path / "secret.tex").write_text(r"\errmessage{A name was run as a command}")
    flopsheet("plan", path, "--export", tmp_path / "out.tex")
    command = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-interaction=nonstopmode", "out.tex"]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False
    )
    assert done.returncode == 0, done.stdout[-1500:]
    assert (tmp_path / "out.pdf").read_bytes().startswith(b"%PDF")
