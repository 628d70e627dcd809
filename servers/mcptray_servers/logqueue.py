"""Logging that never waits. When nobody reads stderr, as while the app is paused, a write to it blocks for good."""

import contextlib
import logging
import os
import queue
import threading
from collections.abc import Iterator

_MOST_LINES = 5000
_SECONDS_TO_FLUSH = 1.0


class _QueuedStderr(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        # None ends the writer.
        self.lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._dropped = 0

    def emit(self, record: logging.LogRecord) -> None:
        if self.lines.qsize() >= _MOST_LINES:
            self._dropped += 1
            return
        if self._dropped:
            self.lines.put(f"WARNING {self._dropped} lines were left out here, while nobody read this log.")
            self._dropped = 0
        self.lines.put(self.format(record))

    def write_lines(self) -> None:
        # Not through `sys.stderr`: Python cannot exit while a blocked thread holds its lock.
        with contextlib.suppress(OSError):
            for line in iter(self.lines.get, None):
                data = f"{line}\n".encode(errors="backslashreplace")
                while data:
                    data = data[os.write(2, data) :]


@contextlib.contextmanager
def logging_in_background() -> Iterator[None]:
    root, handler = logging.getLogger(), _QueuedStderr()
    direct, root.handlers = root.handlers, [handler]
    handler.setFormatter(direct[0].formatter if direct else None)
    writer = threading.Thread(target=handler.write_lines, daemon=True)
    writer.start()
    try:
        yield
    finally:
        handler.lines.put(None)
        writer.join(_SECONDS_TO_FLUSH)
        root.handlers = direct
