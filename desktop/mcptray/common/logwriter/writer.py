"""Writes a server's output, traffic and events to its log files, from any thread, without delaying the caller.

The relay imports this at every start, so it loads next to nothing. The caller only queues bytes. Decoding, pairing,
redaction and the disk are a background thread's work, and so are the imports that they need.
"""

from __future__ import annotations

import _thread
import time
from collections import deque

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from os import PathLike

    from mcptray.common.logwriter.recorder import Item

# Of a longer message only the start and the end are kept. The id can be at either.
MESSAGE_HEAD = 32 * 1024
MESSAGE_TAIL = 512
# The server must never wait for our disk, so what does not fit in these is counted and left out.
_STDERR_BYTES = 640 * 1024
_TRAFFIC_BYTES = 768 * 1024
_MOST_EVENTS = 1000
_ITEM_OVERHEAD = 160
_BATCH_BYTES = 64 * 1024
# Long enough for a client's handshake to be over before the first batch loads its modules.
_BATCH_SECONDS = 0.05
_CLOSE_SECONDS = 5.0


class LogWriter:
    """One process's part of a server's timeline. No method raises, and only `close` waits."""

    def __init__(
        self, data_dir: str | PathLike[str], server: str, client: str = "", secrets: Iterable[str] = ()
    ) -> None:
        self._names = (data_dir, server, client)
        self._new_secrets = [secrets]
        self._from_client = _Messages()
        self._from_server = _Messages()
        self._lock = _thread.allocate_lock()
        self._stderr = _Backlog()
        self._traffic = _Backlog()
        self._events = _Backlog()
        self._closed = False
        self._started = False
        self._is_idle = False
        self._has_work = _Signal()
        self._hurry = _Signal()
        self._finished = _Signal()

    def hide(self, secrets: Iterable[str]) -> None:
        """More values to keep out of the log. Like the first ones, they are read on the background thread."""
        with self._lock:
            self._new_secrets.append(secrets)

    def stderr(self, chunk: bytes) -> None:
        self._put(("stderr", time.time(), bytes(chunk), b"", len(chunk)))

    def sent(self, chunk: bytes) -> None:
        """Bytes that went from the client to the server, cut anywhere."""
        now = time.time()
        for head, tail, size in self._from_client.feed(chunk):
            self._put(("client", now, head, tail, size))

    def received(self, chunk: bytes) -> None:
        """Bytes that went from the server to the client, cut anywhere."""
        now = time.time()
        for head, tail, size in self._from_server.feed(chunk):
            self._put(("server", now, head, tail, size))

    def event(self, text: str, level: str = "info") -> None:
        """Something that happened to the server. `level` is debug, info, warning or error."""
        self._put(("event", time.time(), text.encode(errors="replace"), level.encode(), len(text)))

    def close(self) -> None:
        """Writes what is queued, and gives up on a disk that does not answer."""
        self.sent(b"\n")
        self.received(b"\n")
        with self._lock:
            must_wait = self._started and not self._closed
            self._closed = True
        if must_wait:
            self._hurry.set()
            self._has_work.set()
            self._finished.wait(_CLOSE_SECONDS)

    def _put(self, item: Item) -> None:
        with self._lock:
            if self._closed:
                return
            if self._is_idle:
                self._is_idle = False
                self._has_work.set()
            if item[0] == "stderr":
                self._queue_stderr(item)
            elif item[0] != "event":
                self._queue_message(item)
            elif len(self._events.items) < _MOST_EVENTS:
                self._events.add(item)
            if self._stderr.size + self._traffic.size > _BATCH_BYTES:
                self._hurry.set()
            if not self._started:
                self._started = True
                try:
                    _thread.start_new_thread(self._run, ())
                except RuntimeError:
                    self._closed = True

    def _queue_stderr(self, item: Item) -> None:
        # The oldest goes, since it is a server's last words that explain a crash.
        while self._stderr.size > _STDERR_BYTES:
            self._stderr.lost += self._stderr.pop()[-1]
        self._stderr.add(item)

    def _queue_message(self, item: Item) -> None:
        kind, when, head, tail, size = item
        if self._traffic.size > _TRAFFIC_BYTES:
            self._traffic.lost += size
        elif self._traffic.size > _TRAFFIC_BYTES // 2 and len(head) > 2 * MESSAGE_TAIL:
            # The queue is filling up, and a message's two ends are enough to pair it with its reply.
            self._traffic.add((kind, when, head[:MESSAGE_TAIL], tail or head[-MESSAGE_TAIL:], size))
        else:
            self._traffic.add(item)

    def _run(self) -> None:
        try:
            self._record_until_closed()
        except Exception:  # Whatever goes wrong with the log, the traffic goes on, and our stderr is the server's.
            self._closed = True
        finally:
            self._finished.set()

    def _record_until_closed(self) -> None:
        self._hurry.wait(_BATCH_SECONDS)
        from mcptray.common.logwriter.recorder import LogRecorder

        recorder = LogRecorder(*self._names)
        while True:
            with self._lock:
                secrets, self._new_secrets = self._new_secrets, []
                (stderr, lost_stderr), (traffic, lost_traffic) = self._stderr.take(), self._traffic.take()
                # An event waits for the output that came before it.
                events, _ = self._events.take(before=self._stderr.items[0][1] if self._stderr.items else None)
                is_idle = self._is_idle = not (self._stderr.items or self._traffic.items or self._events.items)
                is_last = is_idle and self._closed
            for values in secrets:
                recorder.hide(values)
            recorder.note_loss(lost_stderr, lost_traffic)
            recorder.record(sorted(stderr + traffic + events, key=lambda item: item[1]), final=is_last)
            if is_last:
                return
            if is_idle and self._has_work.wait(1 if recorder.is_waiting else -1) and not self._closed:
                self._hurry.wait(_BATCH_SECONDS)


