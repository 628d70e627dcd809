"""Merges the sources of a server's log by time, and feeds them to a store on a thread of its own."""

import heapq
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Protocol

from mcptray.logs.records import Record
from mcptray.logs.store import LogStore

_by_time = attrgetter("time")
_REMEMBERED_LINES = 20_000
_CLIENT_POLL_SECONDS = 1.0
_ECHO_SECONDS = 5.0
_SLICE_SECONDS = 0.004
_REST_SECONDS = 0.002
_BUSY_SECONDS = 0.05
_IDLE_SECONDS = 0.25
# Looking for news takes longer the more files there are, and may use this share of a core.
_IDLE_SHARE = 0.005
_LONGEST_WAIT_SECONDS = 2.0


class Follower(Protocol):
    def poll(self, *, final: bool) -> list[Iterator[Record]]:
        """The records since the last poll, in runs that are each in the order of time.

        The first poll gives the history. With `final`, nothing is held back to see whether it goes on.
        """


class Timeline:
    """For one thread at a time. Use each poll up before the next."""

    def __init__(self, own: Follower, clients: Sequence[Follower] = ()) -> None:
        self._own = own
        self._clients = clients
        self._next_client_poll = 0.0
        self._lines_shown: dict[int, tuple[str, float]] = {}

    def poll(self, *, final: bool = False) -> Iterator[Record]:
        runs = self._own.poll(final=final)
        # The clients' logs take longer to find, and are never urgent.
        if final or time.monotonic() >= self._next_client_poll:
            self._next_client_poll = time.monotonic() + _CLIENT_POLL_SECONDS
            runs += [run for client in self._clients for run in client.poll(final=final)]
        merged = heapq.merge(*runs, key=_by_time)
        return self._without_echoes(merged) if self._clients else merged

    def _without_echoes(self, records: Iterable[Record]) -> Iterator[Record]:
        """The relay hands stderr on to the client, which logs it again. Whichever copy comes first is the one shown."""
        shown = self._lines_shown
        for record in records:
            if record.client and record.source in ("stderr", "client"):
                if len(shown) > _REMEMBERED_LINES:
                    shown.clear()
                line = hash((record.server, record.client, record.text))
                source, when = shown.get(line, (record.source, record.time))
                if source != record.source and abs(record.time - when) < _ECHO_SECONDS:
                    continue
                shown[line] = (record.source, record.time)
            yield record


def in_slices(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Batches that each take a few milliseconds to make, with a rest after each.

    For a background thread of the window. Qt gives up the interpreter's lock many times in one paint, and each time
    would wait 5 ms for a thread that never rests.
    """
    batch: list[Record] = []
    deadline = time.perf_counter() + _SLICE_SECONDS
    for record in records:
        batch.append(record)
        if time.perf_counter() > deadline:
            yield batch
            batch = []
            time.sleep(_REST_SECONDS)
            deadline = time.perf_counter() + _SLICE_SECONDS
    if batch:
        yield batch


class Feed:
    """Reads nothing until it is resumed. While it is paused the files keep what it has not read."""

    def __init__(self, open_timeline: Callable[[], Timeline]) -> None:
        self.store = LogStore()
        self.has_history = False
        self.error: Exception | None = None
        self._running = threading.Event()
        self._stopped = threading.Event()
        threading.Thread(target=self._run, args=(open_timeline,), name="log feed", daemon=True).start()

    def set_running(self, running: bool) -> None:
        if running:
            self._running.set()
        elif not self._stopped.is_set():
            self._running.clear()

    def stop(self) -> None:
        self._stopped.set()
        self._running.set()

    def _may_go_on(self) -> bool:
        self._running.wait()
        return not self._stopped.is_set()

    def _run(self, open_timeline: Callable[[], Timeline]) -> None:
        try:
            if self._may_go_on():
                self._follow(open_timeline())
        except Exception as error:  # Nobody waits for this thread, so the view asks.
            self.error = error

    def _follow(self, timeline: Timeline) -> None:
        usual_cost = 0.0
        while self._may_go_on():
            started, found = time.thread_time(), False
            for records in in_slices(timeline.poll()):
                if not self._may_go_on():
                    return
                self.store.extend(records)
                found = True
            self.has_history = True
            if not found:
                usual_cost += (time.thread_time() - started - usual_cost) / 8
            idle = min(max(_IDLE_SECONDS, usual_cost / _IDLE_SHARE), _LONGEST_WAIT_SECONDS)
            self._stopped.wait(_BUSY_SECONDS if found else idle)
