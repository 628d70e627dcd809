"""What a timeline is made of, and how it reads as text and as JSON.

Records are tuples and not dataclasses, because a flood makes 50,000 of them a second.
"""

import json
from datetime import datetime
from typing import Any, Literal, NamedTuple

from mcptray.common.i18n import tr, tr_noop

Level = Literal["debug", "info", "warning", "error"]
LEVELS: tuple[Level, ...] = ("debug", "info", "warning", "error")
_NAMES: dict[Level, str] = {
    "debug": "trace debug dbg verbose 调试",
    "info": "info inf information notice 信息",
    "warning": "warning warn wrn 警告",
    "error": "error err fatal critical crit severe panic alert emergency 错误 严重",
}
LEVEL_OF = {name: level for level, names in _NAMES.items() for name in names.split()}

# stdout is what a server printed there that is not a message. client is a client's own log.
Source = Literal["stderr", "stdout", "traffic", "event", "client"]
SOURCES: tuple[Source, ...] = ("stderr", "stdout", "traffic", "event", "client")

OUTCOMES = {
    "ok": tr_noop("OK"),
    "error": tr_noop("Error"),
    "cancelled": tr_noop("Cancelled"),
    "unanswered": tr_noop("No reply"),
    "waiting": tr_noop("Still waiting"),
    "notification": tr_noop("Notification"),
    "stray": tr_noop("Reply to no request"),
}


class Call(NamedTuple):
    """A request and its reply. The JSON is redacted, and ends in … where it was cut short."""

    method: str
    # The tool, prompt or resource.
    target: str
    # Who asked: "client" or "server".
    sender: str
    # A key of OUTCOMES.
    outcome: str
    milliseconds: float | None
    request: str
    request_bytes: int
    reply: str
    reply_bytes: int
    error: str
    # The names in a reply to tools/list, if it was recorded whole.
    tools: tuple[str, ...] | None


class Record(NamedTuple):
    # Seconds since 1970. For a call, when it ended.
    time: float
    # Empty for a line of a client's log that cannot be told to be any one server's.
    server: str
    source: Source
    # The client's id, or "" for the supervised process.
    client: str
    level: Level
    # A traceback is one record of several lines.
    text: str
    call: Call | None = None


def outcome_title(call: Call) -> str:
    return tr(OUTCOMES.get(call.outcome, call.outcome))


def size_text(size: int) -> str:
    if size < 1000:
        return f"{size} B"
    return f"{size / 1000:.1f} kB" if size < 1_000_000 else f"{size / 1_000_000:.1f} MB"


def duration_text(milliseconds: float) -> str:
    if milliseconds < 1000:
        return f"{milliseconds:.1f} ms" if milliseconds < 10 else f"{milliseconds:.0f} ms"
    return f"{milliseconds / 1000:.1f} s"


def clock_text(seconds: float, *, with_date: bool = False) -> str:
    """Local time, to the millisecond."""
    try:
        moment = datetime.fromtimestamp(seconds).isoformat(" ", "milliseconds")
    except (ValueError, OverflowError, OSError):
        return "?"
    return moment if with_date else moment.partition(" ")[2]


def origin_text(record: Record) -> str:
    """One word, such as `stderr`, `cursor:traffic` or `codex:log`."""
    source = "log" if record.source == "client" else record.source
    return f"{record.client}:{source}" if record.client else source


def as_text(record: Record, *, with_server: bool = False, with_json: bool = False) -> str:
    server = f"[{record.server}] " if with_server and record.server else ""
    start = f"{clock_text(record.time, with_date=True)} {record.level.upper():<7} {server}{origin_text(record)}"
    lines = f"{start}  {record.text}".split("\n")
    if with_json and (call := record.call):
        lines += [f"{arrow} {text}" for arrow, text in (("→", call.request), ("←", call.reply)) if text]
    return "\n    ".join(lines)


def as_data(record: Record) -> dict[str, Any]:
    fields = record._asdict()
    fields["call"] = record.call and record.call._asdict()
    return fields


def indented(message: str) -> str:
    """A recorded message laid out for reading. One that was cut short is not JSON, and stays as it is."""
    try:
        text = json.dumps(json.loads(message), indent=2, ensure_ascii=False)
    except (ValueError, RecursionError):
        return message
    return text.encode(errors="backslashreplace").decode()


def level_named(name: str) -> Level | None:
    return LEVEL_OF.get(name.lower())
