"""Bytes in and out of pipes and sockets, and the threads that carry them."""

from __future__ import annotations

import contextlib
import os
import select
import threading
import time
from collections import deque
from collections.abc import Callable

STDIN, STDOUT, STDERR = 0, 1, 2
CHUNK_BYTES = 65536
# So much can be written without blocking to whatever is ready for writing. Windows cannot tell that of a pipe.
_AT_ONCE = getattr(select, "PIPE_BUF", -1)


class Outlet:
    """Writes in order, and never blocks the sender: a peer that has frozen must not stop us from noticing the rest."""

    def __init__(self, descriptor: int, write: Callable[[bytes], object] | None = None) -> None:
        # Bytes that were given to `send`, and those of them that may have reached the peer.
        self.sent = self.delivered = 0
        self.is_broken = False
        self._descriptor = descriptor
        self._write = write or (lambda data: write_all(descriptor, data))
        self._queue: deque[bytes] = deque()
        self._close: Callable[[], object] | None = None
        self._has_thread = self._is_writing = False
        self._changed = threading.Condition(threading.Lock())

    @property
    def backlog(self) -> int:
        return 0 if self.is_broken else self.sent - self.delivered

    @property
    def is_busy(self) -> bool:
        return self._is_writing or self.backlog > 0

    def send(self, data: bytes) -> None:
        with self._changed:
            self.sent += len(data)
            if self.is_broken or self._close:
                return
            is_idle = not (self._queue or self._is_writing)
            if is_idle and len(data) <= _AT_ONCE and select.select((), (self._descriptor,), (), 0)[1]:
                self.delivered += len(data)
                self._settle(data, self._try_to_write(data))
                return
            self._queue.append(data)
            self._changed.notify_all()
            if not self._has_thread:
                self._has_thread = True
                in_background(self._write_queue)

    def wait(self, most_bytes: int = 0) -> None:
        """Returns when no more than that is still to be written."""
        with self._changed:
            self._changed.wait_for(lambda: self.backlog <= most_bytes if most_bytes else not self.is_busy)

    def abandon(self) -> None:
        """Writes no more, so that `delivered` is final."""
        with self._changed:
            self.is_broken = True
            self._changed.notify_all()

    def close(self, close: Callable[[], object]) -> None:
        """Takes no more, and calls `close` once the queue is written. The descriptor must stay open until then."""
        with self._changed:
            is_first, self._close = self._close is None, close
            self._changed.notify_all()
            if is_first and not self._has_thread:
                close()

    def _write_queue(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._close or (self._queue and not self.is_broken))
                if self._close and (self.is_broken or not self._queue):
                    self._close()
                    return
                data, self._is_writing = self._queue.popleft(), True
                self.delivered += len(data)
            has_gone_out = self._try_to_write(data)
            with self._changed:
                self._is_writing = False
                self._settle(data, has_gone_out)
                self._changed.notify_all()

    def _try_to_write(self, data: bytes) -> bool:
        try:
            self._write(data)
        except OSError:
            return False
        return True

    def _settle(self, data: bytes, has_gone_out: bool) -> None:
        if not has_gone_out:
            self.delivered -= len(data)
            self.is_broken = True
            self._queue.clear()


def make_blocking() -> None:
    """Some clients hand over their pipes in non-blocking mode."""
    if os.name == "posix":
        for descriptor in (STDIN, STDOUT, STDERR):
            with contextlib.suppress(OSError):
                os.set_blocking(descriptor, True)


def write_all(descriptor: int, data: bytes) -> None:
    written = os.write(descriptor, data)
    while written < len(data):
        written += os.write(descriptor, memoryview(data)[written:])


def read_some(descriptor: int) -> bytes:
    """Empty at the end, however that came about."""
    try:
        return os.read(descriptor, CHUNK_BYTES)
    except OSError:
        return b""


def in_background(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def later(seconds: float, lock: threading.RLock, action: Callable[[], None]) -> None:
    def run() -> None:
        time.sleep(seconds)
        with lock:
            action()

    in_background(run)
