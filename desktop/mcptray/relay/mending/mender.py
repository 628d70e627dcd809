"""Mends the traffic of a server whose own code is at fault. What no chosen mend touches passes byte for byte."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from functools import partial

from mcptray.protocol.framing import Framer, Lines, Piece
from mcptray.protocol.messages import INITIALIZED, METHOD_NOT_FOUND, Message, encode, error_reply, parse, part
from mcptray.protocol.names import Names
from mcptray.protocol.tool_repairs import in_current_dialect, with_sound_schemas, with_tools_in_array
from mcptray.relay.mending.channel import Channel, OnReply
from mcptray.relay.mending.handshake import Handshake, with_tools_declared, withheld_capabilities
from mcptray.relay.mending.listing import Settling, fetch_all_pages

_HANDSHAKE_MENDS = {"capability", "version", "late-tools", "discover", "stateless"}
_LIST_MENDS = {"pages", "schemas", "names", "dialect", "late-tools"}
_LONGEST_NOTE = 2000


class Mender:
    """Its caller holds `lock`, which its timers take too. Unknown mends are ignored."""

    def __init__(
        self,
        mends: Iterable[str],
        to_server: Callable[[bytes], None],
        to_client: Callable[[bytes], None],
        note: Callable[[str], None],
        server_name: str = "",
        lock: threading.RLock | None = None,
    ) -> None:
        def framed(raw: bytes) -> bytes:
            return b"Content-Length: %d\r\n\r\n%s" % (len(raw), raw) if "framing-in" in self._mends else raw + b"\n"

        self._mends = set(mends)
        self._note = note
        self._channel = Channel(
            lambda raw: to_server(framed(raw)), lambda raw: to_client(raw + b"\n"), lock or threading.RLock()
        )
        self._reframes = not self._mends.isdisjoint({"noise", "framing", "framing-in"})
        self._lines, self._framer = Lines(), Framer()
        self._names = Names(server_name)
        self._has_listed = False
        # The id and method of each request of the client's that went to the server as it was.
        self._waiting: dict[str, Message] = {}

    @property
    def is_asking(self) -> bool:
        """Whether it still fetches something for the client, so that the server's input must stay open."""
        return bool(self._channel.own_requests)

    def from_client(self, chunk: bytes) -> None:
        for raw, _ in self._lines.feed(chunk):
            message = parse(raw)
            if "method" in message and "id" in message:
                self._on_request(message, raw)
            elif not (self._channel.translator and message.get("method") == INITIALIZED):
                self._channel.to_server(raw)

    def from_server(self, chunk: bytes) -> None:
        self._pass_on(self._framer.feed(chunk))

    def close(self) -> None:
        """The server's output has ended."""
        self._pass_on(self._framer.finish())
        self._channel.own_requests.clear()

    def _pass_on(self, pieces: list[Piece]) -> None:
        for message, raw in pieces:
            if message is None and "noise" in self._mends:
                self._note(f"stdout: {_shown(raw)}")
            elif message and "method" not in message:
                self._on_reply(message, raw)
            else:
                self._channel.to_client(raw)

    def _on_request(self, request: Message, raw: bytes) -> None:
        channel, method = self._channel, request["method"]
        if method == "server/discover" and "discover" in self._mends:
            channel.answer(request, error_reply(None, "Method not found", METHOD_NOT_FOUND))
        elif method == "initialize" and (self._mends & _HANDSHAKE_MENDS or withheld_capabilities(self._mends)):
            Handshake(channel, self._mends, self._note, request).start()
        elif reply := channel.translator and channel.translator.own_reply(request):
            channel.answer(request, reply)
        elif method == "tools/list" and self._mends & _LIST_MENDS:
            self._list(part(request, "params"), partial(channel.answer, request))
        elif method == "tools/call" and "names" in self._mends and not self._has_listed:
            # The client kept the list from an earlier run, so we do not know the real names yet.
            meta = {key: value for key, value in part(request, "params").items() if key == "_meta"}
            self._list(meta, lambda _: self._forward(request, raw))
        else:
            self._forward(request, raw)

    def _forward(self, request: Message, raw: bytes) -> None:
        self._waiting[str(request["id"])] = {"id": request["id"], "method": request["method"]}
        translator, params = self._channel.translator, part(request, "params")
        mended = translator.to_server(request) if translator else request
        name = params.get("name") if request["method"] == "tools/call" else None
        if isinstance(name, str) and self._names.real(name) != name:
            mended = mended | {"params": part(mended, "params") | {"name": self._names.real(name)}}
        self._channel.to_server(raw if mended is request else encode(mended))

    def _list(self, params: Message, on_done: OnReply) -> None:
        def fetch(on_reply: OnReply) -> None:
            if "pages" in self._mends:
                fetch_all_pages(self._channel, params, on_reply, self._note)
            else:
                self._channel.ask("tools/list", params, on_reply)

        def finish(reply: Message) -> None:
            self._has_listed = True
            on_done(self._with_mended_tools(reply))

        if "late-tools" in self._mends and not self._has_listed:
            Settling(self._channel, fetch, finish).start()
        else:
            fetch(finish)

    def _with_mended_tools(self, reply: Message) -> Message:
        if "schemas" in self._mends and "result" in reply:
            reply = reply | {"result": with_tools_in_array(reply["result"])}
        result = part(reply, "result")
        if not isinstance(tools := result.get("tools"), list):
            return reply
        if "dialect" in self._mends:
            tools = [in_current_dialect(tool) for tool in tools]
        if "schemas" in self._mends:
            tools = [sound for tool in tools if (sound := with_sound_schemas(tool))]
            result = {key: value for key, value in result.items() if value is not None}
        if "names" in self._mends:
            tools = self._names.shown(tools)
        given = set(map(repr, result["tools"]))
        if changed := [str(tool.get("name")) for tool in tools if repr(tool) not in given]:
            self._note(f"Mended the tools {', '.join(changed)}"[:_LONGEST_NOTE])
        if dropped := len(result["tools"]) - len(tools):
            self._note(f"Set aside {dropped} of the tools, which had no name or the name of another")
        return {"result": result | {"tools": tools}}

    def _on_reply(self, reply: Message, raw: bytes) -> None:
        key = str(reply.get("id"))
        if on_reply := self._channel.own_requests.pop(key, None):
            on_reply(reply)
        elif (request := self._waiting.pop(key, None)) is None:
            # With noise, a second reply is the server's log of the first.
            if "notification-replies" in self._mends or ("noise" in self._mends and reply.get("id") is not None):
                self._note(f"Dropped a reply that answers no request: {_shown(raw)}")
            else:
                self._channel.to_client(raw)
        elif (mended := self._mended_reply(request, reply)) is not reply:
            self._channel.answer(request, mended)
        else:
            self._channel.to_client(raw)

    def _mended_reply(self, request: Message, reply: Message) -> Message:
        """The same object if nothing is wrong with it."""
        result = part(reply, "result")
        if result and request["method"] == "server/discover":
            return {"result": with_tools_declared(result, self._mends, self._note)}
        if self._channel.translator:
            return dict(reply)
        # Its output schema was set aside, and clients of the legacy era take only an object here.
        is_modern = "resultType" in result
        if "schemas" in self._mends and not is_modern and not isinstance(result.get("structuredContent", {}), dict):
            return {"result": {key: value for key, value in result.items() if key != "structuredContent"}}
        is_proper = reply.get("jsonrpc") == "2.0" and reply["id"] == request["id"]
        if self._reframes and (not is_proper or len(reply) > len(("jsonrpc", "id", "result"))):
            return dict(reply)
        return reply


def _shown(raw: bytes) -> str:
    return raw[:_LONGEST_NOTE].decode(errors="replace").strip()
