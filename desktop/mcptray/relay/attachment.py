"""A relay's line to the supervisor, which tells it the server's state, and counts it as a connected client."""

from __future__ import annotations

import contextlib
import json
import socket
import threading
import time
from collections.abc import Callable

from mcptray.common.endpoint import CONTROL_VERSION, Endpoint
from mcptray.protocol.invocation import Invocation
from mcptray.relay.streams import in_background

# A supervisor that is silent for this long may be paused, and the client must not wait for it.
_ANSWER_SECONDS = 3.0


class News:
    """`state` is one of the supervisor's states, or:

    unknown   it has no such server
    silent    it has not answered yet
    absent    there is no supervisor
    """

    def __init__(self, state: str = "absent", secrets: tuple[str, ...] = ()) -> None:
        self.state = state
        self.secrets = secrets


class SupervisorAttachment:
    """A thread reads the news, and then calls `on_news`."""

    def __init__(self, invocation: Invocation, on_news: Callable[[], None]) -> None:
        self.news = News()
        self._has_answered = threading.Event()
        self._patient_until = 0.0
        self._socket: socket.socket | None = None
        request = {"version": CONTROL_VERSION, "op": "attach", "name": invocation.name, "client": invocation.client}
        with contextlib.suppress(OSError):
            connection = self._socket = Endpoint.of_supervisor(invocation.data_dir).connect()
            connection.sendall(json.dumps(request).encode() + b"\n")
            self.news, self._patient_until = News("silent"), time.monotonic() + _ANSWER_SECONDS
            in_background(lambda: self._follow(connection, on_news))

    def first_news(self, most_seconds: float = _ANSWER_SECONDS) -> News:
        """The latest news, after waiting a moment for the first."""
        self._has_answered.wait(min(most_seconds, self._patient_until - time.monotonic()))
        return self.news

    def close(self) -> None:
        if self._socket:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _follow(self, connection: socket.socket, on_news: Callable[[], None]) -> None:
        with connection, connection.makefile("rb") as lines:
            while self.news.state != "absent":
                try:
                    message = json.loads(lines.readline())
                    self.news = News(message["state"], tuple(message.get("secrets", ())))
                except (OSError, ValueError, LookupError):
                    self.news = News()
                self._has_answered.set()
                on_news()
