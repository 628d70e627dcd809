"""A server's answer, and the ways to look at it: text, JSON, a table and images."""

import base64
import binascii
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from mcptray.common.i18n import tr
from mcptray.inspector.items import approximate_tokens

# Rows with more facts than this beside them are only one part of the result, and a table would hide the rest.
_MOST_OTHER_FIELDS = 5
# Objects with little in common are not rows: together they may have this many times the keys of the largest.
_MOST_SPREAD = 4


@dataclass(frozen=True)
class Table:
    columns: list[str]
    # JSON values. A row may be shorter than `columns`.
    rows: list[list[Any]]
    # What the server said beside the rows, such as that there are more.
    note: str = ""


@dataclass(frozen=True)
class Attachment:
    media_type: str
    data: bytes


@dataclass(frozen=True)
class Outcome:
    is_error: bool
    seconds: float
    # All its text as sent, with a line in place of each attachment.
    text: str
    # The same, indented if it is JSON.
    readable_text: str
    result: Mapping[str, Any]
    result_json: str
    table: Table | None
    attachments: tuple[Attachment, ...]
    tokens: int


def outcome_of(result: Mapping[str, Any], seconds: float) -> Outcome:
    """From the result of `tools/call`, `resources/read` or `prompts/get`, whether or not it follows the protocol."""
    lines, attachments = [], []
    for prefix, block in _blocks(result):
        if isinstance(block.get("text"), str):
            lines.append(prefix + block["text"])
        elif attachment := _attachment(block):
            attachments.append(attachment)
            size = f"{len(attachment.data):,}"
            lines.append(prefix + tr("[{type}, {size} bytes]", type=attachment.media_type, size=size))
        else:
            lines.append(prefix + str(block.get("uri") or json.dumps(block, ensure_ascii=False)))
    structured = result.get("structuredContent")
    text = "\n".join(lines) if lines or structured is None else json.dumps(structured, ensure_ascii=False)
    parsed = _json_in(text)
    return Outcome(
        is_error=result.get("isError") is True,
        seconds=seconds,
        text=text,
        readable_text=text if parsed is None else indented(parsed),
        result=result,
        result_json=indented(result),
        table=_table_in(structured) or _table_in(parsed),
        attachments=tuple(attachments),
        tokens=approximate_tokens(text),
    )


def indented(data: Any) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False)


def cell_text(value: Any) -> str:
    if value is None:
        return "NULL"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def objects_in(value: Any) -> list[dict[str, Any]]:
    """The objects in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _blocks(result: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Each block of content, and what to put before it."""
    found = [("", block) for key in ("content", "contents") for block in objects_in(result.get(key))]
    for number, message in enumerate(objects_in(result.get("messages"))):
        heading = ("\n" if number else "") + f"[{message.get('role')}]\n"
        found += [(heading, block) for block in objects_in([message.get("content")])]
    for prefix, block in found:
        yield prefix, block["resource"] if isinstance(block.get("resource"), dict) else block


def _attachment(block: Mapping[str, Any]) -> Attachment | None:
    encoded = block.get("data", block.get("blob"))
    if not isinstance(encoded, str) or not encoded.isascii():
        return None
    try:
        return Attachment(str(block.get("mimeType") or "application/octet-stream"), base64.b64decode(encoded))
    except binascii.Error:
        return None


def _json_in(text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _table_in(data: Any) -> Table | None:
    match data:
        case {"columns": list(columns), "rows": list(rows)} if columns and all(isinstance(row, list) for row in rows):
            return Table([cell_text(column) for column in columns], rows, str(data.get("note") or ""))
        case [dict(), *_] if len(objects_in(data)) == len(data):
            keys = list(dict.fromkeys(key for row in data for key in row))
            if 0 < len(keys) <= _MOST_SPREAD * max(map(len, data)):
                return Table(keys, [[row.get(key, "") for key in keys] for row in data])
        case dict() if len(data) <= _MOST_OTHER_FIELDS + 1:
            nested = [value for value in data.values() if value and isinstance(value, list | dict)]
            if len(nested) == 1 and isinstance(nested[0], list) and (table := _table_in(nested[0])):
                return Table(table.columns, table.rows, str(data.get("note") or ""))
    return None
