"""Child processes for asyncio: each in a tree of its own, with no console window, and never left behind."""

import asyncio
import contextlib
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mcptray.common.children import ProcessTree
from mcptray.common.i18n import tr

# The longest line that a child's streams can `readline`.
LINE_LIMIT = 64 * 1024 * 1024
_DRAIN_SECONDS = 0.5


@dataclass(frozen=True)
class Exit:
    """How a process ended. A negative code is a signal."""

    code: int

    def __str__(self) -> str:
        if self.code < 0:
            names = {number.value: number.name for number in signal.Signals}
            return tr("It was ended by the signal {name}.", name=names.get(-self.code, -self.code))
        # Windows reports a crash as a status that is only recognisable in hexadecimal.
        return tr("It exited with code {code}.", code=f"0x{self.code:08X}" if self.code > 0xFFFF else self.code)


class _Protocol(asyncio.subprocess.SubprocessStreamProtocol):
    """asyncio's own `wait` also waits for the pipes, which a grandchild can hold open for ever."""

    def __init__(self, limit: int, tree: ProcessTree) -> None:
        super().__init__(limit, asyncio.get_running_loop())
        self._tree = tree
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()

    def process_exited(self) -> None:
        super().process_exited()
        self._tree.note_exit()
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


class Child:
    """Call `stop` on every child, also on one that has exited, since its own children may not have."""

    def __init__(self, transport: asyncio.SubprocessTransport, protocol: _Protocol, tree: ProcessTree) -> None:
        assert protocol.stdin and protocol.stdout and protocol.stderr
        self.pid = transport.get_pid()
        self.stdin = protocol.stdin
        self.stdout = protocol.stdout
        self.stderr = protocol.stderr
        self._transport = transport
        self._protocol = protocol
        self._tree = tree

    @property
    def returncode(self) -> int | None:
        return self._transport.get_returncode()

    async def wait(self) -> Exit:
        await self._protocol.exited.wait()
        assert self.returncode is not None
        return Exit(self.returncode)

    async def stop(self, grace: float = 2.0) -> Exit:
        """Closes stdin, gives the child `grace` seconds to leave, then ends its whole tree, even if cancelled."""
        try:
            self.stdin.close()
            await _wait_at_most(self._protocol.exited, grace)
        finally:
            ending = asyncio.ensure_future(self._end())
            try:
                await asyncio.shield(ending)
            except asyncio.CancelledError:
                await ending
                raise
        return await self.wait()

    async def _end(self) -> None:
        try:
            await asyncio.to_thread(self._tree.end)
            await _wait_at_most(self._protocol.drained, _DRAIN_SECONDS)
        finally:
            self._transport.close()

    async def __aenter__(self) -> "Child":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop(grace=0)


async def spawn(
    argv: Sequence[str], env: Mapping[str, str], cwd: str | Path | None = None, *, limit: int = LINE_LIMIT
) -> Child:
    """Starts a program with three pipes. Raises OSError, or ValueError for a NUL character, as `Popen` does."""
    tree = ProcessTree()
    try:
        transport, protocol = await asyncio.get_running_loop().subprocess_exec(
            lambda: _Protocol(limit, tree), *argv, cwd=cwd, **tree.options(env)
        )
    except BaseException:
        await asyncio.to_thread(tree.end)
        raise
    tree.adopt(transport.get_pid())
    return Child(transport, protocol, tree)


async def _wait_at_most(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
