"""The inspector's two ways to reach a server: a child's pipes, and HTTP."""

import asyncio
import contextlib
import json
import threading
import webbrowser
from collections.abc import AsyncIterator, Callable

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client import Transport
from mcp.client._transport import TransportStreams
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter
from pydantic import ValidationError

from mcptray.clients.launch.launch import Launch
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import redact
from mcptray.model import Entry
from mcptray.probe.stderr import StderrRecord
from mcptray.probe.tasks import running
from mcptray.protocol.framing import Framer
from mcptray.remote.server import Remote
from mcptray.system.host import Host
from mcptray.system.processes import Child, Exit, spawn

_CHUNK = 256 * 1024
_GRACE_SECONDS = 1.0
_STDERR_LINES = 8
_STDERR_CHARACTERS = 1000


class ChildTransport:
    """Not the SDK's stdio client, which tells neither exit code nor stderr, and leaves grandchildren running."""

    is_signing_in = False

    def __init__(self, launch: Launch) -> None:
        # Set when the server has gone for good.
        self.ended = asyncio.Event()
        self._launch = launch
        self._stderr = StderrRecord()
        self._exit: Exit | None = None

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[TransportStreams]:
        child = await self._spawn()
        self.ended.clear()
        self._stderr, self._exit = StderrRecord(), None
        to_sdk, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        outgoing, from_sdk = anyio.create_memory_object_stream[SessionMessage]()
        with to_sdk, incoming, outgoing, from_sdk:
            async with child, running(self._receive(child, to_sdk)), running(_send(child, from_sdk)):
                try:
                    yield incoming, outgoing
                finally:
                    await child.stop(_GRACE_SECONDS)

    def explain(self, error: BaseException | None) -> McptrayError:
        """Why the connection failed, or with a TimeoutError what is known about a server that is silent."""
        if isinstance(error, TimeoutError):
            title = tr("The server did not answer in time.")
        elif self.ended.is_set():
            title = f"{tr('The server stopped.')} {self._exit or ''}".strip()
        else:
            title = tr("The server's answer cannot be used: {reason}", reason=str(error).partition("\n")[0][:300])
        last_lines = "\n".join(redact(self._stderr.text, self._launch.secrets).strip().splitlines()[-_STDERR_LINES:])
        remedy = [last_lines[-_STDERR_CHARACTERS:], tr("Diagnose it to find the cause and a fix.")]
        return McptrayError(redact(title, self._launch.secrets), "\n".join(filter(None, remedy)))

    async def _spawn(self) -> Child:
        launch = self._launch
        try:
            return await spawn(launch.argv, launch.env, launch.cwd)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise McptrayError(
                tr("This command cannot be started ({reason}): {command}", reason=reason, command=launch.command_line),
                tr("Diagnose it to find the cause and a fix."),
            ) from None

    async def _receive(self, child: Child, to_sdk: MemoryObjectSendStream[SessionMessage | Exception]) -> None:
        """Closes the stream only when the exit code and the last words are in, so that the error can give them."""
        with to_sdk:
            async with running(self._read_stderr(child)) as reading_stderr, running(child.wait()) as exiting:
                with contextlib.suppress(OSError):
                    await _read_messages(child, to_sdk)
                await asyncio.wait([reading_stderr, exiting], timeout=_GRACE_SECONDS)
                self._exit = exiting.result() if exiting.done() else None
                self.ended.set()

    async def _read_stderr(self, child: Child) -> None:
        while chunk := await child.stderr.read(_CHUNK):
            self._stderr.add(chunk)
            await asyncio.sleep(0)


async def _read_messages(child: Child, to_sdk: MemoryObjectSendStream[SessionMessage | Exception]) -> None:
    framer = Framer()
    while not framer.is_flooded and (chunk := await child.stdout.read(_CHUNK)):
        for message in [message for message, _ in framer.feed(chunk) if message]:
            # A late reply finds the stream closed.
            with contextlib.suppress(ValidationError, anyio.BrokenResourceError):
                await to_sdk.send(SessionMessage(jsonrpc_message_adapter.validate_python(message, by_name=False)))
        await asyncio.sleep(0)


async def _send(child: Child, from_sdk: MemoryObjectReceiveStream[SessionMessage]) -> None:
    async for sent in from_sdk:
        if not child.stdin.is_closing():
            child.stdin.write(json.dumps(sent.message.model_dump(by_alias=True, exclude_unset=True)).encode() + b"\n")


class RemoteTransport:
    def __init__(self, host: Host, entry: Entry, on_sign_in: Callable[[str], object]) -> None:
        self.ended = asyncio.Event()
        # The user has been sent to the browser, so the server's time limit does not apply.
        self.is_signing_in = False
        self.remote = Remote(host, entry, open_url=self._open_browser)
        self._on_sign_in = on_sign_in

    def open(self) -> Transport:
        return self.remote.transport()

    def explain(self, error: BaseException | None) -> McptrayError:
        if isinstance(error, TimeoutError):
            return McptrayError(
                tr("The server did not answer in time."), tr("Diagnose it to find the cause and a fix.")
            )
        return self.remote.explain(error)

    async def _open_browser(self, url: str) -> None:
        self.is_signing_in = True
        self._on_sign_in(url)
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
