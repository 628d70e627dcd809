"""Gets a client and a server through a handshake on whose version, era or capabilities they do not agree."""

from collections.abc import Callable, Collection

from mcptray.protocol.eras import KNOWN_LEGACY_VERSIONS, MODERN_VERSION, Translator
from mcptray.protocol.messages import Message, part
from mcptray.protocol.schemas import HANDSHAKE, without_mistyped
from mcptray.relay.mending.channel import Channel


class Handshake:
    """Answers one `initialize` request.

    A server that exits or falls silent at the wrong first request gives no second chance. For it, the mend
    `ask-VERSION` names the version to open with, and `stateless` opens with `server/discover`.
    """

    def __init__(self, channel: Channel, mends: Collection[str], note: Callable[[str], None], request: Message) -> None:
        self._channel = channel
        self._mends = mends
        self._note = note
        self._request = request
        self._params = part(request, "params")
        if withheld := withheld_capabilities(mends):
            declared = part(self._params, "capabilities").items()
            self._params = self._params | {"capabilities": {name: it for name, it in declared if name not in withheld}}
        self._wanted = self._params.get("protocolVersion")
        self._tried: list[object] = []
        self._refusal: Message | None = None

    def start(self) -> None:
        if "stateless" in self._mends:
            self._discover()
        else:
            asked = (version for version in KNOWN_LEGACY_VERSIONS if f"ask-{version}" in self._mends)
            self._initialize(next(asked, self._wanted))

    def _initialize(self, version: object) -> None:
        self._tried.append(version)
        self._channel.ask("initialize", self._params | {"protocolVersion": version}, self._on_initialized)

    def _discover(self) -> None:
        self._channel.translator = Translator(self._request)
        self._channel.ask("server/discover", {}, self._on_discovered)

    def _on_initialized(self, reply: Message) -> None:
        if result := part(reply, "result"):
            self._finish(result)
            return
        self._refusal = self._refusal or reply
        untried = [version for version in KNOWN_LEGACY_VERSIONS if version not in self._tried]
        if "version" in self._mends and untried:
            self._initialize(next((name for name in untried if name in str(reply)), untried[0]))
        elif "discover" in self._mends:
            self._discover()
        else:
            self._channel.answer(self._request, self._refusal)

    def _on_discovered(self, reply: Message) -> None:
        if (found := part(reply, "result")) and self._channel.translator:
            self._note(f"The server speaks only {MODERN_VERSION}: translating from {self._wanted}")
            self._finish(self._channel.translator.initialize_result(found))
            return
        self._channel.translator = None
        if self._refusal:
            self._channel.answer(self._request, self._refusal)
        else:
            self._initialize(self._wanted)

    def _finish(self, result: Message) -> None:
        if "version" in self._mends:
            if (answered := result.get("protocolVersion")) != self._wanted:
                self._note(f"The server uses protocol {answered}: telling the client {self._wanted}")
            info = part(result, "serverInfo")
            needed = {"name": str(info.get("name") or "server"), "version": str(info.get("version") or "0")}
            result["serverInfo"] = info | needed
            result["protocolVersion"] = self._wanted
            result.setdefault("capabilities", {})
        self._channel.answer(self._request, {"result": with_tools_declared(result, self._mends, self._note)})


def withheld_capabilities(mends: Collection[str]) -> list[str]:
    """The mend `without-NAME` keeps from the server that its client has that capability."""
    return [mend.removeprefix("without-") for mend in mends if mend.startswith("without-")]


def with_tools_declared(result: Message, mends: Collection[str], note: Callable[[str], None]) -> Message:
    if "capability" not in mends and "late-tools" not in mends:
        return result
    capabilities: Message = {
        name: {} if value is True or value == [] else value
        for name, value in part(result, "capabilities").items()
        if value is not None and value is not False
    }
    if not isinstance(capabilities.get("tools"), dict):
        note("Declared the tools capability for the server")
        capabilities["tools"] = {}
    if "late-tools" in mends:
        capabilities["tools"] = capabilities["tools"] | {"listChanged": True}
    return without_mistyped(result | {"capabilities": capabilities}, HANDSHAKE)
