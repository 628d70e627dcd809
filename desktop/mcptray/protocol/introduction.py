"""What a client tells a server about itself. Some servers list other tools, or fail, depending on it."""

from typing import NamedTuple

from mcptray import __version__
from mcptray.protocol.eras import META, modern_meta
from mcptray.protocol.messages import METHOD_NOT_FOUND, Message, error_reply

# Capabilities that several clients declare alike.
ROOTS: Message = {"roots": {"listChanged": True}}
ELICITATION: Message = {"elicitation": {"form": {}, "url": {}}}
APPS: Message = {"extensions": {"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]}}}

# The code with which the specification has a client say that its user refused.
_REJECTED = -1


class Introduction(NamedTuple):
    name: str = "mcptray"
    version: str = __version__
    capabilities: Message = {}  # noqa: RUF012 - never changed
    # The `file:` URIs of the folders that it has open.
    roots: tuple[str, ...] = ()

    @property
    def info(self) -> Message:
        return {"name": self.name, "version": self.version}

    def initialize_params(self, protocol: str) -> Message:
        return {"protocolVersion": protocol, "capabilities": self.capabilities, "clientInfo": self.info}

    def modern_meta(self) -> Message:
        return modern_meta(self.info) | {f"{META}clientCapabilities": self.capabilities}

    def answer(self, request: Message) -> Message:
        """The reply to a server's request, from a client whose user agrees to nothing."""
        method, request_id = request["method"], request["id"]
        if method == "ping":
            result: Message = {}
        elif method == "roots/list":
            result = {"roots": [{"uri": uri} for uri in self.roots]}
        elif method == "elicitation/create" and "elicitation" in self.capabilities:
            result = {"action": "cancel"}
        elif method == "sampling/createMessage" and "sampling" in self.capabilities:
            return error_reply(request_id, "User rejected sampling request", _REJECTED)
        else:
            return error_reply(request_id, "Method not found", METHOD_NOT_FOUND)
        return {"id": request_id, "result": result}
