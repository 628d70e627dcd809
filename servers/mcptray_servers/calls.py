"""One tool call: its deadline, its cancellation, and the thread on which a blocking tool runs."""

import asyncio
import contextlib
import contextvars
import signal
import threading
import time
import weakref
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from typing import TypeVar

import anyio
from mcp.server.mcpserver.exceptions import ToolError

from mcptray.common.atomic import remove_unfinished

# For all clients together. `queueing.py` keeps each to its share.
MOST_THREADS = 256
_SECONDS_TO_STOP = 1.5

T = TypeVar("T")

_current: contextvars.ContextVar["RunningCall"] = contextvars.ContextVar("call")
_running: set["RunningCall"] = set()
# The threads that stop the work of abandoned calls. They outlive those calls.
_stopping: weakref.WeakSet[threading.Thread] = weakref.WeakSet()
_free_threads = threading.BoundedSemaphore(MOST_THREADS)


class AbandonedError(Exception):
    """Nobody waits for this call any more. It ends the tool's thread and is never shown."""


class RunningCall:
    def __init__(self) -> None:
        self._abandoned = False
        self._stoppers: list[Callable[[], object]] = []
        # Re-entrant, because a signal handler may interrupt the thread that holds it.
        self._lock = threading.RLock()

    @property
    def is_abandoned(self) -> bool:
        return self._abandoned

    def check(self) -> None:
        """For loops in a blocking tool: raises once the call is cancelled or past its deadline."""
        if self._abandoned:
            raise AbandonedError

    @contextlib.contextmanager
    def stoppable(self, stop: Callable[[], object]) -> Iterator[None]:
        """Calls `stop`, on another thread, if the call is abandoned during the block."""
        with self._lock:
            self.check()
            self._stoppers.append(stop)
        try:
            yield
        finally:
            with self._lock:
                self._stoppers.remove(stop)

    def abandon(self) -> None:
        with self._lock:
            self._abandoned = True
            for stop in self._stoppers:
                # Not a daemon: a query must be stopped even when the client has left and we are about to exit.
                thread = threading.Thread(target=stop, daemon=False)
                thread.start()
                _stopping.add(thread)


def current_call() -> RunningCall:
    return _current.get()


@contextlib.asynccontextmanager
async def limited(seconds: float) -> AsyncIterator[RunningCall]:
    """Makes the block the current call. Raises TimeoutError at its deadline."""
    call = RunningCall()
    token = _current.set(call)
    _running.add(call)
    try:
        with anyio.fail_after(seconds):
            yield call
    finally:
        call.abandon()
        _running.discard(call)
        _current.reset(token)


def stop_calls_on_signals() -> None:
    """Makes SIGINT and SIGTERM end the process at once, but not leave a script or a query running, or half a file."""

    def end(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for call in list(_running):
            call.abandon()
        for thread in list(_stopping):
            thread.join(deadline - time.monotonic())
        remove_unfinished()
        signal.raise_signal(number)

    signal.signal(signal.SIGINT, end)
    signal.signal(signal.SIGTERM, end)


async def in_thread(work: Callable[[], T]) -> T:
    """Runs blocking work. Unlike the SDK's threads, one that is stuck delays neither a cancellation nor our exit."""
    if not _free_threads.acquire(blocking=False):
        raise ToolError(f"{MOST_THREADS} calls are already running. Wait for some of them, then try again.")
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)
        finally:
            _free_threads.release()

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(outcome)
