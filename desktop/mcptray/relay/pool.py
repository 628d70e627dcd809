"""The processes of one session: starting the next, keeping its lists remembered, and ending those that are done."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

from mcptray.protocol.messages import Message, part
from mcptray.relay.backend import Backend
from mcptray.relay.client import ClientSide
from mcptray.relay.connections import NoProcessError, ServerConnection
from mcptray.relay.conversation import Conversation
from mcptray.relay.lifecycle import Lifecycle
from mcptray.relay.remembered import RememberedAnswers
from mcptray.relay.sources import Source
from mcptray.relay.streams import in_background

# How long a fresh process's first call may wait for its lists to be remembered.
_SURVEY_SECONDS = 4.0
_MOST_SURVEYS = 10


class Pool:
    """Used under the client's lock, and so are its callbacks. Only opening a connection blocks, on a thread of its own.

    `on_ready` says that requests may flow again, or gives the reason why no process can be had.
    """

    def __init__(
        self,
        client: ClientSide,
        source: Source,
        conversation: Conversation,
        remembered: RememberedAnswers,
        lifecycle: Lifecycle,
        on_output: Callable[[Backend, bytes], None],
        on_ready: Callable[[str], None],
        on_lost: Callable[[Backend, list[str]], None],
    ) -> None:
        # The last is the latest. Earlier ones are finishing their requests, or ending.
        self.backends: list[Backend] = []
        self.is_opening = False
        self._client, self._source, self._conversation = client, source, conversation
        self._remembered, self._lifecycle = remembered, lifecycle
        self._on_output, self._on_ready, self._on_lost = on_output, on_ready, on_lost

    @property
    def is_vacant(self) -> bool:
        """Nothing stands in the way of a new process. One that has just died does, until its requests are back."""
        return not self.is_opening and all(backend.retired_because for backend in self.backends)

    def current(self) -> Backend | None:
        """The one that takes new requests."""
        backend = self.backends[-1] if self.backends else None
        if backend is None or backend.retired_because:
            return None
        if not backend.connection.is_alive:
            in_background(backend.connection.end)
            return None
        if self._source.is_outdated(backend.connection):
            self.retire(backend, "was replaced")
            return None
        return backend

    def start(self) -> None:
        self.is_opening = True
        in_background(partial(self._open, [backend.connection for backend in self.backends if not backend.pending]))
        self._client.wake()

    def tend(self, is_tick: bool, has_requests: bool) -> None:
        """All that no message sets off: health, idleness, and starts that no request asks for."""
        if backend := self.current():
            if is_tick:
                backend.tick(self._lifecycle.checks_health and not backend.connection.is_shared)
            if backend.is_hung and not backend.is_ready:
                self.replace_hung(backend)
            elif not (backend.is_busy or has_requests) and self._lifecycle.is_unneeded(backend):
                self.retire(backend, "was idle")
        may_start = self.is_vacant and self._conversation.is_open and not has_requests
        if may_start and self._lifecycle.should_start(self._remembered.is_stale):
            self._remembered.is_stale = False
            self.start()

    def replace_hung(self, backend: Backend) -> None:
        backend.failure = "It stopped answering." if backend.is_ready else "It did not answer the handshake."
        self.retire(backend, "stopped answering", now=True)

    def retire_all(self, because: str, *, now: bool = False) -> None:
        for backend in self.backends:
            self.retire(backend, because, now=now)

    def retire(self, backend: Backend, because: str, *, now: bool = False) -> None:
        backend.retired_because = because
        if now:
            in_background(backend.connection.end)
        else:
            self.end_if_done(backend)

    def end_if_done(self, backend: Backend) -> None:
        if backend.retired_because and not backend.pending:
            in_background(partial(backend.connection.end, is_gentle=True))

    def may_remember(self, backend: Backend) -> bool:
        """Another session may have changed the lists of a shared process, unless the server is one of ours."""
        is_spoilt = backend.retired_because or (backend.connection.is_shared and self._source.is_managed)
        return backend.is_fresh and self._source.is_remembered and not is_spoilt

    def survey_once(self, backend: Backend) -> None:
        if backend.surveys or not (self._conversation.is_open and self.may_remember(backend)):
            return
        if not (backend.connection.is_shared and self._remembered.has_lists()):
            self._survey(backend)

    def survey_again(self, backend: Backend) -> bool:
        """For a server that registers things as it starts. False if it is too late for that."""
        if is_in_time := backend.is_fresh and 0 < backend.surveys < _MOST_SURVEYS:
            self._survey(backend)
        return is_in_time

    def _survey(self, backend: Backend) -> None:
        def on_done() -> None:
            backend.calls_held_until = 0.0
            self._on_ready("")
            self._client.wake()

        backend.surveys += 1
        backend.calls_held_until = time.monotonic() + _SURVEY_SECONDS
        self._remembered.survey(backend, on_done)

    def _open(self, ending: list[ServerConnection]) -> None:
        for connection in ending:
            connection.end(is_gentle=True)  # It may hold a port or a lock that the next one needs.
        try:
            connection = self._source.open()
        except NoProcessError as error:
            with self._client.lock:
                self.is_opening = False
                self._lifecycle.note_unavailable(str(error))
                self._on_ready(str(error))
            return
        with self._client.lock:
            self.is_opening = False
            backend = Backend(connection, self._conversation, self._lifecycle.note_start())
            self.backends.append(backend)
            mends = () if connection.is_shared else self._source.mends
            connection.start(partial(self._on_output, backend), partial(self._lose, backend), mends)
            backend.catch_up(partial(self._on_handshake, backend), partial(self._on_caught_up, backend))

    def _on_handshake(self, backend: Backend, request: Message, reply: Message) -> None:
        if "error" in reply and request["method"] == "initialize":
            backend.failure = f"It refused the handshake: {part(reply, 'error').get('message')}"
            self.retire(backend, "refused the handshake")
        elif self.may_remember(backend):
            self._remembered.remember(request, reply)

    def _on_caught_up(self, backend: Backend) -> None:
        self.survey_once(backend)
        self._on_ready("")

    def _lose(self, backend: Backend) -> None:
        connection = backend.connection
        connection.outlet.abandon()
        if backend.pending and self._source.was_stopped(connection):
            backend.retired_because = "was stopped by the user in mcptray"
        connection.end(is_gentle=True)
        last_words = self._source.redacted_lines(connection.last_stderr())
        with self._client.lock:
            self.backends.remove(backend)
            self._on_lost(backend, last_words)
        self._client.wake()
