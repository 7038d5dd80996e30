import pytest
from pytest import approx

from costcore import Scenario, estimate
from costcore.catalog.accelerators import accelerator


@pytest.mark.parametrize(
    ("name", "peak_tflops", "memory_gb"),
    [("A40", 149.7, 48), ("L40", 181, 48), ("A800", 312, 80), ("H20", 148, 96), ("GB300", 2500, 287.5)],
)
def test_a_card_with_no_listed_price_runs_at_a_typed_one(name, peak_tflops, memory_gb):
    result = estimate(Scenario.build(params=1e9, tokens=2e10, gpu=name, gpus=4, mfu=0.3, price=1))
    assert result.textbook.gpu_hours == approx(6 * 1e9 * 2e10 / (peak_tflops * 1e12 * 0.3) / 3600)
    assert result.resolved.card.memory_gb == memory_gb


def test_the_rtx_pro_6000_has_the_server_editions_bandwidth():
    assert accelerator("rtx-pro-6000").memory_bytes_per_s == 1597e9
