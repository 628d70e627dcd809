"""One conversation with the client, over as many processes as it takes. What may have run is never repeated."""

from __future__ import annotations

import time
from collections import deque

from mcptray.common.endpoint import LINE_LIMIT
from mcptray.protocol import messages
from mcptray.protocol.eras import LISTEN
from mcptray.protocol.framing import Lines
from mcptray.protocol.invocation import Invocation
from mcptray.protocol.messages import Message, encode, error_reply, id_of, part
from mcptray.relay.backend import Backend, Outgoing
from mcptray.relay.client import ClientSide
from mcptray.relay.connections import SHARED_PROCESS, SharedConnection
from mcptray.relay.conversation import Conversation
from mcptray.relay.filters import Filters
from mcptray.relay.lifecycle import Lifecycle
from mcptray.relay.pool import Pool
from mcptray.relay.remembered import HANDSHAKES, LISTS, RememberedAnswers
from mcptray.relay.server_requests import ServerRequests
from mcptray.relay.sources import Source

_MOST_ATTEMPTS = 3
_TICK_SECONDS = 1.0
# After the end of input, for the replies that are still to come.
_FINISH_SECONDS = 15.0
_MOST_BACKLOG = 2 * LINE_LIMIT
# They run nothing, and a client that gets an error for one of them is left without tools.
_SAFE_TO_REPEAT = (*HANDSHAKES, "ping", *LISTS)


