"""Carries one client's session to the remote server, and keeps it going when the connection or the server is lost."""

import asyncio
from collections.abc import Awaitable, Callable

from mcptray.bridge.headers import Headers
from mcptray.bridge.upstream import SessionLostError, Upstream
from mcptray.clients.wrapping.bridge import HIDDEN_TOOLS, ONLY_TOOLS
from mcptray.common.errors import McptrayError
from mcptray.protocol.eras import Translator, offers_modern
from mcptray.protocol.messages import INVALID_PARAMS, Message, error_reply, part
from mcptray.remote.server import Remote

_INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}


class BridgeSession:
    """Messages pass as they are, so the client and the server agree on the era between them."""

    def __init__(
        self, remote: Remote, to_client: Callable[[Message], Awaitable[None]], report: Callable[[str], None]
    ) -> None:
        self._remote = remote
        self._to_client = to_client
        self._report = report
        self._headers = Headers()
        self._upstream: Upstream | None = None
        self._translator: Translator | None = None
        # The client's `initialize`, once it has succeeded: a new connection needs it again.
        self._handshake: Message | None = None
        # Held during a handshake. It is fair, so messages stay in the order in which the client sent them.
        self._turn = asyncio.Lock()

    async def handle(self, message: Message) -> None:
        """Every request gets one reply, unless the client cancels it."""
        is_request = "method" in message and "id" in message
        reply = None
        try:
            if not is_request:
                await self._pass_on(message)
            elif message["method"] == "initialize":
                async with self._turn:
                    reply = await self._initialize(message)
            elif message["method"] == "tools/call" and self._is_hidden(part(message, "params")):
                reply = error_reply(message["id"], "This tool is switched off for this client.", INVALID_PARAMS)
            else:
                reply = await self._call(message)
                result = part(reply, "result")
                if message["method"] == "tools/list" and isinstance(result.get("tools"), list):
                    result["tools"] = [tool for tool in result["tools"] if not self._is_hidden(part(tool))]
        except McptrayError as error:
            text = str(error).replace("\n", " ")
            self._report(text)
            reply = error_reply(message["id"], text) if is_request else None
        if reply:
            await self._to_client(reply)

    async def close(self) -> None:
        upstream, self._upstream = self._upstream, None
        if upstream:
            await upstream.close()

    def _is_hidden(self, tool: Message) -> bool:
        name, options = tool.get("name"), self._remote.entry.extra
        return name in options.get(HIDDEN_TOOLS, ()) or name not in options.get(ONLY_TOOLS, [name])

    async def _pass_on(self, message: Message) -> None:
        # The server may be waiting for this reply in the middle of the handshake.
        if "method" in message:
            async with self._turn:
                pass
        if message.get("method") == "tools/call" and self._is_hidden(part(message, "params")):
            return
        upstream, is_cancellation = self._upstream, message.get("method") == "notifications/cancelled"
        if upstream is None or upstream.is_lost or (self._translator and not is_cancellation):
            return
        if is_cancellation:
            upstream.abandon(part(message, "params").get("requestId"))
        await upstream.send(message, self._headers.of(message))

    async def _call(self, request: Message) -> Message | None:
        upstream = await self._connected()
        if translator := self._translator:
            reply = translator.own_reply(request) or await self._ask(upstream, translator.to_server(request))
            return reply and translator.to_client(reply)
        try:
            return await self._ask(upstream, request)
        except SessionLostError:
            if self._handshake is None:
                raise
            # The one failure after which sending again is safe: the server says that it did not act.
            return await self._ask(await self._connected(instead_of=upstream), request)

    async def _connected(self, instead_of: Upstream | None = None) -> Upstream:
        async with self._turn:
            if self._upstream and self._upstream is not instead_of and not self._upstream.is_lost:
                return self._upstream
            upstream = await self._new_upstream()
            if self._handshake:
                try:
                    await self._ask(upstream, self._handshake)
                    await upstream.send(_INITIALIZED, self._headers.of(_INITIALIZED))
                except McptrayError:
                    await self.close()
                    raise
            return upstream

    async def _initialize(self, request: Message) -> Message | None:
        self._handshake = self._translator = None
        try:
            reply = await self._open(request)
        except McptrayError:
            if reply := await self._open_another_way(request):
                return reply
            raise
        return reply if part(reply, "result") else await self._open_another_way(request) or reply

    async def _open(self, initialize: Message) -> Message | None:
        reply = await self._ask(await self._new_upstream(), initialize)
        if part(reply, "result"):
            self._handshake = initialize
        return reply

    async def _open_another_way(self, initialize: Message) -> Message | None:
        """For a server that refused the handshake: it may be too new to have one, or too old for streamable HTTP."""
        entry = self._remote.entry
        if entry.transport != "http" or self._remote.last_status not in (200, 400, 404, 405):
            return None
        translator = Translator(initialize)
        discover = {"jsonrpc": "2.0", "id": initialize["id"], "method": "server/discover"}
        try:
            discovered = await self._ask(await self._new_upstream(), translator.to_server(discover))
        except McptrayError:
            discovered = None
        if offers_modern(discovered):
            self._translator = translator
            result = translator.initialize_result(part(discovered, "result"))
            return {"jsonrpc": "2.0", "id": initialize["id"], "result": result}
        if self._remote.fall_back_to_sse():
            try:
                return await self._open(initialize)
            except McptrayError:
                self._remote.entry = entry
        return None

    async def _new_upstream(self) -> Upstream:
        await self.close()
        self._upstream = Upstream(self._remote, self._to_client)
        return self._upstream

    async def _ask(self, upstream: Upstream, request: Message) -> Message | None:
        if reply := await upstream.ask(request, self._headers.of(request)):
            self._headers.learn(request, reply)
        return reply
