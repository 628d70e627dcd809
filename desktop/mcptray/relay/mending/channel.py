"""The two directions of a mended connection, and the mender's own requests in it."""

from __future__ import annotations

import threading
from collections.abc import Callable

from mcptray.protocol.eras import Translator
from mcptray.protocol.messages import Message, encode

OnReply = Callable[[Message], None]

# Numbers, since some servers take nothing else as an id; and far from any that a client uses.
_FIRST_OWN_ID = 2_000_000_000


class Channel:
    """`to_server` and `to_client` take one message or line, without its newline, and must not block."""

    def __init__(
        self, to_server: Callable[[bytes], None], to_client: Callable[[bytes], None], lock: threading.RLock
    ) -> None:
        self.to_server, self.to_client, self.lock = to_server, to_client, lock
        # By id as text, since some servers change its type.
        self.own_requests: dict[str, OnReply] = {}
        # Set while a legacy client talks to a modern server.
        self.translator: Translator | None = None
        self._last_id = _FIRST_OWN_ID

    def ask(self, method: str, params: Message, on_reply: OnReply) -> None:
        self._last_id += 1
        self.own_requests[str(self._last_id)] = on_reply
        request = {"id": self._last_id, "method": method, "params": params}
        self.to_server(encode(self.translator.to_server(request) if self.translator else request))

    def answer(self, request: Message, reply: Message) -> None:
        """Gives the client the result or the error that `reply` holds."""
        reply = self.translator.to_client(reply | {"id": request["id"]}) if self.translator else reply
        outcome = "result" if "result" in reply and not reply.get("error") else "error"
        self.to_client(encode({"id": request["id"], outcome: reply.get(outcome)}))
