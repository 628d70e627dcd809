"""The supervisor's control socket, through which commands, other windows and relays reach it.

A connection carries one request, as a line of JSON with `version` and `op`. Most get one line back. `watch` and
`attach` get a line for each change, for as long as the caller stays.
"""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable
from dataclasses import asdict
from pathlib import Path

from mcptray.common.endpoint import CONTROL_VERSION, Endpoint
from mcptray.common.errors import McptrayError, NotFoundError
from mcptray.common.i18n import tr
from mcptray.protocol.messages import Message
from mcptray.supervisor.recipe import Recipe
from mcptray.supervisor.status import ServerStatus
from mcptray.supervisor.supervisor import Action, Supervisor

_ANSWER_SECONDS = 20.0
# Enough for every attempt at starting a server to run into its deadline.
_ACTION_SECONDS = 300.0


class NoSupervisorError(McptrayError):
    def __init__(self) -> None:
        super().__init__(tr("mcptray is not running."), tr("Open the app, or run `mcptray supervise`, and try again."))


class ControlServer:
    def __init__(self, supervisor: Supervisor, data_dir: Path, on_show: Callable[[], None] | None) -> None:
        self._supervisor = supervisor
        self._endpoint = Endpoint.of_supervisor(data_dir)
        self._on_show = on_show
        self._connections: set[asyncio.StreamWriter] = set()
        # Windows in other processes, by the id that each gave itself.
        self._windows: dict[str, asyncio.StreamWriter] = {}

    async def start(self) -> None:
        self._listener = await self._endpoint.serve(self._handle)

    def close(self) -> None:
        self._listener.close()
        self._endpoint.remove()
        for writer in self._connections:
            writer.close()

    async def _handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections.add(writer)
        try:
            request = json.loads(await reader.readline())
            if request["version"] != CONTROL_VERSION or not self._listener.is_serving():
                raise ValueError
            if request["op"] == "attach":
                await self._attach(str(request["name"]), str(request["client"]), reader, writer)
            elif request["op"] == "watch":
                await self._watch(str(request["window"]), reader, writer)
            else:
                _send(writer, await self._answer(request))
        except NotFoundError as error:
            _send(writer, {"error": "not-found", "title": error.title, "remedy": error.remedy})
        except (ValueError, LookupError, TypeError, RecursionError):
            _send(writer, {"error": "not-understood"})
        finally:
            self._connections.discard(writer)

    async def _answer(self, request: Message) -> Message:
        match request["op"]:
            case "statuses":
                return {"servers": [asdict(status) for status in await self._supervisor.statuses()]}
            case "start" | "stop" | "restart" as action:
                return asdict(await self._supervisor.perform(action, request["name"]))
            case "test-copy":
                return asdict(await self._supervisor.run_test_copy(Recipe(**request["recipe"])))
            case "share":
                self._supervisor.sharers.start(request["order"])
                return {}
            case "show":
                return {"shown": self._show(request["window"])}
        raise ValueError

    def _show(self, asking_window: str) -> bool:
        if self._on_show:
            self._on_show()
            return True
        # Only the earliest counts, or two windows that open together would each give way to the other.
        earliest = next(iter(self._windows), asking_window)
        if earliest != asking_window:
            _send(self._windows[earliest], {"event": "show"})
        return earliest != asking_window

    async def _watch(self, window: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._windows[window] = writer
        try:
            await self._on_each_change(lambda: _send(writer, {"event": "changed"}), reader, writer)
        finally:
            self._windows.pop(window, None)

    async def _attach(self, name: str, client: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        told: Message | None = None

        def tell() -> None:
            nonlocal told
            server = self._supervisor.bundled(name)
            news = {"state": server.state, "secrets": server.secrets} if server else {"state": "unknown"}
            if news != told:
                _send(writer, told := news)

        # A relay must never be joined to a process that still runs on settings from before.
        self._supervisor.pick_up_changes()
        with self._supervisor.connected(name, client):
            await self._on_each_change(tell, reader, writer)

    async def _on_each_change(
        self, tell: Callable[[], None], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        with self._supervisor.changes() as changed:
            caller_gone = asyncio.create_task(_until_closed(reader))
            caller_gone.add_done_callback(lambda _: changed.set())
            try:
                while not caller_gone.done():
                    changed.clear()
                    tell()
                    await writer.drain()
                    await changed.wait()
            finally:
                caller_gone.cancel()


class RemoteSupervisor:
    """The supervisor of another process. Each method raises NoSupervisorError when there is none."""

    def __init__(self, data_dir: Path) -> None:
        self._endpoint = Endpoint.of_supervisor(data_dir)

    async def statuses(self) -> list[ServerStatus]:
        return [ServerStatus.from_json(status) for status in (await self._ask({"op": "statuses"}))["servers"]]

    async def perform(self, action: Action, name: str) -> ServerStatus:
        return ServerStatus.from_json(await self._ask({"op": action, "name": name}, _ACTION_SECONDS))

    async def run_test_copy(self, recipe: Recipe) -> ServerStatus:
        return ServerStatus.from_json(await self._ask({"op": "test-copy", "recipe": asdict(recipe)}, _ACTION_SECONDS))

    async def show(self, asking_window: str) -> bool:
        return bool((await self._ask({"op": "show", "window": asking_window}))["shown"])

    async def events(self, window: str) -> AsyncIterator[str]:
        """Yields "changed" and "show" until the supervisor goes."""
        async with self._request({"op": "watch", "window": window}) as reader:
            async for line in reader:
                yield json.loads(line).get("event", "")

    async def _ask(self, request: Message, seconds: float = _ANSWER_SECONDS) -> Message:
        async with self._request(request) as reader:
            try:
                line = await asyncio.wait_for(reader.readline(), seconds)
            except TimeoutError:
                raise McptrayError(
                    tr("mcptray is running, but does not answer."), tr("Quit it, start it again, and try again.")
                ) from None
        if not line.endswith(b"\n"):
            raise NoSupervisorError
        reply: Message = json.loads(line)
        if reply.get("error") == "not-found":
            raise NotFoundError(reply["title"], reply["remedy"])
        if "error" in reply:
            raise McptrayError(
                tr("The mcptray that is running is another version."), tr("Quit it, start it again, and try again.")
            )
        return reply

    @contextlib.asynccontextmanager
    async def _request(self, request: Message) -> AsyncIterator[asyncio.StreamReader]:
        try:
            reader, writer = await self._endpoint.open()
            with contextlib.closing(writer):
                _send(writer, {"version": CONTROL_VERSION, **request})
                yield reader
        except OSError:
            raise NoSupervisorError from None


def _send(writer: asyncio.StreamWriter, message: Message) -> None:
    if not writer.is_closing():
        writer.write(json.dumps(message).encode() + b"\n")


async def _until_closed(reader: asyncio.StreamReader) -> None:
    with contextlib.suppress(OSError):
        while await reader.read(4096):
            pass
