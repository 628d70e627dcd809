"""The servers that run and their sessions, whether the supervisor is in this process, in another, or absent."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from mcptray.clients.wrapping.relay import relay_invocation, without_relay
from mcptray.common.atomic import make_private_folder
from mcptray.common.endpoint import Endpoint
from mcptray.common.errors import McptrayError, NotFoundError
from mcptray.common.i18n import tr
from mcptray.common.secrets import SecretStore
from mcptray.common.stored import StoredFileError
from mcptray.model import Installed
from mcptray.service.configs import ConfigService
from mcptray.service.control import ControlServer, NoSupervisorError, RemoteSupervisor
from mcptray.supervisor.orders import order_sessions
from mcptray.supervisor.recipe import Recipe, bundled_recipes
from mcptray.supervisor.sessions import SessionBoard, Sessions
from mcptray.supervisor.state import Policy, State
from mcptray.supervisor.status import Copy, ServerStatus
from mcptray.supervisor.supervisor import Action, Supervisor, unknown_server
from mcptray.system.host import Host

_RETRY_SECONDS = 0.1
_SESSIONS_CHECK_SECONDS = 1.0
_ENDPOINT_CHECK_SECONDS = 2.0
# How long a supervisor that holds the lock may take to start listening, or to finish quitting.
_SETTLE_RETRIES = 100


class SupervisionService:
    def __init__(self, host: Host, configs: ConfigService) -> None:
        self._host = host
        self._configs = configs
        self.policy = Policy()
        self._remote = RemoteSupervisor(self._host.data_dir)
        self._own: Supervisor | None = None
        self._command_turn = asyncio.Lock()
        self._cleanup = contextlib.AsyncExitStack()
        self._following: asyncio.Task[None] | None = None
        self._board = SessionBoard(host.data_dir)
        self.incidents = self._board.incidents
        self._watching: asyncio.Task[None] | None = None
        self._window_id = os.urandom(8).hex()
        self._listeners: list[Callable[[], None]] = []

    @property
    def is_supervisor(self) -> bool:
        return self._own is not None

    async def open(self, on_show: Callable[[], None] | None = None) -> bool:
        """Becomes the one supervisor of this data folder, or returns False because there is one.

        A caller with a window passes `on_show`. If there is a supervisor already, that caller follows it until `close`:
        subscribers hear of its changes, `on_show` answers later launches, and when it quits, this one takes over.
        """
        self._watching = self._watching or asyncio.create_task(self._watch_sessions())
        for _ in range(_SETTLE_RETRIES):
            if await self._take_charge(on_show):
                self._following = asyncio.create_task(self._keep_charge(on_show))
                return True
            if await self.is_running():
                break
            await asyncio.sleep(_RETRY_SECONDS)
        if on_show:
            self._following = asyncio.create_task(self._keep_charge(on_show))
        return False

    async def close(self) -> None:
        """Stops every server, if they are this process's to stop."""
        for task in filter(None, (self._watching, self._following)):
            task.cancel()
            await asyncio.wait([task])
        await self._cleanup.aclose()
        self._own = self._following = self._watching = None

    async def raise_running(self) -> bool:
        """Asks the app that is already open to show its window. False if nothing that runs has a window."""
        try:
            return await self._remote.show(self._window_id)
        except NoSupervisorError:
            return False

    async def is_running(self) -> bool:
        """Whether this data folder has a supervisor, in any process."""
        return (await self._supervised())[0]

    async def overview(self) -> tuple[bool, list[ServerStatus]]:
        """`is_running`, and every bundled server, test copy and managed server. It reads the clients' files."""
        is_running, statuses = await self._joined()
        managed = await asyncio.to_thread(self._managed_names)
        statuses = [it for it in statuses if not it.is_managed or it.sessions or it.name in managed]
        unused = managed - {status.name for status in statuses}
        statuses += [ServerStatus(name, state=State.IDLE, is_managed=True) for name in unused]
        return is_running, sorted(statuses, key=lambda it: (it.is_managed, it.name.casefold() if it.is_managed else ""))

    async def statuses(self) -> list[ServerStatus]:
        """Cheap enough to ask at every change. Of the managed servers, only those with a session, stop or incident."""
        return (await self._joined())[1]

    async def start(self, name: str) -> ServerStatus:
        """Returns when the server is running or has failed, as `restart` does. With no session it may be idle."""
        return await self._perform("start", name)

    async def start_any(self, name: str, client: str | None = None) -> ServerStatus:
        """A bundled or managed server, or else a test copy of an entry. With `client`, that client's entry."""
        if client or name not in bundled_recipes(self._host):
            found = await asyncio.to_thread(self._configs.find, name, [client] if client else [])
            relayed = (relay_invocation(installed.entry) for installed in found)
            if found and not any(invocation and invocation.is_managed for invocation in relayed):
                return await self.run_test_copy(found[0])
            if client and not found:
                raise NotFoundError(
                    tr("{client} has no server called {name}.", client=client, name=name),
                    tr("Run `mcptray list` to see the names."),
                )
        return await self.start(name)

    async def stop(self, name: str) -> ServerStatus:
        return await self._perform("stop", name)

    async def restart(self, name: str) -> ServerStatus:
        return await self._perform("restart", name)

    def subscribe(self, on_change: Callable[[], None]) -> Callable[[], None]:
        """Calls `on_change` on the event loop whenever `statuses` has news. Returns the function that ends this."""
        self._listeners.append(on_change)
        return lambda: self._listeners.remove(on_change)

    async def run_test_copy(self, installed: Installed) -> ServerStatus:
        """Starts an entry as its client would, under supervision. The client's own copy is not touched."""
        from mcptray.clients.launch.launch import launch_for

        entry = installed.entry
        if (invocation := relay_invocation(entry)) and (invocation.is_bundled or invocation.is_managed):
            return await self.start(invocation.name)
        if entry.is_remote:
            raise McptrayError(
                tr("{name} is a remote server, so there is nothing to run on this computer.", name=entry.name),
                tr("Use `mcptray doctor` to check it."),
            )
        plain = replace(installed, entry=without_relay(entry))
        launch = await asyncio.to_thread(launch_for, self._host, plain)
        is_taken = entry.name in await asyncio.to_thread(self._managed_names)
        name = f"{entry.name}-test" if is_taken else entry.name
        recipe = Recipe(name, launch.argv, launch.env, str(launch.cwd), launch.secrets, is_test_copy=True)
        return await self._supervisor.run_test_copy(recipe)

    def copies(self) -> list[Copy]:
        """The servers that clients are running, and those that they have left behind. Reads every process: slow."""
        from mcptray.supervisor.copies import find_copies

        installed = [server for listing in self._configs.listings() for server in listing.servers]
        return find_copies(self._host, installed)

    def last_calls(self) -> dict[str, float]:
        """When each managed or bundled server was last called, to the minute, also in sessions that have ended."""
        from mcptray.common.managed import files
        from mcptray.common.managed.reports import LastCall

        calls = (LastCall(**files.read(path)) for path in files.newest_first(LastCall.folder(self._host.data_dir)))
        return {it.name: it.time for it in calls}

    def end_leftover(self, copy: Copy) -> None:
        """Ends a leftover and its children, after checking that it still is one. One that has gone is no error."""
        from mcptray.supervisor.copies import end_tree

        for current in self.copies():
            if (current.pid, current.started_at) == (copy.pid, copy.started_at):
                if not current.is_leftover:
                    raise McptrayError(
                        tr("Process {pid} is in use by {owner}.", pid=copy.pid, owner=current.owner),
                        tr("Quit that program, or disable the server in it."),
                    )
                end_tree(current.pid, current.started_at)

    def session_clients(self) -> list[str]:
        """The ids of the clients that have a relay of this data folder running."""
        return sorted({report.client for report in self._board.reports()})

    def end_sessions(self) -> None:
        """Ends those relays, with the servers that they have started."""
        import psutil

        from mcptray.supervisor.copies import end_tree

        def end(pid: int) -> None:
            with contextlib.suppress(psutil.Error):
                end_tree(pid, psutil.Process(pid).create_time())

        # Together, since each may take seconds.
        with ThreadPoolExecutor(32) as pool:
            list(pool.map(end, [report.relay_pid for report in self._board.reports()]))

    @property
    def _supervisor(self) -> Supervisor | RemoteSupervisor:
        return self._own or self._remote

    async def _supervised(self) -> tuple[bool, list[ServerStatus]]:
        try:
            return True, await self._supervisor.statuses()
        except NoSupervisorError:
            return False, [ServerStatus(recipe.name, recipe.kind) for recipe in bundled_recipes(self._host).values()]

    async def _joined(self, *, afresh: bool = False) -> tuple[bool, list[ServerStatus]]:
        sessions = await asyncio.to_thread(self._board.look, afresh=afresh)
        is_running, supervised = await self._supervised()
        return is_running, sessions.joined(supervised, is_running)

    def _managed_names(self) -> set[str]:
        entries = (it.entry for listing in self._configs.listings() for it in listing.servers if it.entry.enabled)
        return {found.name for found in map(relay_invocation, entries) if found and found.is_managed}

    async def _perform(self, action: Action, name: str) -> ServerStatus:
        """The supervisor does it for its own process, and each relay for the one that it has started."""
        async with self._command_turn:  # The lock is fair, so commands take effect in the order of their coming.
            is_running, statuses = await self.overview()
        if (status := next((it for it in statuses if it.name == name), None)) is None:
            raise unknown_server(name, [it.name for it in statuses])
        failure = None
        if status.is_managed or (status.sessions and (status.is_test_copy or not is_running)):
            failure = await order_sessions(self._board, self._host.data_dir, action, name, self.policy)
        if not status.is_managed and (is_running or not status.sessions):
            outcome = await self._supervisor.perform(action, name)
            return (await asyncio.to_thread(self._board.look)).joined([outcome], True)[0]
        after = (it for it in (await self._joined(afresh=True))[1] if it.name == name)
        status = next(after, ServerStatus(name, state=State.IDLE, is_managed=True))
        self._changed()
        if failure and action != "stop":
            reason = failure.reason or tr(
                "It did not answer for {seconds:g} seconds.", seconds=self.policy.start_deadline
            )
            return replace(status, state=State.FAILED, reason=reason, last_stderr=tuple(failure.last_stderr))
        return status

    async def _watch_sessions(self) -> None:
        told = Sessions()
        while True:
            await asyncio.sleep(_SESSIONS_CHECK_SECONDS - time.monotonic() % _SESSIONS_CHECK_SECONDS)
            sessions = await asyncio.to_thread(self._board.look) if self._board.is_due else self._board.latest
            if sessions is not told and sessions != told:
                self._changed()
            told = sessions

    async def _take_charge(self, on_show: Callable[[], None] | None) -> bool:
        from filelock import FileLock, Timeout

        data_dir = self._host.data_dir
        make_private_folder(data_dir / "run")
        lock = FileLock(data_dir / "run" / "supervisor.lock", blocking=False, thread_local=False, mode=0o600)
        async with contextlib.AsyncExitStack() as cleanup:
            try:
                cleanup.enter_context(lock)
            except Timeout:
                return False
            # A stop lasts only while there is an app in which the user can see it.
            self._board.release_stopped()
            cleanup.callback(self._board.release_stopped)
            supervisor = Supervisor(self._host, self.policy)
            supervisor.subscribe(self._changed)
            cleanup.push_async_callback(supervisor.close)
            supervisor.start()
            control = ControlServer(supervisor, data_dir, on_show)
            await control.start()
            # It closes before the servers stop, so relays see the app go, and never a server that the user stopped.
            cleanup.callback(control.close)
            self._own, self._cleanup = supervisor, cleanup.pop_all()
        with contextlib.suppress(StoredFileError):  # Whatever needs a secret reports this.
            await asyncio.to_thread(SecretStore(data_dir).remember_session)
        self._changed()
        return True

    async def _keep_charge(self, on_show: Callable[[], None] | None) -> None:
        """Starts afresh when `run` is deleted, since nobody could reach us, and a second supervisor could start."""
        endpoint = Endpoint.of_supervisor(self._host.data_dir)
        while True:
            if self._own is None:
                await self._follow(on_show)
            while os.path.exists(endpoint.path):
                await asyncio.sleep(_ENDPOINT_CHECK_SECONDS)
            self._own = None
            await self._cleanup.aclose()

    async def _follow(self, on_show: Callable[[], None] | None) -> None:
        """Returns when this process has become the supervisor."""
        while not await self._take_charge(on_show):
            with contextlib.suppress(NoSupervisorError):
                async for event in self._remote.events(self._window_id):
                    if event == "show" and on_show:
                        on_show()
                    else:
                        self._changed()
            await asyncio.sleep(_RETRY_SECONDS)

    def _changed(self) -> None:
        """Later, so that a subscriber never runs, or fails, in the middle of the supervisor's own work."""
        for listener in list(self._listeners):
            asyncio.get_running_loop().call_soon(listener)
