"""What a client has agreed with a server, which the next process must be told before it can carry on."""

from __future__ import annotations

from mcptray.protocol.eras import ACKNOWLEDGED, LISTEN, SUBSCRIPTION_ID
from mcptray.protocol.messages import Message, RequestId, id_of, part


class Conversation:
    def __init__(self) -> None:
        # The client's `initialize`, once it has been accepted. None in the modern era.
        self.handshake: Message | None = None
        # The modern era's `subscriptions/listen` requests, which stay open.
        self.listens: dict[RequestId | None, Message] = {}
        self._acknowledged: set[RequestId | None] = set()
        # The legacy era's accepted subscriptions and log level.
        self._standing: dict[str, Message] = {}

    @property
    def standing_requests(self) -> list[Message]:
        return list(self._standing.values())

    def note_listen(self, request: Message) -> None:
        self.listens[id_of(request)] = request
        self._acknowledged.discard(id_of(request))

    def note_reply(self, request: Message, reply: Message) -> None:
        method, uri = request.get("method"), part(request, "params").get("uri")
        if method == LISTEN:
            self.listens.pop(id_of(request), None)
        elif "result" not in reply:
            return
        elif method == "initialize":
            self.handshake = request
        elif method in ("resources/subscribe", "logging/setLevel"):
            self._standing[repr(uri)] = request
        elif method == "resources/unsubscribe":
            self._standing.pop(repr(uri), None)

    def is_repeated(self, notification: Message) -> bool:
        """Whether it acknowledges a subscription for a second time, as a new process does."""
        if notification.get("method") != ACKNOWLEDGED:
            return False
        subscription = id_of(part(notification, "params", "_meta"), SUBSCRIPTION_ID)
        is_repeated = subscription in self._acknowledged
        self._acknowledged.add(subscription)
        return is_repeated

    def list_changed(self, kind: str = "tools") -> list[Message]:
        """The notifications that make the client ask for that list again."""
        method = f"notifications/{kind}/list_changed"
        if self.handshake:
            return [{"method": method}]
        return [
            {"method": method, "params": {"_meta": {SUBSCRIPTION_ID: request["id"]}}}
            for request in self.listens.values()
            if part(request, "params", "notifications").get(f"{kind}ListChanged")
        ]
