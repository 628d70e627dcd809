"""Recorded calls: a line for each in the timeline, and totals for each tool."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from mcptray.logs.records import Call, Level, Record, duration_text, level_named, outcome_title, size_text

_LONGEST_PARSED = 8 * 1024
_LONGEST_ARGUMENTS = 120
_LEVELS: dict[str, Level] = {
    "error": "error",
    "unanswered": "error",
    "cancelled": "info",
    "waiting": "warning",
    "stray": "warning",
    "notification": "debug",
}
# What clients ask all the time. A refusal of these is routine too: it is how a client learns what a server offers.
_ROUTINE = (
    "ping",
    "server/discover",
    "logging/setLevel",
    "prompts/list",
    "resources/list",
    "resources/templates/list",
    "subscriptions/listen",
)


@dataclass(frozen=True)
class ToolStats:
    tool: str
    calls: int = 0
    # Calls that failed or got no reply.
    errors: int = 0
    total_milliseconds: float = 0.0
    last_time: float = 0.0

    @property
    def average_milliseconds(self) -> float:
        return self.total_milliseconds / self.calls


@dataclass(frozen=True)
class ToolListing:
    """The tools that a client was given, and when."""

    time: float
    client: str
    names: tuple[str, ...]


def call_record(server: str, client: str, fields: dict[str, Any]) -> Record:
    call = Call(
        _text(fields["method"]),
        _text(fields.get("target", "")),
        _text(fields["from"]),
        _text(fields["outcome"]),
        float(fields["ms"]) if "ms" in fields else None,
        _text(fields.get("request", "")),
        int(fields.get("request_bytes", 0)),
        _text(fields.get("reply", "")),
        int(fields.get("reply_bytes", 0)),
        _text(fields.get("error", "")),
        tuple(map(_text, fields["tools"])) if "tools" in fields else None,
    )
    level, text = _LEVELS.get(call.outcome, "info"), _summary(call)
    if call.method == "notifications/message":
        params = _params(call)
        level, text = level_named(str(params.get("level"))) or "info", _shown(params.get("data", text))
    elif call.method in _ROUTINE and call.outcome in ("ok", "error", "cancelled"):
        level = "debug"
    return Record(float(fields["time"]), server, "traffic", client, level, text, call)


def arguments_text(call: Call) -> str:
    """A call's arguments in a few words."""
    arguments = _params(call).get("arguments")
    if not isinstance(arguments, dict):
        return ""
    text = " ".join(" ".join(f"{_text(name)}={_shown(value)}" for name, value in arguments.items()).split())
    return text if len(text) <= _LONGEST_ARGUMENTS else text[:_LONGEST_ARGUMENTS] + "…"


def add_to_stats(stats: dict[str, ToolStats], records: Iterable[Record]) -> None:
    for record in records:
        call = record.call
        if call and call.method == "tools/call" and call.outcome not in ("waiting", "notification"):
            old = stats.get(call.target) or ToolStats(call.target)
            stats[call.target] = ToolStats(
                call.target,
                old.calls + 1,
                old.errors + (call.outcome in ("error", "unanswered")),
                old.total_milliseconds + (call.milliseconds or 0),
                max(old.last_time, record.time),
            )


def last_listing(records: Iterable[Record], client: str | None) -> ToolListing | None:
    """The latest whole list, with its pages joined."""
    listing = None
    for record in records:
        call = record.call
        if not call or call.method != "tools/list" or call.outcome != "ok" or client not in (None, record.client):
            continue
        if call.tools is None:
            listing = None
        elif not _params(call).get("cursor"):
            listing = ToolListing(record.time, record.client, call.tools)
        elif listing and listing.client == record.client:
            listing = replace(listing, names=listing.names + call.tools)
    return listing


def _summary(call: Call) -> str:
    parts = [" ".join(filter(None, (call.method, call.target, call.target and arguments_text(call))))]
    if call.outcome in ("ok", "error"):
        parts.append(size_text(call.reply_bytes))
    elif call.outcome != "notification":
        parts.append(outcome_title(call))
    if call.milliseconds is not None:
        parts.append(duration_text(call.milliseconds))
    if call.error:
        parts.insert(1, " ".join(call.error.split()))
    elif call.outcome == "error":
        parts.insert(1, outcome_title(call))
    return " · ".join(filter(None, parts))


def _params(call: Call) -> dict[str, Any]:
    if len(call.request) > _LONGEST_PARSED:
        return {}
    try:
        params = json.loads(call.request)["params"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return {}
    return params if isinstance(params, dict) else {}


def _shown(value: object) -> str:
    return _text(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _text(value: str) -> str:
    """JSON can spell half of a surrogate pair, which no terminal or file accepts."""
    return value if value.isascii() else value.encode(errors="replace").decode()
