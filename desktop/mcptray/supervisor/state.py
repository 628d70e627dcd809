"""When a server is started, restarted and given up on. Pure: no clock, no process, and the only place that decides."""

from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto


class State(StrEnum):
    STOPPED = "stopped"
    # Only of a session, whose relay starts the process when it is needed.
    IDLE = "idle"
    STARTING = "starting"
    RUNNING = "running"
    UNHEALTHY = "unhealthy"
    BACKOFF = "backoff"
    FAILED = "failed"


class Event(Enum):
    START = auto()
    STOP = auto()
    # The user asked, or the settings changed.
    RESTART = auto()
    ANSWERED = auto()
    MISSED_CHECK = auto()
    # It has been up for long enough that earlier crashes no longer count.
    SETTLED = auto()
    # It exited, could not be spawned, or was silent for so long that we ended it.
    DIED = auto()
    BACKOFF_OVER = auto()


@dataclass(frozen=True)
class Policy:
    """Times are in seconds."""

    start_deadline: float = 60.0
    check_interval: float = 5.0
    # One deadline makes a silent server unhealthy, and a second one has it replaced.
    check_deadline: float = 5.0
    settle_time: float = 10.0
    first_backoff: float = 0.2
    # One that never came up is less likely to recover than one that crashed later.
    most_failed_starts: int = 4
    most_crashes: int = 6


@dataclass(frozen=True)
class Machine:
    state: State = State.STOPPED
    restarts: int = 0
    # Both count deaths in a row.
    crashes: int = 0
    failed_starts: int = 0

    def after(self, event: Event, policy: Policy) -> "Machine":
        """An event that means nothing in the present state changes nothing."""
        match event, self.state:
            case Event.STOP, _:
                return Machine(State.STOPPED, self.restarts)
            case Event.START | Event.RESTART, State.STOPPED:
                return Machine(State.STARTING, self.restarts)
            case (Event.START, State.FAILED | State.BACKOFF) | (Event.RESTART, _):
                return Machine(State.STARTING, self.restarts + 1)
            case Event.ANSWERED, State.STARTING | State.UNHEALTHY:
                return replace(self, state=State.RUNNING, failed_starts=0)
            case Event.MISSED_CHECK, State.RUNNING:
                return replace(self, state=State.UNHEALTHY)
            case Event.SETTLED, State.RUNNING:
                return replace(self, crashes=0)
            case Event.DIED, State.STARTING | State.RUNNING | State.UNHEALTHY:
                crashes = self.crashes + 1
                failed_starts = self.failed_starts + (self.state is State.STARTING)
                hopeless = crashes >= policy.most_crashes or failed_starts >= policy.most_failed_starts
                return Machine(State.FAILED if hopeless else State.BACKOFF, self.restarts, crashes, failed_starts)
            case Event.BACKOFF_OVER, State.BACKOFF:
                return replace(self, state=State.STARTING, restarts=self.restarts + 1)
        return self

    def backoff(self, policy: Policy) -> float:
        return policy.first_backoff * 2.0 ** (self.crashes - 1)
