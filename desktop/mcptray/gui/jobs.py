"""The one way from the GUI thread to the core and back. Nothing slow runs on the GUI thread."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, ParamSpec, TypeVar

import shiboken6
from PySide6.QtCore import QObject, Qt, QTimer, Signal

T = TypeVar("T")
P = ParamSpec("P")

# A coroutine runs on the event loop, and a plain function on a worker thread.
Work = Coroutine[Any, Any, T] | Callable[[], T]

_CLEAN_UP_SECONDS = 10


class Job:
    def __init__(self, future: concurrent.futures.Future[Any] | None = None) -> None:
        """Without a future it stands for work that has not been asked for yet."""
        self._future = future or concurrent.futures.Future()
        self.is_active = future is not None

    def cancel(self) -> None:
        """Neither callback fires afterwards. A coroutine is cancelled; a plain function runs to its end."""
        self.is_active = False
        self._future.cancel()


class JobRunner(QObject):
    _posted = Signal(object)

    def __init__(self, report: Callable[[Exception], object]) -> None:
        super().__init__()
        self._report = report
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._closed = False
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="core", daemon=True)
        self._thread.start()

    def run(
        self,
        owner: QObject,
        work: Work[T],
        on_done: Callable[[T], object] | None = None,
        on_error: Callable[[Exception], object] | None = None,
    ) -> Job:
        """Calls back on the GUI thread, unless `owner` has been deleted. Without `on_error`, `report` is told."""
        future = self._submit(work)
        job = Job(future)

        def finish() -> None:
            was_active, job.is_active = job.is_active, False
            if not was_active or future.cancelled():
                return
            if isinstance(error := future.exception(), Exception):
                (on_error or self._report)(error)
            elif on_done:
                on_done(future.result())

        notify = self.on_gui(owner, finish)
        future.add_done_callback(lambda _: notify())
        return job

    def wait_for(self, work: Work[T]) -> T:
        """Blocks the GUI thread, so it is only for starting and quitting."""
        return self._submit(work).result()

    def on_gui(self, owner: QObject, callback: Callable[P, object]) -> Callable[P, None]:
        """A function that any thread may call, and that runs `callback` on the GUI thread while `owner` lives."""

        def post(*args: P.args, **kwargs: P.kwargs) -> None:
            if not self._closed:
                self._posted.emit((owner, partial(callback, *args, **kwargs)))

        return post

    def close(self, *, wait_for_threads: bool = False) -> None:
        """Cancels what still runs and waits for it to clean up, so that no probe's child outlives the app."""
        self._closed = True
        self.wait_for(_cancel_other_tasks())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        if wait_for_threads:
            self._loop.run_until_complete(self._loop.shutdown_default_executor())
        self._loop.close()

    def _submit(self, work: Work[T]) -> concurrent.futures.Future[T]:
        coroutine = work if isinstance(work, Coroutine) else asyncio.to_thread(work)
        if self._loop.is_closed():  # A timer that was due as the app quit.
            coroutine.close()
            return concurrent.futures.Future()
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def _deliver(self, posted: tuple[QObject, Callable[[], object]]) -> None:
        owner, callback = posted
        if not self._closed and shiboken6.isValid(owner):
            callback()


def timer(owner: QObject, milliseconds: int, action: Callable[[], object]) -> QTimer:
    """It fires once after each `start`."""
    made = QTimer(owner, singleShot=True, interval=milliseconds)
    made.timeout.connect(action)
    return made


async def _cancel_other_tasks() -> None:
    if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=_CLEAN_UP_SECONDS)
