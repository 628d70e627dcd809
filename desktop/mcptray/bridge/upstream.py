"""One connection to the remote server, carrying raw JSON-RPC messages."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

import anyio
from mcp.client._transport import WriteStream
from mcp.shared.exceptions import SessionNotFoundError
from mcp.shared.message import ClientMessageMetadata, SessionMessage
from mcp.types import jsonrpc_message_adapter

from mcptray.common.errors import McptrayError
from mcptray.protocol.messages import Message
from mcptray.remote.server import Remote

# What the SDK makes up for an HTTP error that has no JSON-RPC error in it.
_STAND_INS = ("Server returned an error response", "Not Found")


class SessionLostError(McptrayError):
    """The server has forgotten our session, and so did not act on the request."""


class Upstream:
    """Its methods raise McptrayError when the connection is the trouble. The server's own errors are replies."""

    def __init__(self, remote: Remote, on_message: Callable[[Message], Awaitable[None]]) -> None:
        self._remote = remote
        self._on_message = on_message
        self._writer: WriteStream[SessionMessage] | None = None
        self._waiting: dict[str, asyncio.Future[Message | None]] = {}
        self._settled = asyncio.Event()
        self._closing = asyncio.Event()
        self._failure: McptrayError | None = None
        self._task = asyncio.create_task(self._run())

    @property
    def is_lost(self) -> bool:
        return self._failure is not None

    async def send(self, message: Message, headers: dict[str, str]) -> None:
        await self._settled.wait()
        if self._writer and not self._failure:
            outgoing = jsonrpc_message_adapter.validate_python(message, by_name=False)
            with contextlib.suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
                return await self._writer.send(SessionMessage(outgoing, ClientMessageMetadata(headers=headers)))
        self._failure = self._failure or self._remote.explain(None)
        self._closing.set()
        raise self._failure

    async def ask(self, request: Message, headers: dict[str, str]) -> Message | None:
        """The reply, or None if the request is abandoned first."""
        key = repr(request["id"])
        reply: asyncio.Future[Message | None] = asyncio.Future()
        self._waiting[key] = reply
        try:
            await self.send(request, headers)
            return await reply
        finally:
            if self._waiting.get(key) is reply:
                del self._waiting[key]
            if not reply.cancel() and not reply.cancelled():
                reply.exception()  # Or asyncio would print it, when `send` has already raised the same.

    def abandon(self, request_id: object) -> None:
        if reply := self._waiting.pop(repr(request_id), None):
            reply.set_result(None)

    async def close(self) -> None:
        """Ends the session on the server, if it answers in time."""
        self._closing.set()
        await asyncio.wait([self._task], timeout=1.5)
        self._task.cancel()

    async def _run(self) -> None:
        failure: Exception | None = None
        try:
            # The SDK wants a transport entered and left in one task.
            async with self._remote.transport() as (reader, self._writer), anyio.create_task_group() as tasks:
                self._settled.set()
                tasks.start_soon(self._stop_when_closing, tasks.cancel_scope)
                async for item in reader:
                    if isinstance(item, Exception):
                        failure = item
                    else:
                        await self._receive(item)
                tasks.cancel_scope.cancel()
        except Exception as error:
            failure = error
        finally:
            self._failure = self._failure or self._remote.explain(failure)
            self._settled.set()
            while self._waiting:
                if not (reply := self._waiting.popitem()[1]).done():
                    reply.set_exception(self._failure)

    async def _stop_when_closing(self, scope: anyio.CancelScope) -> None:
        await self._closing.wait()
        scope.cancel()

    async def _receive(self, item: SessionMessage) -> None:
        message = item.message.model_dump(by_alias=True, mode="json", exclude_unset=True)
        if "method" in message:
            await self._on_message(message)
        elif (reply := self._waiting.pop(repr(message.get("id")), None)) and not reply.done():
            if failure := self._transport_failure(item, message):
                reply.set_exception(failure)
            else:
                reply.set_result(message)

    def _transport_failure(self, item: SessionMessage, reply: Message) -> McptrayError | None:
        status = self._remote.take_refusal(reply["id"])
        if "error" not in reply:
            return None
        text = reply["error"]["message"]
        is_unexplained = status is not None and text in _STAND_INS
        # The specification asks for a 404 here, but servers built from the TypeScript examples say 400.
        if getattr(item.metadata, "error_type", None) is SessionNotFoundError or (
            status == 400 and (is_unexplained or "session" in text.lower())
        ):
            return SessionLostError(*self._remote.explain(None, status).args)
        if cause := getattr(item.metadata, "cause", None):
            return self._remote.explain(cause)
        return self._remote.explain(None, status) if is_unexplained else None
