"""What a client has agreed with a server, which the next process must be told before it can carry on."""

from __future__ import annotations

from mcptray.protocol.eras import ACKNOWLEDGED, LISTEN, META, SUBSCRIPTION_ID
from mcptray.protocol.messages import INITIALIZED, Message, RequestId, id_of, part

_CLIENT_FACTS = (f"{META}protocolVersion", f"{META}clientCapabilities", f"{META}clientInfo")


class Conversation:
    def __init__(self) -> None:
        # The legacy era: the client's `initialize` once it has been accepted, and whether it has then said so.
        self.handshake: Message | None = None
        self.is_initialized = False
        # The modern era: what the client says of itself in each request, and its open `subscriptions/listen`.
        self._client_facts: Message = {}
        self.listens: dict[RequestId | None, Message] = {}
        self._acknowledged: set[RequestId | None] = set()
        # The legacy era's accepted subscriptions and log level.
        self._standing: dict[str, Message] = {}

    @property
    def is_open(self) -> bool:
        """Whether the era is settled, so that the relay may send requests of its own."""
        return self.is_initialized or bool(self._client_facts)

    @property
    def standing_requests(self) -> list[Message]:
        return list(self._standing.values())

    def request(self, method: str, params: Message | None = None) -> Message:
        """A request as the client would send it, without an id."""
        meta = {} if self.handshake else {"_meta": self._client_facts}
        return {"method": method, "params": (params or {}) | meta}

    def terms(self, request: Message) -> list[object]:
        """The protocol version and the client's capabilities, on which the answer to `request` may depend."""
        meta = part(request, "params", "_meta")
        if request.get("method") != "initialize" and _CLIENT_FACTS[0] in meta:
            return [meta.get(_CLIENT_FACTS[0]), _public(meta.get(_CLIENT_FACTS[1]))]
        params = part(request if request.get("method") == "initialize" else self.handshake, "params")
        return [params.get("protocolVersion"), _public(params.get("capabilities"))]

    def note_sent(self, message: Message) -> None:
        """For each message of the client's, as it is passed on or answered by the relay."""
        method = message.get("method")
        if method == INITIALIZED:
            self.is_initialized = self.handshake is not None
        elif method == LISTEN:
            self.listens[id_of(message)] = message
            self._acknowledged.discard(id_of(message))
        # `server/discover` settles nothing: the client may go on with a handshake.
        if not (self.handshake or self._client_facts) and method not in ("server/discover", "initialize"):
            meta = part(message, "params", "_meta")
            self._client_facts = {key: meta[key] for key in _CLIENT_FACTS if key in meta}

    def note_reply(self, request: Message, reply: Message) -> None:
        method, uri = request.get("method"), part(request, "params").get("uri")
        if method == LISTEN:
            self.listens.pop(id_of(request), None)
        elif "result" not in reply:
            return
        elif method == "initialize":
            self.handshake, self._client_facts = request, {}
        elif method in ("resources/subscribe", "logging/setLevel"):
            self._standing[repr(uri)] = request
        elif method == "resources/unsubscribe":
            self._standing.pop(repr(uri), None)

    def is_repeated(self, message: Message) -> bool:
        """Whether a new process acknowledges, or refuses, a subscription that the client already has."""
        if "error" in message:
            return id_of(message) in self._acknowledged and id_of(message) in self.listens
        if message.get("method") != ACKNOWLEDGED:
            return False
        subscription = id_of(part(message, "params", "_meta"), SUBSCRIPTION_ID)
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


def _public(capabilities: object) -> object:
    """Without a client's private extensions, such as `codex/auth-change`, which vary between its sessions.

    One that servers know has a domain before its slash: `io.modelcontextprotocol/ui`.
    """
    if not isinstance(capabilities, dict):
        return capabilities
    public = dict(capabilities)
    for group in ("experimental", "extensions"):
        if isinstance(declared := public.pop(group, None), dict):
            kept = {name: it for name, it in declared.items() if "/" not in name or "." in name.partition("/")[0]}
            public |= {group: kept} if kept else {}
    return public