class Failover:
    """All its state is under the client's lock."""

    def __init__(self, invocation: Invocation, client: ClientSide, source: Source) -> None:
        self._name, self._client, self._source = invocation.name, client, source
        self._conversation, self._server_requests = Conversation(), ServerRequests()
        self._remembered = RememberedAnswers(invocation, client, self._conversation, source.identity)
        self._filters = Filters(source.hidden_tools)
        self._lifecycle = Lifecycle(invocation, client, source)
        self._lines = Lines(LINE_LIMIT)
        self._outbox: deque[Outgoing] = deque()
        parts = (client, source, self._conversation, self._remembered, self._lifecycle)
        self._pool = Pool(*parts, self._receive, self._on_ready, self._on_lost)
        self._version = source.version
        # A `server/discover` that a legacy server met with silence or by ending.
        self._unanswered_discover: Message | None = None
        self._is_closed = self._must_relist = False
        self._finish_by: float | None = None

    def run(self) -> None:
        """Returns when the session is over, and its processes have gone."""
        next_tick = 0.0
        while not self._is_over():
            if is_tick := time.monotonic() >= next_tick:
                next_tick = time.monotonic() + _TICK_SECONDS
                self._source.look_around()
            with self._client.lock:
                self._follow_source()
                if self._must_relist and not self._source.is_stopped:
                    self._must_relist = False
                    self._client.notify(self._conversation.list_changed())
                self._pool.tend(is_tick, has_requests=bool(self._outbox or self._finish_by))
                self._flush()
                self._lifecycle.update(self._pool.current(), self._pool.is_opening, len(self._remembered.tool_names))
            self._remembered.save()
            self._lifecycle.publish()
            wake_at = min(next_tick, self._lifecycle.start_at if self._lifecycle.is_backing_off else next_tick)
            self._client.sleep(0.01 if self._finish_by else wake_at - time.monotonic())
        with self._client.lock:
            self._is_closed = True
        self._remembered.save()
        self._lifecycle.close()
        for backend in list(self._pool.backends):
            backend.connection.end(is_gentle=not backend.pending)

    def finish(self) -> None:
        """The client's input has ended."""
        with self._client.lock:
            self.send(b"\n")
        self._finish_by = self._finish_by or time.monotonic() + _FINISH_SECONDS
        self._client.wake()

    def abort(self) -> None:
        self._finish_by = time.monotonic()
        self._client.wake()

    def send(self, chunk: bytes) -> None:
        for line, is_cut in self._lines.feed(chunk):
            self._follow_source()
            if is_cut:
                too_long = f"A message must be shorter than {LINE_LIMIT // 2**20} MB. Nothing was done."
                self._client.notify([error_reply(messages.id_from_ends(line), too_long, messages.INVALID_REQUEST)])
            else:
                self._route(Outgoing(line))
                self._flush()

    # From the client.

    def _route(self, outgoing: Outgoing) -> None:
        if outgoing.method == messages.CANCELLED:
            self._cancel(outgoing)
        elif outgoing.id is not None and not outgoing.method:
            self._log_once(outgoing)
            if addressee := self._server_requests.answered(outgoing.message):
                backend, reply = addressee
                backend.connection.send(outgoing.line if reply is outgoing.message else encode(reply) + b"\n")
        elif own_reply := self._filters.refusal(outgoing) or self._reply_without_process(outgoing):
            self._answer(outgoing, own_reply)
        elif outgoing.method == messages.INITIALIZED and self._conversation.handshake and not self._ready():
            self._log_once(outgoing)
            self._conversation.note_sent(outgoing.message)  # The next process hears it after its handshake.
            self._client.wake()
        else:
            self._outbox.append(outgoing)

    def _ready(self) -> bool:
        return (backend := self._pool.current()) is not None and backend.is_ready

    def _reply_without_process(self, outgoing: Outgoing) -> Message | None:
        if outgoing.method == "tools/call" or not outgoing.is_request or not self._source.may_use_remembered:
            return None
        if self._ready() or (self._outbox and self._outbox[0].method in HANDSHAKES):
            return None
        return self._remembered.reply_to(outgoing.message)

    def _cancel(self, cancellation: Outgoing) -> None:
        """A cancelled request is never answered, so it must not be waited for."""
        request_id = id_of(part(cancellation.message, "params"), "requestId")
        self._log_once(cancellation)
        self._outbox = deque(queued for queued in self._outbox if not queued.is_request or queued.id != request_id)
        is_listen = self._conversation.listens.pop(request_id, None) is not None
        for backend in list(self._pool.backends):
            if is_listen or request_id in backend.pending:
                backend.cancel(request_id, cancellation.message)
                self._pool.end_if_done(backend)

    def _flush(self) -> None:
        while self._outbox and not (self._pool.is_opening or self._is_closed):
            outgoing, backend = self._outbox[0], self._pool.current()
            if backend and backend.is_hung:
                self._pool.replace_hung(backend)
            elif backend and not backend.takes(outgoing.method in _SAFE_TO_REPEAT or not outgoing.is_request):
                return
            elif backend and backend.connection.outlet.backlog > _MOST_BACKLOG:
                self._give_up(f"The server '{self._name}' does not read its requests. Restart it in mcptray.")
            elif backend:
                self._dispatch(self._outbox.popleft(), backend)
            elif not self._pool.is_vacant:
                return  # One has just died, and what it had not read comes first.
            elif outgoing.message and not outgoing.is_request:
                self._give_up("")  # It was meant for the process that has gone.
            elif self._source.is_stopped and self._source.is_managed:
                self._give_up(self._source.stopped_message)
            elif outgoing.attempts >= _MOST_ATTEMPTS or self._lifecycle.is_resting:
                self._give_up(self._lifecycle.failure_message)
            elif self._lifecycle.is_backing_off:
                return
            else:
                outgoing.attempts += 1
                self._pool.start()

    def _dispatch(self, outgoing: Outgoing, backend: Backend) -> None:
        backend.connection.send(outgoing.line)  # First, so that the server works while we keep the books.
        outgoing.offset = backend.connection.outlet.sent
        self._log_once(outgoing)
        self._conversation.note_sent(outgoing.message)
        if outgoing.is_request and outgoing.method != LISTEN:
            backend.pending[outgoing.id] = outgoing
            if outgoing.method not in (*_SAFE_TO_REPEAT, "logging/setLevel"):
                backend.is_fresh = False
                self._lifecycle.note_call()
            elif outgoing.method == "server/discover" and not backend.running_since:
                self._unanswered_discover = outgoing.message
        self._pool.survey_once(backend)

    def _give_up(self, reason: str) -> None:
        """A client keeps its tools while its server cannot start."""
        outgoing = self._outbox.popleft()
        self._log_once(outgoing)
        if outgoing.is_request:
            is_listing = outgoing.method in LISTS and self._source.is_managed
            kept = self._remembered.reply_to(outgoing.message, or_outdated=True) if is_listing else None
            self._must_relist |= outgoing.method == "tools/list" and not kept and self._source.is_stopped
            self._answer(outgoing, kept or error_reply(outgoing.id, reason, messages.UNAVAILABLE))

    def _log_once(self, outgoing: Outgoing) -> None:
        """As late as it can be, since the secrets to hide come with the connection."""
        if not outgoing.is_logged:
            outgoing.is_logged = True
            self._client.log.sent(outgoing.line)

    # To the client.

    def _answer(self, outgoing: Outgoing, reply: Message) -> None:
        self._log_once(outgoing)
        if "error" not in reply:
            self._conversation.note_sent(outgoing.message)
        if "method" in reply:  # A subscription is not answered, but acknowledged.
            self._conversation.is_repeated(reply)
            self._client.notify([reply])
        else:
            self._pass_reply(outgoing.message, reply)

    def _pass_reply(self, request: Message, reply: Message, raw: bytes = b"") -> None:
        filtered = self._filters.apply(request, reply)
        self._client.send((raw if raw and filtered is reply else encode(filtered)) + b"\n")
        self._conversation.note_reply(request, reply)
        self._remembered.note_told(request, reply)
        if request.get("method") in (*HANDSHAKES, "tools/list"):
            self._client.wake()

    def _receive(self, backend: Backend, chunk: bytes) -> None:
        for message, raw in backend.framer.feed(chunk):
            if message is None:
                self._receive_other_output(backend, raw)
                continue
            if not backend.running_since and "method" not in message:
                backend.running_since = time.time()
                self._client.wake()
            if self._conversation.is_repeated(message):
                continue
            if "method" in message:
                self._receive_request(backend, message, raw)
            elif on_reply := backend.own_requests.pop(id_of(message), None):
                on_reply(message)
            else:
                self._receive_reply(backend, message, raw)
        self._pool.end_if_done(backend)

    def _receive_other_output(self, backend: Backend, line: bytes) -> None:
        """It goes to the log alone. If it was meant as a reply, the client must not wait for ever."""
        self._client.log.received(line + b"\n")
        is_reply = b'"result"' in line[:200] and b'"method"' not in line[:200]
        if is_reply and (outgoing := backend.pending.pop(messages.id_from_ends(line), None)):
            text = f"The reply of the server '{self._name}' is not valid JSON. The request may have taken effect."
            self._answer(outgoing, error_reply(outgoing.id, text))

    def _receive_request(self, backend: Backend, message: Message, raw: bytes) -> None:
        """Or a notification."""
        if message["method"] == SHARED_PROCESS and isinstance(backend.connection, SharedConnection):
            backend.connection.take_news(part(message, "params"))
            self._client.wake()
            return
        is_surveyed = str(message["method"]).endswith("/list_changed") and self._pool.survey_again(backend)
        if is_surveyed and message["method"] == messages.TOOLS_CHANGED:
            return  # The survey tells the client, if the tools are news to it.
        renamed = self._server_requests.asked(backend, message)
        self._client.send((raw if renamed is message else encode(renamed)) + b"\n")

    def _receive_reply(self, backend: Backend, reply: Message, raw: bytes) -> None:
        if (outgoing := backend.pending.pop(id_of(reply), None)) is None:
            if request := self._conversation.listens.get(id_of(reply)):
                self._pass_reply(request, reply, raw)
            else:  # To a request that was cancelled, or that the server could not read.
                self._client.send(raw + b"\n")
            return
        if outgoing.method == "server/discover":
            self._unanswered_discover = None
        if outgoing.method not in _SAFE_TO_REPEAT:
            self._lifecycle.note_result(backend, reply)
            if outgoing.method == "tools/call" and self._lifecycle.must_tell_of_lost_state(backend, reply):
                reply, raw = self._filters.with_notice_of_lost_state(reply), b""
        elif outgoing.method != "ping" and self._pool.may_remember(backend):
            self._remembered.remember(outgoing.message, reply)
            if outgoing.method == "initialize" and "result" in reply and self._unanswered_discover:
                refusal = error_reply(None, "Method not found", messages.METHOD_NOT_FOUND)
                self._remembered.remember(self._unanswered_discover, refusal)
        self._pass_reply(outgoing.message, reply, raw)

    # From the user, and from the processes.

    def _follow_source(self) -> None:
        """Acts on new options, settings and orders."""
        source = self._source
        if not source.refresh():
            return
        tools_changed = self._filters.hide(source.hidden_tools)
        if source.version != self._version:
            self._version, tools_changed = source.version, True
            self._remembered.server_changed()
            self._lifecycle.reset(wants_process=bool(source.options.watch))
            self._pool.retire_all("was changed")
        action = self._lifecycle.new_order()
        if action in ("stop", "restart"):
            done = "stopped" if action == "stop" else "restarted"
            self._pool.retire_all(f"was {done} by the user in mcptray", now=True)
        elif action == "reload":
            self._pool.retire_all("was changed")
        self._must_relist |= tools_changed
        self._client.wake()

    def _on_ready(self, refusal: str) -> None:
        while refusal and self._outbox:
            self._give_up(refusal)
        self._flush()

    def _on_lost(self, backend: Backend, last_words: list[str]) -> None:
        """What may have run gets an error. The rest goes back to the front of the outbox, in its order."""
        if self._is_closed:
            return
        self._client.notify(self._server_requests.cancellations(backend))
        is_discover = [queued.method for queued in backend.pending.values()] == ["server/discover"]
        if is_discover and self._unanswered_discover and self._source.is_managed:
            # Some legacy servers end at a method that they do not know. The client goes on with a handshake.
            text = f"The server ended without answering. {' '.join(last_words[-3:])}".strip()
            discover = backend.pending.popitem()[1]
            self._answer(discover, error_reply(discover.id, text, messages.METHOD_NOT_FOUND))
        else:
            self._lifecycle.note_end(backend, last_words)
        for outgoing in reversed(backend.pending.values()):
            if outgoing.method in _SAFE_TO_REPEAT or outgoing.offset > backend.connection.outlet.delivered:
                self._outbox.appendleft(outgoing)
            else:
                text = self._lifecycle.cut_off(backend)
                self._answer(outgoing, error_reply(outgoing.id, text, messages.UNAVAILABLE))
        self._flush()

    def _is_over(self) -> bool:
        if self._finish_by is None or time.monotonic() >= self._finish_by:
            return self._finish_by is not None
        with self._client.lock:
            is_busy = self._outbox or any(backend.is_busy for backend in self._pool.backends)
        return self._client.outlet.is_broken or not (is_busy or self._client.outlet.is_busy)
