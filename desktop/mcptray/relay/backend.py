"""One process of a server within a session: bringing it up to date with the client, and checking its health."""

from __future__ import annotations

import time
from collections.abc import Callable

from mcptray.protocol.framing import Framer
from mcptray.protocol.messages import INITIALIZED, Message, RequestId, encode, id_of, parse
from mcptray.relay.connections import ServerConnection
from mcptray.relay.conversation import Conversation

OnReply = Callable[[Message], None]

# Numbers, since some servers take nothing else as an id; and far from those of clients and of the mender.
_FIRST_OWN_ID = 1_900_000_000
# These four count ticks of about a second, so that time which the computer spends asleep uses up no deadline.
_HANDSHAKE_TICKS = 180
_CHECK_TICKS = 10
_UNHEALTHY_TICKS = 10
_SETTLING_TICKS = 5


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
    def __init__(self, connection: ServerConnection, conversation: Conversation, number: int) -> None:
        self.connection = connection
        # The session's first process is 1.
        self.number = number
        self.framer = Framer()
        self.pending: dict[RequestId | None, Outgoing] = {}
        self.own_requests: dict[RequestId | None, OnReply] = {}
        # It has been told what the client agreed with earlier processes.
        self.is_ready = False
        # When it first answered, by the wall clock. 0 until then.
        self.running_since = 0.0
        # No call has reached it, so its lists show no state of this session's.
        self.is_fresh = True
        # Set once it only finishes what it has. It completes the sentence "The server ...".
        self.retired_because = ""
        # Why the relay gave up on it, as a sentence.
        self.failure = ""
        self.surveys = 0
        # By the monotonic clock. A call would spoil the lists that are being remembered.
        self.calls_held_until = 0.0
        self.latency_ms = 0.0
        self._conversation = conversation
        self.next_id = _FIRST_OWN_ID
        self._own_work: set[RequestId | None] = set()
        self._ticks = self._ticks_unanswered = 0
        self._is_checking = False
        # A call that the client has cancelled may still keep the server busy.
        self._may_be_busy = False

    @property
    def is_busy(self) -> bool:
        return bool(self.pending) or time.monotonic() < self.calls_held_until

    @property
    def has_had_a_moment(self) -> bool:
        """Long enough to have announced the tools that it registers late."""
        return self._ticks >= _SETTLING_TICKS

    @property
    def is_unhealthy(self) -> bool:
        return self._ticks_unanswered >= _UNHEALTHY_TICKS

    @property
    def is_hung(self) -> bool:
        """It owes its handshake, or has stopped answering its health check while it had nothing else to do."""
        if not self.is_ready:
            return self._ticks > _HANDSHAKE_TICKS
        return self.is_unhealthy and not (self._has_work or self._may_be_busy)

    @property
    def was_at_work(self) -> bool:
        """Of a process that has ended: a request that it left unanswered may have reached it."""
        return any(outgoing.offset <= self.connection.outlet.delivered for outgoing in self.pending.values())

    @property
    def may_choke_on_checks(self) -> bool:
        """Of a process that has ended: it had only its first health check to answer."""
        return self._is_checking and not (self.latency_ms or self.pending)

    @property
    def _has_work(self) -> bool:
        return bool(self.pending or self._own_work)

    def takes(self, is_harmless: bool) -> bool:
        """Whether a message may be sent now. A harmless one changes nothing in the server."""
        return self.is_ready and (is_harmless or time.monotonic() >= self.calls_held_until)

    def ask(self, request: Message, on_reply: OnReply = lambda _: None, *, is_work: bool = False) -> None:
        """Sends a request under `next_id`. Until it has answered one that `is_work`, the process counts as busy."""
        own_id, self.next_id = self.next_id, self.next_id + 1

        def finish(reply: Message) -> None:
            self._own_work.discard(own_id)
            on_reply(reply)

        self.own_requests[own_id] = finish
        self._own_work |= {own_id} if is_work else set()
        self.tell(request | {"id": own_id})

    def tell(self, message: Message) -> None:
        self.connection.send(encode(message) + b"\n")

    def cancel(self, request_id: RequestId | None, cancellation: Message) -> None:
        self._may_be_busy |= self.pending.pop(request_id, None) is not None or request_id in self._own_work
        self._own_work.discard(request_id)
        self.tell(cancellation)

    def catch_up(self, on_handshake: Callable[[Message, Message], None], on_ready: Callable[[], None]) -> None:
        """Repeats the client's handshake and subscriptions. A server that refuses the handshake is never ready."""
        conversation = self._conversation

        def resume() -> None:
            if conversation.is_initialized:
                self.tell({"method": INITIALIZED})
            for request in conversation.standing_requests:
                self.ask(request)
            for request in conversation.listens.values():
                self.tell(request)
            self.is_ready = True
            on_ready()

        def on_reply(reply: Message) -> None:
            on_handshake(handshake, reply)
            if "result" in reply or not conversation.handshake:
                resume()

        if conversation.is_open or conversation.handshake:
            handshake = conversation.handshake or conversation.request("server/discover")
            self.ask(handshake, on_reply)
        else:
            resume()

    def tick(self, checks_health: bool) -> None:
        self._ticks += 1
        # Only a server that has answered a check is expected to answer the next, and not while it works on a call.
        has_work = self._has_work or self._may_be_busy
        if self._is_checking and self.latency_ms and (self._ticks_unanswered or not has_work):
            self._ticks_unanswered += 1
        is_due = self._ticks % _CHECK_TICKS == 0 or not self.latency_ms
        if checks_health and is_due and self.is_ready and self._conversation.is_open and not self._is_checking:
            self._check_health()

    def _check_health(self) -> None:
        started, had_nothing_to_do = time.perf_counter(), not self._has_work

        def on_reply(_: Message) -> None:  # An error shows life as well as a result does.
            self.latency_ms = max(round((time.perf_counter() - started) * 1000, 2), 0.01)
            self._is_checking, self._ticks_unanswered = False, 0
            self._may_be_busy &= not had_nothing_to_do

        self._is_checking = True
        self.ask(self._conversation.request("ping" if self._conversation.handshake else "server/discover"), on_reply)
