"""The recent calls and exits of one entry, from our own record and from its client's log."""

import contextlib
import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

from mcptray.common.logwriter.segments import LEFT_EARLY
from mcptray.common.logwriter.traffic import CallMatcher
from mcptray.common.managed.reports import Incident
from mcptray.common.masking.redaction import Redactor
from mcptray.common.regexes import regex
from mcptray.doctor.evidence import Exit, ToolCall, Use
from mcptray.logs.calls import call_record
from mcptray.logs.records import Record
from mcptray.protocol.messages import encode, parse

RECENT_SECONDS = 3 * 24 * 3600
# Two records this close in time are about one event.
SAME_MOMENT_SECONDS = 2.0
# A call that is given up sooner says nothing about the server. One still under way may be long by its nature.
_GIVEN_UP_SECONDS, _UNDER_WAY_SECONDS = 0.5, 10.0
_LAST_WORDS_SECONDS = 5.0

# What clients log. Each is a part of a line.
LAUNCH = re.compile(
    r"Using MCP server command|Initializing server|connecting stdio for|Starting (?:new stdio|server|connection with)"
)
IN_SESSION = re.compile(
    r'Successfully connected|(?:Discovered|Found) \d+ tools|Message from server: .{0,60}"(?:tools|content)"'
    r"|Message from client: .{0,40}tools/call|Calling (?:MCP )?tool"
)
_CLOSING = regex(r"Client transport closed|Shutting down server|intentional|Stopping server|Sending SIG")
_LOST = regex(r"Server transport closed unexpectedly|connection dropped after|Connection state: Error Process exited")
_MESSAGE = regex(r"(?s)Message from (client|server): (\{.*?)(?: \{ metadata.*)?$")
# Tool 'find' completed successfully in 16ms   or   Successfully called tool 'find'
_SUCCEEDED = regex(r"(?:Successfully called tool |Tool (?='[^']+' completed successfully))'([^']+)'")
# Tool 'find' failed after 3s: no such table   or   Error calling tool 'find': no such table
_FAILED = regex(r"(?s)(?:^Tool|Error calling tool) '([^']+)'(?: failed after (?:(\d+)s|[^:]+))?: (.*)")
_GAVE_UP = regex(r"MCP error -32001|AbortError|^Request timed out")


def use_of(own: Sequence[Record], logged: Sequence[Record], incidents: Sequence[Incident]) -> Use:
    calls = list(_recorded_calls(own))
    exits = list(_recorded_exits(own))
    exits += [Exit(it.time, it.reason, "\n".join(it.last_stderr), True) for it in incidents if it.kind == "crash"]
    # Where both tell of one event, ours knows more.
    calls += [call for call in _logged_calls(logged) if not _is_among(call, calls)]
    exits += [one for one in _logged_exits(logged) if not _is_among(one, exits)]
    since = time.time() - RECENT_SECONDS
    return Use(
        tuple(sorted((call for call in calls if call.time > since), key=lambda call: call.time)),
        tuple(sorted(one for one in exits if one.time > since)),
    )


def _is_among(event: ToolCall | Exit, others: Sequence[ToolCall] | Sequence[Exit]) -> bool:
    return any(abs(event.time - other.time) < SAME_MOMENT_SECONDS for other in others)


def _recorded_calls(records: Sequence[Record]) -> Iterator[ToolCall]:
    calls = [(it.time, it.call) for it in records if it.call and it.call.method == "tools/call"]
    ended = {call.request: when for when, call in calls if call.outcome != "waiting"}
    for when, call in calls:
        seconds = (call.milliseconds or 0) / 1000
        if call.outcome in ("ok", "error"):
            yield ToolCall(when, call.target, "ok" if call.outcome == "ok" else "error", call.error, seconds)
        elif call.outcome == "waiting":
            if ended.get(call.request, 0) < when and seconds >= _UNDER_WAY_SECONDS:
                yield ToolCall(when, call.target, "waiting", seconds=seconds)
        else:
            yield ToolCall(when, call.target, "hung" if seconds >= _GIVEN_UP_SECONDS else "dropped", seconds=seconds)


def _recorded_exits(records: Sequence[Record]) -> Iterator[Exit]:
    listed = [it.time for it in records if it.call and it.call.outcome == "ok" and it.call.method.startswith("tools/")]
    started = 0.0
    for record in records:
        if record.source != "event":
            continue
        if record.text.startswith("Started as process"):
            started = record.time
        elif record.text.startswith(LEFT_EARLY) and any(started <= when <= record.time for when in listed):
            said = [it for it in records if it.source == "stderr" and it.time >= started]
            yield Exit(record.time, record.text.removeprefix(LEFT_EARLY).strip(), _last_words(said, record.time))


def _last_words(records: Sequence[Record], end: float) -> str:
    return "\n".join(it.text for it in records if end - _LAST_WORDS_SECONDS <= it.time <= end + SAME_MOMENT_SECONDS)


def _logged_calls(records: Sequence[Record]) -> Iterator[ToolCall]:
    paired: list[dict[str, Any]] = []
    matcher = CallMatcher(Redactor(), paired.append, lambda *_: None)
    latest = 0.0
    for record in records:
        if LAUNCH.search(record.text) or _CLOSING.search(record.text) or _LOST.search(record.text):
            matcher.settle(record.time if not LAUNCH.search(record.text) else latest, final=True)
        elif found := _MESSAGE.match(record.text):
            with contextlib.suppress(RecursionError):
                message = _whole(found[2])
                matcher.add(found[1], record.time, message, b"", len(message))
        elif found := _SUCCEEDED.search(record.text):
            yield ToolCall(record.time, found[1], "ok")
        elif found := _FAILED.search(record.text):
            is_hung = bool(_GAVE_UP.search(found[3]))
            if not is_hung or found[2] != "0":
                yield ToolCall(record.time, found[1], "hung" if is_hung else "error", found[3], int(found[2] or 0))
        latest = record.time
    matcher.settle(time.time(), final=False)
    yield from _recorded_calls([call_record("", "", fields) for fields in paired])


def _whole(text: str) -> bytes:
    """A client cuts a long message in its log. Its id, and whether it is a failure, are at its ends."""
    if parse(text.encode()):
        return text.encode()
    number = re.search(r'"id": ?(\d+)', text)
    if not number or '"method"' in text[:40]:
        return b""
    return encode({"id": int(number[1]), "result": {"isError": bool(re.search(r'"isError": ?true', text))}})


def _logged_exits(records: Sequence[Record]) -> Iterator[Exit]:
    is_in_session = False
    for index, record in enumerate(records):
        if LAUNCH.search(record.text) or _CLOSING.search(record.text):
            is_in_session = False
        elif IN_SESSION.search(record.text):
            is_in_session = True
        elif is_in_session and _LOST.search(record.text):
            is_in_session = False
            said = [it for it in records[:index] if not re.match("Message from|Server transport", it.text)]
            said = [it for it in said if not LAUNCH.search(it.text) and not IN_SESSION.search(it.text)]
            yield Exit(record.time, record.text.partition("\n")[0], _last_words(said, record.time))
