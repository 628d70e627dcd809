"""The sharers of managed servers. Each is started when a relay asks for it, and ends with the supervisor."""

import asyncio
import contextlib
import json
import sys

from mcptray.protocol.messages import Message
from mcptray.system.host import Host
from mcptray.system.processes import spawn

# After a restart, for the sessions to leave the process before. It may hold a port that the next one needs.
_HANDOVER_SECONDS = 3.0


class Sharers:
    def __init__(self, host: Host) -> None:
        self._host = host
        # By `server`, which a restart leaves the same: the latest one's `key`, and its task.
        self._latest: dict[str, tuple[str, asyncio.Task[None]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, order: Message) -> None:
        """`order` is the relay's, and is passed on whole. Does nothing if that sharer is running."""
        key, earlier = self._latest.get(order["server"], ("", None))
        if key != order["key"] or earlier is None or earlier.done():
            task = asyncio.create_task(self._run(order, earlier))
            self._latest[order["server"]] = (order["key"], task)
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _run(self, order: Message, earlier: asyncio.Task[None] | None) -> None:
        if earlier:
            await asyncio.wait([earlier], timeout=_HANDOVER_SECONDS)
        with contextlib.suppress(OSError):  # The relay gives up waiting, and starts a copy of its own.
            sharer = await spawn([sys.executable, "-P", "-m", "mcptray.relay.sharing.main"], self._host.env)
            try:
                sharer.stdin.write(json.dumps(order).encode() + b"\n")
                await sharer.wait()
            finally:
                await sharer.stop()
