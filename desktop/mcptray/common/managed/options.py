"""What the user has chosen for a managed or bundled server, and told its sessions to do. Both go by its name."""

from __future__ import annotations

import os
import time

from mcptray.common.managed import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mcptray.common.atomic import StrPath

ALL_CLIENTS = "*"


class Options(files.Record):
    share: bool = False
    # Start with the session, and not at its first call.
    eager: bool = False
    # 0 is never.
    idle_minutes: float = 0.0
    # The folder of its source, or empty.
    watch: str = ""
    lock: bool = True
    # For each tool, whether it is hidden: {"delete_repo": {"*": true, "codex": false}}.
    hidden: dict[str, dict[str, bool]] = {}  # noqa: RUF012 - copied for each instance
    # The names of variables that the user's session has and its entries do not set. They do not identify the server.
    inherited: list[str] = []  # noqa: RUF012

    @staticmethod
    def path(data_dir: StrPath, name: str) -> str:
        return os.path.join(data_dir, "managed", f"{files.stem_for(name)}.json")

    @classmethod
    def read(cls, data_dir: StrPath, name: str) -> Options:
        return cls(**files.read(cls.path(data_dir, name)))

    def hidden_in(self, client: str) -> frozenset[str]:
        choices = ((tool, by_client) for tool, by_client in self.hidden.items() if isinstance(by_client, dict))
        return frozenset(tool for tool, by_client in choices if by_client.get(client, by_client.get(ALL_CLIENTS)))


class Order(files.Record):
    """The latest order to a server's sessions. Each obeys within a second, and then reports its `given_at`.

    start     have a process
    stop      end it at once, and refuse calls
    restart   replace it at once
    reload    replace it between calls, as after a change of key or version
    release   no longer be stopped
    """

    action: str = ""
    given_at: float = 0.0
    is_stopped: bool = False
    # Counts the orders that end a process, so that a shared one is not joined again.
    generation: int = 0

    @staticmethod
    def path(data_dir: StrPath, name: str) -> str:
        return os.path.join(data_dir, "run", "orders", f"{files.stem_for(name)}.json")

    @classmethod
    def read(cls, data_dir: StrPath, name: str) -> Order:
        return cls(**files.read(cls.path(data_dir, name)))

    @classmethod
    def give(cls, data_dir: StrPath, name: str, action: str) -> Order:
        """Raises OSError."""
        earlier = cls.read(data_dir, name)
        is_stopped = action == "stop" or (action == "reload" and earlier.is_stopped)
        generation = earlier.generation + (action in ("stop", "restart", "reload"))
        order = cls(action=action, given_at=time.time(), is_stopped=is_stopped, generation=generation)
        files.write(cls.path(data_dir, name), {"name": name, **vars(order)})
        return order
