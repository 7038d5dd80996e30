"""Many visitors on one local server. They speak its protocols directly, so that no browser takes the CPU."""

import http.client
import itertools
import json
import random
import re
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, TypeVar

import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect
from websockets.typing import Subprotocol

from benchmarks import browser
from benchmarks.ratios import Ratio, against
from flopsheet.state import links, sliders
from flopsheet.state.examples import DEFAULT_STATE
from pages.frames.route import MAX_FRAMES

T = TypeVar("T")

_VISITORS, _DRAGS = 10, 30
# Of uneven length, so that visitors collide.
_DRAG_SECONDS = (2, 6)
_RERUNS, _WARM_UP = 5000, 1000
_GPU_COUNTS = itertools.count(16, 8)
_SLIDER = "run.params"
_STEPS = len(sliders.slider(DEFAULT_STATE, _SLIDER).steps)
_BLOCKS = range(0, _STEPS, MAX_FRAMES)
_DRAGGED_OVER = _BLOCKS[3:6]


class Visitor:
    """A visitor on Estimate, with a GPU count that no other visitor has."""

    def __init__(self, port: int, socket: ClientConnection, gpus: int) -> None:
        self.port, self.socket, self.gpus = port, socket, gpus
        self.edits = self.leaks = 0
        self.random = random.Random(gpus)
        self.channel = self.visit = self.html = ""
        self._rerun(None)

    def edit(self) -> None:
        """Send an edit that the server has not seen before, so that no work is shared."""
        self.edits += 1
        size = f"{1 + self.edits / 1000:g}B"
        edit = {"number": self.edits, "key": _SLIDER, "text": size}
        self._rerun({"visit": self.visit, "edits": [edit]})
        self.leaks += f" on {self.gpus} × H100" not in self.html or self.boxes[_SLIDER] != size

    def _rerun(self, sent: dict[str, Any] | None) -> None:
        request = BackMsg()
        request.rerun_script.query_string = links.to_address(
            "", DEFAULT_STATE.edit(run=DEFAULT_STATE.run.edit(gpus=self.gpus))
        )[1:]
        if sent:
            request.rerun_script.widget_states.widgets.add(
                id=self.channel, json_value=json.dumps({"sent": sent})
            )
        self.socket.send(request.SerializeToString())
        self.html, self.boxes = "", {}
        while not (message := ForwardMsg.FromString(self.socket.recv(60, decode=False))).HasField(
            "script_finished"
        ):
            element = message.delta.new_element
            self.html += element.html.body
            data = json.loads(element.bidi_component.json or "{}")
            self.boxes[data.get("key")] = data.get("text")
            if list(data) == ["visit"]:
                self.channel, self.visit = element.bidi_component.id, data["visit"]

    def fetch(self, first: int, ahead: bool = False) -> None:
        """Fetch one block of frames, in as many requests as it takes."""
        scene = dict(re.findall(r'data-(view|app_state)="([^"]+)"', self.html))
        end = min(first + MAX_FRAMES, _STEPS)
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            while first < end:
                asked = {**scene, "slider": _SLIDER, "first": first, "count": end - first, "ahead": ahead}
                connection.request(
                    "POST", "/api/frames", json.dumps(asked), {"Content-Type": "application/json"}
                )
                first += len(json.load(connection.getresponse())["frames"])

    def drag(self) -> float:
        """Fetch frames as the browser does in one drag, and return the seconds spent waiting for them."""
        asked: dict[int, Future[None]] = {}
        released, waited = threading.Event(), 0.0
        lasts = self.random.uniform(*_DRAG_SECONDS)
        with ThreadPoolExecutor(3) as pool:

            def ask(block: int, ahead: bool = False) -> None:
                if block not in asked:
                    asked[block] = pool.submit(self.fetch, block, ahead)
                asked[block].result()

            def ask_ahead() -> None:
                while (left := set(_BLOCKS) - asked.keys() - {thumb}) and not released.is_set():
                    ask(min(left, key=lambda block: abs(block - thumb)), ahead=True)

            for thumb in _DRAGGED_OVER:
                start = time.perf_counter()
                ask(thumb)
                waited += time.perf_counter() - start
                if thumb == _DRAGGED_OVER[0]:
                    pool.submit(ask_ahead)
                time.sleep(lasts / len(_DRAGGED_OVER))
            released.set()
        self.edit()
        return waited


@contextmanager
def _visitor(port: int) -> Iterator[Visitor]:
    address = f"ws://127.0.0.1:{port}/_stcore/stream"
    with connect(address, subprotocols=[Subprotocol("streamlit")], max_size=None, proxy=None) as socket:
        yield Visitor(port, socket, next(_GPU_COUNTS))


def _together(
    port: int, count: int, act: Callable[[Visitor], T], times: int, apart: float = 0
) -> tuple[list[T], int]:
    """Return each action's result, and how many reruns showed another visitor's run.

    The visitors start `apart` seconds after each other.
    """

    def one(number: int) -> tuple[list[T], int]:
        with _visitor(port) as visitor:
            time.sleep(number * apart)
            return [act(visitor) for _ in range(times)], visitor.leaks

    with ThreadPoolExecutor(count) as pool:
        results = list(pool.map(one, range(count)))
    return [result for own, _ in results for result in own], sum(leaks for _, leaks in results)


def _grab_with(everyone: threading.Barrier, visitor: Visitor) -> float:
    visitor.edit()
    everyone.wait(60)
    start = time.perf_counter()
    visitor.fetch(_DRAGGED_OVER[0])
    waited = time.perf_counter() - start
    everyone.wait(60)
    return waited


def _p95(seconds: list[float]) -> float:
    return statistics.quantiles(seconds, n=20)[-1]


def crowd() -> Iterator[Ratio]:
    """Yield the wait for frames with ten visitors against one."""
    with browser.serve([*browser.FLOPSHEET, "--demo"]) as server:
        _together(server.port, 1, Visitor.drag, 2)
        alone, _ = _together(server.port, 1, Visitor.drag, _DRAGS)
        waits, leaks = _together(server.port, _VISITORS, Visitor.drag, _DRAGS, 0.3)
        one, ten = (
            _together(server.port, count, partial(_grab_with, threading.Barrier(count)), _DRAGS)[0]
            for count in (1, _VISITORS)
        )
    yield against("Ten visitors start to drag at once: p95 of the wait for frames", _p95(ten), _p95(one), 5)
    yield against("The same over whole drags, at a hand's pace", _p95(waits), _p95(alone), 5)
    yield Ratio("Reruns that showed another visitor's state", leaks, 0, f"of {len(waits)}", unit="")


def memory() -> Iterator[Ratio]:
    """Yield the server's memory after 5,000 reruns against after warm-up."""

    def grab_and_release(visitor: Visitor) -> None:
        visitor.fetch(_DRAGGED_OVER[0])
        visitor.edit()

    with browser.serve([*browser.FLOPSHEET, "--demo"]) as server:
        sizes = []
        for reruns in (_WARM_UP, _RERUNS):
            _together(server.port, 4, grab_and_release, reruns // 4)
            sizes.append(psutil.Process(server.pid).memory_info().rss / 1e6)
    warm, after = sizes
    yield Ratio(
        "Memory after 5,000 reruns, against after warm-up",
        after / warm,
        1.1,
        f"{after:.0f} MB against {warm:.0f} MB",
    )
