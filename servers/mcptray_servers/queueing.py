"""Keeps one client to its share of a server: a few requests run, and the rest wait their turn.

A request keeps its place until its reply is written, so a client that stops reading holds a few replies and no more.
"""

import contextlib
import math
from collections.abc import AsyncIterator, Callable
from typing import Any, NamedTuple

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import INTERNAL_ERROR, ErrorData, JSONRPCError, JSONRPCNotification, JSONRPCRequest, JSONRPCResponse

MOST_RUNNING = 16
MOST_WAITING = 2000
MOST_WAITING_CHARACTERS = 64_000_000

_Streams = tuple[MemoryObjectReceiveStream[SessionMessage | Exception], MemoryObjectSendStream[SessionMessage]]


class _Waiting(NamedTuple):
    id: str
    item: SessionMessage
    size: int


class _Queue:
    def __init__(self, start: Callable[[SessionMessage], None]) -> None:
        self._start = start
        self.running: list[str] = []
        self._waiting: list[_Waiting] = []

    def add(self, request: JSONRPCRequest, item: SessionMessage) -> bool:
        """False if too much is waiting already."""
        if len(self._waiting) >= MOST_WAITING or sum(one.size for one in self._waiting) > MOST_WAITING_CHARACTERS:
            return False
        size = len(str(request.params)) if len(self.running) >= MOST_RUNNING else 0
        self._waiting.append(_Waiting(str(request.id), item, size))
        self._advance()
        return True

    def cancel(self, request_id: str) -> None:
        self._waiting = [one for one in self._waiting if one.id != request_id]
        self.finish(request_id)

    def finish(self, request_id: str) -> None:
        if request_id in self.running:
            self.running.remove(request_id)
            self._advance()

    def _advance(self) -> None:
        while self._waiting and len(self.running) < MOST_RUNNING:
            request_id, item, _ = self._waiting.pop(0)
            self.running.append(request_id)
            # Once the client has left, what still waits is never run.
            with contextlib.suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
                self._start(item)


@contextlib.asynccontextmanager
async def in_turns(incoming: Any, outgoing: Any, *, seconds_to_finish: float = 0) -> AsyncIterator[_Streams]:
    """The streams for the SDK to serve, in place of a transport's own."""
    to_core, core_input = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
    core_output, from_core = anyio.create_memory_object_stream[SessionMessage]()
    # Apart, so that a ping or a health check never waits for slow tools.
    calls, others = _Queue(to_core.send_nowait), _Queue(to_core.send_nowait)

    async def pass_requests() -> None:
        async with to_core:
            async for item in incoming:
                message = getattr(item, "message", None)
                if isinstance(message, JSONRPCRequest) and message.method != "subscriptions/listen":
                    if not (calls if message.method == "tools/call" else others).add(message, item):
                        await outgoing.send(_too_many(message))
                    continue
                await to_core.send(item)
                if isinstance(message, JSONRPCNotification) and message.method == "notifications/cancelled":
                    for queue in (calls, others):
                        queue.cancel(str((message.params or {}).get("requestId")))
            with anyio.move_on_after(seconds_to_finish):
                while calls.running or others.running:
                    await anyio.sleep(0.01)

    async def pass_replies() -> None:
        async with outgoing:
            async for item in from_core:
                await outgoing.send(item)
                if isinstance(item.message, JSONRPCResponse | JSONRPCError):
                    for queue in (calls, others):
                        queue.finish(str(item.message.id))

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(pass_requests)
        tasks.start_soon(pass_replies)
        yield core_input, core_output


def _too_many(request: JSONRPCRequest) -> SessionMessage:
    reason = "Too many of this client's requests are waiting, so this one was not run. Send it when some are answered."
    return SessionMessage(
        JSONRPCError(jsonrpc="2.0", id=request.id, error=ErrorData(code=INTERNAL_ERROR, message=reason))
    )
