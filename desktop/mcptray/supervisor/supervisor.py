"""All the supervised servers of one data folder."""

import asyncio
import contextlib
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal

from mcptray.common.bundled.instances import Instances
from mcptray.common.bundled.kinds import kinds
from mcptray.common.errors import NotFoundError
from mcptray.common.i18n import tr
from mcptray.supervisor.recipe import Recipe, bundled_recipes
from mcptray.supervisor.server import SupervisedServer
from mcptray.supervisor.sharers import Sharers
from mcptray.supervisor.state import Event, Policy, State
from mcptray.supervisor.status import ServerStatus
from mcptray.system.host import Host

Action = Literal["start", "stop", "restart"]

# Listing one small folder this often costs less than a file watcher's threads and imports.
_POLL_SECONDS = 1.0


class Supervisor:
    """Lives on one event loop, from `start` to `close`."""

    def __init__(self, host: Host, policy: Policy) -> None:
        self._host = host
        self._policy = policy
        self._folder = Instances(host.data_dir).folder
        self.sharers = Sharers(host)
        self._folder_contents: object = None
        self._servers: dict[str, SupervisedServer] = {}
        self._connected: Counter[tuple[str, str]] = Counter()
        self._listeners: list[Callable[[], None]] = []
        self._poll: asyncio.TimerHandle | None = None
        # Those whose instance was removed, until their process has gone.
        self._leaving: dict[str, SupervisedServer] = {}

    def start(self) -> None:
        self._poll = asyncio.get_running_loop().call_later(_POLL_SECONDS, self.start)
        self.pick_up_changes()

    async def close(self) -> None:
        if self._poll:
            self._poll.cancel()
        self._poll = None
        servers = [*self._servers.values(), *self._leaving.values()]
        for server in servers:
            server.command(Event.STOP, tr("Stopped, because mcptray is quitting."))
        await self.sharers.close()
        for server in servers:
            await server.wait_until_gone()

    def pick_up_changes(self) -> None:
        """Starts the bundled servers that were set up, restarts those that changed, and stops those that are gone."""
        contents = self._list_folder()
        if self._poll is None or contents == self._folder_contents:
            return
        self._folder_contents = contents
        recipes = bundled_recipes(self._host)
        for name, server in list(self._servers.items()):
            is_replaced = server.recipe.is_test_copy and name in recipes
            if is_replaced or not (server.recipe.is_test_copy or name in recipes):
                del self._servers[name]
                server.command(Event.STOP, tr("Stopped, because it was removed."))
                if not is_replaced:
                    self._leaving[name] = server
        for name, recipe in recipes.items():
            if name not in self._servers:
                self._add(recipe).command(Event.START)
            elif (server := self._servers[name]).recipe != recipe:
                server.recipe = recipe
                if server.state is not State.STOPPED:
                    server.command(Event.RESTART, tr("Restarting, because its settings have changed."))
        self._changed()

    async def statuses(self) -> list[ServerStatus]:
        self.pick_up_changes()
        return [self._status(server) for server in self._servers.values()]

    async def perform(self, action: Action, name: str) -> ServerStatus:
        """Returns when the server is running, has failed or has stopped."""
        self.pick_up_changes()
        if (server := self._servers.get(name)) is None:
            raise unknown_server(name, list(self._servers))
        if action == "stop":
            server.command(Event.STOP, tr("Stopped by the user."))
            await server.wait_until_gone()
        else:
            server.command(Event.START if action == "start" else Event.RESTART, tr("Restarted by the user."))
            with self.changes() as changed:
                while server.state in (State.STARTING, State.BACKOFF):
                    await changed.wait()
                    changed.clear()
        return self._status(server)

    async def run_test_copy(self, recipe: Recipe) -> ServerStatus:
        """Takes the place of an earlier test copy of the same name."""
        self.pick_up_changes()
        if (namesake := self._servers.get(recipe.name)) and not namesake.recipe.is_test_copy:
            recipe = replace(recipe, name=f"{recipe.name}-test")
        server = self._servers.get(recipe.name) or self._add(recipe)
        is_same = server.recipe == recipe
        server.recipe = recipe
        return await self.perform("start" if is_same else "restart", recipe.name)

    def bundled(self, name: str) -> SupervisedServer | None:
        server = self._servers.get(name)
        return server if server and not server.recipe.is_test_copy else None

    @contextlib.contextmanager
    def connected(self, name: str, client: str) -> Iterator[None]:
        """Counts a client as using a server."""
        self._connected[name, client] += 1
        self._changed()
        try:
            yield
        finally:
            self._connected -= Counter({(name, client): 1})
            self._changed()

    def subscribe(self, listener: Callable[[], None]) -> None:
        self._listeners.append(listener)

    @contextlib.contextmanager
    def changes(self) -> Iterator[asyncio.Event]:
        """An event that is set whenever a status changes."""
        changed = asyncio.Event()
        self._listeners.append(changed.set)
        try:
            yield changed
        finally:
            self._listeners.remove(changed.set)

    def _add(self, recipe: Recipe) -> SupervisedServer:
        # One that comes back is the same object, so that its new process waits for the old one to go.
        server = None if recipe.is_test_copy else self._leaving.pop(recipe.name, None)
        server = server or SupervisedServer(recipe, self._host.data_dir, self._policy, self._changed)
        server.recipe = recipe
        self._servers[recipe.name] = server
        return server

    def _status(self, server: SupervisedServer) -> ServerStatus:
        clients = sorted(client for name, client in self._connected.elements() if name == server.recipe.name)
        return replace(server.status(), clients=tuple(clients))

    def _changed(self) -> None:
        for listener in self._listeners:
            listener()

    def _list_folder(self) -> object:
        try:
            with os.scandir(self._folder) as entries:
                return {entry.name: (entry.inode(), entry.stat().st_mtime_ns) for entry in entries}
        except OSError:
            return {}


def unknown_server(name: str, known: list[str]) -> NotFoundError:
    if name in kinds():
        return NotFoundError(
            tr("{name} has not been set up yet.", name=name),
            tr("Set it up in the window, or with `mcptray setup {name}`.", name=name),
        )
    return NotFoundError(
        tr("No supervised server is called {name}.", name=name), tr("These are: {names}.", names=", ".join(known))
    )
