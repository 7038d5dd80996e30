"""Serve frames over HTTP. A request brings its own app state, so only prices are read from the ledger."""

import asyncio
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import lru_cache

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from costcore import InputError
from costcore.catalog import prices
from flopsheet.ledger.database import Database, default_path
from flopsheet.prices import store
from flopsheet.state.links import MAX_TOKEN_CHARS
from flopsheet.team.actors import EXAMPLE_VISITOR, NOT_SIGNED_IN, Actor
from pages.frames.frames import build_frames

MAX_FRAMES = 8
MAX_WAITING = 200
# After this long, a request gets the frames built so far, and the browser asks again for the rest.
MAX_CPU_SECONDS = 0.06
_MAX_BODY_BYTES = MAX_TOKEN_CHARS + 1000

_open_database = lru_cache(maxsize=1)(Database)


class _FrameRequest(BaseModel, extra="forbid", frozen=True):
    view: str = Field(max_length=40)
    app_state: str
    phone: bool = False
    slider: str = Field(max_length=40)
    first: int = Field(ge=0, le=1000)
    count: int = Field(ge=1, le=MAX_FRAMES)
    ahead: bool = False  # True for a prefetch: the slider is not there yet.


class FrameServer:
    """Builds frames for one request at a time, so that they never take over the server."""

    def __init__(self, identify: Callable[[Request], Actor]) -> None:
        self.identify, self.waiting = identify, 0
        self.lock, self.prefetch_lock = asyncio.Lock(), asyncio.Lock()

    def routes(self) -> list[Route]:
        """Return the routes. The second is for `server.baseUrlPath`, which Streamlit does not add to ours."""
        return [
            Route(path, self.serve, methods=["POST"]) for path in ("/api/frames", "/{base:path}/api/frames")
        ]

    async def serve(self, request: Request) -> Response:
        """Answer one request with {"frames": [...]} or {"error": message}."""
        actor = NOT_SIGNED_IN
        with suppress(InputError):
            actor = self.identify(request)
        if not actor.is_member:
            return _error(401, "Sign in first.")
        # Another site's page cannot send this content type without a CORS preflight, which we never approve.
        if request.headers.get("content-type") != "application/json":
            return _error(415, "Send JSON.")
        try:
            wanted = _FrameRequest.model_validate_json(await _read_body(request))
            if self.waiting >= MAX_WAITING:
                return _error(503, "The server is busy.")
            price_book = await run_in_threadpool(_load_prices, actor)
            return Response(await self._wait_and_build(wanted, price_book), media_type="application/json")
        except ValidationError as error:
            first = error.errors()[0]
            return _error(400, ": ".join([*map(str, first["loc"][:1]), first["msg"]])[:200])
        except (InputError, ClientDisconnect) as error:
            return _error(400, str(error))

    async def _wait_and_build(self, wanted: _FrameRequest, price_book: prices.PriceBook) -> bytes:
        self.waiting += 1
        try:
            # Prefetches queue twice, so at most one is ever ahead of a frame that someone is waiting for.
            async with self.prefetch_lock if wanted.ahead else nullcontext(), self.lock:
                return await run_in_threadpool(_build, wanted.model_copy(update={"ahead": False}), price_book)
        finally:
            self.waiting -= 1


async def _read_body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_BODY_BYTES:
            raise InputError(f"A request is limited to {_MAX_BODY_BYTES:,} bytes.")
    return body


def _load_prices(actor: Actor) -> prices.PriceBook:
    """Return the prices that this person's pages use."""
    if actor != EXAMPLE_VISITOR:
        with suppress(InputError):  # Their page already says that the ledger cannot be read.
            return store.load(_open_database(default_path())).book
    return prices.SHIPPED


@lru_cache(maxsize=128)  # A class that opens one link asks for the same frames.
def _build(wanted: _FrameRequest, price_book: prices.PriceBook) -> bytes:
    frames, deadline = [], time.thread_time() + MAX_CPU_SECONDS
    steps = slice(wanted.first, wanted.first + wanted.count)
    with prices.using(price_book):
        for frame in build_frames(wanted.view, wanted.app_state, wanted.phone, wanted.slider, steps):
            frames.append(frame)
            if time.thread_time() > deadline:
                break
    return to_json({"frames": frames}, inf_nan_mode="null")


def _error(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)
