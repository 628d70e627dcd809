"""Serves one client on stdio, or many from one process: a session for each local connection, framed like stdio."""

import asyncio
import contextlib
import os
import threading
from collections.abc import AsyncIterator
from typing import Any, cast

import anyio
from mcp.server import MCPServer, Server
from mcp.server.runner import serve_dual_era_loop
from mcp.server.stdio import stdio_server

from mcptray.common.atomic import StrPath
from mcptray.common.endpoint import Endpoint
from mcptray_servers.audit import logging_in_background
from mcptray_servers.queueing import in_turns

# At the end of input the SDK would drop the calls that are still running. They get this long to finish.
SECONDS_TO_FINISH = 2.0


async def serve_stdio(server: MCPServer) -> None:
    """Also suits `cat requests | mcptray serve KIND`."""
    core = _low_level(server)
    async with (
        stdio_server() as streams,
        in_turns(*streams, seconds_to_finish=SECONDS_TO_FINISH) as (incoming, outgoing),
    ):
        await core.run(incoming, outgoing, core.create_initialization_options())


class _Lines:
    """A connection in the shape of the text files that the SDK's stdio transport reads and writes."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def __aiter__(self) -> AsyncIterator[str]:
        # A line that the end of the connection cut short is never run.
        with contextlib.suppress(OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
            while True:
                yield (await self._reader.readuntil()).decode(errors="replace")

    async def write(self, text: str) -> None:
        if not self._writer.is_closing():
            self._writer.write(text.encode())

    async def flush(self) -> None:
        with contextlib.suppress(OSError):  # The reading side notices that the client has gone.
            await self._writer.drain()


async def serve_shared(server: MCPServer, data_dir: StrPath, name: str) -> None:
    """Runs until stdin ends, which is how the supervisor says stop, and what happens when it dies."""
    core = _low_level(server)
    sessions: dict[asyncio.Task[Any], asyncio.StreamWriter] = {}

    async def run_session(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.current_task()
        assert task
        sessions[task] = writer
        task.add_done_callback(sessions.pop)
        lines = cast("anyio.AsyncFile[str]", _Lines(reader, writer))
        async with stdio_server(lines, lines) as streams, in_turns(*streams) as (incoming, outgoing):
            options = core.create_initialization_options()
            await serve_dual_era_loop(core, incoming, outgoing, lifespan_state=state, init_options=options)

    input_ended = _take_over_standard_streams()
    with logging_in_background():
        async with core.lifespan(core) as state:
            listener = await Endpoint.of_server(data_dir, name).serve(run_session)
            try:
                await input_ended.wait()
            finally:
                listener.close()
                for session, writer in sessions.items():
                    # First, or the SDK answers "Connection closed". The relay says that a call may have taken effect.
                    writer.close()
                    session.cancel()
                await asyncio.gather(*sessions, return_exceptions=True)


def _low_level(server: MCPServer) -> Server[Any]:
    """The SDK has no public way to run an MCPServer over streams of our own."""
    return server._lowlevel_server


def _take_over_standard_streams() -> asyncio.Event:
    """Sends stray output to the log, keeps stdin from the tools' children, and reports when stdin ends."""
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    lifeline = os.dup(0)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)

    def wait() -> None:
        with contextlib.suppress(OSError):
            while os.read(lifeline, 4096):
                pass
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(ended.set)

    threading.Thread(target=wait, daemon=True).start()
    return ended
