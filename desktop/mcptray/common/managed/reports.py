"""What relays tell the app, whether or not it is open: the state of each session, and what has gone wrong."""

from __future__ import annotations

import os

from mcptray.common.managed import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mcptray.common.atomic import StrPath

_MOST_INCIDENTS = 200


class SessionReport(files.Record):
    """A relay removes its file when it ends. One that was killed cannot, so a reader checks `relay_pid`."""

    name: str = ""
    client: str = ""
    relay_pid: int = 0
    began_at: float = 0.0
    # idle, starting, running, unhealthy, backoff, failed or stopped.
    state: str = "idle"
    # 0 while it has no process, or uses a supervised one.
    pid: int = 0
    # Of its latest process.
    is_shared: bool = False
    running_since: float = 0.0
    restarts: int = 0
    tools: int = 0
    last_call_at: float = 0.0
    # Of the latest health check.
    latency_ms: float = 0.0
    # Why its process last ended, and what that last wrote, without secrets.
    reason: str = ""
    last_stderr: list[str] = []  # noqa: RUF012 - copied for each instance
    # The `given_at` of the latest order that it has obeyed.
    obeyed: float = 0.0

    @staticmethod
    def folder(data_dir: StrPath) -> str:
        return os.path.join(data_dir, "run", "sessions")

    def path(self, data_dir: StrPath) -> str:
        return os.path.join(self.folder(data_dir), f"{self.relay_pid}.json")


class LastCall(files.Record):
    """When a server was last called, to the minute. It outlives the sessions' reports."""

    name: str = ""
    time: float = 0.0

    @staticmethod
    def folder(data_dir: StrPath) -> str:
        return os.path.join(data_dir, "cache", "last-calls")

    def write(self, data_dir: StrPath) -> None:
        """Raises OSError."""
        files.write(os.path.join(self.folder(data_dir), f"{files.stem_for(self.name)}.json"), vars(self))


class Incident(files.Record):
    name: str = ""
    client: str = ""
    # crash, failed-start or failing-calls.
    kind: str = ""
    time: float = 0.0
    # Of the process that ended. Each session of a shared one reports the same end.
    pid: int = 0
    # Both without secrets.
    reason: str = ""
    last_stderr: list[str] = []  # noqa: RUF012

    @staticmethod
    def folder(data_dir: StrPath) -> str:
        return os.path.join(data_dir, "incidents")

    def write(self, data_dir: StrPath) -> None:
        """Raises OSError."""
        files.write(os.path.join(self.folder(data_dir), f"{self.time:.6f}-{os.getpid()}.json"), vars(self))
        files.keep_newest(self.folder(data_dir), _MOST_INCIDENTS)
