"""The HTTP headers that go with each message, in each era of the protocol."""

from mcp.shared import inbound
from mcp.types import PROTOCOL_VERSION_META_KEY

from mcptray.protocol.messages import Message, part


class Headers:
    """A stdio client sends no headers, so they are worked out from the messages that pass."""

    def __init__(self) -> None:
        self._negotiated_version = ""
        # For each tool, the arguments that its schema wants repeated as headers.
        self._mirrored: dict[str, dict[tuple[str, ...], str]] = {}

    def of(self, message: Message) -> dict[str, str]:
        method, params = message.get("method", ""), part(message, "params")
        version = part(params, "_meta").get(PROTOCOL_VERSION_META_KEY)
        if not isinstance(version, str):
            is_negotiated = self._negotiated_version and method != "initialize"
            return {inbound.MCP_PROTOCOL_VERSION_HEADER: self._negotiated_version} if is_negotiated else {}
        headers = {
            inbound.MCP_PROTOCOL_VERSION_HEADER: inbound.encode_header_value(version),
            inbound.MCP_METHOD_HEADER: inbound.encode_header_value(method),
        }
        name = params.get(inbound.NAME_BEARING_METHODS.get(method, ""))
        if isinstance(name, str):
            headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
            if method == "tools/call":
                headers |= inbound.mcp_param_headers(self._mirrored.get(name, {}), part(params, "arguments"))
        return headers

    def learn(self, request: Message, reply: Message) -> None:
        result = part(reply, "result")
        if request["method"] == "initialize" and isinstance(version := result.get("protocolVersion"), str):
            self._negotiated_version = inbound.encode_header_value(version)
        elif request["method"] == "tools/list" and isinstance(tools := result.get("tools"), list):
            for tool in map(part, tools):
                if inbound.find_invalid_x_mcp_header(schema := part(tool, "inputSchema")) is None:
                    self._mirrored[str(tool.get("name"))] = inbound.x_mcp_header_map(schema)
