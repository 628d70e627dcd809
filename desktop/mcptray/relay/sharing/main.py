"""The sharer's program. The supervisor starts it, so that pausing the supervisor holds up no client.

It reads what to run from the first line of its input, and ends with that input, with the server, or with its last
session. Restarting is each relay's business, as for a process of its own.
"""

import asyncio
import contextlib
import json
import os
import sys

from mcptray.common.endpoint import LINE_LIMIT, Endpoint
from mcptray.common.managed import files
from mcptray.common.managed.answers import Answers
from mcptray.protocol.invocation import Invocation
from mcptray.protocol.messages import Message, encode, parse, part
from mcptray.relay.backend import Backend
from mcptray.relay.client import ClientSide
from mcptray.relay.connections import SHARED_PROCESS, OwnProcess
from mcptray.relay.conversation import Conversation
from mcptray.relay.sharing.multiplexer import Member, Multiplexer
from mcptray.relay.streams import STDERR, in_background

# For the relay that asked for it to connect.
_FIRST_SESSION_SECONDS = 30
# What a session has not read yet. Past this it is dropped, so that it cannot harm the others.
_MOST_UNREAD = 2 * LINE_LIMIT


class Sharer:
    def __init__(self, order: Message) -> None:
        self._order = order
        self._invocation = Invocation(order["data_dir"], "", order["name"], order["command"], is_managed=True)
        self._client = ClientSide(self._invocation)
        self._client.log.hide(order["secrets"])
        self._loop = asyncio.get_running_loop()
        self._is_over = asyncio.Event()
        self._writers: set[asyncio.StreamWriter] = set()
        self._backend: Backend | None = None
        self._multiplexer: Multiplexer | None = None
        self._failure = ""

    async def run(self) -> None:
        endpoint = Endpoint.of_server(self._invocation.data_dir, self._order["key"])
        listener = await endpoint.serve(self._serve)
        in_background(self._finish_with_input)
        for second in range(sys.maxsize):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._is_over.wait(), 1)
            is_unwanted = second > _FIRST_SESSION_SECONDS and not self._writers
            if self._is_over.is_set() or is_unwanted or self._has_failed_its_checks():
                break
        self._is_over.set()
        endpoint.remove()
        listener.close()
        await self._take_leave()

    def _finish_with_input(self) -> None:
        sys.stdin.buffer.read()
        self._finish()

    def _finish(self) -> None:
        self._loop.call_soon_threadsafe(self._is_over.set)

    def _has_failed_its_checks(self) -> bool:
        with self._client.lock:
            if self._backend:
                self._backend.tick(checks_health=True)
            if self._backend and self._backend.is_hung:
                self._failure = "It stopped answering."
        return bool(self._failure)

    async def _take_leave(self) -> None:
        """Tells the relays why, unless it is we who end the server."""
        connection = self._backend.connection if self._backend else None
        has_failed = bool(self._failure or (connection and not connection.is_alive))
        if not has_failed:
            self._close_sessions()
        if connection:
            await asyncio.to_thread(connection.end, is_gentle=not self._failure)
        if has_failed:
            ending = {"ending": self._failure or (connection and connection.ending())}
            facts = {"exit_code": connection.exit_code, "stderr": connection.last_stderr()} if connection else {}
            for writer in self._writers:
                self._send(writer, {"method": SHARED_PROCESS, "params": ending | facts})
            await asyncio.sleep(0)
            closing = [asyncio.ensure_future(writer.wait_closed()) for writer in self._writers]
            self._close_sessions()
            await asyncio.wait([*closing, asyncio.ensure_future(asyncio.sleep(0))], timeout=2)
        self._client.log.close()

    def _close_sessions(self) -> None:
        for writer in self._writers:
            writer.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._is_over.is_set():
            return
        self._writers.add(writer)
        member = Member(lambda message: self._send(writer, message))
        try:
            multiplexer = self._multiplexer = self._multiplexer or self._start()
        except (OSError, ValueError) as error:
            self._failure = f"It could not be started: {getattr(error, 'strerror', error)}."
            self._is_over.set()
            await reader.read()
            return
        assert self._backend
        member.send({"method": SHARED_PROCESS, "params": {"pid": self._backend.connection.pid}})
        with self._client.lock:
            multiplexer.members.append(member)
        try:
            while (line := await reader.readline()).endswith(b"\n"):
                with self._client.lock:
                    multiplexer.from_session(member, parse(line))
        finally:
            with self._client.lock:
                multiplexer.leave(member)
            self._writers.discard(writer)
            if not self._writers:
                self._is_over.set()

    def _start(self) -> Multiplexer:
        os.chdir(self._order["folder"])
        process, conversation = OwnProcess(self._client, self._order["command"], self._order["env"]), Conversation()
        backend = self._backend = Backend(process, conversation, 1)
        backend.is_ready = True
        multiplexer = Multiplexer(backend, conversation, self._remembered_discovery())

        def on_output(chunk: bytes) -> None:
            for message, raw in backend.framer.feed(chunk):
                if message:
                    multiplexer.from_process(message)
                else:
                    self._client.log.received(raw + b"\n")

        def on_end() -> None:
            process.outlet.abandon()
            self._finish()

        process.start(on_output, on_end, self._order["mends"])
        self._client.log.event(f"Started as process {process.pid}, for all sessions.")
        return multiplexer

    def _remembered_discovery(self) -> Message:
        paths = files.newest_first(Answers.folder(self._invocation.data_dir, self._invocation.name))
        replies = (part(files.read(path), "replies", "server/discover") for path in paths)
        return part(next(filter(None, replies), {}), "result")

    def _send(self, writer: asyncio.StreamWriter, message: Message) -> None:
        def write() -> None:
            if writer.transport.get_write_buffer_size() > _MOST_UNREAD:
                writer.transport.abort()
            elif not writer.is_closing():
                writer.write(line)

        line = encode(message) + b"\n"
        self._loop.call_soon_threadsafe(write)


async def _main() -> None:
    await Sharer(json.loads(sys.stdin.buffer.readline())).run()
    os._exit(0)  # Not a normal exit, which would wait for the threads that are blocked on a pipe.


if __name__ == "__main__":
    # The server's stderr is in the log. Nobody reads ours.
    os.dup2(os.open(os.devnull, os.O_WRONLY), STDERR)
    asyncio.run(_main())
