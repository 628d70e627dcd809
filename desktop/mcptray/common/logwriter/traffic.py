"""Pairs the requests of one JSON-RPC session with their replies, and makes a record of each pair."""

from __future__ import annotations

import json
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from mcptray.common.masking.redaction import Redactor

    Fields = dict[str, Any]

# A request that has waited this long is logged once as waiting, so that a hang shows while it lasts.
SLOW_SECONDS = 10.0
_MOST_PENDING = 1000
_MOST_PENDING_TEXT = 512 * 1024
_LONGEST_SUMMARY = 300
# A listen request is answered only when the subscription ends.
_LISTEN = "subscriptions/listen"
_OTHER_SIDE = {"client": "server", "server": "client"}
_ID = r'"id"\s*:\s*(-?\d{1,20}|"[^"\\]{0,200}")'


class CallMatcher:
    def __init__(
        self, redactor: Redactor, write: Callable[[Fields], None], write_noise: Callable[[float, bytes], None]
    ) -> None:
        self._redactor = redactor
        self._write = write
        self._write_noise = write_noise
        # By who asked and the id, oldest first.
        self._pending: dict[tuple[str, str], Fields] = {}
        self._pending_text = 0
        self._not_yet_slow: set[tuple[str, str]] = set()

    @property
    def is_waiting(self) -> bool:
        return bool(self._not_yet_slow)

    def add(self, sender: str, when: float, head: bytes, tail: bytes, size: int) -> None:
        """One line from the client or the server. `tail` is the end of a line that is longer than `head`."""
        text = head.decode(errors="replace").strip()
        try:
            parsed = _outline(text, tail.decode(errors="replace")) if tail else json.loads(text)
        except (ValueError, RecursionError):
            parsed = None
        messages = list(filter(_is_message, map(_object, parsed if isinstance(parsed, list) else [parsed])))
        if not messages:
            if sender == "server":
                self._write_noise(when, self._redactor.without_cut_secret(text).encode() if tail else head)
            return
        text = self._redactor.redact(text)
        if tail:
            text = self._redactor.without_cut_secret(text) + "…"
        for message in messages:
            if isinstance(parsed, list):
                text = self._redactor.redact(json.dumps(message, ensure_ascii=False))
            if "method" in message:
                self._add_request(sender, when, message, text, size)
            else:
                self._add_reply(sender, when, message, text, size)

    def settle(self, now: float, *, final: bool) -> None:
        """Logs the requests that have become slow or, at the end, all that got no reply."""
        if final:
            for key, call in list(self._pending.items()):
                self._finish(key, now, "cancelled" if call["method"] == _LISTEN else "unanswered")
        for key in [key for key in self._not_yet_slow if now - self._pending[key]["time"] > SLOW_SECONDS]:
            self._not_yet_slow.remove(key)
            self._write(_ended(self._pending[key], now, "waiting"))

    def _add_request(self, sender: str, when: float, message: Fields, text: str, size: int) -> None:
        method, params = self._brief(message["method"]), _object(message.get("params"))
        call: Fields = {"time": when, "kind": "call", "from": sender, "method": method}
        call |= {"request": text, "request_bytes": size}
        if isinstance(target := params.get("name", params.get("uri")), str):
            call["target"] = self._brief(target)
        if message.get("id") is None:
            self._write(call | {"outcome": "notification"})
            cancelled = (sender, repr(params.get("requestId")))
            if method == "notifications/cancelled" and cancelled in self._pending:
                self._finish(cancelled, when, "cancelled")
            return
        key = (sender, repr(message["id"]))
        if key in self._pending:
            self._finish(key, when, "unanswered")
        while len(self._pending) >= _MOST_PENDING:
            self._finish(next(iter(self._pending)), when, "unanswered")
        if len(text) > _LONGEST_SUMMARY and self._pending_text > _MOST_PENDING_TEXT:
            call["request"] = text[:_LONGEST_SUMMARY] + "…"
        self._pending[key] = call
        self._pending_text += len(call["request"])
        if method != _LISTEN:
            self._not_yet_slow.add(key)

    def _add_reply(self, sender: str, when: float, message: Fields, text: str, size: int) -> None:
        reply: Fields = {"reply": text, "reply_bytes": size}
        result = _object(message.get("result"))
        failed = message.get("error") is not None or result.get("isError") is True
        if failed:
            reply["error"] = self._brief(_failure(message))
        asker = _OTHER_SIDE[sender]
        key = (asker, repr(message.get("id")))
        if key not in self._pending:
            self._write({"time": when, "kind": "call", "from": asker, "method": "", "outcome": "stray"} | reply)
            return
        if self._pending[key]["method"] == "tools/list" and isinstance(tools := result.get("tools"), list):
            names = "\n".join(str(_object(tool).get("name", "")) for tool in tools)
            reply["tools"] = self._redactor.redact(names).splitlines()
        self._finish(key, when, "error" if failed else "ok", reply)

    def _finish(self, key: tuple[str, str], when: float, outcome: str, reply: Fields | None = None) -> None:
        call = self._pending.pop(key)
        self._pending_text -= len(call["request"])
        self._not_yet_slow.discard(key)
        self._write(_ended(call, when, outcome) | (reply or {}))

    def _brief(self, value: object) -> str:
        return self._redactor.redact(str(value))[:_LONGEST_SUMMARY]


def _ended(call: Fields, when: float, outcome: str) -> Fields:
    return call | {"time": when, "outcome": outcome, "ms": round(max(0, when - call["time"]) * 1000, 2)}


def _object(value: object) -> Fields:
    return value if isinstance(value, dict) else {}


def _is_message(value: Fields) -> bool:
    """A JSON log line on stdout can have a `method` or an `error` too."""
    return "jsonrpc" in value or ("id" in value and not value.keys().isdisjoint(("method", "result", "error")))


def _failure(reply: Fields) -> object:
    if (error := reply.get("error")) is not None:
        return _object(error).get("message", error)
    content = reply["result"].get("content")
    return _object(content[0]).get("text", "") if isinstance(content, list) and content else ""


def _outline(head: str, tail: str) -> Fields | None:
    """What can be told of a message from its two ends. Its own fields come before its one big value, or after."""
    body = re.match(r'\{([^{\[]*?)"(params|result|error)"\s*:', head)
    if not body:
        return None
    outer = body[1] + tail[max(tail.rfind("}", 0, len(tail.rstrip()) - 1), tail.rfind("]")) + 1 :]
    message: Fields = {"jsonrpc": "2.0", body[2]: {}}
    if found := re.search(_ID, outer):
        message["id"] = json.loads(found[1])
    if found := re.search(r'"method"\s*:\s*"([^"\\]*)"', outer):
        message["method"] = found[1]
        if name := re.search(r'"params"\s*:\s*\{\s*"name"\s*:\s*"([^"\\]*)"', head):
            message["params"] = {"name": name[1]}
    elif body[2] == "result":
        message["result"]["isError"] = bool(re.search(r'"isError"\s*:\s*true', head[:200] + tail))
    return message
