"""The bridge's face to the client: lines of JSON on standard input and output."""

import asyncio
import contextlib
import json
import os
import sys
import threading
from typing import BinaryIO

from mcp.types import INVALID_REQUEST, PARSE_ERROR, jsonrpc_message_adapter

from mcptray.bridge.session import BridgeSession
from mcptray.protocol.framing import Lines
from mcptray.protocol.messages import Message, error_reply, id_from_ends, part
from mcptray.remote.server import LARGEST_MESSAGE, Remote

# After the end of input, how long requests that are under way get to finish.
_GRACE_SECONDS = 5.0


async def serve(remote: Remote) -> None:
    """Returns when the client's input ends."""
    source, sink = _take_standard_streams()
    writing = asyncio.Lock()

    async def to_client(message: Message) -> None:
        line = json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")
        async with writing:
            await asyncio.to_thread(_write, sink, line + b"\n")

    session = BridgeSession(remote, to_client, lambda text: print(f"ERROR {text}", file=sys.stderr, flush=True))
    lines: asyncio.Queue[tuple[bytes, bool] | None] = asyncio.Queue()
    # A thread, because Windows cannot wait on a pipe; a daemon, because a read cannot be interrupted.
    threading.Thread(target=_read, args=(source, asyncio.get_running_loop(), lines), daemon=True).start()
    handling: set[asyncio.Task[None]] = set()
    try:
        while line := await lines.get():
            message, refusal = _parse(*line)
            handling.add(task := asyncio.create_task(to_client(refusal) if refusal else session.handle(message)))
            task.add_done_callback(handling.discard)
        if handling:
            await asyncio.wait(handling, timeout=_GRACE_SECONDS)
    finally:
        for task in handling:
            task.cancel()
        await session.close()


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """The browser that a sign-in starts inherits our streams, and must neither read nor write the protocol."""
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return source, sink


def _read(source: BinaryIO, loop: asyncio.AbstractEventLoop, lines: asyncio.Queue[tuple[bytes, bool] | None]) -> None:
    splitter = Lines(LARGEST_MESSAGE)
    with contextlib.suppress(RuntimeError):  # The loop has closed.
        with contextlib.suppress(OSError):
            while chunk := source.readline(65536):
                for line in splitter.feed(chunk):
                    loop.call_soon_threadsafe(lines.put_nowait, line)
        for last in (*splitter.feed(b"\n"), None):
            loop.call_soon_threadsafe(lines.put_nowait, last)


def _write(sink: BinaryIO, line: bytes) -> None:
    with contextlib.suppress(OSError):  # The client has gone, and the end of its input follows.
        sink.write(line)
        sink.flush()


def _parse(line: bytes, is_cut: bool) -> tuple[Message, Message | None]:
    """The message, or else the error to answer it with."""
    if is_cut:
        return {}, error_reply(
            id_from_ends(line), f"A message may be at most {LARGEST_MESSAGE >> 20} MiB.", INVALID_REQUEST
        )
    try:
        message = part(json.loads(line))
    except (ValueError, RecursionError) as error:
        return {}, error_reply(None, f"Not JSON: {error}", PARSE_ERROR)
    try:
        # The SDK's own parser, since what it could not send again would close the connection.
        jsonrpc_message_adapter.validate_json(json.dumps(message), by_name=False)
    except (ValueError, RecursionError):
        return {}, error_reply(message.get("id"), "Not a valid JSON-RPC message.", INVALID_REQUEST)
    return message, None
