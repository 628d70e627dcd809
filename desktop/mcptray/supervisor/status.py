"""What the supervisor reports, in a form that also crosses the control socket."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from mcptray.common.i18n import retranslated, tr, tr_noop
from mcptray.supervisor.state import State

_STATE_TITLES = {
    State.STOPPED: tr_noop("Stopped"),
    State.IDLE: tr_noop("Ready"),
    State.STARTING: tr_noop("Starting"),
    State.RUNNING: tr_noop("Running"),
    State.UNHEALTHY: tr_noop("Not answering"),
    State.BACKOFF: tr_noop("Restarting"),
    State.FAILED: tr_noop("Failed"),
}
# An incident colours its server's state for this long, unless it is dismissed.
_RECENT_SECONDS = 24 * 3600


def state_title(state: State) -> str:
    return tr(_STATE_TITLES[state])


def memory_text(size: int) -> str:
    return f"{size / 2**20:.0f} MB" if size < 2**30 else f"{size / 2**30:.1f} GB"


def moment_text(seconds: float | None) -> str:
    """Local time, with the date unless that is today. Empty for None."""
    try:
        return (
            time.strftime("%H:%M" if _is_today(seconds) else "%Y-%m-%d %H:%M", time.localtime(seconds))
            if seconds
            else ""
        )
    except (ValueError, OverflowError, OSError):
        return "?"


def _is_today(seconds: float) -> bool:
    return time.localtime(seconds)[:3] == time.localtime()[:3]


# The relay's other endings are worded as ours.
_RELAYS_SIGNAL = tr_noop("It was ended by signal {number}.")


def relays_reason(reason: str) -> str:
    """In the user's language. The relay writes English, which the model reads too."""
    return retranslated(reason, "en") if reason else ""


@dataclass(frozen=True)
class Fault:
    """An incident, as it is shown."""

    # crash, failed-start or failing-calls.
    kind: str
    time: float
    # Empty for the supervisor's own process.
    client: str
    reason: str
    last_stderr: tuple[str, ...]

    def headline(self, name: str) -> str:
        if self.kind == "failed-start":
            return tr("{name} failed to start", name=name)
        if self.kind == "failing-calls":
            return tr("Calls to {name} keep failing", name=name)
        return tr("{name} crashed", name=name)


@dataclass(frozen=True)
class SessionStatus:
    """One client's connection to a managed or bundled server."""

    client: str
    # Of the server's process. None while it has none.
    pid: int | None
    state: State
    relay_pid: int
    is_shared: bool
    # Of the relay and all that it has started, so without a shared process.
    memory_bytes: int
    restarts: int
    tools: int
    running_since: float | None
    last_call_at: float | None
    reason: str
    last_stderr: tuple[str, ...]
    # Not compared, since each health check would then redraw the window.
    latency_ms: float = field(compare=False)

    @property
    def uptime(self) -> float:
        return round(max(0.0, time.time() - self.running_since), 1) if self.running_since else 0.0


@dataclass(frozen=True)
class ServerStatus:
    name: str
    # The kind of bundled server. Empty for any other.
    kind: str = ""
    state: State = State.STOPPED
    pid: int | None = None
    tools: int = 0
    restarts: int = 0
    # Seconds since this process first answered.
    uptime: float = 0.0
    # Why it is not running, or why it last had to be restarted.
    reason: str = ""
    last_stderr: tuple[str, ...] = ()
    # What a running server says is wrong, such as a database that is down.
    health_problem: str = ""
    # One sample a health check, oldest first. CPU is in percent of one core; it and memory cover the whole tree.
    latency_ms: tuple[float, ...] = ()
    cpu_percent: tuple[float, ...] = ()
    memory_bytes: tuple[int, ...] = ()
    # The client id of each connected relay.
    clients: tuple[str, ...] = ()
    # A copy of somebody else's server, which no client uses.
    is_test_copy: bool = False
    is_managed: bool = False
    # The rest is from the relays' files, so it is joined in by each reader and is empty on the control socket.
    sessions: tuple[SessionStatus, ...] = ()
    # Those that have not been dismissed, oldest first.
    incidents: tuple[Fault, ...] = ()
    # Of every session, with a shared process counted once.
    total_memory_bytes: int = 0
    last_call_at: float | None = None

    @property
    def state_title(self) -> str:
        return state_title(self.state)

    @property
    def is_down(self) -> bool:
        return self.state in (State.FAILED, State.BACKOFF, State.UNHEALTHY)

    @property
    def processes(self) -> int:
        """How many copies of the server run."""
        return len({self.pid, *(session.pid for session in self.sessions)} - {None})

    @property
    def trouble(self) -> str:
        """What went wrong in the last day, such as "Crashed twice today". Empty if nothing did."""
        now = time.time()
        # A start that failed is over once a later one has worked. A crash is not.
        started_at = max([now - self.uptime if self.uptime else 0, *(it.running_since or 0 for it in self.sessions)])
        recent = [
            fault
            for fault in self.incidents
            if abs(now - fault.time) < _RECENT_SECONDS and (fault.kind != "failed-start" or fault.time > started_at)
        ]
        if not recent:
            return ""
        if recent[-1].kind == "failed-start":
            return tr("Failed to start")
        if recent[-1].kind == "failing-calls":
            return tr("Calls have failed")
        count = sum(fault.kind == "crash" and _is_today(fault.time) for fault in recent)
        words = (tr("Crashed yesterday"), tr("Crashed today"), tr("Crashed twice today"))
        return words[count] if count < len(words) else tr("Crashed {count} times today", count=count)

    @property
    def summary(self) -> str:
        """The few words that say most: its state, or its recent trouble."""
        if self.is_down or self.state is State.STOPPED:
            return self.state_title
        running = sum(session.state is State.RUNNING for session in self.sessions)
        is_plural = self.is_managed and running > 1
        return self.trouble or (tr("Running in {count} sessions", count=running) if is_plural else self.state_title)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "ServerStatus":
        """Ignores the fields that a newer supervisor may add."""
        known = {it.name: data[it.name] for it in fields(cls) if it.name in data}
        values: dict[str, Any] = {key: tuple(item) if isinstance(item, list) else item for key, item in known.items()}
        values["state"] = State(data["state"])
        return cls(**values)


@dataclass(frozen=True)
class Copy:
    """A server's process tree that a client started, or once did."""

    server: str
    pid: int
    # With the pid, this tells the process from a later one that is given the same number.
    started_at: float
    # With secrets hidden.
    command: str
    # The id of the client that runs it, if that is one that we know.
    client: str
    # That client's title, or else the name of the parent program. Empty for a leftover.
    owner: str
    memory_bytes: int
    processes: int
    # The program that started it has gone.
    is_leftover: bool
