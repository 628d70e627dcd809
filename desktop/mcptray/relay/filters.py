"""The changes that the relay makes to what a client sees of a bundled or managed server."""

from __future__ import annotations

from mcptray.protocol.messages import INVALID_PARAMS, INVALID_REQUEST, Message, error_reply, part
from mcptray.relay.backend import Outgoing

_LOST_STATE = (
    "[mcptray] The server was restarted before this call. Whatever it held in memory from earlier calls, such as open"
    " pages, sign-ins, transactions or a chosen folder, is gone."
)


class Filters:
    def __init__(self, hidden_tools: frozenset[str]) -> None:
        self._hidden = hidden_tools

    def hide(self, tools: frozenset[str]) -> bool:
        """Returns whether that is a change."""
        earlier, self._hidden = self._hidden, tools
        return earlier != tools

    def refusal(self, outgoing: Outgoing) -> Message | None:
        """The error for a call to a hidden tool, or for a batch, which might hold one."""
        if not self._hidden:
            return None
        if not outgoing.message:
            return error_reply(None, "Send one JSON-RPC message on each line.", INVALID_REQUEST)
        name = part(outgoing.message, "params").get("name")
        if outgoing.method == "tools/call" and str(name) in self._hidden:
            text = f"The tool '{name}' is hidden by the user in mcptray, and was not called."
            return error_reply(outgoing.id, text, INVALID_PARAMS)
        return None

    def apply(self, request: Message, reply: Message) -> Message:
        """The same object if it needs no change."""
        method, result = request.get("method"), part(reply, "result")
        if method == "tools/list" and self._hidden and isinstance(tools := result.get("tools"), list):
            shown = [tool for tool in tools if str(part(tool).get("name")) not in self._hidden]
            return reply | {"result": result | {"tools": shown}}
        if method in ("initialize", "server/discover") and "tools" in (offered := part(result, "capabilities")):
            # We send that notification, whether or not the server would.
            offered = offered | {"tools": part(offered, "tools") | {"listChanged": True}}
            return reply | {"result": result | {"capabilities": offered}}
        return reply

    @staticmethod
    def with_notice_of_lost_state(reply: Message) -> Message:
        result = reply["result"]
        return reply | {"result": result | {"content": [*result["content"], {"type": "text", "text": _LOST_STATE}]}}
