"""A JSON-RPC session over raw bytes, in either era of the protocol. It loads no SDK, and validates nothing."""

import asyncio
import contextlib
import time
from typing import Protocol

from mcptray.protocol.eras import LEGACY_VERSIONS, offers_modern
from mcptray.protocol.framing import Framer
from mcptray.protocol.introduction import Introduction
from mcptray.protocol.messages import INITIALIZED, TOOLS_CHANGED, Message, encode
from mcptray.protocol.paging import Pages

_MOST_STRAYS = 10
_MOST_UNSENT_BYTES = 2**20

_KEPT_OUTPUT = 32 * 1024


class Reader(Protocol):
    async def read(self, n: int = ..., /) -> bytes: ...


class Writer(Protocol):
    def write(self, data: bytes, /) -> None: ...


class SessionClosedError(ConnectionError):
    """The server's output ended, or flooded, before the reply came."""


class RawSession:
    """Use it with `async with`. A request returns the whole reply, be it a result or an error.

    Requests raise TimeoutError or SessionClosedError. The streams stay the caller's to close.
    """

    def __init__(
        self,
        reader: Reader,
        writer: Writer,
        client: Introduction | None = None,
        *,
        headers: bool = False,
        first_id: int = 1,
    ) -> None:
        self.framer = Framer()
        self.is_modern = False
        # The start of stdout, for a program that prints its usage, an error or a question there.
        self.first_output = b""
        # Replies to nothing that we asked.
        self.strays: list[Message] = []
        self.tools_changed = asyncio.Event()
        self.closed = asyncio.Event()
        self._reader, self._writer, self._headers = reader, writer, headers
        self._client = client or Introduction()
        self._last_id = first_id - 1
        self._bytes_answered = 0
        self._waiting: dict[str, asyncio.Future[Message]] = {}

    async def __aenter__(self) -> "RawSession":
        self._reading = asyncio.create_task(self._read())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._reading.cancel()
        await asyncio.wait([self._reading])

    def ask(self, method: str, params: Message | None = None) -> asyncio.Future[Message]:
        """Sends a request, and gives its reply as a future."""
        self._last_id += 1
        if self.is_modern or method == "server/discover":
            params = {**(params or {}), "_meta": self._client.modern_meta()}
        reply: asyncio.Future[Message] = asyncio.get_running_loop().create_future()
        if self.closed.is_set():
            reply.set_exception(SessionClosedError())
        else:
            self._waiting[str(self._last_id)] = reply
            self._send({"id": self._last_id, "method": method, "params": params or {}})
        return reply

    async def request(self, method: str, params: Message | None = None, timeout: float | None = None) -> Message:
        return await asyncio.wait_for(self.ask(method, params), timeout)

    def notify(self, method: str, params: Message | None = None) -> None:
        self._send({"method": method, **({"params": params} if params else {})})

    def ask_initialize(self, version: str = LEGACY_VERSIONS[0]) -> asyncio.Future[Message]:
        return self.ask("initialize", self._client.initialize_params(version))

    async def initialize(self, version: str = LEGACY_VERSIONS[0], timeout: float | None = None) -> Message:
        """The legacy handshake."""
        reply = await asyncio.wait_for(self.ask_initialize(version), timeout)
        if "result" in reply:
            self.notify(INITIALIZED)
        return reply

    async def discover(self, timeout: float | None = None) -> Message:
        """The modern opening. If the server takes it, the session is modern from here on."""
        reply = await self.request("server/discover", timeout=timeout)
        self.is_modern = offers_modern(reply)
        return reply

    async def ping(self, timeout: float | None = None) -> float:
        """The seconds that the server takes to answer at all: an error shows life as well as a result does."""
        started = time.perf_counter()
        await self.request("server/discover" if self.is_modern else "ping", timeout=timeout)
        return time.perf_counter() - started

    async def list_tools(self, timeout: float | None = None) -> Pages:
        """Follows the cursor through every page. `timeout` is for all of them together."""
        pages = Pages()
        params: Message | None = {}
        deadline = None if timeout is None else time.monotonic() + timeout
        while params is not None:
            try:
                reply = await self.request("tools/list", params, deadline and max(0, deadline - time.monotonic()))
            except TimeoutError:
                if len(pages.sizes) < 3:
                    raise
                pages.endless_cursor = str(params["cursor"])
                break
            params = pages.add(reply)
        return pages

    def _send(self, message: Message) -> int:
        body = encode(message)
        with contextlib.suppress(OSError, RuntimeError):  # The reader finds out that the server has gone.
            self._writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body) if self._headers else body + b"\n")
        return len(body)

    async def _read(self) -> None:
        try:
            while not self.framer.is_flooded and (chunk := await self._reader.read(65536)):
                self.first_output += chunk[: _KEPT_OUTPUT - len(self.first_output)]
                for message, _ in self.framer.feed(chunk):
                    if message:
                        self._receive(message)
                await asyncio.sleep(0)  # A reader that always has data never yields by itself.
        except OSError:
            pass
        finally:
            self.framer.finish()
            self.closed.set()
            for reply in self._waiting.values():
                if not reply.done():
                    reply.set_exception(SessionClosedError())
                    reply.exception()  # Nobody need be waiting any more.

    def _receive(self, message: Message) -> None:
        if "method" in message:
            self._answer(message)
        elif (reply := self._waiting.pop(str(message.get("id")), None)) is not None:
            if not reply.done():
                reply.set_result(message)
        elif len(self.strays) < _MOST_STRAYS:
            self.strays.append(message)

    def _answer(self, message: Message) -> None:
        if message["method"] == TOOLS_CHANGED:
            self.tools_changed.set()
        # A server that asks without end and never reads must not fill our memory with answers.
        elif "id" in message and self._bytes_answered < _MOST_UNSENT_BYTES:
            self._bytes_answered += self._send(self._client.answer(message))
