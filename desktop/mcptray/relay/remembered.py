"""Answers the handshake and the lists from a server's last real answers, and keeps those up to date."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable

from mcptray.common.managed.answers import Answers
from mcptray.common.managed.files import digest
from mcptray.protocol.eras import ACKNOWLEDGED, LISTEN, SUBSCRIPTION_ID
from mcptray.protocol.invocation import Invocation
from mcptray.protocol.messages import METHOD_NOT_FOUND, Message, part
from mcptray.protocol.paging import Pages
from mcptray.relay.backend import Backend
from mcptray.relay.client import ClientSide
from mcptray.relay.conversation import Conversation
from mcptray.relay.streams import later

# Each list's method, its key in the result, and its capability.
LISTS = {
    "tools/list": ("tools", "tools"),
    "prompts/list": ("prompts", "prompts"),
    "resources/list": ("resources", "resources"),
    "resources/templates/list": ("resourceTemplates", "resources"),
}
HANDSHAKES = ("initialize", "server/discover")
_STALE_SECONDS = 24 * 3600
_RETRY_SECONDS, _MOST_RETRIES = 0.25, 12


class RememberedAnswers:
    """`identity` gives all that the answers depend on, apart from the client's terms."""

    def __init__(
        self, invocation: Invocation, client: ClientSide, conversation: Conversation, identity: Callable[[], object]
    ) -> None:
        self._invocation, self._client, self._conversation, self._identify = invocation, client, conversation, identity
        self._identity = digest(identity())
        # By the client's terms. `_outdated` has those from before the server changed.
        self._current: dict[str, Answers] = {}
        self._outdated: dict[str, Answers] = {}
        self._unsaved: dict[str, Answers] = {}
        # The items that the client was last given, by method.
        self._told: dict[str, object] = {}
        self._is_asked_to_relist = False
        self.is_stale = False

    @property
    def capabilities(self) -> Message:
        handshake = self._conversation.handshake or self._conversation.request("server/discover")
        return part(self._answers(handshake).replies, handshake["method"], "result", "capabilities")

    @property
    def tool_names(self) -> set[str]:
        """Those that the client knows of, the hidden ones included."""
        return _names(self._told.get("tools/list"))

    def reply_to(self, request: Message, *, or_outdated: bool = False) -> Message | None:
        """What the server would say, or None. For a subscription that is the notification which acknowledges it."""
        answers, method, params = self._answers(request), request["method"], part(request, "params")
        sets_level = method == "logging/setLevel" and "logging" in self.capabilities
        if self._conversation.handshake and (method == "ping" or sets_level):
            return {"id": request["id"], "result": {}}
        if method == LISTEN and "result" in part(answers.replies, "server/discover"):
            wanted = part(params, "notifications")
            acknowledged = {"notifications": wanted, "_meta": {SUBSCRIPTION_ID: request["id"]}}
            return None if wanted.get("resourceSubscriptions") else {"method": ACKNOWLEDGED, "params": acknowledged}
        if params.get("cursor") is not None:
            return None
        if method not in answers.replies and or_outdated:
            answers = self._outdated.get(self._terms(request), answers)
        if not (reply := part(answers.replies, method)):
            return None
        self.is_stale |= method == "tools/list" and not 0 <= time.time() - answers.saved_at < _STALE_SECONDS
        return reply | {"id": request["id"]}

    def has_lists(self) -> bool:
        return "tools/list" in self._answers(self._conversation.request("tools/list")).replies

    def server_changed(self) -> None:
        """Its settings, version or source may be others now. The caller tells the client to list again."""
        self._is_asked_to_relist = True
        self._outdated |= {terms: answers for terms, answers in self._current.items() if answers.replies}
        self._identity, self._current = digest(self._identify()), {}

    def note_told(self, request: Message, reply: Message) -> None:
        if (method := request.get("method")) in LISTS and "result" in reply:
            self._is_asked_to_relist &= method != "tools/list"
            items = part(reply, "result").get(LISTS[method][0])
            earlier = self._told.get(method) if part(request, "params").get("cursor") is not None else []
            self._told[method] = earlier + items if isinstance(earlier, list) and isinstance(items, list) else items

    def remember(self, request: Message, reply: Message) -> None:
        """For an answer of a fresh process. Of the errors, only those that mean "I have no such thing" are kept."""
        method, answers, result = request["method"], self._answers(request), part(reply, "result")
        is_whole = not result.get("nextCursor") and part(request, "params").get("cursor") is None
        if "error" in reply and (method == "server/discover" or part(reply, "error").get("code") == METHOD_NOT_FOUND):
            answers.replies[method] = {"error": reply["error"]}
        elif not (result and is_whole):
            return
        elif result.get("resources") or result.get("tools") == []:
            # Resources are state: files, tabs, rows. And with no tools to call, nothing would ever start the server.
            answers.replies.pop(method, None)
        else:
            answers.replies[method] = {"result": result}
        answers.client, answers.saved_at = self._invocation.client, time.time()
        self._unsaved[digest([self._identity, self._terms(request)])] = answers
        self._client.wake()

    def survey(self, backend: Backend, on_done: Callable[[], None]) -> None:
        """Asks a fresh process for its lists, and tells the client of those that are not what it was given."""
        offered, known = self.capabilities, self._answers(self._conversation.request("tools/list")).replies
        expected_tools = _names(part(known, "tools/list", "result").get("tools"))
        methods = [method for method, (_, kind) in LISTS.items() if kind in offered or method in self._told]
        if "tools/list" in known and "resources/list" not in known and "resources/list" in methods:
            methods.remove("resources/list")  # It was not empty, and making it may be slow.

        def fetch(method: str, retries: int = 0) -> None:
            pages = Pages(LISTS[method][0])

            def on_page(reply: Message) -> None:
                if following := pages.add(reply):
                    backend.ask(self._conversation.request(method, following), on_page)
                elif method != "tools/list":
                    self._take_list(backend, method, pages)
                elif _names(pages.items) < expected_tools and retries < _MOST_RETRIES:
                    # Some servers register tools after their handshake, and the call that is waiting may be for one.
                    later(_RETRY_SECONDS, self._client.lock, lambda: fetch(method, retries + 1))
                else:
                    self._take_list(backend, method, pages)
                    on_done()

            backend.ask(self._conversation.request(method), on_page)

        self.is_stale = False
        for method in reversed(methods):  # The tools last, since calls wait only for them.
            fetch(method)
        if "tools/list" not in methods:
            on_done()

    def save(self) -> None:
        """Call it without the lock. A full disk costs the next session its quick start, and nothing else."""
        with self._client.lock:
            unsaved = {key: Answers(**vars(it) | {"replies": dict(it.replies)}) for key, it in self._unsaved.items()}
            self._unsaved.clear()
        is_kept = self._invocation.fills_answers or not self._invocation.is_trial
        for key, answers in unsaved.items() if is_kept else ():
            with contextlib.suppress(OSError):
                answers.write(self._invocation.data_dir, self._invocation.name, key)

    def _take_list(self, backend: Backend, method: str, pages: Pages) -> None:
        key, capability = LISTS[method]
        whole = {name: value for name, value in pages.first_result.items() if name != "nextCursor"} | {key: pages.items}
        if backend.is_fresh and not (backend.retired_because or pages.endless_cursor):
            self.remember(self._conversation.request(method), pages.failure or {"result": whole})
        if not pages.failure and self._told.get(method, pages.items) != pages.items:
            self._told[method] = pages.items
            if not (capability == "tools" and self._is_asked_to_relist):
                self._client.notify(self._conversation.list_changed(capability))

    def _terms(self, request: Message) -> str:
        return digest(self._conversation.terms(request))

    def _answers(self, request: Message) -> Answers:
        if (terms := self._terms(request)) not in self._current:
            key = digest([self._identity, terms])
            self._current[terms] = Answers.read(self._invocation.data_dir, self._invocation.name, key)
        return self._current[terms]


def _names(tools: object) -> set[str]:
    return {str(part(tool).get("name")) for tool in tools} if isinstance(tools, list) else set()
