"""One conversation with the client, over as many processes as it takes. What may have run is never repeated."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from functools import partial

from mcptray.common.endpoint import LINE_LIMIT
from mcptray.protocol import messages
from mcptray.protocol.eras import LISTEN
from mcptray.protocol.framing import Framer, Lines
from mcptray.protocol.invocation import Invocation
from mcptray.protocol.messages import Message, RequestId, encode, error_reply, id_of, parse, part
from mcptray.relay.client import ClientSide
from mcptray.relay.connections import ServerConnection
from mcptray.relay.conversation import Conversation
from mcptray.relay.sources import BundledSource, NoProcessError
from mcptray.relay.streams import in_background

_MOST_ATTEMPTS = 3
_HANDSHAKE_SECONDS = 60.0
_TICK_SECONDS = 1.0
# After the end of input, for the replies that are still to come.
_FINISH_SECONDS = 15.0
_MOST_BACKLOG = 2 * LINE_LIMIT
# Numbers, since some servers take nothing else as an id; and far from those of clients and of the mender.
_FIRST_OWN_ID = 1_900_000_000
# They run nothing, and a client that gets an error for one of them is left without tools.
_SAFE_TO_REPEAT = (
    "initialize", "server/discover", "ping", "tools/list", "prompts/list", "resources/list", "resources/templates/list",
)  # fmt: skip


class Outgoing:
    """A line of the client's. Whatever is not JSON-RPC has no method and no id, and is for the server to refuse."""

    def __init__(self, line: bytes) -> None:
        self.line = line + b"\n"
        self.message = parse(line)
        self.method, self.id = str(self.message.get("method", "")), id_of(self.message)
        self.is_request = bool(self.method) and self.id is not None
        self.attempts = 0
        self.is_logged = False
        # Where it ends among the bytes that were sent to its process.
        self.offset = 0


class Backend:
    """One process, and what is under way in it."""

    def __init__(self, connection: ServerConnection) -> None:
        self.connection = connection
        self.framer = Framer()
        self.pending: dict[RequestId | None, Outgoing] = {}
        self.own_requests: dict[RequestId | None, Callable[[Message], None]] = {}
        # When it must have answered the repeated handshake. None once it has.
        self.ready_by: float | None = None
        # True once it is only finishing what it has.
        self.is_retired = False
        self._last_id = _FIRST_OWN_ID

    def ask(self, request: Message, on_reply: Callable[[Message], None] = lambda _: None) -> None:
        """Sends a request of which the client hears nothing."""
        self._last_id += 1
        self.own_requests[self._last_id] = on_reply
        self.tell(request | {"id": self._last_id})

    def tell(self, message: Message) -> None:
        self.connection.send(encode(message) + b"\n")


