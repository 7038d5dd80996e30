"""Serves frames. A request brings its own sheet, so the route reads only the prices of a member's ledger."""

import asyncio
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError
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
from flopsheet.team.actors import A_VISITOR, NOT_SIGNED_IN, Actor, owner
from pages.frames import frames

MOST_FRAMES = 8
MOST_WAITING = 200
# Of the processor's time. Past this a request gets the frames made so far, and asks again for the rest.
MOST_SECONDS = 0.06
_MAX_BODY_BYTES = MAX_TOKEN_CHARS + 1000


class _Asked(BaseModel):
    model_config = ConfigDict(extra="forbid")

    view: str = Field(max_length=40)
    app_state: str
    phone: bool = False
    slider: str = Field(max_length=40)
    first: int = Field(ge=0, le=1000)
    count: int = Field(ge=1, le=MOST_FRAMES)
    ahead: bool = False  # the thumb is not there yet


class FrameServer:
    """Works on one request at a time, so frames never take more than a share of the server."""

    def __init__(self, actor_of: Callable[[Request], Actor] = lambda _: owner()) -> None:
        self.actor_of, self.waiting = actor_of, 0
        self.turn, self.turn_ahead = asyncio.Lock(), asyncio.Lock()

    async def serve(self, request: Request) -> Response:
        actor = self._actor(request)
        if not actor.is_member:
            return _refusal(401, "Sign in first.")
        # Another site's page cannot send this type without asking first, and we never say yes.
        if request.headers.get("content-type") != "application/json":
            return _refusal(415, "Send JSON.")
        try:
            asked = _Asked.model_validate_json(await _body(request))
            if self.waiting >= MOST_WAITING:
                return _refusal(503, "The server is busy.")
            return Response(
                await self._in_turn(asked, await run_in_threadpool(_prices_for, actor)),
                media_type="application/json",
            )
        except ValidationError as error:
            first = error.errors()[0]
            return _refusal(400, ": ".join([*map(str, first["loc"][:1]), first["msg"]])[:200])
        except (InputError, ClientDisconnect) as error:
            return _refusal(400, str(error))

    def _actor(self, request: Request) -> Actor:
        try:
            return self.actor_of(request)
        except InputError:
            return NOT_SIGNED_IN

    async def _in_turn(self, asked: _Asked, book: prices.PriceBook) -> bytes:
        self.waiting += 1
        try:
            # Frames for later line up twice, so at most one such request is ever before a waiting hand.
            async with self.turn_ahead if asked.ahead else nullcontext(), self.turn:
                wanted = (asked.view, asked.app_state, asked.phone, asked.slider, asked.first, asked.count)
                return await run_in_threadpool(_answer, *wanted, book)
        finally:
            self.waiting -= 1


def routes(actor_of: Callable[[Request], Actor]) -> list[Route]:
    # The second is for `server.baseUrlPath`, which Streamlit does not put before our routes.
    serve = FrameServer(actor_of).serve
    return [Route(path, serve, methods=["POST"]) for path in ("/api/frames", "/{base:path}/api/frames")]


async def _body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_BODY_BYTES:
            raise InputError(f"A request is limited to {_MAX_BODY_BYTES:,} bytes.")
    return body


def _prices_for(actor: Actor) -> prices.PriceBook:
    """Return the prices that this person's pages use."""
    if actor != A_VISITOR:
        with suppress(InputError):  # Their page says that the ledger cannot be read.
            return store.load(_database(default_path())).book
    return prices.SHIPPED


@lru_cache(maxsize=1)
def _database(path: Path) -> Database:
    return Database(path)


@lru_cache(maxsize=128)  # A class that opens one link asks for the same frames.
def _answer(
    view: str, app_state: str, phone: bool, slider: str, first: int, count: int, book: prices.PriceBook
) -> bytes:
    made, until = [], time.thread_time() + MOST_SECONDS
    with prices.using(book):
        for frame in frames.start(view, app_state, phone).frames(slider, first, count):
            made.append(frame)
            if time.thread_time() > until:
                break
    return to_json({"frames": made}, inf_nan_mode="null")


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)
