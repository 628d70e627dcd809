"""What managing some entries would save, from what runs and what the files hold now."""

from collections.abc import Sequence
from dataclasses import dataclass

from mcptray.common.masking.credentials import credentials
from mcptray.model import Installed
from mcptray.supervisor.state import State
from mcptray.supervisor.status import Copy, ServerStatus

# Of a relay that has started nothing, for when there is none to measure.
_USUAL_RELAY_BYTES = 15 * 2**20


@dataclass(frozen=True)
class Savings:
    copies: int
    memory_bytes: int
    # What a session takes until it uses its server, and on top of the server afterwards.
    relay_bytes: int
    keys: int

    @property
    def most_bytes(self) -> int:
        """If none of those sessions uses its server."""
        return max(0, self.memory_bytes - self.copies * self.relay_bytes)


def savings(entries: Sequence[Installed], copies: Sequence[Copy], statuses: Sequence[ServerStatus]) -> Savings:
    sessions = [session for status in statuses for session in status.sessions]
    relays = {session.relay_pid for session in sessions}
    places = {(it.entry.name, client) for it in entries for client in (it.file.client, "")}
    direct = [it for it in copies if (it.server, it.client) in places and not (it.is_leftover or it.pid in relays)]
    idle = sorted(session.memory_bytes for session in sessions if session.state is State.IDLE)
    return Savings(
        len(direct),
        sum(copy.memory_bytes for copy in direct),
        idle[len(idle) // 2] if idle else _USUAL_RELAY_BYTES,
        sum(len(credentials(installed.entry)) for installed in entries),
    )
