"""Many visitors on one local server. They speak Streamlit's protocol directly, so that no browser takes the CPU."""

import asyncio
import statistics
import time
from collections.abc import Iterator

import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect
from websockets.typing import Subprotocol

from benchmarks import browser
from benchmarks.ratios import Ratio, against
from flopsheet.workspace import links
from flopsheet.workspace.examples import OPENING

_VISITORS = 10
_RERUNS, _WARM_UP = 5000, 1000


async def _visit(port: int, number: int, moves: int, period: float) -> tuple[list[float], int]:
    """Moves the MFU slider on Estimate. Returns each rerun's seconds, and how many showed another's run."""
    gpus = 8 * (number + 2)
    query = f"{links.PARAMETER}={links.to_token(OPENING.edit(run=OPENING.run.edit(gpus=gpus)))}"
    times, strangers, slider = [], 0, ""
    async with connect(
        f"ws://127.0.0.1:{port}/_stcore/stream",
        subprotocols=[Subprotocol("streamlit")],
        max_size=None,
        proxy=None,
    ) as socket:
        await asyncio.sleep(period * number / _VISITORS)
        for move in range(moves + 1):
            mfu, request = 20 + (move + number) % 40, BackMsg()
            request.rerun_script.query_string = query
            if slider:
                request.rerun_script.widget_states.widgets.add(id=slider).double_array_value.data.append(mfu)
            start, text = time.perf_counter(), ""
            await socket.send(request.SerializeToString())
            while (message := ForwardMsg.FromString(await socket.recv(decode=False))).WhichOneof(
                "type"
            ) != "script_finished":
                element = message.delta.new_element
                text += element.markdown.body + element.metric.delta
                slider = element.slider.id if element.slider.label.startswith("MFU") else slider
            took = time.perf_counter() - start
            if move:
                times.append(took)
                strangers += f" on {gpus} × H100" not in text or f"MFU of {mfu}%" not in text
            await asyncio.sleep(max(period - took, 0))
    return times, strangers


def _together(port: int, visitors: int, moves: int, period: float) -> tuple[list[float], int]:
    async def everyone() -> list[tuple[list[float], int]]:
        return await asyncio.gather(*(_visit(port, number, moves, period) for number in range(visitors)))

    results = asyncio.run(asyncio.wait_for(everyone(), 1800))
    return [took for times, _ in results for took in times], sum(strangers for _, strangers in results)


def crowd() -> Iterator[Ratio]:
    with browser.serve([*browser.FLOPSHEET, "--demo"]) as server:
        alone, _ = _together(server.port, 1, 20, 0.3)
        times, strangers = _together(server.port, _VISITORS, 30, 1.0)
    yield against(
        "Ten visitors' p95, against one visitor's median",
        statistics.quantiles(times, n=20)[-1],
        statistics.median(alone),
        5,
    )
    yield Ratio("Reruns that showed another visitor's state", strangers, 0, f"of {len(times)}", unit="")


def memory() -> Iterator[Ratio]:
    with browser.serve([*browser.FLOPSHEET, "--demo"]) as server:
        sizes = []
        for reruns in (_WARM_UP, _RERUNS):
            _together(server.port, 4, reruns // 4, 0)
            sizes.append(psutil.Process(server.pid).memory_info().rss / 1e6)
    warm, after = sizes
    yield Ratio(
        "Memory after 5,000 reruns, against after warm-up",
        after / warm,
        1.1,
        f"{after:.0f} MB against {warm:.0f} MB",
    )
