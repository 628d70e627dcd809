"""JSON-RPC messages as plain dictionaries, which may hold anything."""

from __future__ import annotations

import json
import re

TYPE_CHECKING = False  # Importing `typing` would slow the relay's start.
if TYPE_CHECKING:
    from typing import Any

Message = dict[str, "Any"]
RequestId = int | str

INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS, INTERNAL_ERROR = -32600, -32601, -32602, -32603
# In the range that JSON-RPC leaves to servers.
UNAVAILABLE = -32000
CANCELLED = "notifications/cancelled"
INITIALIZED = "notifications/initialized"
TOOLS_CHANGED = "notifications/tools/list_changed"

_SCALAR = rb'(?:"(?:[^"\\]|\\.)*+"|[\w.+-]++)'
_MEMBER = rb'\s*"\w+"\s*:\s*' + _SCALAR + rb"\s*"
_ID_MEMBER = rb'\s*"id"\s*:\s*(' + _SCALAR + rb")\s*"


def parse(raw: bytes) -> Message:
    """The JSON object in `raw`, or an empty one."""
    try:
        return part(json.loads(raw.decode(errors="replace")))
    except (ValueError, RecursionError):
        return {}


def part(value: Any, *keys: str) -> Message:
    """The object at that path, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def id_of(fields: Message, key: str = "id") -> RequestId | None:
    value = fields.get(key)
    return value if isinstance(value, int | str) and not isinstance(value, bool) else None


def id_from_ends(cut_line: bytes) -> RequestId | None:
    """The id of a message whose middle is missing. Python's SDK writes it before `params`, and TypeScript's after."""
    first = re.match(rb"\s*\{(?:" + _MEMBER + rb",)*?" + _ID_MEMBER, cut_line)  # {"jsonrpc": "2.0", "id": 7
    found = first or re.search(rb"," + _ID_MEMBER + rb"(?:," + _MEMBER + rb")*\}\s*$", cut_line)  # , "id": 7}
    return id_of(parse(b'{"id":%s}' % found[1])) if found else None


def encode(message: Message) -> bytes:
    """One line, without its newline."""
    return json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")).encode()


def error_reply(request_id: object, text: str, code: int = INTERNAL_ERROR) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": text}}
