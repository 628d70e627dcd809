"""What a probe is to do (`Script`), and what it saw (`Run`)."""

import math
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, Literal

from mcptray.clients.behaviour import Behaviour
from mcptray.probe.activity import Activity
from mcptray.probe.session import RawSession
from mcptray.protocol.eras import LEGACY_VERSIONS
from mcptray.protocol.framing import Defect
from mcptray.protocol.introduction import Introduction
from mcptray.protocol.messages import Message
from mcptray.protocol.paging import Pages


@dataclass(frozen=True)
class ProbeSteps:
    # The longest wait for each answer.
    wait: float
    client: Introduction = field(default_factory=Introduction)
    protocol: str = LEGACY_VERSIONS[0]
    # Open with `server/discover`, and fall back to `initialize` after at most this long.
    discover_seconds: float | None = None
    # The TypeScript SDK numbers its requests from 0.
    first_id: int = 1
    # Between the handshake and the listing, so that the server does not read two messages at once.
    pause: float = 0
    # Wait on past `wait` while a launcher is downloading the server.
    patient: bool = False
    # When to wait for late tools, and for the server to leave once its input ends.
    linger: Literal["never", "if-empty", "always"] = "never"
    # Do not wait out a server that is silent and listens on a port.
    leaves_listeners: bool = False
    # Nor, after this long, any server that is silent and idle.
    leaves_idle_after: float = math.inf
    # Keep the server running after its list, until the probe is told to give up.
    stays: bool = False
    # Asks the server, after its list, what it knows to be wrong.
    asks_problem: Callable[[RawSession], Awaitable[str | None]] | None = None
    # For experiments: Content-Length framing, and a way to shake loose the first reply, which then ends the run.
    headers: bool = False
    nudge: Literal["close-input", "pad-input", "fill-buffer"] | None = None

    @classmethod
    def like(cls, behaviour: Behaviour, wait: float, project: Path | None = None) -> "ProbeSteps":
        """Opens the session as that client does, with `project` as the folder that it has open."""
        client = behaviour.introduction
        if project and project.is_absolute() and "roots" in client.capabilities:
            client = client._replace(roots=(project.as_uri(),))
        return cls(wait, client, behaviour.protocol, behaviour.discover_seconds, behaviour.first_id)


class Reach(IntEnum):
    NOT_STARTED = 0
    STARTED = 1
    ANSWERED = 2
    SHOOK_HANDS = 3
    LISTED = 4
    HAS_TOOLS = 5


@dataclass
class Run:
    """Filled in as the probe goes."""

    spawn_error: OSError | ValueError | None = None
    # The replies to `server/discover` and `initialize`.
    discover: Message | None = None
    initialize: Message | None = None
    is_modern: bool = False
    listed: Pages | None = None
    # Why the probe stopped short of a list.
    ending: Literal["exited", "closed-output", "timeout", "flood", "garbled"] | None = None
    exit_code: int | None = None
    stderr: str = ""
    # Its stdout, if that held no message.
    printed: str = ""
    defects: Mapping[str, Defect] = field(default_factory=dict)
    # Text that came on stdout only after its input was closed.
    parting_words: bytes = b""
    strays: list[Message] = field(default_factory=list)
    # Since the launch, less the time spent waiting for a free core.
    seconds: float = 0
    handshake_seconds: float = 0
    activity: Activity = field(default_factory=Activity)
    # The launcher downloaded the server, and was still at it when the probe ended.
    has_downloaded: bool = False
    was_downloading: bool = False
    # A longer list that came later, and whether the server announced it.
    later: Pages | None = None
    announced_change: bool = False
    # It has resources or prompts. Only asked of a server without tools.
    offers_more: bool = False
    outlived_input: bool = False
    problem: str | None = None

    @property
    def handshake(self) -> Message | None:
        """The result of the opening that the session went on with."""
        result = ((self.discover if self.is_modern else self.initialize) or {}).get("result")
        return result if isinstance(result, dict) else None

    @property
    def capabilities(self) -> Message:
        declared = (self.handshake or {}).get("capabilities")
        return declared if isinstance(declared, dict) else {}

    @property
    def announces_changes(self) -> bool:
        """Whether a client would learn of the later tools."""
        declared = self.capabilities.get("tools")
        return self.announced_change and isinstance(declared, dict) and bool(declared.get("listChanged"))

    @property
    def tools(self) -> list[Any]:
        return self.listed.items if self.listed else []

    @property
    def refusal(self) -> Message | None:
        """The reply to `initialize` or `tools/list` that held no usable result."""
        if self.handshake is None:
            return self.initialize
        return self.listed.failure if self.listed else None

    @property
    def complaints(self) -> str:
        noise = self.defects["noise"].sample.decode(errors="replace") if "noise" in self.defects else ""
        error = (self.refusal or {}).get("error") or ""
        words = [error.get("message"), error.get("data")] if isinstance(error, dict) else [error]
        return "\n".join(
            filter(
                None,
                [self.printed.rstrip() or noise, self.stderr.rstrip(), " ".join(str(w)[:2000] for w in words if w)],
            )
        )

    @property
    def reach(self) -> Reach:
        if self.spawn_error:
            return Reach.NOT_STARTED
        if self.tools or self.later or self.offers_more:
            return Reach.HAS_TOOLS
        if self.listed and not self.listed.failure:
            return Reach.LISTED
        if self.handshake is not None:
            return Reach.SHOOK_HANDS
        return Reach.ANSWERED if self.initialize else Reach.STARTED

    def rank_beside(self, failed: "Run") -> tuple[Reach, bool]:
        """How far it got. Beside a run that exited, staying alive counts for something."""
        return self.reach, failed.ending == "exited" and self.ending == "timeout"

    @property
    def works(self) -> bool:
        return self.reach == Reach.HAS_TOOLS