class Failover:
    """All its state is under the client's lock. Only opening a connection blocks, and that has a thread of its own."""

    def __init__(self, invocation: Invocation, client: ClientSide) -> None:
        self._name, self._client = invocation.name, client
        self._source = BundledSource(invocation, client)
        self._conversation = Conversation()
        self._lines = Lines(LINE_LIMIT)
        self._outbox: deque[Outgoing] = deque()
        # The last is the latest. Earlier ones are finishing their requests.
        self._backends: list[Backend] = []
        self._is_opening = self._is_closed = self._listing_was_refused = False
        self._last_words = ""
        self._finish_by: float | None = None

    def run(self) -> None:
        """Returns when the session is over, and its processes have gone."""
        settings = self._source.stamp()
        while not self._is_over():
            self._source.wait_for_news(0.01 if self._finish_by else _TICK_SECONDS)
            earlier, settings = settings, self._source.stamp()
            with self._client.lock:
                self._listing_was_refused |= settings != earlier
                self._tick()
        with self._client.lock:
            self._is_closed = True
        for backend in list(self._backends):
            backend.connection.end()

    def finish(self) -> None:
        """The client's input has ended."""
        with self._client.lock:
            self.send(b"\n")
        self._finish_by = self._finish_by or time.monotonic() + _FINISH_SECONDS
        self._source.wake()

    def abort(self) -> None:
        self._finish_by = time.monotonic()
        self._source.wake()

    def send(self, chunk: bytes) -> None:
        for line, is_cut in self._lines.feed(chunk):
            if is_cut:
                too_long = f"A message must be shorter than {LINE_LIMIT // 2**20} MB. Nothing was done."
                self._answer(error_reply(messages.id_from_ends(line), too_long, messages.INVALID_REQUEST))
            elif (outgoing := Outgoing(line)).method == messages.CANCELLED:
                self._cancel(outgoing)
            else:
                self._outbox.append(outgoing)
        self._flush()

    def _is_over(self) -> bool:
        with self._client.lock:
            is_busy = self._outbox or any(backend.pending for backend in self._backends)
        if self._finish_by is None or time.monotonic() >= self._finish_by:
            return self._finish_by is not None
        return self._client.outlet.is_broken or not (is_busy or self._client.outlet.is_busy)

    def _tick(self) -> None:
        if (backend := self._current()) and backend.ready_by and time.monotonic() > backend.ready_by:
            self._retire(backend)
        self._flush()
        if self._listing_was_refused and not self._source.is_stopped:
            self._listing_was_refused = False
            for notification in self._conversation.list_changed():
                self._answer(notification)

    def _cancel(self, cancellation: Outgoing) -> None:
        """A cancelled request is never answered, so it must not be waited for."""
        request_id = id_of(part(cancellation.message, "params"), "requestId")
        self._log_once(cancellation)
        self._conversation.listens.pop(request_id, None)
        self._outbox = deque(queued for queued in self._outbox if not queued.is_request or queued.id != request_id)
        for backend in list(self._backends):
            backend.pending.pop(request_id, None)
            backend.connection.send(cancellation.line)
            self._end_if_done(backend)

    def _flush(self) -> None:
        while self._outbox and not (self._is_opening or self._is_closed):
            outgoing, backend = self._outbox[0], self._current()
            if backend and backend.ready_by:
                return
            if backend and backend.connection.outlet.backlog > _MOST_BACKLOG:
                self._give_up(f"The server '{self._name}' does not read its requests. Restart it in mcptray.")
            elif backend:
                self._dispatch(self._outbox.popleft(), backend)
            elif any(not other.is_retired for other in self._backends):
                return  # One has just died, and what it had not read comes first.
            elif outgoing.message and not outgoing.is_request:
                self._give_up("")  # It was meant for the process that has gone.
            elif outgoing.attempts >= _MOST_ATTEMPTS:
                self._give_up(f"The server '{self._name}' keeps failing. {self._last_words}".strip())
            else:
                outgoing.attempts += 1
                self._is_opening = True
                in_background(self._open)

    def _current(self) -> Backend | None:
        backend = self._backends[-1] if self._backends else None
        if backend is None or backend.is_retired:
            return None
        if not backend.connection.is_alive:
            in_background(backend.connection.end)
            return None
        if self._source.is_outdated(backend.connection):
            self._retire(backend)
            return None
        return backend

    def _dispatch(self, outgoing: Outgoing, backend: Backend) -> None:
        self._log_once(outgoing)
        if outgoing.is_request and outgoing.method == LISTEN:
            self._conversation.note_listen(outgoing.message)
        elif outgoing.is_request:
            backend.pending[outgoing.id] = outgoing
        backend.connection.send(outgoing.line)
        outgoing.offset = backend.connection.outlet.sent

    def _give_up(self, reason: str) -> None:
        outgoing = self._outbox.popleft()
        self._client.log.hide(self._source.supervised_secrets)
        self._log_once(outgoing)
        if outgoing.is_request:
            self._answer(error_reply(outgoing.id, reason, messages.UNAVAILABLE))
            self._listing_was_refused |= outgoing.method == "tools/list" and self._source.is_stopped

    def _log_once(self, outgoing: Outgoing) -> None:
        """Not before there is a connection, since the secrets to hide come with it."""
        if not outgoing.is_logged:
            outgoing.is_logged = True
            self._client.log.sent(outgoing.line)

    def _answer(self, message: Message) -> None:
        self._client.send(encode(message) + b"\n")

    def _open(self) -> None:
        try:
            backend = Backend(self._source.open())
        except NoProcessError as error:
            with self._client.lock:
                self._is_opening = False
                while self._outbox:
                    self._give_up(str(error))
            return
        with self._client.lock:
            self._is_opening = False
            self._backends.append(backend)
            backend.connection.start(partial(self._receive, backend), partial(self._lose, backend))
            if self._conversation.handshake:
                backend.ready_by = time.monotonic() + _HANDSHAKE_SECONDS
                backend.ask(self._conversation.handshake, lambda _: self._resume(backend))
            else:
                self._resume(backend)

    def _resume(self, backend: Backend) -> None:
        """Repeats what followed the handshake, and then lets the client's requests through."""
        backend.ready_by = None
        if self._conversation.handshake:
            backend.tell({"method": messages.INITIALIZED})
        for request in self._conversation.standing_requests:
            backend.ask(request)
        for request in self._conversation.listens.values():
            backend.tell(request)
        self._flush()

    def _receive(self, backend: Backend, chunk: bytes) -> None:
        for message, raw in backend.framer.feed(chunk):
            if message is None:
                self._client.log.received(raw + b"\n")
            elif "method" in message:
                if not self._conversation.is_repeated(message):
                    self._client.send(raw + b"\n")
            elif on_reply := backend.own_requests.pop(id_of(message), None):
                on_reply(message)
            else:
                self._pass_reply(backend, message, raw)
        self._end_if_done(backend)

    def _pass_reply(self, backend: Backend, reply: Message, raw: bytes) -> None:
        outgoing = backend.pending.pop(id_of(reply), None)
        request = outgoing.message if outgoing else self._conversation.listens.get(id_of(reply), {})
        self._conversation.note_reply(request, reply)
        if request.get("method") == "initialize" and "tools" in (offered := part(reply, "result", "capabilities")):
            # We send that notification, whether or not the server would.
            offered["tools"] = part(offered, "tools") | {"listChanged": True}
            raw = encode(reply)
        self._client.send(raw + b"\n")

    def _retire(self, backend: Backend) -> None:
        backend.is_retired = True
        self._end_if_done(backend)

    def _end_if_done(self, backend: Backend) -> None:
        if backend.is_retired and not backend.pending:
            in_background(backend.connection.end)

    def _lose(self, backend: Backend) -> None:
        """What may have run gets an error. The rest goes back to the front of the outbox, in its order."""
        connection = backend.connection
        connection.outlet.abandon()
        last_words = connection.last_words()
        was_stopped = bool(backend.pending) and self._source.was_stopped(connection)
        cause = "was stopped by the user in mcptray" if was_stopped else "ended"
        with self._client.lock:
            self._last_words = last_words
            self._backends.remove(backend)
            for outgoing in reversed(backend.pending.values()):
                if outgoing.method in _SAFE_TO_REPEAT or outgoing.offset > connection.outlet.delivered:
                    self._outbox.appendleft(outgoing)
                elif not self._is_closed:
                    text = f"The server '{self._name}' {cause} during this request. "
                    text += "The request was not repeated, and may have taken effect."
                    self._answer(error_reply(outgoing.id, text, messages.UNAVAILABLE))
            self._flush()
        connection.end()
