"""Many sessions on one process's pipes. No id, progress token or question ever reaches the wrong session."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from mcptray.protocol import messages
from mcptray.protocol.eras import (
    ACKNOWLEDGED,
    KNOWN_LEGACY_VERSIONS,
    LISTEN,
    SUBSCRIPTION_ID,
    Translator,
    as_legacy_request,
    as_modern_reply,
    offers_modern,
)
from mcptray.protocol.messages import Message, RequestId, error_reply, id_of, part
from mcptray.relay.backend import Backend
from mcptray.relay.conversation import Conversation
from mcptray.relay.remembered import HANDSHAKES, LISTS

_ALL_LISTS = {f"{kind}ListChanged": True for kind in ("tools", "prompts", "resources")}


class Member:
    """One relay's session."""

    def __init__(self, send: Callable[[Message], None]) -> None:
        self.send = send
        self.conversation = Conversation()
        # Set for a legacy session on a modern process.
        self.translator: Translator | None = None


class Multiplexer:
    """The first session settles the process's era and capabilities. Sessions of the other era are translated.

    `discovered` is the server's remembered answer to `server/discover`, or empty. A modern session is let in on a
    legacy process only with it, since that session must be able to go on with a copy of its own.
    """

    def __init__(self, backend: Backend, conversation: Conversation, discovered: Message) -> None:
        self.members: list[Member] = []
        self._backend, self._conversation, self._discovered = backend, conversation, discovered
        self._initialized: Message = {}
        # While the first handshake is under way, all else waits.
        self._waiting: list[tuple[Member, Message]] | None = None
        # By the id that the process knows, which is also the progress token: whose request it is, and the request.
        self._requests: dict[RequestId | None, tuple[Member, Message]] = {}
        self._questions: dict[RequestId | None, Member] = {}
        self._subscribed: set[str] = set()

    def leave(self, member: Member) -> None:
        self.members.remove(member)
        for owner, request in list(self._requests.values()):
            if owner is member:
                self._cancel(member, {"requestId": request["id"]})
        for question in [question for question, asked in self._questions.items() if asked is member]:
            self._answer(member, error_reply(question, "The session has ended."))

    def from_session(self, member: Member, message: Message) -> None:
        method = message.get("method")
        if self._waiting is not None and method is not None:
            self._waiting.append((member, message))
        elif method is None:
            self._answer(member, message)
        elif method == messages.CANCELLED:
            self._cancel(member, part(message, "params"))
        elif id_of(message) is not None:
            self._take_request(member, message)
        elif method != messages.INITIALIZED:
            self._backend.tell(message)

    def from_process(self, message: Message) -> None:
        method, params = str(message.get("method", "")), part(message, "params")
        if not method:
            if on_reply := self._backend.own_requests.pop(id_of(message), None):
                on_reply(message)
        elif id_of(message) is not None:
            self._pass_question(message)
        elif method == "notifications/progress":
            if found := self._requests.get(id_of(params, "progressToken")):
                token = part(found[1], "params", "_meta").get("progressToken")
                found[0].send(message | {"params": params | {"progressToken": token}})
        elif method == messages.CANCELLED:
            if member := self._questions.pop(id_of(params, "requestId"), None):
                member.send(message)
        elif method.endswith("/list_changed") or method == "notifications/resources/updated":
            for member in self.members:
                for notification in _notifications_for(member.conversation, method, params.get("uri")):
                    member.send(notification)
        elif method != ACKNOWLEDGED and (member := self._only_caller() or self._only_member()):
            member.send(message)  # A log message may hold a session's data.

    def _take_request(self, member: Member, request: Message) -> None:
        method, params, is_legacy = request["method"], part(request, "params"), bool(self._initialized)
        if not (is_legacy or self._conversation.is_open):
            if method in HANDSHAKES:
                self._open(member, request)
                return
            self._conversation.note_sent(request)
            self._listen(_ALL_LISTS)
        if method == "initialize":
            self._reply(member, request, {"result": self._handshake_for(member, request)})
        elif method == "server/discover" and (is_legacy or self._requests):
            refusal = error_reply(None, "Method not found", messages.METHOD_NOT_FOUND)
            self._reply(member, request, {"result": self._discovered} if self._discovered else refusal)
        elif method == LISTEN:
            wanted = part(params, "notifications")
            member.conversation.note_sent(request)
            self._subscribe(wanted.get("resourceSubscriptions"))
            acknowledged = {"notifications": wanted, "_meta": {SUBSCRIPTION_ID: request["id"]}}
            member.send({"method": ACKNOWLEDGED, "params": acknowledged})
        elif method in ("resources/subscribe", "resources/unsubscribe"):
            self._subscribe([params.get("uri")])  # And it stays, since another session may want it.
            self._reply(member, request, {"result": {}})
        elif own_reply := member.translator and member.translator.own_reply(request):
            self._reply(member, request, own_reply)
        else:
            self._forward(member, request)

    def _open(self, member: Member, request: Message) -> None:
        def on_reply(reply: Message) -> None:
            if request["method"] == "initialize" and part(reply, "result"):
                self._initialized = reply["result"]
                self._conversation.note_reply(request, reply)
                self._conversation.note_sent({"method": messages.INITIALIZED})
                self._backend.tell({"method": messages.INITIALIZED})
            elif offers_modern(reply):
                self._discovered = reply["result"]
                self._conversation.note_sent(request | {"method": "tools/list"})
                self._listen(_ALL_LISTS)
            self._reply(member, request, reply)
            waiting, self._waiting = self._waiting or [], None
            for other, message in waiting:
                if other in self.members:
                    self.from_session(other, message)

        # Some legacy servers never answer `server/discover`, so nobody waits for that unless it is known to work.
        self._waiting = [] if request["method"] == "initialize" or self._discovered else None
        self._backend.ask(request, on_reply)

    def _handshake_for(self, member: Member, request: Message) -> Message:
        if not self._initialized:
            member.translator = Translator(request)
            result = member.translator.initialize_result(self._discovered)
            return result | {"capabilities": part(self._discovered, "capabilities")}
        version = part(request, "params").get("protocolVersion")
        is_first_one = version == part(self._conversation.handshake, "params").get("protocolVersion")
        is_kept = is_first_one or version not in KNOWN_LEGACY_VERSIONS
        return self._initialized if is_kept else self._initialized | {"protocolVersion": version}

    def _forward(self, member: Member, request: Message) -> None:
        is_downgraded = bool(self._initialized) and not member.conversation.handshake
        sent = as_legacy_request(request) if is_downgraded else request
        sent = member.translator.to_server(sent) if member.translator else sent
        own_id = self._backend.next_id
        if "progressToken" in (meta := part(sent, "params", "_meta")):
            sent = sent | {"params": sent["params"] | {"_meta": meta | {"progressToken": own_id}}}
        self._requests[own_id] = (member, request)
        self._backend.ask(sent, partial(self._on_reply, own_id, is_downgraded), is_work=_is_call(request))

    def _on_reply(self, own_id: int, is_downgraded: bool, reply: Message) -> None:
        if found := self._requests.pop(own_id, None):
            member, request = found
            reply = member.translator.to_client(reply) if member.translator else reply
            self._reply(member, request, as_modern_reply(request, reply) if is_downgraded else reply)

    def _reply(self, member: Member, request: Message, reply: Message) -> None:
        member.conversation.note_reply(request, reply)
        member.send(reply | {"id": request["id"]})

    def _cancel(self, member: Member, params: Message) -> None:
        member.conversation.listens.pop(id_of(params, "requestId"), None)
        for own_id, (owner, request) in list(self._requests.items()):
            if owner is member and request["id"] == params.get("requestId"):
                del self._requests[own_id]
                self._backend.cancel(own_id, {"method": messages.CANCELLED, "params": params | {"requestId": own_id}})

    def _pass_question(self, question: Message) -> None:
        member = self._only_caller()
        if question["method"] == "ping":
            self._backend.tell({"id": question["id"], "result": {}})
        elif member and member.conversation.handshake:
            self._questions[id_of(question)] = member
            member.send(question)
        else:
            text = "This server is shared, and no single session can be asked. Switch sharing off in mcptray."
            self._backend.tell(error_reply(question["id"], text, messages.UNAVAILABLE))

    def _answer(self, member: Member, reply: Message) -> None:
        if self._questions.get(id_of(reply)) is member:
            del self._questions[id_of(reply)]
            self._backend.tell(reply)

    def _only_caller(self) -> Member | None:
        callers = {member for member, request in self._requests.values() if _is_call(request)}
        return callers.pop() if len(callers) == 1 else None

    def _only_member(self) -> Member | None:
        return self.members[0] if len(self.members) == 1 else None

    def _subscribe(self, uris: object) -> None:
        for uri in set(map(str, uris)) - self._subscribed if isinstance(uris, list) else ():
            self._subscribed.add(uri)
            if self._initialized:
                self._backend.ask({"method": "resources/subscribe", "params": {"uri": uri}})
            else:
                self._listen({"resourceSubscriptions": [uri]})

    def _listen(self, notifications: Message) -> None:
        self._backend.ask(self._conversation.request(LISTEN, {"notifications": notifications}))


def _is_call(request: Message) -> bool:
    return request["method"] not in (*HANDSHAKES, *LISTS, "ping")


def _notifications_for(conversation: Conversation, method: str, uri: object) -> list[Message]:
    if method.endswith("/list_changed"):
        return conversation.list_changed(method.split("/")[-2])
    if any(part(request, "params").get("uri") == uri for request in conversation.standing_requests):
        return [{"method": method, "params": {"uri": uri}}]
    return [
        {"method": method, "params": {"uri": uri, "_meta": {SUBSCRIPTION_ID: request["id"]}}}
        for request in conversation.listens.values()
        if uri in (part(request, "params", "notifications").get("resourceSubscriptions") or ())
    ]
