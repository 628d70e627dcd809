"""The protocol's versions, and translation between its legacy era (with a handshake) and its modern one (without)."""

from __future__ import annotations

from mcptray.protocol.messages import Message, error_reply, part

# Newest first.
LEGACY_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
# The last was never published, but the TypeScript SDK takes it.
KNOWN_LEGACY_VERSIONS = (*LEGACY_VERSIONS, "2024-10-07")
MODERN_VERSION = "2026-07-28"

# The prefix of the protocol's own keys in `_meta`.
META = "io.modelcontextprotocol/"
LISTEN = "subscriptions/listen"
ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
SUBSCRIPTION_ID = f"{META}subscriptionId"


def modern_meta(client_info: Message) -> Message:
    """What each modern request carries in `_meta`, for a client with no capabilities."""
    facts = {"protocolVersion": MODERN_VERSION, "clientCapabilities": {}}
    return {META + key: value for key, value in (facts | ({"clientInfo": client_info} if client_info else {})).items()}


def offers_modern(discover_reply: Message | None) -> bool:
    versions = part(discover_reply, "result").get("supportedVersions")
    return isinstance(versions, list) and MODERN_VERSION in versions


class Translator:
    """Lets a client that opens with `initialize` use a server that knows only the modern era.

    The server is told of no capabilities, since it would ask for input in a form that this client does not know.
    """

    def __init__(self, initialize: Message) -> None:
        self._asked_version = part(initialize, "params").get("protocolVersion")
        self._meta = modern_meta(part(initialize, "params", "clientInfo"))

    def initialize_result(self, discovered: Message) -> Message:
        """The answer to the handshake, from the result of `server/discover`."""
        is_known = self._asked_version in KNOWN_LEGACY_VERSIONS
        result: Message = {
            "protocolVersion": self._asked_version if is_known else LEGACY_VERSIONS[0],
            # Without their flags, since changes and subscriptions are not translated.
            "capabilities": {name: {} for name in part(discovered, "capabilities")},
            "serverInfo": {"name": "server", "version": "0"} | part(discovered, "_meta", f"{META}serverInfo"),
        }
        if isinstance(discovered.get("instructions"), str):
            result["instructions"] = discovered["instructions"]
        return result

    def own_reply(self, request: Message) -> Message | None:
        """The reply to a request that the modern era no longer has."""
        if request["method"] == "logging/setLevel":
            self._meta[f"{META}logLevel"] = part(request, "params").get("level", "info")
        elif request["method"] != "ping":
            return None
        return {"jsonrpc": "2.0", "id": request["id"], "result": {}}

    def to_server(self, request: Message) -> Message:
        params = part(request, "params")
        return request | {"params": params | {"_meta": part(params, "_meta") | self._meta}}

    def to_client(self, reply: Message) -> Message:
        result = part(reply, "result")
        if result.get("resultType") == "input_required":
            return error_reply(reply["id"], "The server needs more input, in a form that this client cannot give.")
        # The legacy era allows only an object in these two, and the same data is in the result's text.
        if not isinstance(result.get("structuredContent", {}), dict):
            del result["structuredContent"]
        for tool in map(part, result["tools"] if isinstance(result.get("tools"), list) else ()):
            if part(tool, "outputSchema").get("type") != "object":
                tool.pop("outputSchema", None)
        return reply


def as_legacy_request(request: Message) -> Message:
    """A modern client's request, for a process that was opened with a handshake."""
    params = part(request, "params")
    meta = {key: value for key, value in part(params, "_meta").items() if not key.startswith(META)}
    params = {key: value for key, value in params.items() if key != "_meta"}
    return request | {"params": params | ({"_meta": meta} if meta else {})}


def as_modern_reply(request: Message, reply: Message) -> Message:
    """That process's reply, with the fields that the modern era requires."""
    is_cacheable = request["method"].endswith("/list") or request["method"] == "resources/read"
    required = {"resultType": "complete"} | ({"ttlMs": 0, "cacheScope": "private"} if is_cacheable else {})
    return reply | {"result": required | part(reply, "result")} if "result" in reply else reply