class _Backlog:
    def __init__(self) -> None:
        self.items: deque[Item] = deque()
        self.size = 0
        self.lost = 0

    def add(self, item: Item) -> None:
        self.items.append(item)
        self.size += len(item[2]) + len(item[3]) + _ITEM_OVERHEAD

    def pop(self) -> Item:
        item = self.items.popleft()
        self.size -= len(item[2]) + len(item[3]) + _ITEM_OVERHEAD
        return item

    def take(self, before: float | None = None) -> tuple[list[Item], int]:
        """The oldest items, a batch at most, and how many bytes were lost since the last batch."""
        taken, enough = [], self.size - _BATCH_BYTES
        while self.items and self.size > enough and (before is None or self.items[0][1] <= before):
            taken.append(self.pop())
        lost, self.lost = self.lost, 0
        return taken, lost


class _Messages:
    """Cuts one direction of the traffic into lines, and holds little of each however long it is."""

    def __init__(self) -> None:
        self._head = b""
        self._tail = b""
        self._size = 0

    def feed(self, chunk: bytes) -> list[tuple[bytes, bytes, int]]:
        """The start, the end and the size of each line that `chunk` completes."""
        *ends, rest = bytes(chunk).split(b"\n")
        lines = []
        for end in ends:
            self._add(end)
            if self._size:
                lines.append((self._head, self._tail, self._size))
            self._head, self._tail, self._size = b"", b"", 0
        if rest:
            self._add(rest)
        return lines

    def _add(self, piece: bytes) -> None:
        self._size += len(piece)
        if self._size > MESSAGE_HEAD:
            self._tail = ((self._tail or self._head[-MESSAGE_TAIL:]) + piece[-MESSAGE_TAIL:])[-MESSAGE_TAIL:]
        self._head += piece[: MESSAGE_HEAD - len(self._head)]


class _Signal:
    """A `threading.Event` that clears itself when it is waited for, without the cost of importing `threading`."""

    def __init__(self) -> None:
        self._lock = _thread.allocate_lock()
        self._lock.acquire()

    def set(self) -> None:
        try:  # noqa: SIM105 - contextlib is slow to import.
            self._lock.release()
        except RuntimeError:  # Already set.
            pass

    def wait(self, seconds: float) -> bool:
        return self._lock.acquire(timeout=seconds)
