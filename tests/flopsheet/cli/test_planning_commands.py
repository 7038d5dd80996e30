import subprocess
import sys

import pytest
from pytest import approx

from flopsheet.cli.launch import streamlit_arguments
from flopsheet.state import links
from flopsheet.state.examples import DEFAULT_STATE

WHITEBOARD = "estimate --params 1B --tokens 1T --gpu a100 --gpus 1 --sustained-tflops 150 --price $2"
SWEEP = "sweep --axis lr=5 --axis reg=4 --axis seed=3 --gpu-hours 4 --price 3"
SPOT = (
    "capacity --work 100h --gpus 8 --price 2.5 --spot-price 1 "
    "--interrupt-every 24h --checkpoint-takes 3min --restart-takes 15min"
)


def test_estimate(flopsheet):
    result = flopsheet(WHITEBOARD, "--json").json
    assert result["textbook"] == approx({"gpu_hours": 1e5 / 9, "wall_hours": 1e5 / 9, "cost_usd": 2e5 / 9})
    assert result.keys() >= {
        "flops",
        "likely",
        "low",
        "high",
        "mfu",
        "fits",
        "min_gpus",
        "energy_kwh",
        "co2e_kg",
        "warnings",
    }
    assert "$22,222" in flopsheet(WHITEBOARD).out
    assert "6 × 1e9 × 1e12 = 6e21 FLOPs" in flopsheet(WHITEBOARD, "--working").out


def test_a_saved_scenario_or_a_link_gives_the_same_estimate(flopsheet, tmp_path):
    file = tmp_path / "my run.json"
    saved = flopsheet("estimate --params 7B --tokens 2T --gpus 256 --json --save", file).json
    assert flopsheet("estimate --json --scenario", file).json == saved
    token = links.to_token(DEFAULT_STATE.edit(run=DEFAULT_STATE.run.edit(gpus=256)))
    assert flopsheet(f"estimate --json --scenario http://127.0.0.1:8501/?s={token}").json == saved
    assert flopsheet("estimate --json --tokens 4T --scenario", file).json["flops"] == 2 * saved["flops"]
    file.write_text('{"params": 7e9,\n"tokens": }')
    flopsheet("estimate --scenario", file).refused("my run.json, line 2")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("estimate --params -7B --tokens 1T", "--params"),
        ("estimate --params 7B --tokens nan", "--tokens"),
        ("estimate --params 7B", "--tokens"),
        ("estimate --params 7B --tokens 1T --mfu 120%", "--mfu"),
        ("estimate --params 7B --tokens 1T --gpu h800", "--price"),
        ("estimate --params 7B --tokens 1T --mfu 0.4 --speedups 8:7 --measured-on 8", "measured_on"),
        ("estimate --model nothing --tokens 1T", "'flopsheet model --help' lists them"),
        ("estimate --model lama-2-7b --tokens 1T", "llama-2-7b"),
        ("estimate --model 7B --tokens 1T", "--params"),
        ("estimate --model missing.json --tokens 1T", "missing.json cannot be read"),
        ("estimate --colour red", "--colour"),
        ("estimat", "not a command"),
        (f"{SWEEP}", "--budget"),
        (f"{SWEEP} --budget 0", "--budget"),
        (f"{SWEEP} --budget 5 --axis lr=2", "twice"),
        (f"{SWEEP} --budget 5 --axis depth=0", "--axis"),
        (f"{SWEEP} --budget 5 --axis depth", "lr=5"),
        ("sweep --runs 3 --price 2 --budget 5", "--gpu-hours"),
        ("cheapest --params 7B --tokens 1T", "--deadline"),
        ("cheapest --params 7B --tokens 1T --deadline 14d --gpu h800", "--price"),
        ("capacity --work 1h --gpus 1 --price 2", "--spot-price"),
        ("--port 0", "--port"),
    ],
)
def test_bad_input_exits_2_with_one_message(flopsheet, command, words):
    flopsheet(command).refused(words)


def test_sweep_guards_a_launch_script(flopsheet):
    within, over = flopsheet(SWEEP, "--budget $5,000 --json"), flopsheet(SWEEP, "--budget 300")
    assert (
        within.json.items() >= {"runs": 60, "gpu_hours": 240, "cost_usd": 720, "budget_share": 0.144}.items()
    )
    assert (within.status, over.status) == (0, 1)
    assert "25 runs" in over.out


def test_cheapest(flopsheet, tmp_path):
    run = "cheapest --model llama-2-7b --tokens 2T --json --deadline"
    plans = flopsheet(run, "14d --gpu h100 --interrupt-every 12h").json["plans"]
    assert {(plan["gpu"], plan["capacity"], plan["interrupt_every_hours"]) for plan in plans} == {
        ("h100-sxm", "spot", 12),
        ("h100-sxm", "on_demand", None),
    }
    impossible = flopsheet(run, "10min")
    assert (impossible.status, impossible.json["plans"]) == (1, [])
    prices = tmp_path / "prices.csv"
    prices.write_text("GPU;Provider;Price (USD)\nH100;Campus;1,25\n")
    assert [plan["usd_per_gpu_hour"] for plan in flopsheet(run, "14d --prices", prices).json["plans"]] == [
        1.25
    ]
    prices.write_text("gpu,price\nh100,2\nabacus,1\n")
    flopsheet(run, "14d --prices", prices).refused("line 3", "abacus")


def test_capacity(flopsheet):
    result = flopsheet(SPOT, "--checkpoint-every never --json").json
    assert (result["on_demand"]["wall_hours"], result["on_demand"]["cost_usd"]) == (100, 2000)
    assert result["spot"]["cost_usd"] == approx(6.2 * 2000, rel=0.01)
    assert "1.52 hours" in flopsheet(SPOT, "--deadline 5d --working").out


def test_estimate_loads_no_heavy_library():
    code = f"import sys; from flopsheet.cli import main; main({WHITEBOARD.split()}); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, encoding="utf-8", check=True
    ).stdout.split()
    assert "costcore.estimator" in loaded
    assert not {"streamlit", "pandas", "scipy", "plotly"}.intersection(loaded)


def test_the_launcher_keeps_streamlit_private():
    arguments = streamlit_arguments("127.0.0.1", 8501, [])
    assert {
        "--server.address=127.0.0.1",
        "--browser.gatherUsageStats=false",
        "--server.allowedHosts=localhost",
    } <= set(arguments)
    assert "--server.allowedHosts=*" not in arguments
